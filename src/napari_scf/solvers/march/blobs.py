"""Keypoints as separable Gaussian blobs, laid out for the sweeps of one sector."""

import math
from typing import NamedTuple

import numpy as np

from ...angles import turn
from ...keypoints import States
from ..method import Problem
from .headings import fan
from .kernel import kernel

REACH = 4  # standard deviations
SAMPLED = 0.55  # cells; a narrower Gaussian, sampled, would lose its mean and variance


class Blobs(NamedTuple):
    """Sorted by their first line. Those from `spans[x, 0]` to `spans[x, 1]` touch line x."""

    spans: np.ndarray
    places: np.ndarray
    first_lines: np.ndarray
    first_pixels: np.ndarray
    by_line: np.ndarray
    by_pixel: np.ndarray
    by_heading: np.ndarray


def blob_radius(problem: Problem) -> int:
    """Pixels from the one nearest to a keypoint to the last that its blob touches."""
    return min(max(math.ceil(REACH * problem.position_sd), 1 + (problem.position_sd > 0)), max(problem.shape))


def lay_out(states: States, problem: Problem, headings: int, axis: int, along: int) -> Blobs:
    """The blobs of the sector around the heading `axis`, whose lines are numbered by coordinate `along`."""
    step = 360 / headings
    sd = min(problem.angle_sd, 360) / step
    laps = math.ceil(REACH * sd / headings)
    offsets = turn(states.angles[:, None] - axis, fan(headings)) / step
    centres = states.angles[:, None] / step
    shares = sum(_profile(offsets + lap * headings, centres, sd) for lap in range(-laps, laps + 1))
    used = np.flatnonzero(np.any(shares, axis=1))
    used = used[np.argsort(states.positions[used, along], kind="stable")]
    positions, radius = states.positions[used], blob_radius(problem)

    firsts, profiles = [], []
    for dimension in (along, 1 - along):
        size, centres = problem.shape[dimension], positions[:, dimension, None]
        width = min(2 * radius + 1, size)
        first = (centres.round() - radius).clip(0, size - width)
        firsts.append(first[:, 0].astype(np.int64))
        profiles.append(_profile(first + np.arange(width) - centres, centres, problem.position_sd))
    lines = np.arange(problem.shape[along])[:, None]
    spans = np.searchsorted(firsts[0], lines - [profiles[0].shape[1], 0], "right")
    profiles.append(np.asarray(shares)[used] * states.weights[used, None])
    return Blobs(spans, states.places[used], *firsts, *(values.astype(np.float32) for values in profiles))


def _profile(offsets: np.ndarray, centres: np.ndarray, sd: float) -> np.ndarray:
    """Weights at these offsets, with the blob's mean, and its variance or the least that the grid allows."""
    fraction = centres % 1
    if sd >= SAMPLED:
        total = sd * math.sqrt(2 * np.pi) * (1 + 2 * np.exp(-2 * (np.pi * sd) ** 2) * np.cos(2 * np.pi * fraction))
        return np.where(abs(offsets) <= REACH * sd + 0.499, np.exp(-0.5 * (offsets / sd) ** 2) / total, 0)
    side = np.maximum(sd**2 - fraction * (1 - fraction), 0) / 2
    before, here, after = (np.maximum(1 - abs(offsets + shift), 0) for shift in (-1, 0, 1))
    return side * (before + after) + (1 - 2 * side) * here


@kernel
def stamp(blobs: Blobs, line: int, j: int, start: int, without: int, scale: float, out: np.ndarray) -> None:
    """Add the blobs, but for those of one place, to heading `j` of the pixels from `start` on a line."""
    width = blobs.by_pixel.shape[1]
    for n in range(blobs.spans[line, 0], blobs.spans[line, 1]):
        first = blobs.first_pixels[n] - start
        if -width < first < len(out) and blobs.by_heading[n, j] > 0 and blobs.places[n] != without:
            weight = scale * blobs.by_heading[n, j] * blobs.by_line[n, line - blobs.first_lines[n]]
            for i in range(max(0, -first), min(width, len(out) - first)):
                out[first + i] += weight * blobs.by_pixel[n, i]
