"""32 numbers side by side in vector registers, with arithmetic and comparisons lane by lane.

LLVM vectorises along a loop, but will not keep a row of running sums in registers across one.
These values say so outright, and it maps them onto whatever vectors the processor has. Both sides
of an operator have one element type: uint16, which wraps round, or float32.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 32

Lanes: TypeAlias = Any
Emit: TypeAlias = Callable[..., Any]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes of {element}")


def _model(manager: Any, kind: _LanesType) -> Any:
    is_mask = kind.element == types.boolean
    element = ir.IntType(1) if is_mask else manager.for_kernels(kind.element).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, LANES))


register_model(_LanesType)(_model)
_MASK = _LanesType(types.boolean)


def _instructions(emit: Emit) -> Emit:
    """Numba's form of a code generator, for one that needs only the builder and the arguments."""
    return lambda _context, builder, _signature, values: emit(builder, *values)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


def _load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return _LanesType(array.dtype)(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, _LanesType(array.dtype)), emit


def _every(_: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        lanes = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _int32(0))
        return builder.shuffle_vector(lanes, lanes, ir.VectorType(_int32, LANES)(None))

    return _LanesType(value)(value), _instructions(emit)


def _where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return chosen(_MASK, chosen, chosen), _instructions(ir.IRBuilder.select)


def _any_of(_: Any, mask: Any) -> Any:
    def emit(builder: Any, mask: Any) -> Any:
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))

    return types.boolean(_MASK), _instructions(emit)


def _part_of(_: Any, whole: Any, share: Any) -> Any:
    def emit(builder: Any, whole: Any, share: Any) -> Any:
        wide = ir.VectorType(_int32, LANES)
        product = builder.mul(builder.zext(whole, wide), builder.zext(share, wide))
        return builder.trunc(builder.lshr(product, wide([16] * LANES)), whole.type)

    return whole(whole, whole), _instructions(emit)


def _define(symbol: Any, for_integers: Emit | None, for_floats: Emit | None) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        emit: Any = for_floats if left.element == types.float32 else for_integers
        return (_MASK if symbol in _COMPARISONS else left)(left, left), _instructions(emit)

    apply = intrinsic(typed)

    def choose(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _LanesType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol, jit_options={"forceinline": True})(choose)


def _compare(instruction: Emit, sign: str) -> Emit:
    return lambda builder, left, right: instruction(builder, sign, left, right)


_int32, _IR = ir.IntType(32), ir.IRBuilder
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}
for _symbol, _sign in _COMPARISONS.items():
    _define(_symbol, _compare(_IR.icmp_unsigned, _sign), _compare(_IR.fcmp_ordered, _sign))
_define(operator.add, _IR.add, _IR.fadd)
_define(operator.sub, _IR.sub, _IR.fsub)
_define(operator.mul, _IR.mul, _IR.fmul)
_define(operator.truediv, None, _IR.fdiv)
_define(operator.and_, _IR.and_, None)
_define(operator.or_, _IR.or_, None)

load = intrinsic(_load)
"""`load(array, offset)`: the values from a flat offset of a contiguous array onwards."""
store = intrinsic(_store)
"""`store(array, offset, lanes)`"""
broadcast = intrinsic(_every)
"""`every(value)`: the same value in every lane."""
where = intrinsic(_where)
"""`where(mask, chosen, other)`"""
any_of = intrinsic(_any_of)
multiply_high = intrinsic(_part_of)
"""`part_of(whole, share)`: for uint16, `whole * share // 65536`."""
