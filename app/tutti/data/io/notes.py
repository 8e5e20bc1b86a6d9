"""The decisions taken while reading, for the person who uploaded the file."""

from tutti.errors import listed

_MAX_NOTES = 200


class Notes:
    """Columns about which the same is to be said share one note."""

    def __init__(self) -> None:
        self._columns: dict[str, list[str]] = {}

    def add(self, sentence: str) -> None:
        self._columns.setdefault(sentence, [])

    def about(self, column: str, remark: str) -> None:
        self._columns.setdefault(remark, []).append(column)

    def extend(self, other: "Notes") -> None:
        for remark, names in other._columns.items():
            self._columns.setdefault(remark, []).extend(names)

    def told(self) -> tuple[str, ...]:
        notes = [_note(names, remark) for remark, names in self._columns.items()]
        more = [f"{counted(len(notes) - _MAX_NOTES, 'more note')} left out."] * (
            len(notes) > _MAX_NOTES
        )
        return (*notes[:_MAX_NOTES], *more)


def _note(names: list[str], remark: str) -> str:
    if not names:
        return remark
    return f"{'Column' if len(names) == 1 else 'Columns'} {listed(names, 20)}: {remark}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
