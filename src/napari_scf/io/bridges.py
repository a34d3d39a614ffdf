"""Bridges for spreadsheets and for Fiji."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..contours.bridge import CUT, Bridge, curve_length, label_pair
from ..core import disk
from ..core.vectors import length
from ..gaps.review import checked_verdicts
from .frame import NO_UNIT, Frame
from .measurements import write_swc
from .tables import plane_columns, write_table

_MEASURES = "length", "width", "kind", "confidence"
_IN_WORLD = "world_length", "unit", "world_curve"


def write_bridges(
    path: disk.PathLike,
    bridges: Sequence[Bridge],
    verdicts: Sequence[str] | None = None,
    frame: Frame | None = None,
) -> None:
    """Write bridges as a table (``.csv``), polylines for Fiji's ROI Manager (``.zip``) or trees (``.swc``).

    The table has a row for each bridge. Its ``curve`` is a WKT line of "x y" or "x y z" vertices.
    `verdicts` are as in `Project`. If the mask's `frame` has a size or a place, ``world_curve`` is that line
    in the world, such as on a map. The frame's axis labels tell an ROI's channel from its slice and its
    frame. With none, the axes of a stack are (t, z) or (t, c, z). In SWC, a curve with an end on an
    earlier one is a branch of that.
    """
    verdicts, suffix = checked_verdicts(verdicts, len(bridges)), Path(path).suffix.lower()
    if suffix == ".zip":
        from .rois import write_rois

        write_rois(path, bridges, verdicts, "".join(frame.axis_labels[:-2]) if frame else "")
    elif suffix == ".csv":
        planes, space = (len(bridges[0].plane), bridges[0].curve.shape[1]) if bridges else (0, 2)
        ends = [f"{axis}{end}" for end in (0, 1) for axis in "zyx"[-space:]]
        header = [*plane_columns(planes), *ends, *_MEASURES, "label0", "label1", "verdict", "curve"]
        rows = list(map(_row, bridges, verdicts))
        if frame and (frame.unit != NO_UNIT or not np.array_equal(frame.world(), np.eye(4))):
            header += _IN_WORLD
            for row, bridge in zip(rows, bridges, strict=True):
                curve = frame.to_world(bridge.curve, bridge.plane)
                row += [curve_length(curve), frame.unit, _line(curve, ".12g")]
        write_table(path, header, rows)
    elif suffix == ".swc":
        curves = [bridge for bridge in bridges if bridge.kind != CUT]
        if len({bridge.plane for bridge in curves}) != 1:
            raise ValueError("SWC holds the curves of one plane or volume. Write those of a series as CSV.")
        dimensions = curves[0].curve.shape[1]
        write_swc(path, _trees(curves, np.array((frame or Frame()).sizes(dimensions))), dimensions, frame)
    else:
        raise ValueError(f"path must end in .csv, .swc, or in .zip for Fiji's ROIs, not {Path(path).name!r}.")


def _trees(bridges: Sequence[Bridge], spacing: np.ndarray) -> Any:
    """The seven columns of an SWC file. Curves that only cross stay apart."""
    import pandas as pd

    points, radii, parents = np.empty((0, len(spacing))), np.empty(0), list[int]()
    for bridge in bridges:
        curve, radius, parent = bridge.curve * spacing, bridge.width / 2 * spacing.min(), -1
        gaps = length(curve[[0, -1], None] - points) - radii - radius
        if gaps.min(initial=np.inf) <= spacing.min():
            end, nearest = np.unravel_index(gaps.argmin(), gaps.shape)
            curve, parent = curve[:: -1 if end else 1], int(nearest) + 1
        parents += [parent, *range(len(points) + 1, len(points) + len(curve))]
        points, radii = np.vstack([points, curve]), np.r_[radii, np.full(len(curve), radius)]
    z, y, x = np.pad(points, ((0, 0), (3 - len(spacing), 0))).T
    ids = np.arange(len(points)) + 1
    return pd.DataFrame({"id": ids, "type": 0, "x": x, "y": y, "z": z, "radius": radii, "parent": parents})


def _row(bridge: Bridge, verdict: str) -> list[Any]:
    ends, measures = bridge.ends.ravel().tolist(), [getattr(bridge, name) for name in _MEASURES]
    labels = label_pair(*bridge.labels)  # True is written as 1.
    return [*bridge.plane, *ends, *measures, *labels, verdict, _line(bridge.curve, ".3f")]


def _line(curve: np.ndarray, digits: str) -> str:
    vertices = ", ".join(" ".join(format(value, digits) for value in xy) for xy in curve[:, ::-1].tolist())
    return f"LINESTRING {'Z ' * (curve.shape[1] == 3)}({vertices})"
