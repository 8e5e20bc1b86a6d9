"""A command's FILE argument."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import BadParameter

from tutti.cli.output import print_stderr
from tutti.cli.views import dataset_line
from tutti.errors import TuttiError

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.client.options import ReadArgs
    from tutti.schemas.datasets import Dataset


def source_of(file: str) -> Path | bytes:
    """A regular file's path, or all that a pipe holds."""
    if file == "-":
        return sys.stdin.buffer.read()
    return Path(file) if Path(file).is_file() else Path(file).read_bytes()


@contextmanager
def dataset_for_job(client: "Client", file: str, reading: "ReadArgs") -> Iterator["Dataset"]:
    """FILE as a stored dataset. An upload is taken back if the job on it is refused."""
    from tutti.client.errors import JobError

    if file.startswith("ds_") and "." not in file and not Path(file).exists():
        if reading:
            raise BadParameter("it applies only to a file.", param_hint=f"--{next(iter(reading))}")
        yield client.datasets.get(file)
        return

    dataset = client.upload(source_of(file), **reading)
    print_stderr(dataset_line(dataset))
    for note in dataset.notes:
        print_stderr(f"Note: {note}")
    try:
        yield dataset
    except JobError:
        raise
    except TuttiError:
        with suppress(TuttiError):
            client.datasets.delete(dataset.id)
        raise
