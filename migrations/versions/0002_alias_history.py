"""Add append-only alias history, the audit log and prediction logs, and name the fencing token."""

import json

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Text, text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("aliases", Column("action", Text, nullable=False, server_default="set"))
    op.add_column("aliases", Column("actor", Text))
    op.add_column("aliases", Column("reason", Text))
    op.add_column("aliases", Column("previous", BigInteger))
    # Until now a rollback removed rows, so each remaining one steps back to the one before it.
    op.execute("UPDATE aliases SET previous = step - 1 WHERE step > 1")
    op.add_column("jobs", Column("actor", Text))
    op.alter_column("jobs", "attempt", new_column_name="fencing_token")
    _add_audit_log()
    _add_prediction_logs()
    _add_targets_to_summaries()


def _add_targets_to_summaries() -> None:
    connection = op.get_bind()
    where = "WHERE model = :model AND version = :version"
    for key in connection.execute(text("SELECT model, version FROM versions")).mappings().all():
        row = connection.execute(text(f"SELECT summary, card FROM versions {where}"), key).one()
        card = json.loads(row.card)
        summary = json.loads(row.summary) | {"target": card["target"], "metric": card["metric"]}
        update = text(f"UPDATE versions SET summary = :summary {where}")
        connection.execute(update, {**key, "summary": json.dumps(summary)})


def _add_audit_log() -> None:
    op.create_table(
        "audit",
        Column("seq", BigInteger, primary_key=True, autoincrement=False),
        Column("at", Double, nullable=False),
        Column("actor", Text),
        Column("action", Text, nullable=False),
        Column("subject", Text),
        Column("model", Text),
        Column("version", Integer),
        Column("reason", Text),
    )
    op.create_index("ix_audit_model", "audit", ["model", "seq"])


def _add_prediction_logs() -> None:
    op.create_table(
        "logs",
        Column("model", Text, ForeignKey("models.name"), primary_key=True),
        Column("id", Text, nullable=False),
        Column("id_column", Text, nullable=False),
        Column("keep_days", Integer, nullable=False),
        Column("dropped_rows", BigInteger, nullable=False, server_default="0"),
        Column("rows_without_id", BigInteger, nullable=False, server_default="0"),
        Column("errors", Text),
        Column("score_after", Double, nullable=False, server_default="0"),
    )
    op.create_table(
        "log_files",
        Column("blob", Text, primary_key=True),
        Column("model", Text, ForeignKey("logs.model", ondelete="CASCADE"), nullable=False),
        Column("seq", BigInteger, nullable=False),
        Column("version", Integer),
        Column("rows", BigInteger, nullable=False),
        Column("newest_at", Double, nullable=False),
        Column("retired", Boolean, nullable=False),
    )
    op.create_index("ix_log_files_model", "log_files", ["model", "seq"])
