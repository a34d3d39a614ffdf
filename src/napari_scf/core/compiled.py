"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """numba's ``njit``, releasing the GIL, and cached if there is any folder to write to."""

    def decorate(function: Callable) -> Any:
        kernel: Any = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # Both the installation and the home folder are read-only.
            kernel.enable_caching()
        return kernel

    return decorate
