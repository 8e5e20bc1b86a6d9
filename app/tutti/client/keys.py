"""`client.keys`: API keys."""

from collections.abc import Iterator

from tutti.client.bodies import json_body
from tutti.client.transport import Routes, api_path
from tutti.schemas.admin import CreatedKey, Identity, Key, Role
from tutti.spec.base import Page


class Keys(Routes):
    """API keys. All but `whoami` need an admin key."""

    def whoami(self) -> Identity:
        """Return the name and role of this client's key."""
        return self._transport.fetch(Identity, "GET", api_path("whoami"))

    def list(self) -> Iterator[Key]:
        """Iterate over the valid keys, newest first."""
        return self._transport.items(Page[Key], api_path("keys"))

    def create(self, name: str, *, role: Role = "predict") -> CreatedKey:
        """Create a key. Its secret is in the response, and is never shown again."""
        body = json_body({"name": name, "role": role})
        return self._transport.fetch(CreatedKey, "POST", api_path("keys"), body=body)

    def revoke(self, key: str, *, reason: str | None = None) -> None:
        """Revoke a key by its id."""
        self._transport.send("DELETE", api_path("keys", key), query={"reason": reason})
