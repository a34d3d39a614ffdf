"""From a mask of any size to clean centre lines with their labels, adapted to how rough its outline is."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays.stacks import is_chunked
from ..core.tasks import Progress
from ..core.vectors import length, unit
from .bitmap import Bitmap
from .graph import Skeleton, graph_of, pruned, without_slits
from .masks import checked_mask, require_labels
from .thinning import Centres, pinholes, thin

_PRUNING = 0.5, 1.5  # Light on a smooth outline, because a gap beside a junction leaves only a stub.
_ROUGH = 0.06, 2.0  # Above so many spurs for each scale of line, each further one adds so much pruning.
_SLIT = {2: 4, 3: 9}  # scales around the longest loop that is only a flaw of a plane or a volume
_DOUBLE = 1.0  # scales between two lines of one tube
_CENTRING = 0.9  # scales
_BATCH = 8192  # nodes at a time, to bound the memory
_MARGIN = 32  # px around a tile, at first
_DEPTHS = 4  # Thinning looks this many times as far as the curves are deep.


def centre_lines(mask: Any, aspect: np.ndarray, progress: Progress) -> tuple[Bitmap, Skeleton, np.ndarray]:
    """The mask without its pinholes, its lines, and each node's label. A chunked one is read in tiles."""
    bitmap, centres, labels = (
        _thin_tiles(mask, aspect, progress) if is_chunked(mask) else _thin_whole(mask, aspect)
    )
    whole = centres.skeleton(aspect)
    whole = replace(
        whole, points=np.where(bitmap.covers(whole.points)[:, None], whole.points, whole.pixels * aspect)
    )
    scale = float(np.median(whole.widths[whole.degrees == 2])) + 2 if (whole.degrees == 2).any() else 0
    opened = without_slits(whole, _SLIT[len(aspect)] * scale)

    skeleton, heavy = (pruned(opened, pruning) for pruning in _PRUNING)
    spurs = np.count_nonzero(skeleton.degrees > 2) - np.count_nonzero(heavy.degrees > 2)
    roughness = round(spurs / (np.sum((heavy.degrees == 2) / (heavy.widths + 2)) + 20) - _ROUGH[0], 1)
    if roughness > 0:
        skeleton = pruned(opened, min(_PRUNING[0] + _ROUGH[1] * roughness, _PRUNING[1]))
        for _ in range(2):
            skeleton = _without_doubles(skeleton, bitmap, _DOUBLE * scale)
    skeleton = _with_blobs_as_dots(skeleton)
    keys = (np.ravel_multi_index(tuple(lines.pixels.T), bitmap.shape) for lines in (whole, skeleton))
    labels = labels[np.searchsorted(*keys)]
    # In a plane, a line has no ridges to hug, and its neighbours would pull at it.
    return (
        bitmap,
        _centred(skeleton, bitmap, _CENTRING * scale) if roughness > 0 and len(aspect) > 2 else skeleton,
        labels,
    )


def _thin_whole(mask: Any, aspect: np.ndarray) -> tuple[Bitmap, Centres, np.ndarray]:
    values = checked_mask(mask)
    require_labels(values)
    bits, centres, labels = _thin_window(aspect, values, tuple(slice(0, size) for size in values.shape))
    return Bitmap(bits, values.shape, aspect), centres, labels


def _thin_window(
    aspect: np.ndarray, values: np.ndarray, core: tuple[slice, ...]
) -> tuple[np.ndarray, Centres, np.ndarray]:
    """The bits of a window's core, and the centres in it with their labels."""
    holes, rims = pinholes(values)
    values = np.array(values)
    values[holes] = values[rims]
    centres, start, stop = thin(values, aspect), *np.transpose([(span.start, span.stop) for span in core])
    centres = centres[((centres.pixels >= start) & (centres.pixels < stop)).all(axis=1)]
    labels, centres = (
        values[tuple(centres.pixels.T)],
        replace(centres, pixels=centres.pixels - np.int32(start)),
    )
    return Bitmap.of(values[core], aspect).bits, centres, labels


def _thin_tile(
    aspect: np.ndarray, values: np.ndarray, core: tuple[slice, ...]
) -> tuple[np.ndarray, Centres, np.ndarray]:
    require_labels(checked_mask(values))
    return _thin_window(aspect, values, core)


def _thin_tiles(mask: Any, aspect: np.ndarray, progress: Progress) -> tuple[Bitmap, Centres, np.ndarray]:
    from ..arrays.tiling import Tiling  # It imports dask, which is slow.

    tiling, margin = Tiling.for_work(mask.shape), _MARGIN
    while True:
        bits, parts, labels = zip(
            *tiling.map(partial(_thin_tile, aspect), mask, np.ceil(margin / aspect), progress), strict=True
        )
        needed = _DEPTHS * max(part.radii.max(initial=0) for part in parts)
        if needed <= margin:
            break
        margin = needed
    centres = Centres.joined(
        [
            replace(part, pixels=part.pixels + np.int32(tiling.box(tile).start))
            for tile, part in zip(tiling, parts, strict=True)
        ]
    )
    order = np.lexsort(centres.pixels.T[::-1])
    return Bitmap(tiling.joined(bits), mask.shape, aspect), centres[order], np.concatenate(labels)[order]


def _with_blobs_as_dots(skeleton: Skeleton) -> Skeleton:
    """Keep one node of each piece whose line is under half its width long, since that line has no heading."""
    piece_of = connected_components(skeleton.graph, connection="strong")[1]
    order = np.lexsort((-skeleton.radii, piece_of))
    deepest = order[np.diff(piece_of[order], prepend=-1) > 0]
    kept = (np.bincount(piece_of, skeleton.graph.sum(axis=1)) / 2 >= 0.5 * skeleton.widths[deepest])[piece_of]
    kept[deepest] = True
    return skeleton[np.flatnonzero(kept)]


def _without_doubles(skeleton: Skeleton, bitmap: Bitmap, apart: float) -> Skeleton:
    """Without the free branches that end beside a longer line of the same tube, as in a ragged one."""
    tips = np.flatnonzero(skeleton.degrees == 1)
    trails, counts = skeleton.trails(tips, int(4 * apart))
    ranks, roots = np.full(len(skeleton) + 1, np.inf), trails[:, -1]
    tips, trails, counts = (column[skeleton.degrees[roots] > 2] for column in (tips, trails, counts))
    own = np.arange(trails.shape[1]) < counts[:, None] - 1
    ranks[trails[own]], ranks[-1] = np.repeat(counts + tips / len(skeleton), counts - 1), 0
    near = KDTree(skeleton.pixels).query(skeleton.pixels[tips], 32, distance_upper_bound=apart)[1]
    tip, rank = np.nonzero((ranks[near] > ranks[tips, None]) & (near != trails[:, -1:]))
    offsets = skeleton.points[near[tip, rank]] - skeleton.points[tips[tip]]
    seen = bitmap.run(skeleton.points[tips[tip]], unit(offsets), 3 * apart, inside=True) >= length(offsets)
    return skeleton[np.setdiff1d(np.arange(len(skeleton)), trails[tip[seen]][own[tip[seen]]])]


def _centred(skeleton: Skeleton, bitmap: Bitmap, radius: float) -> Skeleton:
    """With the nodes moved to the middle of the mask around them. A ragged tube's line hugs its ridges."""
    grid = np.array(list(itertools.product(np.linspace(-1, 1, 5), repeat=len(bitmap.shape))))
    ball, points = grid[length(grid) < 1.2] * radius, skeleton.points.copy()
    for some in np.array_split(points, len(points) // _BATCH + 1):
        for _ in range(2):
            inside = bitmap.covers(some[:, None] + ball)
            shifts = inside @ ball / np.maximum(inside.sum(axis=1, keepdims=True), 1)
            room = bitmap.run(some, unit(shifts), radius, inside=True)
            moved = some + unit(shifts) * np.minimum(length(shifts), room)[:, None]
            some[:] = np.where(bitmap.covers(moved)[:, None], moved, some)
    first, second = skeleton.graph.nonzero()
    graph = graph_of(points, first[first < second], second[first < second])
    return replace(skeleton, pixels=bitmap.pixels(points).astype(np.int32), points=points, graph=graph)
