"""The .scf file: a ZIP archive of one JSON document and, for fields and edits, .npy arrays."""

import json
import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields as fields_of
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays.planes import on_planes, planes_of
from ..contours.bridge import KINDS, Bridge
from ..core import checks, disk
from ..core.fields import FIELD_NAMES, Fields
from ..core.keypoints import Keypoints
from .edits import Edits
from .frame import Frame
from .project import PATHS, Project
from .settings import Settings

FORMAT = "napari-scf"
VERSION = 3
_DOCUMENT = "scf.json"
_EDITS = "edited_positions", "edited_values"
_NAME_OFFSET = 30  # of the first member's name in a ZIP file, which tells ours even when it is cut short
_LONGEST_DOCUMENT = 500 * 10**6  # bytes
_BYTES_PER_CHARACTER = 12  # of parsed JSON
_ADVICE = "Save fields with volumes=False, or export them with write_fields."


def save(path: disk.PathLike, project: Project) -> None:
    """Write a .scf file. If that fails, an earlier file at `path` is left whole.

    Examples
    --------
    >>> save("work.scf", Project(Keypoints([[32, 10], [32, 54]], [20, 160])))
    >>> load("work.scf").keypoints
    <Keypoints: 2 end>
    """
    if not isinstance(project, Project):
        raise ValueError(
            f"project must be a Project, as in Project(keypoints), not {type(project).__name__}."
        )
    values = _to_document(project, Path(path).resolve().parent)
    document = json.dumps(values, allow_nan=False, default=lambda array: array.tolist())
    _check_length(len(document))
    arrays = {} if project.fields is None else {name: getattr(project.fields, name) for name in FIELD_NAMES}
    lazy = sum(array.nbytes for array in arrays.values() if not isinstance(array, np.ndarray))
    checks.require_memory(lazy, "Holding the fields", _ADVICE)
    if project.edits:
        arrays |= dict(zip(_EDITS, vars(project.edits).values(), strict=True))
    with (
        disk.replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, document)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def load(path: disk.PathLike, *, fields: bool = True) -> Project:
    """Read a .scf file. With ``fields=False`` its fields, which may be large, are left out.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, of another format, or from a newer version.
    """
    with disk.reading(path) as file, _opened(file) as archive:
        with disk.decoding("a .scf file"):
            _check_length(archive.getinfo(_DOCUMENT).file_size)
            document = json.loads(archive.read(_DOCUMENT))
            ours, version = document["format"] == FORMAT, checks.count("version", document["version"])
        if not ours:
            raise ValueError("It is not a .scf file of napari-scf.")
        if version > VERSION:
            raise ValueError(
                f"It has format version {version}, from a newer napari-scf, and this one reads up to "
                f"version {VERSION}. Upgrade napari-scf."
            )
        with disk.decoding("a .scf file"):
            described = document["fields"] if fields else None
            solved = described and _read_fields(archive, described)
            edits = Edits(*_read_arrays(archive, _EDITS, "edits", "")) if document.get("edits") else Edits()
            return _to_project(document, file.resolve().parent, solved, edits)


def _opened(file: Path) -> zipfile.ZipFile:
    with file.open("rb") as stream:
        start = stream.read(_NAME_OFFSET + len(_DOCUMENT))
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        if b"PK\3\4".startswith(start[:4]) and _DOCUMENT.encode().startswith(start[_NAME_OFFSET:]):
            raise ValueError("It is truncated: the end of the file is missing. Copy it again.") from error
    else:
        if _DOCUMENT in archive.namelist():
            return archive
        archive.close()
    raise ValueError("It is not a .scf file of napari-scf.")


def _check_length(characters: int) -> None:
    if characters > _LONGEST_DOCUMENT:
        raise checks.TooLargeError(
            f"The keypoints and bridges take more than {_LONGEST_DOCUMENT / 1e6:g} MB. Keep them as CSV."
        )
    checks.require_memory(_BYTES_PER_CHARACTER * characters, "Reading it", "Keep them as CSV.")


def _to_document(project: Project, folder: Path) -> dict[str, Any]:
    keypoints, fields = project.keypoints, project.fields
    bridges = zip(project.bridges, project.verdicts, strict=True)
    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": project.settings.to_dict(),
        "shape": project.shape,
        "mask_shape": project.mask_shape,
        "edits": len(project.edits),
        "frames": {
            role: {part.name: getattr(frame, part.name) for part in fields_of(Frame)}
            for role, frame in project.frames.items()
        },
        **{name: _relative(getattr(project, name), folder) for name in PATHS},
        "keypoints": None if keypoints is None else vars(keypoints) | {"planes": planes_of(keypoints).T},
        "bridges": [vars(bridge) | {"verdict": verdict} for bridge, verdict in bridges],
        "fields": fields and {"sigma2": fields.sigma2, "tau": fields.tau, "method": fields.method},
    }


def _relative(path: Path | None, folder: Path) -> str | None:
    """Relative, so that the files can be moved together."""
    if path is not None:
        with suppress(ValueError):  # It is on another drive.
            path = Path(os.path.relpath(path, folder))
    return None if path is None else path.as_posix()


def _to_project(document: dict[str, Any], folder: Path, fields: Fields | None, edits: Edits) -> Project:
    # Version 2 has one shape, which is the mask's unless there are keypoints.
    of_mask = document.get("mask_path") and not document["keypoints"]
    return Project(
        document["keypoints"] and _to_keypoints(**document["keypoints"]),
        Settings.from_dict(document["settings"]),
        [_to_bridge(entry) for entry in document["bridges"]],
        [entry["verdict"] for entry in document["bridges"]],
        fields,
        document["shape"],
        {name: Frame(**frame) for name, frame in document["frames"].items()},
        **{name: folder / document[name] for name in PATHS if document.get(name)},
        mask_shape=document.get("mask_shape", document["shape"] if of_mask else None),
        edits=edits,
    )


def _to_keypoints(planes: list[list[int]], **columns: Any) -> Keypoints:
    keypoints = Keypoints(**columns)
    return on_planes(keypoints, np.transpose(planes)) if planes else keypoints


def _to_bridge(entry: dict[str, Any]) -> Bridge:
    curve, (first, second) = checks.finite_array("curve", entry["curve"]), entry["labels"]
    if curve.ndim != 2 or curve.shape[1] not in (2, 3):
        raise ValueError(f"a bridge's curve has shape {curve.shape}")
    return Bridge(
        curve,
        checks.number("length", entry["length"]),
        checks.choice("kind", entry["kind"], KINDS),
        checks.number("confidence", entry["confidence"], high=1),
        checks.number("width", entry["width"]),
        (first, second),
        tuple(checks.count("plane", index, low=0) for index in entry["plane"]),
        {name: checks.number(name, value, -np.inf) for name, value in entry.get("cues", {}).items()},
        None if entry.get("runs") is None else _to_runs(entry["runs"], curve.shape[1]),
    )


def _to_runs(rows: list[list[int]], axes: int) -> np.ndarray:
    runs = checks.finite_array("runs", rows).reshape(len(rows), axes + 1)
    if (runs % 1).any() or (runs[:, -1] < 1).any() or np.abs(runs).max(initial=0) >= 2**31:
        raise ValueError("a cut's runs are not pixels with lengths")
    return runs.astype(int)


def _read_arrays(archive: zipfile.ZipFile, names: Sequence[str], what: str, advice: str) -> list[np.ndarray]:
    members = [archive.getinfo(f"{name}.npy") for name in names]
    checks.require_memory(sum(member.file_size for member in members), f"Loading its {what}", advice)
    arrays = []
    for member in members:
        with archive.open(member) as stream:
            try:
                arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
            except MemoryError as error:  # Its true size fits, as checked above.
                raise ValueError(f"{member.filename} claims to be larger than it is") from error
    return arrays


def _read_fields(archive: zipfile.ZipFile, described: dict[str, Any]) -> Fields:
    arrays = _read_arrays(archive, FIELD_NAMES, "fields", "Use load(path, fields=False).")
    source, sink, completion = arrays
    if source.ndim < 3 or any(array.shape != source.shape or array.dtype.kind != "f" for array in arrays):
        raise ValueError("the fields are not three float arrays of one shape")
    sigma2, tau = (checks.number(name, described[name]) for name in ("sigma2", "tau"))
    return Fields(source, sink, completion, sigma2, tau, str(described["method"]))
