"""API keys. Only their hashes are stored."""

import hashlib
import secrets

from tutti.errors import Code, TuttiError
from tutti.schemas.admin import CreatedKey, Key, KeyRequest
from tutti.services.names import check_title, new_id
from tutti.spec.base import Page
from tutti.storage.db.database import Database, Transaction


def hash_key(key: str) -> str:
    """Return a key's SHA-256. A key is 256 random bits, so a slow or salted hash adds nothing."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


class KeyService:
    """Creates, lists and revokes API keys."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, request: KeyRequest, *, actor: str | None = None) -> CreatedKey:
        """Create a key, and return it with its secret, which is not stored."""
        check_title("key", request.name, "/name")
        with self._database.write() as tx:
            return _add(tx, request, actor)

    def create_first(self) -> CreatedKey | None:
        """Create an admin key if there is no valid key. Of concurrent replicas, one gets it."""
        with self._database.write() as tx:
            return None if tx.keys.by_hash() else _add(tx, KeyRequest(name="first", role="admin"))

    def page(self, limit: int, cursor: str | None) -> Page[Key]:
        """Return a page of the valid keys, newest first."""
        with self._database.read() as tx:
            return tx.keys.page(limit, cursor)

    def revoke(self, key_id: str, *, actor: str | None = None, reason: str | None = None) -> None:
        """Revoke a key by its id."""
        with self._database.write() as tx:
            if not tx.keys.revoke(key_id):
                # What came is not repeated: it may be the key itself, sent in its id's place.
                raise TuttiError(
                    Code.NOT_FOUND, "No valid key has this id. GET /v1/keys lists their ids."
                )
            tx.audit.record("key.revoke", actor, reason, subject=key_id)
            tx.bump_revision()


def _add(tx: Transaction, request: KeyRequest, actor: str | None = None) -> CreatedKey:
    secret = f"tutti_{secrets.token_urlsafe(32)}"
    key = tx.keys.add(new_id("key"), request, hash_key(secret))
    tx.audit.record("key.create", actor, subject=key.id)
    tx.bump_revision()
    return CreatedKey(**dict(key), key=secret)
