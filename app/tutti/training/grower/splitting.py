"""Choosing the split of one node among a sample of its features."""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.training.grower.best_cut import best_cut
from tutti.training.grower.binning import BUCKETS, MISSING, Binned
from tutti.training.grower.categories import recode
from tutti.training.grower.chance import below
from tutti.training.grower.compiling import stage
from tutti.training.grower.random_cut import random_cut
from tutti.training.grower.workspace import NO_GAIN, Branch, Cut, Rules, Scratch, Span


class Split(NamedTuple):
    feature: int
    cut: Cut
    codes: AnyArray
    """What the cut applies to, for each of the node's rows."""
    constants: int
    """How many features are now known to be constant here, and so in every node below."""


@stage
def choose_split(
    branch: Branch,
    binned: Binned,
    features: Indices,
    constants: int,
    rules: Rules,
    scratch: Scratch,
) -> Split:
    """Try `rules.tries` features, and more for as long as none of them can split the node.

    `features` is shuffled in place. Constant ones gather at its front, where they stay for the
    whole subtree. They use up a try when drawn, but are not read again.

        | known constants | found constant | not yet drawn | tried |
                                           ^ constants     ^ end
    """
    best, winner, lane = Cut(NO_GAIN, 0, False, np.nan), 0, 0
    perfect = np.inf if branch.classes else branch.spread * (1 - 1e-12)
    undrawn_constants, end, tries = constants, len(features), 0
    while constants < end and best.gain < perfect and (tries < rules.tries or best.gain < 0):
        tries += 1
        at = constants + below(scratch.random, end - constants + undrawn_constants)
        if at >= end:
            undrawn_constants -= 1
            continue
        feature, codes = features[at], scratch.codes[lane, : len(branch.rows)]
        span = _gather(binned.codes[feature], branch.rows, codes)
        if _is_constant(span):
            features[at], features[constants] = features[constants], feature
            constants += 1
            continue
        end -= 1
        features[at], features[end] = features[end], feature
        cut = _try_feature(branch, binned, feature, codes, span, rules, scratch)
        if cut.gain > best.gain:
            best, winner, lane = cut, feature, 1 - lane

    codes = scratch.codes[1 - lane, : len(branch.rows)]
    if rules.exact_cuts and best.gain > 0 and not binned.levels[winner]:
        best = _look_closer(branch, codes, best, rules, scratch)
    return Split(winner, best, codes, constants)


@stage
def _gather(column: AnyArray, rows: AnyArray, codes: AnyArray) -> Span:
    for row in range(len(rows)):
        codes[row] = column[rows[row]]
    return _span_of(codes)


@stage
def _span_of(codes: AnyArray) -> Span:
    low, top, past_high = np.uint16(MISSING), np.uint16(0), np.uint16(0)
    for row in range(len(codes)):
        code = codes[row]
        # Adding 1 wraps MISSING round to 0, out of the way of the greatest value.
        low, top, past_high = min(low, code), max(top, code), max(past_high, np.uint16(code + 1))
    return Span(int(np.int64(low)), int(np.int64(past_high)) - 1, bool(top == MISSING))


@stage
def _is_constant(span: Span) -> bool:
    return span.low > span.high or (span.low == span.high and not span.gaps)


@stage
def _try_feature(
    branch: Branch,
    binned: Binned,
    feature: int,
    codes: AnyArray,
    span: Span,
    rules: Rules,
    scratch: Scratch,
) -> Cut:
    trust = 1.0
    if binned.levels[feature]:
        span, trust = recode(branch, codes, binned.levels[feature], scratch)
        if _is_constant(span):
            return Cut(NO_GAIN, 0, False, np.nan)
    if rules.random_cuts:
        bounds = binned.bounds[binned.starts[feature] : binned.starts[feature + 1]]
        cut = random_cut(branch, codes, span, bounds, rules.min_leaf, scratch)
    else:
        cut = best_cut(branch, codes, span, rules.min_leaf, scratch)
    return Cut(min(cut.gain, cut.gain * trust), cut.code, cut.missing_left, cut.drawn)


@stage
def _look_closer(branch: Branch, codes: AnyArray, cut: Cut, rules: Rules, scratch: Scratch) -> Cut:
    """Search the buckets on both sides of a cut again, with one code to a bucket."""
    span = _span_of(codes)
    if span.high - span.low < BUCKETS or cut.code >= span.high:
        return cut
    low = max(span.low, cut.code - BUCKETS // 2)
    near = Span(low, min(span.high, low + BUCKETS - 1), span.gaps)
    return best_cut(branch, codes, near, rules.min_leaf, scratch)
