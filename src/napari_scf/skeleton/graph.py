"""Centre lines as a graph: its branches, its pieces, and short searches along it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from ..core.compiled import compiled, helper

MOST_NODES = 4096  # that the search for a way round visits


@dataclass(frozen=True)
class Skeleton:
    """The nodes of a mask's centre lines, one for each pixel. Lengths are in pixels of the finest axis."""

    pixels: np.ndarray  # (n, axes) indices
    points: np.ndarray  # the middle of the curve there, scaled by the pixel's size
    radii: np.ndarray  # the distance to the nearest pixel of the background
    widths: np.ndarray  # the shortest chord of the mask through the pixel
    graph: csr_array  # the distance between each two neighbours

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, kept: np.ndarray) -> Self:
        """The nodes at these indices, and the steps between them."""
        columns = {one.name: getattr(self, one.name)[kept] for one in fields(self)}
        return type(self)(**columns | {"graph": columns["graph"][:, kept]})

    @cached_property
    def piece_of(self) -> np.ndarray:
        """The index of each node's connected part."""
        return connected_components(self.graph, connection="strong")[1]

    def pairs(self) -> np.ndarray:
        """Each two neighbours once, in shape (2, steps)."""
        pairs = np.array([np.repeat(np.arange(len(self)), self.degrees), self.graph.indices])
        return pairs[:, pairs[0] < pairs[1]]

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of neighbours: 0 for a dot, 1 for a tip, 2 on a line and more at a junction."""
        return np.diff(self.graph.indptr)

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The graph's arrays, as the kernels take them."""
        starts, others = (np.asarray(part, np.int32) for part in (self.graph.indptr, self.graph.indices))
        return starts, others, self.graph.data

    def trails(self, tips: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Follow the line from each tip to a junction or another tip, for at most `steps` nodes.

        Returns the indices, of shape (tips, steps) with the last one repeated, and their number.
        """
        starts, others, _ = self.links
        trails, counts = np.empty((len(tips), steps), np.int32), np.ones(len(tips), np.int64)
        trails[:, 0], going = tips, np.flatnonzero(self.degrees[tips] == 1)
        for step in range(1, steps):
            first, previous = starts[trails[going, step - 1]], trails[going, max(step - 2, 0)]
            trails[going, step], counts[going] = others[first + (others[first] == previous)], step + 1
            if not len(going := going[self.degrees[trails[going, step]] == 2]):
                break
        return np.take_along_axis(trails, np.minimum(np.arange(steps), counts[:, None] - 1), 1), counts

    def branches(self) -> list[np.ndarray]:
        """The indices along each line between tips or junctions, and around each plain loop."""
        indices, starts = self.joined_branches()
        return np.split(indices, starts[1:]) if len(starts) else []

    def joined_branches(self) -> tuple[np.ndarray, np.ndarray]:
        """The `branches` in one array, and where each starts in it."""
        return _branches(*self.links[:2], self.degrees)


def graph_of(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> csr_array:
    """The graph that joins each of the `first` points to its `second`, both ways."""
    lengths = np.maximum(np.linalg.norm(points[first] - points[second], axis=1), 1e-3).astype(np.float32)
    pairs = np.r_[first, second].astype(np.int32), np.r_[second, first].astype(np.int32)
    return csr_array((np.r_[lengths, lengths], pairs), shape=(len(points),) * 2)


def parts_of(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The connected part of each of so many items, when each of the `first` is joined to its `second`."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(graph, directed=False)[1]


@helper()
def distance(points: np.ndarray, one: int, other: int) -> float:
    """Between two of the points."""
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[one, axis] - points[other, axis]) ** 2
    return np.sqrt(total)


@helper()
def search(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    origin: int,
    reach: float,
    found: np.ndarray,
    travelled: np.ndarray,
) -> int:
    """List the nodes within `reach` along the lines, nearest first, as far as `found` has room.

    The first three arguments are `Skeleton.links`. `travelled` gets each node's distance, and must be
    infinite beforehand. Returns the number of nodes.
    """
    found[0], travelled[origin], done, count = origin, 0, 0, 1
    while done < count:
        node = found[done]
        for k in range(starts[node], starts[node + 1]):
            far = travelled[node] + lengths[k]
            if travelled[others[k]] == np.inf and far <= reach and count < len(found):
                found[count], travelled[others[k]] = others[k], far
                count += 1
        done += 1
    return count


@compiled()
def _branches(starts: np.ndarray, others: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen, count, branch = np.zeros(len(degrees), np.bool_), 0, 0
    indices, firsts = np.empty(len(others), np.int64), np.empty(len(others), np.int64)
    for loops in range(2):
        for start in range(len(degrees)):
            if (degrees[start] == 2) != loops or seen[start]:
                continue
            for k in range(starts[start], starts[start + 1]):
                here = others[k]
                if seen[here] or (degrees[here] != 2 and here < start):
                    continue
                firsts[branch], indices[count], indices[count + 1] = count, start, here
                branch, count = branch + 1, count + 2
                while degrees[here] == 2 and here != start:
                    seen[here] = True
                    here = others[starts[here] + (others[starts[here]] == indices[count - 2])]
                    indices[count], count = here, count + 1
    return indices[:count], firsts[:branch]


@compiled()
def ways_round(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    origins: np.ndarray,
    goals: np.ndarray,
    reach: float,
) -> np.ndarray:
    """The distance along the lines from each origin to its goal, or infinity beyond `reach`."""
    ways, count = np.full(len(origins), np.inf), 0
    found, travelled = np.full(MOST_NODES, -1, np.int32), np.full(len(starts) - 1, np.inf, np.float32)
    for i in range(len(origins)):
        if origins[i] != found[0]:
            for node in found[:count]:
                travelled[node] = np.inf
            count = search(starts, others, lengths, origins[i], reach, found, travelled)
        if goals[i] >= 0:
            ways[i] = travelled[goals[i]]
    return ways
