"""The picture or probability map, as evidence of where curves run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...angles import plane_angles, to_steps
from ...detect.images import to_grey
from .canvas import Canvas
from .ends import P

RING = 18  # px within which the background is read
_AROUND = (to_steps(plane_angles(16))[:, None] * np.linspace(RING / 3, RING, 3)[:, None]).reshape(-1, 2)


@dataclass(frozen=True)
class Shading:
    """How curves show in an image.

    `contrast` is their brightness above the background, negative for dark curves. `noise` is the
    background's spread, as a share of that.
    """

    contrast: float
    noise: float


def brightness(image: Any) -> np.ndarray:
    """One grey plane. Alpha is left out, because blending it would depend on the whole image."""
    colours = np.asarray(image)
    if colours.ndim == 3:
        colours = colours[..., : 3 if colours.shape[2] >= 3 else 1]
    return np.ascontiguousarray(to_grey(colours))


def background(canvas: Canvas, grey: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of the image off the mask around each position, and its interquartile range."""
    ring = np.broadcast_to(_AROUND, (len(positions), *_AROUND.shape))
    values, covered = canvas.read(grey, positions, ring), canvas.covers(positions, ring)
    covered &= ~covered.all(axis=1, keepdims=True)
    ordered = np.sort(np.where(covered, np.inf, values), axis=1)
    ranks = (~covered).sum(axis=1, keepdims=True) * np.arange(1, 4) // 4
    low, middle, high = np.take_along_axis(ordered, ranks, axis=1).T
    return middle, high - low


@dataclass(frozen=True)
class Guide:
    """An image beside its mask."""

    canvas: Canvas
    grey: np.ndarray
    shading: Shading

    def floors(self, positions: np.ndarray) -> np.ndarray:
        """The background's level at each position, so that uneven lighting does not count."""
        return background(self.canvas, self.grey, positions)[0]

    def evidence(self, positions: np.ndarray, floors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Log odds of a curve at the offsets, (n, ..., 2), from each position. A noisy image gives little."""
        levels = (self.canvas.read(self.grey, positions, offsets).T - floors).T / self.shading.contrast
        noise = P.get("nk", 1.0) * self.shading.noise + P.get("n0", 0.03)
        return np.log((np.clip(levels, 0, P.get("top", 1.0)) + noise) / (P.get("mid", 0.2) + noise))

    def steer(self, starts: np.ndarray, paths: np.ndarray, lengths: np.ndarray, sigma2: float) -> np.ndarray:
        """Bend each path as far towards the evidence as the walk allows."""
        t = np.linspace(0, 1, paths.shape[1])
        bow, wave = (grid.ravel() for grid in np.meshgrid(np.arange(-5, 6), np.arange(-3, 4)))
        shapes = bow[:, None] * np.sin(np.pi * t) + wave[:, None] * np.sin(2 * np.pi * t)
        lanes = np.round(shapes).astype(int)
        widest = np.abs(lanes).max()
        lane = np.clip(lengths / 25, 0.4, None)
        sideways = normals(paths) * lane[:, None, None]
        ribbon = paths[:, :, None] + sideways[:, :, None] * np.arange(-widest, widest + 1)[:, None]
        evidence = self.evidence(starts, self.floors(starts), ribbon)
        gain = sum(evidence[:, station, lanes[:, station] + widest] for station in range(len(t))) / len(t)
        freedom = (sigma2 + P["floor"]) * lengths**3 / 50 + 0.5
        bending = (bow**2 + 8 * wave**2) * (lane**2 / freedom)[:, None] / 2
        best = np.round(P.get("gain", 0.5) * lengths[:, None] * gain - bending, 6).argmax(axis=1)
        return paths + sideways * shapes[best][..., None], bending[np.arange(len(best)), best]


def normals(paths: np.ndarray) -> np.ndarray:
    """Unit vectors across the paths, at each of their points."""
    tangents = np.gradient(paths, axis=1)
    return tangents[..., ::-1] * (-1, 1) / np.maximum(np.hypot(tangents[..., :1], tangents[..., 1:]), 1e-9)
