"""Alembic's entry. Tutti hands it a connection that is already in a write transaction."""

from alembic import context

from tutti.storage.db.migrate import VERSION_TABLE
from tutti.storage.db.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
context.run_migrations()
