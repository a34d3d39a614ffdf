"""`close_gaps` plane by plane and tile by tile.

A bridge depends only on the model and on the pixels within `reach` of its first end. So each tile
proposes bridges with that margin and the whole plane's model, and keeps those that start in it.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.graph_manipulation import bind
from dask.task_spec import List, TaskRef
from numpy.typing import ArrayLike

from .. import checks
from ..contours import gaps
from ..contours.gaps import Bridge, GapModel, Repair
from ..contours.masks import aspect_of
from ..planes import Plane
from ..stacks import MOST_COLOURS, each_plane, has_colours, plane_of
from ..tasks import Progress
from .tiling import Box, Tile, Tiling, as_lazy, read, result

TILE = 4096  # px


@dataclass(frozen=True)
class _Choices:
    max_gap: float
    min_confidence: float
    spacing: ArrayLike
    labels: str

    @property
    def reach(self) -> int:
        return gaps.reach(None, self.max_gap, self.spacing)


def close_gaps_by_parts(
    mask: Any,
    image: Any,
    max_gap: float,
    *,
    min_confidence: float,
    spacing: ArrayLike,
    labels: str,
    progress: Progress,
) -> Repair:
    """`close_gaps` for a stack, or for a dask or zarr array, which gives a `LazyRepair`."""
    choices = _Choices(
        checks.number("max_gap", max_gap, high=gaps.LONGEST_GAP),
        checks.number("min_confidence", min_confidence, high=1),
        aspect_of(spacing),
        checks.choice("labels", labels, gaps.LABEL_MODES),
    )
    mask, image = (x if x is None or hasattr(x, "shape") else np.asarray(x) for x in (mask, image))
    _check_shapes(mask, image)
    planes = each_plane(mask.shape[:-2], progress)
    if getattr(mask, "chunks", None) is not None:
        mask = mask if isinstance(mask, da.Array) else da.from_array(mask, mask.chunks, name=False)
        searches = [_search(plane, mask[plane], plane_of(image, plane), choices) for plane, _ in planes]
        return LazyRepair(mask, searches)
    checks.require_memory(2 * mask.nbytes, f"A mask of shape {mask.shape}", "Give it as a dask array.")
    closed, bridges = np.empty(mask.shape, mask.dtype), []
    for plane, share in planes:
        repair = gaps.close_gaps(mask[plane], plane_of(image, plane), **vars(choices), progress=share)
        closed[plane] = repair.mask
        bridges += [replace(bridge, plane=plane) for bridge in repair.bridges]
    return Repair(closed, bridges)


def _check_shapes(mask: Any, image: Any) -> None:
    if mask.ndim < 2 or not np.isfinite(mask.shape).all() or 0 in mask.shape:
        raise ValueError(f"mask must be an image or a stack of known size, not of shape {mask.shape}.")
    if has_colours(mask.shape):
        raise ValueError(
            f"mask has shape {mask.shape}, as a colour image does. Pick one channel, as in mask[..., 0]. "
            "A stack has its rows and columns last."
        )
    colours = ((), *((count + 1,) for count in range(MOST_COLOURS)))
    if image is not None and image.shape not in [mask.shape + last for last in colours]:
        raise ValueError(
            f"image has shape {image.shape}, but mask has {mask.shape}. Give the picture that the mask "
            "was made from, grey or with its colours in the last axis."
        )


@dataclass(frozen=True)
class _Search:
    """The bridges of one plane, still to be computed."""

    mask: da.Array
    choices: _Choices
    tiling: Tiling
    model: Any  # delayed; None if there is only one tile, which then measures the curves itself
    found: da.Array  # of each tile's list of bridges

    def persisted(self, model: Any, found: da.Array) -> "_Search":
        return replace(self, model=model, found=found)

    def painted(self) -> da.Array:
        """The mask with the bridges drawn."""
        changes = dask.delayed(_merged_labels)(self.found) if self.choices.labels == "merge" else None
        # The mask is read a second time, so that no chunk is held while bridges are being found.
        mask = (
            self.mask if self.model is None else bind(self.mask, self.model if changes is None else changes)
        )
        tiling, reach = self.tiling, self.choices.reach

        def task(tile: Tile) -> tuple[Any, ...]:
            near = List(*(TaskRef((self.found.name, *other)) for other in tiling.near(tile, reach)))
            paint = partial(_paint, tiling.box(tile), self.choices)
            return paint, read(mask, tiling.box(tile)), near, result(changes)

        return tiling.array("paint", task, [mask, self.found, changes], tiling.chunks, mask.dtype)


def _search(plane: Plane, mask: da.Array, image: Any, choices: _Choices) -> _Search:
    tiling, reach = Tiling(mask.shape, TILE), choices.reach
    inputs, model = (mask, as_lazy(image)), None
    if tiling.counts != (1, 1):
        # The model reads windows until it has seen enough, so the arrays are hidden from its task.
        model = dask.delayed(partial(gaps.estimate_model, *inputs, spacing=choices.spacing), name=None)()
        # Otherwise idle threads would read the whole mask into memory meanwhile.
        inputs = tuple(array if array is None else bind(array, model) for array in inputs)

    def task(tile: Tile) -> tuple[Any, ...]:
        propose = partial(_propose, plane, tiling.box(tile), tiling.box(tile, reach), choices)
        return propose, *(read(array, tiling.box(tile, reach)) for array in inputs), result(model)

    ones = tuple((1,) * count for count in tiling.counts)
    return _Search(
        mask, choices, tiling, model, tiling.array("propose", task, [*inputs, model], ones, object)
    )


def _propose(
    plane: Plane, core: Box, window: Box, choices: _Choices, mask: Any, image: Any, model: GapModel | None
) -> np.ndarray:
    proposed = gaps.propose_bridges(
        mask, image, choices.max_gap, model=model, spacing=choices.spacing, labels=choices.labels
    )
    firsts = np.reshape([bridge.curve[0] for bridge in proposed], (-1, 2)) + window.start
    firsts = np.clip(firsts, window.start, window.stop - 1)  # A tip may lie just off the image.
    owned = itertools.compress(proposed, ((firsts >= core.start) & (firsts < core.stop)).all(axis=1))
    block = np.empty((1, 1), object)
    block[0, 0] = [
        replace(bridge.shifted(window.start), plane=plane)
        for bridge in owned
        if bridge.confidence >= choices.min_confidence
    ]
    return block


def _bridges(*blocks: np.ndarray) -> list[Bridge]:
    return [bridge for block in blocks for bridges in block.flat for bridge in bridges]


def _merged_labels(found: np.ndarray) -> dict[int, int]:
    return gaps.merged_labels(_bridges(found))


def _paint(
    core: Box, choices: _Choices, mask: np.ndarray, near: list[np.ndarray], changes: dict[int, int] | None
) -> np.ndarray:
    painted = gaps.draw_bridges(mask, _bridges(*near), spacing=choices.spacing, origin=core.start.tolist())
    return gaps.relabel(painted, changes) if changes else painted


class _LazyBridges(Sequence[Bridge]):
    """A list that is computed when it is first used."""

    def __init__(self, searches: list[_Search]) -> None:
        self._searches = searches

    @cached_property
    def _all(self) -> list[Bridge]:
        planes = dask.compute(*(search.found for search in self._searches))
        key = lambda bridge: (-bridge.confidence, *bridge.ends.ravel())
        return [bridge for found in planes for bridge in sorted(_bridges(found), key=key)]

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._all == list(other)


class LazyRepair(Repair):
    """A `Repair` whose `mask` is a dask array, and whose `bridges` are computed when first used."""

    _source: da.Array
    _searches: list[_Search]

    def __init__(self, source: da.Array, searches: list[_Search]) -> None:
        planes = np.empty(source.shape[:-2], object)
        planes.flat = searches
        super().__init__(_stacked(planes).rechunk(source.chunks), _LazyBridges(searches))
        vars(self).update(_source=source, _searches=searches)

    def persist(self) -> "LazyRepair":
        """Find the bridges now and keep them, so that `mask` and `bridges` do not each search again."""
        (kept,) = dask.persist([(search.model, search.found) for search in self._searches])
        searches = [search.persisted(*parts) for search, parts in zip(self._searches, kept, strict=True)]
        return LazyRepair(self._source, searches)


def _stacked(planes: np.ndarray) -> da.Array:
    if planes.ndim == 0:
        return planes.item().painted()
    return da.stack([_stacked(planes[index, ...]) for index in range(len(planes))])
