"""Features that are each computed from one column: an imported model's own preprocessing.

A tree compares a scaled value with a threshold, so one rounding more or less can change its leaf.
Each feature therefore repeats its library's arithmetic step by step, and no steps are merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from tutti.arrays import Indices, Matrix, Vector
from tutti.errors import Code, TuttiError, quoted
from tutti.jit import inlined, kernel
from tutti.model.learners.layer import BlockwiseNode
from tutti.model.node import Node, in_range, require

Operation = Literal[
    "add",
    "multiply",
    "divide",
    "at_least",
    "at_most",
    "exp",
    "small_as_missing",
    "require_present",
    "require_key",
    "replace",
    "look_up",
]
ADD, MULTIPLY, DIVIDE, AT_LEAST, AT_MOST, EXP, SMALL_AS_MISSING = range(7)
REQUIRE_PRESENT, REQUIRE_KEY, REPLACE, LOOK_UP = range(7, 11)


@dataclass(frozen=True)
class Step:
    """One operation on a value.

    `replace` and `look_up` turn each of `keys`, which may be NaN, into its entry in `values`.
    `replace` keeps any other value, and `look_up` gives it `operand`.
    """

    operation: Operation
    operand: float = 0.0
    keys: tuple[float, ...] = ()
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Transform:
    """How one feature is computed: an input column, and the steps that are applied to it."""

    source: int
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True, eq=False)
class ColumnTransforms(Node):
    """Transforms as arrays. Feature `f` has the steps `step_starts[f]` to `step_starts[f + 1]`."""

    names: tuple[str, ...]
    """The input columns' names, for errors."""
    sources: Indices
    step_starts: Indices
    operations: Indices
    operands: Vector
    key_starts: Indices
    """Likewise, where each step's keys and values start."""
    keys: Vector
    values: Vector

    @classmethod
    def of(cls, names: Sequence[str], transforms: Sequence[Transform]) -> Self:
        """Pack transforms that read the columns called `names`."""
        steps = [step for transform in transforms for step in transform.steps]
        pairs = [pair for step in steps for pair in zip(step.keys, step.values, strict=True)]
        return cls(
            tuple(names),
            np.array([transform.source for transform in transforms], np.int64),
            np.cumsum([0, *(len(transform.steps) for transform in transforms)]),
            np.array([get_args(Operation).index(step.operation) for step in steps], np.int64),
            np.array([step.operand for step in steps], np.float64),
            np.cumsum([0, *(len(step.keys) for step in steps)]),
            np.array([key for key, _ in pairs], np.float64),
            np.array([value for _, value in pairs], np.float64),
        )

    def predict(self, x: Matrix) -> Matrix:
        steps = self.step_starts, self.operations, self.operands
        features, refused = _transform(
            x, self.sources, *steps, self.key_starts, self.keys, self.values
        )
        if refused >= 0:
            raise TuttiError(
                Code.INVALID_VALUE,
                f"Column {quoted(self.names[refused])} holds a missing value or an unseen level, "
                "which this imported model refuses, as its own library does. Send a value of the "
                "kind that it was fitted on.",
            )
        return features

    def validate(self, width: int) -> int:
        require(len(self.names) == width and in_range(self.sources, width), "input columns exist")
        require(len(self.operands) == len(self.operations), "each step has an operand")
        require(len(self.keys) == len(self.values), "each key has a value")
        for starts, owners, items in (
            (self.step_starts, self.sources, self.operations),
            (self.key_starts, self.operations, self.keys),
        ):
            require(len(starts) == len(owners) + 1, "each run of steps or keys has a start")
            require(in_range(starts, len(items) + 1), "steps and keys exist")
        return len(self.sources)


@dataclass(frozen=True, eq=False)
class Preprocessed(BlockwiseNode):
    """A node that reads transformed columns. They can be very wide, so it works in blocks."""

    before: ColumnTransforms
    after: Node

    def _predict_block(self, x: Matrix) -> Matrix:
        return self.after.predict(self.before.predict(x))

    def _block_width(self) -> int:
        # Understated, because trees are much faster on a thousand rows than on those of a cache.
        return max(64, len(self.before.sources) // 32)

    def validate(self, width: int) -> int:
        return self.after.validate(self.before.validate(width))


@kernel
def _transform(
    x: Matrix,
    sources: Indices,
    step_starts: Indices,
    operations: Indices,
    operands: Vector,
    key_starts: Indices,
    keys: Vector,
    values: Vector,
) -> tuple[Matrix, int]:
    """Return the features, and a column that holds a refused value, or else -1."""
    out = np.empty((len(x), len(sources)))
    for row in range(len(x)):
        for feature in range(len(sources)):
            value = x[row, sources[feature]]
            for step in range(step_starts[feature], step_starts[feature + 1]):
                operation = operations[step]
                key = _find(value, keys, key_starts[step], key_starts[step + 1])
                if (operation == REQUIRE_KEY and key < 0) or (
                    operation == REQUIRE_PRESENT and np.isnan(value)
                ):
                    return out, sources[feature]
                value = values[key] if key >= 0 else _apply(operation, value, operands[step])
            out[row, feature] = value
    return out, -1


@inlined
def _find(value: float, keys: Vector, start: int, stop: int) -> int:
    for at in range(start, stop):
        if keys[at] == value or (np.isnan(keys[at]) and np.isnan(value)):
            return at
    return -1


@inlined
def _apply(operation: int, value: float, operand: float) -> float:
    """Return a step's result for a value that is none of its keys. Arithmetic keeps NaN."""
    if operation == ADD:
        return value + operand
    if operation == MULTIPLY:
        return value * operand
    if operation == DIVIDE:
        return value / operand
    if operation == EXP:
        return float(np.exp(value))
    if operation == SMALL_AS_MISSING and abs(value) <= operand:
        return np.nan
    clipped = (operation == AT_LEAST and value < operand) or (
        operation == AT_MOST and value > operand
    )
    return operand if clipped or operation == LOOK_UP else value
