"""Copy every row from one database to another, whichever kind each is."""

from sqlalchemy import Connection, func, insert, select, update

from tutti.storage.db import schema
from tutti.storage.repositories.queue import REQUEUED

BATCH_ROWS = 200
# The register of blobs is filled as the blobs themselves are copied.
_TABLES = [
    table for table in schema.metadata.sorted_tables if table not in (schema.revision, schema.blobs)
]


def is_empty(connection: Connection) -> bool:
    """Return whether the database holds none of a user's data."""
    return not any(connection.scalar(select(func.count()).select_from(t)) for t in _TABLES)


def copy_rows(source: Connection, target: Connection) -> None:
    """Insert every row of `source` into `target`, requeueing the jobs that were running."""
    for table in _TABLES:
        for rows in source.execute(select(table)).mappings().partitions(BATCH_ROWS):
            target.execute(insert(table), [dict(row) for row in rows])
    # A job that was running has no worker in the copy, through no fault of its own.
    jobs = schema.jobs
    running = update(jobs).filter_by(status="running")
    target.execute(running.values(attempts=jobs.c.attempts - 1, **REQUEUED))
