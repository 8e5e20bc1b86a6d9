"""Units that convert into each other, such as grams and kilograms."""


def _sizes(spellings: dict[str, float]) -> dict[str, float]:
    return {unit: size for units, size in spellings.items() for unit in units.split()}


SECONDS = _sizes(
    {
        "ms msec millisecond milliseconds": 0.001,
        "s sec secs second seconds sek": 1,
        "m min mins minute minutes minuten": 60,
        "h hr hrs hour hours std stunde stunden": 3600,
        "d day days tag tage": 86_400,
        "w wk wks week weeks": 604_800,
    }
)
_GRAMS = _sizes(
    {
        "µg μg ug mcg": 1e-6,
        "mg": 1e-3,
        "g gr gram grams": 1,
        "oz ounce ounces": 28.349523125,
        "lb lbs pound pounds": 453.59237,
        "kg kgs kilo kilos kilogram kilograms": 1e3,
        "t tonne tonnes": 1e6,
    }
)
_METRES = _sizes(
    {
        "mm": 1e-3,
        "cm": 1e-2,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "m metre metres meter meters": 1,
        "km kms kilometre kilometres kilometer kilometers": 1e3,
        "mi mile miles": 1609.344,
    }
)
_QUANTITIES = (
    SECONDS,
    _GRAMS,
    _METRES,
    _sizes({"ml": 1, "cl": 10, "dl": 100, "l litre litres liter liters": 1000}),
    _sizes({"ng/l": 1e-3, "µg/l μg/l ug/l ng/ml": 1, "mg/l": 1e3, "mg/dl": 1e4, "g/l": 1e6}),
    _sizes({"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30}),
    _sizes({"wh": 1, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9}),
    _sizes({"w": 1, "kw": 1e3}),
    _sizes({"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}),
    _sizes({"mo month months": 1, "yr yrs year years": 12}),
    _sizes({"k tsd": 1e3, "m mn mio": 1e6, "b bn": 1e9}),
)


def convert(value: float, unit: str | None, to: str | None) -> float | None:
    """Return a value in the unit `to`, or None if the units do not measure the same thing."""
    if unit == to:
        return value
    factor = ratio(unit, to)
    return None if factor is None else without_rounding_error(value * factor)


def ratio(unit: str | None, to: str | None) -> float | None:
    """Return how many of `to` make one `unit`, or None if they do not measure the same thing."""
    given, wanted = (unit or "").lower(), (to or "").lower()
    for sizes in _QUANTITIES:
        if given in sizes and wanted in sizes:
            return sizes[given] / sizes[wanted]
    return None


def without_rounding_error(product: float) -> float:
    """Round to 15 digits, so that 0.07 times 100 is the same float as a written 7."""
    return float(f"{product:.15g}")


def is_unit(word: str) -> bool:
    """Return whether a word is one of the known units."""
    return any(word.lower() in sizes for sizes in _QUANTITIES)
