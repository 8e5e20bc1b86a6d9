"""Backup and restore.

A backup is a plain tar file laid out as a home folder: `tutti.db`, which is SQLite whatever it was
copied from, then `blobs/<digest>` for each blob that its rows name.
"""

import shutil
import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tutti.errors import Code, TuttiError, quoted
from tutti.services.blobs import Blobs
from tutti.settings import Settings
from tutti.spec.backups import Summary
from tutti.storage import snapshot
from tutti.storage.database import Database, Transaction
from tutti.storage.disk import move_durably, scratch_file
from tutti.storage.engines import SQLITE_FILE
from tutti.storage.store import open_store

__all__ = ["Summary", "backup", "restore"]


def backup(settings: Settings, path: Path) -> Summary:
    """Safe while serving: the rows are of one moment, and blobs outlive their rows a while."""
    if settings.database_url is None and not (settings.home / SQLITE_FILE).exists():
        raise TuttiError(
            Code.NOT_FOUND,
            f"The folder {quoted(str(settings.home))} holds no database to back up. "
            "Set TUTTI_HOME to the service's home folder.",
        )
    store = open_store(settings)
    with scratch_file(path.parent) as partial, _workspace(store.scratch) as work:
        with (
            closing(Database(settings)) as database,
            closing(Database(work)) as copy,
            database.read() as source,
            copy.write() as target,
        ):
            sizes = source.blobs.in_use()
            for digest, size in sizes.items():
                target.blobs.reserve(digest, size)
            snapshot.copy_rows(source.connection, target.connection)
            summary = _summary(target)
        partial.touch(mode=0o600)  # It holds training data and the hashes of keys.
        with tarfile.open(partial, "w") as archive:
            archive.add(work.home / SQLITE_FILE, SQLITE_FILE)
            for digest in sizes:
                archive.add(store.fetch(digest), f"blobs/{digest}")
        move_durably(partial, path)
    return summary


def restore(settings: Settings, path: Path) -> Summary:
    """Into an empty database. The rows come last and at once, so a failed restore can be rerun."""
    store = open_store(settings)
    with (
        closing(Database(settings)) as database,
        _workspace(store.scratch) as work,
        _reading(path) as archive,
    ):
        with database.read() as tx:
            _require_empty(tx)
        blobs = Blobs(database, store)
        _extract(archive, SQLITE_FILE, work.home / SQLITE_FILE)
        # Opening the copy migrates it, or refuses it if a newer release wrote it.
        with closing(Database(work)) as copy, copy.read() as source:
            digests = source.blobs.in_use()
            for digest in digests:
                with blobs.scratch() as file:
                    _extract(archive, f"blobs/{digest}", file)
                    if blobs.put_file(file) != digest:
                        raise tarfile.ReadError(f"blobs/{digest} fails its checksum")
            with database.write() as target:
                _require_empty(target)
                snapshot.copy_rows(source.connection, target.connection)
                target.revise()
                return _summary(target)


@contextmanager
def _workspace(within: Path) -> Iterator[Settings]:
    """The settings of a temporary home with a SQLite database."""
    with TemporaryDirectory(dir=within) as folder:
        yield Settings.model_construct(home=Path(folder))


@contextmanager
def _reading(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path) as archive:
            yield archive
    except (tarfile.TarError, EOFError, FileNotFoundError, IsADirectoryError) as error:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"{quoted(str(path))} is not a whole Tutti backup ({str(error).splitlines()[0]}). "
            "Give a file that `tutti backup` wrote.",
        ) from error


def _extract(archive: tarfile.TarFile, name: str, target: Path) -> None:
    """Only names that we ask for are read, and only to paths that we choose."""
    try:
        source = archive.extractfile(name)
    except KeyError:
        source = None
    if source is None:
        raise tarfile.ReadError(f"it lacks {name}")
    with source, target.open("wb") as sink:
        shutil.copyfileobj(source, sink)


def _require_empty(tx: Transaction) -> None:
    if not snapshot.is_empty(tx.connection):
        raise TuttiError(
            Code.CONFLICT,
            "The database already holds data, which a restore never overwrites. "
            "Point TUTTI_HOME or TUTTI_DATABASE_URL at an empty one.",
        )


def _summary(tx: Transaction) -> Summary:
    artifacts = tx.models.artifacts()
    return Summary(
        datasets=tx.datasets.count(),
        models=len(artifacts),
        versions=sum(map(len, artifacts.values())),
        jobs=sum(tx.jobs.counts().values()),
        bytes=sum(tx.blobs.in_use().values()),
    )
