"""Dates and times of day in their usual spellings. Every result is a naive datetime in UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from tutti.data.cells.text import CellError

EPOCH = datetime.fromisoformat("1970-01-01")
SERIAL_EPOCH = datetime.fromisoformat("1899-12-30")
SEND_A_DATE = "Send a date such as 2024-01-31, or null."
FIRST_YEAR = 1969
"""Where two-digit years begin, unless their column says otherwise."""
_MAX_LENGTH = 64

_MONTH_NAMES = (
    "january jan januar janvier janv enero ene",
    "february feb februar février févr febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet juil julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre déc diciembre dic",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_ZONES_BY_HOURS = {
    -8: "pst",
    -7: "pdt mst",
    -6: "mdt cst",
    -5: "cdt est",
    -4: "edt",
    0: "z utc gmt",
    1: "bst cet",
    2: "cest eet",
    3: "eest msk",
    9: "jst kst",
    10: "aest",
    11: "aedt",
}
ZONE_HOURS = {name: hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}
"""The zones that may be named after a time. CST is the American one, as in RFC 5322."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")
_SERIAL = re.compile(r"[2-5][0-9]{4}(?:[.,][0-9]+)?")
"""From 1954 to 2064."""
_TIME = re.compile(
    r"(\d\d?)(?:(?::|\.(?=\d\d\.))(\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)?|(?= ?[ap]\.?m))"
    r" ?(?:([ap])\.?m\.?)? ?(?:(?:z|utc|gmt)? ?([+-])(\d\d):?(\d\d)?|"
    rf"({'|'.join(ZONE_HOURS)}))?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    re.compile(rf"{_WEEKDAY}{pattern}(?:(?:t|,? (?:at )?)(?P<time>\d.*))?")
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}[-/ ]?{_NAME}(?:[-/ ]|, )?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]


class ParsedDate(NamedTuple):
    """A date's value with the day first and with the month first; None where that is no date."""

    day_first: datetime | None
    month_first: datetime | None
    dotted: bool = False

    @property
    def ambiguous(self) -> bool:
        """Whether the two orders give different dates, as for `01/02/2024`."""
        return None not in self[:2] and self.day_first != self.month_first


def to_utc(timestamp: datetime) -> datetime:
    """Return a timestamp as a naive datetime in UTC. A naive one is taken to be in UTC."""
    return timestamp if timestamp.tzinfo is None else timestamp.astimezone(UTC).replace(tzinfo=None)


def parse_time(text: str) -> timedelta | None:
    """Parse a time of day as the time since midnight UTC, or return None.

    A zone's offset may push the result into another day.
    """
    parts = _TIME.fullmatch(" ".join(text.lower().split())) if len(text) <= _MAX_LENGTH else None
    if parts is None:
        return None
    hour, minute, second, fraction, half, sign, zone_hour, zone_minute, name = parts.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "p")
    last_hour = 12 if half != "0" else 23 if int(minute) or int(second) else 24
    if int(hour) > last_hour or int(minute) > 59 or int(second) > 59:
        return None
    micros = int(fraction.ljust(6, "0")[:6])
    local = timedelta(hours=hours, minutes=int(minute), seconds=int(second), microseconds=micros)
    offset = timedelta(hours=ZONE_HOURS.get(name, int(zone_hour)), minutes=int(zone_minute))
    return local + offset if sign == "-" else local - offset


def parse_date(text: str, first_year: int = FIRST_YEAR) -> ParsedDate | None:
    """Parse a date, with or without a time, in both orders of day and month, or return None."""
    if len(text) > _MAX_LENGTH:
        return None
    if _ISO.match(text):
        try:
            timestamp = to_utc(datetime.fromisoformat(text))
        except (ValueError, OverflowError):
            pass  # It may still be one of the looser forms, such as 2024-01-31 09:30 PM.
        else:
            return ParsedDate(timestamp, timestamp)
    text = " ".join(text.lower().split())
    parts = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    return None if parts is None else _date_from_parts(parts.groupdict(), first_year)


def _date_from_parts(parts: dict[str, str], first_year: int) -> ParsedDate | None:
    time_of_day = parse_time(parts["time"]) if parts["time"] else timedelta()
    if time_of_day is None:
        return None
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if "first" in parts:
        first, second = int(parts["first"]), int(parts["second"])
        day_first = _datetime_or_none(year, second, first, time_of_day)
        month_first = _datetime_or_none(year, first, second, time_of_day)
        parsed = ParsedDate(day_first, month_first, dotted=parts["mark"] == ".")
        return parsed if day_first or month_first else None
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    timestamp = _datetime_or_none(year, month, int(parts.get("day", 1)), time_of_day)
    return None if timestamp is None else ParsedDate(timestamp, timestamp)


def _datetime_or_none(year: int, month: int, day: int, time_of_day: timedelta) -> datetime | None:
    try:
        return datetime.combine(date(year, month, day), time.min) + time_of_day
    except (ValueError, OverflowError):
        return None


def parse_serial(text: str) -> datetime | None:
    """Parse a spreadsheet's count of days since 1900, such as 45365.5, or return None."""
    if not _SERIAL.fullmatch(text):
        return None
    return SERIAL_EPOCH + timedelta(seconds=round(86_400 * float(text.replace(",", "."))))


def read_date(text: str, dayfirst: bool | None, first_year: int) -> datetime:
    """Return the date in `text`, or raise `CellError`.

    If `dayfirst` is None, dots show that the day is first, and other ambiguous dates are refused.
    """
    parsed = parse_date(text, first_year)
    if parsed is None:
        raise CellError(SEND_A_DATE)
    if dayfirst is not None:
        timestamp = parsed.day_first if dayfirst else parsed.month_first
        why = f"The column's dates have the {'day' if dayfirst else 'month'} first."
    elif parsed.dotted:
        timestamp, why = parsed.day_first, "Dates with dots have the day first."
    else:
        timestamp = None if parsed.ambiguous else parsed.day_first or parsed.month_first
        why = "Either the day or the month could come first."
    if timestamp is None:
        raise CellError(f"{why} Write it like 2024-01-31, or send dayfirst=true or dayfirst=false.")
    return timestamp


def read_time(text: str) -> datetime:
    """Return a time of day as that time on 1970-01-01. A date in front of it is ignored."""
    time_of_day = parse_time(text)
    if time_of_day is not None:
        return EPOCH + time_of_day % timedelta(days=1)
    parsed = parse_date(text)
    if parsed is None or (timestamp := parsed.day_first or parsed.month_first) is None:
        raise CellError("Send a time such as 18:30:00, or null.")
    return datetime.combine(EPOCH, timestamp.time())
