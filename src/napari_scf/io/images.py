"""Pictures and masks in PNG, JPEG, TIFF and OME-Zarr files."""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np

from ..arrays.chunks import as_lazy
from ..arrays.stacks import grey_shape, is_chunked, stack_shape
from ..core import checks, disk
from . import ome_tiff, ome_zarr
from .formats import IMAGE_SUFFIXES, image_format
from .frame import Frame
from .raster import Raster

LARGEST_LOADED = 4096**2  # px; a larger TIFF or Zarr is read as it is needed


def open_image(path: disk.PathLike, axes: str | None = None) -> Raster:
    """An image file's pixels, with what it says of their axes and size. `axes` is as in `Raster.of`."""
    pixels, frame = read_image(path)
    with disk.reading(path):
        return Raster.of(pixels, frame, axes=axes)


def read_image(path: disk.PathLike) -> tuple[Any, Frame]:
    """An image's pixels and geometry. Those of a large TIFF or Zarr are a dask array.

    Of a multiscale image, the finest level is read.
    """
    with disk.reading(path) as file:
        file.stat()
        if (kind := image_format(file)) is None:
            raise ValueError(f"It is not an image: the name must end in {', '.join(IMAGE_SUFFIXES)}.")
        with disk.decoding(f"a {kind.upper()} image"):
            read = {"tiff": ome_tiff.read_tiff, "zarr": ome_zarr.read_zarr}.get(kind, _read_picture)
            pixels, frame = read(file)
            if math.prod(grey_shape(pixels.shape)) <= LARGEST_LOADED:
                pixels = np.asarray(pixels)
            elif is_chunked(pixels):
                pixels = as_lazy(pixels)
        return pixels, frame.last_axes(len(grey_shape(pixels.shape)))


def _read_picture(file: Path) -> tuple[np.ndarray, Frame]:
    from PIL import Image

    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            with Image.open(file) as picture:
                pixels = picture.width * picture.height * getattr(picture, "n_frames", 1)
        except Image.DecompressionBombError as error:
            raise checks.TooLargeError("It has too many pixels to load. Save it as TIFF or Zarr.") from error
        checks.require_memory(12 * pixels, "Loading it", "Save it as TIFF or Zarr.")
        return iio.imread(file.absolute(), plugin="pillow"), Frame()


def write_image(
    path: disk.PathLike,
    pixels: Any,
    frame: Frame | None = None,
    channels: Sequence[str] = (),
    notes: Mapping[str, Any] | None = None,
) -> None:
    """Write a PNG, an OME-TIFF or an OME-Zarr. A dask array is computed part by part.

    Parameters
    ----------
    path : path
        Ends in ``.png``, ``.tif`` or ``.zarr``. Only PNG takes colours in the last axis.
    pixels : array
    frame : Frame, optional
        The pixel size, and the labels of the axes.
    channels, notes : optional
        Names along the axis labelled ``"c"``, and values to keep in the metadata.
    """
    kind = image_format(path)
    if kind == "png":
        if stack_shape(pixels.shape) or pixels.dtype not in (bool, np.uint8, np.uint16):
            raise ValueError(f"PNG cannot hold {pixels.dtype} of shape {pixels.shape}. Use .tif or .zarr.")
        checks.require_memory(3 * pixels.nbytes, "Writing a PNG", "Use .tif or .zarr.")
        with disk.replacing(path) as draft:
            iio.imwrite(draft, np.asarray(pixels), plugin="pillow", extension=".png")
    elif kind in ("tiff", "zarr"):
        write = ome_tiff.write_tiff if kind == "tiff" else ome_zarr.write_zarr
        write(Path(path), pixels, _named(frame or Frame(), pixels.ndim), channels, notes or {})
    else:
        raise ValueError(f"path must end in .png, .tif or .zarr, not {str(path)!r}.")


def _named(frame: Frame, count: int) -> Frame:
    """The frame of `count` axes, each with a label that OME knows."""
    *leading, y, x = frame.last_axes(count).axes()
    labels = [label.lower() for *_, label in leading]
    if len(set(labels) & set(ome_tiff.AXIS_CODES)) < len(labels):
        if len(labels) > 3:
            raise ValueError(f"OME formats hold at most five axes, not {count}.")
        labels = list(("t", "tz", "tcz")[len(labels) - 1])
    axes = zip([*leading, y, x], [*labels, "y", "x"], strict=True)
    return Frame.of_axes([(*axis[:3], label) for axis, label in axes])
