"""How to connect to each database, and how a transaction begins on it."""

import fcntl
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from tutti.errors import DISK_FULL_ERRNOS, Code, TuttiError
from tutti.settings import Settings, needs_extra
from tutti.storage.disk import disk_full_error

SQLITE_FILE = "tutti.db"
MIN_SQLITE = (3, 35)  # The first with RETURNING.
# On macOS only `fullfsync` makes a commit reach the disk. Elsewhere it does nothing.
PRAGMAS = ("fullfsync = ON", "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON")
LOCK_TIMEOUT_MS = 30_000
LOCK_POLL_SECONDS = 0.002
WRITERS_LOCK = int.from_bytes(b"tutti")
POOL = {"pool_size": 8, "max_overflow": 16, "pool_timeout": 10, "hide_parameters": True}


@dataclass(frozen=True)
class Backend:
    """An engine, and the SQL that begins each kind of transaction on it."""

    engine: Engine
    read: str
    """Begins a transaction that sees one snapshot."""
    write: str
    """Begins a transaction that waits for its turn among the writers."""
    write_row: str
    """Begins a transaction that needs no turn, as its guarded update of one row stands alone."""
    write_lock: Callable[[], AbstractContextManager[None]] = nullcontext
    """Held around each transaction that writes, from before it connects until it has committed."""


def connect(settings: Settings) -> Backend:
    """Return the backend that `TUTTI_DATABASE_URL` names: by default, SQLite in the home."""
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
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"This Python has SQLite {sqlite3.sqlite_version}, and Tutti needs "
            f"{'.'.join(map(str, MIN_SQLITE))} or later. Use a newer Python build or the "
            "container, or set TUTTI_DATABASE_URL to a PostgreSQL database.",
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        URL.create("sqlite", database=str(path.resolve())),
        connect_args={"timeout": LOCK_TIMEOUT_MS / 1000, "isolation_level": None},
        **POOL,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return Backend(
        engine,
        read="BEGIN",
        write="BEGIN IMMEDIATE",
        write_row="BEGIN IMMEDIATE",
        write_lock=partial(_write_lock, Path(f"{engine.url.database}.lock")),
    )


def _postgresql(url: URL) -> Backend:
    network = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
    with needs_extra("postgres", "TUTTI_DATABASE_URL"):
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**network, **url.query}),
            # A prepared statement belongs to one server connection, and a pooler such as
            # PgBouncer may give each transaction another.
            connect_args={"client_encoding": "utf8", "prepare_threshold": None},
            pool_pre_ping=True,
            **POOL,
        )
    # A frozen or cut-off process must not hold its locks against the others for ever.
    with_timeouts = (
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL idle_in_transaction_session_timeout = {LOCK_TIMEOUT_MS}; "
        f"SET LOCAL lock_timeout = {2 * LOCK_TIMEOUT_MS}"
    )
    return Backend(
        engine,
        read="SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        write=f"{with_timeouts}; SELECT pg_advisory_xact_lock({WRITERS_LOCK})",
        write_row=with_timeouts,
    )


@contextmanager
def _write_lock(path: Path) -> Iterator[None]:
    """Hold a file lock that admits one SQLite writer at a time, among threads and processes.

    SQLite's own lock is released before the checkpoint that ends a commit. Before 3.51.3, another
    connection's commit at that instant can corrupt the file (sqlite.org/wal.html#walresetbug).
    This lock covers the checkpoint too, so the two never overlap. The only other checkpoint, at the
    last close, has the file to itself. Leaving WAL mode would also do, but then a backup's long
    read would stop every writer. The first switch to WAL, which ignores the busy timeout, needs
    this lock as well.
    """
    with ExitStack() as held:
        try:
            _acquire(held.enter_context(path.open("a")))
        except OSError as error:
            if error.errno in DISK_FULL_ERRNOS:
                raise disk_full_error() from error
            raise TuttiError(
                Code.UNAVAILABLE,
                f"The database cannot be locked for writing ({error.strerror}). Try again shortly.",
            ) from error
        yield


def _acquire(file: TextIO) -> None:
    # A blocking `flock` has no timeout, and would wait for ever behind a frozen process.
    deadline = time.monotonic() + LOCK_TIMEOUT_MS / 1000
    while True:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
        time.sleep(LOCK_POLL_SECONDS)
