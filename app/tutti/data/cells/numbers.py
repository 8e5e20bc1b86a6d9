"""Numbers as people write them: `1.234,50 €`, `(12)`, `45%`, `3 kg`, `$20K`, `1 lb 2 oz`."""

import re
from typing import Literal, NamedTuple

from tutti.data.cells.text import CellError
from tutti.data.cells.units import convert, ratio, without_rounding_error

DecimalMark = Literal[".", ","]

SEND_A_NUMBER = "Send a number or null."
AMBIGUOUS_NUMBER = r"(^|[^0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}($|[^0-9.,eE])"
"""Matches text such as `1,234`, whose mark may be a decimal mark or a thousands separator."""
BOUND = r"^\s*(?:[<>]=?|[≤≥])\s*"
"""Matches the sign of a measurement beyond a detection limit, as in `<0.2`."""
_BOUND = re.compile(BOUND)
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_MAX_LENGTH = 400
_PLAIN_SIGNS = str.maketrans(
    "\u00a0\u202f\u2009\u2212\u2013\u2019\uff0e\uff0c\uff0d\uff05", "   --'.,-%"
)
_CURRENCY = r"(?:US|R|A|C|NZ|HK)?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|kr\.?|zł|Kč"
_IS_CURRENCY = re.compile(_CURRENCY)
_NUMBER = re.compile(
    rf"""(?P<sign>[+-])?\ ?(?P<open>\()?(?:(?P<prefix>{_CURRENCY})\ *)?(?P<inner>[+(-])?
    (?P<digits>(?:\d|[.,](?=\d))(?:[\d.,']|\ (?=\d))*+)(?P<exponent>[eE][+-]?\d+)?
    (?P<minus>-)?\ ?(?P<suffix>{_CURRENCY}|[%‰]|°?[^\W\d_]{{1,10}}(?:/[^\W\d_]{{1,4}}|[23])?|°)?
    (?P<close>\))?""",
    re.VERBOSE,
)
_MULTIPLES = ("k", "m", "mn", "b", "bn")
_TWO_UNITS = {
    ("lb", "oz"): re.compile(r"(?i)([0-9]+) ?lbs?\.?,? ?([0-9]+(?:[.,][0-9]{1,2})?) ?oz\.?"),
    # Up to 11 inches, since 5'30" is minutes and seconds.
    ("ft", "in"): re.compile(r"""(?i)([0-9]+) ?(?:ft|'),? ?((?:1[01]|\d)(?:[.,]\d)?) ?(?:in|")"""),
}


def _digits_pattern(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two before the last are the Indian lakh and crore.
    groups = rf"(?:[{group}]\d\d)*(?:[{group}]\d{{3}})+|(?: \d{{3}})+|(?:'\d{{3}})+"
    return re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:{groups}))(?:[{decimal}]\d*)?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?").fullmatch for mark in ".,"}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class ParsedNumber(NamedTuple):
    """A number's value under each decimal mark (None if it has none), its digits and its unit."""

    point: float | None
    comma: float | None
    digits: str
    unit: str | None

    def value(self, decimal: DecimalMark) -> float | None:
        """Return the value under this decimal mark, or None if it is no number under it."""
        return self.point if decimal == "." else self.comma

    @property
    def ambiguous(self) -> bool:
        """Whether the two decimal marks give different values, as for `1,234`."""
        return self.point is not None and self.comma is not None and self.point != self.comma


def parse_number(text: str) -> ParsedNumber | None:
    """Parse a number under both decimal marks. Return None if it is a number under neither."""
    if not text.isascii():
        text = text.translate(_PLAIN_SIGNS)
    if len(text) > _MAX_LENGTH:
        return None
    return _in_one_unit(text) or (_in_two_units(text) if text[:1].isdigit() else None)


def _in_two_units(text: str) -> ParsedNumber | None:
    """Parse `1 lb 2 oz` or `5'10"` as a number in the larger unit."""
    for (large, small), pattern in _TWO_UNITS.items():
        if parts := pattern.fullmatch(text):
            rest = float(parts[2].replace(",", ".")) * (ratio(small, large) or 0)
            value = without_rounding_error(float(parts[1]) + rest)
            return ParsedNumber(value, value, parts[1], large)
    return None


def _in_one_unit(text: str) -> ParsedNumber | None:
    if (parts := _NUMBER.fullmatch(text)) is None:
        return None
    sign, opened, prefix, inner, digits, exponent, minus, suffix, closed = parts.groups()
    signs = [mark for mark in (sign, opened, inner, minus) if mark]
    if len(signs) > 1 or ("(" in signs) != bool(closed):
        return None
    if prefix and suffix and suffix.lower() not in _MULTIPLES:
        return None
    if minus and suffix and not is_currency(suffix):  # A code such as 7590-VHVEG.
        return None
    negative = bool(signs) and signs != ["+"]
    point = _value(digits, exponent, ".", negative)
    comma = _value(digits, exponent, ",", negative)
    if point is None and comma is None:
        return None
    if prefix and suffix:
        point, comma = (n and convert(1000 * n, suffix, "k") for n in (point, comma))
    return ParsedNumber(point, comma, digits, prefix or suffix)


def _value(digits: str, exponent: str | None, decimal: DecimalMark, negative: bool) -> float | None:
    if not _DIGITS[decimal].fullmatch(digits):
        return None
    plain = digits.translate(_TO_PLAIN[decimal])
    if exponent and len(plain) < len(digits):
        return None
    value = float(plain + (exponent or ""))
    return -value if negative else value


def without_bound(text: str) -> str:
    """Return the limit of a cell such as `<0.2`, and any other cell as it is."""
    return _BOUND.sub("", text)


def is_infinity(text: str) -> bool:
    """Return whether text is a word for infinity, with or without a sign."""
    return _INFINITY.fullmatch(text) is not None


def is_currency(unit: str) -> bool:
    """Return whether a unit is a currency sign or code."""
    return _IS_CURRENCY.fullmatch(unit) is not None


def plain_number(text: str, decimal: DecimalMark) -> float | None:
    """Return the value of text that is only digits, a minus and this decimal mark, or else None."""
    return float(text.replace(",", ".")) if _PLAIN[decimal](text) else None


def read_number(text: str, decimal: DecimalMark, grouped: bool, unit: str | None) -> float:
    """Return the value of `text` in a column with this decimal mark and unit, or raise `CellError`.

    A `grouped` column uses the other mark to separate thousands. In any other column, that mark is
    accepted where it can only be a decimal mark, as in `2,5`, and refused in `2,500`.
    Another unit of the same quantity is converted.
    """
    number = parse_number(without_bound(text))
    if number is None:
        raise CellError(SEND_A_NUMBER)
    given = number.unit or unit
    if unit is None and is_currency(given or ""):
        given = None
    if convert(1, given, unit) is None:
        raise CellError(f"Send a number in {unit}, or null." if unit else SEND_A_NUMBER)
    return convert(_under_mark(number, decimal, grouped), given, unit) or 0.0


def _under_mark(number: ParsedNumber, decimal: DecimalMark, grouped: bool) -> float:
    own, other = number.value(decimal), number.value("," if decimal == "." else ".")
    if own is not None and (grouped or not number.ambiguous or decimal in number.digits):
        return own
    if own is None and other is not None and not grouped:
        return other
    raise CellError(
        f"The column's decimal mark is '{decimal}'. Write the number that way without thousands "
        "marks, or state the mark that you use with decimal=. or decimal=,"
    )
