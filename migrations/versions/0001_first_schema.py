"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, ForeignKeyConstraint, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    changes = op.create_table("revision", Column("number", BigInteger, nullable=False))
    op.bulk_insert(changes, [{"number": 0}])
    op.create_table(
        "blobs",
        Column("digest", Text, primary_key=True),
        Column("size", BigInteger, nullable=False),
        Column("touched_at", Double, nullable=False),
    )
    op.create_table(
        "datasets",
        Column("id", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False, unique=True),
        Column("name", Text, nullable=False, index=True),
        Column("blob", Text, ForeignKey("blobs.digest"), nullable=False, index=True),
        Column("description", Text, nullable=False),
    )
    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False, unique=True),
        Column("last_version", Integer, nullable=False),
        Column("created_at", Double),
    )
    op.create_table(
        "versions",
        Column("model", Text, ForeignKey("models.name"), primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("blob", Text, ForeignKey("blobs.digest"), nullable=False, index=True),
        Column("job", Text),
        Column("dataset", Text),
        Column("created_at", Double, nullable=False),
        Column("summary", Text, nullable=False),
        Column("card", Text, nullable=False),
        Column("report", Text),
    )
    op.create_table(
        "aliases",
        Column("model", Text, ForeignKey("models.name"), primary_key=True),
        Column("alias", Text, primary_key=True),
        Column("step", BigInteger, primary_key=True),
        Column("route", Text, nullable=False),
        Column("updated_at", Double, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False, unique=True),
        Column("kind", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("dataset", Text, nullable=False),
        Column("model", Text),
        Column("attempt", Integer, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("lease_until", Double),
        Column("created_at", Double, nullable=False),
        Column("started_at", Double),
        Column("finished_at", Double),
        Column("progress", Text),
        Column("request", Text, nullable=False),
        Column("details", Text, nullable=False),
        Column("error", Text),
    )
    op.create_index("ix_jobs_status", "jobs", ["status", "seq"])
    op.create_table(
        "job_inputs",
        Column("model", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("job", Text, ForeignKey("jobs.id"), primary_key=True),
        _of_version(),
    )
    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False, unique=True),
        Column("name", Text, nullable=False),
        Column("role", Text, nullable=False),
        Column("hash", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
    )
    op.create_table(
        "receipts",
        Column("key", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("created_at", Double, nullable=False, index=True),
        Column("response", Text, nullable=False),
    )
    op.create_table(
        "traffic",
        Column("model", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("hour", Integer, primary_key=True),
        Column("figures", Text, nullable=False),
        _of_version(),
    )


def _of_version() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
    )
