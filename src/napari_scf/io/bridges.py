"""Bridges for spreadsheets and for Fiji."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..contours.bridge import Bridge, label_pair
from ..core import disk
from ..gaps.review import checked_verdicts
from .frame import Frame
from .tables import plane_columns, write_table

_MEASURES = "length", "width", "kind", "confidence"


def write_bridges(
    path: disk.PathLike,
    bridges: Sequence[Bridge],
    verdicts: Sequence[str] | None = None,
    frame: Frame | None = None,
) -> None:
    """Write bridges as a table (``.csv``), or as polylines for Fiji's ROI Manager (``.zip``).

    The table has a row for each bridge. Its ``curve`` is a WKT line of "x y" or "x y z" vertices.
    `verdicts` are as in `Project`. The axis labels of the mask's `frame` tell an ROI's channel from its
    slice and its frame. With none, the axes of a stack are (t, z) or (t, c, z).
    """
    verdicts, suffix = checked_verdicts(verdicts, len(bridges)), Path(path).suffix.lower()
    if suffix == ".zip":
        from .rois import write_rois

        write_rois(path, bridges, verdicts, "".join(frame.axis_labels[:-2]) if frame else "")
    elif suffix == ".csv":
        planes, space = (len(bridges[0].plane), bridges[0].curve.shape[1]) if bridges else (0, 2)
        ends = [f"{axis}{end}" for end in (0, 1) for axis in "zyx"[-space:]]
        header = [*plane_columns(planes), *ends, *_MEASURES, "label0", "label1", "verdict", "curve"]
        write_table(path, header, map(_row, bridges, verdicts))
    else:
        raise ValueError(f"path must end in .csv, or in .zip for Fiji's ROIs, not {Path(path).name!r}.")


def _row(bridge: Bridge, verdict: str) -> list[Any]:
    vertices = ", ".join(
        " ".join(f"{value:.3f}" for value in vertex[::-1]) for vertex in bridge.curve.tolist()
    )
    line = f"LINESTRING {'Z ' * (bridge.curve.shape[1] == 3)}({vertices})"
    measures = [getattr(bridge, name) for name in _MEASURES]
    labels = label_pair(*bridge.labels)  # True is written as 1.
    return [*bridge.plane, *bridge.ends.ravel().tolist(), *measures, *labels, verdict, line]
