"""How the threads of one fit share out a step, without locks or the GIL.

A step lasts microseconds, too short to wake a thread for, so idle threads spin. The leader posts a
step, which has one part for each thread. It does its own part, and then any that is still
unclaimed. So it never waits for a thread that has not started, and a busy machine makes a fit no
slower than one thread would.

    counters   POSTED | part 1 | part 2 | ...     each on its own cache line

POSTED counts steps. A part's counter goes up when it is claimed, and again when it is finished.
Only two threads ever write to a line, as moving one between cores can take 250 ns.
"""

import numpy as np

from tutti.arrays import Indices
from tutti.jit import stage
from tutti.jit.intrinsics import atomic_load, atomic_store, compare_and_swap, yield_processor

LINE = 16
POSTED = 0
DISMISSED = 2**62
SPINS_BEFORE_YIELDING = 50_000


def new_counters(threads: int) -> Indices:
    """Return the counters before the first step."""
    return np.zeros(threads * LINE, np.int64)


def dismiss(counters: Indices) -> None:
    """Send the threads away, also those that have yet to start."""
    counters[POSTED] = DISMISSED


@stage
def last_posted(counters: Indices) -> int:
    """Return how many steps there have been."""
    return int(counters[POSTED])


@stage
def post(counters: Indices, step: int) -> None:
    """Offer that step to the threads."""
    atomic_store(counters, POSTED, step)


@stage
def wait_for_post(counters: Indices, last_step: int) -> int:
    """Return the latest step, once there is one after `last_step`."""
    return _wait_for(counters, POSTED, last_step + 1)


@stage
def claim(counters: Indices, part: int, step: int) -> bool:
    """Take a part of that step, unless another thread has."""
    at, unclaimed = part * LINE, 2 * (step - 1)
    # A swap that fails would still take the line from the thread that is about to finish.
    free = atomic_load(counters, at) == unclaimed
    return bool(free and compare_and_swap(counters, at, unclaimed, unclaimed + 1))


@stage
def finish(counters: Indices, part: int, step: int) -> None:
    """Publish the results of a claimed part."""
    atomic_store(counters, part * LINE, 2 * step)


@stage
def wait_for_parts(counters: Indices, step: int) -> None:
    """Return once every part of that step is finished."""
    for at in range(LINE, len(counters), LINE):
        _wait_for(counters, at, 2 * step)


@stage
def _wait_for(counters: Indices, at: int, least: int) -> int:
    spins = 0
    while True:
        value: int = atomic_load(counters, at)
        if value >= least:
            return value
        spins += 1
        if spins > SPINS_BEFORE_YIELDING:
            yield_processor()
