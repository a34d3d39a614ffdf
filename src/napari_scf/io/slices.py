"""A folder of planes as one stack, in the order of the numbers in their names."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..core import disk
from .formats import IMAGE_SUFFIXES, usable
from .frame import Frame

Reader = Callable[[Path], tuple[Any, Frame, dict[str, Any]]]


def read(folder: Path, read_file: Reader) -> tuple[Any, Frame, dict[str, Any]]:
    """The stack, not loaded. Its pixel size and origin are the first slice's."""
    files = _in_order(usable(folder.iterdir(), IMAGE_SUFFIXES))
    pixels, frame, header = read_file(files[0])
    labels = ["", *frame.axis_labels]
    stack = _stacked(files, lambda file: read_file(file)[0], pixels)
    if "indices" in header:
        indices = _stacked(files, lambda file: read_file(file)[2].get("indices"), header["indices"])
        header["indices"] = np.asarray(indices)
    return stack, replace(frame.last_axes(len(labels)), axis_labels=labels), header


def _stacked(files: list[Path], pixels_in: Callable[[Path], Any], first: Any) -> da.Array:
    shape, dtype = first.shape, first.dtype

    def load(file: Path) -> np.ndarray:
        with disk.reading(file):
            plane = np.asarray(pixels_in(file))
        if plane.shape != shape or not np.can_cast(plane.dtype, dtype):
            raise ValueError(
                f"{file.name} holds {plane.dtype} of shape {plane.shape}, "
                f"but {files[0].name} holds {dtype} of shape {shape}."
            )
        return plane.astype(dtype, copy=False)

    return da.stack([da.from_delayed(dask.delayed(load)(file), shape, dtype) for file in files])


def _in_order(files: list[Path]) -> list[Path]:
    """One series of slices, with z10 after z9."""
    if not files:
        raise ValueError(f"It has no {', '.join(IMAGE_SUFFIXES)} files.")
    parts = {file: re.split(r"(\d+)", file.name.lower()) for file in files}
    files = sorted(files, key=lambda file: list(map(int, parts[file][1::2])))
    steps = []
    for one, other in pairwise(files):
        numbers = zip(parts[one][1::2], parts[other][1::2], strict=False)
        changes = [(place, int(new) - int(old)) for place, (old, new) in enumerate(numbers) if old != new]
        steps += changes[:1]
        if parts[one][::2] != parts[other][::2] or not changes or changes[0][0] != steps[0][0]:
            raise ValueError(
                f"{other.name} does not follow {one.name} as slices do, whose names count up in one number. "
                "Keep each series in a folder of its own."
            )
    if len(set(steps)) > 1:
        warnings.warn(f"Slices are missing after {files[steps.index(max(steps))].name}.", stacklevel=1)
    return files
