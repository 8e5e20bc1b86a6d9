"""The register of blobs. A blob is entered here before it is written, so none goes astray."""

from sqlalchemy import delete, exists, or_, select, update

from tutti.errors import Code, TuttiError, quoted
from tutti.storage.db.schema import blobs, datasets, versions
from tutti.storage.repositories.base import Now, Repository

_IN_USE = or_(
    exists().where(datasets.c.blob == blobs.c.digest),
    exists().where(versions.c.blob == blobs.c.digest),
)


class BlobRepository(Repository):
    def reserve(self, digest: str, size: int) -> None:
        self._upsert(blobs, {"digest": digest}, {"size": size, "touched_at": Now()})

    def touch(self, digest: str) -> None:
        """Restart the grace period, as a row takes up the blob or lets go of it."""
        if not self._changes(update(blobs).filter_by(digest=digest).values(touched_at=Now())):
            raise TuttiError(
                Code.UNAVAILABLE,
                "Storing the file took longer than TUTTI_BLOB_GRACE_SECONDS, so it was cleared "
                "away. Try again, or raise that setting.",
            )

    def in_use(self) -> dict[str, int]:
        """The size of each blob that a row names."""
        return {row["digest"]: row["size"] for row in self._all(select(blobs).where(_IN_USE))}

    def users(self, digest: str) -> list[str]:
        """Name each dataset and version that is stored in this blob, as a message would."""
        of_datasets = select(datasets.c.id, datasets.c.name).filter_by(blob=digest)
        of_versions = select(versions.c.model, versions.c.version).filter_by(blob=digest)
        return [
            *(f"dataset {quoted(row['name'])} ({row['id']})" for row in self._all(of_datasets)),
            *(f"version {r['version']} of {quoted(r['model'])}" for r in self._all(of_versions)),
        ]

    def abandoned(self, grace_seconds: float) -> str | None:
        """Return the blob that has gone unnamed the longest, if that is past the grace period."""
        query = select(blobs.c.digest).where(blobs.c.touched_at < Now() - grace_seconds, ~_IN_USE)
        digest: str | None = self.connection.scalar(query.order_by(blobs.c.touched_at).limit(1))
        return digest

    def forget(self, digest: str) -> None:
        self._changes(delete(blobs).filter_by(digest=digest))
