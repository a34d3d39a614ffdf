"""Work on a (t, y, x), (z, y, x) or deeper stack, one plane at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..core import checks
from ..core.fields import FIELD_NAMES, Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress, part
from .planes import Plane, planes_of, stack_keypoints

MOST_COLOURS = 4  # A last axis no longer than this holds colours, not columns.
MOST_PLANES = 100_000


def has_colours(shape: Sequence[int]) -> bool:
    """Whether the last axis of a picture of this shape holds its colours."""
    return len(shape) > 2 and shape[-1] <= MOST_COLOURS


def grey_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """A picture's shape without its colours."""
    return tuple(shape[:-1] if has_colours(shape) else shape)


def stack_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """The sizes of a picture's axes before its rows. A single image has none."""
    return grey_shape(shape)[:-2]


def each_plane(
    sizes: Sequence[int], progress: Progress = ignore_progress
) -> Iterator[tuple[Plane, Progress]]:
    """Each index into axes of these sizes, with its share of `progress`."""
    total = math.prod(sizes)
    if not 0 < total <= MOST_PLANES:
        raise ValueError(f"A stack must have from 1 to {MOST_PLANES:,} planes, not {total:,}.")
    for done, plane in enumerate(np.ndindex(*sizes)):
        yield plane, part(progress, done / total, (done + 1) / total)


def is_chunked(array: Any) -> bool:
    """Whether an array is read in chunks as it is needed, as dask and zarr arrays are."""
    return getattr(array, "chunks", None) is not None


def plane_of(array: Any, plane: Plane) -> Any:
    """One plane of an optional array. That of a lazy array is not read."""
    if array is None:
        return None
    if not is_chunked(array):
        return np.asarray(array)[plane]
    import dask.array  # Slow to import, and only needed here.

    return dask.array.asarray(array)[plane]


def values_at(array: Any, pixels: np.ndarray) -> np.ndarray:
    """The values at the indices in the last axis of `pixels`. A lazy array reads just their chunks."""
    if not is_chunked(array):
        return np.asarray(array)[*np.moveaxis(pixels, -1, 0)]
    lazy, shape = plane_of(array, ()), pixels.shape[:-1] + array.shape[pixels.shape[-1] :]
    indices = tuple(pixels.reshape(-1, pixels.shape[-1]).T)
    return lazy.vindex[indices].compute().reshape(shape) if pixels.size else np.empty(shape, array.dtype)


def detect_in_planes(detect: Callable[..., Keypoints], stack: Any, progress: Progress) -> Keypoints:
    """The keypoints that ``detect(image, progress=...)`` finds in each plane."""
    return stack_keypoints(
        (plane, detect(plane_of(stack, plane), progress=share))
        for plane, share in each_plane(stack_shape(np.shape(stack)), progress)
    )


def solve_stack(
    solve: Callable[..., Fields],
    keypoints: Keypoints,
    shape: Sequence[int],
    guide: Any = None,
    barrier: Any = None,
    progress: Progress = ignore_progress,
) -> Fields:
    """Each plane's fields, from its own keypoints, stacked. A plane with no keypoints is zero."""
    *sizes, rows, cols = shape = tuple(checks.count("shape", size) for size in shape)
    planes = planes_of(keypoints) if isinstance(keypoints, Keypoints) else np.empty((0, 0))
    # Fiji's ROIs name a frame and a slice even where the image has only one of the two.
    spare = np.flatnonzero(~planes.any(axis=0))[: max(planes.shape[1] - len(sizes), 0)]
    planes = np.delete(planes, spare, axis=1)
    if planes.shape[1] != len(sizes):
        raise ValueError(
            f"shape {shape} has {len(sizes)} axes before (rows, cols), but the keypoints have "
            f"{planes.shape[1]}. For a colour image use shape[:2], and for a stack use StackKeypoints."
        )
    for name, array in ("guide", guide), ("barrier", barrier):
        if array is not None and np.shape(array)[: len(sizes)] != tuple(sizes):
            raise ValueError(f"{name} must have the stack's shape, {shape}, not {np.shape(array)}.")
    if (planes >= sizes).any():
        raise ValueError(f"The keypoints reach plane {planes.max(0).tolist()}, outside the shape {shape}.")
    used = set(map(tuple, planes[keypoints.inside((rows, cols))].tolist()))
    if not used:
        raise ValueError(f"There are no keypoints inside the stack, of shape {shape}.")
    solved: dict[Plane, Fields] = {}
    for plane, share in each_plane(sizes, progress):
        if plane in used:
            steering = {"guide": plane_of(guide, plane), "barrier": plane_of(barrier, plane)}
            here = Keypoints.__getitem__(keypoints, (planes == plane).all(axis=1))
            solved[plane] = fields = solve(here, (rows, cols), progress=share, **steering)
            if len(solved) == 1 and isinstance(fields.source, np.ndarray):
                checks.require_memory(
                    3 * fields.source.nbytes * (math.prod(sizes) + len(used) - 1),
                    f"Solving shape {shape}",
                    "Use volumes=False, or tile= for lazy fields.",
                )
    progress(1.0)
    return stacked_fields(solved, sizes)


def stacked_fields(solved: dict[Plane, Fields], sizes: Sequence[int]) -> Fields:
    """The fields of some planes as one stack. The other planes are zero."""
    first = next(iter(solved.values()))
    blank = np.zeros_like(first.source)

    def stack(name: str) -> np.ndarray:
        parts = [getattr(solved[plane], name) if plane in solved else blank for plane in np.ndindex(*sizes)]
        return np.stack(parts).reshape(*sizes, *blank.shape)

    sigma2, tau = np.median([(fields.sigma2, fields.tau) for fields in solved.values()], axis=0).tolist()
    source, sink, completion = map(stack, FIELD_NAMES)
    return Fields(source, sink, completion, sigma2, tau, first.method)
