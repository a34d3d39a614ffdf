"""Centre lines as smooth curves between tips and junctions. Lengths are in pixels of the finest axis.

A chain of pixels is up to 8% longer than its line, bends towards every junction, splits one crossing into two
forks, and a soma into many. So each branch is smoothed and runs straight within its junctions, and the forks
of one crossing or one body are merged.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from ..core.compiled import compiled
from ..core.rows import ranges
from ..core.vectors import dot, length, points_at, unit
from .bitmap import STRIDE, Bitmap
from .graph import Skeleton, distance, graph_of
from .lines import CentreLines
from .pruning import with_blobs_as_dots

_SMOOTHING = 5  # pixels of each axis, on either side of a point
_ARM = 12  # px of a branch that give its heading at a junction or a tip
_FLATTEST = 4  # inscribed radii from the middle of a tube to its wall. A longer ray is in a side branch.
_SHOULDER = (
    0.75  # radii from the axis, where a round end has fallen back by 0.34 radii and a flat one has not
)
_LONGEST_OVERLAP = 8  # widths; two curves that cross at 15° share about this length
_SMALLEST_BODY = 3  # px of radius
_BODY_CORE = 1.6  # radii from its centre, within which forks are the body's own, as in an ellipse of 2 to 1
_LONGEST_BODY = 2.5  # radii from its centre, within which every arm has narrowed to half


@dataclass(frozen=True)
class CurveNetwork(Skeleton):
    """A skeleton whose nodes lie about a pixel apart on smooth curves, with none inside a junction.

    A width is the area beside the curve over its length or, in a volume, the diameter of that cross-section.

    Attributes
    ----------
    bodies : (n,) bool array
        The centre of each soma, lake or swelling over twice as wide as its arms. `radii` has its size.
    exits : (n,) bool array
        Where a curve leaves the region of interest.
    """

    bodies: np.ndarray
    exits: np.ndarray

    @classmethod
    def of(cls, lines: CentreLines) -> "CurveNetwork":
        """The smooth form of these lines, without their stubs."""
        bitmap, skeleton = (
            lines.bitmap,
            with_blobs_as_dots(lines.skeleton[np.flatnonzero(~lines.skeleton.stubs)]),
        )
        centres = _bodies(
            *skeleton.links[:2], skeleton.points, skeleton.radii, np.argsort(-skeleton.radii, kind="stable")
        )
        branches = _Branches.of(skeleton, bitmap, centres)
        places = branches.with_tips(skeleton, bitmap)
        merged, kept = branches.merged(skeleton, centres, places)

        nodes = np.flatnonzero(skeleton.degrees == 0)
        nodes, ends = np.unique(np.r_[nodes, merged[branches.ends[kept].ravel()]], return_inverse=True)
        ends = ends[len(ends) - 2 * kept.sum() :].reshape(-1, 2)
        owners, own = ranges(branches.spans[kept, 0], np.diff(branches.spans[kept]).ravel() + 1)
        outer = len(nodes) + np.searchsorted(own, branches.spans[kept])
        inner = len(nodes) + np.flatnonzero(np.diff(owners) == 0)
        widths = np.r_[skeleton.widths[nodes] * (skeleton.degrees[nodes] == 0), branches.widths[own]]
        np.maximum.at(widths, ends, widths[outer])
        points = np.r_[places[nodes], branches.points[own]].clip(
            0, np.subtract(bitmap.shape, 1) * bitmap.aspect
        )
        radii, bodies = np.r_[skeleton.radii[nodes], branches.radii[own]], np.zeros(len(points), bool)
        if len(peaks := np.unique(centres[centres >= 0])):
            nearest = KDTree(points, balanced_tree=False).query(skeleton.points[peaks])[1]
            bodies[nearest], radii[nearest] = True, skeleton.radii[peaks]
        graph = graph_of(points, np.r_[ends.ravel(), inner], np.r_[outer.ravel(), inner + 1])
        return cls(bitmap.pixels(points), points, radii, widths, graph, bodies, np.zeros(len(points), bool))

    def within(self, region: Bitmap) -> "CurveNetwork":
        """The part on a region. A curve that crosses the region's edge, or stops at it, has an exit."""
        inside, pairs = region.covers(self.points), self.pairs()
        cut = pairs[:, inside[pairs[0]] != inside[pairs[1]]]
        near, far = np.where(inside[cut[0]], cut, cut[::-1])
        steps = self.points[far] - self.points[near]
        reaches = np.minimum(
            region.run(self.points[near], unit(steps), length(steps), True) + STRIDE / 2, length(steps)
        )
        points = np.r_[self.points, self.points[near] + unit(steps) * reaches[:, None]]

        tips = np.flatnonzero(self.degrees == 1)
        onwards = unit(self.points[tips] - self.points[self.trails(tips, _ARM)[0][:, -1]])
        beyond = self.widths[tips] / 2 + length(onwards * region.aspect) + 1
        exits = self.exits.copy()
        exits[tips] |= (
            np.minimum(
                region.room(self.points[tips], onwards), region.run(self.points[tips], onwards, beyond, True)
            )
            < beyond
        )

        own, added = np.where(self.degrees[near] > 2, far, near), np.ones(len(near), bool)
        graph = graph_of(points, *np.c_[pairs, [near, len(self) + np.arange(len(near))]])
        columns = (np.r_[column, column[own]] for column in (self.radii, self.widths))
        whole = CurveNetwork(
            region.pixels(points), points, *columns, graph, np.r_[self.bodies, ~added], np.r_[exits, added]
        )  # type: ignore[call-arg]
        return whole[np.flatnonzero(np.r_[inside, added])]

    @cached_property
    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes along all branches, with those at both ends, and the branch of each of these."""
        nodes, starts = self.joined_branches()
        return nodes, np.repeat(np.arange(len(starts)), np.diff(starts, append=len(nodes)))

    @cached_property
    def ends(self) -> np.ndarray:
        """The first and the last node of each branch, in shape (branches, 2)."""
        nodes, owners = self.paths
        return np.c_[nodes[np.diff(owners, prepend=-1) != 0], nodes[np.diff(owners, append=-1) != 0]]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each branch."""
        nodes, owners = self.paths
        return np.bincount(owners[1:], length(np.diff(self.points[nodes], axis=0)) * (np.diff(owners) == 0))

    @cached_property
    def mean_widths(self) -> np.ndarray:
        """Of each branch, outside its junctions."""
        nodes, owners = self.paths
        own = self.degrees[nodes] < 3
        return np.bincount(owners, self.widths[nodes] * own) / np.bincount(owners, own)

    @property
    def tips(self) -> np.ndarray:
        """Whether each node is a free end."""
        return (self.degrees == 1) & ~self.exits


@dataclass(frozen=True)
class _Branches:
    """The smooth part of each branch of a skeleton, which stops short of the ball at either end."""

    ends: np.ndarray  # (branches, 2) nodes of the skeleton
    spans: np.ndarray  # (branches, 2) indices of the first and the last point
    points: np.ndarray
    radii: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, skeleton: Skeleton, bitmap: Bitmap, centres: np.ndarray) -> "_Branches":
        path, starts = skeleton.joined_branches()
        counts = np.diff(starts, append=len(path))
        bounds, owners = np.c_[starts, starts + counts - 1], np.repeat(np.arange(len(starts)), counts)
        ends, places = path[bounds], skeleton.points[path]
        along = np.cumsum(length(np.diff(places, axis=0, prepend=places[:1])).clip(1e-3, None))
        along -= (along[starts] - np.cumsum(np.r_[0, np.diff(along[bounds]).ravel() + 1])[:-1])[owners]
        totals, balls = np.diff(along[bounds]), skeleton.radii[ends] * (skeleton.degrees[ends] != 2)
        margins = np.repeat(totals, 2, axis=1)
        for side in (0, 1):
            outside = length(places - places[bounds[owners, side]]) - balls[owners, side]
            ways = np.abs(along - along[bounds[owners, side]]) - outside
            body = np.where(skeleton.degrees[ends[:, side]] > 2, centres[ends[:, side]], -1)[owners]
            free = (outside >= 0) & ((body < 0) | (centres[path] != body))
            np.minimum.at(margins[:, side], owners[free], (ways + outside * (body >= 0))[free])
        margins *= np.minimum(
            (totals - np.minimum(totals / 3, 3)) / (margins.sum(axis=1, keepdims=True) + 1e-9), 1
        )

        first, last = (along[bounds] + margins * [1, -1]).T
        counts = (last - first + 1e-6).astype(int) + 2
        owners, steps = ranges(0 * counts, counts)
        spans = np.c_[np.cumsum(counts) - counts, np.cumsum(counts) - 1]
        if not len(spans):
            return cls(ends, spans, places, along, along)
        at = first[owners] + steps * ((last - first) / (counts - 1))[owners]
        points, radii = points_at(at, along, places), np.interp(at, along, skeleton.radii[path])
        usual = np.bincount(owners, radii) / counts - 0.5
        for axis, grain in enumerate(bitmap.aspect):
            points[:, axis] = _smoothed(
                points[:, axis].copy(), spans, (_SMOOTHING * grain + usual).astype(int)
            )

        index, (first, last) = np.arange(len(points)), spans[owners].T
        headings = unit(points[np.minimum(index + 2, last)] - points[np.maximum(index - 2, first)])
        sections = np.r_[0, _sections(bitmap, points, headings, radii).cumsum()]
        reaches = (_SMOOTHING * bitmap.aspect.max() + 2 * usual[owners]).astype(int) * 3 // 4
        first, last = np.maximum(index - reaches, first), np.minimum(index + reaches, last) + 1
        halves = ((sections[last] - sections[first]) / (last - first)) ** (1 / (len(bitmap.shape) - 1))
        return cls(ends, spans, points, radii, 2 * halves)

    def headings(self, arms: np.ndarray, spans: np.ndarray | int) -> np.ndarray:
        """The unit vector along the last points of some arms. Branch i has the arms 2i and 2i + 1."""
        last, other = self.spans.ravel()[arms], self.spans.ravel()[arms ^ 1]
        return unit(self.points[last] - self.points[last + np.clip(other - last, -spans, spans)])

    def with_tips(self, skeleton: Skeleton, bitmap: Bitmap) -> np.ndarray:
        """The skeleton's points, with each tip where a round or a flat pen would have stopped."""
        arms = np.flatnonzero(skeleton.degrees[self.ends.ravel()] == 1)
        tips, last = self.ends.ravel()[arms], self.spans.ravel()[arms]
        starts, onwards, depths = self.points[last], self.headings(arms, _ARM), skeleton.radii[tips] - 0.5
        least = np.maximum(
            skeleton.radii[tips] - bitmap.aspect.max() / 2, 0.5
        )  # A depth ends in a pixel's middle.
        radii, thinned = (
            np.clip(self.widths[last] / 2, least, depths + 1),
            dot(skeleton.pixels[tips] * bitmap.aspect - starts, onwards),
        )
        grain = 1 / np.abs(onwards / bitmap.aspect).max(axis=1).clip(1e-3)  # the way across one pixel
        farthest, room = thinned + 2 * radii + 2 * grain, bitmap.room(starts, onwards)
        # The smooth line may miss a thin curve's pixels, and the last pixel may lie off the axis.
        rays = bitmap.run(np.stack([starts, skeleton.pixels[tips] * bitmap.aspect]), onwards, farthest, True)
        ahead = np.maximum(rays[0], thinned + rays[1]) + STRIDE / 2
        shoulders = starts + _SHOULDER * radii[:, None] * _across(onwards, bitmap.lean, 4)
        beside = (bitmap.run(shoulders, onwards, farthest, True) + STRIDE / 2).mean(axis=0)
        thin = radii < 0.75 * length(_across(onwards, bitmap.lean, 4) * bitmap.aspect).min(
            axis=0
        )  # too thin to be round
        back = np.where(thin | (beside > ahead - 0.17 * radii), grain / 2, np.maximum(radii, grain / 2))
        # A round end that the border only clips is narrower there. A curve that leaves the image is not.
        leaves = room < farthest
        halves = _sections(
            bitmap, starts + onwards * np.minimum(room, farthest)[:, None], onwards, radii + 0.5
        )
        leaves &= halves ** (1 / (len(bitmap.shape) - 1)) > 0.85 * radii - 1
        ahead = np.where(np.isfinite(ahead), ahead - back, np.where(leaves, room, thinned))
        places = skeleton.points.copy()
        bulbs = least > 1.5 * self.radii[last]  # Its stalk need not point at its centre.
        places[tips[~bulbs]] = (starts + onwards * ahead.clip(0)[:, None])[~bulbs]
        return places

    def merged(
        self, skeleton: Skeleton, centres: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The node that stands for each, and which branches lie outside crossings and bodies. Moves `places`.

        Two forks are one crossing if their side branches are too close to tell apart, or point to one place.
        """
        nodes, counts = self.ends.ravel(), np.diff(self.spans).ravel() + 1
        widths = np.repeat(np.add.reduceat(self.widths, self.spans[:, 0]) / counts, 2)
        links = np.flatnonzero((skeleton.degrees[self.ends] > 2).all(axis=1))
        pairs, by_node = self.ends[links], np.argsort(nodes, kind="stable")
        apart = np.maximum(length(places[pairs[:, 0]] - places[pairs[:, 1]]), counts[links] - 2)
        owners, arms = ranges(np.searchsorted(nodes[by_node], pairs.ravel()), skeleton.degrees[pairs.ravel()])
        others = by_node[arms] // 2 != links[owners // 2]
        sides, arms = owners[others], by_node[arms[others]]
        owners, thinnest, widest = sides // 2, np.full(pairs.size, np.inf), np.zeros(len(links))
        np.minimum.at(thinnest, sides, widths[arms])
        np.maximum.at(widest, owners, widths[arms])
        offsets = places[pairs].mean(axis=1)[owners] - self.points[self.spans.ravel()[arms]]
        headings = self.headings(arms, _ARM + apart[owners].astype(int))
        misses = length(offsets - dot(offsets, headings).clip(0)[:, None] * headings) / (
            0.5 + widths[arms] / 5
        )
        aimed = (np.bincount(owners, misses - 1, len(links)) < 0) & (apart < _LONGEST_OVERLAP * widest)
        near = np.minimum(0.6 * thinnest.reshape(-1, 2) + 0.75, skeleton.radii[pairs]).sum(axis=1)
        in_body = (centres[pairs[:, 0]] == centres[pairs[:, 1]]) & (centres[pairs[:, 0]] >= 0)
        spreads = np.select([in_body, aimed, apart < near], [np.inf, np.maximum(1.5 * apart, near) + 1, near])

        # Forks in a row may each be near the next, so it is their groups' middles that must be close.
        groups, kept = DisjointSet(np.unique(pairs[spreads > 0]).tolist()), np.ones(len(counts), bool)
        for link in np.flatnonzero(spreads)[np.argsort(apart[spreads > 0], kind="stable")]:
            one, other = (groups[node] for node in pairs[link].tolist())
            if one != other and length(places[one] - places[other]) < spreads[link]:
                middle = np.average(
                    places[[one, other]], 0, [groups.subset_size(one), groups.subset_size(other)]
                )
                groups.merge(one, other)
                places[groups[one]], kept[links[link]] = middle, False
        merged = np.arange(len(skeleton))
        merged[list(groups)] = [groups[node] for node in groups]
        forks = np.flatnonzero((centres >= 0) & (skeleton.degrees > 2))
        places[merged[forks]] = skeleton.points[centres[forks]]
        return merged, kept


def _across(headings: np.ndarray, lean: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors across each heading, in a new first axis: 2 in a plane, and `count` around a tube."""
    slant = lean * np.sqrt(np.abs(lean))  # No line of pixels runs this way.
    first = unit(slant - dot(headings, slant)[:, None] * headings)
    if len(lean) == 2:
        return np.stack([first, -first])
    turns = 2 * np.pi * np.arange(count)[:, None, None] / count
    return np.cos(turns) * first + np.sin(turns) * np.cross(headings, first)


def _sections(bitmap: Bitmap, points: np.ndarray, headings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The mean distance from each point to the outline, across its heading. In a volume, the mean square."""
    power = len(bitmap.shape) - 1
    limits, sections = radii * _FLATTEST ** (power - 1) + bitmap.aspect.max(), np.empty(len(points))
    for batch in np.array_split(np.arange(len(points)), len(points) // 2**16 + 1):  # to bound the memory
        rays = bitmap.run(points[batch], _across(headings[batch], bitmap.lean, 8), limits[batch], True)
        rays = np.where(np.isfinite(rays) & (rays >= 0), rays + STRIDE / 2, radii[batch] - 0.5)
        sections[batch] = (rays**power).mean(axis=0)
    return sections


@compiled()
def _smoothed(values: np.ndarray, spans: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """A Savitzky-Golay filter of each span, which fits parabolas and so does not shrink a bend."""
    smooth = values.copy()
    for branch in range(len(spans)):
        first, stop = spans[branch, 0], spans[branch, 1] + 1
        size = min(2 * reaches[branch] + 1, stop - first)
        middle, spread = (size - 1) / 2, (size * size - 1) / 12
        for i in range(first, stop if size > 3 else first):
            start, mean, slope, bend = min(max(i - reaches[branch], first), stop - size), 0.0, 0.0, 0.0
            for k in range(size):  # These three polynomials are orthogonal.
                value = (values[start + k] - values[i]) / size
                mean, slope, bend = (
                    mean + value,
                    slope + value * (k - middle),
                    bend + value * ((k - middle) ** 2 - spread),
                )
            at = i - start - middle
            smooth[i] += (
                mean + slope * at / spread + bend * (at * at - spread) * 15 / (spread * (size * size - 4))
            )
    return smooth


@compiled()
def _bodies(
    starts: np.ndarray, others: np.ndarray, points: np.ndarray, radii: np.ndarray, widest: np.ndarray
) -> np.ndarray:
    """The centre of the body that each node lies in, or -1. `widest` has the nodes by falling radius."""
    centres, seen = np.full(len(radii), -1), np.full(len(radii), -1)
    for centre in widest:
        if radii[centre] < _SMALLEST_BODY:
            break
        if seen[centre] >= 0:
            continue
        inside, done, narrows, compact = [centre], 0, starts[centre + 1] == starts[centre], True
        seen[centre] = centre
        while done < len(inside):
            node, done = inside[done], done + 1
            for other in others[starts[node] : starts[node + 1]]:
                far = distance(points, centre, other) / radii[centre]
                if seen[other] == centre:
                    continue
                if radii[other] <= radii[centre] / 2 and far >= 1:
                    narrows = True
                elif seen[other] >= 0 or far > _LONGEST_BODY:
                    compact = False
                else:
                    seen[other] = centre
                    inside.append(np.int64(other))
        for node in inside:
            if narrows and compact and distance(points, centre, node) < _BODY_CORE * radii[centre]:
                centres[node] = centre
    return centres
