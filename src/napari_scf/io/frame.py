"""Where pixels lie in the world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from ..core import checks

NO_UNIT = "pixel"
UNNAMED_UNIT = "unnamed unit"  # of a pixel size that came with no unit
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
            "units": list(map(unit_name, _given(self.units, [NO_UNIT] * axes))),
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

    def steps(self) -> dict[str, tuple[float, str]]:
        """By axis label, the pixel's size in the world and its unit. Only time has a unit of time."""
        sizes = [float(f"{size:.12g}") for size in np.linalg.norm(self.matrix[:-1, :-1], axis=0)]
        return {
            label: (size, unit if unit in (SECONDS if label == "t" else METRES) else NO_UNIT)
            for label, size, unit in zip(self.axis_labels, sizes, self.units, strict=True)
        }

    def sizes(self, count: int) -> tuple[float, ...]:
        """The pixel's size in the world along the last `count` axes, in the unit of the last."""
        sizes = np.linalg.norm(self.matrix[:-1, :-1], axis=0)[-count:]
        return tuple(float(f"{size:.12g}") for size in sizes * _factors(self.units[-count:], self.units[-1]))

    @property
    def unit(self) -> str:
        """That of lengths in the world. It is "pixel" only where they are counted in pixels."""
        sized = set(self.sizes(self._dimensions)) != {1}
        return UNNAMED_UNIT if sized and self.units[-1] == NO_UNIT else self.units[-1]

    @property
    def _dimensions(self) -> int:
        return 2 + (tuple(self.axis_labels[-3:-2]) == ("z",))

    def to_world(self, points: np.ndarray, plane: Sequence[int] = ()) -> np.ndarray:
        """Where (row, col) or (slice, row, col) points of a `plane` lie, as ([z,] y, x) in the `unit`."""
        count = max(points.shape[1], self._dimensions)
        space = replace(self.last_axes(count), axis_labels="zyx"[-count:])
        leading = [*plane, *[0] * (max(len(self.scale), 3) - points.shape[1] - len(plane))]
        depth = leading[-1] if count > points.shape[1] else 0
        xyz = np.c_[np.full((len(points), 3 - points.shape[1]), depth), points][:, ::-1]
        world = space.world()
        return (xyz @ world[:3, :3].T + world[:3, 3])[:, count - 1 :: -1]

    @property
    def turned(self) -> set[str]:
        """The labels of the axes that are rotated or mirrored in the world."""
        turn = np.sign(np.round(self.matrix[:-1, :-1] / np.abs(self.scale), 4))
        return set(compress(self.axis_labels, (turn != np.eye(len(turn))).any(axis=0)))

    @classmethod
    def of_world(
        cls,
        world: np.ndarray,
        labels: Sequence[str],
        unit: str,
        time: tuple[float, str] = (1, NO_UNIT),
        digits: int = 7,
    ) -> "Frame":
        """The frame of axes with these labels, from a volume's 4 × 4 matrix in the order (x, y, z).

        Sizes are rounded to the `digits` that the file can hold.
        """
        sizes = np.linalg.norm(world[:3, :3], axis=0)
        turn, order = world / [*sizes, 1], [2, 1, 0, 3]
        affine = turn[np.ix_(order, order)].tolist()
        volume = cls([float(f"{size:.{digits}g}") for size in sizes[::-1]], (), [unit] * 3, "zyx", affine)
        frame = volume.take("zyx".find(label or "?") for label in labels)
        steps = [
            time if label == "t" else step
            for label, *step in zip(labels, frame.scale, frame.units, strict=True)
        ]
        scale, units = zip(*steps, strict=True)
        return replace(frame, scale=scale, units=units, axis_labels=list(labels))

    def world(self) -> np.ndarray:
        """The inverse of `of_world`, in the unit of x."""
        letters = "".join(label[:1] or "?" for label in self.axis_labels)
        volume = self.take(map(letters.find, "xyz"))
        return np.diag([*_factors(volume.units, volume.units[0]), 1]) @ volume.matrix

    def take(self, axes: Iterable[int]) -> "Frame":
        """The frame of these axes, starting at the `origin`. A negative one is a plain new axis."""
        axes, count = list(axes), len(self.scale)

        def pick(values: Any, plain: Any) -> list[Any]:
            return [values[axis] if axis >= 0 else plain for axis in axes]

        start = np.add(self.translate, np.multiply(self.scale, [*[0] * (count - 2), *self.origin]))
        scale, affine = pick(self.scale, 1), None
        if self.affine is not None:
            old, real = np.array([*axes, count]), np.array([*axes, count]) >= 0
            affine = np.where(np.outer(real, real), np.array(self.affine)[np.ix_(old, old)], np.eye(len(old)))
            stretch = pick(np.linalg.norm(np.array(self.affine)[:-1], axis=0), 1)
            if not np.allclose(np.linalg.norm(affine[:-1, :-1], axis=0), stretch):  # They leave their plane.
                scale, affine = np.multiply(scale, stretch).tolist(), None
        units, labels = pick(self.units, NO_UNIT), pick(self.axis_labels, "")
        return Frame(scale, pick(start, 0), units, labels, None if affine is None else affine.tolist())

    def last_axes(self, count: int) -> "Frame":
        """The frame of the last `count` axes, with plain ones in front if there are too few."""
        return self.take(range(len(self.scale) - count, len(self.scale)))


def _given(values: Any, default: list[Any]) -> Any:
    if isinstance(values, str):  # as in axis_labels="zyx"
        return list(values) or default
    return default if values is None or np.size(values) == 0 else values


def _factors(units: Sequence[str], wanted: str) -> np.ndarray:
    """What converts each of these units to the wanted one. It is 1 unless both are units of length."""
    *metres, base = (METRES.get(unit, (np.nan,))[0] for unit in (*units, wanted))
    return np.nan_to_num(np.divide(metres, base), nan=1)
