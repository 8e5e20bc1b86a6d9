"""The stored responses to requests that came with an idempotency key."""

from sqlalchemy import delete, insert, select

from tutti.storage.db.schema import receipts
from tutti.storage.repositories.base import Now, Repository


class IdempotencyRepository(Repository):
    """Queries of the `receipts` table."""

    def add(self, key: str, fingerprint: str, response: str) -> None:
        """Store a response's JSON under the hashes of its key and of its request."""
        values = {"key": key, "fingerprint": fingerprint, "response": response}
        self._execute(insert(receipts).values(created_at=Now(), **values))

    def get(self, key: str) -> tuple[str, str] | None:
        """Return the fingerprint and the response that are stored under a key's hash, or None."""
        row = self._first(select(receipts).filter_by(key=key))
        return None if row is None else (row["fingerprint"], row["response"])

    def expire(self, seconds: float) -> None:
        """Delete the responses that are older than `seconds`."""
        self._execute(delete(receipts).where(receipts.c.created_at < Now() - seconds))
