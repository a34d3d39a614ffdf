"""Bridges for spreadsheets and for Fiji."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..contours.bridge import Bridge, label_pair
from ..core import disk
from ..gaps.review import checked_verdicts
from .rois import write_rois
from .tables import plane_columns, write_table

_COLUMNS = (
    "y0",
    "x0",
    "y1",
    "x1",
    "length",
    "width",
    "kind",
    "confidence",
    "label0",
    "label1",
    "verdict",
    "curve",
)


def write_bridges(
    path: disk.PathLike, bridges: Sequence[Bridge], verdicts: Sequence[str] | None = None
) -> None:
    """Write bridges as a table (``.csv``), or as polylines for Fiji's ROI Manager (``.zip``).

    The table has a row for each bridge. Its ``curve`` is a WKT line of "x y" vertices.
    `verdicts` are as in `Project`.
    """
    verdicts, suffix = checked_verdicts(verdicts, len(bridges)), Path(path).suffix.lower()
    if suffix == ".zip":
        write_rois(path, bridges, verdicts)
    elif suffix == ".csv":
        axes = len(bridges[0].plane) if bridges else 0
        write_table(path, [*plane_columns(axes), *_COLUMNS], map(_row, bridges, verdicts))
    else:
        raise ValueError(f"path must end in .csv, or in .zip for Fiji's ROIs, not {Path(path).name!r}.")


def _row(bridge: Bridge, verdict: str) -> list[Any]:
    vertices = ", ".join(f"{col:.3f} {row:.3f}" for row, col in bridge.curve.tolist())
    measures = bridge.length, bridge.width, bridge.kind, bridge.confidence
    labels = label_pair(*bridge.labels)  # True is written as 1.
    return [
        *bridge.plane,
        *bridge.ends.ravel().tolist(),
        *measures,
        *labels,
        verdict,
        f"LINESTRING ({vertices})",
    ]
