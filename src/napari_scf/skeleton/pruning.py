"""Taking from a skeleton what adds nothing to the shape: spurs, hooks, and loops that go round no hole.

Each tip owns a twig, which runs inwards until it meets a longer twig or a loop. A twig is judged whole, once,
so the order of pruning does not matter. `pruned` drops those that hardly stick out of their curve. Of the
rest, a stub is no branch to measure, but it is all that a gap beside a junction leaves. So it is only marked.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from ..core.compiled import compiled, helper
from .bitmap import Bitmap
from .graph import Skeleton, distance, graph_of

_HOOK = 0.5  # px of radius gained per px along. A line into a blunt tip's corner gains more, a taper less.
_ROUGH_HOOK = 0.3  # the same where the twig is not yet longer than it is wide
_WEDGE = 0.1  # the same where the image's border cuts the curve, as it does to a wedge if that leaves aslant
_ROUGHEST = 16  # px of radius, beyond which a wider curve has no rougher outline
_SHORTEST = 3  # whole pixels that a branch stands free, since an outline is rougher along a coarse axis
_CROWD = 3  # shortest branches around a tip, within which stubs show that the outline is rough
_STUMP = 0.8  # of its root's radius, from which a stub is as thick as its trunk
_BROAD = 4  # inscribed radii. A tip that needs a longer flood to stand free is in a sheet.
_LONGEST_DOUBLE = 256  # nodes
_FEW = 2  # stubs there are no crowd. A gap across a junction leaves two.
_HANDLE = 10  # radii of a tube, around the longest loop that may be a handle on its surface
_THIN = 0.6  # of that radius, below which a node is on the handle
_MOST_SEARCHED = 2**16  # nodes, for the way round one loop. A rough soma of radius 60 has about so many.
_KNOT = 6  # whole pixels around the longest loop that has no room for a hole


@dataclass(frozen=True)
class MarkedSkeleton(Skeleton):
    """A skeleton that knows which of its nodes are on `stubs`."""

    stubs: np.ndarray


@dataclass(frozen=True)
class _Twigs:
    """`onward` and `ranks` have a row for each node, and the rest one for each tip."""

    onward: np.ndarray  # the next node inwards; -1 on loops, between them, and in the middle of a tree
    ranks: np.ndarray  # the length of the twig that owns the node, or infinity
    tips: np.ndarray
    roots: np.ndarray
    main: np.ndarray  # whether it is an end of a tree's longest line, or a dot

    @classmethod
    def of(cls, skeleton: Skeleton) -> "_Twigs":
        tips = np.flatnonzero(skeleton.degrees < 2)
        left, roots = skeleton.degrees.copy(), tips.copy()
        onward, owners, totals = _twigs(*skeleton.links, skeleton.radii, tips, left, roots)
        ranks = np.where(onward < 0, np.inf, np.append(totals, np.inf)[owners])
        order = np.lexsort((-ranks[tips], roots))
        longest = np.arange(len(tips)) - np.searchsorted(roots[order], roots[order]) < 2
        return cls(onward, ranks, tips, roots, longest[np.argsort(order)] & (left[roots] == 0))

    def inwards(self, tips: np.ndarray) -> np.ndarray:
        """Which nodes are on the loops, or on the lines from these tips inwards."""
        return _inwards(self.onward, tips, self.onward < 0)


def pruned(skeleton: Skeleton, pruning: float = 1, shortest: float = 0) -> Skeleton:
    """The skeleton without what hardly sticks out of the curve: spurs, and the corners of blunt tips.

    `pruning` scales how far a branch must stick out for the curve's thickness, and `shortest` is the least.
    """
    if not pruning:
        return skeleton
    twigs = _Twigs.of(skeleton)
    necks, heights = _unhooked(skeleton, twigs, np.zeros(len(twigs.tips)), np.full(len(skeleton), _HOOK))
    least = np.maximum(pruning * (1 + 0.6 * np.minimum(skeleton.radii[twigs.roots], _ROUGHEST)), shortest)
    return skeleton[np.flatnonzero(twigs.inwards(necks[twigs.main | (heights >= least)]))]


def with_stubs_marked(skeleton: Skeleton, bitmap: Bitmap) -> MarkedSkeleton:
    """The skeleton without a rough outline's crowds of stubs, and with the lone ones marked.

    A twig is a stub unless it stands free for longer than it is wide. A line in a flat swelling is long, and
    its inscribed balls are small, but the mask around it is broad.
    """
    twigs, sizes = _Twigs.of(skeleton), np.array(bitmap.shape)
    tips, stems = twigs.tips, skeleton.radii[twigs.roots]
    shortest = 2 + np.sqrt(np.minimum(stems, _ROUGHEST), dtype=float)
    longest = twigs.ranks[tips] - stems * ~twigs.main
    free = _flood(skeleton, bitmap, twigs.ranks, tips, shortest, longest)

    # Among many stubs, some are longer by chance. Their lengths fall off exponentially, hence the logarithm.
    stubs = KDTree(skeleton.pixels[tips[np.isinf(free) & ~twigs.main]])
    crowds = stubs.query_ball_point(skeleton.pixels[tips], _CROWD * shortest, return_length=True)
    again = np.flatnonzero((crowds > 0) & np.isfinite(free))
    shortest += 2.2 * np.log1p(crowds / 3)
    free[again] = _flood(skeleton, bitmap, twigs.ranks, tips[again], shortest[again], longest[again])

    room = np.minimum(skeleton.pixels, sizes - 1 - skeleton.pixels) * bitmap.aspect
    edge = (room < skeleton.radii[:, None]) & (sizes * bitmap.aspect > 2 * skeleton.radii[:, None])
    necks, heights = _unhooked(skeleton, twigs, free, np.where(edge.any(axis=1), _WEDGE, _HOOK))
    real = twigs.main | np.isfinite(free)
    lines = twigs.inwards(necks[real])
    broad = necks[real & (free > _BROAD * skeleton.radii[necks] + shortest)]
    doubles = _doubles(skeleton, bitmap, lines, broad)

    # The stump of a trunk, beyond its last thin branch, is no stub: the line would turn off into that branch.
    stumps = ~real & (skeleton.radii[necks] > np.maximum(_STUMP * stems, 3)) & (heights > shortest)
    if len(thick := np.flatnonzero(stumps)):
        roots = skeleton.points[twigs.roots[thick]]
        nearby = KDTree(skeleton.points[lines]).query_ball_point(roots, 2 * stems[thick])
        radii = skeleton.radii[lines]
        real[thick] = [radii[nodes].min(initial=np.inf) for nodes in nearby] < stems[thick] / 2

    lone = (crowds <= _FEW) & (heights > 0) & (heights < 2 * skeleton.radii[necks] + shortest)
    columns = skeleton.pixels, skeleton.points, skeleton.radii, skeleton.widths, skeleton.graph
    marked = MarkedSkeleton(*columns, ~twigs.inwards(necks[real]))
    kept = np.flatnonzero(twigs.inwards(necks[real | lone]) & ~doubles)
    marked = marked[kept]
    joined = np.bincount(marked.piece_of, lines[kept])[marked.piece_of]  # What hung on a double goes with it.
    return marked if joined.all() else marked[np.flatnonzero(joined)]


def _doubles(skeleton: Skeleton, bitmap: Bitmap, lines: np.ndarray, broad: np.ndarray) -> np.ndarray:
    """The nodes of the branches from the `broad` tips of the `lines` that do not stand free of the others.

    A line that winds about in a sheet may be the longest twig, and so have met no longer one.
    """
    doubles, nodes = np.zeros(len(skeleton), bool), np.flatnonzero(lines)
    if len(broad):
        graph = skeleton[nodes]
        trails = graph.trails(np.searchsorted(nodes, broad), _LONGEST_DOUBLE)[0]
        trails = nodes[trails[graph.degrees[trails[:, -1]] > 2]]
        own, ranks = trails != trails[:, -1:], np.where(lines, np.inf, 0)
        ranks[trails[own]] = np.repeat(own.sum(axis=1), own.sum(axis=1))
        free = _flood(skeleton, bitmap, ranks, trails[:, 0], np.zeros(len(trails)), 2.0 * own.sum(axis=1))
        doubles[trails[own & np.isinf(free)[:, None]]] = True
    return doubles


def _flood(
    skeleton: Skeleton,
    bitmap: Bitmap,
    ranks: np.ndarray,
    tips: np.ndarray,
    shortest: np.ndarray,
    longest: np.ndarray,
) -> np.ndarray:
    """The `_free_lengths` of some tips."""
    keys = np.ravel_multi_index(skeleton.pixels.T, (*bitmap.shape[:-1], 8 * bitmap.bits.shape[-1]))
    order, sizes, aspect = np.argsort(keys), np.r_[1, bitmap.shape][-3:], np.r_[1.0, bitmap.aspect][-3:]
    volume = bitmap.bits.ravel().copy(), sizes, aspect, keys[order], ranks[order]
    return _free_lengths(*volume, keys[tips], ranks[tips], skeleton.radii[tips], shortest, longest)


def without_knots(skeleton: Skeleton) -> Skeleton:
    """The skeleton with each loop that has no room for a hole cut open, where it is thinnest.

    Touching pixels make such loops at a junction, and a rough surface has handles.
    """
    first, second = skeleton.pairs().astype(np.int32)
    order = np.argsort(-skeleton.radii[first] - skeleton.radii[second], kind="stable")
    first, second = first[order], second[order]
    ranked = csr_array((np.arange(len(order)) + 1.0, (first, second)), skeleton.graph.shape)
    closing = np.delete(np.arange(len(order)), minimum_spanning_tree(ranked).data.astype(int) - 1)
    girths = skeleton.radii * np.float32(skeleton.pixels.shape[1] > 2)  # A plane's holes were judged already.
    nodes = *skeleton.links[:2], skeleton.points, skeleton.pixels * 1.0, girths
    if not len(knots := closing[_knots(*nodes, first[closing], second[closing])]):
        return skeleton
    graph = graph_of(skeleton.points, np.delete(first, knots), np.delete(second, knots))
    return replace(skeleton, graph=graph)


def with_blobs_as_dots(skeleton: Skeleton) -> Skeleton:
    """Keep one node of each piece whose line is under half its width long, since that line has no heading."""
    piece_of = skeleton.piece_of
    order = np.lexsort((-skeleton.radii, piece_of))
    deepest = order[np.diff(piece_of[order], prepend=-1) > 0]
    kept = (np.bincount(piece_of, skeleton.graph.sum(axis=1)) >= skeleton.widths[deepest])[piece_of]
    kept[deepest] = True
    return skeleton if kept.all() else skeleton[np.flatnonzero(kept)]


def _unhooked(skeleton: Skeleton, twigs: _Twigs, reaches: np.ndarray, slopes: np.ndarray) -> Any:
    nodes = skeleton.points, skeleton.pixels * 1.0, skeleton.radii
    return _necks(*nodes, twigs.onward, twigs.tips, twigs.roots, reaches, slopes)


@compiled()
def _twigs(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    radii: np.ndarray,
    tips: np.ndarray,
    left: np.ndarray,
    roots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Peel the trees from their tips inwards, updating `roots` and each node's neighbours that are `left`.

    Returns `onward`, the twig that owns each node, and the twigs' lengths.
    """
    onward, owners, queue = np.full(len(radii), -1), np.full(len(radii), -1), np.empty(len(radii), np.int64)
    reaches, totals, done, count = np.zeros(len(radii)), np.zeros(len(tips)), 0, len(tips)
    for i, tip in enumerate(tips):
        queue[i], owners[tip], reaches[tip] = tip, i, radii[tip]
    while done < count:
        node, done = queue[done], done + 1
        for k in range(starts[node], starts[node + 1]):
            other = others[k]
            if onward[other] < 0:
                onward[node], roots[owners[node]] = other, other
                totals[owners[node]] = reaches[node] + lengths[k]
                if totals[owners[node]] > reaches[other]:
                    owners[other], reaches[other] = owners[node], totals[owners[node]]
                left[other] -= 1
                if left[other] == 1:
                    queue[count], count = other, count + 1
    return onward, owners, totals


@compiled()
def _necks(
    points: np.ndarray,
    pixels: np.ndarray,
    radii: np.ndarray,
    onward: np.ndarray,
    tips: np.ndarray,
    roots: np.ndarray,
    reaches: np.ndarray,
    slopes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each twig stops deepening fast, and how far its balls from there on stick out of its root's.

    The search goes on for at least the twig's reach, and further for as long as it deepens.
    """
    necks, heights = np.empty(len(tips), np.int64), np.zeros(len(tips))
    for i, tip in enumerate(tips):
        here, necks[i], root, most = tip, tip, roots[i], 0.0
        while here != root:
            here = onward[here]
            far = distance(points, tip, here)
            slope = min(slopes[here], _HOOK if far > reaches[i] else _ROUGH_HOOK)
            lead = radii[here] - radii[tip] - slope * far
            if lead > most and radii[here] > radii[tip] + 1:
                necks[i], most = here, lead
            elif lead < -1 and far > reaches[i]:
                break
        here = necks[i]
        while here != root:  # In whole pixels, since an outline is rougher along a coarse axis.
            far = distance(points, here, root) + 1e-9
            grain = max(far / distance(pixels, here, root), 1)
            heights[i], here = max(heights[i], (far + radii[here] - radii[root]) / grain), onward[here]
    return necks, heights


@compiled()
def _inwards(onward: np.ndarray, tips: np.ndarray, kept: np.ndarray) -> np.ndarray:
    for node in tips:
        while not kept[node]:
            kept[node], node = True, onward[node]
    return kept


@compiled()
def _free_lengths(
    bits: np.ndarray,
    sizes: np.ndarray,
    aspect: np.ndarray,
    keys: np.ndarray,
    ranks: np.ndarray,
    tips: np.ndarray,
    tip_ranks: np.ndarray,
    radii: np.ndarray,
    shortest: np.ndarray,
    longest: np.ndarray,
) -> np.ndarray:
    """Flood the mask from each tip, in growing balls, until the flood is longer than its front is broad.

    Returns the ball's radius then. It is infinite if the flood meets the line of a longer twig first, or
    outgrows its own. `tips` and the sorted `keys` of all nodes are indices of the `bits` of a volume.
    """
    free, row = np.full(len(tips), np.inf), (sizes[2] + 7) // 8 * 8
    for i, tip in enumerate(tips):
        z, y, x = tip // row // sizes[1], tip // row % sizes[1], tip % row
        rank, ball, front, taken = tip_ranks[i], float(radii[i]), [(0, 0, 0)], [tip]
        bits[tip >> 3] ^= 128 >> (tip & 7)
        while len(front) and free[i] == np.inf and shortest[i] <= longest[i] < np.inf and ball <= longest[i]:
            waiting, front = front, front[:0]
            while len(waiting):
                a, b, c = waiting.pop()
                if (a * aspect[0]) ** 2 + (b * aspect[1]) ** 2 + (c * aspect[2]) ** 2 > ball**2:
                    front.append((a, b, c))
                    continue
                key = tip + (a * sizes[1] + b) * row + c
                node, beyond = 0, len(keys)
                while beyond - node > 1:  # np.searchsorted is slow to compile.
                    middle = (node + beyond) // 2
                    node, beyond = (middle, beyond) if keys[middle] <= key else (node, middle)
                if keys[node] == key and ranks[node] > rank:
                    front.clear()
                    break
                for u in range(max(a - 1, -z), min(a + 2, sizes[0] - z)):
                    for v in range(max(b - 1, -y), min(b + 2, sizes[1] - y)):
                        for w in range(max(c - 1, -x), min(c + 2, sizes[2] - x)):
                            key = tip + (u * sizes[1] + v) * row + w
                            if bits[key >> 3] & 128 >> (key & 7):
                                bits[key >> 3] ^= 128 >> (key & 7)
                                taken.append(key)
                                waiting.append((u, v, w))
            if len(front) and _is_slender(front, aspect, radii[i] - 1, shortest[i]):
                free[i] = ball
            ball += max(1, ball / 10)
        for key in taken:
            bits[key >> 3] ^= 128 >> (key & 7)
    return free


@helper()
def _is_slender(front: list[tuple[int, int, int]], aspect: np.ndarray, cap: float, shortest: float) -> bool:
    """Whether the flood from (0, 0, 0) to this front, with the `cap` behind it, is longer than broad."""
    z = y = x = 0.0
    for a, b, c in front:
        z, y, x = z + a, y + b, x + c
    steps = np.sqrt(z * z + y * y + x * x) / len(front)
    z, y, x = z * aspect[0] / len(front), y * aspect[1] / len(front), x * aspect[2] / len(front)
    far, aside = np.sqrt(z * z + y * y + x * x) + 1e-9, 0.0
    for a, b, c in front:
        u, v, w = a * aspect[0], b * aspect[1], c * aspect[2]
        aside = max(aside, u * u + v * v + w * w - ((u * z + v * y + w * x) / far) ** 2)
    return far + cap >= max(2 * np.sqrt(aside), shortest) and (far + cap) * steps / far > _SHORTEST - 1e-6


@compiled()
def _knots(
    starts: np.ndarray,
    others: np.ndarray,
    points: np.ndarray,
    pixels: np.ndarray,
    radii: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    """Which steps close a knot. They come thickest first, and each may use the earlier ones that stay."""
    knots, cut = np.zeros(len(first), np.bool_), np.zeros(len(others), np.bool_)
    entries = np.empty((len(first), 2), np.int64)
    for i in range(len(first)):
        for side, (one, other) in enumerate(((first[i], second[i]), (second[i], first[i]))):
            for k in range(starts[one], starts[one + 1]):
                if others[k] == other:
                    entries[i, side], cut[k] = k, True
    seen = np.full(len(radii), -1, np.int32)
    for i in range(len(first)):
        origin, goal, done = np.int64(first[i]), np.int64(second[i]), 0
        # Each item has a node, the item before it, the way so far in pixels, and the widest radius on it.
        queue, seen[origin] = [(origin, -1, distance(pixels, origin, goal), float(radii[origin]))], i
        while done < len(queue) < _MOST_SEARCHED and seen[goal] != i:
            node, _, way, widest = queue[done]
            for k in range(starts[node], starts[node + 1]):
                other = np.int64(others[k])
                far, wide = way + distance(pixels, node, other), max(widest, float(radii[other]))
                if not cut[k] and seen[other] != i and seen[goal] != i and far < _KNOT + _HANDLE * wide:
                    seen[other] = i
                    queue.append((other, done, far, wide))
            done += 1
        if seen[goal] == i:
            loop, item = [goal], queue[-1][1]
            while item >= 0:
                loop.append(queue[item][0])
                item = queue[item][1]
            knots[i] = _is_knot(loop, points, pixels, radii, queue[-1][2], queue[-1][3])
        cut[entries[i, 0]] = cut[entries[i, 1]] = knots[i]
    return knots


@helper()
def _is_knot(
    loop: list[int], points: np.ndarray, pixels: np.ndarray, radii: np.ndarray, way: float, widest: float
) -> bool:
    """Whether a loop is hardly longer than its own girth, or its thin part clings to its thick part."""
    own, around = min(radii[loop[0]], radii[loop[-1]]), 1e-9
    for k in range(len(loop)):
        around += distance(points, loop[k - 1], loop[k])
    if (around - 2 * np.pi * own) * way < _KNOT * around:
        return True
    for node in loop:
        clings = False
        for other in loop:
            far = distance(points, node, other) + 1e-9
            # In whole pixels, since an outline is rougher along a coarse axis.
            beyond = (far - radii[other]) * max(distance(pixels, node, other) / far, 0.5)
            clings |= radii[other] >= _THIN * widest and beyond < 1 + np.sqrt(widest)
        if not clings:
            return False
    return own < _THIN * widest and around < 2 * (_KNOT + _HANDLE * widest)
