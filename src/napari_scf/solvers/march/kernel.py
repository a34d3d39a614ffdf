"""What the compiled kernels share."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.compiled import compiled, helper

# No kernel allocates. Without reference counts, a view of an array costs nothing.
_OPTIONS: Any = {"fastmath": True, "error_model": "numpy", "_nrt": False}
kernel: Any = helper(**_OPTIONS)
inlined: Any = helper(forceinline=True, **_OPTIONS)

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
