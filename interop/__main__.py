"""Other projects' real clients and servers against a real Tutti: `make interop`.

Each peer's tests run in that peer's own environment, and reach Tutti over HTTP alone.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.commands import ROOT, shell_environment
from tests.support.service import serving

SUITES = {
    "mlserver": ["test_mlserver.py", "test_triton.py"],
    "kserve": ["test_kserve.py", "test_mlflow.py"],
}
NO_TELEMETRY = {"DO_NOT_TRACK": "true", "MLFLOW_DISABLE_TELEMETRY": "true"}


def main() -> int:
    with TemporaryDirectory() as folder, serving(Path(folder, "home")) as service:
        statuses = [
            subprocess.call(
                [ROOT / f".venv-{peer}/bin/python", "-m", "pytest", *files, *sys.argv[1:]],
                cwd=ROOT / "interop",
                env=shell_environment(service.url) | NO_TELEMETRY,
            )
            for peer, files in SUITES.items()
        ]
    return max(map(abs, statuses))


if __name__ == "__main__":
    sys.exit(main())
