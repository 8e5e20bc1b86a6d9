"""Numba's compiler, less the work that adds nothing to a kernel.

Numba optimises every function and makes machine code of it, together with all that it calls. It
then copies the function into each caller and starts again, so a helper five calls deep is compiled
six times. That goes for its own `min` and `np.empty` too. Only a kernel's machine code ever runs.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler

# How the names of two of Numba's symbols begin.
_PYTHON_WRAPPER, _ENVIRONMENT = "_ZN7cpython", "_ZN08NumbaEnv"
ALLOCATIONS_PER_COLLECTION = 50_000
"""Compiling makes millions of objects. At Python's usual 700, collecting takes a tenth of it."""
STACK_SLOTS = 2**16


class Compiler(compiler.Compiler):  # type: ignore[misc]
    """Compiles a kernel and all that it calls. Other uses of Numba are left as they are."""

    def compile_extra(self, function: Any) -> Any:
        """Compile one function. Numba's global lock is held meanwhile."""
        generator = self.state.targetctx.codegen()
        library, thresholds = generator._library_class, gc.get_threshold()
        generator._library_class = _Library
        gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
        try:
            return super().compile_extra(function)
        finally:
            generator._library_class = library
            gc.set_threshold(*thresholds)

    # CPython keeps frames in chunks of 16 KB, and maps and unmaps one for each call that crosses a
    # chunk's end. Numba recurses through many, and a loop that falls on an end loses seconds. A
    # frame this large gets a chunk of twice its size, which has room for all that it calls.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=STACK_SLOTS)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code. Unless Python can call it, its callers are left to finish it."""

    def finalize(self) -> None:
        module = self._final_module
        if any(function.name.startswith(_PYTHON_WRAPPER) for function in module.functions):
            super().finalize()
            return
        # Numba is about to write to this variable, so that much has to be loaded.
        own = [str(each) for each in module.global_variables if each.name.startswith(_ENVIRONMENT)]
        self._codegen._add_module(binding.parse_assembly("\n".join(own)))
        for library in dict.fromkeys(self._linking_libraries):
            module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True
