"""Convert nested dataclasses to JSON and named arrays, and back, guided by their type hints.

Unpacking builds only the types that the hints name and the nodes in `NODE_TYPES`, so a file can
choose values but never code.
"""

from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from itertools import count
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from tutti.arrays import AnyArray, ArrayType
from tutti.model.kinds import NODE_NAMES, NODE_TYPES
from tutti.model.node import Node, require

MAX_DEPTH = 200


def pack(value: Any, arrays: dict[str, AnyArray]) -> Any:
    """Return the JSON form of `value`. Its arrays are added to `arrays`, and replaced by names."""
    if isinstance(value, np.ndarray):
        # An upgrade adds arrays to a file's own, so the next number may be taken.
        name = next(str(at) for at in count(len(arrays)) if str(at) not in arrays)
        arrays[name] = np.ascontiguousarray(value)
        return name
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        packed = {field.name: pack(getattr(value, field.name), arrays) for field in fields(value)}
        return {"node": NODE_NAMES[type(value)], **packed} if isinstance(value, Node) else packed
    if isinstance(value, tuple):
        return [pack(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpack(hint: Any, packed: Any, arrays: dict[str, AnyArray], depth: int = 0) -> Any:
    """Build a value of type `hint` from its JSON form, checking every type on the way.

    Each array is removed from `arrays` as it is used, so that a small file cannot expand into a
    huge model by naming one array many times.
    """
    require(depth < MAX_DEPTH, "its parts nest to a bounded depth")
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType) and NoneType in arguments and len(arguments) == 2:
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return None if packed is None else unpack(present, packed, arrays, depth)
    if origin is Annotated and isinstance(arguments[-1], ArrayType):
        require(isinstance(packed, str) and packed in arrays, "each array is there, once")
        array = arrays.pop(packed)
        dtypes, rank = arguments[-1]
        require(array.dtype.type in dtypes and array.ndim == rank, "arrays have their stated types")
        return np.require(array, requirements=["C", "A", "W"])
    if origin is tuple:
        require(isinstance(packed, list), "sequences are lists")
        return tuple(unpack(arguments[0], item, arrays, depth + 1) for item in packed)
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return hint.model_validate(packed)
    if isinstance(hint, type) and (issubclass(hint, Node) or is_dataclass(hint)):
        return _unpack_dataclass(hint, packed, arrays, depth)
    scalar = _scalar(hint).validate_python(packed)
    require(not isinstance(scalar, int) or abs(scalar) < 2**63, "integers fit 64 bits")
    return scalar


def _unpack_dataclass(declared: type, packed: Any, arrays: dict[str, AnyArray], depth: int) -> Any:
    require(isinstance(packed, dict), "parts are objects")
    actual: Any = declared
    if issubclass(declared, Node):
        actual = NODE_TYPES.get(str(packed.pop("node", None)), NoneType)
        require(issubclass(actual, declared), "each node is of a known kind")
    hints = _field_hints(actual)
    require(_required(actual) <= packed.keys() <= hints.keys(), "each part has its fields")
    return actual(**{name: unpack(hints[name], packed[name], arrays, depth + 1) for name in packed})


@cache
def _required(cls: Any) -> set[str]:
    """Return the fields with no default. The others may be absent, as they are in older files."""
    return {f.name for f in fields(cls) if f.default is MISSING and f.default_factory is MISSING}


@cache
def _field_hints(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


@cache
def _scalar(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint, config=ConfigDict(strict=True, allow_inf_nan=False))
