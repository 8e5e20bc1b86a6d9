"""One cut drawn evenly between a feature's least and greatest value in a node: extra trees."""

import numpy as np

from tutti.arrays import AnyArray, Matrix
from tutti.training.grower.best_cut import gain_of
from tutti.training.grower.binning import HIGH, LOW, MISSING
from tutti.training.grower.chance import below, uniform
from tutti.training.grower.compiling import stage
from tutti.training.grower.workspace import NO_GAIN, Branch, Cut, Scratch, Span


@stage
def random_cut(
    branch: Branch, codes: AnyArray, span: Span, bounds: Matrix, min_leaf: int, scratch: Scratch
) -> Cut:
    """`bounds` are the feature's own. A category has none, and is cut evenly among its codes."""
    drawn, missing_left = np.nan, span.gaps and uniform(scratch.random) < 0.5
    if span.low == span.high or (span.gaps and uniform(scratch.random) < 0.25):
        code, missing_left = MISSING - 1, False
    elif len(bounds):
        share = uniform(scratch.random)
        drawn = bounds[span.low, LOW] * (1 - share) + bounds[span.high, HIGH] * share
        code = _code_of(drawn, span, bounds)
    else:
        code = span.low + below(scratch.random, span.high - span.low)

    cut = Cut(NO_GAIN, code, missing_left, drawn)
    if min_leaf > 1 and not min_leaf <= count_left(codes, cut) <= len(codes) - min_leaf:
        return cut
    if branch.classes:
        return Cut(_class_gain(branch, codes, cut, scratch), code, missing_left, drawn)
    return Cut(_deviation_gain(branch, codes, cut), code, missing_left, drawn)


@stage
def goes_left(code: np.uint16, cut: Cut) -> bool:
    # Adding 1 wraps MISSING round to 0, below every other code.
    lift = np.uint16(cut.missing_left)
    return bool(np.uint16(code + lift) <= np.uint16(np.uint16(cut.code) + lift))


@stage
def count_left(codes: AnyArray, cut: Cut) -> int:
    count = 0
    for row in range(len(codes)):
        count += goes_left(codes[row], cut)
    return count


@stage
def _code_of(value: float, span: Span, bounds: Matrix) -> int:
    """The last code, short of the span's end, whose values begin at or before `value`."""
    code, choices = np.uint64(span.low), np.uint64(span.high - span.low)
    while choices > 1:
        half = choices >> np.uint64(1)
        code += half * np.uint64(bounds[code + half, LOW] <= value)
        choices -= half
    return int(np.int64(code))


@stage
def _deviation_gain(branch: Branch, codes: AnyArray, cut: Cut) -> float:
    weight = moment = 0.0
    for row in range(len(codes)):
        left = np.float64(goes_left(codes[row], cut))
        weight += left * branch.weights[row]
        moment += left * branch.moments[row]
    excess = moment - weight * branch.mean
    return gain_of(branch, excess * excess, weight)


@stage
def _class_gain(branch: Branch, codes: AnyArray, cut: Cut, scratch: Scratch) -> float:
    for slot in range(branch.classes):
        scratch.left[slot] = 0.0
    weight = squares = 0.0
    for row in range(len(codes)):
        moved = np.float64(goes_left(codes[row], cut)) * branch.weights[row]
        scratch.left[scratch.slots[row]] += moved
        weight += moved
    for slot in range(branch.classes):
        excess = scratch.left[slot] - weight * scratch.shares[slot]
        squares += excess * excess
    return gain_of(branch, squares, weight)
