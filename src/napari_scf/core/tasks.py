"""Progress, cancelling and threads, for every long computation."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with the share done, from 0 to 1, perhaps from another thread. It cancels by raising.
Progress = Callable[[float], None]


def ignore_progress(done: float) -> None:
    """The default `Progress`."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a step that takes the whole from `start` to `stop`."""
    return lambda done: progress(start + (stop - start) * done)


def available_threads() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="scf")


def thread_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Run `work`, which should call ``nogil`` kernels, on each item, in this thread and some helpers.

    Numba's own ``parallel=True`` is not used: with the workqueue layer it aborts the process when
    napari runs a parallel kernel at the same time.
    """
    todo = list(items)
    waiting, results = enumerate(todo), {}  # Taking the next of these is atomic.

    def drain() -> None:
        try:
            for index, item in waiting:
                results[index] = work(item)
        finally:
            todo.clear()  # After an error, no thread starts anything new.

    helpers = [_pool(threads, os.getpid()).submit(drain) for _ in range(min(threads, len(todo)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(results))]
