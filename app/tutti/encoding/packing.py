"""Python numbers to an array in one C call, where that is sure to equal reading each by rule."""

import struct
from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from tutti.arrays import Vector


def pack_numbers(values: Sequence[Any]) -> Vector | None:
    """None if any value is not a finite number, NaN or None.

    NumPy would parse text by its own rules, so `struct` converts: it takes numbers alone.
    """
    numbers = np.empty(len(values))
    layout = f"{len(values)}d"
    try:
        try:
            struct.pack_into(layout, numbers.data, 0, *values)
        except struct.error:
            struct.pack_into(layout, numbers.data, 0, *[nan if v is None else v for v in values])
    except (struct.error, OverflowError):
        return None
    if np.isinf(numbers).any():
        return None
    # A boolean passes for a number, but only for these two.
    suspects = np.flatnonzero((numbers == 0) | (numbers == 1))
    few = 4 * len(suspects) < len(values)
    kinds = map(type, map(values.__getitem__, suspects.tolist()) if few else values)
    return None if bool in set(kinds) else numbers
