"""NIfTI, through nibabel. Its axes (x, y, z, t, c) are ours in reverse."""

import gzip
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ..core import checks, disk
from .frame import METRES, NO_UNIT, SECONDS, Frame

_AXES = "ctzyx"
_SWAP_RAS_AND_LPS = np.diag([-1, -1, 1, 1])  # NIfTI's world runs to the right and the front, and ITK's away
_UNITS = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}
_UNITS |= {"second": "sec", "millisecond": "msec", "microsecond": "usec"}


def read(path: Path) -> tuple[np.ndarray, Frame, dict[str, Any]]:
    """The voxels as they are stored. The frame's world is ITK's, in reverse: superior, posterior, left."""
    image: Any = nibabel.load(path, mmap=False)
    needed = math.prod(image.shape) * (2 * image.get_data_dtype().itemsize + 8 * (image.dataobj.slope != 1))
    checks.require_memory(needed, "Loading it", "Convert it to OME-Zarr.")
    pixels = np.atleast_3d(np.asarray(image.dataobj)).T
    length, time = image.header.get_xyzt_units()
    interval = [1, *image.header.get_zooms()[3:4]][-1] or 1
    world = _world_of(image.header)
    if length == "unknown" and not np.array_equal(abs(world), np.eye(4)):  # A grid of ones says nothing.
        length = "millimeter"
    frame = Frame.of_world(world, _AXES[-pixels.ndim :], length, (float(interval), time))
    return pixels, frame, {"nifti": image.header, "scanned axes": frame.axis_labels}


def _world_of(header: Any) -> np.ndarray:
    if header["sform_code"] or header["qform_code"]:
        return _SWAP_RAS_AND_LPS @ header.get_best_affine()
    return np.diag([*(abs(size) or 1 for size in header["pixdim"][1:4]), 1.0])  # nibabel would centre it.


def write(path: Path, pixels: Any, frame: Frame, header: Mapping[str, Any]) -> None:
    """Write one file, compressed if its name ends in .gz."""
    checks.require_memory(2 * pixels.nbytes, "Writing a NIfTI file", "Use .zarr.")
    labels, steps = list(frame.axis_labels), frame.steps()
    wanted = _AXES[min(_AXES.index(label) for label in [*labels, "z"]) :]
    every = labels + [label for label in wanted if label not in labels]
    values = np.asarray(pixels)[(..., *[None] * (len(every) - len(labels)))]
    values = values.transpose([every.index(label) for label in reversed(wanted)])
    values = values.astype({"bool": "u1", "float16": "f4"}.get(values.dtype.name, values.dtype), copy=False)
    world, length = frame.world(), steps["x"][1]
    if length in METRES and length not in _UNITS:
        world[:3], length = world[:3] * METRES[length][0] * 1e6, "micrometer"
    interval, time = steps.get("t", (1, NO_UNIT))
    if time in SECONDS and time not in _UNITS:
        interval, time = interval * SECONDS[time][0], "second"
    like = header.get("nifti")
    second = isinstance(like, nibabel.Nifti2Header) or max(values.shape) >= 2**15
    kind = nibabel.Nifti2Image if second else nibabel.Nifti1Image
    same = like is not None and np.allclose(world, _world_of(like), rtol=1e-6, atol=1e-9)
    image: Any = kind(values, None if same else _SWAP_RAS_AND_LPS @ world, like, dtype=values.dtype)
    image.header["cal_min"] = image.header["cal_max"] = 0  # The range to display was the input's.
    image.header["pixdim"][4] = interval
    image.header.set_xyzt_units(_UNITS.get(length), _UNITS.get(time))
    opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with disk.replacing(path) as draft, opened(draft, "wb") as file:
        image.to_stream(file)
