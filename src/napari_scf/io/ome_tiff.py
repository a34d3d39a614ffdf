"""TIFF: plain, ImageJ and OME in, OME out."""

import json
import logging
import re
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
import zarr

from ..arrays.stacks import grey_shape
from ..core import disk
from .frame import HEADING, NO_UNIT, Frame
from .ome_zarr import CHUNK, store

AXIS_CODES = {"t": "T", "c": "C", "z": "Z", HEADING: "A"}
_SYMBOLS = {
    "angstrom": "Å",
    "nanometer": "nm",
    "micrometer": "µm",
    "millimeter": "mm",
    "centimeter": "cm",
    "meter": "m",
    "kilometer": "km",
    "inch": "in",
    "millisecond": "ms",
    "second": "s",
    "minute": "min",
    "hour": "h",
    NO_UNIT: NO_UNIT,
}
_UNITS = {symbol: name for name, symbol in _SYMBOLS.items()} | {name: name for name in _SYMBOLS}
_UNITS |= dict.fromkeys(["um", "micron", "microns", r"\u00B5m"], "micrometer") | {"sec": "second"}  # ImageJ's
_SIZE_NAMES = {"t": "TimeIncrement", "z": "PhysicalSizeZ", "y": "PhysicalSizeY", "x": "PhysicalSizeX"}
_OME_TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")
_LOST_PAGES = re.compile("page offset|offset to page|tag list of page|corrupted file|are zeroed")
_LARGEST_CLASSIC = 2**31  # bytes; beyond 4 GB a file must be a BigTIFF


@dataclass(frozen=True)
class _Pixels:
    """A file's first image, in a form that can be sent to a cluster."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]  # the smallest parts that can be read
    byte_order: Any
    offset: int | None  # of the pixels, if they are stored as one plain block

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def _decoded(self) -> zarr.Array:
        tiff = tifffile.TiffFile(self.path)
        weakref.finalize(self, tiff.close)
        return zarr.open_array(tiff.series[0].aszarr(level=0), mode="r")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        with _refusing_lost_pages():
            return tifffile.imread(self.path, series=0).astype(dtype or self.dtype, copy=False)

    def __getitem__(self, index: Any) -> np.ndarray:
        if self.offset is None:
            return np.asarray(self._decoded[index], self.dtype)
        block = np.memmap(self.path, self.dtype.newbyteorder(self.byte_order), "r", self.offset, self.shape)
        return np.array(block[index], self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pixels, astuple(self)


def read_tiff(path: Path) -> tuple[Any, Frame]:
    """The finest level of the first image, not loaded, and its frame."""
    with _refusing_lost_pages(), tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        if len(tiff.series) > 1 and tiff.series[1].shape == series.shape:
            warnings.warn(f"Only the first of the {len(tiff.series)} images in {path} is read.", stacklevel=1)
        page = series.keyframe
        planes = len(grey_shape(series.shape)) - 2
        labels = [{code: label for label, code in AXIS_CODES.items()}.get(code, "") for code in series.axes]
        labels = [*labels[:planes], "y", "x"]
        sizes = _ome_sizes(tiff) or _tag_sizes(page, tiff.imagej_metadata or {})
        segment = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        if series.dataoffset is not None:
            segment = 1, 1
        native, chunks = series.dtype.newbyteorder("="), (*[1] * planes, *segment)
        pixels = _Pixels(path.absolute(), series.shape, native, chunks, tiff.byteorder, series.dataoffset)
    scale, units = zip(*(sizes.get(label, (1, NO_UNIT)) for label in labels), strict=True)
    frame = Frame(scale, (), [_UNITS.get(unit, NO_UNIT) for unit in units], labels)
    return pixels, frame


@contextmanager
def _refusing_lost_pages() -> Iterator[None]:
    """Of a stack that is cut short, tifffile only logs a complaint, and gives fewer planes or zeros."""
    complaints: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        complaints.append(record.getMessage())
        return False

    tifffile.logger().addFilter(note)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(note)
    if any(map(_LOST_PAGES.search, complaints)):
        raise ValueError("some of its planes are missing")


def _ome_sizes(tiff: tifffile.TiffFile) -> dict[str, tuple[float, str]]:
    if tiff.ome_metadata:
        pixels = next(ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels")).attrib
    else:  # For a type that OME lacks, tifffile keeps the same names as JSON.
        pixels = (tiff.shaped_metadata or [{}])[0]
    return {
        label: (float(pixels[name]) or 1, pixels.get(f"{name}Unit", "s" if label == "t" else "µm"))
        for label, name in _SIZE_NAMES.items()
        if name in pixels
    }


def _tag_sizes(page: Any, imagej: dict[str, Any]) -> dict[str, tuple[float, str]]:
    # Inches are a printer's setting, not a calibration.
    unit = imagej.get("unit", "cm" if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else None)
    if unit is None or not all(page.resolution):
        return {}
    sizes = {label: (1 / resolution, unit) for label, resolution in zip("xy", page.resolution, strict=True)}
    if imagej.get("spacing"):
        sizes["z"] = imagej["spacing"], imagej.get("zunit", unit)
    if imagej.get("finterval"):
        sizes["t"] = imagej["finterval"], imagej.get("tunit", "s")
    return sizes


def write_tiff(
    path: Path, pixels: Any, frame: Frame, channels: Sequence[str], notes: Mapping[str, Any]
) -> None:
    """Write an image whose axes all have known labels."""
    axes = "".join(AXIS_CODES.get(label, label.upper()) for label in frame.axis_labels)
    shape = pixels.shape
    if "A" in axes and "Z" not in axes:  # θ is kept within z, and would otherwise go within the channels.
        axes, shape = axes.replace("A", "ZA"), (*shape[:-3], 1, *shape[-3:])
    metadata: dict[str, Any] = {"axes": axes}
    for size, _, unit, label in frame.axes():
        calibrated = unit in _SYMBOLS if unit != NO_UNIT else size != 1 and label != "t"
        if calibrated and label in _SIZE_NAMES:
            metadata |= {_SIZE_NAMES[label]: abs(size), f"{_SIZE_NAMES[label]}Unit": _SYMBOLS[unit]}
    if channels:
        metadata["Channel"] = {"Name": list(channels)}
    if notes:
        metadata["Description"] = json.dumps(notes)
    options: dict[str, Any] = {"photometric": "minisblack", "compression": "zlib", "metadata": metadata}
    options |= {"ome": pixels.dtype.name in _OME_TYPES, "bigtiff": pixels.nbytes > _LARGEST_CLASSIC}
    with disk.replacing(path) as draft:
        if isinstance(pixels, np.ndarray):
            tifffile.imwrite(draft, pixels.reshape(shape), **options)
            return
        # Tiles must be written in order, which is not how dask computes them.
        with tempfile.TemporaryDirectory(prefix=draft.name, dir=draft.parent) as folder:
            stored = store(pixels, Path(folder), frame.axis_labels)
            tifffile.imwrite(
                draft, _tiles(stored), shape=shape, dtype=pixels.dtype, tile=(CHUNK, CHUNK), **options
            )


def _tiles(stored: Any) -> Iterator[Any]:
    *sizes, rows, cols = stored.shape
    for *plane, down, across in np.ndindex(*sizes, -(-rows // CHUNK), -(-cols // CHUNK)):
        yield stored.blocks[*plane, down, across].reshape(-1, min(CHUNK, cols - across * CHUNK))
