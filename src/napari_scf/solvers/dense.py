"""Walks that start everywhere, as a picture's evidence says."""

import numpy as np

from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, available_threads, ignore_progress
from .march import March
from .march.headings import FEWEST
from .method import Oriented, Problem
from .parameters import ANGLE_SD, POSITION_SD

SLOWEST_DECAY = 1e-6  # per px; τ must be finite
TOLERANCE = 0.01  # A picture's evidence is far less exact than this.


def solve_dense(
    starts: np.ndarray,
    decay: np.ndarray,
    sigma2: float,
    *,
    orientations: int = FEWEST,
    volumes: bool = True,
    progress: Progress = ignore_progress,
) -> Fields:
    """The fields of walks that may start and stop at any pixel. The result's τ is the longest anywhere.

    Parameters
    ----------
    starts : (n, rows, cols) array
        Walks that leave each pixel, both ways along the orientation 180·k/n of plane k.
    decay : array like `starts`, or (rows, cols)
        The rate per pixel travelled at which walks end. Infinity is a wall.
    sigma2, orientations, volumes, progress
        As for `solve`.
    """
    _, rows, cols = starts.shape
    walks = Oriented(np.asarray(starts, np.float32), 180)
    rates = Oriented(np.asarray(decay, np.float32).reshape(-1, rows, cols), 180)
    problem = Problem(
        (rows, cols),
        *Keypoints([], []).states(),
        sigma2=sigma2,
        tau=1 / float(np.clip(rates.values.min(), SLOWEST_DECAY, 1 / SLOWEST_DECAY)),
        orientations=orientations,
        position_sd=POSITION_SD,
        angle_sd=ANGLE_SD,
        volumes=volumes,
        threads=available_threads(),
        decay=rates,
        starts=walks,
        stops=walks,
        tolerance=TOLERANCE,
    )
    march = March(max(walks.headings, FEWEST))
    checks.require_memory(march.bytes_needed(problem), f"Completing shape {problem.shape}", "Crop the image.")
    fields = Fields(*march.run(problem, progress), sigma2, problem.tau, march.name)
    progress(1.0)
    return fields
