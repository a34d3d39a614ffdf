"""`measure`: the length, branches, junctions, tips and loops of a mask of curves."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.sparse import coo_array, csgraph

from ..contours.bridge import curve_length
from .centre_lines import CentreLines, centre_lines
from .masks import by_axis, solid_mask

TOTALS = "length", "pieces", "branches", "junctions", "tips", "loops"
_SWC_UNDEFINED = 0  # the type of a point that is not known to be soma, axon or dendrite


@dataclass(frozen=True, eq=False)
class Measurements:
    """What `measure` found. Lengths and positions are in the units of its ``spacing``.

    Attributes
    ----------
    length
        Of all the centre lines.
    pieces
        Connected parts. Diagonal neighbours connect.
    branches
        Curves between tips or junctions. A plain ring is one.
    junctions
        Places where three or more branches meet. A crossing is one.
    tips
        Free ends, also those at the image's border.
    loops
        The number of cuts that would leave no closed path.
    """

    length: float
    pieces: int
    branches: int
    junctions: int
    tips: int
    loops: int
    _lines: CentreLines = field(repr=False)
    _unit: float = field(repr=False)  # the size of a pixel of the finest axis

    @property
    def totals(self) -> dict[str, float]:
        """The six numbers, by name."""
        return {name: getattr(self, name) for name in TOTALS}

    @cached_property
    def table(self) -> Any:
        """A DataFrame with a row for each branch. Tortuosity is length over chord, and NaN for a ring."""
        import pandas as pd

        lines, unit = self._lines, self._unit
        nodes = _node_pairs(lines)
        starts, stops = unit * lines.positions[nodes.T]
        lengths = unit * np.array([curve_length(lines.curve(branch)) for branch in lines.branches])
        chords = np.where(nodes[:, 0] == nodes[:, 1], np.nan, np.linalg.norm(stops - starts, axis=1))
        return pd.DataFrame(
            {
                "length": lengths,
                "width": unit * np.array([branch.width for branch in lines.branches]),
                "tortuosity": lengths / chords,
                "tips": (lines.degrees[nodes] == 1).sum(axis=1),
                "piece": _pieces(lines)[nodes[:, 0]] + 1,
                "first_node": nodes[:, 0],
                "last_node": nodes[:, 1],
                **by_axis(starts, "first_"),
                **by_axis(stops, "last_"),
            }
        )

    @cached_property
    def graph(self) -> Any:
        """A networkx MultiGraph: the nodes with their positions, and the branches with their numbers."""
        import networkx as nx
        import pandas as pd

        columns = ["length", "width", "tortuosity"]
        graph = nx.from_pandas_edgelist(self.table, "first_node", "last_node", columns, nx.MultiGraph)
        nx.set_node_attributes(
            graph, pd.DataFrame(by_axis(self._unit * self._lines.positions)).to_dict("index")
        )
        return graph

    @cached_property
    def swc(self) -> Any:
        """A DataFrame with the seven columns of an SWC file.

        Each piece is a tree from its thickest tip. A loop is opened at the thinnest point.
        """
        import pandas as pd

        lines = self._lines
        points = np.vstack([lines.positions, *(branch.points for branch in lines.branches)])
        radii = np.concatenate([np.zeros(len(lines.degrees)), *(one.widths / 2 for one in lines.branches)])
        steps, start = [np.empty((0, 2), int)], len(lines.degrees)
        for branch in lines.branches:
            chain = np.r_[branch.nodes[0], start + np.arange(len(branch.points)), branch.nodes[1]]
            np.maximum.at(radii, chain[[0, -1]], radii[chain[[1, -2]]])
            steps.append(np.column_stack([chain[:-1], chain[1:]]))
            start += len(branch.points)
        # One more point, joined to every node, makes a single tree that uses each piece's best root.
        nodes, pairs = np.arange(len(lines.degrees)), np.concatenate(steps)
        costs = 1 + 1 / (1 + radii[pairs].sum(axis=1))
        root_costs = 2 + 1 / (1 + radii[nodes]) + (lines.degrees != 1)
        links = np.r_[pairs[:, 0], nodes], np.r_[pairs[:, 1], np.full_like(nodes, start)]
        tree = csgraph.minimum_spanning_tree(coo_array((np.r_[costs, root_costs], links), (start + 1,) * 2))
        order, parents = csgraph.depth_first_order(tree, start, directed=False)
        numbers, order = np.argsort(order), order[1:]
        numbers[start] = -1
        z, y, x = self._unit * np.pad(points[order], ((0, 0), (3 - points.shape[1], 0))).T
        columns = {"id": numbers[order], "type": _SWC_UNDEFINED, "x": x, "y": y, "z": z}
        return pd.DataFrame(
            columns | {"radius": self._unit * radii[order], "parent": numbers[parents[order]]}
        )


def measure(mask: ArrayLike, spacing: ArrayLike | None = None) -> Measurements:
    """Measure the network of curves in a mask.

    Parameters
    ----------
    mask : 2D or 3D array
        One plane or one volume, non-zero on the curves.
    spacing : one number for each axis, optional
        The pixel's size. Lengths are in its units, or else in pixels.

    Examples
    --------
    >>> mask = np.zeros((41, 41), bool)
    >>> mask[20, 5:36] = mask[5:36, 20] = True
    >>> numbers = measure(mask, spacing=(0.5, 0.5))
    >>> round(numbers.length), numbers.branches, numbers.junctions, numbers.tips
    (30, 4, 1, 4)
    """
    solid, sizes = solid_mask(mask, spacing)
    lines, unit = centre_lines(solid, sizes / sizes.min()), float(sizes.min())
    return Measurements(
        length=unit * float(sum(curve_length(lines.curve(branch)) for branch in lines.branches)),
        pieces=ndimage.label(solid, np.ones((3,) * solid.ndim))[1],
        branches=len(lines.branches),
        junctions=int((lines.degrees > 2).sum()),
        tips=int((lines.degrees == 1).sum()),
        loops=len(lines.branches) - len(lines.degrees) + len(np.unique(_pieces(lines))),
        _lines=lines,
        _unit=unit,
    )


def _node_pairs(lines: CentreLines) -> np.ndarray:
    return np.array([branch.nodes for branch in lines.branches], int).reshape(-1, 2)


def _pieces(lines: CentreLines) -> np.ndarray:
    """The index of each node's piece."""
    pairs = _node_pairs(lines)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(lines.degrees),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]
