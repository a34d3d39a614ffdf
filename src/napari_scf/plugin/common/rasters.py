"""Image files and layers, through the same door as the command's: `Raster`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from ... import io
from ...arrays.looks import looks_grey, looks_inverted
from ...io.frame import NO_UNIT, Frame
from ...io.raster import UNKNOWN
from .placement import LARGEST_SIDE, Placement, full_resolution

PATH = "scf_path"  # metadata: the image file, where napari would name the .scf file that led to it
_FILE_FRAME = "scf_file_frame"  # metadata: what that file says of its axes


def path_of(layer: Layer | None) -> Path | None:
    """The image file that a layer was read from."""
    path = layer and layer.metadata.get(PATH, layer.source.path)
    return Path(path).resolve() if path else None


def raster_of(layer: Layer, axes: str | None = None) -> io.Raster:
    """The pixels of an Image or Labels layer. napari's own reader drops what a file says, so that is added."""
    frame, said = Placement.of(layer).frame(), _file_frame(layer)
    if said and not set(frame.axis_labels) & set("tczyx"):
        frame = replace(frame, axis_labels=said.axis_labels)
    if said and set(frame.scale) == {1} and set(frame.units) == {NO_UNIT}:
        frame = replace(frame, scale=said.scale, units=said.units)
    return io.Raster.of(full_resolution(layer), frame, getattr(layer, "rgb", False), axes)


def image_layers(path: Path, as_mask: bool = False) -> list[tuple[Any, dict[str, Any], str]]:
    """An image file as napari's (data, keywords, type), with its calibration and any labels that it holds.

    With `as_mask`, only the image itself is read, as Labels if it can be.
    """
    raster, layers = io.open_image(path), []
    frame = raster.stored
    labels = [
        str(axis - len(frame.scale)) if at == UNKNOWN else at for axis, at in enumerate(frame.axis_labels)
    ]
    options = Placement.from_frame(replace(frame, axis_labels=labels), len(labels)).layer_options()
    options |= {"name": path.name.split(".")[0], "metadata": {PATH: path, _FILE_FRAME: None}}
    pixels = raster.restored(raster.pixels)
    whole = pixels.dtype.kind in "bui" and not raster.rgb and "c" not in raster.letters
    if whole and (raster.header.get("labels") or (as_mask and _holds_labels(raster))):
        return [(pixels, options, "labels")]
    return [(pixels, options | {"rgb": raster.rgb}, "image"), *layers]


def _holds_labels(raster: io.Raster) -> bool:
    middle = tuple(size // 2 for size in raster.shape[:-2])
    corner = np.asarray(raster.pixels[middle][:LARGEST_SIDE, :LARGEST_SIDE])
    return not (corner.all() or looks_grey(corner) or looks_inverted(corner))


def _file_frame(layer: Layer) -> Frame | None:
    if _FILE_FRAME not in layer.metadata:
        layer.metadata[_FILE_FRAME] = None
        if layer.source.reader_plugin == "napari" and (path := path_of(layer)) and path.exists():
            with suppress(ValueError, OSError):  # napari reads more kinds of file.
                raster = io.open_image(path)
                pixels, frame = raster.restored(raster.pixels), raster.stored
                if pixels.shape == full_resolution(layer).shape and len(frame.scale) == layer.ndim:
                    layer.metadata[_FILE_FRAME] = frame
    return layer.metadata[_FILE_FRAME]
