"""The decorators that turn a Python function into a cached Numba kernel."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Numba refuses to define a cached kernel when it can write neither beside the package nor in the
# user's home. Cached kernels are executable, so the stand-in is private to this process tree.
if not numba.config.CACHE_DIR and not any(
    os.access(folder, os.W_OK)
    for folder in (Path(__file__).parent, os.path.expanduser("~"))  # noqa: PTH111
):
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="tutti-jit-")


def kernel(function: F) -> F:
    """Compile on first call. Keep helpers in the kernel's file: the cache tracks no other."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: F) -> F:
    """A kernel's helper whose body is copied into its callers."""
    return cast(F, numba.njit(nogil=True, error_model="numpy", inline="always")(function))
