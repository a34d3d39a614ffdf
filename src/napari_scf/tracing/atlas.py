"""A picture or a mask as the networks see it, a tile at a time and only where a trace needs it."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_gradient_magnitude

from ..evidence.channels import INPUTS, ORIENTATIONS, channels
from ..evidence.grid import Box, within
from ..evidence.network import CurveEvidence
from ..evidence.pictures import Picture, known_cells
from .routes import BLOCK, Terrain, crests

# Cells along a tile, and around it. Both suit the networks' strides, and a tile holds whole blocks.
TILES = {2: (192, 32), 3: (72, 8)}
_KEPT = 128  # tiles; about 100 MB of planes, or 600 MB of volumes
_BLOT, _RIDGE, _WEAK_EDGE = 0.3, 0.6, 0.3  # the evidence that each is worth
_RIDGE_BLURS = 1.2, 2.5  # cells; the difference of these Gaussians matches a thin line
_FAINT_RIDGE = 0.25  # that difference, in the overall contrast, for a line of about a fifth of a strong one
_EDGE_BLUR = 1.5  # px; it gives a step's gradient the width of a line that the networks see well
_COARSE = 3  # times that blur, at which an object's outline still shows and a texture's edges do not
_CHROMA = 3  # Hues differ about this much less than brightness does, and shading does not change them.


class Atlas:
    """The evidence of a `Picture` on its grid. With `is_mask`, its pixels are a mask with gaps."""

    def __init__(self, picture: Picture, is_mask: bool) -> None:
        self.picture, self.grid, self._is_mask = picture, picture.grid, is_mask
        self._tile = lru_cache(_KEPT)(self._see)

    def window(self, cells: np.ndarray, margin: float, step: int = 2 * BLOCK) -> Box:
        """A box around some cells, whose sides lie at multiples of `step`, or just beyond the image."""
        box = np.array([(cells.min(axis=0) - margin) // step, (cells.max(axis=0) + margin) // step + 1], int)
        whole = np.array([self.grid.whole[0] // (2 * BLOCK), -(-self.grid.whole[1] // (2 * BLOCK))])
        return np.clip(box * step, *(whole * 2 * BLOCK))

    def terrain(self, window: Box) -> Terrain:
        """The evidence in a `window`."""
        shape, side = window[1] - window[0], TILES[len(window[0])][0]
        maps = np.empty((3, *shape), np.float32)
        orientations = np.empty((*shape // 2, ORIENTATIONS) if len(shape) == 2 else (0, 0, 0), np.float32)
        nodes = np.empty((*shape // BLOCK, len(shape)), np.float32)
        for index in itertools.product(*map(range, window[0] // side, -(-window[1] // side))):
            box, tile = (np.array(index) + [[0], [1]]) * side, self._tile(index)
            for whole, part in zip(maps, (tile.seen, tile.centre, tile.brightness), strict=True):
                whole[within(box, window)] = part[within(window, box)]
            if orientations.size:
                orientations[within(box // 2, window // 2)] = tile.orientations[within(window // 2, box // 2)]
            places = tile.nodes[within(window // BLOCK, box // BLOCK)]
            nodes[within(box // BLOCK, window // BLOCK)] = places + np.float32(box[0] - window[0])
        return Terrain(maps[0], maps[1], maps[2], orientations, nodes)

    def _see(self, index: tuple[int, ...]) -> Terrain:
        side, margin = TILES[len(index)]
        box = (np.array(index) + [[0], [1]]) * side
        window = self.grid.window(box, margin)
        if self._is_mask:
            known = known_cells(self.grid, window, self.picture.hidden)
            inputs = channels(known, self.grid.read(self.picture.pixels, window), None)
        else:
            inputs = self.picture.inputs(window)
        evidence = CurveEvidence.of(inputs)
        seen, contrast = evidence.centre, inputs[INPUTS.index("overall contrast")]
        centre = seen
        if isinstance(self.picture.pixels, EdgeStrength):  # Textures have edges too, but weaker ones.
            centre = seen * (_WEAK_EDGE + (1 - _WEAK_EDGE) * contrast.clip(0, 1))
        elif len(index) == 2:  # In a volume, curves seldom hide each other.
            centre = np.maximum(seen, _hints(contrast, evidence.body))
        centre = _cut_out(centre * self.grid.inside(window), window, box + [[-1], [1]])
        orientations = np.empty(0)
        if len(index) == 2:
            orientations = _cut_out(np.moveaxis(evidence.orientations, 0, -1), window // 2, box // 2)
        brightness = inputs[INPUTS.index("mask")] if self._is_mask else np.sinh(2 * contrast)  # uncompressed
        seen, brightness = _cut_out(seen, window, box), _cut_out(brightness, window, box)
        return Terrain(seen, centre[(slice(1, -1),) * len(index)], brightness, orientations, crests(centre))


def _hints(contrast: np.ndarray, body: np.ndarray) -> np.ndarray:
    """The user says that a curve is here. So where the network sees none, a blot or a faint ridge will do."""
    fine, broad = (gaussian_filter(contrast, blur, truncate=2.5) for blur in _RIDGE_BLURS)
    ridges = np.clip((fine - broad) / _FAINT_RIDGE, 0, 1) ** 2 * (1 - body)  # Or a wide curve's rims would.
    return np.maximum(_BLOT * fine.clip(0, 1), _RIDGE * ridges)


def _cut_out(values: np.ndarray, window: Box, box: Box) -> np.ndarray:
    """A box of the values in a window, with zeros beyond it."""
    part = np.zeros((*box[1] - box[0], *values.shape[len(box[0]) :]), np.float32)
    part[within(window, box)] = values[within(box, window)]
    return part


@dataclass(frozen=True)
class EdgeStrength:
    """A picture's edges as bright lines. Like a lazy array, it computes just the box that is asked for."""

    pixels: Any
    aspect: np.ndarray

    def __getitem__(self, spans: tuple[slice, ...]) -> np.ndarray:
        box = np.array([(span.start, span.stop) for span in spans]).T
        rim = int(4 * _EDGE_BLUR * _COARSE) + 1
        wider = np.clip(box + [[-rim], [rim]], 0, self.pixels.shape[: len(spans)])
        values = np.asarray(self.pixels[tuple(map(slice, *wider.tolist()))], float)
        values = values.reshape(*wider[1] - wider[0], -1)
        grey = values.mean(axis=-1, keepdims=True)
        planes = np.moveaxis(grey + _CHROMA * (values - grey), -1, 0)
        fine, coarse = (
            np.linalg.norm([gaussian_gradient_magnitude(plane, blur) for plane in planes], axis=0)
            for blur in np.outer([1, _COARSE], _EDGE_BLUR / self.aspect).clip(0.5)
        )
        return np.sqrt(fine * coarse)[within(box, wider)]
