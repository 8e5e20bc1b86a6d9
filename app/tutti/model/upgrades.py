"""Bring the manifest and arrays of an older artifact up to today's format.

`STEPS` lists the edits that lead from each released format to the next. The last step stays open
until its format is released, and a change to a stored field is one more line in it:

    rename("boosted", "base", "intercept")
    add("model.card", "warnings", [])

A new field needs no line if its default is right for older models.

A path starts at "model" or at every node of one kind, and goes on through fields. It passes
through lists, and ends early at a part that is null.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple, get_type_hints

from tutti.arrays import AnyArray, Matrix
from tutti.model.node import require
from tutti.model.serialization import pack, unpack
from tutti.model.trees.arrays import Trees
from tutti.model.trees.leaf_values import LeafValues
from tutti.model.trees.node_table import NodeTable

Part = dict[str, Any]
Arrays = dict[str, AnyArray]


class Edit(NamedTuple):
    """A change, made in place, to every part of a manifest that `path` leads to."""

    path: str
    change: Callable[[Part, Arrays], object]


def rename(path: str, old: str, new: str) -> Edit:
    """Give a field another name. A part that left it to its default still does."""
    return Edit(path, lambda part, _: old in part and part.update({new: part.pop(old)}))


def add(path: str, name: str, value: Any) -> Edit:
    """Give a new field the JSON value that older models imply."""
    return Edit(path, lambda part, _: part.update({name: deepcopy(value)}))


def remove(path: str, name: str) -> Edit:
    """Drop a field that is no longer read."""
    return Edit(path, lambda part, _: part.pop(name, None))


def _compact_trees(part: Part, arrays: Arrays) -> None:
    """Format 1 stored a `NodeTable` as it is, and every class in every row of values."""
    hints = get_type_hints(NodeTable, include_extras=True)
    table = NodeTable(*(unpack(hint, part.pop(name), arrays) for name, hint in hints.items()))
    require(len({len(array) for array in table[1:5]}) == 1, "each node has all of its fields")
    values = LeafValues.of(unpack(Matrix, part.pop("values"), arrays))
    part.update(pack(Trees.of(table, values), arrays))


STEPS: dict[int, list[Edit]] = {
    1: [
        Edit("tree.trees", _compact_trees),
        Edit("forest.trees", _compact_trees),
        Edit("boosted.trees", _compact_trees),
        Edit("isolation.trees", _compact_trees),
    ],
}
FORMAT = max(STEPS) + 1
"""The format that this release writes."""


def upgrade(manifest: Part, arrays: Arrays, from_format: int) -> None:
    """Apply, in order, every step from that format on."""
    require(isinstance(manifest, dict), "parts are objects")
    for step in range(from_format, FORMAT):
        for path, change in STEPS[step]:
            for part in _parts_at(path, manifest):
                change(part, arrays)


def _parts_at(path: str, manifest: Part) -> list[Part]:
    start, *names = path.split(".")
    parts = [manifest] if start == "model" else list(_nodes(start, manifest))
    for name in names:
        parts = [inner for part in parts for inner in _objects(part.get(name))]
    return parts


def _nodes(kind: str, part: Part) -> Iterator[Part]:
    """Every node of that kind. The card and the report hold none, and their keys can be users'."""
    waiting = [value for name, value in part.items() if name not in ("card", "report")]
    while waiting:
        for inner in _objects(waiting.pop()):
            waiting += inner.values()
            if inner.get("node") == kind:
                yield inner


def _objects(value: Any) -> list[Part]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]
