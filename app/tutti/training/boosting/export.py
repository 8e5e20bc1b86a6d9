"""Turn the kernel's record of splits among codes into stored trees that read raw values."""

import numpy as np

from tutti.arrays import AnyArray, Indices, Matrix, Uint64s
from tutti.model.trees.node_table import CATEGORY, LEAF, MISSING_LEFT, NodeTable
from tutti.training.boosting.binning import Binned
from tutti.training.boosting.state import NONE, Grown
from tutti.training.core.binning import ABOVE_ALL


def export_trees(grown: Grown, rounds: int, binned: Binned) -> tuple[NodeTable, Matrix]:
    """Return the first trees, and their leaves' values."""
    roots = np.flatnonzero(grown.nodes["root"])
    # A tree's last node is a leaf, and the room behind the last tree holds none.
    end = np.flatnonzero(grown.nodes["feature"] == NONE)[-1] + 1
    starts = np.append(roots, end)[: rounds + 1]
    nodes = grown.nodes[: starts[-1]]
    leaf, features = nodes["feature"] == NONE, binned.codes.features
    category = features["category"][nodes["feature"]] & ~leaf
    number = ~category & ~leaf

    threshold = np.zeros(len(nodes))
    places = features["table"][nodes["feature"][number]] + nodes["bin"][number]
    threshold[number] = np.minimum(binned.tables[places], ABOVE_ALL)
    threshold[category] = np.arange(np.count_nonzero(category))
    set_starts, sets = _sets(nodes[category], grown.levels, binned)
    table = NodeTable(
        starts=starts,
        feature=np.where(leaf, LEAF, features["column"][nodes["feature"]]).astype(np.int32),
        threshold=threshold,
        child=np.where(leaf, np.cumsum(leaf) - 1, nodes["child"]).astype(np.int32),
        flags=(category * CATEGORY + nodes["missing_left"] * MISSING_LEFT).astype(np.uint8),
        set_starts=set_starts,
        sets=sets,
    )
    return table, grown.values[: np.count_nonzero(leaf)].astype(np.float64)


def _sets(splits: AnyArray, codes: AnyArray, binned: Binned) -> tuple[Indices, Uint64s]:
    """Return the bits of the levels that each category split sends left."""
    owner = np.repeat(np.arange(len(splits)), splits["level_count"])
    levels, features = np.empty(len(owner), np.int64), splits["feature"][owner]
    for index in np.unique(features):
        feature, own = binned.codes.features[index], features == index
        table = binned.tables[feature["table"] :][: feature["table_size"]]
        levels[own] = np.flatnonzero(table < feature["bins"])[codes[: len(owner)][own]]
    lengths = np.zeros(len(splits), np.int64)
    np.maximum.at(lengths, owner, levels // 64 + 1)
    starts = np.append(0, np.cumsum(lengths))
    words = np.zeros(starts[-1], np.uint64)
    # Distinct bits add up to their union, and NumPy adds at indices much faster than it ors.
    np.add.at(words, starts[owner] + levels // 64, np.uint64(1) << (levels % 64).astype(np.uint64))
    return starts, words
