"""The Green's function of Hu's (2003) section 2.2, turned and shifted to each keypoint."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..core.angles import to_steps
from ..core.keypoints import Keypoints, States
from ..core.tasks import Progress, part
from .common.blobs import Window, blob_radius, on_image
from .common.headings import rebinned, refined
from .common.sums import FieldSums, groups, mirrored, normalised
from .method import Method, Problem, Volumes, method_class, option
from .stepping.stencils import TINY

LIFETIMES = 20  # The Green's function ends after so many τ.
GREEN_SHARE = 0.5  # of the progress


@dataclass(frozen=True)
class Convolution(Method):
    """Compute the field of one source once, and add a turned and shifted copy for each keypoint.

    The copies know nothing of the border, so a path that leaves the image and comes back counts.

    Parameters
    ----------
    green : str
        The method that computes the one field: ``"march"``, ``"isotropic"`` or ``"monte-carlo"``.

    References
    ----------
    Hu (2003), "Stochastic completion field with probabilistic transition", section 2.2.
    """

    name = "convolution"

    green: str = option(
        "march",
        "Green's function by",
        "The method that computes the field of one source.",
        choices=("march", "isotropic", "monte-carlo"),
    )

    def bytes_needed(self, problem: Problem) -> float:
        single = _single_source(refined(problem))
        copies = (9 * single.orientations + 40) * problem.plane_bytes
        green = single.orientations * single.plane_bytes
        return green + max(method_class(self.green)().bytes_needed(single), copies)

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        planes = problem.orientations
        problem, unit = normalised(refined(problem))
        green = method_class(self.green)().run(_single_source(problem), part(progress, 0, GREEN_SHARE))[0]
        green = np.ascontiguousarray(np.moveaxis(green, 0, -1))
        running, done, count = FieldSums(problem, unit), 0, len(problem.sources) + len(problem.sinks)
        for group in groups(problem):
            window = group.window(len(green) / 2, problem.shape)
            sides = [group.sources] if mirrored(problem) else [group.sources, group.sinks]
            sums = [np.zeros(running.fields[0][:, *window].shape, np.float32) for _ in sides]
            for total, states, direction in zip(sums, sides, (1, -1), strict=False):
                for index in range(len(states)):
                    total += _copy(green, states[index], direction, window)
                    done += 2 // len(sides)
                    progress(GREEN_SHARE + (1 - GREEN_SHARE) * done / count)
            running.add(window, sums, group.completes)
        return rebinned(running.fields, planes)


def _single_source(problem: Problem) -> Problem:
    """One source that heads right, in the middle of a square that reaches all that any keypoint must."""
    positions = np.concatenate(
        [on_image(side, problem).positions for side in (problem.sources, problem.sinks)]
    )
    farthest = np.hypot(*np.maximum(positions, problem.shape - positions).T).max(initial=0)
    radius = math.ceil(min(farthest, LIFETIMES * problem.tau + blob_radius(problem))) + 2
    sources, sinks = Keypoints([radius, radius], 0, "source").states()
    shape = 2 * radius + 1, 2 * radius + 1
    return replace(problem, shape=shape, sources=sources, sinks=sinks, volumes=True)


def _copy(green: np.ndarray, state: States, direction: int, window: Window) -> np.ndarray:
    """The (θ, row, col) field of one state in a window. With `direction` -1 it is a sink's.

    `green` is (row, col, θ), so that each pixel interpolates four runs of memory.
    """
    offsets = np.moveaxis(np.mgrid[window], 0, -1) - state.positions
    axes = direction * to_steps([state.angles - 90, state.angles])
    samples = _bilinear(offsets.reshape(-1, 2) @ axes.T + len(green) // 2, len(green))
    planes = green.shape[-1]
    turned = _turned(samples @ green.reshape(-1, planes), float(state.angles) * planes / 360)
    return np.float32(state.weights) * turned.T.reshape(planes, *offsets.shape[:2])


def _turned(values: np.ndarray, planes: float) -> np.ndarray:
    """(pixel, θ) values shifted along θ by so many planes, each pixel keeping its sum.

    Interpolating the logarithms moves a Gaussian without widening it, and completions rest on its tails.
    """
    whole, part = divmod(planes, 1)
    logs = np.roll(np.log(values + TINY), int(whole), axis=1)
    shifted = np.exp(logs + part * (np.roll(logs, 1, axis=1) - logs))
    return shifted * (values.sum(1) / shifted.sum(1))[:, None]


def _bilinear(points: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that interpolates a flattened square at (row, col) points. Outside it gives zero."""
    corners = np.floor(points)
    inside = ((corners >= 0) & (corners < size - 1)).all(axis=1)
    down, right = (points - corners)[inside].T.astype(np.float32)
    weights = np.c_[(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right]
    cells = (corners[inside] @ [size, 1]).astype(int)[:, None] + [0, 1, size, size + 1]
    starts = np.r_[0, 4 * np.cumsum(inside)]
    return sparse.csr_array((weights.ravel(), cells.ravel(), starts), shape=(len(points), size**2))
