"""Bring a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from tutti.errors import Code, TuttiError, quoted
from tutti.storage.db.schema import metadata

HEAD = "0002"
# Alembic's default name, which release 0.1.0 used, may be another application's table.
VERSION_TABLE = "tutti_schema_version"
FIRST_VERSION_TABLE = "alembic_version"

# A wheel has the scripts inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).resolve().parents[2]
_IN_WHEEL = _PACKAGE / "migrations"
SCRIPTS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "migrations"


def schema_revision(connection: Connection) -> str | None:
    """Return the revision of Tutti's tables, or None if the database has none."""
    table = VERSION_TABLE
    if not inspect(connection).has_table(table):
        if not has_first_version_table(connection):
            return None
        table = FIRST_VERSION_TABLE
    found: str | None = connection.scalar(text(f"SELECT version_num FROM {table}"))
    return found


def has_first_version_table(connection: Connection) -> bool:
    """Return whether release 0.1.0 wrote this database, and no later one has opened it."""
    has_table = inspect(connection).has_table
    return (
        not has_table(VERSION_TABLE) and has_table(FIRST_VERSION_TABLE) and has_table("job_inputs")
    )


def migrate(connection: Connection) -> None:
    """Upgrade the schema to `HEAD`, creating the tables if there are none.

    Call it within a write transaction, which makes it atomic and keeps other replicas waiting.
    """
    current = schema_revision(connection)
    from_first_release = has_first_version_table(connection)
    if current == HEAD and not from_first_release:
        return
    if current is None:
        _require_free_names(connection)
    # Alembic is slow to import, and nearly every start has nothing for it to do.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if current is not None and current not in known:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"The database has schema {quoted(current)}, from a newer release of Tutti; this one "
            f"knows up to {HEAD!r}. Upgrade Tutti, or restore a backup made with this release.",
        )
    if current is not None and from_first_release:
        command.stamp(config, current)
        connection.execute(text(f"DROP TABLE {FIRST_VERSION_TABLE}"))
    command.upgrade(config, HEAD)


def _require_free_names(connection: Connection) -> None:
    inspector = inspect(connection)
    taken = metadata.tables.keys() & inspector.get_table_names(inspector.default_schema_name)
    if taken:
        raise TuttiError(
            Code.INVALID_SETTING,
            f"The database already has tables whose names Tutti needs: {', '.join(sorted(taken))}. "
            "Point TUTTI_DATABASE_URL at a database or a schema of Tutti's own.",
        )
