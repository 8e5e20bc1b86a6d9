"""Finding a model's columns in a request, by name."""

from collections.abc import Collection, Iterable, Sequence

from tutti.data.cells.names import unique_names
from tutti.errors import Code, TuttiError, did_you_mean, listed, quoted


def match_columns(
    needed: Iterable[str], given: Collection[str], pointer: str | None = None
) -> list[str]:
    """The request's own name for each needed column. Its names are tidied as an upload's are."""
    needed = list(needed)
    if all(name in given for name in needed):
        return needed
    own = dict(zip(unique_names([str(name) for name in given]), given, strict=True))
    absent = [name for name in dict.fromkeys(needed) if name not in own]
    if absent:
        raise _missing_columns_error(
            absent, [str(name) for name in own.keys() - set(needed)], pointer
        )
    return [own[name] for name in needed]


def _missing_columns_error(
    absent: Sequence[str], spare: list[str], pointer: str | None
) -> TuttiError:
    near = did_you_mean(absent[0], sorted(spare)[:1000]).removeprefix(" Did you mean ")
    hint = f" It has {near[:-1]}. Did you mean {quoted(absent[0])}?" if near else ""
    columns, each = ("column", "it") if len(absent) == 1 else ("columns", "each")
    return TuttiError(
        Code.MISSING_COLUMN,
        f"The model reads {columns} {listed(absent)}, which the request lacks.{hint} "
        f"Send {each}, with null where the value is not known.",
        pointer,
    )
