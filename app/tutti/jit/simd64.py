"""A row of floats held in vector registers, for kernels.

LLVM will not keep a tile of sums in registers when it vectorises a loop by itself, and that is
most of a matrix product's speed. It maps these operations onto whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from tutti.arrays import AnyArray

DOUBLE_LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(array: AnyArray) -> AnyArray:
    """A contiguous copy whose last axis is filled up with zeros to a whole number of lanes."""
    wide = np.zeros((*array.shape[:-1], array.shape[-1] + -array.shape[-1] % DOUBLE_LANES))
    wide[..., : array.shape[-1]] = array
    return wide


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), DOUBLE_LANES)(None))


def _load(_: Any, array: Any, offset: Any) -> Any:
    """The floats from a flat offset of a contiguous array onwards."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _lanes(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, lanes: Any, floor: Any) -> Any:
    """Write the lanes at a flat offset, raising to `floor` those that are below it."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes, floor = values[2], _repeated(builder, values[3])
        raised = builder.select(builder.fcmp_ordered(">", lanes, floor), lanes, floor)
        builder.store(raised, _address(context, builder, array, *values[:2]), align=8)

    return types.none(array, types.intp, _lanes, types.float64), emit


def _add_scaled(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """`total + factor * lanes`, in one instruction where there is one. A factor may be lanes."""
    is_lanes = factor is _lanes

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(
            builder.module, shape, f"llvm.fmuladd.v{DOUBLE_LANES}f64"
        )
        factors = values[1] if is_lanes else _repeated(builder, values[1])
        return builder.call(fused, [factors, values[2], values[0]])

    return _lanes(_lanes, _lanes if is_lanes else types.float64, _lanes), emit


load = intrinsic(_load)
store_at_least = intrinsic(_store)
add_scaled = intrinsic(_add_scaled)
