"""How the threads of one fit share out a step, without locks or the GIL.

A step lasts microseconds, too short to wake a thread for, so idle threads spin. The leader posts a
step, which has one part for each thread. A thread claims its own part first, whose data is in its
cache, and then any that is still unclaimed. So the leader never waits for a thread that has not
started, and a busy machine makes a fit no slower than one thread would.

    counters   POSTED | FINISHED | CLAIMED by part 0 | part 1 | ...     each on its own cache line

POSTED counts steps and FINISHED counts parts. A part's counter is the last step it was claimed for.
"""

import numpy as np

from tutti.arrays import Indices
from tutti.jit import stage
from tutti.jit.intrinsics import atomic_add, atomic_load, compare_and_swap, yield_processor

LINE = 16
POSTED, FINISHED, CLAIMED = 0, LINE, 2 * LINE
DISMISSED = 2**62
SPINS_BEFORE_YIELDING = 50_000


def new_counters(threads: int) -> Indices:
    """Return the counters for one call of the kernel."""
    return np.zeros(CLAIMED + threads * LINE, np.int64)


@stage
def post(counters: Indices, amount: int) -> None:
    """Offer one more step to the threads, or send them away with DISMISSED."""
    atomic_add(counters, POSTED, amount)


@stage
def claim(counters: Indices, part: int, step: int) -> bool:
    """Take a part of that step, unless another thread has."""
    at = CLAIMED + part * LINE
    return bool(atomic_load(counters, at) < step and compare_and_swap(counters, at, step - 1, step))


@stage
def finish(counters: Indices) -> None:
    """Publish the results of a claimed part."""
    atomic_add(counters, FINISHED, 1)


@stage
def wait_for(counters: Indices, counter: int, least: int) -> int:
    """Return a counter's value once it has reached `least`."""
    spins = 0
    while True:
        value: int = atomic_load(counters, counter)
        if value >= least:
            return value
        spins += 1
        if spins > SPINS_BEFORE_YIELDING:
            yield_processor()
