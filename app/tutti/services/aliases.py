"""Aliases: which version answers a request, and rollback to an earlier one."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.card import ModelCard
from tutti.schemas.models import LIVE, Alias, AliasHistory, AliasRoute
from tutti.services.blobs import BlobService
from tutti.services.catalog import CatalogCache, CatalogEntry
from tutti.services.idempotency import IdempotentWrite
from tutti.services.names import check_path_name, named_in_body
from tutti.storage.db.database import Database, Transaction
from tutti.storage.repositories.aliases import ChangeCause, HistoryStep

HISTORY_SHOWN = 1000

Loader = Callable[[str, AliasRoute], None]
"""Loads the versions of a model's route into the serving process, or raises `TuttiError`."""


class _ConcurrentChangeError(Exception):
    """`live` was changed while a rollback loaded its version."""


@dataclass(frozen=True)
class AliasService:
    """Changes aliases. Each change is checked, loaded with no lock held, rechecked and stored."""

    _database: Database
    _blobs: BlobService
    _catalog: CatalogCache

    def get(self, name: str, alias: str) -> Alias:
        """Return where an alias points."""
        with self._database.read() as tx:
            return self._find(tx, name, alias)

    def history(
        self, name: str, alias: str, limit: int = HISTORY_SHOWN, cursor: str | None = None
    ) -> AliasHistory:
        """Return an alias's changes, newest first. They outlive the alias itself."""
        with self._database.read() as tx:
            catalog = self._catalog.as_of(tx)
            entry = catalog.entry(name)
            page = tx.aliases.history(name, alias, limit, cursor)
            if not page.items and cursor is None:
                catalog.alias(name, alias)
            step = _rollback_step(tx, name, entry) if alias == LIVE else None
        target = None if step is None else step.route.version
        return AliasHistory(items=page.items, next=page.next, rollback_to=target)

    def set(
        self,
        name: str,
        alias: str,
        route: AliasRoute,
        *,
        force: bool = False,
        from_version: int | None = None,
        actor: str | None = None,
        reason: str | None = None,
        load: Loader | None = None,
    ) -> Alias:
        """Point an alias. Setting the route that it already has records nothing."""
        with self._database.read() as tx:
            self._check(tx, name, alias, route, force, from_version)
        self._load(name, route, load)
        with self._database.write() as tx:
            if not self._check(tx, name, alias, route, force, from_version):
                return self._find(tx, name, alias)
            tx.bump_revision()
            return tx.aliases.append(name, alias, route, ChangeCause("set", actor, reason))

    def delete(
        self, name: str, alias: str, *, actor: str | None = None, reason: str | None = None
    ) -> None:
        """Remove an alias other than `live`."""
        with self._database.write() as tx:
            route = self._catalog.as_of(tx).alias(name, alias)
            if alias == LIVE:
                raise TuttiError(
                    Code.CONFLICT,
                    f"'{LIVE}' answers every request that names no version, so it cannot be "
                    "deleted. Point it at another version, or delete the model.",
                )
            tx.aliases.append(name, alias, route, ChangeCause("delete", actor, reason))
            tx.bump_revision()

    def rollback(
        self,
        name: str,
        idempotency_key: str | None = None,
        *,
        from_version: int | None = None,
        actor: str | None = None,
        reason: str | None = None,
        load: Loader | None = None,
    ) -> Alias:
        """Return `live` to the version that it had before, with no canary or shadow."""
        rollback = IdempotentWrite(
            self._database, Alias, idempotency_key, lambda: (name, from_version, reason)
        )

        def record(tx: Transaction, loaded: HistoryStep) -> Alias:
            if self._check_rollback(tx, name, from_version) != loaded:
                raise _ConcurrentChangeError
            tx.bump_revision()
            return tx.aliases.return_to(name, LIVE, loaded, ChangeCause("rollback", actor, reason))

        while True:
            # One snapshot for both: a retry sees the first try's response and change, or neither.
            with self._database.read() as tx:
                if earlier := rollback.replay(tx):
                    return earlier
                step = self._check_rollback(tx, name, from_version)
            self._load(name, step.route, load)
            with suppress(_ConcurrentChangeError):
                return rollback.commit(partial(record, loaded=step))

    def _find(self, tx: Transaction, name: str, alias: str) -> Alias:
        self._catalog.as_of(tx).alias(name, alias)
        return next(each for each in tx.aliases.of(name) if each.alias == alias)

    def _check(
        self,
        tx: Transaction,
        name: str,
        alias: str,
        route: AliasRoute,
        force: bool,
        from_version: int | None,
    ) -> bool:
        """Raise unless the alias may take the route, and return whether that changes it."""
        catalog = self._catalog.as_of(tx)
        entry = catalog.entry(name)
        _check_alias_name(alias)
        with named_in_body():
            for pointer, number in route.versions.items():
                catalog.digest(name, number, pointer)
        if entry.aliases.get(alias) == route:
            return False
        _check_from_version(entry, alias, from_version)
        if not force:
            check_compatible(tx, name, alias, route)
        return True

    def _load(self, name: str, route: AliasRoute, load: Loader | None) -> None:
        """Load a route's versions. Even one in memory has its file checked, for replicas."""
        catalog = self._catalog.current()
        for number in route.versions.values():
            try:
                self._blobs.confirm(catalog.digest(name, number))
            except TuttiError as error:
                detail = f"Version {number} cannot be loaded, so nothing changed. {error.detail}"
                raise TuttiError(error.code, detail) from error
        if load is not None:
            load(name, route)

    def _check_rollback(self, tx: Transaction, name: str, from_version: int | None) -> HistoryStep:
        """Return the step that a rollback goes to, or raise if there can be none."""
        entry = self._catalog.as_of(tx).entry(name)
        _check_from_version(entry, LIVE, from_version)
        if (step := _rollback_step(tx, name, entry)) is None:
            raise TuttiError(
                Code.CONFLICT,
                f"Model {quoted(name)} has no earlier '{LIVE}' version to go back to. "
                "Set the alias to the version that you want.",
            )
        return step


def _rollback_step(tx: Transaction, name: str, entry: CatalogEntry) -> HistoryStep | None:
    """Return the nearest earlier step whose version still exists and, alone, changes `live`."""
    for step in tx.aliases.earlier_steps(name, LIVE):
        alone = AliasRoute(version=step.route.version)
        if alone.version in entry.artifacts and alone != entry.aliases[LIVE]:
            return replace(step, route=alone)
    return None


def _check_from_version(entry: CatalogEntry, alias: str, from_version: int | None) -> None:
    """Refuse a change that was decided on before someone else moved the alias."""
    current = entry.aliases.get(alias)
    if current and from_version not in (None, current.version):
        raise TuttiError(
            Code.CONFLICT,
            f"{quoted(alias)} is version {current.version}, not {from_version}, so nothing "
            "changed. Its history shows who moved it.",
            "/from_version",
        )


def _check_alias_name(alias: str) -> None:
    check_path_name("alias", alias)
    if alias.isdigit():
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"The alias {quoted(alias)} would be taken for a version number. Put a letter in it.",
        )


def check_compatible(tx: Transaction, name: str, alias: str, route: AliasRoute) -> None:
    """Refuse a route on which any version predicts something else than the alias does.

    A new alias has no callers yet, so its canary and shadow are held to its own version.
    """
    current = tx.aliases.get(name, alias)
    reference = route.version if current is None else current.version
    expected = tx.models.card(name, reference)
    for pointer, number in route.versions.items():
        if difference := _difference(tx.models.card(name, number), expected):
            aspect, found, wanted = difference
            raise TuttiError(
                Code.CONFLICT,
                f"Version {number} has the {aspect} {found}, but callers of {quoted(alias)} get "
                f"{wanted} from version {reference}. Use another model name, or promote it with "
                "'force' if they are ready for the change.",
                pointer,
            )


def _difference(card: ModelCard, expected: ModelCard) -> tuple[str, str, str] | None:
    for aspect in ("task", "target", "classes", "quantiles", "exposure"):
        found, wanted = getattr(card, aspect), getattr(expected, aspect)
        if aspect == "target" and None in (found, wanted):
            continue  # An imported model need not name it.
        # Compared as callers receive them: in JSON, true is not 1.
        if json.dumps(found) != json.dumps(wanted):
            return aspect, quoted(found, 200), "none" if wanted is None else quoted(wanted, 200)
    return None
