"""Keypoints as separable Gaussian blobs, laid out for the sweeps."""

import math
from typing import NamedTuple

import numpy as np

from ...core.angles import plane_angles, turn
from ...core.keypoints import States
from ..common.blobs import REACH, profile
from ..method import Problem
from .headings import along, fan
from .kernel import kernel


class Blobs(NamedTuple):
    """One sector's, sorted by their first line. Those from `spans[x, 0]` to `spans[x, 1]` touch line x."""

    spans: np.ndarray
    places: np.ndarray
    first_lines: np.ndarray
    by_line: np.ndarray
    first_pixels: np.ndarray
    by_pixel: np.ndarray
    by_heading: np.ndarray


def blob_radius(problem: Problem) -> int:
    """Pixels from the one nearest to a keypoint to the last that its blob touches."""
    return min(max(math.ceil(REACH * problem.position_sd), 1 + (problem.position_sd > 0)), max(problem.shape))


def lay_out(states: States, problem: Problem, headings: int) -> list[Blobs]:
    """The blobs of each of the four sectors."""
    step, radius = 360 / headings, blob_radius(problem)
    sd = min(problem.angle_sd, 360) / step
    laps = round(REACH * sd / headings)
    offsets = turn(states.angles[:, None], plane_angles(headings)) / step
    shares = sum(profile(offsets + lap * headings, sd) for lap in range(-laps, laps + 1))
    by_heading = (shares * states.weights[:, None]).astype(np.float32)

    sides = []
    for centres, size in zip(states.positions.T, problem.shape, strict=True):
        width = min(2 * radius + 1, size)
        first = (centres.round() - radius).clip(0, size - width)
        weights = profile((first - centres)[:, None] + np.arange(width), problem.position_sd)
        sides.append((first.astype(np.int64), weights.astype(np.float32)))

    sectors = []
    for quarter in range(4):
        in_fan = by_heading.take(np.round((fan(headings) + 90 * quarter) / step).astype(int), 1, mode="wrap")
        (first, by_line), across = sides[along(quarter)], sides[1 - along(quarter)]
        used = in_fan.any(1).nonzero()[0]
        used = used[first[used].argsort(kind="stable")]
        lines = np.arange(problem.shape[along(quarter)])[:, None]
        spans = first[used].searchsorted(lines - [by_line.shape[1], 0], "right")
        sectors.append(
            Blobs(spans, *(values[used] for values in (states.places, first, by_line, *across, in_fan)))
        )
    return sectors


@kernel
def stamp(blobs: Blobs, line: int, start: int, size: int, without: int, out: np.ndarray) -> bool:
    """Add the blobs, but for one place's, to `size` pixels of a line from `start`. Says if there are any."""
    width, lit = blobs.by_pixel.shape[1], False
    for n in range(blobs.spans[line, 0], blobs.spans[line, 1]):
        first = blobs.first_pixels[n] - start
        if -width < first < size and blobs.places[n] != without:
            lit = True
            profile = blobs.by_pixel[n, max(0, -first) : size - first]
            for j in range(1, len(out) - 1):
                weight = blobs.by_heading[n, j] * blobs.by_line[n, line - blobs.first_lines[n]]
                if weight > 0:
                    pixels = out[j, max(0, first) :]
                    for i in range(len(profile)):
                        pixels[i] += weight * profile[i]
    return lit
