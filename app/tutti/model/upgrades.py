"""Upgrade the manifest and arrays of an older artifact to the current format.

`STEPS` lists the edits that lead from each released format to the next. The last step stays open
until its format is released, and a change to a stored field is one more line in it:

    rename("boosted", base="intercept")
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


def rename(path: str, /, **new_names: str) -> Edit:
    """Rename fields, given as `old="new"`. A field that was left to its default stays absent."""
    return Edit(
        path,
        lambda part, _: part.update({n: part.pop(o) for o, n in new_names.items() if o in part}),
    )


def add(path: str, name: str, value: Any) -> Edit:
    """Give a new field the JSON value that older models imply."""
    return Edit(path, lambda part, _: part.update({name: deepcopy(value)}))


def remove(path: str, name: str) -> Edit:
    """Drop a field that is no longer read."""
    return Edit(path, lambda part, _: part.pop(name, None))


def _compact_trees(part: Part, arrays: Arrays) -> None:
    """Convert format 1's trees, a `NodeTable` and dense leaf values, to `Trees`."""
    hints = get_type_hints(NodeTable, include_extras=True)
    table = NodeTable(*(unpack(hint, part.pop(name), arrays) for name, hint in hints.items()))
    require(len({len(array) for array in table[1:5]}) == 1, "each node has all of its fields")
    values = LeafValues.of(unpack(Matrix, part.pop("values"), arrays))
    part.update(pack(Trees.of(table, values), arrays))


STEPS: dict[int, list[Edit]] = {
    1: [
        *(Edit(f"{k}.trees", _compact_trees) for k in ("tree", "forest", "boosted", "isolation")),
        rename("preparation", softness="soft_clip", gapped="indicators", curved="splines"),
        rename("network", preparation="preprocessor", unscale="scaler"),
        rename("kernel_machine", preparation="preprocessor", unscale="scaler"),
        *(rename(f"{kind}.scaler", spread="scale") for kind in ("network", "kernel_machine")),
        rename("naive_bayes", preparation="preprocessor", bells="gaussian_columns"),
        rename("neighbours", preparation="preprocessor"),
        rename("coupling", seen="classes", sharpness="inverse_temperature"),
        rename("tilted", tilt="weights"),
        *(rename(f"given_{k}", guess="fallback") for k in ("value", "label", "probabilities")),
    ],
}
FORMAT = max(STEPS) + 1
"""The format that this release writes."""


def upgrade(manifest: Part, arrays: Arrays, from_format: int) -> None:
    """Apply every step from `from_format` to the current format, in place."""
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
    """Yield every node of a kind. The card and the report are skipped: their keys can be users'."""
    pending = [value for name, value in part.items() if name not in ("card", "report")]
    while pending:
        for inner in _objects(pending.pop()):
            pending += inner.values()
            if inner.get("node") == kind:
                yield inner


def _objects(value: Any) -> list[Part]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]
