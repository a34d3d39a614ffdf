"""Oriented points where contours start and stop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .rows import Rows

ROLES = "end", "source", "sink", "through"
# For each role, whether contours leave along a keypoint's angle and against it, and whether they arrive so.
_LEAVING = np.array([(1, 0), (1, 0), (0, 0), (1, 1)], bool)
_ARRIVING = np.array([(0, 1), (0, 0), (1, 0), (1, 1)], bool)
_ROLE_NAMES = np.array(ROLES)
SAME_PLACE = 0.5  # px
_FEW = 64  # keypoints, among which a tree costs more than it saves


@dataclass(frozen=True)
class States(Rows):
    """Directed states (row, col, heading), as solvers take them.

    `owners` are the indices of their keypoints. States with equal `places` must not complete
    with each other.
    """

    positions: np.ndarray
    angles: np.ndarray
    weights: np.ndarray
    owners: np.ndarray
    places: np.ndarray

    def reversed(self) -> "States":
        """The same states, facing the other way."""
        return States(self.positions, (self.angles + 180) % 360, self.weights, self.owners, self.places)


class Keypoints:
    """Oriented points where contours start and stop.

    Parameters
    ----------
    positions : (n, 2) array
        (row, col) in pixels. Pixel centres are integers.
    angles : (n,) array or float
        Degrees, counter-clockwise as displayed: 0 is right and 90 is up.
    roles : (n,) strings or one string, optional
        ``"end"`` (the default) is the tip of a broken curve, pointing into the gap. Contours only
        leave a ``"source"`` and only reach a ``"sink"``. They pass a ``"through"`` point both ways.
    weights : (n,) array or float, optional
        Strengths, 1 by default.

    Examples
    --------
    >>> len(Keypoints([[32, 10], [32, 54]], [20, 160]))
    2
    """

    def __init__(
        self,
        positions: ArrayLike,
        angles: ArrayLike,
        roles: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        points = checks.finite_array("positions", positions)
        self.positions = points.reshape(0, 2) if points.size == 0 else np.atleast_2d(points)
        if self.positions.ndim != 2 or self.positions.shape[1] != 2:
            raise ValueError(f"positions must be (row, col) pairs, of shape (n, 2), not {points.shape}.")
        self.angles = self._one_each("angles", checks.finite_array("angles", angles))
        names = self._one_each("roles", np.asarray("end" if roles is None else roles, str))
        distinct, inverse = np.unique(names, return_inverse=True)
        self.roles = np.array([checks.choice("roles", str(name), ROLES) for name in distinct], "U7")[inverse]
        self.weights = self._one_each(
            "weights", checks.finite_array("weights", 1 if weights is None else weights)
        )
        if (self.weights < 0).any():
            raise ValueError(f"weights must be 0 or more, not {self.weights.min():g}.")

    def _one_each(self, name: str, values: np.ndarray) -> np.ndarray:
        if values.shape not in ((), (len(self),)):
            raise ValueError(
                f"{name} has shape {values.shape}, but there are {len(self)} positions. "
                "Give one value for each position, or one for all."
            )
        return np.broadcast_to(values, len(self)).copy()

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> "Keypoints":
        kept = np.atleast_1d(np.arange(len(self))[index])
        return Keypoints(self.positions[kept], self.angles[kept], self.roles[kept], self.weights[kept])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keypoints) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def __repr__(self) -> str:
        counts = (f"{(self.roles == role).sum()} {role}" for role in ROLES if role in self.roles)
        return f"<Keypoints: {', '.join(counts) or 'none'}>"

    def inside(self, shape: tuple[int, int]) -> np.ndarray:
        """Which keypoints lie on an image of this shape."""
        within = (self.positions >= -0.5) & (self.positions <= np.subtract(shape, 0.5))
        return within[:, 0] & within[:, 1]

    def places(self) -> np.ndarray:
        """For each keypoint, the index of the first one at its place."""
        if 0 < len(self) <= _FEW:
            return (((self.positions[:, None] - self.positions) ** 2).sum(-1) <= SAME_PLACE**2).argmax(1)
        from scipy.spatial import KDTree  # Slow to import, and not needed to hold keypoints.

        _, first, inverse = np.unique(
            self.positions[:, 0] + 1j * self.positions[:, 1], return_index=True, return_inverse=True
        )
        one, other = KDTree(self.positions[first]).query_pairs(SAME_PLACE, output_type="ndarray").T
        places = first.copy()
        np.minimum.at(places, np.r_[one, other], first[np.r_[other, one]])
        return places[inverse]

    def states(self) -> tuple[States, States]:
        """The sources, along which contours leave, and the sinks, along which they arrive."""
        places, roles = self.places(), self.roles[:, None] == _ROLE_NAMES
        return self._states(roles @ _LEAVING, places), self._states(roles @ _ARRIVING, places)

    def _states(self, ways: np.ndarray, places: np.ndarray) -> States:
        owners, flipped = ways.nonzero()
        angles = (self.angles[owners] + 180 * flipped) % 360
        return States(self.positions[owners], angles, self.weights[owners], owners, places[owners])


def require_keypoints(keypoints: object) -> None:
    """Refuse anything else, such as a bare array of positions."""
    if not isinstance(keypoints, Keypoints):
        raise ValueError(f"keypoints must be Keypoints(positions, angles), not {type(keypoints).__name__}.")
