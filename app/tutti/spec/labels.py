"""Find the class that a user means."""

from collections.abc import Sequence
from contextlib import suppress

from tutti.data.cells.text import BOOLEAN_WORDS
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted
from tutti.spec.base import Label


def match_class(given: Label, classes: Sequence[Label]) -> int | None:
    """Return the index of the label, or of the only one equal but for type, case and spaces.

    JSON keys and command lines hold only text, so "1" must find 1, and "true" must find true.
    """
    for position, label in enumerate(classes):
        if type(label) is type(given) and label == given:
            return position
    near = [position for position, label in enumerate(classes) if _plain(label) == _plain(given)]
    return near[0] if len(near) == 1 else None


def find_class(given: Label, classes: Sequence[Label], pointer: str) -> int:
    """Return what `match_class` does, or raise an error at `pointer` that lists the classes."""
    position = match_class(given, classes)
    if position is None:
        raise TuttiError(
            Code.INVALID_REQUEST,
            f"{quoted(given)} is not a class of the target, whose classes are {listed(classes)}."
            + did_you_mean(str(given), map(str, classes)),
            pointer,
        )
    return position


def same_classes(given: Sequence[Label], classes: Sequence[Label]) -> bool:
    """Return whether the two name the same classes, in the same order."""
    return [match_class(label, classes) for label in given] == list(range(len(classes)))


def class_order(given: Sequence[Label], classes: Sequence[Label]) -> list[int] | None:
    """Return where each of `classes` is in `given`, or None unless they name the same classes."""
    order = [at for label in classes if (at := match_class(label, given)) is not None]
    return order if len(set(order)) == len(given) == len(classes) else None


def _plain(label: Label) -> str | float:
    text = str(label).strip().casefold()
    if text in BOOLEAN_WORDS:
        return float(BOOLEAN_WORDS[text])
    with suppress(ValueError):
        return float(text)
    return text
