"""What the compiled kernels share.

Numba's cache notices only changes to the file of an `entry`. After editing a `kernel`, delete the
``__pycache__`` folder here.
"""

from functools import partial
from typing import Any

from numba import njit

# No kernel allocates. Without reference counts, a view of an array costs nothing.
_compiled: Any = partial(njit, fastmath=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
entry = _compiled(cache=True, nogil=True)  # called from Python
kernel = _compiled(no_cpython_wrapper=True)  # called only from compiled code, and quicker to compile
inlined = _compiled(no_cpython_wrapper=True, forceinline=True)

# Fields are scaled so that the keypoints together weigh UNIT, and values below FAINTEST are
# dropped. That keeps 30 decades, and neither a value nor a product of two is ever denormal.
UNIT = 2.0**40
FAINTEST = 2.0**-60
