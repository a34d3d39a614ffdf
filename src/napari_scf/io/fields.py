"""Fields as images with named axes."""

import numpy as np

from ..core import disk
from ..core.fields import FIELD_NAMES, Fields
from .formats import image_format
from .frame import HEADING, NO_UNIT, Frame
from .images import write_image


def write_fields(path: disk.PathLike, fields: Fields, frame: Frame | None = None) -> None:
    """Write source, sink and completion as the channels of an OME-TIFF or an OME-Zarr.

    Parameters
    ----------
    path : path
        Ends in ``.ome.tif`` or ``.ome.zarr``. The ``.ome`` may be left out.
    fields : Fields
        Lazy fields are computed tile by tile as they are written.
    frame : Frame, optional
        The geometry of the image that they belong to, which gives the pixel size. The one leading
        axis of a stack is time, unless it is labelled ``"z"``.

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
    *leading, y, x = (frame or Frame()).last_axes(len(sizes) + 2).axes()
    deep = len(leading) == 2 or any(label.lower() == "z" for *_, label in leading)
    time = [(*axis[:3], "t") for axis in leading[: len(leading) - deep]]
    depth = [(*axis[:3], "z") for axis in leading[len(time) :]]
    theta = [(360 / headings, 0.0, "degree", HEADING)] if headings > 1 else []
    channels = np.stack([getattr(fields, name) for name in FIELD_NAMES], axis=len(time))
    axes = [*time, (1.0, 0.0, NO_UNIT, "c"), *depth, *theta, y, x]
    notes = {"method": fields.method, "sigma2": fields.sigma2, "tau": fields.tau, "orientations": headings}
    write_image(path, channels if theta else channels[..., 0, :, :], Frame.of_axes(axes), FIELD_NAMES, notes)
