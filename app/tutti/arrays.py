"""Type aliases for NumPy arrays.

Most carry their element type and rank, which are enforced when an artifact is loaded.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ArrayType(NamedTuple):
    """The element types that an array may have, and its number of dimensions."""

    dtypes: tuple[type[np.generic], ...]
    rank: int


NARROW_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.int32)


AnyArray = NDArray[Any]
Vector = Annotated[NDArray[np.float64], ArrayType((np.float64,), 1)]
Matrix = Annotated[NDArray[np.float64], ArrayType((np.float64,), 2)]
Float32Matrix = Annotated[NDArray[np.float32], ArrayType((np.float32,), 2)]
Cube = Annotated[NDArray[np.float64], ArrayType((np.float64,), 3)]
Indices = Annotated[NDArray[np.int64], ArrayType((np.int64,), 1)]
Int32s = Annotated[NDArray[np.int32], ArrayType((np.int32,), 1)]
Uint8s = Annotated[NDArray[np.uint8], ArrayType((np.uint8,), 1)]
Uint64s = Annotated[NDArray[np.uint64], ArrayType((np.uint64,), 1)]
Narrow = Annotated[NDArray[Any], ArrayType(NARROW_TYPES, 1)]
"""Integers of the smallest type that holds them. Widen them for arithmetic, and for a kernel."""
Mask = NDArray[np.bool_]

_RANGES = [(dtype, np.iinfo(dtype).min, np.iinfo(dtype).max) for dtype in NARROW_TYPES]


def narrowed(integers: AnyArray) -> Narrow:
    """Return a copy in the smallest integer type that holds every value."""
    smallest, largest = int(integers.min(initial=0)), int(integers.max(initial=0))
    return integers.astype(next(t for t, lo, hi in _RANGES if lo <= smallest and largest <= hi))
