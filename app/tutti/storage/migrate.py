"""Bring a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from tutti.errors import Code, TuttiError, quoted

HEAD = "0002"

# A wheel has the scripts inside the package; a checkout has them at its top.
_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "migrations"
SCRIPTS = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "migrations"


def schema_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def migrate(connection: Connection) -> None:
    """Call within a write transaction, which makes it atomic and keeps other replicas waiting."""
    current = schema_of(connection)
    if current == HEAD:
        return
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
    command.upgrade(config, HEAD)
