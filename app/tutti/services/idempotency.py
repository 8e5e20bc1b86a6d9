"""Idempotency keys: a request that is sent twice takes effect once."""

import hashlib
from collections.abc import Callable
from typing import Generic, TypeVar

from pydantic import BaseModel

from tutti.errors import Code, TuttiError
from tutti.storage.db.database import Database, Transaction

R = TypeVar("R", bound=BaseModel)

KEY_LIFETIME_SECONDS = 24 * 3600


class IdempotentWrite(Generic[R]):
    """One request's write, whose response is stored with it. Without a key it simply runs.

    The `repr` of what `request` returns tells this request from others under the same key.
    """

    def __init__(
        self, database: Database, schema: type[R], key: str | None, request: Callable[[], object]
    ) -> None:
        self._database = database
        self._schema = schema
        self._key = None if key is None else _hash(key)
        self._fingerprint = "" if key is None else _hash((schema.__name__, request()))

    def earlier(self) -> R | None:
        """Return the response that this request has already had, or None.

        Call it before any expensive work, and before any check whose outcome may have changed.
        """
        if self._key is None:
            return None
        with self._database.read() as tx:
            return self.replay(tx)

    def commit(self, write: Callable[[Transaction], R]) -> R:
        """Run `write` and store its response in one transaction, unless that has been done."""
        with self._database.write() as tx:
            # A retry of this request may have committed since `earlier`.
            if (response := self.replay(tx)) is not None:
                return response
            response = write(tx)
            if self._key is not None:
                tx.idempotency_keys.add(self._key, self._fingerprint, response.model_dump_json())
            return response

    def replay(self, tx: Transaction) -> R | None:
        """Return the response that this request has already had as `tx` sees it, or None."""
        stored = None if self._key is None else tx.idempotency_keys.get(self._key)
        if stored is None:
            return None
        fingerprint, response = stored
        if fingerprint != self._fingerprint:
            raise TuttiError(
                Code.IDEMPOTENCY_MISMATCH,
                "This Idempotency-Key was already used for a different request. "
                "Send a new key with each new request.",
            )
        return self._schema.model_validate_json(response)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
