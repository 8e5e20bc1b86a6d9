"""The records that the kernel's stages pass to each other, and the buffers that they work in.

The kernel allocates nothing, so every buffer is sized here for the worst case.
"""

from typing import NamedTuple

import numpy as np

from tutti.arrays import AnyArray, Indices, Int32s, Matrix, Uint8s, Uint64s, Vector
from tutti.jit.simd import LANES
from tutti.training.grower.binning import BUCKETS, BinnedFeatures

NO_GAIN = -1.0


class GrowthOptions(NamedTuple):
    """The spec's limits on a tree, resolved to counts."""

    classes: int
    """0 for regression."""
    max_depth: int
    min_split: int
    min_leaf: int
    tries: int
    """How many features are sampled at a node."""
    random_cuts: bool
    block_rows: int
    """Nodes with up to this many rows use the block search, and larger ones histograms."""
    exact_cuts: bool
    """Whether the winning cut is sought again, code by code, around its bucket's edge."""


class RowBuffers(NamedTuple):
    """The rows of one tree, double buffered: a split partitions a node into the other buffer.

    buffer 0   | root . . . . . . . . . . . . . |      then   | left-left | left-right |
    buffer 1   | left . . . . . . . . | right . |

    Each array is shaped (2, rows). A node is one slice of a buffer, and its rows stay in ascending
    or descending order, which the cache rewards.
    """

    rows: AnyArray
    weights: Matrix
    targets: Matrix


class NodeStats(NamedTuple):
    """The rows of the node being split, and their sums.

    A row's *deviation* is its target less that of one row, the *pivot*. In classification it is 1
    for every class but the pivot's: with two classes, Gini impurity is its variance.
    """

    node_id: int
    rows: AnyArray
    weights: Vector
    targets: Vector
    pivot: float
    weight: float
    mean: float
    """The weighted mean of the deviations."""
    impurity: float
    """Their weighted sum of squares about the mean: 0 in a pure node."""
    classes: int
    """How many are present, where that is more than two. Otherwise 0: deviations say it all."""


class CodeRange(NamedTuple):
    """The range of a feature's codes within a node. `low` is above `high` if all are missing."""

    low: int
    high: int
    has_missing: bool


class Cut(NamedTuple):
    """A threshold among one feature's codes."""

    gain: float
    """The fall in squared error or Gini impurity, or NO_GAIN where no cut is allowed."""
    code: int
    """Codes up to this one go left."""
    missing_left: bool
    """The better side for missing values or, where the node has none, the heavier side."""


class Histogram(NamedTuple):
    """Sums by bucket, all zero between uses. The last bucket holds the missing values."""

    weights: Vector
    moments: Vector
    """One for each bucket or, with many classes, a weight for each bucket and class."""
    counts: Indices
    touched: Uint64s
    order: Uint8s


class BlockScratch(NamedTuple):
    """The buffers of the block search. Its floats are float32."""

    weights: AnyArray
    moments: AnyArray
    by_class: AnyArray
    """Lanes of weights for each slot, all zero between uses."""
    random_bits: AnyArray
    """Random uint16, drawn once for a tree. A node reads them from a random place."""
    done: Indices
    """For each block, the node that it was last searched in. The fields below hold those cuts."""
    gains: AnyArray
    codes: AnyArray
    missing_left: AnyArray

    @classmethod
    def sized(cls, rows: int, width: int, slots: int) -> "BlockScratch":
        """Allocate for `width` features and `slots` classes."""
        blocks = -(-width // LANES)
        return cls(
            weights=np.empty(rows, np.float32),
            moments=np.empty(rows, np.float32),
            by_class=np.zeros(slots * LANES, np.float32),
            random_bits=np.empty(min(4 * rows, 4096) + 4 * LANES, np.uint16),
            done=np.empty(blocks, np.int64),
            gains=np.empty(blocks * LANES, np.float32),
            codes=np.empty(blocks * LANES, np.uint16),
            missing_left=np.empty(blocks * LANES, np.uint16),
        )


class Scratch(NamedTuple):
    """One thread's working memory, reused from node to node and from tree to tree."""

    random: Uint64s
    """The state of the random generator."""
    buffers: RowBuffers
    pending: Indices
    """A stack of nodes to visit, one row each."""
    neighbours: Indices
    """For each split of a number: its node, and the rows of `bounds` on either side of the cut."""
    codes: AnyArray
    """Shaped (2, rows): a node's codes for the best feature so far, and for the one being tried."""
    buckets: Uint8s
    moments: Vector
    """Weight times deviation, for each of the node's rows."""
    slots: AnyArray
    """Each row's class, numbered among those in the node, so that absent classes cost nothing."""
    class_slots: Indices
    shares: Vector
    """Of the node's weight, by slot."""
    left: Vector
    """Running sums by slot."""
    level_sums: Matrix
    level_codes: AnyArray
    levels_seen: AnyArray
    histogram: Histogram
    blocks: BlockScratch

    @classmethod
    def sized(cls, binned: BinnedFeatures, classes: int) -> "Scratch":
        """Allocate for trees on `binned`. `classes` is 0 for regression."""
        rows, slots = binned.codes.shape[1], max(classes, 1)
        levels = int(binned.levels.max(initial=0)) + 2
        histogram = Histogram(
            weights=np.zeros(BUCKETS + 1),
            moments=np.zeros((BUCKETS + 1) * slots),
            counts=np.zeros(BUCKETS + 1, np.int64),
            touched=np.zeros((BUCKETS + 1) // 64, np.uint64),
            order=np.zeros(BUCKETS + 3, np.uint8),
        )
        return cls(
            random=np.zeros(1, np.uint64),
            buffers=RowBuffers(np.empty((2, rows), np.uint32), *np.empty((2, 2, rows))),
            pending=np.empty((rows + 1, 5), np.int64),
            neighbours=np.empty((rows, 3), np.int64),
            codes=np.empty((2, rows), np.uint16),
            buckets=np.empty(rows, np.uint8),
            moments=np.empty(rows),
            slots=np.empty(rows, np.uint32),
            class_slots=np.full(slots, -1),
            shares=np.empty(slots),
            left=np.empty(slots),
            level_sums=np.zeros((levels, 3)),
            level_codes=np.empty(levels, np.uint16),
            levels_seen=np.empty(levels, np.uint16),
            histogram=histogram,
            blocks=BlockScratch.sized(rows, len(binned.columns), slots),
        )


class TreeBuffer(NamedTuple):
    """The tree being grown, laid out as a `NodeTable` and its `LeafValues`.

    Pure leaves point at rows that all trees share: one for each class or, in regression, for each
    training row. The tree's own rows of values are numbered after those.
    """

    feature: Int32s
    threshold: Vector
    child: Int32s
    flags: Uint8s
    set_ends: Indices
    sets: Uint64s
    counts: Int32s
    columns: Int32s
    entries: Vector

    @classmethod
    def sized(cls, rows: int, outputs: int, words: int) -> "TreeBuffer":
        """Allocate for one leaf to each row, and for `words` of category sets.

        Leaves have no more entries than rows, and the last needs room to sum every class.
        """
        return cls(
            feature=np.empty(2 * rows, np.int32),
            threshold=np.empty(2 * rows),
            child=np.empty(2 * rows, np.int32),
            flags=np.empty(2 * rows, np.uint8),
            set_ends=np.empty(rows, np.int64),
            sets=np.empty(words, np.uint64),
            counts=np.empty(rows, np.int32),
            columns=np.empty(rows + outputs, np.int32),
            entries=np.empty(rows + outputs),
        )

    def enlarged(self) -> "TreeBuffer":
        """Return a buffer with four times the room for sets."""
        return self._replace(sets=np.empty(4 * len(self.sets), np.uint64))
