"""Two ways to find the stored points nearest to a row. Of equally near ones, the first wins.

Both fill a max-heap for each row: `distances` and `found`, of shape (rows, neighbours).
"""

import numpy as np

from tutti.arrays import Cube, Indices, Matrix, Vector
from tutti.jit import helper, kernel
from tutti.model.learners.layer import Layer, LayerInput

SCAN_POINTS = 2048
LEAF_POINTS = 64


class BruteForce:
    """Compares each row with every point, by matrix products."""

    def __init__(self, points: Matrix) -> None:
        starts = range(0, len(points), SCAN_POINTS)
        self._parts = [(at, Layer.distances_to(points[at : at + SCAN_POINTS])) for at in starts]

    def nearest(self, rows: LayerInput, dense: Matrix, count: int) -> Indices:
        """Return the indices of each row's `count` nearest points, in no order."""
        distances, found = _empty_heaps(len(dense), count)
        for start, layer in self._parts:
            _keep_nearest(layer.apply(rows), start, len(layer.bias), distances, found)
        return found


class KdTree:
    """A k-d tree: it splits the points at medians, and skips the boxes that are too far away.

    Node n has the children 2n and 2n + 1, and the last half of the nodes are the leaves. A leaf
    holds its points column by column, padded with infinities, so that its loop vectorises.
    """

    def __init__(self, points: Matrix) -> None:
        leaves = 1 << ((len(points) - 1) // LEAF_POINTS).bit_length()
        self._boxes = np.zeros((2 * leaves, 2, points.shape[1]))
        self._leaves = np.full((leaves, points.shape[1], LEAF_POINTS), np.inf)
        self._ids = np.zeros((leaves, LEAF_POINTS), np.int64)
        pending = [(1, np.arange(len(points)))]
        while pending:
            node, ids = pending.pop()
            inside = points[ids].T.copy()
            low, high = self._boxes[node] = inside.min(axis=1), inside.max(axis=1)
            if node >= leaves:
                self._leaves[node - leaves, :, : len(ids)] = inside
                self._ids[node - leaves, : len(ids)] = ids
            else:
                half = len(ids) // 2
                ids = ids[inside[(high - low).argmax()].argpartition(half)]
                pending += [(2 * node, ids[:half]), (2 * node + 1, ids[half:])]

    def nearest(self, rows: LayerInput, dense: Matrix, count: int) -> Indices:
        """Return the indices of each row's `count` nearest points, in no order."""
        distances, found = _empty_heaps(len(dense), count)
        _search(dense, self._boxes, self._leaves, self._ids, distances, found)
        return found


def _empty_heaps(rows: int, count: int) -> tuple[Matrix, Indices]:
    return np.full((rows, count), np.inf), np.zeros((rows, count), np.int64)


@helper
def _push(distances: Matrix, found: Indices, row: int, distance: float, point: int) -> float:
    """Replace the farthest point in a row's heap, if this one is nearer; return the new maximum."""
    if (distance, point) < (distances[row, 0], found[row, 0]):
        at, size = 0, distances.shape[1]
        while 2 * at + 1 < size:
            left, right = 2 * at + 1, min(2 * at + 2, size - 1)
            left_entry = (distances[row, left], found[row, left])
            child = right if (distances[row, right], found[row, right]) > left_entry else left
            if (distances[row, child], found[row, child]) < (distance, point):
                break
            distances[row, at], found[row, at] = distances[row, child], found[row, child]
            at = child
        distances[row, at], found[row, at] = distance, point
    return float(distances[row, 0])


@kernel
def _keep_nearest(part: Matrix, start: int, count: int, distances: Matrix, found: Indices) -> None:
    for row in range(len(part)):
        farthest = distances[row, 0]
        for at in range(count):
            if part[row, at] < farthest:
                farthest = _push(distances, found, row, part[row, at], start + at)


@helper
def _box_distance(boxes: Cube, node: int, x: Matrix, row: int) -> float:
    total = 0.0
    for column in range(x.shape[1]):
        value = x[row, column]
        total += (value - min(max(value, boxes[node, 0, column]), boxes[node, 1, column])) ** 2
    return total


@helper
def _leaf_distances(leaves: Cube, leaf: int, x: Matrix, row: int, out: Vector) -> None:
    for at in range(len(out)):
        out[at] = 0.0
    for column in range(x.shape[1]):
        value = x[row, column]
        for at in range(len(out)):
            out[at] += (value - leaves[leaf, column, at]) ** 2


@kernel
def _search(
    x: Matrix, boxes: Cube, leaves: Cube, ids: Indices, distances: Matrix, found: Indices
) -> None:
    """Search depth first, nearer child first. The stack holds a node per level, and one more."""
    nodes, bounds, within = np.empty(64, np.int64), np.empty(64), np.empty(LEAF_POINTS)
    for row in range(len(x)):
        nodes[0], bounds[0], top, farthest = 1, 0.0, 0, np.inf
        while top >= 0:
            node, leaf = nodes[top], nodes[top] - len(leaves)
            if bounds[top] > farthest:
                top -= 1
            elif leaf >= 0:
                _leaf_distances(leaves, leaf, x, row, within)
                for at in range(LEAF_POINTS):
                    if within[at] <= farthest:
                        farthest = _push(distances, found, row, within[at], ids[leaf, at])
                top -= 1
            else:
                left = _box_distance(boxes, 2 * node, x, row)
                right = _box_distance(boxes, 2 * node + 1, x, row)
                nodes[top], bounds[top] = 2 * node + (left <= right), max(left, right)
                top += 1
                nodes[top], bounds[top] = nodes[top - 1] ^ 1, min(left, right)
