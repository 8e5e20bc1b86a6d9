"""Run benchmarks one after another, each in its own process, and print Markdown."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

HELD_OUT = Path("build/held-out")
"""The folder that `make bench` fills with `accuracy/r_tables.py`."""

Parts = dict[str, list[str | Path]]
"""Each part's module and arguments, by name."""


def default_parts(data: Path | None) -> Parts:
    """Return the parts that run unless others are named."""
    real = ["--data", data] if data else []
    parts: Parts = {
        "held-out": ["accuracy.auto", "--data", HELD_OUT],
        "serving": ["serving.predictions"],
        "protocols": ["serving.protocols"],
        "outcomes": ["serving.outcomes"],
        "batch": ["serving.batch"],
        "importing": ["serving.importing"],
        "fitting": ["training.fitting"],
        "boosting": ["training.boosting", *real],
        "jobs": ["training.jobs"],
        "insight": ["training.insight", *real],
        "reading": ["data.reading"],
    }
    if data:
        parts |= {
            "auto": ["accuracy.auto", *real],
            "business": ["accuracy.auto", "--data", data / "business", "--limits", "15", "60"],
            "drift": ["accuracy.drift", *real],
        }
    return parts


def long_parts(data: Path | None) -> Parts:
    """Return the parts that run only when named, since they take hours together."""
    parts: Parts = {
        "wide": ["serving.wide"],
        "scaling": ["training.scaling"],
        "uploads": ["data.uploads"],
        "faults": ["endurance.faults"],
        "soak": ["endurance.soak"],
    }
    if data:
        parts |= {
            name: [f"accuracy.{name}", "--data", data] for name in ("kinds", "honesty", "dated")
        }
        parts["text"] = ["accuracy.text", "--data", data / "business"]
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="real tables, with larger ones in business/")
    parser.add_argument("--only", nargs="+", metavar="PART", help="see docs/performance.md")
    arguments = parser.parse_args()
    defaults = default_parts(arguments.data)
    parts = defaults | long_parts(arguments.data)
    if unknown := [name for name in arguments.only or () if name not in parts]:
        parser.error(f"{unknown[0]} needs --data, or is none of: {', '.join(parts)}")
    failed = []
    for name in arguments.only or defaults:
        print(f"\n## {name}\n", flush=True)
        started, (module, *options) = time.monotonic(), parts[name]
        if subprocess.call([sys.executable, "-m", f"benchmarks.{module}", *options]):
            failed.append(name)
        print(f"\nThis part took {time.monotonic() - started:.0f} s.", flush=True)
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
