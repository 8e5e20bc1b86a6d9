"""The tables. A test proves that the migrations give exactly these.

Times are seconds since the epoch, on the database's clock. `seq` orders a table's rows by age.
Columns of plain `Text` hold JSON, which escapes whatever a database would refuse.
"""

import re

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Name(TypeDecorator[str]):
    """Text that users look things up by. NUL and lone surrogates simply find nothing."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        """Replace the characters that a database would refuse."""
        return value and _UNSTORABLE.sub("\ufffd", value)


def _of_version() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
    )


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

# One row, which counts changes to models, aliases and keys, so that caches need read nothing else.
revision = Table("revision", metadata, Column("number", BigInteger, nullable=False))

blobs = Table(
    "blobs",
    metadata,
    Column("digest", Name, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("touched_at", Double, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Name, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("name", Name, nullable=False, index=True),
    Column("blob", Name, ForeignKey("blobs.digest"), nullable=False, index=True),
    Column("description", Text, nullable=False),
)

# A deleted model keeps its row, without `created_at`, so that its numbers are never used again.
models = Table(
    "models",
    metadata,
    Column("name", Name, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("last_version", Integer, nullable=False),
    Column("created_at", Double),
)

versions = Table(
    "versions",
    metadata,
    Column("model", Name, ForeignKey("models.name"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("blob", Name, ForeignKey("blobs.digest"), nullable=False, index=True),
    Column("job", Name),
    Column("dataset", Name),
    Column("created_at", Double, nullable=False),
    Column("summary", Text, nullable=False),
    Column("card", Text, nullable=False),
    Column("report", Text),
)

# The append-only log of changes to aliases. The highest step is in force, unless it is a deletion.
# `previous` is the step that a rollback goes to next: the links pass over what was rolled back.
aliases = Table(
    "aliases",
    metadata,
    Column("model", Name, ForeignKey("models.name"), primary_key=True),
    Column("alias", Name, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("route", Text, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("action", Name, nullable=False, server_default="set"),
    Column("actor", Name),
    Column("reason", Name),
    Column("previous", BigInteger),
)

# `fencing_token` numbers every claim; `attempts` leaves out the claims that were released.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Name, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("kind", Name, nullable=False),
    Column("status", Name, nullable=False),
    Column("dataset", Name, nullable=False),
    Column("model", Name),
    Column("fencing_token", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease_until", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("progress", Text),
    Column("request", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("error", Text),
    Column("actor", Name),
    Index("ix_jobs_status", "status", "seq"),
)

# The versions that a job reads. They cannot be deleted until it ends.
job_inputs = Table(
    "job_inputs",
    metadata,
    Column("model", Name, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("job", Name, ForeignKey("jobs.id"), primary_key=True),
    _of_version(),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Name, primary_key=True),
    Column("seq", BigInteger, nullable=False, unique=True),
    Column("name", Name, nullable=False),
    Column("role", Name, nullable=False),
    Column("hash", Name, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# Every change, for good: it has no foreign keys, since it outlives what it names.
audit = Table(
    "audit",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("actor", Name),
    Column("action", Name, nullable=False),
    Column("subject", Name),
    Column("model", Name),
    Column("version", Integer),
    Column("reason", Name),
    Index("ix_audit_model", "model", "seq"),
)

# The response to each request that came with an idempotency key.
receipts = Table(
    "receipts",
    metadata,
    Column("key", Name, primary_key=True),
    Column("fingerprint", Name, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
    Column("response", Text, nullable=False),
)

traffic = Table(
    "traffic",
    metadata,
    Column("model", Name, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("figures", Text, nullable=False),
    _of_version(),
)

# The models whose predictions are logged. `errors` is the recent live error, for Prometheus.
logs = Table(
    "logs",
    metadata,
    Column("model", Name, ForeignKey("models.name"), primary_key=True),
    Column("id", Name, nullable=False),
    Column("id_column", Name, nullable=False),
    Column("keep_days", Integer, nullable=False),
    Column("dropped_rows", BigInteger, nullable=False, server_default="0"),
    Column("rows_without_id", BigInteger, nullable=False, server_default="0"),
    Column("errors", Text),
    Column("score_after", Double, nullable=False, server_default="0"),
)

# A file holds one version's predictions, or outcomes if `version` is null. A file that has been
# merged or has expired is `retired`: its row stays while its blob does, so that erasing finds it.
log_files = Table(
    "log_files",
    metadata,
    Column("blob", Name, primary_key=True),
    Column("model", Name, ForeignKey("logs.model", ondelete="CASCADE"), nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("version", Integer),
    Column("rows", BigInteger, nullable=False),
    Column("newest_at", Double, nullable=False),
    Column("retired", Boolean, nullable=False),
    Index("ix_log_files_model", "model", "seq"),
)
