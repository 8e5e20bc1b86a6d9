"""The values that pass between the stages of the kernel. `workspace` allocates them."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tutti.arrays import AnyArray, Indices, Uint64s
from tutti.jit.simd import LANES

Record: TypeAlias = Any
"""One element of a structured array. Compiled code reads and writes its fields as attributes."""

SQUARED_ERROR, HUBER, QUANTILE, TWEEDIE, LOGISTIC, SOFTMAX = range(6)
IN_BAG, OUT_OF_BAG = 0, 1
PLAIN, OF_SETS = 0, 1
NONE = -1
MAX_SET_LEVELS = LANES
"""A split sends at most this many of a category's levels to the left: one vector of them."""


class Rules(NamedTuple):
    """The settings of a fit."""

    loss: int
    learning_rate: float
    max_step: float
    """The most that a leaf may hold, before the learning rate."""
    l2: float
    max_leaves: int
    max_depth: int
    histograms: int
    """How many are kept at a time."""
    min_leaf: int
    min_level: float
    """Levels with fewer rows in a node are not sorted. It also smooths the order of the others."""
    min_group: int
    """Sets of levels are tried only when they have grown by this many rows."""
    features: int
    """How many each tree may use."""
    subsample: float
    one_hot: bool
    random_thresholds: bool
    symmetric: bool
    monotone: bool
    threads: int
    min_shared_rows: int
    """From this many rows, threads build a node's histograms from a share of the rows each. Below
    it they share the features, which spares them merging their sums."""


class Rows(NamedTuple):
    """All that is kept for each row. Training rows come first, and then the held-out ones.

    Rows are cut into segments, whose bounds do not depend on the number of threads. A segment is
    partitioned by itself and has its own floating-point sums, so threads cannot change a digit.
    """

    segments: Indices
    """Segment `s` is rows `segments[s]` to `segments[s + 1]`."""
    targets: AnyArray
    """float32, for training rows. So are the weights, which are empty if all are equal."""
    weights: AnyArray
    margins: AnyArray
    """float32, shaped (outputs, rows)."""
    gradients: AnyArray
    """float32, shaped (outputs, training rows), and so are the hessians. Many outputs have one more
    line, their sketch. Splits are chosen on the last line."""
    hessians: AnyArray
    quantised: Indices
    """That line's gradient << 32 | hessian, in fixed point."""
    order: AnyArray
    """uint16: each segment's rows, counted from its first, with those of a node side by side."""
    spans: AnyArray
    """uint16, shaped (segments, nodes, IN_BAG or OUT_OF_BAG, 2): a start and a stop in `order`."""
    totals: AnyArray
    """TOTALS records, one for each segment."""
    sums: AnyArray
    """Gradient and hessian sums, shaped (segments, nodes, outputs, 2)."""


class Layout(NamedTuple):
    """The features that the current tree may use, arranged for histograms. See `layout`."""

    chosen: AnyArray
    bundles: AnyArray
    panels: AnyArray
    words: AnyArray
    shares: Indices
    """Thread `t` searches bundles `shares[t]` to `shares[t + 1]`."""


class Tree(NamedTuple):
    """The tree being grown. Each array has an entry for each node; siblings are neighbours."""

    nodes: AnyArray
    splits: AnyArray
    """A leaf has its best split so far."""
    terms: AnyArray
    """TERMS records, shaped (nodes, PLAIN or OF_SETS)."""
    values: AnyArray
    """Shaped (nodes, outputs)."""
    histograms: AnyArray
    """int64, shaped (slots, cells), and so not by node."""
    goes_right: AnyArray
    """uint8, by code, for the split that is being applied."""
    direction: AnyArray
    """float32, by output: what the gradients of many outputs are projected on."""
    penalties: AnyArray
    """By output: the L2 penalty, beyond the rules' own, for each unit of dispersion."""
    random: Uint64s


class Scratch(NamedTuple):
    """Memory of which each thread has a line to itself. The busiest lines end in a gap."""

    accumulators: AnyArray
    gains: AnyArray
    """float32, for each cell of one feature, and a vector more."""
    best: AnyArray
    """SPLIT records: the best so far for each of two nodes."""
    rows: AnyArray
    """uint16, as long as a segment."""
    bags: AnyArray
    """uint8, IN_BAG or OUT_OF_BAG for each of those rows."""
    words: AnyArray
    """uint32, for the rows that are packed at a time."""


class Grown(NamedTuple):
    """The finished trees end to end, with room for more."""

    nodes: AnyArray
    values: AnyArray
    """float32, shaped (leaves, outputs), in the order of the nodes."""
    levels: AnyArray
    """uint16: the codes that each category split sends left, in the order of the nodes."""


def record(**fields: Any) -> np.dtype[Any]:
    """Return the type of a structured array with those fields."""
    return np.dtype(list(fields.items()), align=True)


TOTALS = record(
    magnitude=np.float64,  # Of the gradients.
    square=np.float64,
    hessian=np.float64,
    quantised=np.int64,  # In the bag.
)
SPLIT = record(
    gain=np.float32,
    feature=np.int32,  # Its position in `Layout.chosen`.
    bin=np.int32,  # A number's last bin that goes left.
    missing_left=np.bool_,
    level_count=np.int32,
    levels=(np.uint16, MAX_SET_LEVELS),
)
NODE = record(
    child=np.int64,  # The left one, or NONE at a leaf.
    depth=np.int64,
    rows=np.int64,  # In the bag.
    total=np.int64,  # Their quantised sum.
    slot=np.int64,  # Its line of `Tree.histograms`, or NONE.
    lower=np.float64,  # Bounds on its value.
    upper=np.float64,
    l2=np.float64,
)
# What the gains of all splits of one node have in common. See `gain`.
TERMS = record(
    gradient=np.float32,
    hessian=np.int32,
    row_hessian=np.float32,  # The mean. Histograms hold no counts, so rows are estimated by it.
    min_hessian=np.int32,
    l2=np.float32,
    both=np.float32,  # a + b
    mean=np.float32,  # G / (a + b)
    constant=np.float32,
    lower=np.float32,
    upper=np.float32,
    bounded=np.bool_,
)
GROWN_NODE = record(
    feature=np.int32,  # Its position in `Codes.features`, or NONE at a leaf.
    child=np.int32,
    bin=np.uint16,
    level_count=np.uint8,
    missing_left=np.bool_,
    root=np.bool_,
)
PROGRESS = record(
    step=np.int64,
    rounds=np.int64,
    splitless_rounds=np.int64,  # How many in a row have found no split.
    grown_nodes=np.int64,  # How much of `Grown` is filled.
    grown_leaves=np.int64,
    grown_levels=np.int64,
    first_square=np.float64,  # The sum of the squared gradients in the first round.
    first_dispersion=np.float64,
    loss_parameter=np.float64,  # The quantile, Tweedie's power, or this round's delta for Huber.
    # Of the current tree:
    seed=np.int64,
    gradient_scale=np.float64,
    hessian_scale=np.float64,
    dispersion=np.float64,  # The squared gradients over the hessians: the noise that is left.
    l2=np.float64,  # The penalty that splits are chosen under.
    panels=np.int64,
    nodes=np.int64,
    slots=np.int64,
    # Of the current split:
    parent=np.int64,
    smaller=np.int64,  # The child whose histogram is built from its rows.
    larger=np.int64,  # The one that gets the rest of the parent's, or NONE at the root.
    first_searched=np.int64,  # Splits are sought for the nodes from this one on.
)
