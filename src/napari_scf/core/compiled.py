"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.extending import is_jitted


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """numba's ``njit``, releasing the GIL, and cached if there is any folder to write to."""

    def decorate(function: Callable) -> Any:
        kernel: Any = njit(nogil=True, **options)(function)
        if is_jitted(kernel):  # With NUMBA_DISABLE_JIT, it is the plain function.
            with suppress(RuntimeError):  # Both the installation and the home folder are read-only.
                kernel.enable_caching()
        return kernel

    return decorate
