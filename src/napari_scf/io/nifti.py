"""NIfTI, through nibabel. Its axes (x, y, z, t, c) are ours in reverse, and so are those of its world."""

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
_UNITS = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}
_UNITS |= {"second": "sec", "millisecond": "msec", "microsecond": "usec"}


def read(path: Path) -> tuple[np.ndarray, Frame, dict[str, Any]]:
    """The voxels as they are stored. The frame's affine turns them to the scanner's (S, A, R)."""
    image: Any = nibabel.load(path, mmap=False)
    needed = math.prod(image.shape) * (2 * image.get_data_dtype().itemsize + 8 * (image.dataobj.slope != 1))
    checks.require_memory(needed, "Loading it", "Convert it to OME-Zarr.")
    pixels = np.atleast_3d(np.asarray(image.dataobj)).T
    length, time = image.header.get_xyzt_units()
    interval = [1, *image.header.get_zooms()[3:4]][-1] or 1
    frame = Frame.of_world(image.affine, _AXES[-pixels.ndim :], length, (float(interval), time))
    return pixels, frame, {"nifti": image.header}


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
    kind = (
        nibabel.Nifti2Image
        if isinstance(like, nibabel.Nifti2Header) or max(values.shape) >= 2**15
        else nibabel.Nifti1Image
    )
    image: Any = kind(values, world, like, dtype=values.dtype)
    image.header["cal_min"] = image.header["cal_max"] = 0  # The range to display was the input's.
    image.header["pixdim"][4] = interval
    image.header.set_xyzt_units(_UNITS.get(length), _UNITS.get(time))
    opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with disk.replacing(path) as draft, opened(draft, "wb") as file:
        image.to_stream(file)
