"""The gain of a split: how much a Newton step on each side lowers the loss, beyond one on both.

With `a` and `b` the sides' hessians plus the L2 penalty, and G the node's gradient, the textbook
`left² / a + right² / b - G² / (H + l2)` is rearranged as

    (left - a G / (a + b))² (a + b) / (a b) + a constant

which has one division, and subtracts no large terms, so that float32 is enough. All is in the
histogram's fixed-point units.
"""

from typing import NamedTuple

import numpy as np

from tutti.jit import stage
from tutti.training.boosting.state import Record, Rules

f32 = np.float32

MIN_HESSIAN = 1e-3
MAX_PENALTY = 1e15
"""In fixed-point units. It is as good as infinite, and keeps products within float32."""
ROUNDING_GAIN = 8.0
"""Stochastic rounding alone makes gains of up to about this, over the mean hessian of a row."""


class Terms(NamedTuple):
    """A copy of a TERMS record, which the compiler can keep in registers throughout a loop."""

    hessian: np.int32
    min_hessian: np.int32
    l2: f32
    both: f32
    mean: f32
    constant: f32


@stage
def halves(cell: int) -> tuple[np.int32, np.int32]:
    """Return a histogram cell's gradient and hessian."""
    return np.int32(cell >> 32), np.int32(cell)


@stage
def set_terms(terms: Record, node: Record, rules: Rules, extra_l2: float, now: Record) -> None:
    """Work out what the gains of a node's splits share. Only its children pay `extra_l2`."""
    gradient, hessian = halves(node.total)
    positive = max(float(hessian), 1.0)
    row_hessian = positive / max(node.rows, 1)
    least = max((rules.min_leaf - 0.5) * row_hessian, MIN_HESSIAN * now.hessian_scale, 0.5)
    own = positive + min(now.l2 * now.hessian_scale, MAX_PENALTY)
    l2 = min((now.l2 + extra_l2) * now.hessian_scale, MAX_PENALTY)
    both = positive + 2 * l2
    constant = float(gradient) ** 2 * (1 / both - 1 / own) - ROUNDING_GAIN / row_hessian
    terms.gradient, terms.hessian, terms.row_hessian = gradient, hessian, row_hessian
    terms.min_hessian, terms.l2, terms.both, terms.mean = (
        np.ceil(min(least, 2**31 - 1)),
        l2,
        both,
        gradient / both,
    )
    terms.lower, terms.upper = node.lower, node.upper
    terms.bounded = node.lower > -np.inf or node.upper < np.inf
    terms.constant = constant + _forgone(f32(gradient), f32(own), terms.lower, terms.upper)


@stage
def free_gain(gradient: np.int32, hessian: np.int32, terms: Terms) -> f32:
    """Return the gain of a split with that left side, or 0 if a side is too small."""
    other = np.int32(terms.hessian - hessian)
    a, b = f32(hessian) + terms.l2, f32(other) + terms.l2
    excess = f32(gradient) - a * terms.mean
    gain = excess * excess * terms.both / (a * b) + terms.constant
    return gain if min(hessian, other) >= terms.min_hessian else f32(0)


@stage
def terms_of(parent: Record) -> Terms:
    """Return the part of a record that `free_gain` needs."""
    return Terms(
        parent.hessian, parent.min_hessian, parent.l2, parent.both, parent.mean, parent.constant
    )


@stage
def bounded_gain(gradient: np.int32, hessian: np.int32, parent: Record, monotone: f32) -> f32:
    """Return the gain with both values within the node's bounds, or 0 if they go the wrong way."""
    left, right = f32(gradient), parent.gradient - f32(gradient)
    a, b = f32(hessian) + parent.l2, f32(np.int32(parent.hessian - hessian)) + parent.l2
    gain = free_gain(gradient, hessian, terms_of(parent))
    gain -= _forgone(left, a, parent.lower, parent.upper)
    gain -= _forgone(right, b, parent.lower, parent.upper)
    return gain if ((left * b - right * a) * monotone >= 0) & (gain > 0) else f32(0)


@stage
def _forgone(gradient: f32, hessian: f32, lower: f32, upper: f32) -> f32:
    """Return the gain that is lost by clipping a Newton step to its bounds."""
    step = -gradient / hessian
    clipped = step - min(max(step, lower), upper)
    return f32(hessian * clipped * clipped)


@stage
def beats(gain: f32, feature: int, best: Record) -> bool:
    """Whether a gain is the better. The earlier feature wins a tie, whichever thread had it."""
    return bool(gain > best.gain or (gain == best.gain > 0 and feature < best.feature))
