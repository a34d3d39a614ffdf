"""What the columns of each program's table mean."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..arrays.planes import on_planes
from ..core.keypoints import ROLES, Keypoints
from .frame import NO_UNIT
from .tables import Table

_PIXELS = ("", "px", NO_UNIT, "pixels")
_DEGREES = ("deg", "degree", "degrees", "°", "º", "\ufffd")  # The last is ° from a file that is not UTF-8.
_RADIANS = ("rad", "radian", "radians")
_FIRST_PLANE = {"t": 0, "frame": 1, "z": 0, "slice": 1}  # Fiji counts from 1.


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
_ORIENTATIONJ = Layout("y", "x", "orientation", ("dx", "dy"), "through")


def _layouts(names: Collection[str]) -> list[Layout]:
    """The layouts that a header may have, the most particular first."""
    last = max(next(axis for axis in itertools.count() if f"axis-{axis}" not in names), 2) - 1
    return [
        Layout(f"axis-{last - 1}", f"axis-{last}", "angle"),  # napari's points
        Layout("y", "x", "angle", ("length",)),  # Fiji's lines
        Layout("y", "x", "angle", ("major", "minor"), "through", centre=0.5),  # Fiji's ellipses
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


def table_keypoints(table: Table, pixel_size: np.ndarray | None) -> Keypoints:
    """The keypoints in a table. `pixel_size` is the (row, col) size of a pixel in the table's units."""
    layout = _layout_of(table)
    roles = [layout.role] * len(table.rows)
    if "role" in table.names:
        roles = [cell.lower() or layout.role for cell in table.texts("role")]
        table.require("role", [role in ROLES for role in roles], f"is not one of {', '.join(ROLES)}")
    weights = None
    if "weight" in table.names:
        weights = table.numbers("weight", blank=1, small=True)
        table.require("weight", weights >= 0, "is negative")
    keypoints = Keypoints(_positions(table, layout, pixel_size), _angles(table, layout), roles, weights)
    return on_planes(keypoints, _planes(table, layout))


def _layout_of(table: Table) -> Layout:
    layouts = _layouts(table.names)
    for layout in layouts:
        if _share(layout, table.names) == 1:
            return layout
    nearest = max(
        [_PLAIN, *(layout for layout in layouts if not layout.marks)],
        key=lambda one: _share(one, table.names),
    )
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
        table.require(
            layout.angle, abs(values) < 7, f'is not in radians. Name the column "{layout.angle} (deg)"'
        )
        values = np.degrees(values)
    return values + layout.turn


def _planes(table: Table, layout: Layout) -> np.ndarray:
    """The (n, k) index of each keypoint's plane."""
    own = [name for name in table.names if re.fullmatch(r"(plane|axis)(-\d)?", name) and name != "axis"]
    firsts = {name: 0 for name in sorted(own) if name not in layout.columns}
    foreign = not firsts
    if foreign:
        firsts = {name: first for name, first in _FIRST_PLANE.items() if name in table.names}
        firsts = dict.fromkeys(firsts, 0) if layout is _ORIENTATIONJ else firsts
    columns = []
    for name, first in firsts.items():
        indices = table.numbers(name) - first
        table.require(name, indices > -0.5, f'is not a plane: "{name}" counts from {first}, "plane" from 0')
        if not foreign or indices.any():  # Other programs write these columns for single images too.
            columns.append(indices)
    return np.transpose(columns).reshape(len(table.rows), len(columns))
