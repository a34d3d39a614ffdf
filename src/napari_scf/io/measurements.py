"""A network's branches for spreadsheets, neuron tracers and graph tools."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core import disk
from .tables import write_table

if TYPE_CHECKING:
    from ..measures import Measurements


def write_measurements(path: disk.PathLike, measurements: "Measurements") -> None:
    """Write what `measure` found: its branches (``.csv``), trees (``.swc``) or graph (``.graphml``).

    SWC has no loops, so each is opened at its thinnest point.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".csv":
        write_table(path, measurements.table)
    elif suffix == ".swc":
        with disk.replacing(path) as draft:
            rows = measurements.swc.to_csv(sep=" ", index=False, float_format="%.8g", lineterminator="\n")
            draft.write_text(f"# {rows}")  # The header is a comment.
    elif suffix == ".graphml":
        from networkx import write_graphml

        with disk.replacing(path) as draft:
            write_graphml(measurements.graph, draft)
    else:
        raise ValueError(f"path must end in .csv, .swc or .graphml, not {Path(path).name!r}.")
