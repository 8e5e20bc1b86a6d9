"""Random numbers for kernels. The whole state is one word, so that each tree has its own.

The generator is Knuth's 64-bit linear congruential one. Only the high half of the state is used,
since the low bits have short periods.
"""

import numpy as np

from tutti.arrays import Uint64s
from tutti.jit import stage


@stage
def randint(state: Uint64s, count: int) -> int:
    """Advance `state`, and return an integer in [0, count). `count` is at most 2 ** 32."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    half = np.uint64(32)
    return int(np.int64(((state[0] >> half) * np.uint64(count)) >> half))


@stage
def uniform(state: Uint64s) -> float:
    """Advance `state`, and return a float in [0, 1)."""
    return randint(state, 2**32) / 2**32


@stage
def hashed(seed: int, counter: int) -> np.uint32:
    """Return 32 random bits for a counter. With no state, it suits vector loops and threads."""
    bits = np.uint32(np.uint32(np.uint32(counter) * np.uint32(0x9E3779B1)) + np.uint32(seed))
    bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(16)) * np.uint32(0x21F0AAAD))
    bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(15)) * np.uint32(0x735A2D97))
    return np.uint32(bits ^ bits >> np.uint32(15))
