"""`measure`: the length, branches, junctions, tips and loops of a mask of curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csgraph

from ..arrays.axes import aspect_of
from ..arrays.stacks import is_chunked
from ..core.tasks import Progress, ignore_progress, part
from ..core.vectors import length
from ..skeleton.bitmap import Bitmap
from ..skeleton.lines import centre_lines
from ..skeleton.network import CurveNetwork
from .masks import by_axis, pixel_sizes, set_pixels

TOTALS = "length", "pieces", "branches", "junctions", "tips", "loops"
POOLED = *TOTALS, "area", "coverage", "length_density", "junction_density"
_SWC_UNDEFINED, _SWC_SOMA = 0, 1  # types of a point


@dataclass(frozen=True, eq=False)
class Measurements:
    """What `measure` found. Lengths and positions are in the units of its ``spacing``.

    Attributes
    ----------
    length
        Of all the centre lines.
    pieces
        Connected parts, dots included. Diagonal neighbours connect.
    branches
        Curves between tips or junctions. A plain ring is one.
    junctions
        Places where three or more branches meet. A crossing is one, and so is a soma.
    tips
        Free ends. With ``within``, a curve that leaves the region or the image has none there.
    loops
        The number of cuts that would leave no closed path.
    area
        That of the region, or else of the image. In 3D, its volume.
    coverage
        The share of it that the mask takes, from 0 to 1.
    spacing, shape
        The pixel's size, and the mask's shape.
    """

    length: float
    pieces: int
    branches: int
    junctions: int
    tips: int
    loops: int
    area: float
    coverage: float
    spacing: tuple[float, ...] = field(repr=False)
    shape: tuple[int, ...] = field(repr=False)
    network: CurveNetwork = field(repr=False)  # in the units of `spacing`. Its branch i is row i of `table`.

    @property
    def totals(self) -> dict[str, float]:
        """The six numbers, by name."""
        return {name: getattr(self, name) for name in TOTALS}

    @property
    def densities(self) -> dict[str, float]:
        """The same, each over the `area`."""
        return {name: value / (self.area or 1) for name, value in self.totals.items()}

    @cached_property
    def curves(self) -> list[np.ndarray]:
        """The centre line of each row of `table`, as (n, axes) pixel coordinates."""
        nodes, owners = self.network.paths
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        return np.split(self.network.points[nodes] / self.spacing, starts)[1:]

    @cached_property
    def _nodes(self) -> np.ndarray:
        """Where the branches end, and the dots. The graph numbers them in this order."""
        return np.union1d(self.network.ends, np.flatnonzero(self.network.degrees == 0))

    @cached_property
    def table(self) -> Any:
        """A DataFrame with a row for each branch. Tortuosity is length over chord, and NaN for a ring."""
        import pandas as pd

        network = self.network
        starts, stops = network.points[network.ends.T]
        first, last = np.searchsorted(self._nodes, network.ends.T)
        columns = {
            "length": network.lengths,
            "width": network.mean_widths,
            "tortuosity": network.lengths / np.where(first == last, np.nan, length(stops - starts)),
            "tips": network.tips[network.ends].sum(axis=1),
            "piece": network.piece_of[network.ends[:, 0]].astype(int) + 1,
            "first_node": first,
            "last_node": last,
        }
        return pd.DataFrame(columns | by_axis(starts, "first_") | by_axis(stops, "last_"))

    @cached_property
    def nodes(self) -> Any:
        """A DataFrame of the graph's nodes: position, radius, piece and kind.

        The kinds are ``tip``, ``junction``, ``dot``, ``exit`` from the region, and the start of a ``ring``.
        A ``body`` is a soma, lake or swelling over twice as wide as its arms.
        """
        import pandas as pd

        network = self.network
        kinds = np.array(["dot", "tip", "ring", "junction"])[np.minimum(network.degrees, 3)]
        columns = {
            **by_axis(network.points),
            "radius": self._radii,
            "piece": network.piece_of.astype(int) + 1,
            "kind": np.where(network.exits, "exit", kinds),
            "body": network.bodies,
        }
        return pd.DataFrame({name: column[self._nodes] for name, column in columns.items()})

    @cached_property
    def graph(self) -> Any:
        """A networkx MultiGraph of the `nodes`, and of the branches with their numbers."""
        import networkx as nx

        columns = ["length", "width", "tortuosity"]
        graph = nx.from_pandas_edgelist(self.table, "first_node", "last_node", columns, nx.MultiGraph)
        graph.add_nodes_from(self.nodes.to_dict("index").items())
        return graph

    @property
    def _radii(self) -> np.ndarray:
        return np.where(self.network.bodies, self.network.radii, self.network.widths / 2)

    @cached_property
    def swc(self) -> Any:
        """A DataFrame with the seven columns of an SWC file.

        Each piece is a tree. It starts in a soma, of type 1, if its widest place is a body, and otherwise at
        its thickest tip. A loop is opened at its thinnest point.
        """
        import pandas as pd

        network, radii, count = self.network, self._radii, len(self.network)
        widest = np.zeros(self.pieces)
        np.maximum.at(widest, network.piece_of, network.radii)
        somas = network.bodies & (network.radii == widest[network.piece_of])
        # One more point, joined to every other, makes a single tree that uses each piece's best root.
        pairs, thinness = network.pairs(), 1 / (1 + radii / min(self.spacing))
        as_root = 1 + thinness + ~somas * (1 + (network.degrees != 1))
        costs = np.r_[1 / (1 / thinness[pairs]).sum(axis=0), as_root]
        links = np.c_[pairs, [np.arange(count), np.full(count, count)]]
        tree = csgraph.minimum_spanning_tree(coo_array((costs, links), (count + 1,) * 2))
        order, parents = csgraph.depth_first_order(tree, count, directed=False)
        numbers, order = np.argsort(order), order[1:]
        numbers[count] = -1
        z, y, x = np.pad(network.points[order], ((0, 0), (3 - len(self.shape), 0))).T
        types = np.where(somas[order] & (parents[order] == count), _SWC_SOMA, _SWC_UNDEFINED)
        columns = {"id": numbers[order], "type": types, "x": x, "y": y, "z": z}
        return pd.DataFrame(columns | {"radius": radii[order], "parent": numbers[parents[order]]})


def measure(
    mask: ArrayLike,
    spacing: ArrayLike | None = None,
    within: ArrayLike | None = None,
    *,
    progress: Progress = ignore_progress,
) -> Measurements:
    """Measure the network of curves in a mask.

    Parameters
    ----------
    mask : 2D or 3D array
        One plane or one volume, non-zero on the curves. A dask or zarr array is read in tiles.
    spacing : one number for each axis, optional
        The pixel's size. Lengths are in its units, or else in pixels.
    within : array, optional
        The region of interest: non-zero where to measure, with the mask's shape. One plane serves all the
        slices of a volume.
    progress : callable, optional
        Gets the share done, and cancels by raising.

    Examples
    --------
    >>> mask = np.zeros((41, 41), bool)
    >>> mask[20, 5:36] = mask[5:36, 20] = True
    >>> numbers = measure(mask, spacing=(0.5, 0.5))
    >>> round(numbers.length), numbers.branches, numbers.junctions, numbers.tips
    (30, 4, 1, 4)
    """
    sizes, shape = pixel_sizes(mask, spacing), np.shape(mask)
    aspect = aspect_of(spacing, len(shape))
    region = None if within is None else _region(within, shape, aspect)
    given = Bitmap(_bits(mask, "mask", part(progress, 0, 0.3)), shape, aspect)
    solid = given.lazy() if is_chunked(mask) else given[(slice(None),) * len(shape)]  # Read a file only once.
    network = CurveNetwork.of(centre_lines(solid, aspect, part(progress, 0.3, 1)))
    covered, pixels = given.bits, math.prod(shape)
    if region is not None:
        network, covered, pixels = network.within(region), covered & region.bits, _count(region.bits)
    scaled = {name: getattr(network, name) * sizes.min() for name in ("radii", "widths", "graph")}
    network = replace(network, points=network.points * (sizes / aspect), **scaled)
    pieces = int(network.piece_of.max(initial=-1)) + 1
    return Measurements(
        length=float(network.lengths.sum()),
        pieces=pieces,
        branches=len(network.ends),
        junctions=int((network.degrees > 2).sum()),
        tips=int(network.tips.sum()),
        loops=network.graph.nnz // 2 - len(network) + pieces,
        area=pixels * float(sizes.prod()),
        coverage=_count(covered) / (pixels or 1),
        spacing=tuple(sizes.tolist()),
        shape=shape,
        network=network,
    )


def pooled(images: Sequence[Measurements]) -> dict[str, float]:
    """The `POOLED` numbers of all the images of a series together."""
    sums = {name: sum(getattr(one, name) for one in images) for name in (*TOTALS, "area")}
    shares = sum(one.coverage * one.area for one in images), sums["length"], sums["junctions"]
    return dict(zip(POOLED, (*sums.values(), *(one / (sums["area"] or 1) for one in shares)), strict=True))


def _count(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())


def _region(within: Any, shape: tuple[int, ...], aspect: np.ndarray) -> Bitmap:
    if np.shape(within) not in (shape, shape[-2:]):
        raise ValueError(f"within has shape {np.shape(within)}, but the mask has {shape}. They must agree.")
    bits = _bits(within, "within")
    if not bits.any():
        raise ValueError("within is empty, so there is nothing to measure. Make the region non-zero.")
    return Bitmap(np.ascontiguousarray(np.broadcast_to(bits, (*shape[:-1], bits.shape[-1]))), shape, aspect)


def _bits(mask: Any, name: str, progress: Progress = ignore_progress) -> np.ndarray:
    """The set pixels, packed as in a `Bitmap`."""

    def packed(window: Any, core: Any) -> np.ndarray:
        return np.packbits(set_pixels(window, name)[core], axis=-1)

    if not is_chunked(mask):
        return packed(mask, ...)
    from ..arrays.tiling import Tiling  # It imports dask, which is slow.

    tiling = Tiling.for_work(mask.shape)
    return tiling.joined(tiling.map(packed, mask, 0, progress))
