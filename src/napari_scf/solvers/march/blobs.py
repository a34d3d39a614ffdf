"""Keypoints as separable Gaussian blobs, laid out for the sweeps."""

import math
from typing import NamedTuple

import numpy as np

from ...core.keypoints import States
from ..common.blobs import REACH, profile
from ..method import Problem
from .headings import along, first_heading
from .kernel import kernel
from .lanes import LANES, load, store
from .memory import PAD

CELL = 16  # pixels of a line whose blobs are looked up together
MANY = 5000  # blobs that fill the processor's cache


class Blobs(NamedTuple):
    """One sector's. Each starts at a line, a pixel and a heading, and has a profile along each."""

    order: np.ndarray  # the blobs that touch the sector, by their first line and then their first pixel
    cells: np.ndarray  # over (first line, first pixel // CELL), where in `order` those blobs start
    places: np.ndarray
    first_pixels: np.ndarray
    first_headings: np.ndarray  # counted from the fan's first
    by_line: np.ndarray  # This and the next have LANES zeros between one blob and the next.
    by_pixel: np.ndarray
    by_heading: np.ndarray
    size: int  # lines or pixels in a blob


def blob_radius(problem: Problem) -> int:
    """Pixels from the one nearest to a keypoint to the last that its blob touches."""
    return min(max(math.ceil(REACH * problem.position_sd), 1 + (problem.position_sd > 0)), max(problem.shape))


def lay_out(states: States, problem: Problem, headings: int) -> list[Blobs]:
    """The blobs of each of the four sectors."""
    if len(states) > MANY:  # Neighbours on the image are stamped together, so keep them together in memory.
        states = states[np.lexsort((states.positions // CELL).T)]
    centres, sd = states.angles * (headings / 360), min(problem.angle_sd, 360) * headings / 360
    reach = max(math.ceil(REACH * sd), 2)
    heading = centres.round().astype(np.int64) - reach
    shares = profile((heading - centres)[:, None] + np.arange(2 * reach + 1), sd)
    by_heading = (shares * states.weights[:, None]).astype(np.float32)

    radius, positions = blob_radius(problem), states.positions.T
    size = min(2 * radius + 1, max(problem.shape))
    last = np.maximum(np.subtract(problem.shape, size), 0)[:, None]
    corners = np.minimum(np.maximum(positions.round() - radius, 0), last).astype(np.int64, order="C")
    sides = np.zeros((2, len(states) + 1, LANES + size), np.float32)
    sides[:, :-1, LANES:] = profile((corners - positions)[..., None] + np.arange(size), problem.position_sd)

    sectors = []
    for quarter in range(4):
        axis, first = along(quarter), (heading - first_heading(headings, quarter)) % headings
        used = ((first < headings // 3) | (first + 2 * reach > headings)).nonzero()[0]
        lines, across = problem.shape[axis], problem.shape[1 - axis] // CELL + 2
        cell = (corners[axis] * across + corners[1 - axis] // CELL)[used]
        cells = np.bincount(cell + 1, minlength=lines * across).cumsum().reshape(lines, across)
        index = used[cell.argsort(kind="stable")], cells, states.places, corners[1 - axis], first
        sectors.append(Blobs(*index, sides[axis], sides[1 - axis], by_heading, size))
    return sectors


@kernel
def stamp(blobs: Blobs, line: int, start: int, size: int, without: int, out: np.ndarray) -> bool:
    """Add the blobs, but for one place's, to `size` pixels of a line from `start`. Says if there are any.

    `out` is over (heading of the fan, PAD + pixel).
    """
    rim, spread, found = len(out) - 1, blobs.by_heading.shape[1], False
    left, right = max(start - blobs.size + 1, 0) // CELL, (start + size - 1) // CELL + 1
    for depth in range(min(blobs.size, line + 1)):
        for index in range(blobs.cells[line - depth, left], blobs.cells[line - depth, right]):
            n = blobs.order[index]
            pixel = blobs.first_pixels[n] - start
            stop = min(pixel + blobs.size, size) if blobs.places[n] != without else 0
            # Whole sets of lanes, with the profile shifted to suit: overlapping stores would stall.
            for i in range(max(pixel, 0) // LANES * LANES, stop, LANES):
                shape = blobs.by_line[n, LANES + depth] * load(blobs.by_pixel, (n, LANES + i - pixel))
                found, first = True, blobs.first_headings[n]
                while first > -spread:  # A blob's headings may go round the circle, even more than once.
                    for j in range(max(first, 1), min(first + spread, rim)):
                        at = j, PAD + i
                        store(out, at, load(out, at) + blobs.by_heading[n, j - first] * shape)
                    first -= 3 * rim
    return found
