"""Kernels on several threads, with the same result on any number of them."""

from collections.abc import Callable

from ...core.tasks import thread_map

THREAD_CELLS = 250_000  # With fewer than this each, threads cost more than they save.


def useful_threads(threads: int, cells: int) -> int:
    """How many of `threads` are worth starting for one pass over so many cells."""
    return max(min(threads, cells // THREAD_CELLS), 1)


def spread(kernel: Callable[..., None], count: int, threads: int, *arguments: object) -> None:
    """Call ``kernel(*arguments, low, high)`` on ranges that together cover 0 to `count`."""
    if threads == 1:
        kernel(*arguments, 0, count)
        return
    edges = [count * index // threads for index in range(threads + 1)]
    thread_map(lambda index: kernel(*arguments, *edges[index : index + 2]), range(threads), threads)
