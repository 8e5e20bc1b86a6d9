"""The prediction log: starting it, adding to it, reading it and erasing it."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from tutti.errors import Code, TuttiError, quoted
from tutti.metrics.live.files import LogFiles, write_rows
from tutti.processes.pool import InlinePool
from tutti.schemas.outcomes import DEFAULT_KEEP_DAYS, Logging, LoggingRequest
from tutti.services.blobs import BlobService
from tutti.services.catalog import CatalogCache
from tutti.services.names import check_title, new_id
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.logs import Log, LogFile

__all__ = ["Log", "PredictionLogService", "add_file"]


@dataclass(frozen=True)
class PredictionLogService:
    """Keeps models' logs. Reading one that is off raises `NOT_FOUND`."""

    _database: Database
    _blobs: BlobService
    _catalog: CatalogCache
    _pool: InlinePool

    def start(self, model: str, request: LoggingRequest, actor: str | None = None) -> Logging:
        """Switch a model's log on, or change its settings."""
        check_title("column", request.id_column, "/id_column")
        with self._database.write() as tx:
            earlier = self._catalog.as_of(tx).entry(model).log
            same = earlier if earlier and earlier.id_column == request.id_column else None
            if earlier and not same and tx.logs.files(model):
                raise TuttiError(
                    Code.CONFLICT,
                    f"The log holds ids from {quoted(earlier.id_column)}, which those of another "
                    "column would be mistaken for. Erase the log first.",
                )
            log_id = same.id if same else new_id("log")
            # Falling back to the default could expire rows that an admin chose to keep.
            keep_days = request.keep_days or (earlier.keep_days if earlier else DEFAULT_KEEP_DAYS)
            log = Log(model, log_id, request.id_column, keep_days)
            tx.logs.put(log)
            tx.audit.record("logging.set", actor, request.reason, model=model)
            tx.bump_revision()
            return _describe(tx, log)

    def describe(self, model: str) -> Logging:
        """Return a log's settings and counts."""
        with self._database.read() as tx:
            return _describe(tx, self._find(tx, model))

    def erase(self, model: str, actor: str | None = None, reason: str | None = None) -> None:
        """Switch a log off if it is on, and delete its predictions and outcomes."""
        with self._database.write() as tx:
            if self._catalog.as_of(tx).entry(model).log:
                tx.logs.erase(model)
                tx.audit.record("logging.delete", actor, reason, model=model)
                tx.bump_revision()
        self._blobs.collect_expired()

    def append(self, log: Log, version: int, rows: pl.DataFrame) -> None:
        """Store a version's predictions, unless the log has been erased since they were made."""
        with self._database.read() as tx:
            if tx.logs.state(log) is None:
                return
        with self._blobs.scratch() as path:
            # The serving process pays for this. Merging compresses harder, in a child.
            rows.write_parquet(path, compression="lz4")
            file = LogFile(self._blobs.put_file(path), version, rows.height, time.time())
        with self._database.write() as tx:
            if add_file(tx, log, file):
                without_id = rows.filter(pl.col("id").is_null(), ~pl.col("shadow")).height
                tx.logs.count_losses(log, rows_without_id=without_id)

    def count_dropped(self, log: Log, rows: int) -> None:
        """Count rows that were answered and could not be logged."""
        with self._database.write() as tx:
            tx.logs.count_losses(log, dropped_rows=rows)

    def open(self, model: str, days: int | None = None) -> tuple[Log, LogFiles]:
        """Return a log with local copies of its files, or of those for the last `days`."""
        with self._database.read() as tx:
            log = self._find(tx, model)
            files = tx.logs.files(model)
        since = datetime.now(UTC) - timedelta(min(days or log.keep_days, log.keep_days))
        predictions: dict[int, list[Path]] = {}
        outcomes = []
        for file in files:
            if file.version is None:
                outcomes.append(self._blobs.fetch(file.blob))
            elif file.newest_at >= since.timestamp():
                predictions.setdefault(file.version, []).append(self._blobs.fetch(file.blob))
        return log, LogFiles(predictions, outcomes, since)

    def export(self, model: str, days: int | None, file: Path) -> None:
        """Write the logged predictions to `file`, as Parquet."""
        self._pool.run(partial(_export, self.open(model, days)[1], file))

    def _find(self, tx: Transaction, model: str) -> Log:
        log = self._catalog.as_of(tx).entry(model).log
        if log is None:
            raise TuttiError(
                Code.NOT_FOUND,
                f"Model {quoted(model)} has no prediction log. "
                f"An admin starts one with PUT /v1/models/{model}/logging.",
            )
        return log


def add_file(tx: Transaction, log: Log, file: LogFile, in_place_of: str | None = None) -> bool:
    """Add a stored file to a log, and return True. If the log is gone, the blob goes too."""
    if tx.logs.state(log) is None:
        tx.blobs.expire(file.blob)
        return False
    if tx.logs.has_file(file.blob):  # An earlier try was committed, and its reply was lost.
        return False
    tx.blobs.touch(file.blob)
    tx.logs.add_file(log.model, file, in_place_of)
    return True


def _describe(tx: Transaction, log: Log) -> Logging:
    files = tx.logs.files(log.model)
    return Logging.model_validate(
        {
            **(tx.logs.state(log) or {}),
            "rows": sum(file.rows for file in files if file.version is not None),
            "outcomes": sum(file.rows for file in files if file.version is None),
            "bytes": sum(file.size for file in files),
        }
    )


def _export(files: LogFiles, file: Path) -> None:
    write_rows(files.scan_predictions(), file)
