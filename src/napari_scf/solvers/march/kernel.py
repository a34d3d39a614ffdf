"""What the compiled kernels share."""

from numba import njit

# No kernel allocates. Without reference counts, a view of an array costs nothing.
kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy", _nrt=False)
inlined = njit(forceinline=True, fastmath=True, error_model="numpy", _nrt=False)

# Fields are scaled so that the keypoints together weigh UNIT, and values below FAINTEST are
# dropped. That keeps 30 decades, and neither a value nor a product of two is ever denormal.
UNIT = 2.0**40
FAINTEST = 2.0**-60
