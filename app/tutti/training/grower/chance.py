"""A random generator whose whole state is one word (SplitMix64), so that each tree has its own."""

import numpy as np

from tutti.arrays import Words
from tutti.training.grower.compiling import stage


@stage
def uniform(state: Words) -> float:
    """In [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(24))) / 2.0**40


@stage
def below(state: Words, count: int) -> int:
    return int(uniform(state) * count)
