"""The register of blobs. A blob is entered here before it is written, so that none is leaked."""

from sqlalchemy import delete, exists, or_, select, update

from tutti.errors import Code, TuttiError, quoted
from tutti.storage.db.schema import blobs, datasets, log_files, versions
from tutti.storage.repositories.base import Now, Repository

_IN_USE = or_(
    exists().where(datasets.c.blob == blobs.c.digest),
    exists().where(versions.c.blob == blobs.c.digest),
    exists().where(log_files.c.blob == blobs.c.digest, ~log_files.c.retired),
)


class BlobRepository(Repository):
    """Queries of the register of blobs."""

    def reserve(self, digest: str, size: int) -> None:
        """Register a blob that is about to be written, and start its grace period."""
        self._upsert(blobs, {"digest": digest}, {"size": size, "touched_at": Now()})

    def touch(self, digest: str) -> None:
        """Restart a blob's grace period, as a row starts or stops referring to it."""
        if not self._execute(update(blobs).filter_by(digest=digest).values(touched_at=Now())):
            raise TuttiError(
                Code.UNAVAILABLE,
                "Storing the file took longer than TUTTI_BLOB_GRACE_SECONDS, so it was cleared "
                "away. Try again, or raise that setting.",
            )

    def expire(self, digest: str) -> None:
        """End the grace period of a blob that no row will refer to."""
        self._execute(update(blobs).filter_by(digest=digest).values(touched_at=0))

    def digests(self) -> set[str]:
        """Return every registered blob."""
        return set(self.connection.scalars(select(blobs.c.digest)))

    def in_use(self) -> dict[str, int]:
        """Return the size of each blob that a row refers to, by digest."""
        return {row["digest"]: row["size"] for row in self._all(select(blobs).where(_IN_USE))}

    def used_by(self, digest: str) -> list[str]:
        """Describe each dataset, version and log that is stored in this blob, for a message."""
        of_datasets = select(datasets.c.id, datasets.c.name).filter_by(blob=digest)
        of_versions = select(versions.c.model, versions.c.version).filter_by(blob=digest)
        of_logs = select(log_files.c.model).filter_by(blob=digest)
        return [
            *(f"dataset {quoted(row['name'])} ({row['id']})" for row in self._all(of_datasets)),
            *(f"version {r['version']} of {quoted(r['model'])}" for r in self._all(of_versions)),
            *(f"a part of the log of {quoted(row['model'])}" for row in self._all(of_logs)),
        ]

    def oldest_unused(self, grace_seconds: float) -> str | None:
        """Return the blob that has been unused the longest, if that is past the grace period."""
        query = select(blobs.c.digest).where(blobs.c.touched_at < Now() - grace_seconds, ~_IN_USE)
        return self._text(query.order_by(blobs.c.touched_at).limit(1))

    def remove(self, digest: str) -> None:
        """Remove a deleted blob from the register."""
        self._execute(delete(blobs).filter_by(digest=digest))
