"""Fields as images with named axes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import disk
from ..core.fields import FIELD_NAMES, Fields
from .formats import image_format
from .frame import HEADING, Frame
from .images import write_image
from .raster import axis_letters


def write_fields(
    path: disk.PathLike, fields: Fields, frame: Frame | None = None, like: Mapping[str, Any] | None = None
) -> None:
    """Write source, sink and completion as the channels of an OME-TIFF or an OME-Zarr.

    Parameters
    ----------
    path : path
        Ends in ``.ome.tif`` or ``.ome.zarr``. The ``.ome`` may be left out.
    fields : Fields
        Lazy fields are computed tile by tile as they are written.
    frame : Frame, optional
        The geometry of the image that they belong to, which gives the pixel size. The one leading
        axis of a stack is time, unless it is labelled ``"z"`` or has a unit of length.
    like : dict, optional
        That image's `header`, to keep the tags of a GeoTIFF.

    Examples
    --------
    >>> from napari_scf import Keypoints, solve
    >>> fields = solve(Keypoints([[32, 10], [32, 54]], [20, 160]), (64, 64))
    >>> write_fields("fields.ome.tif", fields, Frame((0.5, 0.5), units=("micrometer", "micrometer")))
    """
    if image_format(path) not in ("tiff", "zarr"):
        raise ValueError(f"path must end in .ome.tif or .ome.zarr, not {str(path)!r}.")
    *sizes, headings, _, _ = fields.source.shape
    if len(sizes) > 2:
        raise ValueError(f"OME formats hold a stack of (t, z) at most, not one of {tuple(sizes)}.")
    given = (frame or Frame()).last_axes(len(sizes) + 2)
    deep = len(sizes) == 2 or "z" in axis_letters((*sizes, *fields.source.shape[-2:]), given)[:-2]
    place = len(sizes) - deep  # of the channels: after time, and before depth
    stack, theta = list(range(len(sizes))), [-1] * (headings > 1)
    labels = [*"t" * place, "c", *"z" * deep, *[HEADING] * len(theta), "y", "x"]
    placed = given.take([*stack[:place], -1, *stack[place:], *theta, len(sizes), len(sizes) + 1])
    scale = [
        360 / headings if label == HEADING else size for label, size in zip(labels, placed.scale, strict=True)
    ]
    channels = np.stack([getattr(fields, name) for name in FIELD_NAMES], axis=place)
    notes = {"method": fields.method, "sigma2": fields.sigma2, "tau": fields.tau, "orientations": headings}
    frame = replace(placed, scale=scale, axis_labels=labels)
    mapped = {"geotiff": like["geotiff"]} if like and "geotiff" in like else None
    write_image(path, channels if theta else channels[..., 0, :, :], frame, FIELD_NAMES, notes, like=mapped)
