"""Image files and layers, through the same door as the command's: `Raster`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer

from ... import io
from ...arrays.looks import looks_grey, looks_inverted
from ...io.frame import Frame
from ...io.images import label_paths
from ...io.raster import UNKNOWN
from .placement import Placement, full_resolution

PATH = "scf_path"  # metadata: the image file, where napari would name the .scf file that led to it
_FILE = "scf_file"  # metadata: the frame and the header of that file
_SAMPLED = 2048  # px along each side


def path_of(layer: Layer | None) -> Path | None:
    """The image file that a layer was read from."""
    path = layer and layer.metadata.get(PATH, layer.source.path)
    return Path(path).resolve() if path else None


def raster_of(layer: Layer, axes: str | None = None) -> io.Raster:
    """The pixels of an Image or Labels layer. What napari's own reader dropped of a file is put back."""
    frame, (stored, header) = Placement.of(layer).frame(), _file_behind(layer)
    if stored and frame == Frame(frame.scale, axis_labels=frame.axis_labels, plane=frame.plane):
        frame = replace(stored, axis_labels=frame.axis_labels) if set(frame.scale) == {1} else frame
    if stored and not set(frame.axis_labels) & set("tczyx"):
        frame = replace(frame, axis_labels=stored.axis_labels)
    return replace(
        io.Raster.of(full_resolution(layer), frame, getattr(layer, "rgb", False), axes), header=header
    )


def middle_of(raster: io.Raster) -> np.ndarray:
    """Enough of an image to tell a mask from a picture: the middle of its middle plane, with no colours."""
    *planes, rows, cols = (size // 2 for size in raster.shape)
    box = (slice(max(centre - _SAMPLED // 2, 0), centre + _SAMPLED // 2) for centre in (rows, cols))
    pixels = np.asarray(raster.pixels[*planes, *box])
    return pixels[..., :3].max(axis=-1) if raster.rgb else pixels


def image_layers(path: Path, as_mask: bool = False) -> list[tuple[Any, dict[str, Any], str]]:
    """An image file as napari's (data, keywords, type), with its calibration and any labels that it holds.

    With `as_mask`, only the image itself is read, as Labels if it is plainly a mask.
    """
    raster = io.open_image(path)
    labelled = raster.header.get("labels")
    if labelled and raster.rgb:
        raster = io.to_mask(raster, invert=False)
    frame = raster.stored
    names = [
        str(axis) if name == UNKNOWN else name
        for axis, name in enumerate(frame.axis_labels, -len(frame.scale))
    ]
    options = Placement.from_frame(replace(frame, axis_labels=names), len(names)).layer_options()
    options |= {
        "name": path.name.split(".")[0] + " mask" * as_mask,
        "metadata": {PATH: path, _FILE: (None, raster.header)},
    }
    pixels = raster.restored(raster.pixels)
    if as_mask and pixels.dtype.kind in "bui" and not raster.rgb and "c" not in raster.letters:
        middle = middle_of(raster)
        labelled = not (middle.all() or looks_grey(middle) or looks_inverted(middle))
    if labelled:
        return [(pixels, options, "labels")]
    inner = [] if as_mask else [layer for part in label_paths(path) for layer in image_layers(part)]
    return [(pixels, options | {"rgb": raster.rgb}, "image"), *inner]


def _file_behind(layer: Layer) -> tuple[Frame | None, Mapping[str, Any]]:
    if _FILE not in layer.metadata:
        layer.metadata[_FILE] = None, {}
        if layer.source.reader_plugin == "napari" and (path := path_of(layer)) and path.exists():
            with suppress(ValueError, OSError):  # napari reads more kinds of file.
                raster = io.open_image(path)
                if raster.restored(raster.pixels).shape[: len(raster.stored.scale)] == tuple(
                    layer.level_shapes[0]
                ):
                    layer.metadata[_FILE] = raster.stored, raster.header
    return layer.metadata[_FILE]
