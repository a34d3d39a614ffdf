"""Checks of arguments. Each failure is a ValueError that names the argument and the fix."""

import math
from collections.abc import Collection
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import psutil

TRIFLING = 50e6  # bytes; for less, asking the system takes a noticeable share of the work's time
CONTAINER_CAP = Path("/sys/fs/cgroup/memory.max")


class TooLargeError(ValueError):
    """A request that cannot fit in memory, refused before any work is done."""


def number(name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False) -> float:
    """A finite number from `low` to `high`. With `above`, `low` itself is not allowed."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Real) and math.isfinite(value):
        value = float(value)
        if (value > low if above else value >= low) and value <= high:
            return value
    bounds = f"above {low:g}" if above else f"of at least {low:g}"
    if high < math.inf:
        bounds += f" and at most {high:g}"
    raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}.")


def count(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if not number(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """One of `choices`, in any letter case."""
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def finite_array(name: str, values: Any) -> np.ndarray:
    """A float64 copy with no NaN or infinity."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ValueError(f"{name} has NaN or infinity at index {index}. Remove or replace that value.")
    return array


def free_memory() -> int:
    """Bytes that this process can still get."""
    free, process = [psutil.virtual_memory().available], psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):  # Batch schedulers cap the address space.
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free.append(cap - process.memory_info().vms)
    with suppress(OSError, ValueError):  # no container, or its cap is "max"
        free.append(int(CONTAINER_CAP.read_text()) - process.memory_info().rss)
    return min(free)


def require_memory(needed: float, task: str, advice: str) -> None:
    """Refuse `task` if it needs more memory than is free."""
    if needed > TRIFLING and needed > (free := free_memory()):
        raise TooLargeError(
            f"{task} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}"
        )
