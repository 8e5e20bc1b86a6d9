"""How the grower's stages become one cached kernel.

They allocate nothing, so they are compiled without reference counts, which would cost two atomic
operations for every array that is sliced or passed on. Sums may be reordered, to vectorise them.
"""

import hashlib
from pathlib import Path
from typing import cast

import numba

from tutti.jit import F

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz"}, "_nrt": False}


def stage(function: F) -> F:
    """A part of the kernel, which LLVM copies into its callers."""
    jit = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)
    return cast(F, jit(function))


def entry(function: F) -> F:
    """The kernel that Python calls.

    Numba's cache tracks only the kernel's own file, but is filed under the kernel's name. So the
    name carries a digest of the whole folder, and a change to any stage compiles it afresh.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return cast(F, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
