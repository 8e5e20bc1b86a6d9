"""The catalog: all that serving needs from the database, read again only when it changes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tutti.errors import Code, TuttiError, did_you_mean, quoted
from tutti.schemas.admin import Key
from tutti.schemas.models import LIVE, AliasRoute
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.logs import Log


@dataclass(frozen=True)
class CatalogEntry:
    """One model's versions, aliases and prediction log."""

    artifacts: Mapping[int, str]
    """The digest of each version's artifact, in the order of their numbers."""
    aliases: Mapping[str, AliasRoute]
    log: Log | None


@dataclass(frozen=True, eq=False)
class Catalog:
    """A snapshot of every model, alias and key. Its look-ups raise `NOT_FOUND` with a hint."""

    revision: int
    models: Mapping[str, CatalogEntry]
    keys: Mapping[str, Key]
    """The valid keys, by hash."""
    requires_key: bool
    """Whether a key was ever made. Revoking the last one must not open the service."""

    def entry(self, name: str) -> CatalogEntry:
        """Return a model's versions and aliases."""
        if name not in self.models:
            hint = did_you_mean(name, self.models) or " GET /v1/models lists those there are."
            raise TuttiError(Code.NOT_FOUND, f"There is no model {quoted(name)}.{hint}")
        return self.models[name]

    def digest(self, name: str, version: int, pointer: str | None = None) -> str:
        """Return the digest of a version's artifact. `pointer` goes into the error."""
        artifacts = self.entry(name).artifacts
        if version not in artifacts:
            newest = ", ".join(map(str, list(artifacts)[-10:]))
            raise TuttiError(
                Code.NOT_FOUND,
                f"Model {quoted(name)} has no version {quoted(version)}. "
                + (f"Its newest are {newest}." if newest else "Train or import one."),
                pointer,
            )
        return artifacts[version]

    def route(self, name: str, version: int | str | None = None) -> AliasRoute:
        """Return the route for a version number or an alias; by default, for `live`."""
        if isinstance(version, int) or (version and re.fullmatch("[0-9]{1,30}", version)):
            self.digest(name, int(version))
            return AliasRoute(version=int(version))
        return self.alias(name, LIVE if version is None else version)

    def alias(self, name: str, alias: str) -> AliasRoute:
        """Return an alias's route."""
        aliases = self.entry(name).aliases
        if alias not in aliases:
            hint = did_you_mean(alias, aliases) or " Ask for a version by number, or set the alias."
            raise TuttiError(
                Code.NOT_FOUND, f"Model {quoted(name)} has no alias {quoted(alias)}.{hint}"
            )
        return aliases[alias]


class CatalogCache:
    """Keeps the latest catalog, and rereads it when the database's revision has moved."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest: Catalog | None = None

    def current(self) -> Catalog:
        """Return the catalog: the same object as last time, unless something has changed."""
        with self._database.read() as tx:
            return self.as_of(tx)

    def as_of(self, tx: Transaction) -> Catalog:
        """Return the catalog as `tx` sees it.

        Call it before `tx` changes anything, since the change may yet be rolled back.
        """
        latest, revision = self._latest, tx.revision()
        if latest is None or latest.revision != revision:
            latest = self._latest = _read(tx, revision)
        return latest


def _read(tx: Transaction, revision: int) -> Catalog:
    artifacts = tx.models.artifacts()
    routes: dict[str, dict[str, AliasRoute]] = {name: {} for name in artifacts}
    for alias in tx.aliases.in_force():
        routes[alias.model][alias.alias] = alias.route
    logs = tx.logs.by_model()
    models = {
        name: CatalogEntry(artifacts[name], routes[name], logs.get(name)) for name in artifacts
    }
    return Catalog(revision, models, tx.keys.by_hash(), tx.keys.ever_created())
