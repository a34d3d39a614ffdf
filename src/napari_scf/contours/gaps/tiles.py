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

from ...planes import Plane
from ...tiling import Box, Tile, Tiling, as_lazy, read, result
from .bridge import Bridge
from .draw import draw_bridges, merged_labels, relabel
from .gate import after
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
        return reach(self.max_gap, self.spacing)

    def find(self, mask: Any, image: Any, **extras: Any) -> list[Bridge]:
        """The bridges to draw in one plane."""
        proposed = propose_bridges(
            mask, image, self.max_gap, spacing=self.spacing, labels=self.labels, **extras
        )
        return [bridge for bridge in proposed if bridge.confidence >= self.min_confidence]


@dataclass(frozen=True)
class Search:
    """The bridges of one plane, still to be computed."""

    mask: da.Array
    choices: Choices
    tiling: Tiling
    model: Any  # delayed; None if there is only one tile, which then measures the curves itself
    found: da.Array  # of each tile's list of bridges

    @classmethod
    def of(cls, plane: Plane, mask: da.Array, image: Any, choices: Choices) -> "Search":
        tiling, inputs, model = Tiling(mask.shape, TILE), (mask, as_lazy(image)), None
        if tiling.counts != (1, 1):
            # The model reads windows until it has seen enough, so the arrays are hidden from its task.
            model = dask.delayed(partial(estimate_model, *inputs, spacing=choices.spacing))()
            # Otherwise idle threads would read the whole mask into memory meanwhile.
            inputs = after(model, mask), after(model, inputs[1])

        def task(tile: Tile) -> tuple[Any, ...]:
            window = tiling.box(tile, choices.margin)
            propose = partial(_propose, plane, tiling.box(tile), window, choices)
            return propose, *(read(array, window) for array in inputs), result(model)

        ones = tuple((1,) * count for count in tiling.counts)
        return cls(
            mask, choices, tiling, model, tiling.array("propose", task, [*inputs, model], ones, object)
        )

    def painted(self) -> da.Array:
        """The mask with the bridges drawn."""
        tiling, choices, found = self.tiling, self.choices, self.found
        gate, changes = self.model, None
        if choices.labels == "merge":  # Every bridge is needed first, so painting is a pass of its own.
            gathered = dask.delayed(np.block)(found.to_delayed().tolist())
            found = da.from_delayed(gathered, found.shape, object).rechunk(1)
            gate = changes = dask.delayed(_merged_labels)(gathered)
        # The mask is read a second time, so that no chunk is held while bridges are being found.
        mask = self.mask if self.model is None else after(gate, self.mask)

        def task(tile: Tile) -> tuple[Any, ...]:
            core = tiling.box(tile)
            near = List(*(TaskRef((found.name, *other)) for other in tiling.near(tile, choices.margin)))
            return partial(_paint, core, choices), read(mask, core), near, result(changes)

        return tiling.array("paint", task, [mask, found, changes], tiling.chunks, mask.dtype)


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


def _merged_labels(found: np.ndarray) -> dict[int, int]:
    return merged_labels(bridges_in(found))


def _paint(
    core: Box, choices: Choices, mask: np.ndarray, near: list[np.ndarray], changes: dict[int, int] | None
) -> np.ndarray:
    painted = draw_bridges(mask, bridges_in(*near), spacing=choices.spacing, origin=core.start.tolist())
    return relabel(painted, changes) if changes else painted
