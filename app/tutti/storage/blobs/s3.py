"""Blobs in an S3-compatible bucket, behind a local cache."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import obstore.exceptions
import obstore.store

from tutti.errors import Code, TuttiError, quoted
from tutti.settings import MIB
from tutti.storage.blobs.folder import FolderStore, damaged_blob_error
from tutti.storage.disk import scratch_file

if TYPE_CHECKING:
    from obstore.store import ClientConfig

T = TypeVar("T")

IN_USE_SECONDS = 600
READ_TIMEOUT_SECONDS = 60.0
DOWNLOAD_SECONDS = 24 * 3600.0
DELETE_SECONDS = 5.0
PART_BYTES = 5 * MIB
CONCURRENT_PARTS = 4
SLOWEST_BYTES_PER_SECOND = 10_000
PROBE = "probe"
ENDPOINT_VARIABLES = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")

# obstore reports every 404 as a missing file, even when it is the bucket that is missing.
_FAILURES = (obstore.exceptions.BaseError, FileNotFoundError)


class S3Store:
    """A `BlobStore` in a bucket. What it reads or writes is also cached in a local folder."""

    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        for name in ENDPOINT_VARIABLES:
            # obstore would panic at the first request.
            if not os.environ.get(name, "https://").lower().startswith(("http://", "https://")):
                raise _bad_settings(url, f"{name} must start with https:// or http://")
        self._url = url
        self._downloads = _client(url, DOWNLOAD_SECONDS, read_timeout=READ_TIMEOUT_SECONDS)
        # Other writers wait while a blob is deleted, so that gets one short try.
        self._single_try = _client(url, DELETE_SECONDS, retries=0)
        self._cache = FolderStore(cache)
        self._cache_bytes = cache_bytes
        self.scratch = self._cache.scratch

    def check(self) -> None:
        """Refuse an endpoint, credentials or a bucket that can be neither read nor written."""
        try:
            self._downloads.get(PROBE)
        except _FAILURES as error:
            if not _is_absent_key(error):
                # Some stores make a bucket at its first write, and some credentials may not
                # learn that a key is absent.
                self._check_writing()

    def _check_writing(self) -> None:
        try:
            self._downloads.put(PROBE, b"")
        except _FAILURES as error:
            raise _bad_settings(self._url, _reason(error)) from error
        with suppress(TuttiError):
            self.delete(PROBE)

    def put(self, digest: str, file: Path) -> None:
        """Upload the file, and keep it in the cache."""
        # obstore's `read_timeout` runs while a part is being sent, so it cannot tell a slow link
        # from a silent one. The time allowed follows the bytes that share the link instead.
        in_flight = min(file.stat().st_size, CONCURRENT_PARTS * PART_BYTES)
        uploads = _client(self._url, READ_TIMEOUT_SECONDS + in_flight / SLOWEST_BYTES_PER_SECOND)
        with _unavailable_on_failure():
            uploads.put(digest, file, chunk_size=PART_BYTES, max_concurrency=CONCURRENT_PARTS)
        self._add_to_cache(digest, file)

    def fetch(self, digest: str) -> Path:
        """Return the cached file, downloading it first if need be."""
        return self._cached(digest, self._cache.fetch)

    def confirm(self, digest: str) -> None:
        """Raise unless the bucket still has the object and it can be read whole."""
        # A cached copy must not hide a lost object, but it will do while the bucket is down.
        try:
            self._single_try.head(digest)
        except FileNotFoundError:
            raise damaged_blob_error(digest, "is missing") from None
        except obstore.exceptions.BaseError:
            pass
        self.fetch(digest)

    def read(self, digest: str) -> bytes:
        """Return the blob's bytes, downloading them first if need be."""
        return self._cached(digest, self._cache.read)

    def delete(self, digest: str) -> None:
        """Delete the object and its cached copy."""
        with _unavailable_on_failure():
            try:
                self._single_try.delete(digest)
            except FileNotFoundError as error:
                if not _is_absent_key(error):
                    raise
        self._cache.delete(digest)

    def cached(self) -> list[Path]:
        """Return the files in the cache."""
        return [path for path in self._cache.root.iterdir() if path.is_file()]

    def _cached(self, digest: str, checked: Callable[[str], T]) -> T:
        with suppress(FileNotFoundError, TuttiError):  # An absent or damaged copy is fetched anew.
            path = self._cache.root / digest
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
            return checked(digest)
        with scratch_file(self.scratch) as file:
            with _unavailable_on_failure(), file.open("wb") as sink:
                try:
                    sink.writelines(self._downloads.get(digest).stream())
                except FileNotFoundError as error:
                    if _is_absent_key(error):
                        raise damaged_blob_error(digest, "is missing") from None
                    raise
            self._add_to_cache(digest, file)
        return checked(digest)

    def _add_to_cache(self, digest: str, file: Path) -> None:
        """Cache the file, and drop the least recently used ones that no longer fit."""
        self._cache.put(digest, file)
        with suppress(FileNotFoundError):  # Another process is trimming too.
            copies = [(path.stat(), path) for path in self.cached()]
            held = 0
            for state, path in sorted(copies, key=lambda copy: -copy[0].st_atime):
                held += state.st_size
                idle = time.time() - max(state.st_atime, state.st_ctime)
                if held > self._cache_bytes and idle > IN_USE_SECONDS:
                    path.unlink()


def _client(
    url: str, seconds: float, *, read_timeout: float | None = None, retries: int = 4
) -> obstore.store.S3Store:
    """Return a client giving each request `seconds` in all, and `read_timeout` between reads."""
    # An endpoint is https unless whoever set it wrote http://, which says what they want.
    options: ClientConfig = {"allow_http": True, "timeout": timedelta(seconds=seconds)}
    if read_timeout is not None:
        options["read_timeout"] = timedelta(seconds=read_timeout)
    try:
        return obstore.store.S3Store.from_url(
            url,
            disable_bulk_delete=True,  # Not every store has it, and blobs go one at a time.
            client_options=options,
            retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=10)},
        )
    except (obstore.exceptions.BaseError, ValueError) as error:
        raise _bad_settings(url, str(error).splitlines()[0]) from error


def _reason(error: Exception) -> str:
    """Return the store's own error code, such as `NoSuchBucket`, or else the kind of failure."""
    if code := re.search(r"<Code>(\w+)</Code>", str(error)):
        return code[1]
    return "no answer" if "error sending request" in str(error) else type(error).__name__


def _is_absent_key(error: Exception) -> bool:
    return isinstance(error, FileNotFoundError) and _reason(error) != "NoSuchBucket"


def _bad_settings(url: str, reason: str) -> TuttiError:
    without_password = url.rpartition("@")[2]
    return TuttiError(
        Code.INVALID_SETTING,
        f"The object store {quoted(without_password, 200)} cannot be used ({reason}). Check that "
        "the bucket in TUTTI_STORE_URL exists, and check AWS_ENDPOINT_URL, AWS_REGION, "
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    )


@contextmanager
def _unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise TuttiError(
            Code.UNAVAILABLE,
            f"The object store refused or did not answer ({_reason(error)}). Try again "
            "shortly; if it lasts, check TUTTI_STORE_URL and the AWS_* variables.",
        ) from error
