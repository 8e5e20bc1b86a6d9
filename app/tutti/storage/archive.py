"""The file that a backup is: a plain tar file, laid out as a home folder.

    blobs/<digest>    each blob that the rows name, which its name checks
    tutti.db          the rows, in SQLite whatever they were copied from
    manifest.json     the SHA-256 of `tutti.db`, and the blobs that were left out

Release 0.1.0 wrote no manifest.
"""

import io
import json
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, exc, inspect, text

from tutti.errors import Code, TuttiError, quoted
from tutti.settings import Settings
from tutti.storage.blobs.folder import digest_of
from tutti.storage.db import migrate
from tutti.storage.db.engines import SQLITE_FILE, connect
from tutti.storage.disk import move_durably, scratch_file

MANIFEST_FILE = "manifest.json"
# Revision 0001's columns that hold JSON, by table.
FIRST_JSON_COLUMNS = {
    "datasets": "description",
    "versions": "summary, card, report",
    "aliases": "route",
    "jobs": "progress, request, details, error",
    "receipts": "response",
    "traffic": "figures",
}


class Manifest(BaseModel):
    """What a restore checks the rest of the file against."""

    database_sha256: str
    left_out: list[str]


class ArchiveWriter:
    """Adds a backup's members to a tar file."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def add_blob(self, digest: str, file: Path) -> None:
        """Add a blob whose checksum has been checked."""
        self._tar.add(file, f"blobs/{digest}")

    def finish(self, database: Path, left_out: list[str]) -> None:
        """Add the closed database, and the manifest."""
        self._tar.add(database, SQLITE_FILE)
        manifest = Manifest(database_sha256=digest_of(database), left_out=left_out)
        content = manifest.model_dump_json().encode()
        member = tarfile.TarInfo(MANIFEST_FILE)
        member.size = len(content)
        self._tar.addfile(member, io.BytesIO(content))


class ArchiveReader:
    """Extracts and checks a backup's members: only those asked for, and only to the paths given."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self._manifest = None
        if MANIFEST_FILE in tar.getnames():
            try:
                self._manifest = Manifest.model_validate_json(self._open(MANIFEST_FILE).read())
            except ValidationError:
                raise tarfile.ReadError(f"{MANIFEST_FILE} is damaged") from None
        self.left_out = set(self._manifest.left_out if self._manifest else ())

    def extract_database(self, home: Path) -> None:
        """Write `tutti.db` into the folder."""
        if self._manifest is not None:
            self._extract(SQLITE_FILE, home / SQLITE_FILE, self._manifest.database_sha256)
            return
        self._extract(SQLITE_FILE, home / SQLITE_FILE, None)
        engine = connect(Settings.model_construct(home=home)).engine
        try:
            with engine.connect() as connection:
                _check_first_release(connection)
        except (exc.DBAPIError, ValueError, TypeError) as error:
            raise tarfile.ReadError(f"{SQLITE_FILE} is damaged") from error
        finally:
            engine.dispose()

    def extract_blob(self, digest: str, target: Path) -> None:
        """Write a blob to the path."""
        self._extract(f"blobs/{digest}", target, digest)

    def _extract(self, name: str, target: Path, digest: str | None) -> None:
        with self._open(name) as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)
        if digest is not None and digest_of(target) != digest:
            raise tarfile.ReadError(f"{name} fails its checksum")

    def _open(self, name: str) -> IO[bytes]:
        try:
            source = self._tar.extractfile(name)
        except KeyError:
            source = None
        if source is None:
            raise tarfile.ReadError(f"it lacks {name}")
        return source


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    """Write a backup, which replaces `path` only if the block ends well."""
    with scratch_file(path.parent) as partial:
        partial.touch(mode=0o600)  # It holds training data and the hashes of keys.
        with tarfile.open(partial, "w") as tar:
            yield ArchiveWriter(tar)
        move_durably(partial, path)


@contextmanager
def reading(path: Path) -> Iterator[ArchiveReader]:
    """Open a backup. Any damage that the block meets is an error that names the file."""
    try:
        with tarfile.open(path) as tar:
            yield ArchiveReader(tar)
    except (tarfile.TarError, EOFError, FileNotFoundError, IsADirectoryError) as error:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"{quoted(str(path))} is not a whole Tutti backup ({str(error).splitlines()[0]}). "
            "Give a file that `tutti backup` wrote.",
        ) from error


def _check_first_release(connection: Connection) -> None:
    """Check a database that has no checksum: its pages, indexes, references and JSON."""
    if not inspect(connection).get_table_names():
        raise tarfile.ReadError(f"{SQLITE_FILE} is empty")
    if not migrate.has_first_version_table(connection):
        raise tarfile.ReadError(f"it lacks {MANIFEST_FILE}")
    if (
        migrate.schema_revision(connection) != "0001"
        or connection.scalar(text("PRAGMA integrity_check")) != "ok"
        or connection.execute(text("PRAGMA foreign_key_check")).first()
    ):
        raise tarfile.ReadError(f"{SQLITE_FILE} is damaged")
    for table, columns in FIRST_JSON_COLUMNS.items():
        for row in connection.execute(text(f"SELECT {columns} FROM {table}")):
            for cell in row:
                json.loads(cell or "null")
