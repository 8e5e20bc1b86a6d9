"""A category as a number: within a node, each level is recoded by its mean deviation.

For two classes or a value, the best set of levels is then a cut (Fisher, 1958). With more classes
the levels are ordered by their share of the pivot's class, which differs from node to node.

Levels that are ordered by the very targets they are scored on always look good: an identifier
would split any node perfectly. So an analysis of variance says how much of the difference between
the levels is more than chance, and the cut's gain is trusted that far.
"""

import numpy as np

from tutti.arrays import AnyArray, Matrix
from tutti.jit import stage
from tutti.training.grower.binning import BUCKETS, MISSING
from tutti.training.grower.workspace import CodeRange, NodeStats, Scratch

WEIGHT, MOMENT, SQUARED_WEIGHT = 0, 1, 2

# A category with more levels must show a significant effect, and its thin levels count as missing.
MANY_LEVELS = 32
# Weighted rows count for less than their number, so two of them come to between 1 and 2.
SEEN_TWICE = 1.5
ENOUGH_ROWS = 10.0


@stage
def recode_levels(
    branch: NodeStats, codes: AnyArray, levels: int, scratch: Scratch
) -> tuple[CodeRange, float]:
    """Replace levels by codes. Gives their span, and the share of a gain that can be trusted."""
    sums, missing = scratch.level_sums, np.uint16(levels)
    seen = scratch.levels_seen[: _sum_levels(branch, codes, missing, scratch)]
    between, chance, noise = _analyse_variance(branch, seen, sums)
    freedom = len(seen) - 1
    # Two levels leave no order to choose, so one degree of freedom is as free as a number's cut.
    trust = max(0.0, 1 - chance * (freedom - 1) / freedom / between) if between > 0 else 0.0

    least_rows = 0.0
    if levels > MANY_LEVELS:
        significant = between > chance * (1 + 2 * np.sqrt(2 / freedom))
        # With fewer rows than this, a level's mean is more noise than effect.
        needed = noise * branch.weight / (between - chance)
        least_rows = min(max(needed, SEEN_TWICE), ENOUGH_ROWS) if significant else np.inf

    span = _code_levels(seen, missing, least_rows, scratch)
    for row in range(len(codes)):
        codes[row] = scratch.level_codes[min(codes[row], missing)]
    for at in range(len(seen)):
        level = seen[at]
        sums[level, WEIGHT] = sums[level, MOMENT] = sums[level, SQUARED_WEIGHT] = 0.0
    return span, trust


@stage
def _sum_levels(branch: NodeStats, codes: AnyArray, missing: np.uint16, scratch: Scratch) -> int:
    """Fill `level_sums` and `levels_seen`, and count the levels. Missing is one of them."""
    sums, count = scratch.level_sums, np.uint64(0)
    for row in range(len(codes)):
        level, weight = min(codes[row], missing), branch.weights[row]
        scratch.levels_seen[count] = level
        count += np.uint64(sums[level, WEIGHT] == 0)
        sums[level, WEIGHT] += weight
        sums[level, MOMENT] += scratch.moments[row]
        sums[level, SQUARED_WEIGHT] += weight * weight
    return int(np.int64(count))


@stage
def _analyse_variance(
    branch: NodeStats, seen: AnyArray, sums: Matrix
) -> tuple[float, float, float]:
    """The sum of squares between levels, what chance would make it, and the variance within."""
    between = spent = squared_weight = 0.0
    for at in range(len(seen)):
        level = seen[at]
        excess = sums[level, MOMENT] - sums[level, WEIGHT] * branch.mean
        between += excess * excess / sums[level, WEIGHT]
        spent += sums[level, SQUARED_WEIGHT] / sums[level, WEIGHT]
        squared_weight += sums[level, SQUARED_WEIGHT]
    # One imagined row with the node's own variance keeps levels of one row from looking noiseless.
    row_weight = squared_weight / branch.weight
    imagined = branch.spread * row_weight / max(branch.weight - row_weight, row_weight * 1e-9)
    within = max(branch.spread - between, 0.0)
    noise = (within + imagined) / (max(branch.weight - spent, 0.0) + row_weight)
    return between, noise * max(spent - row_weight, 0.0), noise


@stage
def _code_levels(
    seen: AnyArray, missing: np.uint16, least_rows: float, scratch: Scratch
) -> CodeRange:
    sums, codes = scratch.level_sums, scratch.level_codes
    least, greatest, gaps = np.inf, -np.inf, False
    for at in range(len(seen)):
        level = seen[at]
        rows = sums[level, WEIGHT] * sums[level, WEIGHT] / sums[level, SQUARED_WEIGHT]
        if level == missing or rows < least_rows:
            codes[level], gaps = MISSING, True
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
    return CodeRange(low, high, gaps)
