"""Keypoints from and to other programs' files."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.planes import planes_of
from ..core import checks, disk
from ..core.keypoints import Keypoints
from .layouts import fitness, table_keypoints
from .raster import Raster
from .tables import plane_columns, read_table, write_table


def read_keypoints(
    path: disk.PathLike, pixel_size: ArrayLike | None = None, image: Raster | None = None
) -> Keypoints:
    """Read keypoints from a table, from Fiji's lines and arrows, or from a .scf file.

    Parameters
    ----------
    path : path
        A table with the columns ``y,x,angle`` and optionally ``role`` and ``weight``; napari's
        points with an angle column; Fiji's Results; OrientationJ's vectors; a regionprops table;
        a ``.roi`` file or ``RoiSet.zip``; or a ``.scf`` file.
    pixel_size : float or (row, col), optional
        For a table whose positions are calibrated, the size of a pixel in its units.
    image : Raster, optional
        The image that they were marked on, from `open_image`. It gives the axes of a stack, and the
        `pixel_size` of Fiji's Results and of tables that name a unit.

    Returns
    -------
    Keypoints
        `StackKeypoints` if the file says which plane each lies in.

    Raises
    ------
    ValueError
        With the file, line and column of a bad cell, or the name of a missing column.

    Examples
    --------
    >>> write_keypoints("ends.csv", Keypoints([[32, 10], [32, 54]], [20, 160]))
    >>> read_keypoints("ends.csv").angles
    array([ 20., 160.])
    """
    size = None if pixel_size is None else checks.finite_array("pixel_size", pixel_size)
    if size is not None and (size.shape not in ((), (2,)) or (size <= 0).any()):
        raise ValueError(f"pixel_size must be one number above 0, or two, not {pixel_size!r}.")
    if str(path).lower().endswith(".scf"):
        from .scf import load

        if (keypoints := load(path, fields=False).keypoints) is None:
            raise ValueError(f"{path}: It holds no keypoints.")
        return keypoints
    with disk.reading(path) as file:
        if file.suffix.lower() in (".roi", ".zip"):
            from .rois import roi_keypoints

            return roi_keypoints(file, image)
        return table_keypoints(read_table(file, fitness), size, image)


def write_keypoints(path: disk.PathLike, keypoints: Keypoints) -> None:
    """Write the CSV table ``y,x,angle,role,weight``. Keypoints in a stack also get their ``plane``."""
    planes = planes_of(keypoints)
    columns = *planes.T, *keypoints.positions.T, keypoints.angles, keypoints.roles, keypoints.weights
    header = [*plane_columns(planes.shape[1]), "y", "x", "angle", "role", "weight"]
    write_table(path, header, zip(*map(np.ndarray.tolist, columns), strict=True))
