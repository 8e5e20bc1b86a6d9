"""Backup and restore, between any database and store. `storage/archive.py` has the format."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.admin import BackupSummary
from tutti.services.blobs import BlobService
from tutti.settings import Settings
from tutti.storage import archive
from tutti.storage.blobs.store import BlobStore, open_store
from tutti.storage.db import snapshot
from tutti.storage.db.database import Database, Transaction
from tutti.storage.db.engines import SQLITE_FILE

NAMES_SHOWN = 20


def backup(settings: Settings, path: Path, *, skip_damaged: bool = False) -> BackupSummary:
    """Write every row and blob to one file.

    It is safe while serving: the rows are of one moment, and blobs outlive their rows a while.
    With `skip_damaged`, a missing or damaged blob is left out and the rows that name it are kept.
    """
    _require_database(settings)
    store = open_store(settings)
    with archive.writing(path) as writer, _workspace(store.scratch) as work:
        with closing(Database(work)) as copy, copy.write() as target:
            with closing(Database(settings)) as database, database.read() as source:
                sizes = source.blobs.in_use()
                for digest, size in sizes.items():
                    target.blobs.reserve(digest, size)
                snapshot.copy_rows(source.connection, target.connection)
            damaged = _add_blobs(writer, store, sizes)
            if damaged:
                damaged = _without_erased_logs(settings, target, damaged)
            summary = _summary(target, damaged)
        if damaged and not skip_damaged:
            raise _damaged(summary.left_out)
        writer.finish(work.home / SQLITE_FILE, damaged)
    return summary


def restore(settings: Settings, path: Path) -> BackupSummary:
    """Fill an empty database. The rows come last and at once, so a failed restore can be rerun."""
    store = open_store(settings)
    store.check()
    with (
        closing(Database(settings)) as database,
        _workspace(store.scratch) as work,
        archive.reading(path) as reader,
    ):
        with database.read() as tx:
            _require_empty(tx)
        blobs = BlobService(database, store)
        reader.extract_database(work.home)
        # Opening the copy migrates it, or refuses it if a newer release wrote it.
        with closing(Database(work)) as copy, copy.read() as source:
            sizes = source.blobs.in_use()
            for digest in sizes.keys() - reader.left_out:
                with blobs.scratch() as file:
                    reader.extract_blob(digest, file)
                    blobs.put_file(file)
            with database.write() as target:
                _require_empty(target)
                left_out = sorted(sizes.keys() & reader.left_out)
                for digest in left_out:
                    target.blobs.reserve(digest, sizes[digest])
                snapshot.copy_rows(source.connection, target.connection)
                target.bump_revision()
                return _summary(target, left_out)


def _require_database(settings: Settings) -> None:
    file = settings.home / SQLITE_FILE
    if settings.database_url is None and not (file.exists() and file.stat().st_size):
        raise TuttiError(
            Code.NOT_FOUND,
            f"The folder {quoted(str(settings.home))} holds no database to back up. "
            "Set TUTTI_HOME to the service's home folder.",
        )


def _add_blobs(
    writer: archive.ArchiveWriter, store: BlobStore, digests: Iterable[str]
) -> list[str]:
    """Add the blobs that are whole, and return the digests of the others."""
    damaged = []
    for digest in digests:
        try:
            writer.add_blob(digest, store.fetch(digest))
        except TuttiError as error:
            if error.code is not Code.DAMAGED_BLOB:
                raise
            damaged.append(digest)
    return damaged


def _without_erased_logs(settings: Settings, copy: Transaction, damaged: list[str]) -> list[str]:
    """Erase from the copy each log that has been erased meanwhile; return what is still damaged."""
    with closing(Database(settings)) as database, database.read() as tx:
        for model, log in copy.logs.by_model().items():
            if tx.logs.state(log) is None:
                copy.logs.erase(model)
    in_use = copy.blobs.in_use()
    return [digest for digest in damaged if digest in in_use]


def _damaged(names: list[str]) -> TuttiError:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return TuttiError(
        Code.DAMAGED_BLOB,
        f"Nothing was backed up, as the stored file is missing or damaged for "
        f"{', '.join(names[:NAMES_SHOWN])}{more}. Send the same file again, delete what is named, "
        "or leave it out with --skip-damaged.",
    )


@contextmanager
def _workspace(within: Path) -> Iterator[Settings]:
    """The settings of a temporary home with a SQLite database."""
    with TemporaryDirectory(dir=within) as folder:
        yield Settings.model_construct(home=Path(folder))


def _require_empty(tx: Transaction) -> None:
    if not snapshot.is_empty(tx.connection):
        raise TuttiError(
            Code.CONFLICT,
            "The database already holds data, which a restore never overwrites. "
            "Point TUTTI_HOME or TUTTI_DATABASE_URL at an empty one.",
        )


def _summary(tx: Transaction, left_out: list[str]) -> BackupSummary:
    artifacts = tx.models.artifacts()
    return BackupSummary(
        datasets=tx.datasets.count(),
        models=len(artifacts),
        versions=sum(map(len, artifacts.values())),
        jobs=sum(tx.jobs.counts().values()),
        bytes=sum(size for digest, size in tx.blobs.in_use().items() if digest not in left_out),
        left_out=[name for digest in left_out for name in tx.blobs.used_by(digest)],
    )
