"""A network's branches for spreadsheets, neuron tracers and graph tools, where the image has them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays.planes import Plane
from ..core import disk
from .frame import METRES, Frame
from .tables import plane_columns, write_table

if TYPE_CHECKING:
    from ..measures import Measurements

_SWC_UNIT = "micrometer"


def write_measurements(path: disk.PathLike, measurements: "Measurements", frame: Frame | None = None) -> None:
    """Write what `measure` found: its branches (``.csv``), trees (``.swc``) or graph (``.graphml``).

    Give the `world_frame` of the image whose ``spacing`` was used as `frame`, to keep its origin and
    direction and to name the unit. SWC is then in micrometres. It has no loops, so each is opened at its
    thinnest point.
    """
    suffix, spacing = Path(path).suffix.lower(), measurements.spacing
    if frame and not np.allclose(sizes := frame.sizes(len(spacing)), spacing, rtol=1e-6, atol=0):
        raise ValueError(f"The frame's pixel size is {sizes}, but it was measured with {spacing}.")
    if suffix == ".csv":
        write_table(path, placed(measurements.table, frame) if frame else measurements.table)
    elif suffix == ".swc":
        write_swc(path, measurements.swc, len(measurements.shape), frame)
    elif suffix == ".graphml":
        from networkx import write_graphml

        with disk.replacing(path) as draft:
            write_graphml(_placed_graph(measurements.graph, frame) if frame else measurements.graph, draft)
    else:
        raise ValueError(f"path must end in .csv, .swc or .graphml, not {Path(path).name!r}.")


def placed(table: Any, frame: Frame, plane: Sequence[int] = ()) -> Any:
    """A table of one plane or volume with its positions in the frame's world, and a column for the unit.

    Positions are the columns ``z``, ``y`` and ``x``, after any prefix, measured from the first pixel.
    """
    table = table.copy()
    for prefix in [name[:-1] for name in table if re.fullmatch(r"(\w+_)?x", name)]:
        names = [prefix + axis for axis in "zyx" if prefix + axis in table]
        world = frame.to_world(table[names].to_numpy(float) / frame.sizes(len(names)), plane)
        if world.shape[1] > len(names):  # a slice of a volume
            table.insert(table.columns.get_loc(names[0]), prefix + "z", 0.0)
        table[[prefix + axis for axis in "zyx"[-world.shape[1] :]]] = world
    return table.assign(unit=frame.unit)


def series_table(tables: Mapping[Plane, Any], frame: Frame, first: Any = 0) -> Any:
    """The `placed` tables of a series as one. Each row starts with its plane, counted from the `first`."""
    import pandas as pd

    parts = [placed(table, frame, plane) for plane, table in tables.items()]
    planes = np.repeat(np.add(list(tables), first), list(map(len, parts)), axis=0)
    leading = pd.DataFrame(planes, columns=plane_columns(planes.shape[1]))
    return pd.concat([leading, pd.concat(parts, ignore_index=True)], axis=1)


def _placed_graph(graph: Any, frame: Frame) -> Any:
    import pandas as pd

    graph = graph.copy()
    nodes = placed(pd.DataFrame.from_dict(dict(graph.nodes(data=True)), "index"), frame)
    for node, position in nodes.filter(list("zyx")).to_dict("index").items():
        graph.nodes[node].update(position)
    graph.graph["unit"] = frame.unit
    return graph


def write_swc(path: disk.PathLike, points: Any, dimensions: int, frame: Frame | None) -> None:
    """Write a table with SWC's seven columns, whose lengths are in the frame's units."""
    comment = ""
    if frame:
        world = placed(points.drop(columns=["z"] * (dimensions == 2)), frame)
        points, unit = points.assign(**world.filter(list("zyx"))), frame.unit
        if unit in METRES:
            points[[*"xyz", "radius"]] *= np.round(METRES[unit][0] / METRES[_SWC_UNIT][0], 9)
            unit = _SWC_UNIT
        comment = f"# unit: {unit}\n"
    rows = points.to_csv(sep=" ", index=False, float_format="%.12g", lineterminator="\n")
    with disk.replacing(path) as draft:
        draft.write_text(f"{comment}# {rows}")
