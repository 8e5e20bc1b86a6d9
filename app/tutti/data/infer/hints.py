"""Columns whose cells read two ways, so that the name has a say: dates and durations."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from statistics import median

from tutti.data.cells.column import DateNumber
from tutti.data.cells.datetimes import parse_date, parse_serial, parse_time
from tutti.data.cells.durations import ClockFields, parse_duration
from tutti.data.cells.names import name_words
from tutti.data.cells.numbers import parse_number
from tutti.data.cells.units import SECONDS
from tutti.data.cells.zones import unix_unit

_BIRTH_WORDS = {"birth", "birthday", "birthdate", "dateofbirth", "born", "dob", "geburtsdatum"}
_DATE_WORDS = _BIRTH_WORDS | {
    *("time", "ts", "dt", "day", "epoch", "unix", "utc", "at", "on", "when", "yyyymmdd", "ymd"),
    *("created", "updated", "modified", "seen", "login", "fecha"),
}
_DATE_ENDINGS = ("date", "datum", "datetime", "stamp", "unixtime")
_DURATION_WORDS = {
    *("duration", "elapsed", "runtime", "length", "lap", "pace", "spent", "taken", "wait"),
    *("waiting", "delay", "latency", "dauer", "durée", "duración"),
}
_HOUR_WORDS = {"h", "hh", "hhmm", "hr", "hrs", "hour", "hours", "stunden"}
_NEAR_FUTURE_YEARS = 10


def is_date_name(name: str) -> bool:
    """Return whether a column's name suggests a point in time, as `created_at` does."""
    words = name_words(name)
    named = any(word in _DATE_WORDS or word.endswith(_DATE_ENDINGS) for word in words)
    return named and _DURATION_WORDS.isdisjoint(words)


def date_number(name: str, sample: Collection[str], declared: bool) -> DateNumber | None:
    """Return the way in which all of these numbers are dates, if there is one."""
    if sample and all(len(cell) == 8 and cell.isdecimal() and parse_date(cell) for cell in sample):
        return "yyyymmdd"
    # Many quantities lie in the range of spreadsheets' dates, so the name must end as a date's.
    last = name_words(name)[-1]
    dated = declared or last in _BIRTH_WORDS | {"at"} or last.endswith(_DATE_ENDINGS)
    if sample and (dated or name.lower() == "day") and all(map(parse_serial, sample)):
        return "serial"
    units = set(map(unix_unit, sample))
    return units.pop() if len(units) == 1 else None


def may_be_months(sample: list[str]) -> bool:
    """Return whether `3m` stands only among days, weeks and years, where it need not be minutes."""
    units = {re.sub(r"^[0-9]+ ?", "", cell).lower() for cell in sample}
    return {"m"} < units <= {"d", "w", "m", "y"}


def are_durations(name: str, sample: list[str], declared: bool) -> bool:
    """Return whether cells are durations, and neither times of day nor numbers in one unit."""
    durations = [cell for cell in sample if parse_duration(cell) is not None]
    if 2 * len(durations) <= len(sample):
        return False
    if all(parse_time(cell) is not None for cell in durations):
        return declared or not _DURATION_WORDS.isdisjoint(name_words(name))
    numbers = [parse_number(cell) for cell in sample]
    if any(number and number.unit is None and number.point for number in numbers):
        return False  # A bare 90 among them could be seconds or minutes.
    units = {number.unit if (number := parse_number(cell)) else None for cell in durations}
    return None in units or len({SECONDS.get(str(unit).lower()) for unit in units}) > 1


def clock_fields(name: str) -> ClockFields:
    """Return what a duration such as 12:30 is: minutes and seconds, unless the name says hours."""
    return "m:s" if _HOUR_WORDS.isdisjoint(name_words(name)) else "h:m"


def first_year(name: str, years: Collection[int]) -> int:
    """Return the start of the hundred years in which a column's two-digit years lie.

    The years are cut apart at their widest gap, or at the present if that gap is at least half as
    wide. They then take the latest century that is not in the far future, nor after any birth.
    """
    now, short = datetime.now(UTC).year, sorted({year % 100 for year in years})
    gaps = {year: (year - short[n - 1] - 1) % 100 + 1 for n, year in enumerate(short)}
    after_now = min(short, key=lambda year: (year - now - 1) % 100)
    start = (
        after_now if 2 * gaps[after_now] >= max(gaps.values()) else max(gaps, key=gaps.__getitem__)
    )
    placed = [2000 + start + (year - start) % 100 for year in short]
    births = not _BIRTH_WORDS.isdisjoint(name_words(name))
    horizon = now if births else now + _NEAR_FUTURE_YEARS
    while (max(placed) if births else median(placed)) > horizon:
        placed = [year - 100 for year in placed]
    # The unused years are shared between both ends, for requests that go a little beyond them.
    return min(max(placed) + gaps[start] // 2, max(*placed, horizon + 10 * (not births))) - 99
