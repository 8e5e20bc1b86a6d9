"""The blob store that the settings choose."""

from pathlib import Path
from typing import Protocol

from tutti.errors import Code, TuttiError, quoted
from tutti.settings import Settings, needs_extra
from tutti.storage.blobs.folder import FolderStore


class BlobStore(Protocol):
    """Immutable files, named by their SHA-256. See `FolderStore` for what each method promises."""

    scratch: Path

    def check(self) -> None: ...
    def put(self, digest: str, file: Path) -> None: ...
    def fetch(self, digest: str) -> Path: ...
    def confirm(self, digest: str) -> None: ...
    def read(self, digest: str) -> bytes: ...
    def delete(self, digest: str) -> None: ...


def open_store(settings: Settings) -> BlobStore:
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
