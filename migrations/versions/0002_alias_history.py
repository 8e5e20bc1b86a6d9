"""Make the history of aliases append-only, record who changed them, and name the fencing token."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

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
