"""Keypoints that belong to the planes of a stack."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.keypoints import Keypoints

Plane = tuple[int, ...]  # an index along each axis before (row, col); empty for a single image
_LAST_PLANE = 2**31


class StackKeypoints(Keypoints):
    """Keypoints in a (t, y, x), (z, y, x) or (t, z, y, x) stack. Contours stay within a plane.

    Parameters
    ----------
    positions, angles, roles, weights
        As for `Keypoints`.
    planes : (n,) or (n, k) array
        Each keypoint's index, from 0, along the k axes before (row, col).

    Examples
    --------
    >>> ends = StackKeypoints([[32, 10], [32, 54], [8, 8]], [20, 160, 0], planes=[0, 0, 1])
    >>> ends.in_plane(0)
    <Keypoints: 2 end>
    """

    def __init__(
        self,
        positions: ArrayLike,
        angles: ArrayLike,
        roles: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        planes: ArrayLike,
    ) -> None:
        super().__init__(positions, angles, roles, weights)
        indices = checks.finite_array("planes", planes)
        indices = indices[:, None] if indices.ndim == 1 else indices
        if indices.ndim != 2 or len(indices) != len(self) or indices.shape[1] == 0:
            raise ValueError(
                f"planes must have a row for each of {len(self)} positions, not {indices.shape}."
            )
        if (indices < -0.5).any() or (indices >= _LAST_PLANE).any():
            raise ValueError("planes must be indices into the stack, counted from 0.")
        self.planes = np.rint(indices).astype(int)

    def __getitem__(self, index: Any) -> Keypoints:
        return on_planes(super().__getitem__(index), self.planes[np.atleast_1d(np.arange(len(self))[index])])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StackKeypoints) and super().__eq__(other)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, in {len(np.unique(self.planes, axis=0))} planes>"

    def in_plane(self, plane: int | Plane) -> Keypoints:
        """The keypoints of one plane."""
        return super().__getitem__((self.planes == plane).all(axis=1))

    def places(self) -> np.ndarray:
        # Everything that joins keypoints asks for their places, so planes cannot be mixed by mistake.
        if (self.planes != self.planes[:1]).any():
            raise ValueError(
                "The keypoints lie in several planes of a stack. Give solve the stack's shape, "
                "or take one plane with keypoints.in_plane(index)."
            )
        return super().places()


def planes_of(keypoints: Keypoints) -> np.ndarray:
    """The (n, k) plane indices of any keypoints. For those of a single image, k is 0."""
    return keypoints.planes if isinstance(keypoints, StackKeypoints) else np.empty((len(keypoints), 0), int)


def on_planes(keypoints: Keypoints, planes: ArrayLike) -> Keypoints:
    """The inverse of `planes_of`."""
    columns = keypoints.positions, keypoints.angles, keypoints.roles, keypoints.weights
    return Keypoints(*columns) if np.shape(planes)[1:] == (0,) else StackKeypoints(*columns, planes=planes)


def stack_keypoints(parts: Iterable[tuple[Plane, Keypoints]]) -> Keypoints:
    """Join the keypoints of one or more planes."""
    rows = ((k.positions, k.angles, k.roles, k.weights, np.tile(plane, (len(k), 1))) for plane, k in parts)
    *values, planes = map(np.concatenate, zip(*rows, strict=True))
    return on_planes(Keypoints(*values), planes)
