"""Rows of API keys."""

from sqlalchemy import RowMapping, insert, select, update

from tutti.schemas.admin import Key, KeyRequest
from tutti.spec.base import Page
from tutti.storage.db.schema import keys
from tutti.storage.repositories.base import Now, Repository, next_number

_VALID = select(keys).filter_by(revoked_at=None)


class KeyRepository(Repository):
    """Queries of API keys. A revoked key keeps its row."""

    def add(self, key_id: str, request: KeyRequest, hashed: str) -> Key:
        """Insert a key, of which only the hash is stored."""
        statement = insert(keys).values(
            id=key_id, seq=next_number(keys.c.seq), hash=hashed, created_at=Now(), **dict(request)
        )
        return _key(self._one(statement.returning(keys)))

    def by_hash(self) -> dict[str, Key]:
        """Return the valid keys, by hash."""
        return {row["hash"]: _key(row) for row in self._all(_VALID)}

    def ever_created(self) -> bool:
        """Return whether any key exists, valid or revoked."""
        return self._first(select(keys.c.id).limit(1)) is not None

    def page(self, limit: int, cursor: str | None) -> Page[Key]:
        """Return a page of the valid keys, newest first."""
        return self._page(_VALID, keys.c.seq, limit, cursor, _key)

    def revoke(self, key_id: str) -> bool:
        """Revoke a key, and return whether it was valid."""
        statement = update(keys).filter_by(id=key_id, revoked_at=None).values(revoked_at=Now())
        return self._execute(statement) == 1


def _key(row: RowMapping) -> Key:
    return Key.model_validate(dict(row))
