"""Blobs as files in a folder, each named by the SHA-256 of its bytes."""

import hashlib
from functools import lru_cache
from pathlib import Path

from tutti.errors import Code, TuttiError
from tutti.storage.disk import move_durably


def digest_of(source: Path | bytes) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged_blob_error(digest: str, fault: str) -> TuttiError:
    return TuttiError(
        Code.DAMAGED_BLOB,
        f"The stored file {digest} {fault}. Copy it back from a backup, or send the same "
        "dataset or artifact again.",
    )


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"
        """Where to write a file for `put`: on the same disk, so that it moves in one step."""
        self.scratch.mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        """Refuse a store that cannot be used. Making the scratch folder has shown that this can."""

    def put(self, digest: str, file: Path) -> None:
        """Take the file over. It replaces any earlier copy, which mends a damaged one."""
        move_durably(file, self.root / digest)

    def fetch(self, digest: str) -> Path:
        """A local file with the blob's bytes, checked."""
        path = self.root / digest
        try:
            state = path.stat()
            found = _digest_when(path, state.st_ino, state.st_size, state.st_mtime_ns)
        except FileNotFoundError:
            raise damaged_blob_error(digest, "is missing") from None
        if found != digest:
            raise damaged_blob_error(digest, "fails its checksum")
        return path

    def confirm(self, digest: str) -> None:
        """Raise unless the blob is stored whole, where every process can find it."""
        self.fetch(digest)

    def read(self, digest: str) -> bytes:
        """The blob's bytes, checked as they are in memory."""
        try:
            data = (self.root / digest).read_bytes()
        except FileNotFoundError:
            raise damaged_blob_error(digest, "is missing") from None
        if digest_of(data) != digest:
            raise damaged_blob_error(digest, "fails its checksum")
        return data

    def delete(self, digest: str) -> None:
        (self.root / digest).unlink(missing_ok=True)


@lru_cache(maxsize=256)
def _digest_when(path: Path, *state: int) -> str:
    """Paging through a large dataset hashes it once, and again whenever the file has changed."""
    return digest_of(path)
