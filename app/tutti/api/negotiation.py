"""Content negotiation: choose a table's format from the `Accept` header."""

from functools import lru_cache

from python_multipart.multipart import parse_options_header

from tutti.errors import Code, TuttiError, quoted
from tutti.schemas.predictions import MEDIA_TYPES, OutputFormat

MEDIA_TYPE_ALIASES = {
    "application/x-parquet": MEDIA_TYPES["parquet"],
    "application/parquet": MEDIA_TYPES["parquet"],
}


@lru_cache(64)
def negotiate(
    accept: bytes, offered: tuple[OutputFormat, ...] = tuple(MEDIA_TYPES)
) -> OutputFormat:
    """Return the offered format that `accept` prefers, or raise a 406.

    The highest quality wins, then the more exact range, then the first listed or offered.
    """
    ranges = [_range(each) for each in accept.split(b",") if each.strip()] or [("*/*", 1.0)]

    def preference(candidate: OutputFormat) -> tuple[float, int, int]:
        exact = MEDIA_TYPES[candidate]
        for generality, pattern in enumerate((exact, exact.split("/")[0] + "/*", "*/*")):
            for position, (media_range, quality) in enumerate(ranges):
                if media_range == pattern:
                    return quality, -generality, -position
        return 0, 0, 0

    best = max(offered, key=preference)
    if not preference(best)[0] > 0:
        raise TuttiError(
            Code.NOT_ACCEPTABLE,
            f"Accept is {quoted(accept.decode('latin-1'))}, but this route answers in "
            f"{', '.join(MEDIA_TYPES[each] for each in offered)}. Accept one of those.",
        )
    return best


def _range(text: bytes) -> tuple[str, float]:
    media_range, options = parse_options_header(text.strip())
    name = media_range.decode("latin-1").lower()
    try:
        return MEDIA_TYPE_ALIASES.get(name, name), float(options.get(b"q", 1))
    except ValueError:
        return name, 0.0
