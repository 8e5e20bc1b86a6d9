"""Transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sqlalchemy import Connection, exc, select, update

from tutti.errors import Code, TuttiError
from tutti.settings import Settings
from tutti.storage.db import schema
from tutti.storage.db.engines import connect
from tutti.storage.db.migrate import migrate
from tutti.storage.disk import disk_full_error
from tutti.storage.repositories.aliases import AliasRepository
from tutti.storage.repositories.audit import AuditRepository
from tutti.storage.repositories.blobs import BlobRepository
from tutti.storage.repositories.datasets import DatasetRepository
from tutti.storage.repositories.idempotency_keys import IdempotencyRepository
from tutti.storage.repositories.jobs import JobRepository
from tutti.storage.repositories.keys import KeyRepository
from tutti.storage.repositories.logs import LogRepository
from tutti.storage.repositories.models import ModelRepository
from tutti.storage.repositories.queue import QueueRepository
from tutti.storage.repositories.traffic import TrafficRepository

POSTGRESQL_DISK_FULL = "53100"
_REVISION = select(schema.revision.c.number)


class Transaction:
    """One open transaction, with a repository for each table."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.aliases = AliasRepository(connection)
        self.audit = AuditRepository(connection)
        self.blobs = BlobRepository(connection)
        self.datasets = DatasetRepository(connection)
        self.jobs = JobRepository(connection)
        self.keys = KeyRepository(connection)
        self.logs = LogRepository(connection)
        self.models = ModelRepository(connection)
        self.queue = QueueRepository(connection)
        self.idempotency_keys = IdempotencyRepository(connection)
        self.traffic = TrafficRepository(connection)

    def revision(self) -> int:
        """Return the counter of changes to models, aliases and keys."""
        number: int = self.connection.execute(_REVISION).scalar_one()
        return number

    def bump_revision(self) -> None:
        """Tell every process's cache that a model, an alias or a key has changed."""
        self.connection.execute(update(schema.revision).values(number=schema.revision.c.number + 1))


class Database:
    """A connection pool to a migrated database.

    Writers take turns, so a check made in a transaction still holds when it commits.
    """

    def __init__(self, settings: Settings) -> None:
        self._backend = connect(settings)
        try:
            with self.write() as tx:
                migrate(tx.connection)
        except BaseException as error:
            self.close()
            # Only whoever starts the process reads this, so it may quote the driver.
            for cause in (error, error.__cause__):
                if isinstance(cause, exc.DBAPIError):
                    raise TuttiError(
                        Code.UNAVAILABLE,
                        f"The database cannot be opened ({str(cause.orig).splitlines()[0]}). "
                        "Check TUTTI_DATABASE_URL, or tutti.db in TUTTI_HOME.",
                    ) from error
            raise

    def read(self) -> AbstractContextManager[Transaction]:
        """Begin a transaction that sees one snapshot."""
        return self._transaction(self._backend.read, nullcontext)

    def write(self) -> AbstractContextManager[Transaction]:
        """Begin a transaction that waits until no other is writing."""
        return self._transaction(self._backend.write, self._backend.write_lock)

    def write_row(self) -> AbstractContextManager[Transaction]:
        """Begin a transaction for one guarded update. On PostgreSQL these run side by side."""
        return self._transaction(self._backend.write_row, self._backend.write_lock)

    def close(self) -> None:
        """Close every connection."""
        self._backend.engine.dispose()

    @contextmanager
    def _transaction(
        self, begin: str, lock: Callable[[], AbstractContextManager[None]]
    ) -> Iterator[Transaction]:
        try:
            with lock(), self._backend.engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield Transaction(connection)
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise (disk_full_error() if _is_full(error.orig) else _unavailable()) from error
        except exc.TimeoutError as error:
            raise _unavailable() from error


def _is_full(error: BaseException | None) -> bool:
    # SQLite reports a quota, and no room for its shared memory, as failures to write.
    return (
        getattr(error, "sqlite_errorcode", None)
        in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
        or getattr(error, "sqlstate", None) == POSTGRESQL_DISK_FULL
    )


def _unavailable() -> TuttiError:
    return TuttiError(Code.UNAVAILABLE, "The database does not answer. Try again shortly.")
