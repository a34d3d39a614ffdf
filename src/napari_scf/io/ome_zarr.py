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
_SMALLEST_LEVEL = 4096  # px; a wider image gets coarser levels, so that viewers can show it
# The format has no axis for angles, so θ stands where z would.
_AXIS_TYPES = {"t": "time", "c": "channel", "z": "space", HEADING: "space", "y": "space", "x": "space"}
_ORDER = list(_AXIS_TYPES)


def read_zarr(path: Path) -> tuple[Any, Frame]:
    """The finest level, not loaded, and its frame."""
    node = zarr.open(path.absolute(), mode="r")
    if isinstance(node, zarr.Array):
        return node, Frame()
    attributes: Any = node.attrs.get("ome", node.attrs)
    if "bioformats2raw.layout" in attributes:
        return read_zarr(path / "0")
    if "multiscales" not in attributes:
        raise ValueError(f"give the path of an image inside it: {', '.join(sorted(node)) or 'it has none'}")
    image = attributes["multiscales"][0]
    level = image["datasets"][0]
    pixels: Any = node[level["path"]]
    scale, translate = np.ones(pixels.ndim), np.zeros(pixels.ndim)
    for step in level.get("coordinateTransformations", []) + image.get("coordinateTransformations", []):
        factors = step.get("scale", 1)
        scale, translate = scale * factors, translate * factors + step.get("translation", 0)
    axes: list[Any] = [
        axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", "tczyx")
    ]
    labels = [{"time": "t", "channel": "c"}.get(axis.get("type", ""), axis["name"]) for axis in axes]
    return pixels, Frame(
        scale.tolist(), translate.tolist(), [axis.get("unit", NO_UNIT) for axis in axes], labels
    )


def write_zarr(
    path: Path, pixels: Any, frame: Frame, channels: Sequence[str], notes: Mapping[str, Any]
) -> None:
    """Write an image whose axes all have known labels."""
    if {"z", HEADING} <= set(frame.axis_labels):
        raise ValueError("OME-Zarr has no room for both z and θ. Write an OME-TIFF, or only the sums over θ.")
    if path.exists() and not is_zarr(path) and (path.is_file() or any(path.iterdir())):
        raise ValueError(f"{path} exists and is not a Zarr, so it is not replaced. Choose another name.")
    order = np.argsort([_ORDER.index(label) for label in frame.axis_labels]).tolist()
    pixels, frame = pixels.transpose(order), Frame.of_axes([frame.axes()[axis] for axis in order])
    with disk.replacing(path) as draft:
        levels = [store(pixels, draft / "0", frame.axis_labels)]
        while max(levels[-1].shape[-2:]) > _SMALLEST_LEVEL:
            halved = da.from_array(levels[-1], (1,) * (pixels.ndim - 2) + (2 * CHUNK,) * 2, name=False)
            levels.append(store(halved[..., ::2, ::2], draft / str(len(levels)), frame.axis_labels))
        ome: dict[str, Any] = {"version": "0.5", "multiscales": [_multiscale(frame, len(levels))]}
        if channels:
            ome["omero"] = {"channels": _channels(channels, levels[-1], frame.axis_labels.index("c"))}
        zarr.open_group(draft, mode="a", attributes={"ome": ome, "napari-scf": dict(notes)})


def store(pixels: Any, path: Path, labels: Sequence[str]) -> zarr.Array:
    """Compute the pixels into a new Zarr array."""
    chunks = (1,) * (pixels.ndim - 2) + tuple(min(size, CHUNK) for size in pixels.shape[-2:])
    array: Any = zarr.create_array(
        path, shape=pixels.shape, chunks=chunks, dtype=pixels.dtype, dimension_names=labels
    )
    if isinstance(pixels, da.Array):
        # Whole chunks to each task, so that no two write the same file.
        sides = {axis: -(-pixels.chunksize[axis] // CHUNK) * CHUNK for axis in (-2, -1)}
        da.store(pixels.rechunk(sides), array, lock=False)
    else:
        array[...] = pixels
    return array


def _multiscale(frame: Frame, levels: int) -> dict[str, Any]:
    axes = [
        {"name": label, "type": _AXIS_TYPES[label]}
        | ({} if unit == NO_UNIT or label == HEADING else {"unit": unit})
        for label, unit in zip(frame.axis_labels, frame.units, strict=True)
    ]
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {
                    "type": "scale",
                    "scale": [*frame.scale[:-2], *(size * 2**level for size in frame.scale[-2:])],
                },
                {"type": "translation", "translation": list(frame.translate)},
            ],
        }
        for level in range(levels)
    ]
    return {"name": "napari-scf", "axes": axes, "datasets": datasets}


def _channels(names: Sequence[str], coarsest: zarr.Array, axis: int) -> list[dict[str, Any]]:
    others = tuple(other for other in range(coarsest.ndim) if other != axis)
    tops = da.from_zarr(coarsest).max(others).compute().tolist()
    return [
        {"label": name, "color": "FFFFFF", "window": {"min": 0, "max": top, "start": 0, "end": top or 1}}
        for name, top in zip(names, tops, strict=True)
    ]
