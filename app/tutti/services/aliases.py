"""Aliases: which version answers, and the way back."""

from collections.abc import Set

from tutti.errors import Code, TuttiError, quoted
from tutti.services.directory import DirectoryCache
from tutti.services.names import check_path_name
from tutti.services.once import Once
from tutti.services.references import named_in_body
from tutti.spec.models import LIVE, Alias, Route
from tutti.storage.database import Database, Transaction

HISTORY_SHOWN = 1000


class Aliases:
    def __init__(self, database: Database, directory: DirectoryCache) -> None:
        self._database = database
        self._directory = directory

    def set(self, name: str, alias: str, route: Route) -> Alias:
        with self._database.write() as tx:
            directory = self._directory.within(tx)
            listing = directory.listing(name)
            _check_alias_name(alias)
            with named_in_body():
                for pointer, number in route.versions.items():
                    directory.digest(name, number, pointer)
            if listing.aliases.get(alias) == route:
                return tx.aliases.history(name, alias, 1)[0]
            tx.revise()
            return tx.aliases.push(name, alias, route)

    def get(self, name: str, alias: str) -> Alias:
        return self.history(name, alias, 1)[0]

    def history(self, name: str, alias: str, limit: int = HISTORY_SHOWN) -> list[Alias]:
        """The route in force, then those that it replaced."""
        with self._database.read() as tx:
            self._directory.within(tx).alias(name, alias)
            return tx.aliases.history(name, alias, limit)

    def delete(self, name: str, alias: str) -> None:
        with self._database.write() as tx:
            self._directory.within(tx).alias(name, alias)
            if alias == LIVE:
                raise TuttiError(
                    Code.CONFLICT,
                    f"'{LIVE}' answers every request that names no version, so it cannot be "
                    "deleted. Point it at another version, or delete the model.",
                )
            tx.aliases.cut(name, alias)
            tx.revise()

    def rollback(self, name: str, once: str | None = None) -> Alias:
        """Step `live` back to the latest earlier route that differs and can still be served."""
        request = Once.of(self._database, Alias, once, lambda: name)
        return request.commit(lambda tx: self._step_back(tx, name))

    def _step_back(self, tx: Transaction, name: str) -> Alias:
        existing = self._directory.within(tx).listing(name).artifacts.keys()
        routes = [alias.route for alias in reversed(tx.aliases.history(name, LIVE))]
        for position in reversed(range(len(routes) - 1)):
            # The version that is being fled must not come back as its predecessor's canary.
            earlier = _trying_only(routes[position], existing - {routes[-1].version})
            if earlier.version in existing and earlier != routes[-1]:
                tx.aliases.cut(name, LIVE, keep=position)
                tx.revise()
                return tx.aliases.push(name, LIVE, earlier)
        raise TuttiError(
            Code.CONFLICT,
            f"Model {quoted(name)} has no earlier '{LIVE}' version to go back to. "
            "Set the alias to the version that you want.",
        )


def _trying_only(route: Route, allowed: Set[int]) -> Route:
    return Route(
        version=route.version,
        canary=route.canary if route.canary and route.canary.version in allowed else None,
        shadow=route.shadow if route.shadow in allowed else None,
    )


def _check_alias_name(alias: str) -> None:
    check_path_name("alias", alias)
    if alias.isdigit():
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The alias {quoted(alias)} would be taken for a version number. Put a letter in it.",
        )
