"""What the compiled kernels share.

Numba's cache notices only changes to the file of an `entry`. After editing a `kernel`, delete the
``__pycache__`` folder here.
"""

from typing import Any

from numba import njit

from ...compiled import compiled

# No kernel allocates. Without reference counts, a view of an array costs nothing.
_OPTIONS: Any = {"fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER: Any = _OPTIONS | {"no_cpython_wrapper": True}
entry = compiled(**_OPTIONS)  # called from Python
kernel: Any = njit(**_INNER)  # called from compiled code, and quicker to compile
inlined: Any = njit(forceinline=True, **_INNER)

# Fields are scaled so that the keypoints together weigh UNIT, and values below FAINTEST are
# dropped. That keeps 30 decades, and neither a value nor a product of two is ever denormal.
UNIT = 2.0**40
FAINTEST = 2.0**-60
