"""Array types. Each carries its element type and rank, which loading an artifact enforces."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    dtype: type[np.generic]
    rank: int


AnyArray = NDArray[Any]
Vector = Annotated[NDArray[np.float64], Layout(np.float64, 1)]
Matrix = Annotated[NDArray[np.float64], Layout(np.float64, 2)]
Cube = Annotated[NDArray[np.float64], Layout(np.float64, 3)]
Indices = Annotated[NDArray[np.int64], Layout(np.int64, 1)]
Int32s = Annotated[NDArray[np.int32], Layout(np.int32, 1)]
Bytes = Annotated[NDArray[np.uint8], Layout(np.uint8, 1)]
Words = Annotated[NDArray[np.uint64], Layout(np.uint64, 1)]
Mask = NDArray[np.bool_]
