"""Find the columns that may tie rows together: times, and entities such as customers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tutti.arrays import Indices
from tutti.data.cells import Column
from tutti.data.cells.names import name_words
from tutti.data.infer.identifiers import is_key_name
from tutti.data.table import Table
from tutti.planning.rows import dense_ranks, time_ranks

MIN_ENTITIES, MAX_ENTITY_SHARE = 10, 0.15
MAX_DISTINCT_SHARE = 2 / 3
MANY_LEVELS = 50
MAX_ENTITY_COLUMNS = 3
MIN_TIMES, MAX_MISSING_TIMES = 4, 0.1
MIN_ORDER = 0.9
"""The share of steps in time that must go one way. Real files have late entries."""
COARSE_STEPS = 200
SCREENED_ROWS = 5_000

_BIRTH_WORDS = {"birth", "born", "dob", "birthday", "birthdate", "dateofbirth"}
_YEAR_WORDS = {"year", "yr"}
_WITHIN_YEAR_WORDS = {"quarter", "month", "mnth", "week"}
_DATE_WORDS = {"date", "datetime", "timestamp", "ts", "period", *_YEAR_WORDS}
# After another word these are mostly durations, as in `lead_time`.
_TIME_NAMES = {"t", "time", "day", "step", *_WITHIN_YEAR_WORDS}
_LABEL_WORDS = {"code", "idx", "index", "name", "no", "nr", "number"}
_ENTITY_WORDS = {
    *("account", "client", "clinic", "customer", "device", "employee", "group", "hospital"),
    *("household", "machine", "participant", "patient", "sensor", "shop", "station", "student"),
    *("person", "player", "school", "session", "site", "store", "subject", "user"),
}


class Entities(NamedTuple):
    """A column that has many values with several rows each, and each row's value as a rank."""

    column: str
    ranks: Indices


class Timeline(NamedTuple):
    """The columns that give a time, the coarsest first, and each row's time as a rank."""

    columns: list[str]
    ranks: Indices
    ordered: bool
    """Whether the rows are in that order or its reverse, overall or within each entity."""


def is_time(column: Column) -> bool:
    """Return whether a column may say when its row arose: a date, or a number named like one."""
    words = _stem(column)
    if _BIRTH_WORDS.intersection(words):
        return False
    if column.type == "datetime":
        return column.resolution != "time"
    return column.type == "number" and (words[-1] in _DATE_WORDS or " ".join(words) in _TIME_NAMES)


def find_entities(table: Table, columns: Sequence[Column], rows: Indices) -> list[Entities]:
    """Return the few columns that most look like entities, those named like one first."""
    found: list[Entities] = []
    for column in sorted(columns, key=lambda c: (not _names_entities(c), -c.distinct)):
        if len(found) < MAX_ENTITY_COLUMNS and _may_hold_entities(column, table):
            ranks = dense_ranks(table.frame.get_column(column.name).gather(rows))
            # Where one value is common, as with countries, new rows will mostly have known ones.
            if np.bincount(ranks).max() <= MAX_ENTITY_SHARE * len(rows):
                found.append(Entities(column.name, ranks))
    return found


def find_timeline(
    table: Table, columns: Sequence[Column], rows: Indices, entities: Sequence[Entities]
) -> Timeline | None:
    """Return a time that the rows are in the order of, or else the finest date, if there is one."""
    unordered = None
    for names in _time_candidates(columns, table.frame.height):
        ranks = time_ranks(table, names, rows)
        if ranks.max() < MIN_TIMES:
            continue
        if any(map(_go_one_way, _steps(ranks, entities))):
            return Timeline(names, ranks, ordered=True)
        if unordered is None and table.column(names[0]).type == "datetime":
            unordered = Timeline(names, ranks, ordered=False)
    return unordered


def _names_entities(column: Column) -> bool:
    named = is_key_name(column.name) or _stem(column)[-1] in _ENTITY_WORDS
    return column.identifier or named


def _stem(column: Column) -> list[str]:
    """Return the words of a name that say what it is about: `week_no` gives `week`."""
    return [word for word in name_words(column.name) if word not in _LABEL_WORDS] or [""]


def _may_hold_entities(column: Column, table: Table) -> bool:
    discrete = column.type in ("category", "text") or (column.whole and not is_time(column))
    if not (
        discrete and MIN_ENTITIES <= column.distinct <= table.frame.height * MAX_DISTINCT_SHARE
    ):
        return False
    if _names_entities(column) or (column.type != "number" and column.distinct >= MANY_LEVELS):
        return True
    # Any other column is a measurement or a fixed set of levels, unless its rows come in runs.
    first = table.frame.get_column(column.name).head(SCREENED_ROWS)
    return len(first.rle()) <= len(first) * MAX_DISTINCT_SHARE


def _time_candidates(columns: Sequence[Column], rows: int) -> Iterator[list[str]]:
    """Yield dates, the finest first, and then numbers. A year goes with its month or the like."""
    times = [c for c in columns if is_time(c) and c.missing <= MAX_MISSING_TIMES * rows]
    times.sort(key=lambda column: (column.type != "datetime", -column.distinct))
    numbers = [column.name for column in times if column.type == "number"]
    years = [name for name in numbers if name_words(name)[-1] in _YEAR_WORDS]
    parts = [name for name in numbers if name_words(name)[-1] in _WITHIN_YEAR_WORDS]
    yield from ([column.name] for column in times if column.type == "datetime")
    yield from ([year, part] for year in years for part in parts)
    # Beside a year, a month or a day is cyclical.
    yield from ([name] for name in numbers if not years or name_words(name)[-1] in _DATE_WORDS)


def _steps(times: Indices, entities: Sequence[Entities]) -> Iterator[Indices]:
    """Yield the steps in time from row to row, between distant rows, and within each entity."""
    yield np.diff(times)
    yield np.diff(times[:: 1 + len(times) // COARSE_STEPS])
    for _, ranks in entities:
        order = np.argsort(ranks, stable=True)
        yield np.diff(times[order])[np.diff(ranks[order]) == 0]


def _go_one_way(steps: Indices) -> bool:
    forward, back = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(forward, back) >= max(MIN_TIMES - 1, MIN_ORDER * (forward + back)))
