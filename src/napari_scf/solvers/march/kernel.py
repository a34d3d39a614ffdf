"""What the compiled kernels share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from ...core.compiled import compiled

# No kernel allocates. Without reference counts, a view of an array costs nothing.
_OPTIONS: Any = {"fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER: Any = _OPTIONS | {"no_cpython_wrapper": True}
kernel: Any = njit(**_INNER)  # called from compiled code, and quicker to compile
inlined: Any = njit(forceinline=True, **_INNER)
# Each compiled caller of a large kernel optimises it anew. This leaves no caller in between.
pasted: Any = njit(inline="always", **_INNER)

# Fields are scaled so that the keypoints together weigh UNIT, and values below FAINTEST are
# dropped. That keeps 30 decades, and neither a value nor a product of two is ever denormal.
UNIT = 2.0**40
FAINTEST = 2.0**-60


def entry(function: Callable) -> Any:
    """A kernel that is called from Python."""
    # numba's cache notices changes only to the function's own file, so its name there covers the others.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += f"_{zlib.crc32(sources):x}"
    return compiled(**_OPTIONS)(function)
