"""Pictures, masks and volumes in files. Each format's module has a `read` and a `write`."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..core import disk
from .formats import EXTENSIONS, IMAGE_SUFFIXES, image_format, is_zarr, suffix_of
from .frame import HEADING, Frame
from .geotiff import NoData
from .raster import UNKNOWN, Raster, axis_letters

LARGEST_PLANE = 4096**2  # px; an image with a larger plane is read as it is needed...
LARGEST_STACK = 512**3  # ...and so is one with more pixels than this in all
_MODULES = {"png": "png", "jpeg": "png", "tiff": "tiff", "zarr": "ome_zarr", "nifti": "nifti", "nrrd": "nrrd"}


def _module(kind: str) -> Any:
    return import_module(f"{__package__}.{_MODULES[kind]}")  # on use, since each library is slow to import


def open_image(path: disk.PathLike, axes: str | None = None) -> Raster:
    """An image's pixels, with what its file says of their axes and size.

    Parameters
    ----------
    path : path
        A PNG, JPEG, TIFF, Zarr, NIfTI or NRRD file, or a folder of numbered slices. Of a multiscale image,
        the finest level is read.
    axes : str, optional
        Such as "zyx" or "tyx", in place of what the file says.

    Returns
    -------
    Raster
        With ``.pixels``, ``.axes`` and ``.spacing``. The pixels of a large image are a dask array.

    Examples
    --------
    >>> write_image("stack.ome.tif", np.zeros((9, 40, 50), np.uint8), Frame((2, 1, 1), axis_labels="zyx"))
    >>> stack = open_image("stack.ome.tif")
    >>> stack.axes, stack.spacing
    ('zyx', (2.0, 1.0, 1.0))
    """
    with disk.reading(path) as file:
        file.stat()
        if (kind := image_format(file)) is None and file.is_dir():
            from . import slices

            pixels, frame, header = slices.read(file, _read)
        else:
            pixels, frame, header = _read(file)
        with disk.decoding(f"a {kind.upper()} image" if kind else "one stack"):
            shape = pixels.shape[: len(frame.scale)]
            large = math.prod(sorted(shape)[-2:]) > LARGEST_PLANE or math.prod(shape) > LARGEST_STACK
            if large and kind not in ("png", "jpeg"):
                from ..arrays.chunks import as_lazy

                pixels = as_lazy(pixels)
            else:
                pixels = np.asarray(pixels)
        rgb = pixels.ndim > len(shape)
        if "no_data" in header:
            header["no_data"] = NoData.of(header["no_data"], pixels, frame.axis_labels)
            pixels = header["no_data"].filled(pixels, rgb)
        return replace(Raster.of(pixels, frame, rgb, axes), header=header)


def _read(file: Path) -> tuple[Any, Frame, dict[str, Any]]:
    if (kind := image_format(file)) is None:
        raise ValueError(f"It is not an image: the name must end in {', '.join(IMAGE_SUFFIXES)}.")
    with disk.decoding(f"a {kind.upper()} image"):
        return _module(kind).read(file)


def label_paths(path: disk.PathLike) -> list[Path]:
    """The label images inside an OME-Zarr, each for `open_image`. Other files have none."""
    return sorted(filter(is_zarr, (Path(path) / "labels").glob("*")))


def result_extension(source: Path, kind: str | None = None) -> str:
    """How the name of a result of an image ends, in a `kind` of format or else in the image's own flavour."""
    own, name = image_format(source) or "tiff", source.name.lower()
    if (kind or own) == "nrrd" and name.endswith(".seg.nrrd"):
        return ".seg.nrrd"
    if kind is None and own == "tiff" and not source.stem.lower().endswith(".ome"):
        return suffix_of(source) if _module(own).has_flavour(source) else EXTENSIONS[own]
    return ".nii" if kind is None and name.endswith(".nii") else EXTENSIONS.get(kind or own, ".png")


def write_image(
    path: disk.PathLike,
    pixels: Any,
    frame: Frame | None = None,
    channels: Sequence[str] = (),
    notes: Mapping[str, Any] | None = None,
    *,
    like: Mapping[str, Any] | None = None,
) -> None:
    """Write a PNG, a TIFF, an OME-Zarr, a NIfTI or an NRRD file. A dask array is computed part by part.

    Parameters
    ----------
    path : path
        Ends in ``.png``, ``.tif``, ``.zarr``, ``.nii``, ``.nii.gz`` or ``.nrrd``.
    pixels : array
        Only PNG takes colours in the last axis.
    frame : Frame, optional
        The pixel size, and the labels of the axes. Open ones are written as t, (t, z) or (t, c, z).
    channels, notes : optional
        For OME formats, names along the axis labelled ``"c"``, and values to keep in the metadata.
    like : dict, optional
        The `header` of the image that this is a result of, to keep its colours, names and map.
    """
    kind = image_format(path)
    if kind in (None, "jpeg"):
        raise ValueError(f"path must end in .png, .tif, .zarr, .nii, .nii.gz or .nrrd, not {str(path)!r}.")
    if frame and len(axes := (like or {}).get("scanned axes", ())) == len(frame.scale):
        frame = replace(frame, axis_labels=axes)  # To take its planes another way does not turn a scan.
    if kind != "png":
        pixels, frame = _with_named_axes(pixels, frame or Frame())
    upright = kind == "zarr" or (kind == "tiff" and "geotiff" not in (like or {}))
    if upright and frame and frame.turned - ({"z"} if kind == "tiff" else set()):  # OME places each slice.
        warnings.warn(f"{Path(path).name} cannot hold which way the image is turned.", stacklevel=2)
    header = {**(like or {}), "channels": list(channels), "notes": dict(notes or {})}
    _module(str(kind)).write(Path(path), pixels, frame, header)


def _with_named_axes(pixels: Any, frame: Frame) -> tuple[Any, Frame]:
    """The image with y and x last, and each axis before them named t, c, z or theta, at most once."""
    frame = frame.last_axes(pixels.ndim)
    letters = zip(frame.axis_labels, axis_letters(pixels.shape, frame), strict=True)
    labels = [HEADING if label == HEADING else letter for label, letter in letters]
    unnamed = len(labels) - len(set(labels) - {UNKNOWN})
    free, kept = sorted([letter for letter in "tzc" if letter not in labels][:unnamed], key="tcz".index), []
    for axis, label in enumerate(labels):
        if label == UNKNOWN or label in labels[:axis]:
            if not free and pixels.shape[axis] == 1:
                continue
            if not free:
                raise ValueError(f"Image files hold at most five axes, not {pixels.ndim}.")
            labels[axis] = free.pop(0)
        kept.append(axis)
    order = sorted(kept, key=lambda axis: {"y": 1, "x": 2}.get(labels[axis], 0))
    dropped = [axis for axis in range(pixels.ndim) if axis not in kept]
    pixels = pixels.transpose(*dropped, *order)[(0,) * len(dropped)]
    return pixels, replace(frame, axis_labels=labels).take(order)
