"""A curve across a gap."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

KINDS = ("end-to-end", "end-to-side", "fork")


@dataclass(frozen=True, eq=False, repr=False)
class Bridge:
    """A curve across one gap.

    Attributes
    ----------
    curve : (n, 2) array
        Sub-pixel (row, col) vertices along the most likely path.
    length, width : float
        In pixels, of the finer axis if they are not square.
    kind : str
        ``"end-to-end"``, ``"end-to-side"``, or ``"fork"`` if it meets another bridge.
    confidence : float
        The chance that the bridge is right, from 0 to 1.
    labels : (int, int)
        The mask's values at its two ends.
    plane : tuple of int
        Its index along the leading axes of a stack.
    """

    curve: np.ndarray
    length: float
    kind: str
    confidence: float
    width: float
    labels: tuple[int, int] = (1, 1)
    plane: tuple[int, ...] = ()

    @property
    def ends(self) -> np.ndarray:
        """The (row, col) of its first and last points, of shape (2, 2)."""
        return self.curve[[0, -1]]

    def shifted(self, offset: ArrayLike) -> "Bridge":
        """The same bridge, moved by (rows, cols). Whole pixels move it exactly."""
        return replace(self, curve=self.curve + offset)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bridge) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def __hash__(self) -> int:
        return hash((*self.plane, *self.ends.ravel()))

    def __repr__(self) -> str:
        start, stop = (f"({row:.1f}, {col:.1f})" for row, col in self.ends)
        return f"<Bridge {self.kind} from {start} to {stop}, confidence {self.confidence:.2f}>"


def ranked(bridges: Iterable[Bridge]) -> list[Bridge]:
    """The bridges, most confident first, in an order that does not depend on the one given."""
    return sorted(bridges, key=lambda bridge: (-bridge.confidence, *bridge.ends.ravel().tolist()))


def curve_length(curves: np.ndarray) -> np.ndarray:
    """The length of each of (..., points, 2) polylines."""
    return np.linalg.norm(np.diff(curves, axis=-2), axis=-1).sum(axis=-1)


def label_pair(first: Any, second: Any) -> tuple[Any, Any]:
    """Two of a mask's values, as ints unless they are fractions."""
    first, second = (int(label) if label == int(label) else float(label) for label in (first, second))
    return first, second
