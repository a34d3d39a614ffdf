"""Squares that cover a plane, each with a margin, as tasks of a dask graph."""

import itertools
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from ..core import checks

MOST_TILES = 100_000
Tile = tuple[int, ...]  # how many tiles lie above it, and to its left


@dataclass(frozen=True)
class Box:
    """The pixels from `start` up to `stop`, both (row, col)."""

    start: np.ndarray
    stop: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = (self.stop - self.start).tolist()
        return rows, cols

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Selects the part that lies in `outer`, from the pixels of `outer`."""
        start, stop = np.clip([self.start - outer.start, self.stop - outer.start], 0, outer.shape).tolist()
        return tuple(map(slice, start, stop))


@dataclass(frozen=True)
class Tiling:
    """A plane of this `shape`, cut into squares of this `side`."""

    shape: tuple[int, int]
    side: int

    def __post_init__(self) -> None:
        if np.prod(self.counts, dtype=float) > MOST_TILES:
            raise checks.TooLargeError(
                f"shape {self.shape} makes more than {MOST_TILES:,} tiles of {self.side} px. "
                "Use a larger tile or a smaller shape."
            )

    @cached_property
    def counts(self) -> tuple[int, ...]:
        return tuple(-(-size // self.side) for size in self.shape)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        return da.core.normalize_chunks(self.side, self.shape)

    def __iter__(self) -> Iterator[Tile]:
        return itertools.product(range(self.counts[0]), range(self.counts[1]))

    def box(self, tile: Tile, margin: int = 0) -> Box:
        """A tile and a margin around it, as far as the plane goes."""
        start = np.multiply(tile, self.side)
        return Box(np.maximum(start - margin, 0), np.minimum(start + self.side + margin, self.shape))

    def near(self, tile: Tile, margin: int) -> list[Tile]:
        """The tiles that meet this one or its margin."""
        box = self.box(tile, margin)
        return list(itertools.product(*map(range, box.start // self.side, -(-box.stop // self.side))))

    def array(
        self, name: str, task: Callable[[Tile], tuple[Any, ...]], needs: list[Any], chunks: Any, dtype: Any
    ) -> da.Array:
        """An array with a block for each tile, in its last two axes.

        `task` gives a tile's function and arguments, which may refer to the collections in `needs`.
        """
        name = f"{name}-{uuid.uuid4().hex}"
        keys = {(name, *[0] * (len(chunks) - 2), *tile): tile for tile in self}
        layer: dict[Any, Task] = {key: Task(key, *task(tile)) for key, tile in keys.items()}
        graph = HighLevelGraph.from_collections(name, layer, [need for need in needs if need is not None])
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def result(delayed: Any) -> TaskRef | None:
    """Stands for an optional delayed value among a task's arguments."""
    return None if delayed is None else TaskRef(delayed.key)
