"""A command's FILE argument, and the file that it writes."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from typer import BadParameter

from tutti.cli.output import print_line, print_remarks, print_stderr
from tutti.cli.views.datasets import dataset_line
from tutti.client.options import ReadArgs
from tutti.errors import Code, TuttiError, quoted

if TYPE_CHECKING:
    from tutti.client.client import Client
    from tutti.schemas.datasets import Dataset


def source_of(file: str) -> Path | bytes:
    """Return a regular file's path, or all the bytes of a pipe or of standard input."""
    if file == "-":
        return sys.stdin.buffer.read()
    return Path(file) if Path(file).is_file() else Path(file).read_bytes()


@contextmanager
def as_dataset(client: "Client", file: str, read_args: ReadArgs) -> Iterator["Dataset"]:
    """Yield FILE as a stored dataset. An upload is deleted again if the request on it is refused.

    Only the service can read a table, so a mistyped column does not show before the upload.
    Each upload has its own id, so deleting it leaves an earlier one of the same file as it was.
    """
    from tutti.client.errors import JobError

    if stored := _stored(client, file):
        if read_args:
            raise BadParameter(
                "it applies only to a file.", param_hint=f"--{next(iter(read_args))}"
            )
        print_stderr(dataset_line(stored))
        yield stored
        return

    dataset = client.upload(source_of(file), **read_args)
    print_stderr(dataset_line(dataset))
    print_remarks("Note", dataset.notes)
    try:
        yield dataset
    except TuttiError as error:
        # After a lost answer or a fault in the service, a job or a version may refer to it.
        if isinstance(error, JobError) or error.code.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
        with suppress(TuttiError):
            client.datasets.delete(dataset.id, reason="The request that it was for was refused.")
            print_stderr("The request was refused, so that dataset was deleted.")
        raise


@contextmanager
def output_file(output: Path | None, suffix: str) -> Iterator[Path]:
    """Yield the file to write. Without `output` it is a temporary one, which is then printed."""
    from tutti.client.formats import format_of

    if output is not None:
        format_of(output)
        output.parent.stat()  # A mistyped folder is reported before the work, not after it.
        yield output
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, f"output.{suffix}")
        yield file
        with file.open("rb") as lines:
            if sys.stdout.isatty():
                for line in lines:
                    print_line(line.decode().rstrip("\r\n"))
            else:
                shutil.copyfileobj(lines, sys.stdout.buffer)


def _stored(client: "Client", file: str) -> "Dataset | None":
    """Return the dataset that FILE names, unless FILE is a file or has a folder in it."""
    path = Path(file)
    if file == "-" or path.name != file or path.is_file() or path.is_fifo():
        return None
    try:
        return client.datasets.get(file)
    except TuttiError as error:
        if error.code is not Code.NOT_FOUND:
            raise
        raise TuttiError(error.code, f"There is no file {quoted(file)}. {error.detail}") from None
