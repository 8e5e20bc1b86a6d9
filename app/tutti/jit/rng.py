"""A random generator whose whole state is one word, so that each tree has its own.

It is Knuth's 64-bit linear congruential one. Only its high half is used, which is the random one.
"""

import numpy as np

from tutti.arrays import Uint64s
from tutti.jit import stage


@stage
def randint(state: Uint64s, count: int) -> int:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    half = np.uint64(32)
    return int(np.int64(((state[0] >> half) * np.uint64(count)) >> half))


@stage
def uniform(state: Uint64s) -> float:
    """In [0, 1)."""
    return randint(state, 2**32) / 2**32
