"""SIMD vectors for kernels: numbers side by side in registers, operated on lane by lane.

LLVM vectorises along a loop, but will not keep a row of running sums in registers across one, and
that is most of the speed of a matrix product or a split search. These values ask for it outright,
and LLVM maps them onto whatever vector instructions the processor has.

A vector holds LANES of uint16, which wraps round, or of float32; DOUBLE_LANES of float64; or
LONG_LANES of int64. Both sides of an operator have one element type. Comparisons give a mask.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tutti.arrays import AnyArray

LANES, DOUBLE_LANES, LONG_LANES = 32, 16, 8

Lanes: TypeAlias = Any
"""A SIMD vector. It exists only inside compiled code."""
Emit: TypeAlias = Callable[..., Any]


def padded(array: AnyArray) -> AnyArray:
    """Return a float64 copy whose last axis is filled up with zeros to whole vectors."""
    wide = np.zeros((*array.shape[:-1], array.shape[-1] + -array.shape[-1] % DOUBLE_LANES))
    wide[..., : array.shape[-1]] = array
    return wide


class _LanesType(types.Type):  # type: ignore[misc]
    """Numba's type for a vector. A mask takes its `count` from the vectors that were compared."""

    def __init__(self, element: Any, count: int | None = None) -> None:
        self.element = element
        self.count = count or {types.float64: DOUBLE_LANES, types.int64: LONG_LANES}.get(
            element, LANES
        )
        super().__init__(f"{self.count} lanes of {element}")


def _model(manager: Any, kind: _LanesType) -> Any:
    is_mask = kind.element == types.boolean
    element = ir.IntType(1) if is_mask else manager.lookup(kind.element).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.count))


register_model(_LanesType)(_model)
_int32, _IR = ir.IntType(32), ir.IRBuilder


def _codegen(emit: Emit) -> Emit:
    """Adapt to Numba a code generator that needs only the builder and the arguments."""
    return lambda _context, builder, _signature, values: emit(builder, *values)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


def _repeat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _int32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_int32, count)(None))


def _load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _LanesType(array.dtype)(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, _LanesType(array.dtype)), emit


def _store_at_least(_: Any, array: Any, offset: Any, lanes: Any, floor: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floors = _repeat(builder, values[3], lanes.count)
        raised = builder.select(builder.fcmp_ordered(">", values[2], floors), values[2], floors)
        builder.store(raised, _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, _LanesType(array.dtype), array.dtype), emit


def _broadcast(_: Any, value: Any) -> Any:
    kind = _LanesType(value)
    return kind(value), _codegen(lambda builder, value: _repeat(builder, value, kind.count))


def _where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return chosen(mask, chosen, chosen), _codegen(_IR.select)


def _any_of(_: Any, mask: Any) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        bits = ir.IntType(mask.count)
        return builder.icmp_unsigned("!=", builder.bitcast(lanes, bits), bits(0))

    return types.boolean(mask), _codegen(emit)


def _sum_of(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        each = (builder.extract_element(vector, _int32(lane)) for lane in range(lanes.count))
        return reduce(builder.fadd, each)

    return lanes.element(lanes), _codegen(emit)


def _shifted(_: Any, lanes: Any, first: Any) -> Any:
    def emit(builder: Any, vector: Any, first: Any) -> Any:
        order = ir.VectorType(_int32, lanes.count)([lanes.count, *range(lanes.count - 1)])
        return builder.shuffle_vector(vector, _repeat(builder, first, lanes.count), order)

    return lanes(lanes, lanes.element), _codegen(emit)


def _multiply_high(_: Any, left: Any, right: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        wide = ir.VectorType(_int32, LANES)
        product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
        return builder.trunc(builder.lshr(product, wide([16] * LANES)), left.type)

    return left(left, left), _codegen(emit)


def _add_scaled(_: Any, total: Any, factor: Any, lanes: Any) -> Any:
    is_vector = factor == total

    def emit(builder: Any, start: Any, factor: Any, lanes: Any) -> Any:
        name = f"llvm.fmuladd.v{total.count}f{total.element.bitwidth}"
        shape = ir.FunctionType(start.type, [start.type] * 3)
        fused = cgutils.get_or_insert_function(builder.module, shape, name)
        factors = factor if is_vector else _repeat(builder, factor, total.count)
        return builder.call(fused, [factors, lanes, start])

    return total(total, total if is_vector else total.element, total), _codegen(emit)


def _define_operator(symbol: Any, for_integers: Emit | None, for_floats: Emit | None) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        emit: Any = for_floats if isinstance(left.element, types.Float) else for_integers
        result = _LanesType(types.boolean, left.count) if symbol in _COMPARISONS else left
        return result(left, left), _codegen(emit)

    apply = intrinsic(typed)

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _LanesType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, jit_options={"forceinline": True})(choose)


def _compare(instruction: Emit, sign: str) -> Emit:
    return lambda builder, left, right: instruction(builder, sign, left, right)


_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}
for _symbol, _sign in _COMPARISONS.items():
    _define_operator(_symbol, _compare(_IR.icmp_unsigned, _sign), _compare(_IR.fcmp_ordered, _sign))
_define_operator(operator.add, _IR.add, _IR.fadd)
_define_operator(operator.sub, _IR.sub, _IR.fsub)
_define_operator(operator.mul, _IR.mul, _IR.fmul)
_define_operator(operator.truediv, None, _IR.fdiv)
_define_operator(operator.and_, _IR.and_, None)
_define_operator(operator.or_, _IR.or_, None)

load = intrinsic(_load)
"""`load(array, offset)`: read a vector at a flat offset of a contiguous array, unchecked."""
store = intrinsic(_store)
"""`store(array, offset, lanes)`: write a vector at a flat offset, unchecked."""
store_at_least = intrinsic(_store_at_least)
"""`store_at_least(array, offset, lanes, floor)`: the same, with `floor` for less or for NaN."""
broadcast = intrinsic(_broadcast)
"""`broadcast(value)`: the same value in every lane."""
where = intrinsic(_where)
"""`where(mask, chosen, other)`: as `numpy.where`."""
any_of = intrinsic(_any_of)
"""`any_of(mask)`: whether any lane is true."""
sum_of = intrinsic(_sum_of)
"""`sum_of(lanes)`: add up floats, in the same order on every processor."""
shifted = intrinsic(_shifted)
"""`shifted(lanes, first)`: each value one lane further on, with `first` before them."""
multiply_high = intrinsic(_multiply_high)
"""`multiply_high(left, right)`: for uint16, `left * right // 65536`."""
add_scaled = intrinsic(_add_scaled)
"""`add_scaled(total, factor, lanes)`: `total + factor * lanes`, fused where the processor can.

`factor` is a number or a vector.
"""
