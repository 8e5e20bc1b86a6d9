"""Processor instructions that Numba lacks: a byte shuffle, a prefetch and atomic operations.

Each takes a contiguous array and a flat index. The atomic ones need int64. A thread that loads
what another has stored also sees all that the other wrote before.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_int32 = ir.IntType(32)


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])


def _shuffle(_: Any, source: Any, at: Any, patterns: Any, which: Any, target: Any, to: Any) -> Any:
    vector = ir.VectorType(ir.IntType(8), 16)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        read, pattern, written = (
            builder.bitcast(_address(context, builder, array, values[first:]), vector.as_pointer())
            for array, first in ((source, 0), (patterns, 2), (target, 4))
        )
        read, pattern = builder.load(read, align=1), builder.load(pattern, align=1)
        # LLVM knows this idiom, and uses one instruction where the processor has it.
        result = vector(None)
        for lane in map(_int32, range(16)):
            byte = builder.extract_element(read, builder.extract_element(pattern, lane))
            result = builder.insert_element(result, byte, lane)
        builder.store(result, written, align=1)

    return types.none(source, types.intp, patterns, types.intp, target, types.intp), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, values), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _int32, _int32, _int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        for_reading, into_every_cache, as_data = _int32(0), _int32(3), _int32(1)
        builder.call(hint, [address, for_reading, into_every_cache, as_data])

    return types.none(array, types.intp), emit


def _atomic_load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, array, values), "acquire", 8)

    return types.int64(array, types.intp), emit


def _atomic_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store_atomic(values[2], _address(context, builder, array, values), "release", 8)

    return types.none(array, types.intp, types.int64), emit


def _compare_and_swap(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        outcome = builder.cmpxchg(_address(context, builder, array, values), *values[2:], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.intp, types.int64, types.int64), emit


def _yield_processor(_: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, _values: Any) -> None:
        shape = ir.FunctionType(_int32, [])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, "sched_yield"), [])

    return types.none(), emit


shuffle = intrinsic(_shuffle)
"""`shuffle(source, at, patterns, which, target, to)`: copy 16 bytes, in the order of 16 others."""
prefetch = intrinsic(_prefetch)
"""`prefetch(array, index)`: start loading that element's cache line. Any index is safe."""
atomic_load = intrinsic(_atomic_load)
"""`atomic_load(array, index)`"""
atomic_store = intrinsic(_atomic_store)
"""`atomic_store(array, index, value)`"""
compare_and_swap = intrinsic(_compare_and_swap)
"""`compare_and_swap(array, index, expected, new)`: whether it held `expected`, and now `new`."""
yield_processor = intrinsic(_yield_processor)
"""`yield_processor()`: let another thread run on this core."""
