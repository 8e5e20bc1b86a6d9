"""Measure what one row costs to serve."""

import time

import numpy as np

from tutti.arrays import Matrix
from tutti.model.node import Node

MAX_CALLS = 21
MAX_SECONDS = 0.02


def latency_us(node: Node, x: Matrix) -> float:
    """Return the median microseconds of one-row predictions.

    Each call takes another row, so that deep trees miss the cache. The clock is this thread's own,
    which other work on the machine does not advance.
    """
    rows = x[:: max(1, len(x) // MAX_CALLS)]
    node.decide(rows[-1:].copy())
    times: list[float] = []
    while len(times) < MAX_CALLS and (len(times) < 3 or sum(times) < MAX_SECONDS):
        row = rows[[len(times) % len(rows)]]
        started = time.thread_time()
        node.decide(row)
        times.append(time.thread_time() - started)
    return float(np.median(times)) * 1e6
