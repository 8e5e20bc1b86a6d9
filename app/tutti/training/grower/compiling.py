"""How the grower's stages become one cached kernel.

They allocate nothing, so they are compiled without reference counts, which would cost two atomic
operations for every array that is sliced or passed on.
"""

import hashlib
from pathlib import Path
from typing import Any, cast

import numba

from tutti.jit import F

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_PART: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def stage(function: F) -> F:
    """A part of the kernel, which LLVM copies into its callers. It may reorder sums, for speed.

    A loop that sums floats must store nothing. LLVM would choose between its vector and scalar
    forms by where the arrays lie in memory, and the last digits would vary from run to run.
    """
    return cast(F, numba.njit(fastmath={"reassoc", "nsz"}, **_PART, **_OPTIONS)(function))


def exact(function: F) -> F:
    """A part whose arithmetic is done as it is written."""
    return cast(F, numba.njit(fastmath=False, **_PART, **_OPTIONS)(function))


def entry(function: F) -> F:
    """The kernel that Python calls.

    Numba's cache tracks only the kernel's own file, but is filed under the kernel's name. So the
    name carries a digest of the whole folder, and a change to any stage compiles it afresh.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return cast(F, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
