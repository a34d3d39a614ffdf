"""How kernels are compiled.

A user waits for the compiler on the first call after installing, so it skips the work that gains nothing.
That rests on numba's internals, as does ``solvers.march.lanes``, so pyproject.toml bounds its version.
"""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import is_jitted


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """numba's ``njit``, releasing the GIL, and cached if there is any folder to write to."""

    def decorate(function: Callable) -> Any:
        kernel = _jit(nogil=True, **options)(function)
        if is_jitted(kernel):  # With NUMBA_DISABLE_JIT, it is the plain function.
            with suppress(RuntimeError):  # Both the installation and the home folder are read-only.
                kernel.enable_caching()
        return kernel

    return decorate


def helper(**options: Any) -> Callable[[Callable], Any]:
    """A function that only kernels call. It compiles faster, and Python must never call it."""

    def decorate(function: Callable) -> Any:
        kernel = _jit(no_cpython_wrapper=True, **options)(function)
        if is_jitted(kernel):  # numba would compile it again for each constant that it is given.
            template = kernel.get_call_template
            kernel.get_call_template = lambda given, named: template(  # type: ignore[method-assign, assignment]
                [*map(types.unliteral, given)], named
            )
        return kernel

    return decorate


def _jit(**options: Any) -> Any:
    options |= {"pipeline_class": _Compiler, "no_cfunc_wrapper": True}
    return njit(**options)


class _Library(JITCodeLibrary):
    """Optimises once, where numba does so three times, and leaves a helper to the kernels that call it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        defined = [function for function in self._final_module.functions if not function.is_declaration]
        if any(function.name.startswith("_ZN7cpython") for function in defined):  # Python can call it.
            passes, builder = self._codegen._module_pass_manager(opt=2)
            passes.run(self._final_module, builder)
        else:  # Keep a copy for the callers, and make no machine code.
            self._finalized = True
            self._get_module_for_linking()
            for function in defined:
                function.linkage = "available_externally"


class _Compiler(Compiler):
    def compile_extra(self, function: Callable) -> Any:
        codegen, collecting = self.state.targetctx.codegen(), gc.isenabled()
        usual, codegen._library_class = codegen._library_class, _Library  # numba compiles under one lock.
        gc.disable()  # Each collection would look through all of napari's objects.
        try:
            return super().compile_extra(function)
        finally:
            codegen._library_class = usual
            if collecting:
                gc.enable()
