"""Each loss's gradient and hessian with respect to the margin, and their fixed-point form.

All of it is float32 in loops without branches, which the compiler turns into vector code.
"""

import math

import numpy as np

from tutti.arrays import AnyArray, Uint64s
from tutti.jit import stage
from tutti.jit.rng import hashed, randint
from tutti.jit.simd import LANES, broadcast, load, sum_of, where
from tutti.training.boosting.stages.partition import rows_of
from tutti.training.boosting.state import (
    HUBER,
    LOGISTIC,
    OUT_OF_BAG,
    QUANTILE,
    SOFTMAX,
    SQUARED_ERROR,
    Record,
    Rows,
    Rules,
)

f32 = np.float32

FIXED_POINT_SUM = 2**30
"""What the magnitudes of all rows add up to at most. Rounding adds less than 1 for each row, so no
sum over fewer than MAX_ROWS leaves its half of a cell."""
MAX_ROWS = 10**9
MAX_EXPONENT = 40
MAX_DISPERSION = 1e30
POISSON_DAMPING = 2.0
"""Counts that are mostly 0 have small hessians, with which Newton steps overshoot."""
SOFTMAX_BLOCK = 512
WEYL_STEPS = (0xC13FA9A9, 0x91E10DA5)
"""Rounding's noise starts at random, and takes these irrational steps round the 32-bit integers."""


@stage
def compute_gradients(
    rows: Rows, segment: int, loss: int, parameter: float, direction: AnyArray
) -> None:
    """Fill in a segment's gradients, and its totals of them."""
    start, stop = rows.segments[segment], rows.segments[segment + 1]
    gradients, hessians = rows.gradients[-1][start:stop], rows.hessians[-1][start:stop]
    if loss == SOFTMAX:
        for first in range(start, stop, SOFTMAX_BLOCK):
            _softmax(rows, first, min(first + SOFTMAX_BLOCK, stop), direction)
    else:
        margins, targets = rows.margins[0][start:], rows.targets[start:]
        _one_output(loss, f32(parameter), margins, targets, gradients, hessians)
    if len(rows.weights):
        weights = rows.weights[start:stop]
        for line in range(len(rows.gradients)):
            _multiply(rows.gradients[line][start:], weights)
            _multiply(rows.hessians[line][start:], weights)
    _add_up(gradients, hessians, rows.totals[segment])


@stage
def _add_up(gradients: AnyArray, hessians: AnyArray, totals: Record) -> None:
    magnitudes = squares = curvatures = zero = broadcast(f32(0))
    whole = len(gradients) // LANES * LANES
    for row in range(0, whole, LANES):
        lanes = load(gradients, row)
        magnitudes = magnitudes + where(lanes < zero, zero - lanes, lanes)
        squares, curvatures = squares + lanes * lanes, curvatures + load(hessians, row)
    magnitude, square, hessian = sum_of(magnitudes), sum_of(squares), sum_of(curvatures)
    for row in range(whole, len(gradients)):
        magnitude += abs(gradients[row])
        square += gradients[row] * gradients[row]
        hessian += hessians[row]
    totals.magnitude, totals.square, totals.hessian = magnitude, square, hessian


@stage
def _one_output(
    loss: int,
    parameter: f32,
    margins: AnyArray,
    targets: AnyArray,
    gradients: AnyArray,
    hessians: AnyArray,
) -> None:
    one = f32(1)
    if loss in (SQUARED_ERROR, HUBER):
        delta = parameter if loss == HUBER else f32(np.inf)
        for row in range(len(gradients)):
            gradients[row], hessians[row] = min(max(margins[row] - targets[row], -delta), delta), 1
    elif loss == QUANTILE:
        for row in range(len(gradients)):
            over, under = f32(margins[row] > targets[row]), f32(margins[row] < targets[row])
            gradients[row], hessians[row] = over * (one - parameter) - under * parameter, 1
    elif loss == LOGISTIC:
        for row in range(len(gradients)):
            sign = f32(2) * targets[row] - one
            odds = _exp(sign * margins[row])
            wrong = one / (one + odds)
            gradients[row], hessians[row] = -sign * wrong, odds * wrong * wrong
    else:
        low, high = one - parameter, f32(2) - parameter
        damping = f32(POISSON_DAMPING if parameter == 1 else 1)
        for row in range(len(gradients)):
            seen, expected = targets[row] * _exp(low * margins[row]), _exp(high * margins[row])
            gradients[row] = expected - seen
            hessians[row] = (high * expected - low * seen) * damping


@stage
def draw_direction(direction: AnyArray, random: Uint64s) -> None:
    """Mark a random half of the classes, for the next tree to tell from the others."""
    wanted = len(direction) // 2
    for label in range(len(direction)):
        direction[label] = randint(random, len(direction) - label) < wanted
        wanted -= int(direction[label])


@stage
def _softmax(rows: Rows, start: int, stop: int, direction: AnyArray) -> None:
    """Fill in each class's line, and the sketch: the derivatives along `direction`, of 0s and 1s.

    That is the logistic loss of the classes marked 1 against the others.
    """
    classes, count = len(rows.margins), stop - start
    targets = rows.targets[start:]
    # The sketch's own line is free until the end.
    largest = sketch = rows.gradients[classes][start:]
    total = rows.hessians[classes][start:]
    for row in range(count):
        largest[row], total[row] = -np.inf, 0
    for label in range(classes):
        margins = rows.margins[label][start:]
        for row in range(count):
            largest[row] = max(largest[row], margins[row])
    for label in range(classes):
        margins, odds = rows.margins[label][start:], rows.gradients[label][start:]
        for row in range(count):
            odds[row] = _exp(margins[row] - largest[row])
            total[row] += odds[row]
    for row in range(count):
        sketch[row], total[row] = 0, f32(1) / total[row]
    for label in range(classes):
        gradients, hessians = rows.gradients[label][start:], rows.hessians[label][start:]
        marked, own = direction[label], f32(label)
        for row in range(count):
            probability = gradients[row] * total[row]
            gradients[row] = probability - f32(targets[row] == own)
            hessians[row] = probability * max(f32(1) - probability, f32(0))
            sketch[row] += marked * probability
    for row in range(count):
        probability = sketch[row]
        sketch[row] = probability - direction[np.uint32(targets[row])]
        total[row] = probability * max(f32(1) - probability, f32(0))


@stage
def _exp(x: f32) -> f32:
    """Return exp(x) to six digits. The library's function would keep a loop from vectorising."""
    twos = min(max(x, f32(-MAX_EXPONENT)), f32(MAX_EXPONENT)) * f32(1 / math.log(2))
    whole = np.rint(twos)
    r = (twos - whole) * f32(math.log(2))
    series = f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * series))
    return f32(series * np.int32((np.int32(whole) + 127) << 23).view(f32))


@stage
def _multiply(values: AnyArray, factors: AnyArray) -> None:
    for row in range(len(factors)):
        values[row] *= factors[row]


@stage
def set_scales(totals: AnyArray, penalties: AnyArray, rules: Rules, now: Record) -> None:
    """Set what follows from a round's gradients: their fixed-point scales, and the penalty."""
    magnitude = square = hessian = 0.0
    for segment in range(len(totals)):
        magnitude += totals[segment].magnitude
        square += totals[segment].square
        hessian += totals[segment].hessian
    now.gradient_scale, now.hessian_scale = fixed_point_scale(magnitude), fixed_point_scale(hessian)
    now.dispersion = square / hessian if square < MAX_DISPERSION * hessian else MAX_DISPERSION
    if now.rounds == 0:
        now.first_square, now.first_dispersion = square, now.dispersion
    if rules.loss == LOGISTIC and square < now.first_square:
        # Labels have a dispersion near 1 however much is explained, so allow for that share.
        unexplained = square / now.first_square
        now.dispersion *= unexplained * unexplained
    # Where rare events have a clear cause, the other rows' hessians fall before the events' own
    # gradients do. That is no more noise, and a rising penalty would stall the fit.
    now.dispersion = min(now.dispersion, now.first_dispersion)
    # The splits of many classes are chosen on their sketch, which is no class's own.
    now.l2 = rules.l2 + now.dispersion * penalties[0] * (len(penalties) == 1)


@stage
def fixed_point_scale(total: float) -> float:
    """Return the greatest power of two that keeps a sum within FIXED_POINT_SUM, or else 0.

    A power of two leaves equal hessians equal, so that they count rows exactly.
    """
    if not 0 < total < np.inf:
        return 0.0
    exponent = np.float64(min(FIXED_POINT_SUM / total, 2.0**126)).view(np.int64) >> 52
    return float(np.int64(exponent << 52).view(np.float64))


@stage
def quantise(rows: Rows, segment: int, now: Record) -> None:
    """Round a segment's scaled gradients and hessians stochastically, so sums are unbiased."""
    start, stop = rows.segments[segment], rows.segments[segment + 1]
    gradients, hessians = rows.gradients[-1][start:], rows.hessians[-1][start:]
    pairs = rows.quantised[start:stop].view(np.int32)
    gradient_scale, hessian_scale = f32(now.gradient_scale), f32(now.hessian_scale)
    first, second = np.int32(hashed(~now.seed, start)), np.int32(hashed(~now.seed, ~start))
    for row in range(len(pairs) // 2):
        pairs[2 * row] = _round(hessians[row] * hessian_scale, first)
        pairs[2 * row + 1] = _round(gradients[row] * gradient_scale, second)
        first, second = np.int32(first + WEYL_STEPS[0]), np.int32(second + WEYL_STEPS[1])
    quantised, total = rows.quantised[start:stop], 0
    for row in range(len(quantised)):
        total += quantised[row]
    left_out = rows_of(rows, segment, 0, OUT_OF_BAG)
    for at in range(len(left_out)):
        total -= quantised[left_out[at]]
    rows.totals[segment].quantised = total


@stage
def _round(value: f32, noise: np.int32) -> np.int32:
    """Round up with a chance that is the value's fraction, given 32 uniform bits."""
    whole = np.floor(value)
    return np.int32(whole + f32((value - whole - f32(0.5)) * f32(2**32) > f32(noise)))
