"""Walks that follow a field: each turn is weighed by the walk's own prior and by the sink field ahead."""

from collections.abc import Iterator

import numpy as np

from ..core.angles import to_steps
from ..detect.evidence import oriented_at

_TURNS = np.linspace(-3, 3, 13)  # standard deviations


def follow(
    sink: np.ndarray,
    points: np.ndarray,
    angles: np.ndarray,
    sigma2: float,
    step: float,
    random: np.random.Generator | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The (n, 2) points and the headings of walks, after each step for ever.

    With `random`, the turns are drawn as for a walk that is known to reach a sink. Without, each is
    the likeliest.
    """
    turns = np.degrees(np.sqrt(sigma2 * step)) * _TURNS
    walks = np.arange(len(points))
    while True:
        headings = angles[:, None] + turns
        reached = points[:, None] + step * to_steps(headings - turns / 2)
        merits = np.log(oriented_at(sink, reached, headings, 360) + 1e-37) - _TURNS**2 / 2
        best = (merits + random.gumbel(size=merits.shape) if random else merits).argmax(1)
        points, angles = reached[walks, best], headings[walks, best]
        yield points, angles
