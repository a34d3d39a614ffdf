"""The sparse matrix of keypoint-to-keypoint likelihoods, and its principal eigenvector.

A contour passes each keypoint one way or the other. State 2i is keypoint i along its angle, and
state 2i + 1 is the same keypoint turned round, so ``state ^ 1`` reverses a state.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import logsumexp

from ..core import checks
from ..core.angles import to_angles, turn
from ..core.keypoints import SAME_PLACE, Keypoints
from ..core.tasks import Progress
from .likelihood import log_likelihood

_NEIGHBOURS = 64  # nearest keypoints that each may link to
_BYTES_PER_PAIR = 250
_CORNER_CHANCE = 1e-4  # Any likelier, and walks that turn back along open edges outdo closed ones.
_LIKELIEST = 8  # links kept from each state
_NEGLIGIBLE = -100  # log of a likelihood, or of a factor, that leaves room to multiply in float64
_ROUNDS = (16, 32, 64, 128, 256, 512, 512, 512)  # iterates of the power method averaged in each
_SETTLED = 1e-4  # change in all the shares together


@dataclass(frozen=True)
class ClosedWalk:
    """The parameters of the closed walks."""

    sigma2: float
    tau: float
    position_sd: float
    angle_sd: float

    def log_likelihood(self, offsets: np.ndarray, leaving: np.ndarray, arriving: np.ndarray) -> np.ndarray:
        """That of a smooth step or, rarely, of a corner: a short step that is far freer to turn."""
        smooth, corner = (
            log_likelihood(offsets, leaving, arriving, sigma2, tau, self.position_sd, self.angle_sd)
            for sigma2, tau in ((self.sigma2, self.tau), (30 * self.sigma2, self.tau / 4))
        )
        return np.logaddexp(smooth, corner + np.log(_CORNER_CHANCE))


@dataclass(frozen=True)
class Links:
    """The log likelihood of a walk from each of `starts` to the state at the same index of `stops`."""

    states: int
    starts: np.ndarray
    stops: np.ndarray
    logs: np.ndarray

    def __len__(self) -> int:
        return len(self.logs)

    def __getitem__(self, kept: np.ndarray) -> "Links":
        return Links(self.states, self.starts[kept], self.stops[kept], self.logs[kept])

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """One value for each link, at [stop, start]."""
        return sparse.csr_array((values, (self.stops, self.starts)), shape=(self.states, self.states))

    def in_loops(self) -> "Links":
        """Only the links that some closed walk takes."""
        _, parts = sparse.csgraph.connected_components(self.matrix(np.ones(len(self))), connection="strong")
        return self[parts[self.starts] == parts[self.stops]]


def link(keypoints: Keypoints, likelihood: Callable[..., np.ndarray]) -> Links:
    """The likeliest links between nearby keypoints, each with its reverse. Weights multiply them.

    `likelihood` gives the log of each link's from its (row, col) offset and its two headings.
    """
    checks.require_memory(
        _BYTES_PER_PAIR * _NEIGHBOURS * len(keypoints), f"Linking {len(keypoints):,} keypoints", "Use fewer."
    )
    used = np.flatnonzero(keypoints.weights)
    points = keypoints.positions[used]
    distances, nearest = KDTree(points).query(points, _NEIGHBOURS + 1)
    rows, ranks = np.nonzero(np.isfinite(distances) & (distances > SAME_PLACE))
    one, other = used[rows], used[nearest[rows, ranks]]

    # Of a pair's four combinations, only that in which both face along the chord is at all likely.
    offsets = keypoints.positions[other] - keypoints.positions[one]
    chords, headings = to_angles(offsets), state_angles(keypoints)
    starts, stops = (2 * end + (np.abs(turn(chords, keypoints.angles[end])) > 90) for end in (one, other))
    logs = likelihood(offsets, headings[starts], headings[stops])
    weights = keypoints.weights / (keypoints.weights.max(initial=0) or 1)
    logs += (np.log(weights[one]) + np.log(weights[other])) / 2

    order = np.lexsort([-logs, starts])
    found = Links(len(headings), starts, stops, logs)[order]
    places = np.arange(len(found)) - np.searchsorted(found.starts, found.starts)
    found = found[(places < _LIKELIEST) & (found.logs > _NEGLIGIBLE)]
    starts, stops = np.r_[found.starts, found.stops ^ 1], np.r_[found.stops, found.starts ^ 1]
    distinct = np.unique(starts * found.states + stops, return_index=True)[1]
    return Links(found.states, starts, stops, np.tile(found.logs, 2))[distinct]


def state_angles(keypoints: Keypoints) -> np.ndarray:
    """The heading of each state."""
    return np.add.outer(keypoints.angles, [0, 180]).ravel()


def principal_vector(links: Links, progress: Progress) -> np.ndarray:
    """The log of the principal right eigenvector. Reversing its states gives the left one.

    Along a contour the entries span more decades than a float holds. So each round of the power
    method runs on the matrix rescaled by the estimate so far, and finds only a correction.
    """
    logs, before = np.zeros(links.states), np.zeros(links.states // 2)
    for done, steps in enumerate(_ROUNDS):
        progress(sum(_ROUNDS[:done]) / sum(_ROUNDS))
        rescaled = links.logs + logs[links.starts] - logs[links.stops]
        logs += _power_steps(links.matrix(np.exp(np.minimum(rescaled, -_NEGLIGIBLE))), steps)
        now = shares(logs)
        if np.abs(now - before).sum() < _SETTLED:
            break
        before = now
    return logs


def shares(logs: np.ndarray) -> np.ndarray:
    """Each keypoint's share of the closed walks: the left eigenvector times the right one."""
    products = logs[::2] + logs[1::2]
    return np.exp(products - logsumexp(products))


def _power_steps(matrix: sparse.csr_array, steps: int) -> np.ndarray:
    """The mean log of the later iterates.

    A loop of n keypoints has n eigenvalues of nearly equal size, so single iterates circle round
    it for some n² steps. Their mean settles within a few laps.
    """
    vector, total = np.ones(matrix.shape[0]), np.zeros(matrix.shape[0])
    for step in range(2 * steps):
        vector = matrix @ vector
        vector = vector / vector.max() + 1e-150  # Denormal numbers are slow, and 0 has no log.
        if step >= steps:
            total += np.log(vector)
    return total / steps
