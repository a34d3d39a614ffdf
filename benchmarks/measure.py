"""Time and memory of one piece of work."""

import timeit
import tracemalloc
from collections.abc import Callable


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    """Seconds taken by the fastest run, after one that warms up."""
    return min(timeit.repeat(work, number=1, repeat=repeats + 1))


def peak_memory(work: Callable[[], object]) -> int:
    """Most bytes held at once by Python, NumPy and numba, beyond those held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
