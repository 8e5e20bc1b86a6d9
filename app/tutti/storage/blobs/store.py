"""The interface of a blob store, and the one that the settings choose."""

from pathlib import Path
from typing import Protocol

from tutti.errors import Code, TuttiError, quoted
from tutti.settings import Settings, needs_extra
from tutti.storage.blobs.folder import FolderStore


class BlobStore(Protocol):
    """Immutable files, each named by its SHA-256 digest.

    Reading a blob that is missing or fails its checksum raises `DAMAGED_BLOB`.
    """

    scratch: Path

    def check(self) -> None:
        """Raise unless the store can be used."""

    def put(self, digest: str, file: Path) -> None:
        """Move `file`, which is in `scratch`, into the store. This repairs a damaged copy."""

    def fetch(self, digest: str) -> Path:
        """Return a local file that holds the blob."""

    def confirm(self, digest: str) -> None:
        """Raise unless the blob is stored whole, where every process can find it."""

    def read(self, digest: str) -> bytes:
        """Return the blob's bytes."""

    def delete(self, digest: str) -> None:
        """Delete the blob, if it exists."""

    def cached(self) -> list[Path]:
        """Return the local files that are only copies of blobs, each named by its digest."""


def open_store(settings: Settings) -> BlobStore:
    """Return the store that `TUTTI_STORE_URL` names: by default, a folder in the home."""
    url = settings.store_url or str(settings.home / "blobs")
    scheme, _, _ = url.rpartition("://")
    if scheme in ("", "file"):
        return FolderStore(Path(url.removeprefix("file://")).resolve())
    if scheme == "s3":
        with needs_extra("s3", "TUTTI_STORE_URL"):
            from tutti.storage.blobs.s3 import S3Store
        return S3Store(url, settings.home.resolve() / "cache", settings.blob_cache_bytes)
    raise TuttiError(
        Code.INVALID_SETTING,
        f"TUTTI_STORE_URL must be a folder or s3://bucket/prefix, but its scheme is "
        f"{quoted(scheme)}. Correct it, or unset it to use the home folder.",
    )
