"""Where a timestamp lies in UTC: offsets such as `+02:00`, daylight saving, and Unix time."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from tutti.data.cells.datetimes import EPOCH, ZONE_HOURS

UnixUnit = Literal["s", "ms", "us", "ns"]
Zone = Literal[
    "Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago",
    "America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax",
    "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "America/St_Johns",
    "America/Santiago", "Asia/Jerusalem", "Africa/Cairo", "Atlantic/Azores",
]  # fmt: skip
"""One zone for each widely kept schedule of daylight saving."""

ZONE = rf"(?:(?:utc|gmt)? ?[+-][0-9]{{2}}(?::?[0-9]{{2}})?|{'|'.join(ZONE_HOURS)})"
ZONED = rf"(?i)^(.*[0-9](?:[:.][0-9]{{2}}(?:[.,][0-9]+)?| ?[ap]\.?m\.?)) ?({ZONE})\s*$"
"""Matches a time with its zone, in Python and in polars. The groups are the clock and the zone."""
PER_SECOND: dict[UnixUnit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
UNIX_SECONDS = (3 * 10**8, 42 * 10**8)
"""From 1979 to 2103: so narrow that a number's size tells its unit, and 202401311200 has none."""

_MAX_LENGTH = 80
_MINUTE = timedelta(minutes=1)
_ZONED = re.compile(ZONED)
_UNIX = re.compile(r"[0-9]{9,19}(\.[0-9]+)?")


def split_offset(text: str) -> tuple[str, int | None]:
    """Return a timestamp's clock as written, and its offset from UTC in minutes if it has one."""
    parts = _ZONED.match(text) if len(text) <= _MAX_LENGTH else None
    return (parts[1], offset_minutes(parts[2])) if parts else (text, None)


def offset_minutes(zone: str) -> int:
    """Return the minutes by which a zone such as `-06:00` or `EST` is ahead of UTC."""
    if (hours := ZONE_HOURS.get(zone.lower())) is not None:
        return 60 * hours
    digits = "".join(filter(str.isdigit, zone))
    minutes = 60 * int(digits[:2] or 0) + int(digits[2:] or 0)
    return -minutes if "-" in zone else minutes


def offset_at_clock(zone: Zone, clock: datetime) -> int:
    """Return a zone's offset in minutes when its clocks show this time, the first time if twice."""
    return (ZoneInfo(zone).utcoffset(clock) or timedelta()) // _MINUTE


def offset_at_utc(zone: Zone, utc: datetime) -> int:
    """Return a zone's offset in minutes at an instant."""
    try:
        local = utc.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    except OverflowError:  # Within hours of the calendar's ends, where no clock changes.
        return offset_at_clock(zone, utc)
    return (local.replace(tzinfo=None) - utc) // _MINUTE


def zone_with(offsets: Collection[tuple[datetime, int]]) -> Zone | None:
    """Return the first zone that had each of these offsets at its instant, if there is one."""
    fitting = (z for z in get_args(Zone) if all(offset_at_utc(z, t) == n for t, n in offsets))
    return next(fitting, None)


def unix_unit(text: str) -> UnixUnit | None:
    """Return the unit in which a number is a plausible Unix time, if there is one."""
    if not _UNIX.fullmatch(text):
        return None
    first, last = UNIX_SECONDS
    return next((u for u, n in PER_SECOND.items() if first * n <= float(text) <= last * n), None)


def parse_unix(text: str) -> datetime | None:
    """Parse a Unix time in any unit as a naive datetime in UTC, or return None."""
    if (unit := unix_unit(text)) is None:
        return None
    whole, _, fraction = text.partition(".")
    micros = int(whole + fraction[:6].ljust(6, "0")) // PER_SECOND[unit]
    return EPOCH + timedelta(microseconds=micros)
