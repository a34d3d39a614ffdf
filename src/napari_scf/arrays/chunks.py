"""Chunked arrays as dask arrays, and windows of them."""

import itertools
import math
from collections import Counter
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from ..core import checks
from .stacks import grey_shape, has_colours, is_chunked
from .tiling import Box

MOST_CHUNKS = 1_000_000
_CHUNK = 1024  # px; smaller tasks cost more than their work


def as_lazy(array: Any) -> Any:
    """An optional picture as a dask array, with its colours in one chunk."""
    if array is None:
        return None
    lazy = array if isinstance(array, da.Array) else _in_chunks(array)
    return lazy.rechunk({-1: -1}) if has_colours(lazy.shape) else lazy


def _in_chunks(array: Any) -> da.Array:
    """A dask array that reads whole chunks of the array's own, several at a time if they are small."""
    shape = grey_shape(array.shape)
    *planes, rows, cols = (array.chunks if is_chunked(array) else [1] * len(shape))[: len(shape)]
    chunks = (*planes, *(size * max(_CHUNK // size, 1) for size in (rows, cols)), *array.shape[len(shape) :])
    if math.prod(-(-size // chunk) for size, chunk in zip(array.shape, chunks, strict=True)) > MOST_CHUNKS:
        raise checks.TooLargeError(f"shape {array.shape} makes more than {MOST_CHUNKS:,} chunks. Crop it.")
    needed = 2 * math.prod(map(min, chunks, array.shape)) * array.dtype.itemsize
    checks.require_memory(needed, "Reading one chunk or strip", "Save the image in smaller tiles.")
    # Unnamed, because naming reads all of a NumPy array.
    return da.from_array(array, chunks, name=False, meta=np.empty(0, array.dtype))


class Windows:
    """Makes tasks that read boxes of an optional plane from `as_lazy`.

    Each task computes the chunks that it needs by itself, and then drops them. Were they tasks of
    their own, idle threads would run ahead and fill the memory with them. Only what most chunks
    depend on, such as the mean in ``image > image.mean()``, is left to the graph, to be done once.
    """

    def __init__(self, array: da.Array | None) -> None:
        self.array = array
        if array is not None:
            with dask.config.set({"optimization.fuse.active": True}):  # so that all tasks are GraphNodes
                nodes = array.__dask_optimize__(array.dask, array.__dask_keys__())
            uses = Counter(need for node in nodes.values() for need in node.dependencies)
            few = max(array.npartitions / 2, 1)
            self._own = {
                key: node
                for key, node in nodes.items()
                if uses[key] <= few and not isinstance(node, DataNode)
            }
            self._edges = [np.cumsum((0, *sizes)) for sizes in array.chunks[:2]]

    def read(self, box: Box) -> Task | None:
        """A task for a graph that also holds `array`."""
        if self.array is None:
            return None
        spans = (
            range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop))
            for edges, start, stop in zip(self._edges, box.start, box.stop, strict=True)
        )
        colours = (0,) * (self.array.ndim - 2)
        starts = {
            (self.array.name, down, across, *colours): np.array(
                [self._edges[0][down], self._edges[1][across]]
            )
            for down, across in itertools.product(*spans)
        }
        own, shared, wanted = {}, set(), list(starts)
        while wanted:
            if (key := wanted.pop()) not in self._own:
                shared.add(key)
            elif key not in own:
                own[key] = self._own[key]
                wanted += own[key].dependencies
        return Task(None, partial(_assemble, box, starts, own, list(shared)), *map(TaskRef, shared))


def _assemble(
    box: Box, starts: dict[Any, np.ndarray], own: dict[Any, Any], shared: list[Any], *values: Any
) -> np.ndarray:
    graph = own | {key: DataNode(key, value) for key, value in zip(shared, values, strict=True)}
    chunks = dask.get(graph, list(starts), callbacks=())
    pixels = np.empty((*box.shape, *chunks[0].shape[2:]), chunks[0].dtype)
    for start, chunk in zip(starts.values(), chunks, strict=True):
        part = Box(start, start + chunk.shape[:2])
        pixels[part.within(box)] = chunk[box.within(part)]
    return pixels
