"""From a mask of any size to its centre lines. Measuring, gap closing and fibres all start from these."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..arrays.stacks import is_chunked
from ..core.tasks import Progress, available_threads, ignore_progress, part, thread_map
from .bitmap import Bitmap
from .graph import Skeleton
from .hollows import without_hollows
from .masks import checked_mask, require_labels, require_room
from .pruning import MarkedSkeleton, pruned, with_blobs_as_dots, with_stubs_marked, without_knots
from .thinning import Centres, thin

_PRUNING = 0.5  # Light, because a gap beside a junction leaves only a stub.
_MARGIN = 32  # px around a tile. A lumen that is wider than this may stay hollow at a seam.
_DEPTHS = 4  # Thinning looks this many times as far as the curves are deep.


class CentreLines(NamedTuple):
    """A mask without its hollows, its lines, and the mask's label at each node."""

    bitmap: Bitmap
    skeleton: MarkedSkeleton
    labels: np.ndarray


def centre_lines(mask: Any, aspect: np.ndarray, progress: Progress = ignore_progress) -> CentreLines:
    """Trace a plane or a volume. A chunked one is read once, in tiles, and kept at one bit a pixel."""
    if is_chunked(mask):
        from ..arrays.tiling import Tiling  # It imports dask, which is slow.

        tiling = Tiling.for_work(mask.shape)
        tiles = tiling.map(partial(_read, aspect), mask, np.ceil(_MARGIN / aspect), part(progress, 0, 0.5))
        bitmap, side = Bitmap(tiling.joined([tile[0] for tile in tiles]), mask.shape, aspect), tiling.side
    else:
        tiles = [_read(aspect, mask, ...)]
        bitmap, side = Bitmap(tiles[0][0], np.shape(mask), aspect), max(*np.shape(mask), 1)
    corners = np.array(list(itertools.product(*(range(0, size or 1, side) for size in bitmap.shape))))
    done = itertools.count(1)

    def work(corner: np.ndarray) -> Centres:
        centres = _thin_tile(bitmap, corner, side)
        progress(0.5 + 0.5 * next(done) / len(corners))
        return centres

    whole = Centres.joined(thread_map(work, corners, available_threads())).skeleton(aspect, bitmap.lean)
    points = np.where(bitmap.covers(whole.points)[:, None], whole.points, whole.pixels * aspect)
    whole = with_blobs_as_dots(pruned(without_knots(replace(whole, points=points)), _PRUNING))
    skeleton = with_stubs_marked(whole, bitmap)

    # Each node has the label of the last change before it, in the order of the tiles and of their pixels.
    changes = [corner + tile[1] for corner, tile in zip(corners, tiles, strict=True)]
    before, nodes = (
        np.ravel_multi_index((pixels // side).T, corners[-1] // side + 1) * side ** len(aspect)
        + np.ravel_multi_index((pixels % side).T, np.minimum(bitmap.shape, side).clip(1))
        for pixels in (np.concatenate(changes), skeleton.pixels)
    )
    labels = np.concatenate([tile[2] for tile in tiles])[np.searchsorted(before, nodes, side="right") - 1]
    return CentreLines(bitmap, skeleton, labels)


def skeletonize(mask: np.ndarray, spacing: ArrayLike | None = None, pruning: float = 1) -> Skeleton:
    """Thin a 2D or 3D mask, and prune the spurs that a ragged outline leaves. A plane keeps all its holes.

    `pruning` scales how far a branch must stick out to be kept.
    """
    aspect = aspect_of(spacing, mask.ndim)
    solid = without_hollows(mask != 0, aspect) if mask.ndim == 3 else mask != 0
    lean = Bitmap.of(solid, aspect).lean
    return pruned(thin(solid, aspect, lean).skeleton(aspect, lean), pruning)


def _read(aspect: np.ndarray, window: Any, core: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bits of a window's core, the set pixels at which its label changes, and the new labels."""
    values = checked_mask(window)
    require_labels(values)
    values = without_hollows(values, aspect)[core]
    solid = np.not_equal(values, 0, order="C")
    keys, labels = np.flatnonzero(solid), values[solid]
    changes = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
    pixels = np.column_stack(np.unravel_index(keys[changes], np.maximum(solid.shape, 1)))
    return np.packbits(solid, axis=-1), pixels, labels[changes]


def _thin_tile(bitmap: Bitmap, corner: np.ndarray, side: int) -> Centres:
    """The centres in a tile, thinned with a margin that is wide enough for its curves."""
    margin = _MARGIN
    while True:
        pixels = np.ceil(margin / bitmap.aspect).astype(int)
        start, stop = np.maximum(corner - pixels, 0), np.minimum(corner + side + pixels, bitmap.shape)
        require_room(tuple((stop - start).tolist()), "region")
        centres = thin(bitmap[*map(slice, start, stop)], bitmap.aspect, bitmap.lean)
        if _DEPTHS * centres.radii.max(initial=0) <= margin or (stop - start == bitmap.shape).all():
            break
        margin *= 2
    centres = replace(centres, pixels=centres.pixels + np.int32(start))
    return centres[((centres.pixels >= corner) & (centres.pixels < corner + side)).all(axis=1)]
