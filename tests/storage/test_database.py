import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from tests.support.homes import refused, upload
from tests.support.servers import free_port
from tutti.errors import Code
from tutti.schemas.admin import KeyRequest
from tutti.services import open_services
from tutti.settings import Settings
from tutti.storage.db import migrate, schema
from tutti.storage.db.database import Database


def test_the_migrations_give_the_declared_schema(settings):
    with closing(Database(settings)) as database, database.read() as tx:
        context = MigrationContext.configure(
            tx.connection, opts={"version_table": migrate.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []
        for table in schema.metadata.sorted_tables:
            key = inspect(tx.connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


def test_the_newest_migration_is_the_one_that_start_up_expects():
    assert ScriptDirectory(str(migrate.SCRIPTS)).get_heads() == [migrate.HEAD]


def test_replicas_that_start_together_migrate_once(settings):
    with ThreadPoolExecutor(6) as pool:
        databases = list(pool.map(Database, [settings] * 6))
    with databases[0].read() as tx:
        assert tx.revision() == 0
    for database in databases:
        database.close()


def test_a_database_from_a_newer_release_is_refused(settings):
    with closing(Database(settings)) as database, database.write() as tx:
        tx.connection.execute(text(f"UPDATE {migrate.VERSION_TABLE} SET version_num = '9999'"))
    with refused(Code.INVALID_SETTING, "newer release"):
        Database(settings)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "tutti.db").write_text("something else entirely" * 100)
    with refused(Code.UNAVAILABLE, "not a database"):
        Database(Settings(home=tmp_path))


def test_a_reader_keeps_one_snapshot_and_blocks_no_writer(services):
    with services.database.read() as tx:
        before = tx.revision()
        services.keys.create(KeyRequest(name="new"))
        assert (tx.revision(), tx.keys.by_hash()) == (before, {})


def test_sqlite_is_set_up_to_lose_nothing(tmp_path):
    with closing(Database(Settings(home=tmp_path))) as database, database.read() as tx:
        pragmas = ("journal_mode", "synchronous", "foreign_keys", "fullfsync")
        values = [tx.connection.scalar(text(f"PRAGMA {name}")) for name in pragmas]
    assert values == ["wal", 2, 1, 1]


def test_a_full_sqlite_file_is_disk_full_and_can_still_be_read(tmp_path):
    with closing(open_services(Settings(home=tmp_path))) as services:
        first = upload(services)
        with services.database.write() as tx:
            tx.connection.execute(text("PRAGMA max_page_count = 1"))
        with refused(Code.DISK_FULL):
            [upload(services, seed=seed) for seed in range(50)]
        assert services.datasets.get(first.id) == first


def test_postgresql_is_unavailable_while_down_and_then_recovers(postgresql, tmp_path):
    settings = Settings(home=tmp_path, database_url=postgresql.new_database())
    with closing(open_services(settings)) as services:
        dataset = upload(services)
        with postgresql.down(), refused(Code.UNAVAILABLE):
            services.datasets.get(dataset.id)
        assert services.datasets.get(dataset.id) == dataset


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/db", "hunter2", "sqlite://"])
def test_another_kind_of_database_is_refused_without_showing_the_password(url, tmp_path):
    with refused(Code.INVALID_SETTING, "TUTTI_DATABASE_URL") as raised:
        Database(Settings(home=tmp_path, database_url=url))
    assert "hunter2" not in raised.value.detail


@pytest.mark.parametrize(
    ("module", "setting", "extra"),
    [
        ("psycopg", {"database_url": f"postgresql://127.0.0.1:{free_port()}/db"}, "postgres"),
        ("tutti.storage.blobs.s3", {"store_url": "s3://bucket"}, "s3"),
    ],
)
def test_a_missing_extra_is_named(module, setting, extra, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, module, None)
    with refused(Code.INVALID_SETTING, rf"pip install '\.\[{extra}\]'"):
        open_services(Settings(home=tmp_path, **setting))
