"""Fiji's regions of interest: lines, arrows and areas in, polylines out."""

import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from ..arrays.planes import on_planes
from ..contours.bridge import CUT, TRACED, Bridge
from ..core import checks, disk
from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..core.vectors import ellipse
from .raster import Raster

_NAMES = {TRACED: "trace", CUT: "cut"}
_AREAS = ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED
_KIND = "a Fiji ROI or a ZIP file of them"
_LONGEST_SET = 200 * 10**6  # bytes, unpacked


def roi_keypoints(file: Path, image: Raster | None) -> Keypoints:
    """A keypoint at the start of each straight line or arrow, heading for its end."""
    rois = _read_rois(file)
    lines = [roi for roi in rois if roi.roitype == ROI_TYPE.LINE]
    others = [f"{roi.name} ({roi.roitype.name.lower()})" for roi in rois if roi.roitype != ROI_TYPE.LINE]
    listed = ", ".join(others[:8]) + ", …" * (len(others) > 8)
    if not lines:
        raise ValueError(
            f"Only straight lines and arrows give a heading, and it holds: {listed or 'no ROI'}."
        )
    if others:
        message = f"{file}: left out {len(others)} ROIs that are not lines or arrows: {listed}."
        warnings.warn(message, stacklevel=3)
    starts, stops = np.array([[(roi.y1, roi.x1), (roi.y2, roi.x2)] for roi in lines]).swapaxes(0, 1)
    for index in np.flatnonzero((starts == stops).all(axis=1))[:1]:
        raise ValueError(f"The line {lines[index].name} has no length, and so no heading. Delete it.")
    roles = ["through" if roi.options & ROI_OPTIONS.DOUBLE_HEADED else "end" for roi in lines]
    return on_planes(Keypoints(starts, to_angles(stops - starts), roles), _planes(lines, image))


def roi_outlines(file: Path) -> list[list[np.ndarray]]:
    """The (row, col) outlines of each area. A composite one has several."""
    if not (areas := [_outlines(roi) for roi in _read_rois(file) if roi.roitype in _AREAS]):
        raise ValueError(f"{file} holds no area. Draw a rectangle, an oval, a polygon or a freehand shape.")
    return [[outline[:, ::-1] - 0.5 for outline in area] for area in areas]  # Fiji counts from a corner.


@disk.decoding(_KIND)
def _outlines(roi: ImagejRoi) -> list[np.ndarray]:
    if roi.roitype != ROI_TYPE.OVAL:
        return list(roi.coordinates(multi=True))
    return [ellipse(np.c_[[roi.left, roi.right, roi.right, roi.left], np.repeat([roi.top, roi.bottom], 2)])]


def _planes(rois: Sequence[ImagejRoi], image: Raster | None) -> np.ndarray:
    """Fiji counts from 1, and 0 is "not set". In a plain stack, an ROI has only a `position`."""
    t, c, z = np.array([(roi.t_position, roi.c_position, roi.z_position or roi.position) for roi in rois]).T
    if image is not None:
        return image.planes_at({"t": (t - 1).clip(0), "c": (c - 1).clip(0), "z": (z - 1).clip(0)})
    return (np.column_stack([t, z])[:, [t.any(), z.any()]] - 1).clip(0)


@disk.decoding(_KIND)
def _read_rois(file: Path) -> list[ImagejRoi]:
    if file.suffix.lower() == ".roi":
        return [ImagejRoi.frombytes(disk.read_bytes(file, _LONGEST_SET))]
    # Not roiread, which fails on the folders and hidden files of an archive that a desktop made.
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if _is_roi(PurePosixPath(member.filename))]
        if sum(member.file_size for member in members) > _LONGEST_SET:
            raise checks.TooLargeError(f"Its ROIs take more than {_LONGEST_SET / 1e6:g} MB. Split the set.")
        return [ImagejRoi.frombytes(archive.read(member)) for member in members]


def _is_roi(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".roi" and not name.name.startswith(".")


def write_rois(path: disk.PathLike, bridges: Sequence[Bridge], verdicts: Sequence[str], axes: str) -> None:
    """Write polylines for Fiji's ROI Manager. `axes` has a letter for each of the stack's, or is empty."""
    with disk.replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (bridge, verdict) in enumerate(zip(bridges, verdicts, strict=True), 1):
            name = f"{_NAMES.get(bridge.kind, 'bridge')}-{number}-{verdict}"
            roi = ImagejRoi.frompoints(bridge.curve[:, :-3:-1].astype(float), name=name)
            roi.roitype, roi.options = ROI_TYPE.POLYLINE, ROI_OPTIONS.SUB_PIXEL_RESOLUTION
            if bridge.kind == TRACED and np.array_equal(*bridge.ends):
                roi.roitype = ROI_TYPE.POLYGON
            roi.stroke_width, roi.float_stroke_width = round(bridge.width), bridge.width
            roi.props = f"kind: {bridge.kind}\nconfidence: {bridge.confidence}\n"
            place = [index + 1 for index in bridge.plane]
            if bridge.curve.shape[1] == 3:  # An ROI is flat, so it lies on the slice of the bridge's middle.
                slices = bridge.curve[:, 0] + 1
                place.append(max(round(float(np.median(slices))), 1))
                roi.props += f"slices: {' '.join(f'{value:.2f}' for value in slices)}\n"
            if len(place) == 1:
                roi.position = place[0]
            elif place:
                usual = "tz" if len(place) == 2 else "tcz"
                letters = axes if len(axes) >= len(place) and set(axes) <= set("tcz") else usual
                for letter, index in zip(letters, place, strict=False):
                    setattr(roi, f"{letter}_position", index)
            archive.writestr(f"{roi.name}.roi", roi.tobytes())
