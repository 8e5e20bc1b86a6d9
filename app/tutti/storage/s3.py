"""Blobs in an S3-compatible bucket, behind a local cache."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import obstore.exceptions
import obstore.store

from tutti.errors import Code, TuttiError
from tutti.storage.disk import scratch_file
from tutti.storage.folder import FolderStore, damaged

T = TypeVar("T")

IN_USE_SECONDS = 600
SILENCE = timedelta(seconds=60)


class S3Store:
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        self._bucket = _client(url, timedelta(minutes=30), retries=4)
        # Other writers wait while a blob is deleted, so that gets one short try.
        self._hasty_bucket = _client(url, timedelta(seconds=5), retries=0)
        self._cache = FolderStore(cache)
        self._cache_bytes = cache_bytes
        self.scratch = self._cache.scratch

    def put(self, digest: str, file: Path) -> None:
        with _reaching_the_bucket():
            self._bucket.put(digest, file)
        self._keep(digest, file)

    def fetch(self, digest: str) -> Path:
        return self._cached(digest, self._cache.fetch)

    def read(self, digest: str) -> bytes:
        return self._cached(digest, self._cache.read)

    def delete(self, digest: str) -> None:
        with _reaching_the_bucket():
            self._hasty_bucket.delete(digest)
        self._cache.delete(digest)

    def _cached(self, digest: str, checked: Callable[[str], T]) -> T:
        with suppress(FileNotFoundError, TuttiError):  # An absent or damaged copy is fetched anew.
            path = self._cache.root / digest
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
            return checked(digest)
        with scratch_file(self.scratch) as file:
            with _reaching_the_bucket(), file.open("wb") as sink:
                try:
                    sink.writelines(self._bucket.get(digest).stream())
                except FileNotFoundError:
                    raise damaged(digest, "is missing") from None
            self._keep(digest, file)
        return checked(digest)

    def _keep(self, digest: str, file: Path) -> None:
        """Cache the file, and drop the least recently used ones that no longer fit."""
        self._cache.put(digest, file)
        with suppress(FileNotFoundError):  # Another process is trimming too.
            copies = [(path.stat(), path) for path in self._cache.root.iterdir() if path.is_file()]
            held = 0
            for state, path in sorted(copies, key=lambda copy: -copy[0].st_atime):
                held += state.st_size
                idle = time.time() - max(state.st_atime, state.st_ctime)
                if held > self._cache_bytes and idle > IN_USE_SECONDS:
                    path.unlink()


def _client(url: str, timeout: timedelta, retries: int) -> obstore.store.S3Store:
    # An endpoint is https unless whoever set it wrote http://, which says what they want.
    return obstore.store.S3Store.from_url(
        url,
        client_options={"allow_http": True, "timeout": timeout, "read_timeout": SILENCE},
        retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=10)},
    )


@contextmanager
def _reaching_the_bucket() -> Iterator[None]:
    try:
        yield
    except (obstore.exceptions.BaseError, FileNotFoundError) as error:
        raise TuttiError(
            Code.UNAVAILABLE,
            f"The object store refused or did not answer ({type(error).__name__}). Try again "
            "shortly; if it lasts, check TUTTI_STORE_URL and the AWS_* variables.",
        ) from error
