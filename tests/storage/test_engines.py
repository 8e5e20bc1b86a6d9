"""SQLite's versions and locks, and a PostgreSQL that is pooled or shared with others."""

import fcntl
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import event, inspect, make_url, text

from tests.support.homes import finish, refused, training, upload
from tests.support.servers import free_port, listens, process, require
from tests.support.service import wait_until
from tutti.errors import Code
from tutti.services import open_services
from tutti.services.queue import JobQueue
from tutti.settings import Settings
from tutti.storage.db import migrate
from tutti.storage.db.database import Database
from tutti.storage.db.engines import connect

ALEMBIC_TABLE = (
    "CREATE TABLE alembic_version "
    "(version_num VARCHAR(32), CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
)


@contextmanager
def unmigrated(settings):
    engine = connect(settings).engine
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def add_alembic_table(connection, revision):
    connection.execute(text(ALEMBIC_TABLE))
    connection.execute(text(f"INSERT INTO alembic_version VALUES ('{revision}')"))


def test_a_sqlite_without_returning_is_refused_at_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with refused(Code.INVALID_SETTING, r"SQLite 3\.34\.1.*3\.35"):
        Database(Settings(home=tmp_path))


@pytest.mark.parametrize("transaction", [Database.write, Database.write_row])
def test_no_sqlite_writer_starts_until_a_commit_and_its_checkpoint_are_over(
    transaction, tmp_path, monkeypatch
):
    monkeypatch.setattr("tutti.storage.db.engines.LOCK_TIMEOUT_MS", 50)
    settings, committed = Settings(home=tmp_path), []

    def after_commit(*_):
        with other.read() as reader:
            committed.append(reader.revision())
        with refused(Code.UNAVAILABLE, "locked"), other.write():
            pass

    with closing(Database(settings)) as database, closing(Database(settings)) as other:
        with transaction(database) as tx:
            event.listen(tx.connection.engine, "checkin", after_commit)
            tx.bump_revision()
        assert committed == [1]
        with other.write() as tx:
            tx.bump_revision()


def test_a_writer_waits_for_the_sqlite_lock(tmp_path):
    with closing(open_services(Settings(home=tmp_path))) as services, ThreadPoolExecutor() as pool:
        with (tmp_path / "tutti.db.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            stored = pool.submit(services.blobs.put_bytes, b"bytes")
            with pytest.raises(TimeoutError):
                stored.result(0.1)
        assert services.blobs.read(stored.result()) == b"bytes"


@pytest.mark.parametrize("revision", ["ae1027a6acf", "0001"])
def test_another_applications_alembic_table_is_left_alone(settings, revision):
    with unmigrated(settings) as connection:
        add_alembic_table(connection, revision)
    Database(settings).close()
    with closing(Database(settings)) as database, database.read() as tx:
        assert tx.revision() == 0
        assert tx.connection.scalars(text("SELECT * FROM alembic_version")).all() == [revision]


def test_a_database_of_the_first_release_gives_up_the_alembic_table(settings):
    with unmigrated(settings) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(migrate.SCRIPTS))
        command.upgrade(config, "0001")
        connection.execute(text(f"DROP TABLE {migrate.VERSION_TABLE}"))
        add_alembic_table(connection, "0001")
        connection.execute(text("UPDATE revision SET number = 7"))
        connection.execute(text("INSERT INTO models VALUES ('m', 1, 3, 0)"))
        connection.execute(text("INSERT INTO blobs VALUES ('b', 1, 0)"))
        version = {
            "summary": '{"kind": "tree", "task": "regression", "metrics": {}, "latency_us": 1}',
            "card": '{"target": "price", "metric": "mae"}',
        }
        values = "('m', 3, 'b', NULL, NULL, 0, :summary, :card, NULL)"
        connection.execute(text(f"INSERT INTO versions VALUES {values}"), version)
        for step in (1, 2, 3):
            row = {"step": step, "route": f'{{"version": {step}}}'}
            connection.execute(
                text("INSERT INTO aliases VALUES ('m', 'live', :step, :route, 0)"), row
            )
    with closing(Database(settings)) as database, database.write() as tx:
        assert (tx.revision(), migrate.schema_revision(tx.connection)) == (7, migrate.HEAD)
        assert [step.route.version for step in tx.aliases.earlier_steps("m", "live")] == [2, 1]
        [listed] = tx.models.info("m").versions
        assert (listed.kind, listed.target, listed.metric) == ("tree", "price", "mae")
        add_alembic_table(tx.connection, "ae1027a6acf")


def test_another_applications_table_of_the_same_name_is_named(settings):
    with unmigrated(settings) as connection:
        connection.execute(text("CREATE TABLE datasets (id INTEGER)"))
    with refused(Code.INVALID_SETTING, "needs: datasets"):
        Database(settings)
    with unmigrated(settings) as connection:
        assert inspect(connection).get_table_names() == ["datasets"]


@pytest.fixture
def pgbouncer(postgresql, tmp_path):
    """The URL of a pooler in transaction mode, whose clients all share one server connection."""
    path = os.pathsep.join(["/usr/sbin", os.environ["PATH"]])
    program = require(shutil.which("pgbouncer", path=path), "PgBouncer")
    server, port = make_url(postgresql.new_database()), free_port()
    search_path = server.query["options"].removeprefix("-c")
    (tmp_path / "pgbouncer.ini").write_text(
        "[databases]\n"
        f"tutti = host=127.0.0.1 port={server.port} dbname=postgres user=tutti "
        f"connect_query='SET {search_path}'\n"
        "[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    account = ["-u", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
    with process(program, *account, tmp_path / "pgbouncer.ini"):
        wait_until(lambda: listens(port))
        yield f"postgresql://tutti@127.0.0.1:{port}/tutti"


def test_jobs_run_behind_pgbouncer_in_transaction_mode(pgbouncer, tmp_path):
    settings = Settings(home=tmp_path, database_url=pgbouncer)
    with closing(open_services(settings)) as services, closing(JobQueue(settings)) as queue:
        upload(services)
        for _ in range(10):  # By default psycopg prepares a statement at its sixth use.
            queue.ping()
            services.jobs.counts()
        assert finish(services, queue, services.jobs.train(training())).version == 1
