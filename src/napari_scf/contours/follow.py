"""Walks that follow a field: each turn is weighed by its prior, and by the sink field ahead."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..core import checks
from ..core.angles import to_steps, turn
from ..core.fields import Fields
from ..core.keypoints import Keypoints, States, require_keypoints
from ..detect.images import border_distance
from ..solvers.parameters import ANGLE_SD, POSITION_SD

_TURNS = np.linspace(-3, 3, 13)  # standard deviations
_STEP = 1.0  # px, of a sampled walk
_ARRIVED = 3 * POSITION_SD  # px from a keypoint, within which a walk is at it
_STARTS = 50_000  # among which each walk's start is drawn
_ROUNDS = 8  # in which the walks that got lost are drawn again
_MOST = 10_000


def sample_completions(
    fields: Fields, keypoints: Keypoints, count: int = 20, seed: int = 0
) -> list[np.ndarray]:
    """Random contours between keypoints, each as often as the completion field says.

    Parameters
    ----------
    fields : Fields
        Of one picture, with their heading planes. Their guide and barrier steer the contours too.
    keypoints : Keypoints
        Those that the fields were solved from.
    count, seed : int
        The same seed gives the same contours.

    Returns
    -------
    list of (n, 2) arrays
        (row, col) points from one keypoint to another. There are fewer if hardly any walk arrives.

    Examples
    --------
    >>> from napari_scf import solve
    >>> ends = Keypoints([[32, 10], [32, 54]], [20, 160])
    >>> len(sample_completions(solve(ends, (64, 64)), ends, 5))
    5
    """
    require_keypoints(keypoints)
    count = checks.count("count", count, high=_MOST)
    random = np.random.default_rng(checks.count("seed", seed, 0))
    if not isinstance(fields, Fields) or fields.sink.ndim != 3 or len(fields.sink) == 1:
        raise ValueError("fields must be those of one picture with their headings: solve with volumes=True.")
    sink, (sources, sinks) = np.asarray(fields.sink), keypoints.states()
    if not sources or not sinks:
        return []
    # Walks start clear of their keypoint, since its own blob in the sink field completes nothing.
    starts = sources[random.integers(len(sources), size=_STARTS)]
    angles = random.normal(starts.angles, np.hypot(ANGLE_SD, np.degrees(np.sqrt(fields.sigma2 * _ARRIVED))))
    points = random.normal(starts.positions, POSITION_SD) + _ARRIVED * to_steps(angles)
    chances = starts.weights * _field_at(sink, points, angles)
    curves: list[np.ndarray] = []
    for _ in range(_ROUNDS):
        if len(curves) >= count or not chances.any():
            break
        drawn = random.choice(_STARTS, count, p=chances / chances.sum())
        walks = _follow(sink, points[drawn], angles[drawn], fields.sigma2, random)
        curves += _arrivals(walks, starts[drawn], sinks, sink)
    return curves[:count]


def _arrivals(
    walks: Iterator[tuple[np.ndarray, np.ndarray]], starts: States, sinks: States, sink: np.ndarray
) -> list[np.ndarray]:
    """The walks that reach a keypoint, up to there. The others get lost where the field is 0."""
    places = KDTree(sinks.positions)
    trail, going = [starts.positions], np.ones(len(starts), bool)
    steps, reached = np.zeros((2, len(starts)), int)
    for points, angles in islice(walks, round(2 * sum(sink.shape[1:]) / _STEP)):
        trail.append(points)
        distances, near = places.query(points, np.arange(min(len(sinks), 4)) + 1)
        met = (distances < _ARRIVED) & (np.abs(turn(sinks.angles[near], angles[:, None])) < 45)
        met &= (sinks.places[near] != starts.places[:, None]) & going[:, None]
        arrived = met.any(1)
        steps[arrived], reached[arrived] = len(trail), near[arrived, met[arrived].argmax(1)]
        going &= ~arrived & (_field_at(sink, points, angles) > 0)
        if not going.any():
            break
    paths = np.stack(trail, axis=1)
    return [np.vstack([paths[i, : steps[i]], sinks.positions[reached[i]]]) for i in np.flatnonzero(steps)]


def _follow(
    sink: np.ndarray,
    points: np.ndarray,
    angles: np.ndarray,
    sigma2: float,
    random: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The (n, 2) points and the headings of walks, after each step for ever.

    The turns are drawn as for a walk that is known to reach a sink.
    """
    turns = np.degrees(np.sqrt(sigma2 * _STEP)) * _TURNS
    walks = np.arange(len(points))
    while True:
        headings = angles[:, None] + turns
        reached = points[:, None] + _STEP * to_steps(headings - turns / 2)
        merits = np.log(_field_at(sink, reached, headings) + 1e-37) - _TURNS**2 / 2
        best = (merits + random.gumbel(size=merits.shape)).argmax(1)
        points, angles = reached[walks, best], headings[walks, best]
        yield points, angles


def _field_at(field: np.ndarray, points: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """At (..., 2) points and their headings, interpolated. Off the picture, 0."""
    where = [angles * (len(field) / 360), *np.moveaxis(points, -1, 0)]
    values = ndimage.map_coordinates(field, where, order=1, mode="grid-wrap")
    return values * (border_distance(points, field.shape[1:]) >= 0)
