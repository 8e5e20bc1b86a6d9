"""The decorators that compile Python functions with Numba, and the key of their cache.

kernel     called from Python or from another kernel, and cached on disk
helper     called only from compiled code, and so far cheaper to compile than a kernel
inlined    a helper whose body is copied into its callers
entry      a cached kernel that allocates nothing
stage      a part of an `entry`

The last two keep no reference counts, which would cost two atomic operations for every array that
is sliced or passed on.
"""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np

from tutti.jit import compiler

F = TypeVar("F", bound=Callable[..., Any])

_ALWAYS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_UNCOUNTED: dict[str, Any] = {"_nrt": False}
_PART: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_UNCOUNTED, **_ALWAYS}


def kernel(function: F) -> F:
    """Compile on the first call, or load what an earlier process compiled from the same sources."""
    return _cached(function)


def helper(function: F) -> F:
    """Compile a function into the kernels that call it. Python must never call it."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_ALWAYS)(function))


def inlined(function: F) -> F:
    """Compile a kernel's helper, whose body Numba copies into its callers."""
    return cast(F, numba.njit(inline="always", **_ALWAYS)(function))


def entry(function: F) -> F:
    """Compile and cache a kernel that is made of stages."""
    return _cached(function, **_UNCOUNTED)


def stage(function: F) -> F:
    """Compile a part of an entry, which LLVM copies into its callers.

    There is no `fastmath`: sums would be reordered to suit the processor's vectors, their last
    digits would break ties between cuts, and one seed would give other trees on another machine.
    """
    return cast(F, numba.njit(**_PART)(function))


def _cached(function: F, **options: Any) -> F:
    # Numba watches only the kernel's own file, but files the code under the kernel's name.
    sources = _sources(sys.modules[function.__module__], seen=set())
    tools = np.__version__.encode(), _read(__file__), _read(compiler.__file__)
    key = hashlib.sha256(b"\0".join([*tools, *sources]))
    function.__qualname__ += "_" + key.hexdigest()[:12]
    compiled = numba.njit(pipeline_class=compiler.Compiler, **_ALWAYS, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Numba can write neither beside the package nor in the user's cache.
        with suppress(OSError):
            numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = private_folder()
            compiled.enable_caching()
    return cast(F, compiled)


def _sources(module: ModuleType, seen: set[ModuleType]) -> Iterator[bytes]:
    """Yield all that a module's kernels can be built from.

    That is its text, the values of its constants, and the same for each module of the package
    from which it imports something that compiled code can use.
    """
    seen.add(module)
    yield _read(module.__file__)
    package = module.__name__.partition(".")[0] + "."
    for name, value in list(vars(module).items()):
        if name.startswith("__"):
            continue
        yield from _constants(value)
        origin = _origin(value)
        if origin and origin not in seen and origin.__name__.startswith(package):
            yield from _sources(origin, seen)


def _constants(value: object) -> Iterator[bytes]:
    """Yield the parts of a global that Numba would freeze into the code."""
    if isinstance(value, tuple):
        for item in value:
            yield from _constants(item)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype):
        yield repr(value).encode()
    elif isinstance(value, type) and issubclass(value, np.generic):
        yield value.__name__.encode()


def _origin(value: object) -> ModuleType | None:
    """Return the module behind a global, if compiled code can call it or look into it."""
    if isinstance(value, ModuleType):
        return value
    is_compiled = type(value).__module__.startswith("numba.")
    is_record = isinstance(value, type) and issubclass(value, tuple | Enum)
    return sys.modules.get(value.__module__) if is_compiled or is_record else None


@cache
def _read(path: str) -> bytes:
    """Digest a file once, at import, so that a later edit cannot lend its key to the old code."""
    return hashlib.sha256(Path(path).read_bytes()).digest()


def private_folder() -> str:
    """Return a temporary folder that only this user can write, since a cache holds code."""
    folder = Path(tempfile.gettempdir(), f"tutti-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
        return str(folder)
    return tempfile.mkdtemp(prefix="tutti-kernels-")
