"""Run the benchmarks one after another, each in its own process, and print Markdown."""

import argparse
import subprocess
import sys
from pathlib import Path

SPEED = (
    "serving",
    "protocols",
    "outcomes",
    "batch",
    "importing",
    "fitting",
    "boosting",
    "jobs",
    "reading",
    "uploads",
    "wide",
    "insight",
    "scaling",
)
ON_REAL_DATA = ("accuracy", "honesty", "auto", "dated", "drift", "text")
ENDURANCE = ("faults", "soak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help=f"real datasets, for {', '.join(ON_REAL_DATA)}")
    parser.add_argument("--only", nargs="+", choices=SPEED + ON_REAL_DATA + ENDURANCE)
    arguments = parser.parse_args()
    data = ["--data", str(arguments.data)] if arguments.data else []
    options = {"fitting": ["--large"], "insight": data, "boosting": data} | dict.fromkeys(
        ON_REAL_DATA, data
    )
    failed = []
    for name in arguments.only or SPEED + (ON_REAL_DATA if data else ()) + ENDURANCE:
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *options.get(name, [])]
        if subprocess.run(command, check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
