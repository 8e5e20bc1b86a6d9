"""Matching a request's columns to a model's by name, and checking their lengths."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tutti.data.cells.names import loose_name, unique_names
from tutti.errors import Code, TuttiError, did_you_mean, json_pointer, listed, quoted


def match_columns(
    needed: Iterable[str],
    given: Collection[str],
    pointer: str | None = None,
    trained: Collection[str] = (),
) -> list[str]:
    """Return the request's name for each needed column, normalizing names as an upload does.

    A column that is absent binds to the one name that differs only in case and word breaks, unless
    that is the name of another of the `trained` columns.
    """
    needed = list(needed)
    if all(name in given for name in needed):
        return needed
    own = dict(zip(unique_names([str(name) for name in given]), given, strict=True))
    own |= _loose_matches([name for name in needed if name not in own], own, {*needed, *trained})
    absent = [name for name in dict.fromkeys(needed) if name not in own]
    if absent:
        raise _missing_columns_error(
            absent, [str(name) for name in own.keys() - set(needed)], pointer
        )
    return [own[name] for name in needed]


def _loose_matches(absent: list[str], own: dict[str, str], taken: set[str]) -> dict[str, str]:
    wanted: dict[str, set[str]] = defaultdict(set)
    offered: dict[str, set[str]] = defaultdict(set)
    for name in absent:
        wanted[loose_name(name)].add(name)
    for name in own.keys() - taken if absent else ():
        offered[loose_name(name)].add(own[name])
    unique = (key for key, names in wanted.items() if len(names) == len(offered[key]) == 1)
    return {wanted[key].pop(): offered[key].pop() for key in unique}


def common_length(names: Sequence[str], columns: Sequence[Any]) -> int:
    """Return the length that all the columns have, or raise an error that names the odd one."""
    for name, values in zip(names, columns, strict=True):
        if not (isinstance(values, (list, tuple)) or getattr(values, "ndim", 0) == 1):
            reason = f"is {quoted(values)}. Send a list with one value for each row"
        elif len(values) != len(columns[0]):
            reason = (
                f"has {len(values):,} values, but {quoted(names[0])} has {len(columns[0]):,}. "
                "Send one value for each row"
            )
        else:
            continue
        raise TuttiError(
            Code.INVALID_REQUEST, f"Column {quoted(name)} {reason}.", json_pointer("columns", name)
        )
    return len(columns[0]) if columns else 0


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
