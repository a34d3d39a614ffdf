"""What the columns of each program's table mean."""

import itertools
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..arrays.planes import on_planes
from ..core.angles import to_angles, to_steps
from ..core.keypoints import ROLES, Keypoints
from .frame import METRES, NO_UNIT, unit_name
from .raster import Raster
from .tables import Table

_PIXELS = ("", "px", NO_UNIT, "pixels")
_DEGREES = ("deg", "degree", "degrees", "°", "º")
_RADIANS = ("rad", "radian", "radians")
# Other programs' columns for the axes of a stack, and what they count from
_STACK_COLUMNS = {"t": ("t", 0), "frame": ("t", 1), "ch": ("c", 1), "z": ("z", 0), "slice": ("z", 1)}


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table, and how its values differ from ours."""

    row: str
    col: str
    angle: str
    marks: tuple[str, ...] = ()  # further columns that tell it from the others
    role: str = ROLES[0]
    radians: bool = False
    turn: float = 0  # degrees to add
    centre: float = 0  # position of the first pixel's centre

    @property
    def columns(self) -> tuple[str, ...]:
        return self.row, self.col, self.angle, *self.marks


_PLAIN = Layout("y", "x", "angle")
_FIJI_LINES = Layout("y", "x", "angle", ("length",))
_FIJI_ELLIPSES = Layout("y", "x", "angle", ("major", "minor"), "through", centre=0.5)
_ORIENTATIONJ = Layout("y", "x", "orientation", ("dx", "dy"), "through")


def _layouts(names: Collection[str]) -> list[Layout]:
    """The layouts that a header may have, the most particular first."""
    last = max(next(axis for axis in itertools.count() if f"axis-{axis}" not in names), 2) - 1
    return [
        Layout(f"axis-{last - 1}", f"axis-{last}", "angle"),  # napari's points
        _FIJI_LINES,
        _FIJI_ELLIPSES,
        _PLAIN,
        Layout("row", "col", "angle"),
        _ORIENTATIONJ,
        Layout("centroid-0", "centroid-1", "orientation", role="through", radians=True, turn=90),
    ]


def fitness(names: Collection[str]) -> float:
    """The largest share of any layout's columns that a header has."""
    return max(_share(layout, names) for layout in _layouts(names))


def _share(layout: Layout, names: Collection[str]) -> float:
    return sum(column in names for column in layout.columns) / len(layout.columns)


def table_keypoints(table: Table, pixel_size: np.ndarray | None, image: Raster | None) -> Keypoints:
    """The keypoints in a table. `pixel_size` is the (row, col) size of a pixel in the table's units."""
    layout = _layout_of(table)
    _require_headings(table, layout)
    if pixel_size is None and image is not None:
        pixel_size = _size_in(image, table, layout)
    roles = [layout.role] * len(table.rows)
    if "role" in table.names:
        roles = [cell.lower() or layout.role for cell in table.texts("role")]
        table.require("role", [role in ROLES for role in roles], f"is not one of {', '.join(ROLES)}")
    angles = _angles(table, layout)
    if layout is _FIJI_LINES and pixel_size is not None and np.ptp(pixel_size):
        angles = to_angles(to_steps(angles) / pixel_size)  # Fiji calibrates only a line's angle.
    positions = _positions(table, layout, pixel_size)
    if layout in (_FIJI_LINES, _FIJI_ELLIPSES) and image and image.header.get("imagej"):
        positions -= np.divide(image.frame.translate, image.frame.scale)[-2:]  # from Fiji's own origin
    keypoints = Keypoints(positions, angles, roles, _weights(table, layout))
    return on_planes(keypoints, _planes(table, layout, image))


def _require_headings(table: Table, layout: Layout) -> None:
    """Fiji fills the cells that do not apply with zeros, which would pass for a heading of 0°."""
    if layout is _FIJI_LINES:
        placed = np.any([table.numbers(name, small=True) for name in (layout.row, layout.col)], axis=0)
        straight = placed & (table.numbers("length", blank=1, small=True) > 0)  # A polyline lies at (0, 0).
        table.require("length", straight, "is not of a straight line, so it has no heading. Delete the row")
    elif layout is _FIJI_ELLIPSES:
        fitted = table.numbers("major", blank=1, small=True) > 0
        table.require("major", fitted, "is not of an area, so it has no heading. Delete the row")


def _weights(table: Table, layout: Layout) -> np.ndarray:
    weights = np.ones(len(table.rows))
    if "weight" in table.names:
        weights = table.numbers("weight", blank=1, small=True)
        table.require("weight", weights >= 0, "is negative")
    if layout is _FIJI_ELLIPSES:  # Analyze Particles gives single pixels too, at 0°.
        round_ = table.numbers("major", blank=1, small=True) == table.numbers("minor", blank=0, small=True)
        if round_.any():
            shapes = f"{round_.sum()} shapes, from line {table.lines[round_.argmax()]} on,"
            warnings.warn(f"{shapes} are round. With no heading, they weigh 0.", stacklevel=4)
        weights[round_] = 0
    return weights


def _size_in(image: Raster, table: Table, layout: Layout) -> np.ndarray | None:
    """The size of the image's pixel in the table's unit, if the table is calibrated."""
    unit, sizes = unit_name(table.unit(layout.col)), np.array(image.frame.sizes(2))
    if unit in METRES and image.unit in METRES:
        return sizes * METRES[image.unit][0] / METRES[unit][0]
    fijis = layout in (_FIJI_LINES, _FIJI_ELLIPSES) and not table.unit(layout.col)  # It names no unit.
    return sizes if fijis else None


def _layout_of(table: Table) -> Layout:
    layouts = _layouts(table.names)
    for layout in layouts:
        if _share(layout, table.names) == 1:
            return layout
    general = [_PLAIN, *(layout for layout in layouts if not layout.marks)]
    nearest = max(general, key=lambda one: _share(one, table.names))
    missing = " or ".join(column for column in nearest.columns if column not in table.names)
    raise ValueError(
        f"line {table.header_line}: there is no column {missing}. Keypoints need the columns "
        f"{', '.join(nearest.columns)}, and this header has: {', '.join(table.header)[:200]}."
    )


def _positions(table: Table, layout: Layout, pixel_size: np.ndarray | None) -> np.ndarray:
    for name in layout.row, layout.col:
        if pixel_size is None and table.unit(name) not in _PIXELS:
            raise ValueError(
                f"line {table.header_line}, column {name}: positions are in {table.unit(name)}, not pixels. "
                "Give the pixel's size in that unit."
            )
    positions = np.column_stack([table.numbers(layout.row), table.numbers(layout.col)])
    return positions / (1 if pixel_size is None else pixel_size) - layout.centre


def _angles(table: Table, layout: Layout) -> np.ndarray:
    unit, values = table.unit(layout.angle), table.numbers(layout.angle, small=True)
    if unit not in ("", *_DEGREES, *_RADIANS):
        raise ValueError(f"line {table.header_line}, column {layout.angle}: {unit!r} is not deg or rad.")
    if unit in _RADIANS or (layout.radians and not unit):
        problem = f'is not in radians. Name the column "{layout.angle} (deg)"'
        table.require(layout.angle, abs(values) < 7, problem)
        values = np.degrees(values)
    return values + layout.turn


def _planes(table: Table, layout: Layout, image: Raster | None) -> np.ndarray:
    """The (n, k) index of each keypoint's plane."""

    def indices(name: str, first: int) -> np.ndarray:
        values = table.numbers(name) - first
        table.require(name, values > -0.5, f'is not a plane: "{name}" counts from {first}, "plane" from 0')
        return values

    own = sorted(name for name in table.names if re.fullmatch(r"plane(-\d)?|axis-\d", name))
    if not (columns := [indices(name, 0) for name in own if name not in layout.columns]):
        along = {
            letter: indices(name, 0 if layout is _ORIENTATIONJ else first)
            for name, (letter, first) in _STACK_COLUMNS.items()
            if name in table.names and (letter != "c" or image is not None)
        }
        if image is not None and along:
            return image.planes_at(along)
        columns = [values for values in along.values() if values.any()]  # Single images get them too.
    return np.transpose(columns).reshape(len(table.rows), len(columns))
