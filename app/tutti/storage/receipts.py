"""Rows that remember what a request with an idempotency key was answered."""

from dataclasses import asdict, dataclass

from sqlalchemy import delete, insert, select

from tutti.storage.rows import Now, Rows
from tutti.storage.schema import receipts


@dataclass(frozen=True)
class Receipt:
    key: str
    fingerprint: str
    response: str


class ReceiptRows(Rows):
    def add(self, receipt: Receipt) -> None:
        self._changes(insert(receipts).values(created_at=Now(), **asdict(receipt)))

    def get(self, key: str) -> Receipt | None:
        row = self._first(select(*receipts.c["key", "fingerprint", "response"]).filter_by(key=key))
        return None if row is None else Receipt(*row.values())

    def expire(self, seconds: float) -> None:
        self._changes(delete(receipts).where(receipts.c.created_at < Now() - seconds))
