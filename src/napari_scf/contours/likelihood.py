"""How likely the random walk is to join two oriented points, and along which path.

This is the walk's Green's function in closed form. Measured from the chord between the two points,
the headings at both ends are jointly Gaussian. That is exact for small angles, and larger ones pay
for their longer path. A volume has the same Gaussian on each axis across the chord.
All arguments broadcast, so the cost follows the number of pairs.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.angles import to_angles, to_steps
from ..core.vectors import dot, length, normals, unit

_SHORTEST_CHORD = 0.5  # px; keeps the density finite where two points coincide


@dataclass(frozen=True)
class Join:
    """The walk between two oriented points.

    Attributes
    ----------
    length
        Length of the most likely path.
    bending
        Squared Mahalanobis distance of the two headings from those of a straight walk.
    log_spread
        Log of the volume, in px·rad, over which the walk has spread on arrival.
    leaving, arriving
        Headings at the ends of the most likely path. Uncertain ones have moved towards the chord.
    """

    length: np.ndarray
    bending: np.ndarray
    log_spread: np.ndarray
    leaving: np.ndarray
    arriving: np.ndarray


def join(
    offsets: ArrayLike,
    leaving: ArrayLike,
    arriving: ArrayLike,
    sigma2: ArrayLike,
    position_sd: ArrayLike = 0,
    leaving_sd: ArrayLike = 0,
    arriving_sd: ArrayLike = 0,
) -> Join:
    """Describe the walks of `log_likelihood`, with an uncertainty in degrees for each heading."""
    sds = np.radians(leaving_sd), np.radians(arriving_sd)
    walk = join_steps(
        np.asarray(offsets, float), to_steps(leaving), to_steps(arriving), sigma2, position_sd, *sds
    )
    return replace(walk, leaving=to_angles(walk.leaving), arriving=to_angles(walk.arriving))


def join_steps(
    offsets: np.ndarray,
    leaving: np.ndarray,
    arriving: np.ndarray,
    sigma2: ArrayLike,
    position_sd: ArrayLike = 0,
    leaving_sd: ArrayLike = 0,
    arriving_sd: ArrayLike = 0,
) -> Join:
    """`join` in any dimension, with unit vectors for headings, and their uncertainties in radians."""
    chord, distance = _chord(offsets), np.maximum(length(offsets), _SHORTEST_CHORD)
    first, last = _tilt(chord, leaving), _tilt(chord, arriving)
    travel = distance * (1 + (2 * dot(first, first) + 2 * dot(last, last) - dot(first, last)) / 30)

    walk = np.multiply(sigma2, travel) / 3
    tilt = 2 * np.square(position_sd) / distance**2  # Uncertain positions tilt the chord.
    first_variance = walk + tilt + np.square(leaving_sd)
    last_variance = walk + tilt + np.square(arriving_sd)
    covariance = tilt - walk / 2
    determinant = np.maximum(first_variance * last_variance - covariance**2, 1e-30)
    first_pull = (last_variance / determinant)[..., None] * first - (covariance / determinant)[
        ..., None
    ] * last
    last_pull = (first_variance / determinant)[..., None] * last - (covariance / determinant)[
        ..., None
    ] * first
    return Join(
        length=travel,
        bending=dot(first, first_pull) + dot(last, last_pull),
        log_spread=(offsets.shape[-1] - 1) * np.log(2 * np.pi * distance * np.sqrt(determinant)),
        leaving=_tilted(chord, walk[..., None] * (first_pull - last_pull / 2)),
        arriving=_tilted(chord, walk[..., None] * (last_pull - first_pull / 2)),
    )


def _chord(offsets: np.ndarray) -> np.ndarray:
    """The direction of each offset. That of none is along the last axis."""
    return np.where((length(offsets) > 1e-9)[..., None], unit(offsets), np.eye(offsets.shape[-1])[-1])


def _tilt(chord: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A vector across the chord, towards the heading, as long as the angle between the two."""
    along = dot(chord, steps)
    across = steps - along[..., None] * chord + 1e-9 * (along < 0)[..., None] * normals(chord)[0]
    return unit(across) * np.arctan2(length(across), along)[..., None]


def _tilted(chord: np.ndarray, tilts: np.ndarray) -> np.ndarray:
    """The inverse of `_tilt`."""
    angles = length(tilts)[..., None]
    return chord * np.cos(angles) + unit(tilts) * np.sin(angles)


def log_likelihood(
    offsets: ArrayLike,
    leaving: ArrayLike,
    arriving: ArrayLike,
    sigma2: float,
    tau: float,
    position_sd: float = 0,
    angle_sd: float = 0,
) -> np.ndarray:
    """Log of the source field of one state at another, per px² and radian.

    Parameters
    ----------
    offsets : (..., 2) array
        The (row, col) of the second state minus that of the first.
    leaving, arriving : arrays
        The walk's heading at the first and at the second state, in degrees.
    sigma2, tau : float
        The walk's parameters.
    position_sd, angle_sd : float
        Size of each state's Gaussian blob, in pixels and degrees.

    Examples
    --------
    >>> straight, bent = log_likelihood([0, 30], [0, 20], [0, -20], sigma2=0.005, tau=30)
    >>> bool(straight > bent)
    True
    """
    walk = join(offsets, leaving, arriving, sigma2, position_sd, angle_sd, angle_sd)
    return -walk.bending / 2 - walk.log_spread - walk.length / tau


def likely_paths(offsets: ArrayLike, leaving: ArrayLike, arriving: ArrayLike, points: int) -> np.ndarray:
    """The most likely paths from (0, 0) to `offsets`, of shape (..., points, 2), for headings in degrees."""
    return paths_of_steps(np.asarray(offsets, float), to_steps(leaving), to_steps(arriving), points)


def paths_of_steps(offsets: np.ndarray, leaving: np.ndarray, arriving: np.ndarray, points: int) -> np.ndarray:
    """`likely_paths` in any dimension, with unit vectors for headings.

    Each is the cubic of least bending, with tangents of the length that makes symmetric ones circular.
    """

    def tangent(steps: np.ndarray) -> np.ndarray:
        cosine = np.maximum(dot(_chord(offsets), steps), -0.5)
        return (steps * (2 * length(offsets) / (1 + cosine))[..., None])[..., None, :]

    t = np.linspace(0, 1, points)[:, None]
    return (
        t**2 * (3 - 2 * t) * offsets[..., None, :]
        + t * (1 - t) ** 2 * tangent(leaving)
        - t**2 * (1 - t) * tangent(arriving)
    )
