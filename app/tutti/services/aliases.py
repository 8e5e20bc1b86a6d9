"""Aliases: which version answers, and the way back."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tutti.errors import Code, TuttiError, quoted
from tutti.services.blobs import Blobs
from tutti.services.compatibility import check_compatible
from tutti.services.directory import DirectoryCache, Listing
from tutti.services.names import check_path_name
from tutti.services.once import Once
from tutti.services.references import named_in_body
from tutti.spec.models import LIVE, Alias, AliasHistory, Route
from tutti.storage.aliases import Cause, Step
from tutti.storage.database import Database, Transaction

HISTORY_SHOWN = 1000

Loader = Callable[[str, Route], None]
"""Loads the versions of a model's route into the serving process, or raises `TuttiError`."""


class _OvertakenError(Exception):
    """`live` was changed while a rollback loaded its version."""


class Aliases:
    """Changes to aliases. Each is checked, loaded with no lock held, checked again and recorded."""

    def __init__(self, database: Database, blobs: Blobs, directory: DirectoryCache) -> None:
        self._database = database
        self._blobs = blobs
        self._directory = directory

    def get(self, name: str, alias: str) -> Alias:
        """Return where an alias points."""
        with self._database.read() as tx:
            return self._find(tx, name, alias)

    def history(
        self, name: str, alias: str, limit: int = HISTORY_SHOWN, cursor: str | None = None
    ) -> AliasHistory:
        """Return an alias's changes, newest first. They outlive the alias itself."""
        with self._database.read() as tx:
            directory = self._directory.within(tx)
            listing = directory.listing(name)
            page = tx.aliases.history(name, alias, limit, cursor)
            if not page.items and cursor is None:
                directory.alias(name, alias)
            step = _rollback_step(tx, name, listing) if alias == LIVE else None
        target = None if step is None else step.route.version
        return AliasHistory(items=page.items, next=page.next, rollback_to=target)

    def set(
        self,
        name: str,
        alias: str,
        route: Route,
        *,
        force: bool = False,
        actor: str | None = None,
        reason: str | None = None,
        load: Loader | None = None,
    ) -> Alias:
        """Point an alias. Setting the route that it already has records nothing."""
        with self._database.read() as tx:
            self._check(tx, name, alias, route, force)
        self._load(name, route, load)
        with self._database.write() as tx:
            if not self._check(tx, name, alias, route, force):
                return self._find(tx, name, alias)
            tx.revise()
            return tx.aliases.append(name, alias, route, Cause("set", actor, reason))

    def delete(self, name: str, alias: str, *, actor: str | None = None) -> None:
        """Remove an alias other than `live`."""
        with self._database.write() as tx:
            route = self._directory.within(tx).alias(name, alias)
            if alias == LIVE:
                raise TuttiError(
                    Code.CONFLICT,
                    f"'{LIVE}' answers every request that names no version, so it cannot be "
                    "deleted. Point it at another version, or delete the model.",
                )
            tx.aliases.append(name, alias, route, Cause("delete", actor))
            tx.revise()

    def rollback(
        self,
        name: str,
        once: str | None = None,
        *,
        from_version: int | None = None,
        actor: str | None = None,
        reason: str | None = None,
        load: Loader | None = None,
    ) -> Alias:
        """Return `live` to the version that it had before, with no canary or shadow."""
        rollback = Once.of(self._database, Alias, once, lambda: (name, from_version, reason))

        def record(tx: Transaction, loaded: Step) -> Alias:
            if self._step_back(tx, name, from_version) != loaded:
                raise _OvertakenError
            tx.revise()
            return tx.aliases.return_to(name, LIVE, loaded, Cause("rollback", actor, reason))

        while True:
            # One snapshot for both: a retry that misses its twin's receipt also misses its change.
            with self._database.read() as tx:
                if earlier := rollback.replay(tx):
                    return earlier
                step = self._step_back(tx, name, from_version)
            self._load(name, step.route, load)
            with suppress(_OvertakenError):
                return rollback.commit(partial(record, loaded=step))

    def _find(self, tx: Transaction, name: str, alias: str) -> Alias:
        self._directory.within(tx).alias(name, alias)
        return next(each for each in tx.aliases.of(name) if each.alias == alias)

    def _check(self, tx: Transaction, name: str, alias: str, route: Route, force: bool) -> bool:
        """Raise unless the alias may take the route, and return whether that changes it."""
        directory = self._directory.within(tx)
        listing = directory.listing(name)
        _check_alias_name(alias)
        with named_in_body():
            for pointer, number in route.versions.items():
                directory.digest(name, number, pointer)
        changes = listing.aliases.get(alias) != route
        if changes and not force:
            check_compatible(tx, name, alias, route)
        return changes

    def _load(self, name: str, route: Route, load: Loader | None) -> None:
        """Check each file even if its version is in memory: a restart or a replica needs it."""
        directory = self._directory.current()
        for number in route.versions.values():
            try:
                self._blobs.confirm(directory.digest(name, number))
            except TuttiError as error:
                detail = f"Version {number} cannot be loaded, so nothing changed. {error.detail}"
                raise TuttiError(error.code, detail) from error
        if load is not None:
            load(name, route)

    def _step_back(self, tx: Transaction, name: str, from_version: int | None) -> Step:
        listing = self._directory.within(tx).listing(name)
        live = listing.aliases.get(LIVE)
        if live and from_version not in (None, live.version):
            raise TuttiError(
                Code.CONFLICT,
                f"'{LIVE}' is version {live.version}, not {from_version}, so it was not rolled "
                "back. Its history shows who changed it.",
                "/from_version",
            )
        if (step := _rollback_step(tx, name, listing)) is None:
            raise TuttiError(
                Code.CONFLICT,
                f"Model {quoted(name)} has no earlier '{LIVE}' version to go back to. "
                "Set the alias to the version that you want.",
            )
        return step


def _rollback_step(tx: Transaction, name: str, listing: Listing) -> Step | None:
    """Return the nearest earlier step whose version still exists and, alone, changes `live`."""
    for step in tx.aliases.earlier_steps(name, LIVE):
        alone = Route(version=step.route.version)
        if alone.version in listing.artifacts and alone != listing.aliases[LIVE]:
            return replace(step, route=alone)
    return None


def _check_alias_name(alias: str) -> None:
    check_path_name("alias", alias)
    if alias.isdigit():
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The alias {quoted(alias)} would be taken for a version number. Put a letter in it.",
        )
