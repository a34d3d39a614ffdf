"""Where pixels lie in the world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import checks

NO_UNIT = "pixel"
HEADING = "theta"  # the label of a field's θ axis
# The units that files are written in, each with its size and its symbol in OME-XML.
METRES = {
    "picometer": (1e-12, "pm"),
    "angstrom": (1e-10, "Å"),
    "nanometer": (1e-9, "nm"),
    "micrometer": (1e-6, "µm"),
    "millimeter": (1e-3, "mm"),
    "centimeter": (1e-2, "cm"),
    "inch": (0.0254, "in"),
    "foot": (0.3048, "ft"),
    "meter": (1.0, "m"),
    "kilometer": (1e3, "km"),
}
SECONDS = {
    "microsecond": (1e-6, "µs"),
    "millisecond": (1e-3, "ms"),
    "second": (1.0, "s"),
    "minute": (60.0, "min"),
    "hour": (3600.0, "h"),
    "day": (86400.0, "d"),
}
_SPELLINGS = {symbol.casefold(): name for name, (_, symbol) in (METRES | SECONDS).items()}
_SPELLINGS |= {name: name for name in (*METRES, *SECONDS, NO_UNIT)}
_SPELLINGS |= dict.fromkeys(["um", "micron", r"\u00b5m"], "micrometer")  # ImageJ's
_SPELLINGS |= {"sec": "second", "msec": "millisecond", "usec": "microsecond", "hr": "hour", "inche": "inch"}
_SPELLINGS |= dict.fromkeys(["", "px", "dimensionless", "unknown"], NO_UNIT)


def unit_name(unit: Any) -> str:
    """The one name of a unit, such as "micrometer" for "um" or "microns". Unknown ones stay as they are."""
    word = str(unit).strip().casefold().replace("metre", "meter")
    return _SPELLINGS.get(word) or _SPELLINGS.get(word.removesuffix("s"), str(unit))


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

    @property
    def matrix(self) -> np.ndarray:
        """The homogeneous matrix from data coordinates to the world's."""
        scaling = np.diag([*self.scale, 1.0])
        scaling[:-1, -1] = self.translate
        return scaling if self.affine is None else np.array(self.affine) @ scaling

    def sizes(self, count: int) -> tuple[float, ...]:
        """The pixel's size in the world along the last `count` axes, in the unit of the last."""
        sizes = np.linalg.norm(self.matrix[:-1, :-1], axis=0)[-count:]
        metres = np.array([METRES.get(unit_name(unit), (np.nan,))[0] for unit in self.units[-count:]])
        return tuple(float(f"{size:.12g}") for size in sizes * np.nan_to_num(metres / metres[-1], nan=1))

    def take(self, axes: Iterable[int]) -> "Frame":
        """The frame of these axes, starting at the `origin`. A negative one is a plain new axis."""
        axes, count = list(axes), len(self.scale)
        shifts = [*[0] * (count - 2), *np.multiply(self.scale[-2:], self.origin)]
        placed = [
            (axis[0], axis[1] + shift, *axis[2:]) for axis, shift in zip(self.axes(), shifts, strict=True)
        ]
        columns = zip(*(placed[axis] if axis >= 0 else (1.0, 0.0, NO_UNIT, "") for axis in axes), strict=True)
        affine = None
        if self.affine is not None:
            old = [axis for axis in [*axes, count] if axis >= 0]
            new = [index for index, axis in enumerate([*axes, count]) if axis >= 0]
            affine = np.eye(len(axes) + 1)
            affine[np.ix_(new, new)] = np.array(self.affine)[np.ix_(old, old)]
        scale, translate, units, labels = columns
        return Frame(scale, translate, units, labels, None if affine is None else affine.tolist())

    def last_axes(self, count: int) -> "Frame":
        """The frame of the last `count` axes, with plain ones in front if there are too few."""
        return self.take(range(len(self.scale) - count, len(self.scale)))

    def axes(self) -> list[tuple[float, float, str, str]]:
        """Each axis's scale, translation, unit and label."""
        return list(zip(self.scale, self.translate, self.units, self.axis_labels, strict=True))

    @classmethod
    def of_axes(cls, axes: Sequence[tuple[float, float, str, str]]) -> "Frame":
        """The inverse of `axes`."""
        scale, translate, units, labels = zip(*axes, strict=True)
        return cls(scale, translate, units, labels)


def _given(values: Any, default: list[Any]) -> Any:
    if isinstance(values, str):  # as in axis_labels="zyx"
        return list(values) or default
    return default if values is None or np.size(values) == 0 else values
