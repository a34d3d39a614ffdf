"""A figure or table of a paper, and the ways to draw its panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.angles import plane_angles, to_steps
from ..core.keypoints import Keypoints
from .arrows import LENGTH, log_lengths


@dataclass(frozen=True)
class Exhibit:
    """`content` is a figure, or the rows of a table with its header first."""

    name: str
    caption: str
    content: Figure | list[list[str]]


def panels(*titles: str, size: float = 3.4) -> tuple[Figure, Sequence[Axes]]:
    """A row of square panels, each `size` inches wide."""
    figure = Figure((size * len(titles), size + 0.3), layout="constrained")
    axes = figure.subplots(1, len(titles), squeeze=False)[0]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=10)
        panel.tick_params(labelsize=8)
    return figure, list(axes)


def draw_picture(panel: Axes, picture: np.ndarray, white: float) -> None:
    """A (row, col) picture in grey, clipped above at `white`."""
    panel.imshow(picture, cmap="gray", vmin=0, vmax=white, interpolation="nearest")
    panel.set(xticks=[], yticks=[])


def draw_arrows(panel: Axes, volume: np.ndarray, shown: np.ndarray, cell: int, colour: str) -> None:
    """An arrow for each state that is `shown`, from the middle of its cell of `cell` pixels."""
    planes, *cells = np.nonzero(shown)
    rows, cols = np.multiply(cells, cell) + (cell - 1) / 2
    lengths = log_lengths(volume[shown] / volume.max(), length=LENGTH * cell)
    down, right = lengths * to_steps(plane_angles(len(volume))[planes]).T
    style: dict[str, Any] = {
        "width": 0.002,
        "headwidth": 4,
        "headlength": 4,
        "headaxislength": 4,
        "minlength": 0,
    }
    panel.quiver(cols, rows, right, down, angles="xy", scale_units="xy", scale=1, color=colour, **style)


def draw_keypoints(panel: Axes, keypoints: Keypoints, size: int) -> None:
    """Mark the keypoints, on axes that count x and y from 1, with y upward, as Hu's do."""
    panel.plot(*keypoints.positions.T[::-1], "o", color="tab:red", markersize=3)
    ticks = np.linspace(0, size, 5, dtype=int)[1:]
    panel.set_xticks(ticks - 1, map(str, ticks))
    panel.set_yticks(size - ticks, map(str, ticks))
    panel.set(xlim=(-1.5, size + 0.5), ylim=(size + 0.5, -1.5), aspect="equal")
