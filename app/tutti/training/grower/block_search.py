"""Cuts for a block of 32 neighbouring features at once, a feature to a lane.

            lane 0  lane 1  . . .  lane 31
    row     code    code           code       one load, as `Binned.by_row` lies in memory
    cuts    code    code           code       one comparison says where the row goes in each

A pass over a node's rows scores one cut of every feature. That is all that extra trees need, and in
a small node it is cheaper to try each row's own codes as the cuts than to fill histograms. Sums are
float32, since they only choose among cuts. Lanes past the last feature hold noise and are not read.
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
    table: AnyArray
    """`by_row`, from the block's first feature onwards."""
    stride: int
    low: Lanes
    high: Lanes
    gaps: Lanes


class Cuts(NamedTuple):
    gain: Lanes
    code: Lanes
    lift: Lanes
    """1 where missing values go left: adding it wraps MISSING round to 0."""
    left_share: Lanes


@stage
def block_cut(branch: NodeStats, feature: int, sweep: BlockScratch) -> Cut:
    """The cut that `sweep_block` has left for one of its features."""
    at = np.uint64(feature)
    gain = sweep.gains[at] * branch.spread if sweep.gains[at] >= 0 else NO_GAIN
    return Cut(gain, int(np.int64(sweep.codes[at])), bool(sweep.missing_left[at]))


@stage
def search_block(
    branch: NodeStats, binned: BinnedFeatures, first: int, rules: GrowthOptions, scratch: Scratch
) -> None:
    block = _open(branch, binned.by_row[first:], len(binned.columns))
    none, one = _codes(0), _codes(1)
    best = Cuts(_floats(NO_GAIN), none, none, _floats(0))
    trials = 1 if rules.random_cuts else len(branch.rows) * (1 + any_of(block.gaps))
    for trial in range(trials):
        if rules.random_cuts:
            code, lift = _draw(block, scratch)
        else:
            missing_left = trial >= len(branch.rows)
            code = _row(branch, block, trial - missing_left * len(branch.rows))
            lift = _codes(missing_left)
        cuts = _score(branch, block, code, lift, rules.min_leaf, scratch)
        better = best.gain < cuts.gain
        best = Cuts(
            where(better, cuts.gain, best.gain),
            where(better, cuts.code, best.code),
            where(better, cuts.lift, best.lift),
            where(better, cuts.left_share, best.left_share),
        )
    heavier = where(_floats(0.5) < best.left_share, one, none)
    sweep = scratch.sweep
    store(sweep.gains, first, best.gain)
    store(sweep.codes, first, where(best.code == block.high, _codes(MISSING - 1), best.code))
    store(sweep.missing_left, first, where(block.gaps, best.lift, heavier))


@stage
def _open(branch: NodeStats, table: AnyArray, stride: int) -> Block:
    low, top, past_high = _codes(MISSING), _codes(0), _codes(0)
    for row in range(len(branch.rows)):
        codes = load(table, branch.rows[row] * stride)
        low, top = where(codes < low, codes, low), _greater(top, codes)
        past_high = _greater(past_high, codes + _codes(1))
    return Block(table, stride, low, past_high - _codes(1), top == _codes(MISSING))


@stage
def _draw(block: Block, scratch: Scratch) -> tuple[Lanes, Lanes]:
    """Cuts even over each range. With gaps, one in four parts the missing from all the rest."""
    noise = scratch.sweep.noise
    start = randint(scratch.random, len(noise) - 2 * LANES)
    code = block.low + multiply_high(block.high - block.low, load(noise, start))
    coin = load(noise, start + LANES)
    apart = block.gaps & ((coin < _codes(QUARTER)) | (block.low == block.high))
    lift = where(apart | (coin < _codes(QUARTER * 5 // 2)), _codes(0), _codes(1))
    return where(apart, block.high, code), lift


@stage
def _score(
    branch: NodeStats, block: Block, code: Lanes, lift: Lanes, min_leaf: int, scratch: Scratch
) -> Cuts:
    """Gains are shares of the node's spread."""
    past = code + lift + _codes(1)
    if branch.classes:
        share, squares = _sum_classes(branch, block, past, lift, scratch)
    else:
        share, squares = _sum_deviations(branch, block, past, lift, scratch.sweep)
    least = _floats(1e-7)
    gain = squares / (_greater(share, least) * _greater(_floats(1) - share, least))
    gain = _greater(_floats(0), gain)

    only_gaps_right = block.gaps & (lift == _codes(0)) & (code < _codes(MISSING))
    allowed = (code < block.high) | only_gaps_right
    if min_leaf > 1:
        rows = _count_left(branch, block, past, lift)
        allowed = allowed & (_floats(min_leaf) <= rows)
        allowed = allowed & (rows <= _floats(len(branch.rows) - min_leaf))
    return Cuts(where(allowed, gain, _floats(NO_GAIN)), code, lift, share)


@stage
def _sum_deviations(
    branch: NodeStats, block: Block, past: Lanes, lift: Lanes, sweep: BlockScratch
) -> tuple[Lanes, Lanes]:
    """The left side's share of the weight, and the square of its scaled excess."""
    weight = moment = _floats(0)
    for row in range(len(branch.rows)):
        left = _row(branch, block, row) + lift < past
        weight = where(left, weight + broadcast(sweep.weights[row]), weight)
        moment = where(left, moment + broadcast(sweep.moments[row]), moment)
    excess = (moment - weight * _floats(branch.mean)) * _scale(branch)
    return weight * _floats(1 / branch.weight), excess * excess


@stage
def _sum_classes(
    branch: NodeStats, block: Block, past: Lanes, lift: Lanes, scratch: Scratch
) -> tuple[Lanes, Lanes]:
    sweep = scratch.sweep
    weight = squares = _floats(0)
    for row in range(len(branch.rows)):
        left = _row(branch, block, row) + lift < past
        moved, at = (
            where(left, broadcast(sweep.weights[row]), _floats(0)),
            scratch.slots[row] * LANES,
        )
        weight = weight + moved
        store(sweep.by_class, at, load(sweep.by_class, at) + moved)
    for slot in range(branch.classes):
        excess = load(sweep.by_class, slot * LANES) - weight * _floats(scratch.shares[slot])
        excess = excess * _scale(branch)
        squares = squares + excess * excess
        store(sweep.by_class, slot * LANES, _floats(0))
    return weight * _floats(1 / branch.weight), squares


@stage
def _count_left(branch: NodeStats, block: Block, past: Lanes, lift: Lanes) -> Lanes:
    count = _floats(0)
    for row in range(len(branch.rows)):
        count = where(_row(branch, block, row) + lift < past, count + _floats(1), count)
    return count


@stage
def _scale(branch: NodeStats) -> Lanes:
    return _floats(min(1 / np.sqrt(branch.spread * branch.weight), 1e30))


@stage
def _row(branch: NodeStats, block: Block, row: int) -> Lanes:
    return load(block.table, branch.rows[row] * block.stride)


@stage
def _greater(first: Lanes, second: Lanes) -> Lanes:
    return where(first < second, second, first)


@stage
def _codes(value: int) -> Lanes:
    return broadcast(np.uint16(value))


@stage
def _floats(value: float) -> Lanes:
    return broadcast(np.float32(value))
