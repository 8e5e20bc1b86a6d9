"""Idempotency keys: a request that is sent twice takes effect once."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from pydantic import BaseModel

from tutti.errors import Code, TuttiError
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.idempotency_keys import StoredResponse

R = TypeVar("R", bound=BaseModel)

KEY_LIFETIME_SECONDS = 24 * 3600


@dataclass(frozen=True)
class IdempotentWrite(Generic[R]):
    """One request's write, whose response is stored with it. Without a key it simply runs."""

    database: Database
    response: type[R]
    key: str | None = None
    fingerprint: str = ""

    @classmethod
    def of(
        cls, database: Database, response: type[R], key: str | None, request: Callable[[], object]
    ) -> Self:
        """Prepare a write. The `repr` of what `request` returns tells it from other requests."""
        if key is None:
            return cls(database, response)
        return cls(database, response, _hash(key), _hash((response.__name__, request())))

    def earlier(self) -> R | None:
        """Return the response that this request has already had, or None.

        Call it before any expensive work, and before any check whose outcome may have changed.
        """
        if self.key is None:
            return None
        with self.database.read() as tx:
            return self.replay(tx)

    def commit(self, write: Callable[[Transaction], R]) -> R:
        """Run `write` and store its response in one transaction, unless that has been done."""
        with self.database.write() as tx:
            # A retry of this request may have committed since `earlier`.
            if (response := self.replay(tx)) is not None:
                return response
            response = write(tx)
            if self.key is not None:
                tx.idempotency_keys.add(
                    StoredResponse(self.key, self.fingerprint, response.model_dump_json())
                )
            return response

    def replay(self, tx: Transaction) -> R | None:
        """Return the response that this request has already had as `tx` sees it, or None."""
        stored = None if self.key is None else tx.idempotency_keys.get(self.key)
        if stored is None:
            return None
        if stored.fingerprint != self.fingerprint:
            raise TuttiError(
                Code.IDEMPOTENCY_MISMATCH,
                "This Idempotency-Key was already used for a different request. "
                "Send a new key with each new request.",
            )
        return self.response.model_validate_json(stored.response)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
