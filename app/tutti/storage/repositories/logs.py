"""Rows of prediction logs, and of the files that hold their predictions and outcomes."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import RowMapping, delete, exists, insert, select, update

from tutti.storage.db.schema import blobs, log_files, logs
from tutti.storage.repositories.base import Now, Repository, next_number


@dataclass(frozen=True)
class Log:
    """A model's log. `id` tells it from an earlier, erased one of the same model."""

    model: str
    id: str
    id_column: str
    keep_days: int


@dataclass(frozen=True)
class LogFile:
    """A stored Parquet file of one version's predictions, or of outcomes if `version` is None."""

    blob: str
    version: int | None
    rows: int
    newest_at: float
    size: int = 0


class LogRepository(Repository):
    """Queries of prediction logs."""

    def put(self, log: Log) -> None:
        """Start a log, or change its settings."""
        values = {"id": log.id, "id_column": log.id_column, "keep_days": log.keep_days}
        self._upsert(logs, {"model": log.model}, values)

    def by_model(self) -> dict[str, Log]:
        """Return every log."""
        query = select(*logs.c["model", "id", "id_column", "keep_days"])
        return {row["model"]: Log(**row) for row in self._all(query)}

    def state(self, log: Log) -> RowMapping | None:
        """Return a log's whole row, or None if it has been erased."""
        return self._first(select(logs).filter_by(id=log.id))

    def states(self) -> list[RowMapping]:
        """Return every log's whole row."""
        return self._all(select(logs))

    def count_losses(self, log: Log, *, dropped_rows: int = 0, rows_without_id: int = 0) -> None:
        """Add to the counts of rows that can never be joined with an outcome."""
        totals = {
            "dropped_rows": logs.c.dropped_rows + dropped_rows,
            "rows_without_id": logs.c.rows_without_id + rows_without_id,
        }
        self._execute(update(logs).filter_by(id=log.id).values(totals))

    def scoring_is_due(self, log: Log) -> bool:
        """Return whether the rest that `set_errors` asked for is over."""
        query = select(logs.c.id).filter_by(id=log.id).where(logs.c.score_after <= Now())
        return self._text(query) is not None

    def set_errors(self, log: Log, errors: str, rest_seconds: float) -> None:
        """Store the recent errors, as JSON, and put off their next computation."""
        values = {"errors": errors, "score_after": Now() + rest_seconds if rest_seconds else 0}
        self._execute(update(logs).filter_by(id=log.id).values(values))

    def files(self, model: str) -> list[LogFile]:
        """Return a log's files, oldest first."""
        query = (
            select(*log_files.c["blob", "version", "rows", "newest_at"], blobs.c.size)
            .join(blobs, blobs.c.digest == log_files.c.blob)
            .where(log_files.c.model == model, ~log_files.c.retired)
        )
        return [LogFile(**row) for row in self._all(query.order_by(log_files.c.seq))]

    def has_file(self, blob: str) -> bool:
        """Return whether a blob is, or was until lately, a file of a log."""
        return self._text(select(log_files.c.blob).filter_by(blob=blob)) is not None

    def add_file(self, model: str, file: LogFile, in_place_of: str | None = None) -> None:
        """Insert a file at the end of the order, or at the place of the one in another blob."""
        seq = next_number(log_files.c.seq, log_files.c.model == model)
        if in_place_of is not None:
            seq = select(log_files.c.seq).filter_by(blob=in_place_of).scalar_subquery()
        fields = {name: getattr(file, name) for name in ("blob", "version", "rows", "newest_at")}
        self._execute(insert(log_files).values(model=model, seq=seq, retired=False, **fields))

    def retire(self, digests: Collection[str]) -> None:
        """Take files out of their log. Their blobs outlive this by the grace period."""
        self._execute(update(log_files).where(log_files.c.blob.in_(digests)).values(retired=True))
        self._execute(update(blobs).where(blobs.c.digest.in_(digests)).values(touched_at=Now()))

    def forget_collected(self) -> None:
        """Delete the rows of retired files whose blobs are gone."""
        stored = exists().where(blobs.c.digest == log_files.c.blob)
        self._execute(delete(log_files).where(log_files.c.retired, ~stored))

    def erase(self, model: str) -> None:
        """Delete a log, and end the grace period of all its blobs, the retired ones too."""
        own = select(log_files.c.blob).filter_by(model=model)
        self._execute(update(blobs).where(blobs.c.digest.in_(own)).values(touched_at=0))
        self._execute(delete(logs).filter_by(model=model))
