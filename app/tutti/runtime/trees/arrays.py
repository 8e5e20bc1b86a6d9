"""The stored form of decision trees, whatever grew them."""

from dataclasses import dataclass

from tutti.arrays import Bytes, Indices, Int32s, Matrix, Vector, Words

LEAF = -1
MISSING_LEFT = 1
CATEGORY = 2


@dataclass(frozen=True, eq=False)
class Trees:
    """Many trees, end to end. Tree `t` owns nodes `starts[t]` to `starts[t + 1]`, root first.

                 feature  threshold              child
        number   column   x <= it goes left      left child, counted from the tree's root
        category column   its set's number       left child, counted from the tree's root
        leaf     LEAF     0                      its row in `values`, which leaves may share

    The right child follows the left one, and both come after their parent. NaN goes left where
    `flags` has MISSING_LEFT. Set `s` is the bits of `sets[set_starts[s]:set_starts[s + 1]]`: level
    `c` goes left if bit `c % 64` of word `c // 64` is 1, and right if it is 0 or past the end.
    """

    starts: Indices
    feature: Int32s
    threshold: Vector
    child: Int32s
    flags: Bytes
    set_starts: Indices
    sets: Words
    values: Matrix

    def __len__(self) -> int:
        return len(self.starts) - 1
