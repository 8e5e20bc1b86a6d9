"""A command's FILE argument."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import BadParameter

from tutti.cli.output import print_stderr
from tutti.cli.views import dataset_line
from tutti.client.options import ReadArgs
from tutti.errors import TuttiError

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.datasets import Dataset


def source_of(file: str) -> Path | bytes:
    """Return a regular file's path, or all the bytes of a pipe or of standard input."""
    if file == "-":
        return sys.stdin.buffer.read()
    return Path(file) if Path(file).is_file() else Path(file).read_bytes()


@contextmanager
def dataset_for_job(client: "Client", file: str, read_args: ReadArgs) -> Iterator["Dataset"]:
    """Yield FILE as a stored dataset. An upload is deleted again if its job is refused."""
    from tutti.client.errors import JobError

    if file.startswith("ds_") and "." not in file and not Path(file).exists():
        if read_args:
            raise BadParameter(
                "it applies only to a file.", param_hint=f"--{next(iter(read_args))}"
            )
        yield client.datasets.get(file)
        return

    dataset = client.upload(source_of(file), **read_args)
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
