"""Finds cuts for a block of 32 neighbouring features at once, one feature to a SIMD lane.

            lane 0  lane 1  . . .  lane 31
    row     code    code           code       one load, as `Binned.by_row` lies in memory
    cuts    code    code           code       one comparison says where the row goes in each

One pass over a node's rows evaluates one cut of every feature. That is all that extra trees need,
and in a small node it is cheaper to try each row's own codes as the cuts than to fill histograms.
Sums are float32, since they only choose among cuts. Lanes past the last feature are never read.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray
from tutti.jit import stage
from tutti.jit.rng import randint
from tutti.jit.simd import LANES, Lanes, any_of, broadcast, load, multiply_high, store, where
from tutti.training.grower.binning import MISSING, BinnedFeatures
from tutti.training.grower.workspace import (
    NO_GAIN,
    BlockScratch,
    Cut,
    GrowthOptions,
    NodeStats,
    Scratch,
)

QUARTER = 2**14


class Block(NamedTuple):
    """Where a block's codes lie, and each feature's range of them within the node."""

    table: AnyArray
    """`by_row`, from the block's first feature onwards."""
    stride: int
    low: Lanes
    high: Lanes
    has_missing: Lanes


class Cuts(NamedTuple):
    """One cut for each feature of a block."""

    gain: Lanes
    code: Lanes
    wrap: Lanes
    """1 where missing values go left: adding it wraps MISSING round to 0."""
    left_share: Lanes


@stage
def block_cut(node: NodeStats, feature: int, blocks: BlockScratch) -> Cut:
    """Return the cut that `search_block` found for one of its features."""
    at = np.uint64(feature)
    gain = blocks.gains[at] * node.impurity if blocks.gains[at] >= 0 else NO_GAIN
    return Cut(gain, int(np.int64(blocks.codes[at])), bool(blocks.missing_left[at]))


@stage
def search_block(
    node: NodeStats, binned: BinnedFeatures, first: int, options: GrowthOptions, scratch: Scratch
) -> None:
    """Find a cut for each of the LANES features from `first`, and store it in `scratch.blocks`."""
    block = _load_block(node, binned.by_row[first:], len(binned.columns))
    none, one = _codes(0), _codes(1)
    best = Cuts(_floats(NO_GAIN), none, none, _floats(0))
    trials = 1 if options.random_cuts else len(node.rows) * (1 + any_of(block.has_missing))
    for trial in range(trials):
        if options.random_cuts:
            code, wrap = _random_cuts(block, scratch)
        else:
            missing_left = trial >= len(node.rows)
            code = _row(node, block, trial - missing_left * len(node.rows))
            wrap = _codes(missing_left)
        cuts = _evaluate_cuts(node, block, code, wrap, options.min_leaf, scratch)
        better = best.gain < cuts.gain
        best = Cuts(
            where(better, cuts.gain, best.gain),
            where(better, cuts.code, best.code),
            where(better, cuts.wrap, best.wrap),
            where(better, cuts.left_share, best.left_share),
        )
    heavier = where(_floats(0.5) < best.left_share, one, none)
    blocks = scratch.blocks
    store(blocks.gains, first, best.gain)
    store(blocks.codes, first, where(best.code == block.high, _codes(MISSING - 1), best.code))
    store(blocks.missing_left, first, where(block.has_missing, best.wrap, heavier))


@stage
def _load_block(node: NodeStats, table: AnyArray, stride: int) -> Block:
    low, top, past_high = _codes(MISSING), _codes(0), _codes(0)
    for row in range(len(node.rows)):
        codes = load(table, node.rows[row] * stride)
        low, top = where(codes < low, codes, low), _maximum(top, codes)
        past_high = _maximum(past_high, codes + _codes(1))
    return Block(table, stride, low, past_high - _codes(1), top == _codes(MISSING))


@stage
def _random_cuts(block: Block, scratch: Scratch) -> tuple[Lanes, Lanes]:
    """Draw cuts uniformly. With missing values, one in four parts them from all the rest."""
    random_bits = scratch.blocks.random_bits
    start = randint(scratch.random, len(random_bits) - 2 * LANES)
    code = block.low + multiply_high(block.high - block.low, load(random_bits, start))
    coin = load(random_bits, start + LANES)
    apart = block.has_missing & ((coin < _codes(QUARTER)) | (block.low == block.high))
    wrap = where(apart | (coin < _codes(QUARTER * 5 // 2)), _codes(0), _codes(1))
    return where(apart, block.high, code), wrap


@stage
def _evaluate_cuts(
    node: NodeStats, block: Block, code: Lanes, wrap: Lanes, min_leaf: int, scratch: Scratch
) -> Cuts:
    """Return the cuts with their gains, as shares of the node's impurity."""
    past = code + wrap + _codes(1)
    if node.classes:
        share, squares = _sum_classes(node, block, past, wrap, scratch)
    else:
        share, squares = _sum_deviations(node, block, past, wrap, scratch.blocks)
    least = _floats(1e-7)
    gain = squares / (_maximum(share, least) * _maximum(_floats(1) - share, least))
    gain = _maximum(_floats(0), gain)

    only_missing_right = block.has_missing & (wrap == _codes(0)) & (code < _codes(MISSING))
    allowed = (code < block.high) | only_missing_right
    if min_leaf > 1:
        rows = _count_left(node, block, past, wrap)
        allowed = allowed & (_floats(min_leaf) <= rows)
        allowed = allowed & (rows <= _floats(len(node.rows) - min_leaf))
    return Cuts(where(allowed, gain, _floats(NO_GAIN)), code, wrap, share)


@stage
def _sum_deviations(
    node: NodeStats, block: Block, past: Lanes, wrap: Lanes, blocks: BlockScratch
) -> tuple[Lanes, Lanes]:
    """Return the left side's share of the weight, and the square of its scaled excess."""
    weight = moment = _floats(0)
    for row in range(len(node.rows)):
        left = _row(node, block, row) + wrap < past
        weight = where(left, weight + broadcast(blocks.weights[row]), weight)
        moment = where(left, moment + broadcast(blocks.moments[row]), moment)
    excess = (moment - weight * _floats(node.mean)) * _scale(node)
    return weight * _floats(1 / node.weight), excess * excess


@stage
def _sum_classes(
    node: NodeStats, block: Block, past: Lanes, wrap: Lanes, scratch: Scratch
) -> tuple[Lanes, Lanes]:
    """Do as `_sum_deviations` does, summed over more than two classes."""
    blocks = scratch.blocks
    weight = squares = _floats(0)
    for row in range(len(node.rows)):
        left = _row(node, block, row) + wrap < past
        moved, at = (
            where(left, broadcast(blocks.weights[row]), _floats(0)),
            scratch.slots[row] * LANES,
        )
        weight = weight + moved
        store(blocks.by_class, at, load(blocks.by_class, at) + moved)
    for slot in range(node.classes):
        excess = load(blocks.by_class, slot * LANES) - weight * _floats(scratch.shares[slot])
        excess = excess * _scale(node)
        squares = squares + excess * excess
        store(blocks.by_class, slot * LANES, _floats(0))
    return weight * _floats(1 / node.weight), squares


@stage
def _count_left(node: NodeStats, block: Block, past: Lanes, wrap: Lanes) -> Lanes:
    count = _floats(0)
    for row in range(len(node.rows)):
        count = where(_row(node, block, row) + wrap < past, count + _floats(1), count)
    return count


@stage
def _scale(node: NodeStats) -> Lanes:
    return _floats(min(1 / np.sqrt(node.impurity * node.weight), 1e30))


@stage
def _row(node: NodeStats, block: Block, row: int) -> Lanes:
    return load(block.table, node.rows[row] * block.stride)


@stage
def _maximum(first: Lanes, second: Lanes) -> Lanes:
    return where(first < second, second, first)


@stage
def _codes(value: int) -> Lanes:
    return broadcast(np.uint16(value))


@stage
def _floats(value: float) -> Lanes:
    return broadcast(np.float32(value))
