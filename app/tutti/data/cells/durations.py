"""Durations as people and programs write them: `30:15:20`, `1 days 06:15:20`, `2h 5m`, `PT2H`."""

import re
from typing import Literal

from tutti.data.cells.units import SECONDS, without_rounding_error

ClockFields = Literal["h:m", "m:s"]
"""What the two fields of a duration such as `12:30` are."""

_MAX_LENGTH = 64
_AMOUNT = r"\d+(?:[.,]\d+)?"
# Days are written out by Python and pandas, and end in a point in .NET and a dash in Slurm.
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) ?(?:days?|d),? \+?|(?P<sign>-)?(?:(?P<short_days>\d+)[.-](?=\d+:\d+:))?)"
    r"(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<fraction>[.,]\d+)?"
)
_ISO = re.compile(rf"-?p(?:{_AMOUNT}[wd])*(?:t(?:{_AMOUNT}[hms])+)?(?<!p)")
_WORDS = re.compile(rf"-?(?:{_AMOUNT} ?[a-z]++\.?,? ?(?:and )?)+")
_PART = re.compile(rf"({_AMOUNT}) ?([a-z]+)")
_BARE_MINUTES = re.compile(r"\d+ ?h ?[0-5]\d")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}")


def parse_duration(text: str, fields: ClockFields = "m:s") -> float | None:
    """Parse a duration as seconds, or return None. A number without a unit is no duration."""
    if len(text) > _MAX_LENGTH:
        return None
    text = " ".join(text.lower().split())
    if clock := _CLOCK.fullmatch(text):
        return _clock_seconds(clock, fields)
    if _BARE_MINUTES.fullmatch(text):
        text += "m"
    elif _ISO.fullmatch(text):
        text = text.replace("t", "")
    elif not _WORDS.fullmatch(text):
        return None
    parts = _PART.findall(text)
    if any(unit not in SECONDS or _GROUPED.fullmatch(amount) for amount, unit in parts):
        return None
    seconds = sum(float(amount.replace(",", ".")) * SECONDS[unit] for amount, unit in parts)
    return without_rounding_error(-seconds if text.startswith("-") else seconds)


def _clock_seconds(clock: re.Match[str], fields: ClockFields) -> float:
    last = float((clock["third"] or clock["second"]) + (clock["fraction"] or "").replace(",", "."))
    if clock["third"]:
        seconds = 3600 * int(clock["first"]) + 60 * int(clock["second"]) + last
    else:
        in_hours = clock["days"] or (fields == "h:m" and not clock["fraction"])
        seconds = (60 * int(clock["first"]) + last) * (60 if in_hours else 1)
    # In "-1 days +23:00:00", the sign belongs to the days alone.
    seconds += 86_400 * int(clock["days"] or clock["short_days"] or 0)
    return without_rounding_error(-seconds if clock["sign"] else seconds)
