"""OME-Zarr: versions 0.4 and 0.5 and plain arrays in, version 0.5 out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import zarr

from ..core import disk
from .formats import is_zarr
from .frame import HEADING, NO_UNIT, Frame

CHUNK = 1024  # px
_BLOCK = 32, 256, 256  # the chunks of a volume, which is closed in cubes
_SMALLEST_LEVEL = 4096  # px; a wider image gets coarser levels, so that viewers can show it
# The format has no axis for angles, so θ stands where z would.
_AXIS_TYPES = {"t": "time", "c": "channel", "z": "space", HEADING: "space", "y": "space", "x": "space"}


def read(path: Path) -> tuple[Any, Frame, dict[str, Any]]:
    """The finest level, not loaded."""
    node = zarr.open(path.absolute(), mode="r")
    if isinstance(node, zarr.Array):
        rgb = node.ndim > 2 and node.shape[-1] in (3, 4)
        names = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        labels: Any = names or [""] * node.ndim
        return node, Frame((1,) * (node.ndim - rgb), axis_labels=labels[: node.ndim - rgb]), {}
    attributes: Any = node.attrs.get("ome", node.attrs)
    if "bioformats2raw.layout" in attributes:
        return read(path / "0")
    if "multiscales" not in attributes:
        raise ValueError(f"give the path of an image inside it: {', '.join(sorted(node)) or 'it has none'}")
    image = attributes["multiscales"][0]
    level = image["datasets"][0]
    pixels: Any = node[level["path"]]
    scale, translate = np.ones(pixels.ndim), np.zeros(pixels.ndim)
    for step in level.get("coordinateTransformations", []) + image.get("coordinateTransformations", []):
        factors = step.get("scale", 1)
        scale, translate = scale * factors, translate * factors + step.get("translation", 0)
    axes: list[Any] = [one if isinstance(one, dict) else {"name": one} for one in image.get("axes", "tczyx")]
    labels = [{"time": "t", "channel": "c"}.get(axis.get("type", ""), axis["name"]) for axis in axes]
    frame = Frame(scale.tolist(), translate.tolist(), [axis.get("unit") or NO_UNIT for axis in axes], labels)
    header: dict[str, Any] = {"levels": [node[coarser["path"]] for coarser in image["datasets"][1:]]}
    if "image-label" in attributes or path.parent.name == "labels":
        header |= {"labels": True, "image-label": attributes.get("image-label", {})}
    return pixels, frame, header


def write(path: Path, pixels: Any, frame: Frame, header: Mapping[str, Any]) -> None:
    """Write an image whose axes all have known labels."""
    from yaozarrs import v05
    from yaozarrs.write.v05 import prepare_image

    if {"z", HEADING} <= set(frame.axis_labels):
        raise ValueError("OME-Zarr has no room for both z and θ. Write an OME-TIFF, or only the sums over θ.")
    if path.exists() and not is_zarr(path) and (path.is_file() or any(path.iterdir())):
        raise ValueError(f"{path} exists and is not a Zarr, so it is not replaced. Choose another name.")
    order = np.argsort([list(_AXIS_TYPES).index(label) for label in frame.axis_labels]).tolist()
    pixels, frame = pixels.transpose(order), frame.take(order)
    shapes = [pixels.shape]
    while max(shapes[-1][-2:]) > _SMALLEST_LEVEL:
        shapes.append((*shapes[-1][:-2], *(-(-size // 2) for size in shapes[-1][-2:])))
    image = v05.Image(multiscales=[v05.Multiscale.from_dims(_dimensions(frame), "napari-scf", len(shapes))])
    chunks = _chunks(pixels.shape, "z" in frame.axis_labels)
    with disk.replacing(path) as draft:
        datasets, notes = [(shape, pixels.dtype) for shape in shapes], {"napari-scf": header["notes"]}
        options: dict[str, Any] = {"chunks": chunks, "writer": "zarr", "compression": "zstd"}
        for level in prepare_image(draft, image, datasets, extra_attributes=notes, **options)[1].values():
            _store(pixels, level)
            stored = da.from_array(level, (*chunks[:-2], 2 * chunks[-2], 2 * chunks[-1]), name=False)
            pixels = stored[..., ::2, ::2]
        if header["channels"]:  # Their ranges are known only now.
            channels = _channels(header["channels"], stored, frame.axis_labels.index("c"))
            image.omero = v05.Omero(channels=channels)
        described = image.model_dump(mode="json", exclude_none=True)
        if header.get("labels") and pixels.dtype.kind in "ui":
            described["image-label"] = label_description(header)
        zarr.open_group(draft, mode="r+").attrs["ome"] = described


def label_description(header: Mapping[str, Any]) -> dict[str, Any]:
    """The colours and properties of an image's labels, as OME-Zarr's ``image-label`` has them."""
    if segments := header.get("segments"):
        colours = [{"label-value": one.number, "rgba": one.rgba} for one in segments]
        names = [{"label-value": one.number, "name": one.name} for one in segments]
        return {"colors": colours, "properties": names}
    given = header.get("image-label", {})  # Its "source" is a path from where it lay.
    return {key: given[key] for key in ("colors", "properties") if given.get(key)}


def staged(pixels: Any, folder: str) -> zarr.Array:
    """Lazy pixels, computed into a plain Zarr array."""
    array = zarr.create_array(folder, shape=pixels.shape, chunks=_chunks(pixels.shape), dtype=pixels.dtype)
    _store(pixels, array)
    return array


def _chunks(shape: Sequence[int], volume: bool = False) -> tuple[int, ...]:
    sides = _BLOCK if volume else (CHUNK, CHUNK)
    return (1,) * (len(shape) - len(sides)) + tuple(map(min, shape[-len(sides) :], sides))


def _store(pixels: Any, array: Any) -> None:
    if isinstance(pixels, da.Array):
        # Whole chunks to each task, so that no two write the same file.
        sides = (-(-np.array(pixels.chunksize) // array.chunks) * array.chunks).tolist()
        da.store(pixels.rechunk(tuple(sides)), array, lock=False)
    else:
        array[...] = pixels


def _dimensions(frame: Frame) -> list[Any]:
    from yaozarrs import DimSpec

    return [
        DimSpec(
            name=label,
            type=_AXIS_TYPES[label],
            scale=size,
            unit=None if unit == NO_UNIT else unit,
            translation=start,
            scale_factor=2 if label in ("y", "x") else 1,
        )
        for (label, (size, unit)), start in zip(frame.steps().items(), frame.matrix[:-1, -1], strict=True)
    ]


def _channels(names: Sequence[str], coarsest: da.Array, axis: int) -> list[Any]:
    tops = coarsest.max(tuple(other for other in range(coarsest.ndim) if other != axis)).compute().tolist()
    return [
        {"label": name, "color": "FFFFFF", "window": {"min": 0, "max": top, "start": 0, "end": top or 1}}
        for name, top in zip(names, tops, strict=True)
    ]
