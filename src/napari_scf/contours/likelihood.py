"""How likely the random walk is to join two oriented points, and along which path.

This is the walk's Green's function in closed form. Measured from the chord between the two points,
the headings at both ends are jointly Gaussian. That is exact for small angles, and larger ones pay
for their longer path. All arguments broadcast, so the cost follows the number of pairs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.angles import to_angles, to_steps, turn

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
    chord = to_angles(offsets)
    distance = np.maximum(np.linalg.norm(np.asarray(offsets, float), axis=-1), _SHORTEST_CHORD)
    first, last = np.radians(turn(chord, leaving)), np.radians(turn(chord, arriving))
    length = distance * (1 + (2 * first**2 + 2 * last**2 - first * last) / 30)

    walk = np.multiply(sigma2, length) / 3
    tilt = 2 * np.square(position_sd) / distance**2  # Uncertain positions tilt the chord.
    first_variance = walk + tilt + np.radians(leaving_sd) ** 2
    last_variance = walk + tilt + np.radians(arriving_sd) ** 2
    covariance = tilt - walk / 2
    determinant = np.maximum(first_variance * last_variance - covariance**2, 1e-30)
    first_pull = (last_variance * first - covariance * last) / determinant
    last_pull = (first_variance * last - covariance * first) / determinant
    return Join(
        length=length,
        bending=first * first_pull + last * last_pull,
        log_spread=np.log(2 * np.pi * distance * np.sqrt(determinant)),
        leaving=chord + np.degrees(walk * (first_pull - last_pull / 2)),
        arriving=chord + np.degrees(walk * (last_pull - first_pull / 2)),
    )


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
    """The most likely paths from (0, 0) to `offsets`, of shape (..., points, 2).

    Each is the cubic of least bending, with tangents of the length that makes symmetric ones circular.
    """
    offsets = np.asarray(offsets, float)
    chord, distance = to_angles(offsets), np.linalg.norm(offsets, axis=-1)

    def tangent(heading: ArrayLike) -> np.ndarray:
        angle = np.radians(np.minimum(np.abs(turn(chord, heading)), 120))
        return (to_steps(heading) * (distance / np.cos(angle / 2) ** 2)[..., None])[..., None, :]

    t = np.linspace(0, 1, points)[:, None]
    return (
        t**2 * (3 - 2 * t) * offsets[..., None, :]
        + t * (1 - t) ** 2 * tangent(leaving)
        - t**2 * (1 - t) * tangent(arriving)
    )
