"""TIFF: plain, ImageJ's, OME and GeoTIFF in, the last three out."""

import itertools
import json
import math
import re
import struct
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..arrays.stacks import has_colours
from ..core import checks, disk
from . import geotiff
from .frame import HEADING, METRES, NO_UNIT, SECONDS, Frame, unit_name

_CODES = {"t": "T", "c": "C", "z": "Z", HEADING: "A", "y": "Y", "x": "X"}
_SIZE_NAMES = {"t": "TimeIncrement", "z": "PhysicalSizeZ", "y": "PhysicalSizeY", "x": "PhysicalSizeX"}
_IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
_LARGEST_CLASSIC = 2**31  # bytes; beyond 4 GB a file must be a BigTIFF
_TILE = 1024  # px
_LARGEST_STRIPPED = 8192**2  # px in a plane; ImageJ reads no tiles, so only larger ones get them
_COLOURED = tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR
_INVERTED = np.repeat(np.arange(256)[::-1, None], 3, axis=1)  # the colour table in which 0 is white


@dataclass(frozen=True)
class _Pixels:
    """A file's first image, read in parts, in a form that can be sent to a cluster."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]  # the smallest parts that can be read
    rows_axis: int

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def _opened(self) -> tuple[Any, Any]:
        tiff = tifffile.TiffFile(self.path)
        weakref.finalize(self, tiff.close)
        return tiff.series[0], threading.Lock()

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return tifffile.imread(self.path, series=0).astype(dtype or self.dtype, copy=False)

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        series, axis = self._opened[0], self.rows_axis
        if series.dataoffset is not None:  # The pixels are one plain block.
            stored = self.dtype.newbyteorder(series.parent.byteorder)
            block = np.memmap(self.path, stored, "r", series.dataoffset, self.shape)
            return np.array(block[index], self.dtype)
        index = (*index, *[slice(None)] * (self.ndim - len(index)))
        picks = [np.arange(size)[part] for size, part in zip(self.shape, index, strict=True)]
        numbers = np.arange(math.prod(self.shape[:axis])).reshape(self.shape[:axis])[index[:axis]]
        rows, cols = map(np.atleast_1d, picks[axis : axis + 2])
        planes = np.array([self._plane(number, rows, cols) for number in np.ravel(numbers)])
        return planes[..., *picks[axis + 2 :]].reshape([pick.size for pick in picks if pick.ndim])

    def _plane(self, number: int, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Decode the tiles or strips of these pixels. tifffile's Zarr store breaks as zarr changes."""
        (series, lock), (height, width) = self._opened, self.chunks[self.rows_axis :][:2]
        key = series.keyframe
        grid = -(-np.array(key.shaped[:4]) // (1, key.tiledepth, height, width))
        # A page may hold several planes, as samples or in depth.
        sheet, sample, depth = np.unravel_index(number, (len(series), *key.shaped[:2]))
        with lock:
            page = series[int(sheet)]
        pixels = np.zeros((len(rows), len(cols), key.shaped[-1]), self.dtype)
        with open(page.parent.filehandle.path, "rb") as file:  # An OME series may span files.
            for row, col in itertools.product(np.unique(rows // height), np.unique(cols // width)):
                segment = int(np.ravel_multi_index((sample, depth // key.tiledepth, row, col), grid))
                file.seek(page.dataoffsets[segment])
                if data := file.read(page.databytecounts[segment]):
                    tile = key.decode(data, segment, jpegtables=page.jpegtables, jpegheader=key.jpegheader)[0]
                    down, across = rows // height == row, cols // width == col
                    strip = tile[depth % key.tiledepth, rows[down] % height]
                    pixels[np.ix_(down, across)] = strip[:, cols[across] % width]
        return pixels

    def __reduce__(self) -> tuple[Any, ...]:
        return _Pixels, astuple(self)


def read(path: Path) -> tuple[Any, Frame, dict[str, Any]]:
    """The finest level of the first image, not loaded."""
    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        if _is_cut_short(tiff):
            raise ValueError("some of its planes are missing")
        masks = [one for one in tiff.series[1:2] if one.keyframe.is_mask]  # GDAL's, for no data
        if len(tiff.series) > 1 and tiff.series[1].shape == series.shape and not masks:
            warnings.warn(f"Only the first of the {len(tiff.series)} images in {path} is read.", stacklevel=1)
        labels = _labels(series)
        header: dict[str, Any] = {"imagej": series.kind == "imagej"}
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            header["colours"] = _INVERTED
        elif page.colormap is not None:
            header["colours"] = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        axis = series.axes.index("Y")
        segment = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        chunks = *[1] * axis, *(segment if series.dataoffset is None else (1, 1)), *series.shape[axis + 2 :]
        pixels = _Pixels(path.absolute(), series.shape, series.dtype.newbyteorder("="), chunks, axis)
        if tags := geotiff.tags_of(page):
            header["geotiff"] = tags
        if no_data := page.tags.valueof(geotiff.NO_DATA_TAG, "").strip():
            header |= {"geotiff": tags, "no_data": float(no_data)}
        elif masks:
            checks.require_memory(2 * masks[0].size, "Its mask band", "Give it a no-data value instead.")
            header |= {"geotiff": tags, "no_data": masks[0].asarray()}
        frame = (geotiff.frame_of(page, labels) if tags else None) or _frame(tiff, labels)
        if "z" not in labels and (depths := _stage_positions(tiff, "z", frame.steps()["x"][1])):
            header["stage depth"] = depths[0]  # A single plane has no axis to keep it in.
        return pixels, frame, header


def _frame(tiff: tifffile.TiffFile, labels: list[str]) -> Frame:
    imagej = tiff.imagej_metadata or {}
    sizes = _ome_sizes(tiff) or _tag_sizes(tiff.series[0].keyframe, imagej)
    scale, units = zip(*(sizes.get(label, (1, NO_UNIT)) for label in labels), strict=True)
    starts, affine = np.zeros(len(labels)), np.eye(len(labels) + 1)
    for axis, label in enumerate(labels):
        if stage := _stage_positions(tiff, label, units[axis]):
            affine[axis, axis] = -1 if label == "z" and stage[-1] < stage[0] else 1
            starts[axis] = affine[axis, axis] * stage[0]
        else:  # ImageJ gives the pixel at which the coordinates are 0.
            starts[axis] -= float(imagej.get(f"{label}origin", 0)) * scale[axis]
    return Frame(scale, starts.tolist(), units, labels, affine.tolist() if affine.min() < 0 else None)


def _stage_positions(tiff: tifffile.TiffFile, label: str, unit: str) -> list[float]:
    """Where OME puts each slice of the first frame and channel along an axis, in the unit of its size."""
    if not tiff.is_ome or label not in ("z", "y", "x") or (unit := unit_name(unit)) not in METRES:
        return []
    image, name = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")[0], label.upper()
    planes = sorted(
        image.iterfind(f".//{{*}}Plane[@TheT='0'][@TheC='0'][@Position{name}]"),
        key=lambda plane: int(plane.get("TheZ", 0)),
    )
    places = planes or image.findall(f"{{*}}StageLabel[@{name}]")
    name = f"Position{name}" if planes else name
    units = (METRES.get(unit_name(place.get(f"{name}Unit")), METRES[unit]) for place in places)
    factors = (metres / METRES[unit][0] for metres, _ in units)
    return [float(place.attrib[name]) * factor for place, factor in zip(places, factors, strict=True)]


def has_flavour(path: Path) -> bool:
    """Whether a file is ImageJ's own or a GeoTIFF, so that a result of it is no OME-TIFF."""
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            mapped = geotiff.tags_of(page) or geotiff.NO_DATA_TAG in page.tags
            return bool((tiff.is_imagej or mapped) and not tiff.is_ome)
    except (OSError, ValueError, IndexError, struct.error):
        return False


def _is_cut_short(tiff: tifffile.TiffFile) -> bool:
    """Of such a stack, tifffile gives fewer planes or zeros, and only logs a complaint."""
    series, file = tiff.series[0], tiff.filehandle
    if series.kind in ("generic", "uniform") and (tiff.is_imagej or tiff.is_shaped):
        return True  # It has fewer pixels than its description says.
    if series.dataoffset is not None and series.kind not in ("generic", "uniform"):
        return bool(series.dataoffset + series.nbytes > file.size)
    file.seek(tiff.pages.next_page_offset or 0)
    return file.read(size := tiff.tiff.offsetsize) != bytes(size) or any(page is None for page in series)


def _labels(series: Any) -> list[str]:
    """A label for each axis but that of colours."""
    page, codes = series.keyframe, series.axes
    unnamed = set(codes[:-2]) <= {"Q", "S"} and codes[-1] == "X"
    if unnamed and has_colours(series.shape):
        return [*[""] * (series.ndim - 3), "y", "x", "c"]  # an array of (y, x, class), saved with no axes
    colours = codes[-1] == "S" and page.photometric in _COLOURED and series.shape[-1] in (3, 4)
    unsure = series.kind == "shaped" and codes[-1] != "S"  # tifffile saves any three planes as RGB.
    named = {code: label for label, code in _CODES.items()} | {"S": "" if unsure else "c"}
    return [named.get(code, "") for code in codes[: len(codes) - colours]]


def _ome_sizes(tiff: tifffile.TiffFile) -> dict[str, tuple[float, str]]:
    if tiff.ome_metadata:
        pixels = next(ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels")).attrib
    else:  # tifffile's own description may have the same names.
        pixels = (tiff.shaped_metadata or [{}])[0]
    return {
        label: (float(pixels[name]) or 1, pixels.get(f"{name}Unit", "s" if label == "t" else "µm"))
        for label, name in _SIZE_NAMES.items()
        if name in pixels
    }


def _tag_sizes(page: Any, imagej: dict[str, Any]) -> dict[str, tuple[float, str]]:
    # Inches are a printer's setting, not a calibration.
    unit = imagej.get("unit", "cm" if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else None)
    if (unit is None and not imagej) or not all(page.resolution):
        return {}
    across, down = (1 / resolution for resolution in page.resolution)
    unit = unit or NO_UNIT
    sizes = {"x": (across, unit), "y": (down, imagej.get("yunit", unit))}
    if imagej:  # It leaves out a spacing of 1.
        sizes["z"] = imagej.get("spacing") or 1, imagej.get("zunit", unit)
    if imagej.get("finterval"):
        sizes["t"] = imagej["finterval"], imagej.get("tunit", "s")
    return sizes


def write(path: Path, pixels: Any, frame: Frame, header: Mapping[str, Any]) -> None:
    """Write OME-TIFF or, unless it is named .ome.tif, the flavour of the file that this is a result of."""
    with disk.replacing(path) as draft:
        if isinstance(pixels, np.ndarray):
            _write(draft, pixels, frame, header, path.stem)
            return
        from .ome_zarr import staged

        # Planes must be written in order, which is not how dask computes them.
        with tempfile.TemporaryDirectory(prefix=draft.name, dir=draft.parent) as folder:
            _write(draft, staged(pixels, folder), frame, header, path.stem)


def _write(draft: Path, pixels: Any, frame: Frame, header: Mapping[str, Any], stem: str) -> None:
    axes = "".join(_CODES[label] for label in frame.axis_labels)
    dtype, shape = _stored_type(pixels), pixels.shape
    if "A" in axes and "Z" not in axes:  # θ is kept within z, and would otherwise go within the channels.
        axes, shape = axes.replace("A", "ZA"), (*shape[:-3], 1, *shape[-3:])
    big = math.prod(shape) * dtype.itemsize > _LARGEST_CLASSIC
    tiled = math.prod(shape[-2:]) > _LARGEST_STRIPPED
    fits = dtype.name in _IMAGEJ_TYPES and re.fullmatch("T?Z?C?YX", axes) and not (big or tiled)
    native, side = not stem.lower().endswith(".ome"), _TILE if tiled else max(shape)
    if native and "geotiff" in header and len(shape) <= 3:  # GDAL reads only the first page, with its bands.
        options: dict[str, Any] = {"metadata": None, "planarconfig": "separate" if len(shape) == 3 else None}
    elif native and fits and header.get("imagej"):
        options = _imagej_options(frame, axes)
    else:
        options = _ome_options(frame, axes, shape, header)
    options |= _colour_options(header.get("colours"), dtype) | {"tile": (_TILE, _TILE) if tiled else None}
    options["extratags"] = geotiff.extra_tags(header.get("geotiff", {}), header.get("corner", (0, 0)))

    def typed(array: Any) -> Iterator[np.ndarray]:
        for part in _parts(array, side):
            yield part * np.uint8(255) if part.dtype == bool else part.astype(dtype, copy=False)

    parts = typed(pixels)
    if no_data := header.get("no_data"):
        value = no_data.free_value(np.unique(np.concatenate([np.unique(part) for part in typed(pixels)])))
        options["extratags"].append((geotiff.NO_DATA_TAG, "s", 0, f"{value:.17g}"))
        hidden = np.broadcast_to(True if no_data.hidden is None else no_data.hidden, pixels.shape)
        pairs = zip(parts, map(np.asarray, _parts(hidden, side)), strict=True)
        parts = (np.where(blank & (part == 0), dtype.type(value), part) for part, blank in pairs)
    if options.get("planarconfig") and not tiled:  # tifffile takes a page at a time.
        parts = iter([np.stack(list(parts))])
    tifffile.imwrite(draft, parts, shape=shape, dtype=dtype, bigtiff=big, compression="zlib", **options)


def _stored_type(pixels: Any) -> np.dtype:
    """A type that OME has, and that holds the values. Where it can be, it is one that ImageJ reads."""
    if pixels.dtype.itemsize < 8:
        return np.dtype({"bool": "uint8", "float16": "float32"}.get(pixels.dtype.name, pixels.dtype.name))
    names = ("float32", "float64") if pixels.dtype.kind == "f" else ("uint8", "uint16", "int32", "uint32")
    for name in names:
        with np.errstate(over="ignore"):
            if all(np.array_equal(part.astype(name), part, equal_nan=True) for part in _parts(pixels, _TILE)):
                return np.dtype(name)
    raise ValueError("OME-TIFF cannot hold labels of more than 32 bits. Use .zarr.")


def _parts(pixels: Any, side: int) -> Iterator[np.ndarray]:
    *sizes, rows, cols = pixels.shape
    for plane, top, left in itertools.product(np.ndindex(*sizes), range(0, rows, side), range(0, cols, side)):
        yield pixels[*plane, top : top + side, left : left + side]


def _ome_options(frame: Frame, axes: str, shape: Sequence[int], header: Mapping[str, Any]) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    steps = frame.steps()
    for label, (size, unit) in steps.items():
        if label in _SIZE_NAMES and (unit != NO_UNIT or (size != 1 and label != "t")):
            symbol = (METRES | SECONDS).get(unit, (1, NO_UNIT))[1]
            metadata |= {_SIZE_NAMES[label]: size, f"{_SIZE_NAMES[label]}Unit": symbol}
    unit, world = steps["x"][1], frame.world()
    if unit in METRES and (world[:3, 3].any() or "stage depth" in header):
        world[2, 3] += header.get("stage depth", 0)
        slices = np.indices(shape[:-2])[axes.index("Z")] if "Z" in axes else np.zeros(shape[:-2])
        places = np.outer(slices, world[:3, 2]) + world[:3, 3]
        units = {f"Position{name}Unit": METRES[unit][1] for name in "XYZ"}
        names = "PositionX", "PositionY", "PositionZ"
        metadata["Plane"] = [dict(zip(names, place, strict=True)) | units for place in places.tolist()]
    if header["channels"]:
        metadata["Channel"] = {"Name": header["channels"]}
    if header["notes"]:
        metadata["Description"] = json.dumps(header["notes"])
    options: dict[str, Any] = {"ome": True, "metadata": metadata}
    if unit in METRES:  # for ImageJ without Bio-Formats
        per_centimetre = [0.01 / METRES[unit][0] / size for size in frame.sizes(2)[::-1]]
        if max(per_centimetre) < 2**32:
            options |= {"resolution": per_centimetre, "resolutionunit": "CENTIMETER"}
    return options


def _imagej_options(frame: Frame, axes: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": axes}
    steps = frame.steps()
    for (label, (size, unit)), start in zip(steps.items(), frame.matrix[:-1, -1], strict=True):
        if start and label in ("z", "y", "x"):
            metadata[f"{label}origin"] = float(f"{-start / size:.12g}")
        name = (METRES | SECONDS).get(unit, (1, NO_UNIT))[1].replace("µm", "micron")
        name = name.encode("ascii", "backslashreplace").decode().replace(r"\x", r"\u00")
        if label != "c" and (unit != NO_UNIT or size != 1):
            metadata["unit" if label == "x" else f"{label}unit"] = {"s": "sec"}.get(name, name)
            metadata |= {"z": {"spacing": size}, "t": {"finterval": size}}.get(label, {})
    if {"yunit", "zunit"} & set(metadata):
        metadata.setdefault("unit", NO_UNIT)
    return {"imagej": True, "resolution": [1 / steps[label][0] for label in "xy"], "metadata": metadata}


def _colour_options(colours: np.ndarray | None, dtype: np.dtype) -> dict[str, Any]:
    if colours is not None and len(colours) == 256 and dtype == np.uint8:
        return {"photometric": "palette", "colormap": colours.T.astype(np.uint16) * 257}
    return {"photometric": "miniswhite" if colours is _INVERTED else "minisblack"}
