"""The dask graph that closes the gaps in one plane.

A bridge depends only on the model and on the pixels within `reach` of its first end. So each tile
proposes bridges with that margin and the whole plane's model, and keeps those that start in it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.task_spec import List, TaskRef

from ..arrays.chunks import Windows, as_lazy
from ..arrays.planes import Plane
from ..arrays.tiling import Box, Tile, Tiling, result
from ..contours.bridge import Bridge
from .draw import draw_bridges, merged_labels, relabel
from .model import GapModel, estimate_model
from .propose import propose_bridges, reach

TILE = 4096  # px


@dataclass(frozen=True)
class Choices:
    """The checked arguments of `close_gaps`."""

    max_gap: float
    min_confidence: float
    spacing: np.ndarray
    labels: str

    @property
    def margin(self) -> int:
        return reach(self.max_gap)

    def find(self, mask: Any, image: Any, **extras: Any) -> list[Bridge]:
        """The bridges to draw in one plane."""
        proposed = propose_bridges(
            mask, image, self.max_gap, spacing=self.spacing, labels=self.labels, **extras
        )
        return [bridge for bridge in proposed if bridge.confidence >= self.min_confidence]


@dataclass(frozen=True)
class Search:
    """The bridges of one plane, still to be computed."""

    mask: Windows
    choices: Choices
    tiling: Tiling
    found: da.Array  # of each tile's list of bridges

    @classmethod
    def of(cls, plane: Plane, mask: da.Array, image: Any, choices: Choices) -> "Search":
        tiling, image, model = Tiling(mask.shape, TILE), as_lazy(image), None
        masks, images = Windows(mask), Windows(image)
        if tiling.counts != (1, 1):  # A single tile measures the curves itself.
            # The model reads windows until it has seen enough, so the arrays are hidden from its task.
            model = dask.delayed(partial(estimate_model, mask, image, spacing=choices.spacing))()

        def task(tile: Tile) -> tuple[Any, ...]:
            window = tiling.box(tile, choices.margin)
            propose = partial(_propose, plane, tiling.box(tile), window, choices)
            return propose, masks.read(window), images.read(window), result(model)

        ones = tuple((1,) * count for count in tiling.counts)
        return cls(masks, choices, tiling, tiling.array("propose", task, [mask, image, model], ones, object))

    def painted(self, dtype: np.dtype) -> da.Array:
        """The mask with the bridges drawn."""
        tiling, choices, changes = self.tiling, self.choices, None
        if choices.labels == "merge":  # Not optimised, which would rename the tasks and so run them twice.
            changes = dask.delayed(_merged_labels)(*self.found.to_delayed(optimize_graph=False).flat)

        def task(tile: Tile) -> tuple[Any, ...]:
            core = tiling.box(tile)
            near = List(*(TaskRef((self.found.name, *other)) for other in tiling.near(tile, choices.margin)))
            return partial(_paint, core, choices), self.mask.read(core), near, result(changes)

        return tiling.array("paint", task, [self.mask.array, self.found, changes], tiling.chunks, dtype)


def bridges_in(*blocks: np.ndarray) -> list[Bridge]:
    """The bridges in computed parts of `Search.found`."""
    return [bridge for block in blocks for bridges in block.flat for bridge in bridges]


def _propose(
    plane: Plane, core: Box, window: Box, choices: Choices, mask: Any, image: Any, model: GapModel | None
) -> np.ndarray:
    found = [bridge.shifted(window.start) for bridge in choices.find(mask, image, model=model)]
    firsts = np.reshape([bridge.curve[0] for bridge in found], (-1, 2))
    firsts = np.clip(firsts, window.start, window.stop - 1)  # A tip may lie just off the image.
    owned = np.flatnonzero(((firsts >= core.start) & (firsts < core.stop)).all(axis=1))
    block = np.empty((1, 1), object)
    block[0, 0] = [replace(found[index], plane=plane) for index in owned]
    return block


def _merged_labels(*blocks: np.ndarray) -> dict[int, int]:
    return merged_labels(bridges_in(*blocks))


def _paint(
    core: Box, choices: Choices, mask: np.ndarray, near: list[np.ndarray], changes: dict[int, int] | None
) -> np.ndarray:
    painted = draw_bridges(mask, bridges_in(*near), spacing=choices.spacing, origin=core.start.tolist())
    return relabel(painted, changes) if changes else painted
