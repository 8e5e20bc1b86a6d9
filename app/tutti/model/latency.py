"""Measure what one row costs to serve."""

import time

from tutti.arrays import Matrix
from tutti.model.node import Node

ROWS, PASSES = 16, 7
MAX_SECONDS = 0.02


def latency_us(node: Node, x: Matrix) -> float:
    """Return the mean microseconds of one-row predictions, in the quickest of a few passes.

    The clock is this thread's own, which other work on the machine does not advance. Such work can
    still evict the caches or share the core, and so the quickest pass is the one that counts.
    """
    rows = [row[None].copy() for row in x[:: max(1, len(x) // ROWS)][:ROWS]]
    _mean_seconds(node, rows[-1:])
    calls = int(MAX_SECONDS / max(_mean_seconds(node, rows[:1]), 1e-6))
    passes = min(PASSES, max(1, calls // len(rows)))
    return min(_mean_seconds(node, rows[: max(3, calls)]) for _ in range(passes)) * 1e6


def _mean_seconds(node: Node, rows: list[Matrix]) -> float:
    started = time.thread_time()
    for row in rows:
        node.decide(row)
    return (time.thread_time() - started) / len(rows)
