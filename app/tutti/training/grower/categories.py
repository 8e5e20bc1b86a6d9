"""Splits on a category: within a node, each level is recoded by its mean target.

For two classes or regression, the best set of levels is then a cut among the codes (Fisher, 1958).
With more classes the levels are ordered by their share of the pivot's class, which differs from
node to node.

Levels that are ordered by the very targets they are evaluated on always look good: an identifier
would split any node perfectly. So an analysis of variance says how much of the difference between
the levels is more than chance, and the cut is credited with only that share of its gain.
"""

import numpy as np

from tutti.arrays import AnyArray, Matrix
from tutti.jit import stage
from tutti.training.grower.binning import BUCKETS, MISSING
from tutti.training.grower.workspace import CodeRange, NodeStats, Scratch

WEIGHT, MOMENT, SQUARED_WEIGHT = 0, 1, 2

# A category with more levels must show a significant effect, and its rare levels count as missing.
MANY_LEVELS = 32
# Weighted rows count for less than their number, so two of them come to between 1 and 2.
SEEN_TWICE = 1.5
ENOUGH_ROWS = 10.0


@stage
def recode_levels(
    node: NodeStats, codes: AnyArray, levels: int, scratch: Scratch
) -> tuple[CodeRange, float]:
    """Replace the levels in `codes` by ordered codes. Return their range, and the gain's credit."""
    sums, missing = scratch.level_sums, np.uint16(levels)
    seen = scratch.levels_seen[: _sum_levels(node, codes, missing, scratch)]
    between, expected, noise = _analyse_variance(node, seen, sums)
    degrees = len(seen) - 1
    # Two levels leave no order to choose, so one degree of freedom is as free as a number's cut.
    credit = max(0.0, 1 - expected * (degrees - 1) / degrees / between) if between > 0 else 0.0

    min_rows = 0.0
    if levels > MANY_LEVELS:
        significant = between > expected * (1 + 2 * np.sqrt(2 / degrees))
        # With fewer rows than this, a level's mean is more noise than effect.
        needed = noise * node.weight / (between - expected)
        min_rows = min(max(needed, SEEN_TWICE), ENOUGH_ROWS) if significant else np.inf

    span = _code_levels(seen, missing, min_rows, scratch)
    for row in range(len(codes)):
        codes[row] = scratch.level_codes[min(codes[row], missing)]
    for at in range(len(seen)):
        level = seen[at]
        sums[level, WEIGHT] = sums[level, MOMENT] = sums[level, SQUARED_WEIGHT] = 0.0
    return span, credit


@stage
def _sum_levels(node: NodeStats, codes: AnyArray, missing: np.uint16, scratch: Scratch) -> int:
    """Fill `level_sums` and `levels_seen`, and count the levels. Missing is one of them."""
    sums, count = scratch.level_sums, np.uint64(0)
    for row in range(len(codes)):
        level, weight = min(codes[row], missing), node.weights[row]
        scratch.levels_seen[count] = level
        count += np.uint64(sums[level, WEIGHT] == 0)
        sums[level, WEIGHT] += weight
        sums[level, MOMENT] += scratch.moments[row]
        sums[level, SQUARED_WEIGHT] += weight * weight
    return int(np.int64(count))


@stage
def _analyse_variance(node: NodeStats, seen: AnyArray, sums: Matrix) -> tuple[float, float, float]:
    """Return the sum of squares between levels, its value by chance, and the variance within."""
    between = absorbed = squared_weight = 0.0
    for at in range(len(seen)):
        level = seen[at]
        excess = sums[level, MOMENT] - sums[level, WEIGHT] * node.mean
        between += excess * excess / sums[level, WEIGHT]
        absorbed += sums[level, SQUARED_WEIGHT] / sums[level, WEIGHT]
        squared_weight += sums[level, SQUARED_WEIGHT]
    # A prior of one row with the node's own variance keeps one-row levels from looking noiseless.
    row_weight = squared_weight / node.weight
    prior = node.impurity * row_weight / max(node.weight - row_weight, row_weight * 1e-9)
    within = max(node.impurity - between, 0.0)
    noise = (within + prior) / (max(node.weight - absorbed, 0.0) + row_weight)
    return between, noise * max(absorbed - row_weight, 0.0), noise


@stage
def _code_levels(
    seen: AnyArray, missing: np.uint16, min_rows: float, scratch: Scratch
) -> CodeRange:
    """Fill `level_codes` in proportion to the levels' means. Rare levels count as missing."""
    sums, codes = scratch.level_sums, scratch.level_codes
    least, greatest, has_missing = np.inf, -np.inf, False
    for at in range(len(seen)):
        level = seen[at]
        rows = sums[level, WEIGHT] * sums[level, WEIGHT] / sums[level, SQUARED_WEIGHT]
        if level == missing or rows < min_rows:
            codes[level], has_missing = MISSING, True
        else:
            mean = sums[level, MOMENT] / sums[level, WEIGHT]
            codes[level], least, greatest = 0, min(least, mean), max(greatest, mean)

    low, high = MISSING, -1
    for at in range(len(seen)):
        level = seen[at]
        if codes[level] != MISSING:
            # Levels with equal means may yet differ further down, as in XOR: any order will do.
            code = at % BUCKETS
            if greatest > least:
                place = (sums[level, MOMENT] / sums[level, WEIGHT] - least) / (greatest - least)
                code = int(place * (BUCKETS - 1) + 0.5)
            codes[level], low, high = code, min(low, code), max(high, code)
    return CodeRange(low, high, has_missing)
