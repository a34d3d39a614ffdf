"""The grid on which the networks work: square cells, so large that the curves are a few cells wide."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .channels import STRIDE

# Cells along a block, and around it. A network sees little beyond that margin.
BLOCKS = {2: (768, 48), 3: (160, 16)}
_SLAB = 2**25  # pixels that are read at a time

Box = np.ndarray  # (2, axes): the first cell, and the one after the last


@dataclass(frozen=True)
class Grid:
    """Cells of `zoom` pixels of the finest axis, laid over an image.

    Cell 0 starts where the pixel `anchor` starts. An anchor that moves and flips with the image makes
    the result move and flip with it too. So does a `lean`, whose signs decide ties.
    """

    shape: tuple[int, ...]
    aspect: np.ndarray
    zoom: float
    anchor: np.ndarray
    lean: np.ndarray | float = 1

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Points in pixels of the finest axis, as fractional indices of cells."""
        return (points - (self.anchor - 0.5) * self.aspect) / self.zoom - 0.5

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The cell at each point."""
        return np.floor(self.cells(points) + 0.5 + 1e-6 * self.lean).astype(np.int32)

    def points(self, cells: np.ndarray) -> np.ndarray:
        """The inverse of `cells`."""
        return (cells + 0.5) * self.zoom + (self.anchor - 0.5) * self.aspect

    @cached_property
    def whole(self) -> Box:
        """The cells that hold some of the image."""
        edges = self.cells((np.outer([0, 1], self.shape) - 0.5) * self.aspect) + 0.5
        return np.array([np.floor(edges[0] + 1e-6), np.ceil(edges[1] - 1e-6)], int)

    def blocks(self, box: Box) -> Iterator[Box]:
        """The parts of a box that are run one at a time. They are the same however the image is stored."""
        side, spans = BLOCKS[len(self.shape)][0], []
        for start, stop in box.T:
            cuts = np.arange((start + side // 2) // side, (stop - 1 + side // 2) // side) * side + side // 2
            spans.append(list(itertools.pairwise([start, *cuts, stop])))
        return (np.transpose(block) for block in itertools.product(*spans))

    def window(self, box: Box, margin: int | None = None) -> Box:
        """What a network must read to give a box: that and its margin, in whole strides."""
        stride, margin = STRIDE[len(self.shape)], BLOCKS[len(self.shape)][1] if margin is None else margin
        start, stop = np.clip(box + [[-margin], [margin]], *self.whole)
        return np.array([start // stride, -(-stop // stride)]) * stride

    def read(self, array: Any, box: Box, binary: bool = False) -> np.ndarray:
        """The mean of an array in each cell of a box, or with `binary` the share that is not 0.

        Coarser pixels are interpolated. Beyond the image, its border goes on. A last axis of colours stays.
        """
        spans, shares = zip(
            *(self._shares(axis, *box[:, axis]) for axis in range(len(self.shape))), strict=True
        )
        thickness, parts = max(_SLAB // int(np.prod([share.shape[1] for share in shares[1:]])), 1), []
        for start in range(spans[0].start, spans[0].stop, thickness):
            values = np.asarray(array[slice(start, min(start + thickness, spans[0].stop)), *spans[1:]])
            values = values != 0 if binary else values
            values = values.astype(np.result_type(values.dtype, np.float32))
            for axis in range(1, len(shares)):
                values = _along(shares[axis], values, axis)
            parts.append(values)
        return _along(shares[0], np.concatenate(parts), 0)

    def inside(self, box: Box) -> np.ndarray:
        """Which cells of a box hold some of the image."""
        inside = np.zeros(box[1] - box[0], bool)
        inside[within(self.whole, box)] = True
        return inside

    def write(self, values: np.ndarray) -> np.ndarray:
        """Values on the `whole` grid, on the image's own pixels."""
        for axis, (size, step) in enumerate(zip(self.shape, self.aspect / self.zoom, strict=True)):
            middles = (np.arange(size) - self.anchor[axis] + 0.5) * step - 0.5 - self.whole[0, axis]
            values = _along(_overlaps(middles, step, values.shape[axis]), values, axis)
        return values

    def _shares(self, axis: int, start: int, stop: int) -> tuple[slice, csr_array]:
        """The pixels that some cells along an axis draw on, and the share of each pixel in each cell."""
        step = self.zoom / self.aspect[axis]
        shares = _overlaps(
            (np.arange(start, stop) + 0.5) * step + self.anchor[axis] - 0.5, step, self.shape[axis]
        )
        span = slice(int(shares.indices.min()), int(shares.indices.max()) + 1)
        return span, shares[:, span]


def within(box: Box, outer: Box) -> tuple[slice, ...]:
    """Selects the part of a box that lies in `outer`, from the cells of `outer`."""
    return tuple(map(slice, *(np.clip(box, *outer) - outer[0]).tolist()))


def _overlaps(middles: np.ndarray, width: float, size: int) -> csr_array:
    """For intervals on a row of pixels, each pixel's share. At a width of 1, that is linear interpolation."""
    width = max(width, 1)
    pixels = np.floor(middles - width / 2 + 0.5)[:, None] + np.arange(np.ceil(width) + 1)
    shares = np.diff(
        np.clip(np.stack([pixels - 0.5, pixels + 0.5]) - middles[:, None], -width / 2, width / 2), axis=0
    )[0]
    rows, ranks = np.nonzero(shares > 1e-9)
    columns = pixels[rows, ranks].clip(0, size - 1).astype(int)
    return csr_array((shares[rows, ranks] / width, (rows, columns)), (len(middles), size))


def _along(shares: csr_array, values: np.ndarray, axis: int) -> np.ndarray:
    if shares.nnz == shares.shape[0]:  # Each takes one whole value.
        return values.take(shares.indices, axis)
    moved = np.moveaxis(values, axis, 0)
    return np.moveaxis(
        (shares.astype(values.dtype) @ moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:]), 0, axis
    )
