"""Loading SciPy and numba makes no garbage, yet looking for some would be a third of a short run."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LOADED_OBJECTS = 500_000  # more than the libraries make


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Collect garbage only rarely for now, and not at all at exit."""
    usual = gc.get_threshold()
    gc.set_threshold(_LOADED_OBJECTS)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # All that was loaded now counts as old, without having been searched.
        gc.set_threshold(*usual)
