"""Blobs as files in a folder, each named by the SHA-256 of its bytes."""

import hashlib
from functools import lru_cache
from pathlib import Path

from tutti.errors import Code, TuttiError
from tutti.storage.disk import move_durably


def digest_of(source: Path | bytes) -> str:
    """Return the SHA-256 of a file or of bytes, in hexadecimal."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged_blob_error(digest: str, reason: str) -> TuttiError:
    """Return the error for a blob that is missing or fails its checksum."""
    return TuttiError(
        Code.DAMAGED_BLOB,
        f"The stored file {digest} {reason}. Copy it back from a backup, or send the same "
        "dataset or artifact again.",
    )


class FolderStore:
    """A `BlobStore` in a local folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"
        """Where to write a file for `put`: on the same disk, so that it moves in one step."""
        self.scratch.mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        """Do nothing: making the scratch folder has shown that the store can be used."""

    def put(self, digest: str, file: Path) -> None:
        """Move the file into the folder durably, replacing any earlier copy."""
        move_durably(file, self.root / digest)

    def fetch(self, digest: str) -> Path:
        """Return the blob's file, after verifying its checksum."""
        path = self.root / digest
        try:
            state = path.stat()
            found = _cached_digest(path, state.st_ino, state.st_size, state.st_mtime_ns)
        except FileNotFoundError:
            raise damaged_blob_error(digest, "is missing") from None
        if found != digest:
            raise damaged_blob_error(digest, "fails its checksum")
        return path

    def confirm(self, digest: str) -> None:
        """Raise unless the blob's file is whole."""
        self.fetch(digest)

    def read(self, digest: str) -> bytes:
        """Return the blob's bytes, verified as they are in memory."""
        try:
            data = (self.root / digest).read_bytes()
        except FileNotFoundError:
            raise damaged_blob_error(digest, "is missing") from None
        if digest_of(data) != digest:
            raise damaged_blob_error(digest, "fails its checksum")
        return data

    def delete(self, digest: str) -> None:
        """Delete the blob's file, if it exists."""
        (self.root / digest).unlink(missing_ok=True)

    def cached(self) -> list[Path]:
        """Return no files: the folder's are the blobs themselves."""
        return []


@lru_cache(maxsize=256)
def _cached_digest(path: Path, *state: int) -> str:
    """Return a file's digest, cached by its `state` so that paging a dataset hashes it once."""
    return digest_of(path)
