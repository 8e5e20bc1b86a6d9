"""Whether a version answers the same question as the one that an alias's callers rely on."""

import json

from tutti.errors import Code, TuttiError, quoted
from tutti.spec.card import Card
from tutti.spec.models import Route
from tutti.storage.database import Transaction


def check_compatible(tx: Transaction, name: str, alias: str, route: Route) -> None:
    """Refuse a route on which any version has another task, target or classes than the alias.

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


def _difference(card: Card, expected: Card) -> tuple[str, str, str] | None:
    for aspect in ("task", "target", "classes"):
        found, wanted = getattr(card, aspect), getattr(expected, aspect)
        # Compared as callers receive them: in JSON, true is not 1.
        if json.dumps(found) != json.dumps(wanted):
            return aspect, quoted(found, 200), quoted(wanted, 200)
    return None
