"""Measure how many bytes a model, or a part of one, takes in a file and in memory."""

import gc
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType

import numpy as np

from tutti.arrays import AnyArray
from tutti.model.node import Node
from tutti.model.serialization import pack

# Code belongs to the process, and leads to everything else in it.
SHARED = (type, ModuleType, FunctionType, BuiltinFunctionType)


def stored_bytes(node: Node) -> int:
    """Return the bytes that a node's arrays take in an artifact."""
    arrays: dict[str, AnyArray] = {}
    pack(node, arrays)
    return sum(array.nbytes for array in arrays.values())


def loaded_bytes(value: object) -> int:
    """Return the memory of all that `value` refers to, counting each object and buffer once.

    This includes the layouts that nodes derive on first use, so measure after a prediction.
    """
    seen: dict[int, object] = {}
    found = [value]
    while found:
        new = {id(x): x for x in found if id(x) not in seen and not isinstance(x, SHARED)}
        seen |= new
        # The collector does not follow a view to the owner of its buffer.
        found = [x.base for x in new.values() if isinstance(x, np.ndarray)]
        found += gc.get_referents(*new.values())
    return sum(map(sys.getsizeof, seen.values()))
