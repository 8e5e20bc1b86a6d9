"""How to connect to each database, and how a transaction begins on it."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from tutti.errors import Code, TuttiError
from tutti.settings import Settings, needs_extra

SQLITE_FILE = "tutti.db"
PATIENCE_MS = 30_000
WRITERS_LOCK = int.from_bytes(b"tutti")
POOL = {"pool_size": 8, "max_overflow": 16, "pool_timeout": 10, "hide_parameters": True}


@dataclass(frozen=True)
class Backend:
    engine: Engine
    read: str
    """Begins a transaction that sees one snapshot."""
    write: str
    """Begins a transaction that waits for its turn among the writers."""
    write_row: str
    """Begins a transaction that needs no turn, as its guarded update of one row stands alone."""

    def starting(self) -> AbstractContextManager[None]:
        """Held while a process first connects and migrates."""
        url = self.engine.url
        return (
            _locked(Path(f"{url.database}.lock")) if url.drivername == "sqlite" else nullcontext()
        )


def connect(settings: Settings) -> Backend:
    if settings.database_url is None:
        return _sqlite(settings.home / SQLITE_FILE)
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgresql(url)
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return _sqlite(Path(url.database))
    raise TuttiError(
        Code.INVALID_SETTING,
        "TUTTI_DATABASE_URL must be postgresql://user:password@host/database or "
        "sqlite:///path/to/file. Correct it, or unset it to use SQLite in the home folder.",
    )


def _sqlite(path: Path) -> Backend:
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        URL.create("sqlite", database=str(path.resolve())),
        connect_args={"timeout": PATIENCE_MS / 1000, "isolation_level": None},
        **POOL,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return Backend(engine, read="BEGIN", write="BEGIN IMMEDIATE", write_row="BEGIN IMMEDIATE")


def _postgresql(url: URL) -> Backend:
    network = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    with needs_extra("postgres", "TUTTI_DATABASE_URL"):
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**network, **url.query}),
            connect_args={"client_encoding": "utf8"},
            pool_pre_ping=True,
            **POOL,
        )
    # A frozen or cut-off process must not hold its locks against the others for ever.
    bounded = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL idle_in_transaction_session_timeout = {PATIENCE_MS}; "
        f"SET LOCAL lock_timeout = {2 * PATIENCE_MS}"
    )
    return Backend(
        engine,
        read="SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        write=f"{bounded}; SELECT pg_advisory_xact_lock({WRITERS_LOCK})",
        write_row=bounded,
    )


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    # SQLite's switch to WAL ignores the busy timeout, so processes that start together take turns.
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
