"""Storing blobs, and collecting those that no row refers to.

A blob is registered, then written and synced, and only then referred to by a row. The collector
takes only what has been neither registered nor referred to for the grace period, and it deletes a
blob within a write transaction. So whoever stores the same bytes again registers either before that
transaction, and the blob is spared, or after it, and writes the blob anew.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from tutti.errors import TuttiError
from tutti.storage.blobs.folder import digest_of
from tutti.storage.blobs.store import BlobStore
from tutti.storage.db.database import Database
from tutti.storage.disk import scratch_file

COLLECT_SECONDS = 2.0
LONGEST_GRACE_SECONDS = 1e9


class BlobService:
    """A blob store whose writes are registered in the database."""

    def __init__(self, database: Database, store: BlobStore) -> None:
        self._database = database
        self._store = store
        self.fetch = store.fetch
        self.confirm = store.confirm
        self.read = store.read

    def scratch(self) -> AbstractContextManager[Path]:
        """Return a context that gives a temporary path, from which `put_file` can move a file."""
        return scratch_file(self._store.scratch)

    def put_file(self, file: Path) -> str:
        """Move a scratch file into the store, and return its digest."""
        return self._put(digest_of(file), file)

    def put_bytes(self, data: bytes) -> str:
        """Store bytes, and return their digest."""
        with self.scratch() as file, ThreadPoolExecutor(1) as hasher:
            digest = hasher.submit(digest_of, data)
            file.write_bytes(data)
            return self._put(digest.result(), file)

    def _put(self, digest: str, file: Path) -> str:
        with self._database.write() as tx:
            tx.blobs.reserve(digest, file.stat().st_size)
        self._store.put(digest, file)
        return digest

    def collect_garbage(self, grace_seconds: float) -> None:
        """Delete unused blobs, for a short while at most.

        One that cannot be deleted waits another grace period, so that it holds up no other. Its
        error is raised at the end.
        """
        until = time.monotonic() + COLLECT_SECONDS
        failures: dict[str, Exception] = {}
        while time.monotonic() < until:
            with self._database.write() as tx:
                digest = tx.blobs.oldest_unused(grace_seconds)
                if digest is None or digest in failures:
                    break
                try:
                    self._store.delete(digest)
                except (TuttiError, OSError) as error:
                    failures[digest] = error
                    tx.blobs.touch(digest)
                else:
                    tx.blobs.remove(digest)
        if failures:
            raise next(iter(failures.values()))

    def collect_expired(self) -> None:
        """Delete the blobs whose grace period was ended early. A worker takes any that are left."""
        with suppress(TuttiError, OSError):
            self.collect_garbage(LONGEST_GRACE_SECONDS)

    def trim_cache(self) -> None:
        """Delete this machine's copies of blobs that any process has deleted from the store."""
        # Listed first: a blob is registered before it is cached, so a new one is never taken.
        if copies := self._store.cached():
            with self._database.read() as tx:
                registered = tx.blobs.digests()
            for copy in copies:
                if copy.name not in registered:
                    copy.unlink(missing_ok=True)

    def delete_stale_scratch(self, idle_seconds: float) -> None:
        """Delete the half-written files of processes that were killed."""
        for file in self._store.scratch.glob(".*.part"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < time.time() - idle_seconds:
                    file.unlink()
