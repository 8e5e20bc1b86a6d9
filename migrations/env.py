"""Alembic's entry. Tutti hands it a connection that is already in a write transaction."""

from alembic import context

from tutti.storage.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
