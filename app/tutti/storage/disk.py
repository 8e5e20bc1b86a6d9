"""Writing files so that a crash or a full disk leaves nothing half done."""

import errno
import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tutti.errors import DISK_FULL_ERRNOS, Code, TuttiError


def disk_full_error() -> TuttiError:
    """Return the error for a write that found no room."""
    return TuttiError(
        Code.DISK_FULL,
        "The service's disk is full, so nothing was stored. Free some space and send it again.",
    )


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """Yield a path to write, which is deleted after the block.

    Running out of room inside the block raises `DISK_FULL`.
    """
    path = folder / f".{secrets.token_hex(12)}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield path
    except Exception as error:
        # Libraries written in Rust give the system's error as text alone.
        if getattr(error, "errno", None) in DISK_FULL_ERRNOS or (
            not isinstance(error, TuttiError)
            and any(os.strerror(number) in str(error) for number in DISK_FULL_ERRNOS)
        ):
            raise disk_full_error() from error
        raise
    finally:
        path.unlink(missing_ok=True)


def move_durably(source: Path, target: Path) -> None:
    """Rename a file and sync it, so that a power cut leaves all of `target` or none of it."""
    _sync(source)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not _full_fsync(descriptor):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _full_fsync(descriptor: int) -> bool:
    """Flush the drive's own cache, where macOS's `fsync` leaves data. Say whether that was done."""
    command = getattr(fcntl, "F_FULLFSYNC", None)
    if command is None:
        return False
    try:
        fcntl.fcntl(descriptor, command)
    except OSError as error:
        if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
            raise
        return False  # Some file systems, such as network ones, lack it.
    return True
