"""Squares that cover a plane, each with a margin, as tasks of a dask graph."""

import itertools
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from . import checks
from .stacks import grey_shape, has_colours

MOST_TILES = 100_000
MOST_CHUNKS = 1_000_000
_CHUNK = 1024  # px; smaller tasks cost more than their work
Tile = tuple[int, int]  # how many tiles lie above it, and to its left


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
        layer = {key: Task(key, *task(tile)) for key, tile in keys.items()}
        graph = HighLevelGraph.from_collections(name, layer, [need for need in needs if need is not None])
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def read(array: da.Array | None, box: Box) -> Task | None:
    """A task that reads a box of an optional array, whose colours, if any, are in one chunk."""
    if array is None:
        return None
    edges = [np.cumsum((0, *sizes)) for sizes in array.chunks[:2]]
    spans = (
        range(np.searchsorted(edge, start, "right") - 1, np.searchsorted(edge, stop))
        for edge, start, stop in zip(edges, box.start, box.stop, strict=True)
    )
    blocks = list(itertools.product(*spans))
    starts = [np.array([edges[0][down], edges[1][across]]) for down, across in blocks]
    chunks = List(*(TaskRef((array.name, *block, *[0] * (array.ndim - 2))) for block in blocks))
    return Task(None, partial(_assemble, box, starts), chunks)


def result(delayed: Any) -> TaskRef | None:
    """Stands for an optional delayed value among a task's arguments."""
    return None if delayed is None else TaskRef(delayed.key)


def as_lazy(array: Any) -> Any:
    """An optional picture as a dask array, with its colours in one chunk."""
    if array is None:
        return None
    lazy = array if isinstance(array, da.Array) else in_chunks(array, getattr(array, "chunks", None))
    return lazy.rechunk({-1: -1}) if has_colours(lazy.shape) else lazy


def in_chunks(array: Any, stored: Sequence[int] | None) -> da.Array:
    """A dask array that reads whole `stored` chunks, several at a time if they are small."""
    shape = grey_shape(array.shape)
    *planes, rows, cols = (stored or [1] * len(shape))[: len(shape)]
    chunks = (*planes, *(size * max(_CHUNK // size, 1) for size in (rows, cols)), *array.shape[len(shape) :])
    if math.prod(-(-size // chunk) for size, chunk in zip(array.shape, chunks, strict=True)) > MOST_CHUNKS:
        raise checks.TooLargeError(f"shape {array.shape} makes more than {MOST_CHUNKS:,} chunks. Crop it.")
    needed = 2 * math.prod(map(min, chunks, array.shape)) * array.dtype.itemsize
    checks.require_memory(needed, "Reading one chunk or strip", "Save the image in smaller tiles.")
    # Unnamed, because naming reads all of a NumPy array.
    return da.from_array(array, chunks, name=False, meta=np.empty(0, array.dtype))


def _assemble(box: Box, starts: list[np.ndarray], chunks: list[np.ndarray]) -> np.ndarray:
    pixels = np.empty((*box.shape, *chunks[0].shape[2:]), chunks[0].dtype)
    for start, chunk in zip(starts, chunks, strict=True):
        part = Box(start, start + chunk.shape[:2])
        pixels[part.within(box)] = chunk[box.within(part)]
    return pixels
