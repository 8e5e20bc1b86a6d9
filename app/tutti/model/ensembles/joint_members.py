"""Predict a few rows with many members, whose boosted trees all run in one call of a kernel.

For one row, a trip through Python takes as long as a hundred trees. The kernels add the same values
in the same order as each member would, so their results are the same to the bit.
"""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Uint64s, Vector
from tutti.jit import inlined, kernel
from tutti.model.node import Node
from tutti.model.trees.arrays import Trees
from tutti.model.trees.boosted import BoostedTrees, Link, link_outputs
from tutti.model.trees.symmetric import SymmetricTests, read_row, symmetric_sums
from tutti.model.trees.traversal import traversal_sums
from tutti.model.trees.traversal_layout import TraversalLayout

# A plan has a row for each member, which goes on with what its own kernel needs.
PLACE, LINK, FIRST_TREE, END_TREE = range(4)
END_WORD, SET_WORDS, STEPS = range(4, 7)
FIRST_TEST, FIRST_LEAF = range(4, 6)

Boosted = dict[int, BoostedTrees]
"""Members by their places."""
Call = tuple[Callable[..., None], tuple[Any, ...]]
"""A kernel, and its arguments from `plan` on."""


class JointMembers:
    """Members with the same outputs. Those that are not boosted trees predict by themselves."""

    def __init__(self, members: Sequence[Node]) -> None:
        boosted = _alike(members)
        found = {at: SymmetricTests.of(node.trees) for at, node in boosted.items()}
        tests = {at: own for at, own in found.items() if own is not None}
        self._calls = [_symmetric_call(boosted, tests)] if tests else []
        if traversed := {at: node for at, node in boosted.items() if at not in tests}:
            self._calls.append(_traversal_call(traversed))
        self._others = [(at, node) for at, node in enumerate(members) if at not in boosted]
        self._count = len(members)
        self._width = next((node.outputs for node in boosted.values()), 0)

    def predict(self, x: Matrix) -> Cube:
        """Return each member's outputs, of shape (members, rows, outputs)."""
        if not self._calls:
            return np.array([node.predict(x) for _, node in self._others])
        outputs = np.empty((self._count, len(x), self._width))
        for fill, arguments in self._calls:
            fill(outputs, x, *arguments)
        for at, node in self._others:
            outputs[at] = node.predict(x)
        return outputs


def _alike(members: Sequence[Node]) -> Boosted:
    """Return the boosted members whose leaves are dense, and laid out as the first one's are."""
    boosted = {
        at: node
        for at, node in enumerate(members)
        if isinstance(node, BoostedTrees) and node.trees_per_round == 1
        if node.trees.values.for_kernels().sparse is None
    }
    shapes = {at: (node.margins, node.positions.tolist()) for at, node in boosted.items()}
    return {at: node for at, node in boosted.items() if shapes[at] == shapes[min(shapes)]}


def _planned(boosted: Boosted, *columns: Any) -> tuple[Indices, Vector, Indices]:
    """Return the plan, which ends in `columns`, the members' bases, and their shared positions."""
    nodes = list(boosted.values())
    starts = _starts([node.size for node in nodes])
    links = [get_args(Link).index(node.link) for node in nodes]
    plan = np.column_stack([list(boosted), links, starts[:-1], starts[1:], *columns])
    return plan, np.array([node.base for node in nodes], np.float64), nodes[0].positions


def _starts(lengths: list[int]) -> Indices:
    return np.cumsum([0, *lengths])


def _symmetric_call(boosted: Boosted, tests: dict[int, SymmetricTests]) -> Call:
    values = [boosted[at].trees.values.dense() for at in tests]
    first_tests = _starts([len(own.slots) for own in tests.values()])[:-1]
    first_leaves = _starts([len(own) for own in values])[:-1]
    planned = _planned({at: boosted[at] for at in tests}, first_tests, first_leaves)
    joined = SymmetricTests.concatenate(list(tests.values()))
    return _fill_symmetric, (*planned, np.concatenate(values), *joined)


def _traversal_call(boosted: Boosted) -> Call:
    parts = [node.trees for node in boosted.values()]
    trees = Trees.concatenate(parts)
    layout = TraversalLayout.of(trees)
    end_words = np.append(layout.roots, len(layout.nodes))[np.cumsum([len(own) for own in parts])]
    set_words = [len(layout.sets) * (len(own.set_starts) > 1) for own in parts]
    steps = [(len(own.feature) // len(own)).bit_length() for own in parts]
    planned = _planned(boosted, end_words, set_words, steps)
    return _fill_traversed, (*planned, trees.values.dense(), np.ones(len(trees)), *layout[:-1])


@kernel
def _fill_symmetric(
    outputs: Cube,
    x: Matrix,
    plan: Indices,
    bases: Vector,
    positions: Indices,
    values: Matrix,
    depths: Indices,
    slots: Indices,
    bounds: Matrix,
) -> None:
    rows, sums = np.empty((len(x), 2 * x.shape[1])), np.empty((len(x), values.shape[1]))
    for row in range(len(x)):
        read_row(rows[row], x[row])
    for member in range(len(plan)):
        own = plan[member]
        own_depths, leaves = depths[own[FIRST_TREE] : own[END_TREE]], values[own[FIRST_LEAF] :]
        own_slots, own_bounds = slots[own[FIRST_TEST] :], bounds[own[FIRST_TEST] :]
        for row in range(len(x)):
            symmetric_sums(sums[row], rows[row], own_depths, own_slots, own_bounds, leaves)
        _store(outputs[own[PLACE]], sums, bases[member], own[LINK], positions)


@kernel
def _fill_traversed(
    outputs: Cube,
    x: Matrix,
    plan: Indices,
    bases: Vector,
    positions: Indices,
    values: Matrix,
    ones: Vector,
    nodes: Uint64s,
    roots: Indices,
    sets: Uint64s,
    columns: Indices,
    column_slots: int,
) -> None:
    sums, all_present = np.empty((len(x), values.shape[1])), np.empty((0, 0), np.bool_)
    for member in range(len(plan)):
        own = plan[member]
        words, own_roots = nodes[: own[END_WORD]], roots[own[FIRST_TREE] : own[END_TREE]]
        layout = words, own_roots, sets[: own[SET_WORDS]], columns, column_slots, own[STEPS]
        traversal_sums(sums, x, values, None, ones, 1.0, all_present, *layout)
        _store(outputs[own[PLACE]], sums, bases[member], own[LINK], positions)


@inlined
def _store(outputs: Matrix, sums: Matrix, base: float, link: int, positions: Indices) -> None:
    linked = link_outputs(sums, base, link, positions, outputs.shape[1])
    for row in range(len(outputs)):
        for column in range(outputs.shape[1]):
            outputs[row, column] = linked[row, column]
