"""The stored responses to requests that came with an idempotency key."""

from dataclasses import asdict, dataclass

from sqlalchemy import delete, insert, select

from tutti.storage.db.schema import receipts
from tutti.storage.repositories.base import Now, Repository


@dataclass(frozen=True)
class StoredResponse:
    """A response's JSON, under the hashes of its key and of its request."""

    key: str
    fingerprint: str
    response: str


class IdempotencyRepository(Repository):
    """Queries of the `receipts` table."""

    def add(self, stored: StoredResponse) -> None:
        """Store a response."""
        self._execute(insert(receipts).values(created_at=Now(), **asdict(stored)))

    def get(self, key: str) -> StoredResponse | None:
        """Return the response stored under a key's hash, or None."""
        row = self._first(select(*receipts.c["key", "fingerprint", "response"]).filter_by(key=key))
        return None if row is None else StoredResponse(*row.values())

    def expire(self, seconds: float) -> None:
        """Delete the responses that are older than `seconds`."""
        self._execute(delete(receipts).where(receipts.c.created_at < Now() - seconds))
