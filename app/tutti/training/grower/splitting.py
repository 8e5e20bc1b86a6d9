"""Chooses the split of one node among a random sample of its features."""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices
from tutti.jit import stage
from tutti.jit.rng import randint
from tutti.jit.simd import LANES
from tutti.training.grower.binning import BUCKETS, MISSING, BinnedFeatures
from tutti.training.grower.block_search import block_cut, search_block
from tutti.training.grower.categories import recode_levels
from tutti.training.grower.histogram import histogram_cut
from tutti.training.grower.workspace import (
    NO_GAIN,
    CodeRange,
    Cut,
    GrowthOptions,
    NodeStats,
    Scratch,
)

# A node is scattered if it has under one in so many rows, of a table that the cache cannot hold.
# Each row then costs a cache line, which serves the other features too if it is read by row.
SCATTERED = 64
CACHED_ROWS = 2**17


class Split(NamedTuple):
    """The best cut of a node, and the feature that it applies to."""

    feature: int
    cut: Cut
    codes: AnyArray
    """What the cut applies to, for each of the node's rows."""
    constants: int
    """How many features are now known to be constant here, and so in every node below."""


@stage
def goes_left(code: np.uint16, cut: Cut) -> bool:
    """Return whether `cut` sends a row with this code left."""
    # Adding 1 wraps MISSING round to 0, below every other code.
    wrap = np.uint16(cut.missing_left)
    return bool(np.uint16(code + wrap) <= np.uint16(np.uint16(cut.code) + wrap))


@stage
def choose_split(
    node: NodeStats,
    binned: BinnedFeatures,
    features: Indices,
    constants: int,
    options: GrowthOptions,
    scratch: Scratch,
) -> Split:
    """Return the best split among `options.tries` features, or among more while none can split.

    `features` is shuffled in place. Constant ones gather at its front, where they stay for the
    whole subtree. They use up a try when drawn, but are not read again.

        | known constants | found constant | not yet drawn | tried |
                                           ^ constants     ^ end
    """
    best, winner, buffer = Cut(NO_GAIN, 0, False), 0, 0
    by_block, blocks = len(node.rows) <= options.block_rows, scratch.blocks
    scattered = binned.codes.shape[1] > max(CACHED_ROWS, SCATTERED * len(node.rows))
    perfect = np.inf if node.classes else node.impurity * (1 - 1e-6)
    undrawn_constants, end, tries = constants, len(features), 0
    while constants < end and best.gain < perfect and (tries < options.tries or best.gain < 0):
        tries += 1
        at = constants + randint(scratch.random, end - constants + undrawn_constants)
        if at >= end:
            undrawn_constants -= 1
            continue
        feature = features[at]
        if by_block and not binned.levels[feature]:
            block = feature // LANES
            if blocks.done[block] != node.node_id:
                blocks.done[block] = node.node_id
                search_block(node, binned, block * LANES, options, scratch)
            cut = block_cut(node, feature, blocks)
        else:
            codes = scratch.codes[buffer, : len(node.rows)]
            _gather(binned, feature, node.rows, scattered, codes)
            span = _span_of(codes)
            if _is_constant(span):
                features[at], features[constants] = features[constants], feature
                constants += 1
                continue
            cut = _try_codes(node, codes, span, binned.levels[feature], options, scratch)
            buffer ^= cut.gain > best.gain
        end -= 1
        features[at], features[end] = features[end], feature
        winner = feature if cut.gain > best.gain else winner
        best = cut if cut.gain > best.gain else best

    codes = scratch.codes[1 - buffer, : len(node.rows)]
    if best.gain >= 0 and not binned.levels[winner]:
        if by_block:
            _gather(binned, winner, node.rows, True, codes)
        elif options.exact_cuts:
            best = _refine_cut(node, codes, best, options, scratch)
    return Split(winner, best, codes, constants)


@stage
def _gather(
    binned: BinnedFeatures, feature: int, rows: AnyArray, by_row: bool, codes: AnyArray
) -> None:
    """Copy one feature's codes for `rows` into `codes`."""
    column, stride = binned.codes[feature], np.uint64(1)
    if by_row:
        column, stride = binned.by_row[feature:], np.uint64(len(binned.columns))
    for row in range(len(rows)):
        codes[row] = column[rows[row] * stride]


@stage
def _span_of(codes: AnyArray) -> CodeRange:
    low, top, past_high = np.uint16(MISSING), np.uint16(0), np.uint16(0)
    for row in range(len(codes)):
        code = codes[row]
        # Adding 1 wraps MISSING round to 0, out of the way of the greatest value.
        low, top, past_high = min(low, code), max(top, code), max(past_high, np.uint16(code + 1))
    return CodeRange(int(np.int64(low)), int(np.int64(past_high)) - 1, bool(top == MISSING))


@stage
def _is_constant(span: CodeRange) -> bool:
    return span.low > span.high or (span.low == span.high and not span.has_missing)


@stage
def _try_codes(
    node: NodeStats,
    codes: AnyArray,
    span: CodeRange,
    levels: int,
    options: GrowthOptions,
    scratch: Scratch,
) -> Cut:
    """Return one feature's best cut. A category's levels are recoded in place first."""
    credit = 1.0
    if levels:
        span, credit = recode_levels(node, codes, levels, scratch)
        if _is_constant(span):
            return Cut(NO_GAIN, 0, False)
    cut = histogram_cut(node, codes, span, options, scratch)
    return Cut(min(cut.gain, cut.gain * credit), cut.code, cut.missing_left)


@stage
def _refine_cut(
    node: NodeStats, codes: AnyArray, cut: Cut, options: GrowthOptions, scratch: Scratch
) -> Cut:
    """Search the buckets on both sides of a cut again, with one code to a bucket."""
    span = _span_of(codes)
    if span.high - span.low < BUCKETS or cut.code >= span.high:
        return cut
    low = max(span.low, cut.code - BUCKETS // 2)
    near = CodeRange(low, min(span.high, low + BUCKETS - 1), span.has_missing)
    return histogram_cut(node, codes, near, options, scratch)
