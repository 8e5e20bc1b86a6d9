"""Column names that take two rows: groups such as Spring, over names such as height."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest


def grouped_names(groups: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """Join two rows into names such as `Spring height`, or return None if one row names it all.

    A group reaches over the empty cells to its right, as a merged cell is saved.
    """
    pairs = list(zip_longest(groups, names, fillvalue=""))
    uses = Counter(filter(None, names))
    spanning = any(
        name and next_name and next_group in ("", group) and (group or next_group)
        for (group, name), (next_group, next_name) in pairwise(pairs)
    )
    repeated = max(uses.values(), default=0) > 1 and len({*groups} - {""}) > 1
    if not spanning or not (repeated or any(group and not name for group, name in pairs)):
        return None
    last_group = max(position for position, group in enumerate(groups) if group)
    joined, current = [], ""
    for position, (group, name) in enumerate(pairs):
        # Nothing shows where the last group ends, but that its names are those of the others.
        beyond = position > last_group and repeated and uses[name] == 1
        current = group or ("" if beyond or not name else current)
        joined.append(f"{current} {name}".strip() if name != current else name)
        current = current if name else ""
    return joined
