"""NRRD, through pynrrd. Its header lists the axes in the reverse of our order."""

from collections.abc import Mapping
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core import checks, disk
from .frame import METRES, NO_UNIT, Frame
from .segments import read_segments, renumbered, segment_fields

_USUAL_SPACE = "left-posterior-superior"  # ITK's and 3D Slicer's
_USUAL_UNIT = "millimeter"  # ITK means it whatever the file says, and so names no unit.
_FRAMES = "frame"  # the label of a list that is a film
_BYTES_PER_VOXEL = 8  # at most


def read(path: Path) -> tuple[np.ndarray, Frame, dict[str, Any]]:
    """The voxels as they are stored. The frame's world is ITK's, as for NIfTI."""
    with path.open("rb") as file:  # pynrrd would drop the letters of a name that are not ASCII.
        header = nrrd.read_header([line.decode(errors="replace") for line in takewhile(bytes.strip, file)])
        needed = _BYTES_PER_VOXEL * np.prod(header["sizes"], dtype=float)
        checks.require_memory(needed, "Loading it", "Convert it to OME-Zarr.")
        pixels = nrrd.read_data(header, file, str(path), index_order="C")
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * pixels.ndim)]
    for axis, label in enumerate(header.get("labels", [])):
        kinds[axis] = "time" if (kinds[axis], label) == ("list", _FRAMES) else kinds[axis]
    rgb = int(kinds[0] in ("rgb-color", "rgba-color"))
    directions = header.get("space directions")
    if directions is None:
        spatial = [kind in ("domain", "space") for kind in kinds]
        steps = np.nan_to_num(header.get("spacings", np.ones(pixels.ndim)), nan=1)[spatial]
        vectors = np.diag(steps)
    else:
        spatial = [row is not None and bool(np.isfinite(row).all()) for row in directions]
        vectors = np.array([row for row, real in zip(directions, spatial, strict=True) if real])
    described = {"kinds", "spacings", "space directions"} & set(header)
    letters = iter([*"xyz"[: 3 if described else 2], *[""] * pixels.ndim])
    labels = [
        next(letters) if real else "t" if kind == "time" else "c"
        for kind, real in zip(kinds, spatial, strict=True)
    ]
    vectors, origin = vectors[:3, :3], header.get("space origin", [])[:3]
    world = np.eye(4)
    world[: vectors.shape[1], : len(vectors)], world[: len(origin), 3] = vectors.T, origin
    named = next(filter(None, [*header.get("space units", []), *header.get("units", [])[rgb:]]), None)
    unit, labels = named or (NO_UNIT if directions is None else _USUAL_UNIT), labels[rgb:][::-1]
    kept = {"space": header.get("space")}
    if segments := read_segments(header, "c" in labels):
        if "c" in labels:
            pixels = renumbered(np.moveaxis(pixels, labels.index("c"), 0), segments, "value", "number")
            labels.insert(0, labels.pop(labels.index("c")))
        about = {key: text for key, text in header.items() if key.startswith("Segmentation_")}
        kept |= {"labels": True, "segments": segments, "segmentation": about}
    if directions is not None:
        kept["scanned axes"] = labels
    return pixels, Frame.of_world(_to_lps(header.get("space", "")) @ world, labels, unit), kept


def write(path: Path, pixels: Any, frame: Frame, header: Mapping[str, Any]) -> None:
    """Write one compressed file. It is in millimetres, unless it is a result of an NRRD in another unit."""
    checks.require_memory(2 * pixels.nbytes, "Writing an NRRD file", "Use .zarr.")
    values, labels, notes = np.asarray(pixels), list(frame.axis_labels), {}
    values = values.astype({"bool": "u1", "float16": "f4"}.get(values.dtype.name, values.dtype), copy=False)
    if segments := header.get("segments"):
        notes = header["segmentation"] | segment_fields(segments, values.shape[-3:])
        if labels[0] == "c" and len(values) == 1:
            values, labels = values[0], labels[1:]
        elif labels[0] == "c":  # Slicer has the layers first in its header.
            values = np.moveaxis(renumbered(values, segments, "number", "value"), 0, -1)
            labels = [*labels[1:], "c"]
    count, unit = 2 + ("z" in labels), frame.steps()["x"][1]
    space = (header.get("space") or _USUAL_SPACE) if count == 3 else None
    world = _to_lps(space or "") @ frame.world()
    if unit in METRES and "space" not in header:
        world, unit = world * (METRES[unit][0] / METRES[_USUAL_UNIT][0]), _USUAL_UNIT
    fields: dict[str, Any] = {"space": space} if space else {"space dimension": count}
    fields["kinds"] = ["list" if label in "tc" else "domain" for label in labels[::-1]]
    if "t" in labels:  # ITK cannot read the kind "time" beside a space.
        fields["labels"] = [_FRAMES * (label == "t") for label in labels[::-1]]
    columns = {label: world[:count, axis] for axis, label in enumerate("xyz")}
    fields["space directions"] = np.array([columns.get(one, np.full(count, np.nan)) for one in labels[::-1]])
    fields["space origin"] = world[:count, 3]
    symbol = METRES.get(unit, (1, NO_UNIT))[1]
    fields["space units"] = [symbol.replace("µ", "u").replace("Å", "angstrom")] * count
    nrrd.write(stream := BytesIO(), values, fields, compression_level=6, index_order="C")
    text = "".join(f"\n{key}:={note}" for key, note in notes.items()).encode()  # pynrrd writes only ASCII.
    with disk.replacing(path) as draft:
        draft.write_bytes(stream.getvalue().replace(b"\n\n", text + b"\n\n", 1))


def _to_lps(space: str) -> np.ndarray:
    """The matrix between a named space and left-posterior-superior, either way."""
    initials = ("".join(word[:1] for word in space.split("-")) if "-" in space else space)[:3].lower()
    return np.diag({"ras": [-1, -1, 1, 1], "las": [1, -1, 1, 1]}.get(initials, [1, 1, 1, 1]))
