"""Expire a log's old files, and merge its small ones.

Every API process adds a file for each second of traffic. Merging is size-tiered: a file is
rewritten only with at least as many bytes again, so a row is rewritten a logarithmic number of
times. A merged file never spans days, so that it can expire, and it keeps its parts' place in the
order, so that a later outcome stays later.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from tutti.data.table import scan_parquet
from tutti.metrics.live.files import write_rows
from tutti.processes.pool import InlinePool
from tutti.services.blobs import BlobService
from tutti.services.monitoring.prediction_log import add_file
from tutti.settings import MIB
from tutti.storage.db.database import Database
from tutti.storage.repositories.logs import Log, LogFile

DAY_SECONDS = 86_400
SMALL_BYTES = 8 * MIB
MIN_FILES, MAX_FILES = 8, 256


@dataclass(frozen=True)
class LogCompactor:
    """Tidies logs. Several processes may try at once, and the first to commit a merge wins."""

    _database: Database
    _blobs: BlobService
    _pool: InlinePool

    def compact(self, log: Log) -> None:
        """Retire the files that are past `keep_days`, and merge runs of small ones."""
        oldest = time.time() - log.keep_days * DAY_SECONDS
        with self._database.write() as tx:
            tx.logs.forget_collected()
            # Were it out of date, `log` could expire rows that are now to be kept.
            if tx.logs.by_model().get(log.model) != log:
                return
            files = tx.logs.files(log.model)
            for file in files:
                if file.newest_at < oldest:
                    tx.logs.retire([file.blob])
        for parts in _runs_to_merge([file for file in files if file.newest_at >= oldest]):
            self._merge(log, parts)

    def _merge(self, log: Log, parts: Sequence[LogFile]) -> None:
        digests = [part.blob for part in parts]
        with self._blobs.scratch() as path:
            self._pool.run(partial(_concatenate, list(map(self._blobs.fetch, digests)), path))
            rows, newest_at = sum(p.rows for p in parts), max(p.newest_at for p in parts)
            merged = LogFile(self._blobs.put_file(path), parts[0].version, rows, newest_at)
        with self._database.write() as tx:
            if not {file.blob for file in tx.logs.files(log.model)}.issuperset(digests):
                if not tx.logs.has_file(merged.blob):
                    tx.blobs.expire(merged.blob)
            elif add_file(tx, log, merged, in_place_of=digests[0]):
                tx.logs.retire(digests)


def _runs_to_merge(files: Sequence[LogFile]) -> Iterator[Sequence[LogFile]]:
    def kind(file: LogFile) -> tuple[int | None, float, bool]:
        return file.version, file.newest_at // DAY_SECONDS, file.size < SMALL_BYTES

    for (_, _, small), group in groupby(sorted(files, key=lambda file: file.version or 0), kind):
        run = list(group)[:MAX_FILES]
        while run and run[0].size > sum(file.size for file in run[1:]):
            del run[0]
        if small and len(run) >= MIN_FILES:
            yield run


def _concatenate(parts: list[Path], file: Path) -> None:
    write_rows(scan_parquet(parts), file)
