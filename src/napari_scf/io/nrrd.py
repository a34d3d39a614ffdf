"""NRRD, through pynrrd. Its header lists the axes in the reverse of our order."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core import checks, disk
from .frame import METRES, NO_UNIT, Frame

_USUAL_SPACE = "left-posterior-superior"  # ITK's and 3D Slicer's
_BYTES_PER_VOXEL = 8  # at most


def read(path: Path) -> tuple[np.ndarray, Frame, dict[str, Any]]:
    """The voxels as they are stored. The frame's affine turns them to (S, A, R), as for NIfTI."""
    sizes = nrrd.read_header(str(path))["sizes"]
    checks.require_memory(
        _BYTES_PER_VOXEL * np.prod(sizes, dtype=float), "Loading it", "Convert it to OME-Zarr."
    )
    pixels, header = nrrd.read(str(path), index_order="C")
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * pixels.ndim)]
    rgb = int(kinds[0] in ("rgb-color", "rgba-color"))
    directions = header.get("space directions")
    if directions is None:
        spatial = [kind in ("domain", "space") for kind in kinds]
        steps = np.nan_to_num(header.get("spacings", np.ones(pixels.ndim)), nan=1)[spatial]
        vectors = np.diag(steps)
    else:
        spatial = [row is not None and bool(np.isfinite(row).all()) for row in directions]
        vectors = np.array([row for row, real in zip(directions, spatial, strict=True) if real])
    said = {"kinds", "spacings", "space directions"} & set(header)
    letters = iter([*"xyz"[: 3 if said else 2], *[""] * pixels.ndim])
    labels = [
        next(letters) if real else "t" if kind == "time" else "c"
        for kind, real in zip(kinds, spatial, strict=True)
    ]
    vectors, origin = vectors[:3, :3], header.get("space origin", [])[:3]
    world = np.eye(4)
    world[: vectors.shape[1], : len(vectors)], world[: len(origin), 3] = vectors.T, origin
    unit = next(filter(None, [*header.get("space units", []), *header.get("units", [])[rgb:]]), NO_UNIT)
    frame = Frame.of_world(_to_ras(header.get("space", "")) @ world, labels[rgb:][::-1], unit)
    return pixels, frame, {"space": header.get("space")}


def write(path: Path, pixels: Any, frame: Frame, header: Mapping[str, Any]) -> None:
    """Write one compressed file."""
    checks.require_memory(2 * pixels.nbytes, "Writing an NRRD file", "Use .zarr.")
    values, labels = np.asarray(pixels), frame.axis_labels[::-1]
    values = values.astype({"bool": "u1", "float16": "f4"}.get(values.dtype.name, values.dtype), copy=False)
    count, world = 2 + ("z" in labels), frame.world()
    space = header.get("space", _USUAL_SPACE) if count == 3 else None
    if frame.affine is not None:
        world = _to_ras(space or "") @ world
    fields: dict[str, Any] = {"space": space} if space else {"space dimension": count}
    fields["kinds"] = [{"t": "time", "c": "list"}.get(label, "domain") for label in labels]
    columns = {label: world[:count, axis] for axis, label in enumerate("xyz")}
    fields["space directions"] = np.array([columns.get(label, np.full(count, np.nan)) for label in labels])
    fields["space origin"] = world[:count, 3]
    if frame.units[-1] in METRES:
        fields["space units"] = [
            METRES[frame.units[-1]][1].replace("µ", "u").replace("Å", "angstrom")
        ] * count
    with disk.replacing(path) as draft, draft.open("wb") as file:
        nrrd.write(file, values, fields, compression_level=6, index_order="C")


def _to_ras(space: str) -> np.ndarray:
    """The matrix between a named space and right-anterior-superior, either way."""
    initials = "".join(word[:1] for word in space.split("-")) if space.count("-") > 1 else space
    return np.diag(
        [-1 if initials[:1].lower() == "l" else 1, -1 if initials[1:2].lower() == "p" else 1, 1, 1]
    )
