"""Whole branches that a threshold lost, traced in the image from the mask's tips and sides.

1. Find the image's ridges. In a plane, the walk of `complete` runs along them, and its field is traced.
2. Thin those together with the mask, and cut the new lines into stretches at their junctions.
3. Judge each stretch. It is no surer than the best way that leads to it from the mask.
"""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import expit

from ..arrays.chunks import as_lazy
from ..arrays.stacks import is_chunked
from ..contours.bridge import Bridge, curve_length, label_pair
from ..contours.faint import lit_contours
from ..core.tasks import Progress
from ..core.vectors import dot, length, normals, points_at, unit
from ..detect.evidence import ALONG
from ..skeleton.graph import Skeleton, graph_of
from ..skeleton.lines import centre_lines
from .candidates import POINTS
from .cues import Cues
from .curves import Curves
from .guide import Guide, brightness
from .options import LEAST_CONFIDENCE, MIN_CONFIDENCE, Options

# Of the curves' contrast: the least ridge, if the image has no noise. In a volume no walk vouches for it.
_FAINTEST = {2: 0.02, 3: 0.05}
_SIGNIFICANT = 2.5  # times the noise
_HALF_SURE = 2.0  # times the least ridge
_LIT = 0.2  # of the walks' field, on the scale of `complete`
_TILES = {
    2: (1024, 48),
    3: (256, 12),
}  # px of side and of margin. Small images use the same, to give the same.


@dataclass(frozen=True)
class Stretches:
    """New lines between junctions, free ends, and the places where they leave the known ones."""

    curves: list[np.ndarray]  # in pixels of the finest axis
    joints: np.ndarray  # (n, 2): an index for each end, which the stretches that meet there share
    anchors: np.ndarray  # (n, 2): the known node at each end, or -1
    widths: np.ndarray
    paths: np.ndarray  # the curves, at `POINTS` points each
    cues: Cues


def faint_branches(
    curves: Curves, guide: Guide, options: Options, structure: str, progress: Progress
) -> list[Bridge]:
    """The bridges and free branches that the image shows beside the mask and its bridges so far."""
    if structure == "fibres" or (found := stretches(curves, guide, progress)) is None:
        return []
    chances = np.minimum(expit(options.weights.tracer(found.cues)), 0.999)
    spans = np.array([curve_length(curve) for curve in found.curves])
    chances[spans > (np.inf if options.max_gap is None else options.max_gap)] = 0
    # Each joint that is reached has a confidence, a label, and the piece that it has become part of.
    known = found.anchors >= 0
    reached = {
        joint: (float(curves.certainties[node]), curves.labels[node], int(curves.piece_of[node]))
        for joint, node in zip(found.joints[known].tolist(), found.anchors[known].tolist(), strict=True)
    }
    leaving, groups = defaultdict(list), DisjointSet(piece for *_, piece in reached.values())
    for (row, side), joint in np.ndenumerate(found.joints):
        leaving[int(joint)].append((row, side))
    queue = [
        (-min(chances[row], sure), row, side)
        for joint, (sure, *_) in reached.items()
        for row, side in leaving[joint]
    ]
    heapq.heapify(queue)
    bridges, done = [], set()
    while queue and -queue[0][0] >= LEAST_CONFIDENCE:
        doubt, row, side = heapq.heappop(queue)
        if row in done:
            continue
        done.add(row)
        (_, label, piece), joint = reached[found.joints[row, side]], int(found.joints[row, 1 - side])
        kind = "end-to-side" if known[row].all() else "fork" if joint in reached else "branch"
        if joint not in reached:
            reached[joint] = -doubt, label, piece
            for onward in leaving[joint]:
                heapq.heappush(queue, (max(doubt, -chances[onward[0]]), *onward))
        elif (options.labels == "equal" and reached[joint][1] != label) or (
            not groups.merge(piece, reached[joint][2]) and structure == "tree"
        ):
            continue
        curve = (found.curves[row][:: 1 - 2 * side] / curves.bitmap.aspect).round(8)
        sure, other, _ = reached[joint]
        bridges.append(
            Bridge(
                curve,
                round(float(spans[row]), 3),
                kind,
                float(min(-doubt, sure)),
                round(float(found.widths[row]), 3),
                label_pair(label, other),
            )
        )
    return bridges


def stretches(curves: Curves, guide: Guide, progress: Progress) -> Stretches | None:
    """All that the image shows and the lines lack, if anything."""
    bitmap, scale = curves.bitmap, curves.scale
    lines = centre_lines(_with_ridges(curves, guide), bitmap.aspect, progress)[1]
    away, nearest = curves.tree.query(lines.points)
    inside, sure = bitmap.covers(lines.points), curves.certainties[nearest]
    on_bridge = (
        ~inside & (sure < 1) & (sure >= MIN_CONFIDENCE) & (away < curves.skeleton.radii[nearest] + 1.5)
    )
    known = inside | on_bridge
    points = np.where(on_bridge[:, None], curves.skeleton.points[nearest], lines.points)

    # Each step from a known node to a new one starts at a node of its own, so that branches end there.
    first, second = lines.graph.nonzero()
    inner, outward = ~known[first] & ~known[second] & (first < second), known[first] & ~known[second]
    source = np.r_[np.arange(len(lines)), first[outward]]
    steps = np.r_[first[inner], len(lines) + np.arange(outward.sum())], np.r_[second[inner], second[outward]]
    new = Skeleton(
        lines.pixels[source],
        points[source],
        lines.radii[source],
        lines.widths[source],
        graph_of(points[source], *steps),
    )
    group = connected_components(new.graph, connection="strong")[1]
    holds = np.bincount(group, known[source])
    branches = [branch for branch in new.branches() if holds[group[branch[0]]]]
    # Where the mask is set, the node must be one of its own piece, not of a bridge.
    own = np.flatnonzero(curves.certainties == 1)
    nearest[inside] = own[KDTree(curves.skeleton.points[own]).query(lines.points[inside])[1]]
    joints = np.array([branch[[0, -1]] for branch in branches], int).reshape(-1, 2)
    anchors = np.where(known[source], nearest[source], -1)[joints]
    furthest = np.array(
        [(away - curves.skeleton.radii[nearest])[source[branch]].max() for branch in branches]
    )
    same = curves.piece_of[anchors[:, 0]] == curves.piece_of[anchors[:, 1]]
    free = (new.degrees[joints] == 1) & (anchors < 0)
    # What hugs the mask is only its blurred edge.
    kept = np.flatnonzero((furthest > scale / 2) | ~(free.any(axis=1) | (anchors >= 0).all(axis=1) & same))
    if not len(kept):
        return None

    branches, joints, anchors, free = [branches[row] for row in kept], joints[kept], anchors[kept], free[kept]
    widths = np.minimum([np.median(new.widths[branch[1:]]) for branch in branches], curves.width).astype(
        float
    )
    paths = np.array([_resampled(new.points[branch]) for branch in branches])
    spans, groups = curve_length(paths), group[joints[:, 0]]
    cues = guide.cues(paths, widths)
    totals = np.bincount(groups, spans + 1)
    tips = curves.ends[curves.ends.free]
    apart, tip = KDTree(np.r_[tips.positions, np.full((1, len(bitmap.shape)), -1e9)]).query(paths[:, [0, -1]])
    headings = unit(paths[:, [4, -5]] - paths[:, [0, -1]])
    cues |= {
        "log length": np.log((spans + 1) / scale),
        "scale": np.log(scale),
        "volume": len(bitmap.shape) - 2,
        "winding": np.log((spans + 1) / (length(paths[:, -1] - paths[:, 0]) + 1)),
        "width": np.log(widths / curves.width),
        "furthest": np.log1p(furthest[kept].clip(0) / scale),
        "anchors": (anchors >= 0).sum(axis=1),
        "free": free.any(axis=1),
        "same piece": (anchors >= 0).all(axis=1) & same[kept],
        "from a tip": (np.exp(-apart / scale) * dot(headings, np.r_[tips.steps, 0 * paths[0, :1]][tip])).sum(
            axis=1
        ),
        "holds of its group": np.log(holds[groups]),
        "length of its group": np.log(totals[groups] / scale),
        "evidence of its group": np.bincount(groups, (spans + 1) * cues["evidence"])[groups] / totals[groups],
    }
    return Stretches(
        [_smoothed(new.points[branch]) for branch in branches], joints, anchors, widths, paths, cues
    )


def _resampled(curve: np.ndarray) -> np.ndarray:
    places = np.linspace(0, len(curve) - 1, POINTS)
    return points_at(places, np.arange(len(curve)), curve)


def _smoothed(curve: np.ndarray) -> np.ndarray:
    """Without the staircase of its pixels, and with every other vertex."""
    return np.r_[curve[:1], ((curve[:-2] + 2 * curve[1:-1] + curve[2:]) / 4)[::2], curve[-1:]]


def _with_ridges(curves: Curves, guide: Guide) -> Any:
    """The mask together with the image's ridges. It is lazy if the image is."""
    shape, aspect = curves.bitmap.shape, curves.bitmap.aspect
    side, margin = _TILES[len(shape)]
    bits = da.from_array(curves.bitmap.bits, (side,) * (len(shape) - 1) + (side // 8,), name=False)
    chunks = (*bits.chunks[:-1], tuple(8 * size for size in bits.chunks[-1]))
    mask = bits.map_blocks(np.unpackbits, axis=-1, chunks=chunks, dtype=np.uint8)[..., : shape[-1]]
    image = as_lazy(guide.image).rechunk(dict(enumerate(mask.chunks)))
    colours = list(range(len(shape), image.ndim))
    grey = (
        image.map_blocks(brightness, len(shape), drop_axis=colours, meta=np.empty((0,) * len(shape)))
        / guide.contrast
    )
    depth = tuple(0 if size <= side else margin for size in shape)
    work = partial(_ridges, aspect, max(curves.width / 3, 1))
    both = da.map_overlap(
        work, mask, grey, depth=depth, boundary="none", meta=np.empty((0,) * len(shape), bool)
    )
    return both if is_chunked(guide.image) else both.compute(scheduler="synchronous")


def _ridges(aspect: np.ndarray, blur: float, mask: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The mask, and where the image curves downwards across a line by more than its noise does."""
    smooth = np.pad(ndimage.gaussian_filter(grey.astype(np.float32), blur / aspect, truncate=3), 1, "edge")
    sizes = np.maximum(blur / aspect, 1)
    insides = [tuple(slice(None) if along else slice(1, -1) for along in row) for row in np.eye(grey.ndim)]
    bends = [np.diff(smooth, 2, axis)[insides[axis]] * float(sizes[axis] ** 2) for axis in range(grey.ndim)]
    least = max(_FAINTEST[grey.ndim], _SIGNIFICANT * 1.48 * float(np.median(np.abs(bends[-1].ravel()[::7]))))
    pixels = np.nonzero(np.minimum.reduce(bends) < -least / 2)
    flat, strides = (
        np.ravel_multi_index(tuple(axis + 1 for axis in pixels), smooth.shape),
        np.array(smooth.strides) // 4,
    )
    hessians = np.empty((len(flat), grey.ndim, grey.ndim))
    for one, other in itertools.product(range(grey.ndim), repeat=2):
        corners = (
            up * down * smooth.flat[flat + up * strides[one] + down * strides[other]]
            for up in (1, -1)
            for down in (1, -1)
        )
        hessians[:, one, other] = (
            bends[one][pixels] if one == other else sum(corners) * sizes[one] * sizes[other] / 4
        )
    known, found = mask.astype(bool), np.zeros(grey.shape, bool)
    if grey.ndim == 3:
        curvatures = np.linalg.eigvalsh(hessians)
        found[pixels] = (curvatures[:, 0] < -least) & (curvatures[:, 1] < -least / 4)
    else:
        across = normals(ALONG)[0]
        ridges = np.maximum(-np.einsum("ki,nij,kj->kn", across, hessians, across), 0)
        ridges = np.maximum(ridges - np.roll(ridges, len(ALONG) // 2, axis=0) / 2, 0)
        certainty = np.zeros((len(ALONG), *grey.shape), np.float32)
        certainty[:, pixels[0], pixels[1]] = ridges / (ridges + _HALF_SURE * least)
        found = (lit_contours(certainty, known, blur) > _LIT) | (certainty.max(axis=0) > 1 / (1 + _HALF_SURE))
    return known | found
