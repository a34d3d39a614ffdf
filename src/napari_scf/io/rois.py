"""Fiji's regions of interest: lines and arrows in, polylines out."""

import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from ..arrays.planes import on_planes
from ..contours.bridge import Bridge
from ..core import checks, disk
from ..core.angles import to_angles
from ..core.keypoints import Keypoints

_LONGEST_SET = 200 * 10**6  # bytes, unpacked


def roi_keypoints(file: Path) -> Keypoints:
    """A keypoint at the start of each straight line or arrow, heading for its end."""
    with disk.decoding("a Fiji ROI or a ZIP file of them"):
        rois = _read_rois(file)
    lines = [roi for roi in rois if roi.roitype == ROI_TYPE.LINE]
    others = [f"{roi.name} ({roi.roitype.name.lower()})" for roi in rois if roi.roitype != ROI_TYPE.LINE]
    listed = ", ".join(others[:8]) + ", …" * (len(others) > 8)
    if not lines:
        raise ValueError(
            f"Only straight lines and arrows give a heading, and it holds: {listed or 'no ROI'}."
        )
    if others:
        warnings.warn(
            f"{file}: left out {len(others)} ROIs that are not lines or arrows: {listed}.", stacklevel=3
        )
    starts, stops = np.array([[(roi.y1, roi.x1), (roi.y2, roi.x2)] for roi in lines]).swapaxes(0, 1)
    for index in np.flatnonzero((starts == stops).all(axis=1))[:1]:
        raise ValueError(f"The line {lines[index].name} has no length, and so no heading. Delete it.")
    roles = ["through" if roi.options & ROI_OPTIONS.DOUBLE_HEADED else "end" for roi in lines]
    # Fiji counts planes from 1, and 0 is "not set".
    planes = np.array([(roi.t_position, roi.z_position or roi.position) for roi in lines]).clip(1) - 1
    return on_planes(Keypoints(starts, to_angles(stops - starts), roles), planes[:, planes.any(axis=0)])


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


def write_rois(path: disk.PathLike, bridges: Sequence[Bridge], verdicts: Sequence[str]) -> None:
    """Write a set of polylines for Fiji's ROI Manager."""
    with disk.replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (bridge, verdict) in enumerate(zip(bridges, verdicts, strict=True), 1):
            roi = ImagejRoi.frompoints(bridge.curve[:, ::-1].astype(float), name=f"bridge-{number}-{verdict}")
            roi.roitype, roi.options = ROI_TYPE.POLYLINE, ROI_OPTIONS.SUB_PIXEL_RESOLUTION
            roi.stroke_width, roi.float_stroke_width = round(bridge.width), bridge.width
            roi.props = f"kind: {bridge.kind}\nconfidence: {bridge.confidence}\n"
            if len(bridge.plane) == 1:
                roi.position = bridge.plane[0] + 1
            elif bridge.plane:
                roi.t_position, roi.z_position = bridge.plane[0] + 1, bridge.plane[-1] + 1
            archive.writestr(f"{roi.name}.roi", roi.tobytes())
