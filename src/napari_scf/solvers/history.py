"""The walkers' density at each time step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ..core import checks
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from .common.blobs import add_blobs, on_image, whole
from .common.sums import normalised
from .method import Method, Problem, Volumes, method_class
from .solve import solve
from .stepping.scheme import Stepping

LIFETIMES = 5  # Less than 1% of the walkers live longer.


def has_steps(method: str | Method) -> bool:
    """Whether `density_over_time` takes this method."""
    return issubclass(type(method) if isinstance(method, Method) else method_class(method), Stepping)


def density_over_time(
    keypoints: Keypoints,
    shape: Sequence[int],
    method: str | Method = "isotropic",
    *,
    steps: int | None = None,
    **options: Any,
) -> np.ndarray:
    """The density of the walkers that leave the keypoints, summed over θ, at each time step.

    Parameters
    ----------
    keypoints, shape
        As for `solve`.
    method : str or Method
        One that steps through time: explicit, isotropic, pyramid, transition or matrix. The
        pyramid's steps double in length from level to level.
    steps : int, optional
        The most steps to take. By default, enough to cross the image or to live 5 τ.
    **options
        The other keywords of `solve`, such as `sigma2`, `tau` and `progress`.

    Returns
    -------
    (t, row, col) float32 array
        Frame 0 holds the keypoints themselves. The frames end early if no walkers are left.

    Examples
    --------
    >>> density_over_time(Keypoints([16, 4], 0), (32, 32), steps=10).shape
    (11, 32, 32)
    """
    solver = method if isinstance(method, Method) else method_class(method)()
    if not isinstance(solver, Stepping):
        raise ValueError(f"The {solver.name} method has no time steps. Use method='isotropic'.")
    if np.size(shape) > 2 or options.get("tile") is not None:
        raise ValueError("The density over time takes the shape of one plane, and no tile.")
    recorder = _Recorder(solver, None if steps is None else checks.count("steps", steps, 0))
    return solve(keypoints, shape, recorder, **{**options, "volumes": True}).source


@dataclass(frozen=True)
class _Recorder(Method):
    """Stands in for a method, so that `solve` checks the arguments. Its planes are time steps."""

    name = "time-stepping"

    solver: Stepping
    steps: int | None

    def _frames(self, problem: Problem) -> int:
        if self.steps is not None:
            return self.steps + 1
        rule = self.solver.rule(problem)
        return math.ceil(min(LIFETIMES * rule.tau, max(problem.shape)) / rule.length) + 1

    def bytes_needed(self, problem: Problem) -> float:
        return (self._frames(problem) + 3 * problem.orientations) * problem.plane_bytes

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        problem, unit = normalised(problem)
        start = self.solver.density(whole(problem), self.solver.rule(problem), problem)
        add_blobs(start.values, start.window, on_image(problem.sources, problem), problem)
        frames = np.zeros((self._frames(problem), *problem.shape), np.float32)
        last = 0
        for last, density in enumerate(
            islice(self.solver.history(start, 0, problem, ignore_progress), len(frames))
        ):
            frames[last] = unit * self.solver.on_image(density, problem)
            progress(last / len(frames))
        frames = frames[: last + 1]
        return frames, frames, frames
