"""Alembic's entry. Tutti hands it a connection that is already in a write transaction."""

from alembic import context

from tutti.storage.db.schema import metadata
from tutti.storage.migrate import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
context.run_migrations()
