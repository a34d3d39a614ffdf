"""A curve across a gap."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

GAP_KINDS = ("end-to-end", "end-to-side", "fork", "end-to-border", "branch")
TRACED, CUT = "traced", "cut"
KINDS = (*GAP_KINDS, "faint", "illusory", "hidden", TRACED, CUT)


@dataclass(frozen=True, eq=False, repr=False)
class Bridge:
    """A curve across one gap.

    Attributes
    ----------
    curve : (n, 2) or (n, 3) array
        Sub-pixel (row, col) or (slice, row, col) vertices along the most likely path.
    length, width : float
        In pixels, of the finest axis if they are not square.
    kind : str
        In a mask: ``"end-to-end"``, ``"end-to-side"``, ``"end-to-border"``, ``"fork"`` if it meets another
        bridge, or ``"branch"`` if it was traced in the image and its last end is free. In a picture:
        ``"faint"``, ``"illusory"`` or ``"hidden"``. By hand: ``"traced"``, or ``"cut"`` if it is taken away.
    confidence : float
        The chance that the bridge is right, from 0 to 1.
    labels : (int, int)
        The mask's values at its two ends.
    plane : tuple of int
        Its index along the axes that count separate images.
    cues : mapping
        What its confidence rests on, for `learn_weights`.
    runs : (n, 3) or (n, 4) int array, or None
        The pixels of a cut, in runs along rows: where each starts, from ``floor(curve[0])``, and its length.
    """

    curve: np.ndarray
    length: float
    kind: str
    confidence: float
    width: float
    labels: tuple[int, int] = (1, 1)
    plane: tuple[int, ...] = ()
    cues: Mapping[str, float] = field(default_factory=dict)
    runs: np.ndarray | None = None

    @property
    def ends(self) -> np.ndarray:
        """Its first and last vertices."""
        return self.curve[[0, -1]]

    def shifted(self, offset: ArrayLike) -> "Bridge":
        """The same bridge, moved by a number of pixels along each axis."""
        return replace(self, curve=self.curve + offset)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bridge) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def __hash__(self) -> int:
        return hash((*self.plane, *self.ends.ravel()))

    def __repr__(self) -> str:
        start, stop = (tuple(end) for end in self.ends.astype(float).round(1).tolist())
        return f"<Bridge {self.kind} from {start} to {stop}, confidence {self.confidence:.2f}>"


def ranked(bridges: Iterable[Bridge]) -> list[Bridge]:
    """The bridges, most confident first, in an order that does not depend on the one given."""
    return sorted(bridges, key=lambda bridge: (-bridge.confidence, *bridge.ends.ravel().tolist()))


def curve_length(curves: np.ndarray) -> np.ndarray:
    """The length of each of (..., points, axes) polylines."""
    return np.linalg.norm(np.diff(curves, axis=-2), axis=-1).sum(axis=-1)


def label_pair(first: Any, second: Any) -> tuple[Any, Any]:
    """Two of a mask's values, as ints unless they are fractions."""
    first, second = (int(label) if label == int(label) else float(label) for label in (first, second))
    return first, second
