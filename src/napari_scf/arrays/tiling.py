"""Squares or cubes that cover an array, each with a margin, as tasks of a dask graph."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from numpy.typing import ArrayLike

from ..core import checks
from ..core.tasks import Progress
from .chunks import as_lazy

MOST_TILES = 100_000
WORK_SIDES = {2: 2048, 3: 256}  # px, by the number of axes: some millions of pixels, and a multiple of 8
Tile = tuple[int, ...]  # how many tiles lie before it along each axis


@dataclass(frozen=True)
class Box:
    """The pixels from `start` up to `stop`."""

    start: np.ndarray
    stop: np.ndarray

    @property
    def shape(self) -> Any:
        return tuple((self.stop - self.start).tolist())

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Selects the part that lies in `outer`, from the pixels of `outer`."""
        start, stop = np.clip([self.start - outer.start, self.stop - outer.start], 0, outer.shape).tolist()
        return tuple(map(slice, start, stop))


@dataclass(frozen=True)
class Tiling:
    """A plane or a volume of this `shape`, cut into tiles of this `side`."""

    shape: tuple[int, ...]
    side: int

    @classmethod
    def for_work(cls, shape: tuple[int, ...]) -> "Tiling":
        """Tiles large enough to be worth a task, and small enough for many threads."""
        return cls(shape, WORK_SIDES[len(shape)])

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
        return itertools.product(*map(range, self.counts))

    def box(self, tile: Tile, margin: Any = 0) -> Box:
        """A tile and a margin around it, as far as the array goes."""
        start = np.multiply(tile, self.side)
        return Box(np.maximum(start - margin, 0), np.minimum(start + self.side + margin, self.shape))

    def array(
        self, name: str, task: Callable[[Tile], tuple[Any, ...]], needs: list[Any], chunks: Any, dtype: Any
    ) -> da.Array:
        """An array with a block for each tile, in its last axes.

        `task` gives a tile's function and arguments, which may refer to the collections in `needs`.
        """
        name = f"{name}-{uuid.uuid4().hex}"
        keys = {(name, *[0] * (len(chunks) - len(tile)), *tile): tile for tile in self}
        layer: dict[Any, Task] = {key: Task(key, *task(tile)) for key, tile in keys.items()}
        graph = HighLevelGraph.from_collections(name, layer, [need for need in needs if need is not None])
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    def map(self, work: Callable[..., Any], array: Any, margin: ArrayLike, progress: Progress) -> list[Any]:
        """Compute ``work(window, core)`` for each tile. `core` selects the tile from its window."""
        windows, done = Windows(as_lazy(array)), itertools.count(1)

        def task(tile: Tile) -> tuple[Any, ...]:
            window = self.box(tile, np.asarray(margin, int))
            return partial(_boxed, work, self.box(tile).within(window)), windows.read(window)

        chunks = tuple((1,) * count for count in self.counts)
        results = self.array("work", task, [windows.array], chunks, object)

        def report(key: Any, *_: Any) -> None:
            if key[:1] == (results.name,):
                progress(next(done) / results.size)

        with Callback(posttask=report):
            return list(results.compute(optimize_graph=False).flat)

    def joined(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """One array from a block for each tile."""
        grid = np.fromiter(blocks, object).reshape(self.counts)
        return np.block(grid.tolist())


def _boxed(work: Callable[..., Any], core: tuple[slice, ...], window: np.ndarray) -> np.ndarray:
    return np.fromiter([work(window, core)], object).reshape((1,) * len(core))


@dataclass(frozen=True)
class Windows:
    """Makes tasks that read boxes of an optional dask array, from the axis `first` on. Others stay whole."""

    array: da.Array | None
    first: int = 0

    def read(self, box: Box) -> Task | None:
        """A task for a graph that also holds `array`."""
        if self.array is None:
            return None
        whole = Box(np.zeros(self.array.ndim, int), np.array(self.array.shape))
        axes = slice(self.first, self.first + len(box.start))
        whole.start[axes], whole.stop[axes] = box.start, box.stop
        spans = [
            range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop))
            for edges, start, stop in zip(self._edges, whole.start, whole.stop, strict=True)
        ]
        starts = np.array(list(itertools.product(*map(np.take, self._edges, spans))))
        chunks = List(*(TaskRef((self.array.name, *block)) for block in itertools.product(*spans)))
        return Task(None, partial(_assemble, whole, starts), chunks)

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        return [np.cumsum((0, *sizes)) for sizes in getattr(self.array, "chunks", ())]


def _assemble(box: Box, starts: np.ndarray, chunks: list[np.ndarray]) -> np.ndarray:
    pixels = np.empty(box.shape, chunks[0].dtype)
    for start, chunk in zip(starts, chunks, strict=True):
        part = Box(start, start + chunk.shape)
        pixels[part.within(box)] = chunk[box.within(part)]
    return pixels


def result(delayed: Any) -> TaskRef | None:
    """Stands for an optional delayed value among a task's arguments."""
    return None if delayed is None else TaskRef(delayed.key)
