"""Centre lines as a graph: its branches, its spurs, and short searches along it."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from ..core.compiled import compiled

MOST_NODES = 4096  # that the search for a way round visits
_TAPER = 0.3  # of radius for each pixel along; a curve's own taper is slower
_STUB = 3.0  # radii of a junction
_ROUNDS = 4  # of pruning; a forked spur leaves its stem for the next


@dataclass(frozen=True)
class Skeleton:
    """The nodes of a mask's centre lines, one for each pixel. Lengths are in pixels of the finest axis.

    Attributes
    ----------
    pixels : (n, axes) int array
    points : (n, axes) array
        The middle of the curve there, scaled by the pixel's size.
    radii : (n,) array
        The distance to the nearest pixel of the background.
    widths : (n,) array
        The shortest chord of the mask through the pixel.
    graph : (n, n) sparse array
        The length of the step between each two neighbours.
    """

    pixels: np.ndarray
    points: np.ndarray
    radii: np.ndarray
    widths: np.ndarray
    graph: csr_array

    def __len__(self) -> int:
        return len(self.radii)

    def __getitem__(self, kept: np.ndarray) -> "Skeleton":
        columns = self.pixels, self.points, self.radii, self.widths
        return Skeleton(*(column[kept] for column in columns), self.graph[kept][:, kept])  # type: ignore[call-arg]

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of neighbours: 0 for a dot, 1 for a tip, 2 on a line and more at a junction."""
        return np.diff(self.graph.indptr)

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The graph's arrays, as the kernels take them."""
        graph = self.graph
        return (
            graph.indptr.astype(np.int32, copy=False),
            graph.indices.astype(np.int32, copy=False),
            graph.data,
        )

    def trails(self, tips: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Follow the line from each tip to a junction or another tip, for at most `steps` nodes.

        Returns the indices, of shape (tips, steps) with the last one repeated, and their number.
        """
        return _trails(*self.links[:2], tips.astype(np.int64), steps)

    def branches(self) -> list[np.ndarray]:
        """The indices along each line between tips or junctions, and around each plain loop."""
        indices, starts = self.joined_branches()
        return np.split(indices, starts[1:]) if len(starts) else []

    def joined_branches(self) -> tuple[np.ndarray, np.ndarray]:
        """The `branches` in one array, and where each starts in it."""
        return _branches(*self.links[:2])


def graph_of(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> csr_array:
    """The graph that joins each of the `first` points to its `second`, both ways."""
    lengths = np.maximum(np.linalg.norm(points[first] - points[second], axis=1), 1e-3).astype(np.float32)
    pairs = np.r_[first, second].astype(np.int32), np.r_[second, first].astype(np.int32)
    return csr_array((np.r_[lengths, lengths], pairs), shape=(len(points),) * 2)


def linked(pixels: np.ndarray, points: np.ndarray, radii: np.ndarray, widths: np.ndarray) -> Skeleton:
    """Join the pixels that touch. They must be in raster order."""
    strides = np.cumprod([1, *pixels.max(axis=0, initial=0)[:0:-1] + 2])[::-1]
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=len(strides))))
    steps = steps[len(steps) // 2 + 1 :]
    steps = steps[np.argsort(np.abs(steps).sum(axis=1), kind="stable")]
    return Skeleton(
        pixels, points, radii, widths, graph_of(points, *_link(pixels @ strides, steps @ strides).T)
    )


def pruned(skeleton: Skeleton, pruning: float = 1, shortest: float = 0) -> Skeleton:
    """The skeleton without what hardly sticks out of the curve: spurs, and the corners of blunt tips.

    `pruning` scales how far a branch must stick out for the curve's thickness, and `shortest` is the least.
    """
    for _ in range(_ROUNDS if pruning else 0):
        spurs = _spurs(
            *skeleton.links[:2],
            skeleton.points,
            skeleton.pixels * 1.0,
            skeleton.radii,
            float(pruning),
            float(shortest),
        )
        if not spurs.any():
            break
        skeleton = skeleton[np.flatnonzero(~spurs)]
    return skeleton


def without_slits(skeleton: Skeleton, longest: float) -> Skeleton:
    """The skeleton with each loop that is shorter than `longest` cut open where it is thinnest."""
    first, second = (nodes.astype(np.int64) for nodes in skeleton.graph.nonzero())
    first, second = first[first < second], second[first < second]
    thinness = 1 / (skeleton.radii[first] + skeleton.radii[second])
    kept = minimum_spanning_tree(
        csr_array((thinness, (first.astype(np.int32), second.astype(np.int32))), skeleton.graph.shape)
    ).nonzero()
    tree, count = replace(skeleton, graph=graph_of(skeleton.points, *kept)), len(skeleton)
    closing = ~np.isin(first * count + second, np.minimum(*kept).astype(np.int64) * count + np.maximum(*kept))
    closing[closing] = np.isfinite(ways_round(*tree.links, first[closing], second[closing], float(longest)))
    return replace(skeleton, graph=graph_of(skeleton.points, first[~closing], second[~closing]))


@compiled()
def distance(points: np.ndarray, one: int, other: int) -> float:
    """Between two of the points."""
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[one, axis] - points[other, axis]) ** 2
    return np.sqrt(total)


@compiled()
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
def _link(keys: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Pairs of touching pixels, the shortest steps first. A step that closes a triangle is left out."""
    pairs, count = np.empty((2 * len(keys) + 16, 2), np.int32), 0
    last, earlier = np.full(len(keys), -1, np.int32), np.empty(pairs.shape, np.int32)  # each node's steps
    seen = np.full(len(keys), -1, np.int64)
    for offset in offsets:
        j = 0
        for i in range(len(keys)):
            while j < len(keys) - 1 and keys[j] < keys[i] + offset:
                j += 1
            if keys[j] != keys[i] + offset:
                continue
            shared, mark = False, offset * len(keys) + i
            for node in (i, j):
                step = last[node]
                while step >= 0:
                    side = int(pairs[step, 1] == node)
                    shared |= seen[pairs[step, 1 - side]] == mark
                    seen[pairs[step, 1 - side]], step = mark, earlier[step, side]
            if not shared:
                if count == len(pairs):
                    pairs, earlier = np.concatenate((pairs, pairs)), np.concatenate((earlier, earlier))
                pairs[count, 0], pairs[count, 1], earlier[count, 0], earlier[count, 1] = (
                    i,
                    j,
                    last[i],
                    last[j],
                )
                last[i] = last[j] = count
                count += 1
    return pairs[:count]


@compiled()
def _next(starts: np.ndarray, others: np.ndarray, previous: int, here: int) -> int:
    """The node after `here` on a line."""
    return others[starts[here] + (others[starts[here]] == previous)]


@compiled()
def _spurs(
    starts: np.ndarray,
    others: np.ndarray,
    points: np.ndarray,
    pixels: np.ndarray,
    radii: np.ndarray,
    pruning: float,
    shortest: float,
) -> np.ndarray:
    """Which nodes to prune. A branch is judged by how far its last ball reaches beyond that of its root."""
    degrees, gone = starts[1:] - starts[:-1], np.zeros(len(radii), np.bool_)
    tips = np.flatnonzero(degrees == 1)
    roots, necks, heights = tips.copy(), tips.copy(), np.zeros(len(tips))
    stubs = np.zeros(len(radii), np.int32)
    for i, tip in enumerate(tips):
        previous, here, most = -1, int(tip), 0.0
        while previous < 0 or degrees[here] == 2:
            previous, here = here, _next(starts, others, previous, here)
            # The line that runs into a corner of a blunt tip deepens fast, until the curve is fully wide.
            lead = radii[here] - radii[tip] - _TAPER * distance(points, tip, here)
            if lead > most and radii[here] > radii[tip] + 1:
                necks[i], most = here, lead
        # In whole pixels, since an outline is rougher along a coarse axis.
        heights[i] = distance(pixels, tip, here) + radii[tip] - radii[here]
        if degrees[here] > 2 and distance(points, necks[i], here) < _STUB * radii[here]:
            necks[i] = tip  # It deepens because it nears a junction.
        roots[i] = here
        stubs[here] += heights[i] < 1 + 1.2 * radii[here]
    for i, tip in enumerate(tips):
        root = roots[i]
        short = heights[i] < max(pruning * (1 + 0.6 * radii[root]), shortest)
        # Two stubs that are all there is of a tip are its corners.
        corner = stubs[root] == degrees[root] - 1 and heights[i] < 1 + 1.2 * radii[root]
        stop = root if degrees[root] > 2 and (short or corner) else necks[i]
        previous, here = -1, int(tip)
        while here != stop:
            gone[here] = True
            previous, here = here, _next(starts, others, previous, here)
    for i in range(len(tips)):  # Both tips of a blob may have been trimmed past each other.
        if degrees[roots[i]] == 1:
            gone[necks[i]] &= tips[i] > roots[i]
    return gone


@compiled()
def _trails(
    starts: np.ndarray, others: np.ndarray, tips: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    trails, counts = np.empty((len(tips), steps), np.int32), np.ones(len(tips), np.int64)
    for i in range(len(tips)):
        previous, here = -1, tips[i]
        for step in range(steps):
            trails[i, step] = here
            if step < steps - 1 and starts[here + 1] - starts[here] == (2 if step else 1):
                previous, here = here, _next(starts, others, previous, here)
                counts[i] += 1
    return trails, counts


@compiled()
def _branches(starts: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    degrees = starts[1:] - starts[:-1]
    seen, indices, firsts = np.zeros(len(degrees), np.bool_), [0][:0], [0][:0]
    for loops in (False, True):
        for start in range(len(degrees)):
            if (degrees[start] == 2) != loops or seen[start]:
                continue
            for k in range(starts[start], starts[start + 1]):
                previous, here = start, int(others[k])
                if seen[here] or (degrees[here] != 2 and here < start):
                    continue
                firsts.append(len(indices))
                indices.append(start)
                while degrees[here] == 2 and here != start:
                    seen[here] = True
                    indices.append(here)
                    previous, here = here, _next(starts, others, previous, here)
                indices.append(here)
    return np.array(indices), np.array(firsts)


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
