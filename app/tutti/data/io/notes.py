"""The decisions made while reading a file, reported to whoever uploaded it."""

from tutti.errors import counted, listed

_MAX_NOTES = 200


class Notes:
    """An ordered collection of notes. Columns with the same remark share one note."""

    def __init__(self) -> None:
        self._columns: dict[str, list[str]] = {}

    def add(self, sentence: str) -> None:
        """Add a note about the whole file."""
        self._columns.setdefault(sentence, [])

    def about(self, column: str, remark: str) -> None:
        """Add a remark about one column."""
        self._columns.setdefault(remark, []).append(column)

    def extend(self, other: "Notes") -> None:
        """Add all of another collection's notes."""
        for remark, names in other._columns.items():
            self._columns.setdefault(remark, []).extend(names)

    def messages(self) -> tuple[str, ...]:
        """Return the notes as sentences, up to a limit, and then how many were left out."""
        notes = [_note(names, remark) for remark, names in self._columns.items()]
        more = [f"{counted(len(notes) - _MAX_NOTES, 'more note')} left out."] * (
            len(notes) > _MAX_NOTES
        )
        return (*notes[:_MAX_NOTES], *more)


def _note(names: list[str], remark: str) -> str:
    if not names:
        return remark
    return f"{'Column' if len(names) == 1 else 'Columns'} {listed(names, 20)}: {remark}"
