"""Where pixels lie in the world."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import checks

NO_UNIT = "pixel"
HEADING = "theta"  # the label of a field's θ axis


@dataclass(frozen=True)
class Frame:
    """The geometry of a layer or an image file. The first four attributes have one entry for each axis.

    Attributes
    ----------
    scale, translate
        The pixel's size, and the position of the first pixel's centre.
    units
        Names such as ``"micrometer"``, or ``"pixel"`` for none.
    axis_labels
        ``"t"``, ``"c"`` and ``"z"`` are understood when an image is written.
    affine
        The homogeneous matrix of any further transform, such as a rotation.
    name
        The layer's.
    origin, plane
        For fields that cover a window of one plane: its first (row, col), and the plane's index.

    Examples
    --------
    >>> Frame(scale=(0.5, 0.5), units=("micrometer", "micrometer")).axis_labels
    ('y', 'x')
    """

    scale: Sequence[float] = (1.0, 1.0)
    translate: Sequence[float] = ()
    units: Sequence[str] = ()
    axis_labels: Sequence[str] = ()
    affine: Sequence[Sequence[float]] | None = None
    name: str = ""
    origin: Sequence[int] = (0, 0)
    plane: Sequence[int] = ()

    def __post_init__(self) -> None:
        scale = checks.finite_array("scale", self.scale)
        if scale.ndim != 1 or len(scale) < 2 or not scale.all():
            raise ValueError(f"scale must be the pixel's size along each axis, not {self.scale!r}.")
        axes = len(scale)
        per_axis = {
            "scale": scale.tolist(),
            "translate": checks.finite_array("translate", _given(self.translate, [0] * axes)).tolist(),
            "units": list(map(str, _given(self.units, [NO_UNIT] * axes))),
            "axis_labels": list(map(str, _given(self.axis_labels, [""] * (axes - 2) + ["y", "x"]))),
        }
        for name, values in per_axis.items():
            if np.shape(values) != (axes,):
                raise ValueError(f"{name} must have one entry for each of the {axes} axes, not {values!r}.")
            vars(self)[name] = tuple(values)
        vars(self).update(origin=tuple(map(int, self.origin)), plane=tuple(map(int, self.plane)))
        if self.affine is not None:
            matrix = checks.finite_array("affine", self.affine)
            if matrix.shape != (axes + 1, axes + 1):
                raise ValueError(f"affine must have shape {(axes + 1, axes + 1)}, not {matrix.shape}.")
            vars(self)["affine"] = tuple(map(tuple, matrix.tolist()))

    def last_axes(self, count: int) -> "Frame":
        """The frame of the last `count` axes, with plain ones in front if there are too few."""
        shift = np.multiply(self.scale[-2:], self.origin)
        placed = replace(self, translate=(*self.translate[:-2], *(self.translate[-2:] + shift)))
        return Frame.of_axes(([(1.0, 0.0, NO_UNIT, "")] * count + placed.axes())[-count:])

    def axes(self) -> list[tuple[float, float, str, str]]:
        """Each axis's scale, translation, unit and label."""
        return list(zip(self.scale, self.translate, self.units, self.axis_labels, strict=True))

    @classmethod
    def of_axes(cls, axes: Sequence[tuple[float, float, str, str]]) -> "Frame":
        """The inverse of `axes`."""
        scale, translate, units, labels = zip(*axes, strict=True)
        return cls(scale, translate, units, labels)


def _given(values: Any, default: list[Any]) -> Any:
    return default if values is None or np.size(values) == 0 else values
