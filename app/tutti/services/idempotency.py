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
    """One request's write. Without a key it simply runs."""

    database: Database
    response: type[R]
    key: str | None = None
    fingerprint: str = ""

    @classmethod
    def of(
        cls, database: Database, response: type[R], key: str | None, request: Callable[[], object]
    ) -> Self:
        """`request` gives whatever makes this request differ from others, by its `repr`."""
        if key is None:
            return cls(database, response)
        return cls(database, response, _hashed(key), _hashed((response.__name__, request())))

    def earlier(self) -> R | None:
        """Ask before any dear work or check, whose outcome may have changed since."""
        if self.key is None:
            return None
        with self.database.read() as tx:
            return self.replay(tx)

    def commit(self, write: Callable[[Transaction], R]) -> R:
        with self.database.write() as tx:
            # A twin of this request may have got in since `earlier`.
            if (answer := self.replay(tx)) is not None:
                return answer
            answer = write(tx)
            if self.key is not None:
                tx.idempotency_keys.add(
                    StoredResponse(self.key, self.fingerprint, answer.model_dump_json())
                )
            return answer

    def replay(self, tx: Transaction) -> R | None:
        """Return the answer that this request already had, if any, as `tx` sees it."""
        receipt = None if self.key is None else tx.idempotency_keys.get(self.key)
        if receipt is None:
            return None
        if receipt.fingerprint != self.fingerprint:
            raise TuttiError(
                Code.IDEMPOTENCY_MISMATCH,
                "This Idempotency-Key was already used for a different request. "
                "Send a new key with each new request.",
            )
        return self.response.model_validate_json(receipt.response)


def _hashed(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
