"""Image files as layers, and layers as a `Raster`, so that the docks read them as the command does."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ... import io
from ...arrays.looks import looks_grey, looks_inverted
from ...io.formats import image_format
from ...io.frame import Frame
from ...io.images import label_paths
from ...io.raster import UNKNOWN, middle_plane
from .placement import LARGEST_SIDE, Placement, bring_into_view, drawable, full_resolution, move_layer
from .tags import BLANK, SAMPLE

PATH = "scf_path"  # metadata: the image file, where napari would name the .scf file that led to it
_FILE = "scf_file"  # metadata: a `_File`, or None for a layer that is from none
_OWN_FORMATS = "nifti", "nrrd", "zarr"  # A mask in any other opens as an image, as napari would open it.
_SQUASHED = 1.01  # ratio of a pixel's sides that shows


@dataclass(frozen=True)
class _File:
    """What a layer's file says, and where the layer was `shown` before the user could move or scale it."""

    frame: Frame
    header: Mapping[str, Any]
    shown: Frame


def path_of(layer: Layer | None) -> Path | None:
    """The image file that a layer was read from."""
    path = layer and layer.metadata.get(PATH, layer.source.path)
    return Path(path).resolve() if path else None


def raster_of(layer: Layer, axes: str | None = None) -> io.Raster:
    """The pixels of an Image or Labels layer. What the viewer does not show of a file is put back."""
    frame, file = Placement.of(layer).frame(), _file_behind(layer)
    if file and frame.affine == file.shown.affine:
        resized = (frame.scale, frame.units) != (file.shown.scale, file.shown.units)
        sizes, moved = frame if resized else file.frame, np.subtract(frame.translate, file.shown.translate)
        start = (file.frame.translate + moved).tolist()
        frame = Frame(sizes.scale, start, sizes.units, frame.axis_labels, file.frame.affine)
    if file and not set(frame.axis_labels) & set("tczyx"):
        frame = replace(frame, axis_labels=file.frame.axis_labels)
    raster = io.Raster.of(pixels_of(layer), frame, getattr(layer, "rgb", False), axes)
    return replace(raster, header=file.header if file else {})


def pixels_of(layer: Layer) -> Any:
    """A layer's array, not loaded, with the background where its file has no data."""
    pixels, file = full_resolution(layer), _file_behind(layer)
    if file and "no_data" in file.header and PATH not in layer.metadata:
        return file.header["no_data"].filled(pixels, getattr(layer, "rgb", False))
    return pixels


def middle_of(raster: io.Raster) -> np.ndarray:
    """Enough of an image to tell a mask from a picture, with no colours."""
    pixels = middle_plane(raster.pixels, range(len(raster.shape))[-2:])
    return pixels[..., :3].max(axis=-1) if raster.rgb else pixels


def image_layers(path: Path, as_mask: bool = False) -> list[tuple[Any, dict[str, Any], str]]:
    """An image file as napari's (data, keywords, type), with its calibration and any labels that it holds.

    With `as_mask`, only the image itself is read, as Labels if it is plainly a mask.
    """
    raster = io.open_image(path)
    labelled, header = raster.header.get("labels"), raster.header
    if labelled and raster.rgb:
        raster = io.to_mask(raster, invert=False)
    shown = _shown(raster.stored, header)
    options = shown.layer_options() | {
        "name": path.name.split(".")[0] + " mask" * as_mask,
        "metadata": {PATH: path, _FILE: _File(raster.stored, raster.header, shown.frame())},
    }
    pixels = raster.restored(raster.pixels)
    labelled = labelled or ((as_mask or image_format(path) in _OWN_FORMATS) and _is_mask(raster))
    if labelled and pixels.dtype.kind == "f":  # as nibabel saves a mask that was read with get_fdata
        pixels = pixels.astype(np.min_scalar_type(int(pixels.max())))
    if header.get("levels") and np.prod(raster.shape[-2:]) > LARGEST_SIDE**2:
        pixels, options = [pixels, *header["levels"]], options | {"multiscale": True}
    inner = [] if as_mask else [layer for part in label_paths(path) for layer in image_layers(part)]
    if labelled:
        return [(pixels, options | _label_options(header), "labels"), *inner]
    return [(pixels, options | {"rgb": raster.rgb}, "image"), *inner]


def line_up(viewer: Viewer, new: Layer) -> None:
    """Draw a `new` picture and the open ones of its shape in one place, unless their files disagree.

    napari's own reader drops the pixel size, which squashes a z-stack, and a mask's file often lacks the
    size or the origin of its picture. What the user has moved or scaled is left alone.
    """
    pictures = [layer for layer in viewer.layers if hasattr(layer, "level_shapes")]
    twins = [layer for layer in pictures if np.array_equal(layer.level_shapes[0], new.level_shapes[0])]
    files = {layer: file for layer in twins if (file := _file_behind(layer)) and _lies_at(layer, file.shown)}
    if new not in files:
        return
    places = {layer: _shown(file.frame, file.header) for layer, file in files.items()}
    wanted = [place for layer, place in places.items() if PATH in layer.metadata or _is_squashed(place)]
    best = max(wanted, key=lambda place: sum(_has_size_and_place(place)), default=Placement.of(new))
    moving = [layer for layer, place in places.items() if _agrees(place, best) and not _lies_at(layer, best)]
    blanks = [layer for layer in twins if BLANK in layer.metadata and SAMPLE not in layer.metadata]
    # What was drawn on a picture goes with it, and so does saved work from the blank that stood in for it.
    left = [Placement.of(layer) for layer in moving + blanks if layer is not viewer.layers[-1]]
    others = [one for one in viewer.layers if one not in files and (one in twins or one not in pictures)]
    for layer in moving + [layer for layer in others if any(_lies_at(layer, place) for place in left)]:
        move_layer(layer, best.layer_options() | {"axis_labels": layer.axis_labels})
        if layer in files:
            layer.metadata[_FILE] = replace(files[layer], shown=Placement.of(layer).frame())
    if twins[0] in moving + blanks:
        bring_into_view(viewer, new)


def _agrees(frame: Frame, other: Frame) -> bool:
    """Whether a frame has no size or place that differs from the other's."""
    sized, placed = _has_size_and_place(frame)
    return frame == other or (not placed and (not sized or np.allclose(frame.scale, other.scale)))


def _lies_at(layer: Layer, frame: Frame) -> bool:
    return np.array_equal(Placement.of(layer).matrix, frame.matrix)


def _has_size_and_place(frame: Frame) -> tuple[bool, bool]:
    """Whether a frame has a pixel size, and whether it has an origin or a direction."""
    return set(frame.scale) != {1}, bool(frame.turned or frame.matrix[:-1, -1].any())


def _is_squashed(frame: Frame) -> bool:
    """Whether it would be out of shape at a scale of 1."""
    space = frame.take(frame.axis_labels.index(label) for label in "zyx" if label in frame.axis_labels)
    sizes = space.sizes(len(space.scale))
    return max(sizes) > _SQUASHED * min(sizes)


def _shown(frame: Frame, header: Mapping[str, Any]) -> Placement:
    """Where to draw a file. A map starts at 0, since its coordinates have more digits than OpenGL keeps."""
    count = len(frame.scale)
    names = [str(axis) if name == UNKNOWN else name for axis, name in enumerate(frame.axis_labels, -count)]
    frame = replace(frame, affine=None) if "geotiff" in header else drawable(frame)
    plain = np.array_equal(frame.affine or (), np.eye(count + 1))  # A layer says so by having none.
    frame = replace(frame, axis_labels=names, affine=None if plain else frame.affine)
    return Placement.from_frame(frame, count)


def _is_mask(raster: io.Raster) -> bool:
    if raster.rgb or "c" in raster.letters or raster.pixels.dtype.kind not in "buif":
        return False
    pixels, middle = raster.pixels, middle_of(raster)
    if middle.all() or looks_grey(middle) or looks_inverted(middle):
        return False
    if pixels.dtype.kind == "f":
        whole = isinstance(pixels, np.ndarray) and pixels.min() == 0 and pixels.max() < 2**16
        return bool(whole and np.array_equal(pixels, np.round(pixels)))
    return True


def _label_options(header: Mapping[str, Any]) -> dict[str, Any]:
    """The colours and the names that a segmentation gives its labels."""
    if not (header.get("segments") or header.get("image-label")):
        return {}
    import pandas as pd

    from ...io.ome_zarr import label_description

    described, options = label_description(header), {}
    coloured = [one for one in described.get("colors", []) if "rgba" in one]
    if colours := {one["label-value"]: np.divide(one["rgba"], 255) for one in coloured}:
        options["colormap"] = colours | {0: np.zeros(4), None: np.array([0.5, 0.5, 0.5, 1])}
    if "properties" in described:
        options["features"] = pd.DataFrame(described["properties"]).rename(columns={"label-value": "index"})
    return options


def _file_behind(layer: Layer) -> _File | None:
    if _FILE not in layer.metadata:
        layer.metadata[_FILE] = None
        if layer.source.reader_plugin == "napari" and (path := path_of(layer)) and path.exists():
            with suppress(ValueError, OSError):  # napari reads more kinds of file.
                raster = io.open_image(path)
                shape = raster.restored(raster.pixels).shape[: len(raster.stored.scale)]
                if shape == tuple(layer.level_shapes[0]):
                    layer.metadata[_FILE] = _File(raster.stored, raster.header, Frame([1] * layer.ndim))
    return layer.metadata[_FILE]
