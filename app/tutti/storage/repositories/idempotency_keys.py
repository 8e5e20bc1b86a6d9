"""Rows that remember what a request with an idempotency key was answered."""

from dataclasses import asdict, dataclass

from sqlalchemy import delete, insert, select

from tutti.storage.db.schema import receipts
from tutti.storage.repositories.base import Now, Repository


@dataclass(frozen=True)
class StoredResponse:
    key: str
    fingerprint: str
    response: str


class IdempotencyRepository(Repository):
    def add(self, receipt: StoredResponse) -> None:
        self._changes(insert(receipts).values(created_at=Now(), **asdict(receipt)))

    def get(self, key: str) -> StoredResponse | None:
        row = self._first(select(*receipts.c["key", "fingerprint", "response"]).filter_by(key=key))
        return None if row is None else StoredResponse(*row.values())

    def expire(self, seconds: float) -> None:
        self._changes(delete(receipts).where(receipts.c.created_at < Now() - seconds))
