"""What a GeoTIFF adds to a TIFF: its place on the map, and the value that stands for no data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from .frame import NO_UNIT, Frame
from .raster import middle_plane

_PIXEL_SCALE, _TIEPOINTS, _TRANSFORMATION = 33550, 33922, 34264
_KEYS = 34735, 34736, 34737  # the coordinate system
_RATIONAL_POLYNOMIALS = 50844  # the place of a satellite's unrectified scene
NO_DATA_TAG = 42113  # GDAL's
_GEOGRAPHIC, _PIXEL_IS_POINT = 2, 2  # values of GTModelTypeGeoKey and GTRasterTypeGeoKey
_UNITS = {9001: "meter", 9002: "foot", 9003: "foot", 9036: "kilometer"}  # by EPSG code
_USER_DEFINED = 32767

Tags = Mapping[int, tuple[int, Any]]  # by code, the TIFF type and the value


def tags_of(page: Any) -> Tags:
    """The tags that place a page on the map. A plain TIFF has none."""
    codes = _PIXEL_SCALE, _TIEPOINTS, _TRANSFORMATION, *_KEYS, _RATIONAL_POLYNOMIALS
    return {tag.code: (int(tag.dtype), tag.value) for tag in page.tags if tag.code in codes}


def frame_of(page: Any, labels: Sequence[str]) -> Frame | None:
    """The frame in which x is the easting and y the northing. Control points alone give none."""
    values = {code: np.ravel(value) for code, (_, value) in tags_of(page).items()}
    keys, world = page.geotiff_tags or {}, np.eye(4)
    if _TRANSFORMATION in values:
        world[:2, [0, 1, 3]] = values[_TRANSFORMATION].reshape(4, 4)[:2, [0, 1, 3]]
    elif {_PIXEL_SCALE, _TIEPOINTS} <= set(values):
        world[:2, :2] = np.diag(values[_PIXEL_SCALE][:2] * [1, -1])
        world[:2, 3] = values[_TIEPOINTS][3:5] - world[:2, :2] @ values[_TIEPOINTS][:2]
    else:
        return None
    if keys.get("GTRasterTypeGeoKey") != _PIXEL_IS_POINT:  # The tags give the first pixel's corner.
        world[:2, 3] += world[:2, :2] @ [0.5, 0.5]
    return Frame.of_world(world, labels, _unit(keys), digits=15)


def _unit(keys: Mapping[str, Any]) -> str:
    if keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC:
        return "degree"
    code, system = keys.get("ProjLinearUnitsGeoKey"), keys.get("ProjectedCSTypeGeoKey", _USER_DEFINED)
    if code is None and system != _USER_DEFINED:  # GeoTIFF 1.1 leaves the unit to the system's code.
        from pyproj import CRS

        code = CRS.from_epsg(int(system)).axis_info[0].unit_code
    return _UNITS.get(int(code or 0), NO_UNIT)


def extra_tags(tags: Tags, corner: Sequence[int]) -> list[tuple[int, int, int, Any]]:
    """The tags for tifffile to write, for the part of the map that starts at this (row, col)."""
    values = {code: value for code, (_, value) in tags.items()}
    start = np.array([corner[1], corner[0], 0, 0, 0, 0])
    if _TIEPOINTS in values:
        values[_TIEPOINTS] = (np.reshape(values[_TIEPOINTS], (-1, 6)) - start).ravel().tolist()
    if _TRANSFORMATION in values:
        matrix = np.array(values[_TRANSFORMATION]).reshape(4, 4)
        matrix[:, 3] += matrix @ start[:4]
        values[_TRANSFORMATION] = matrix.ravel().tolist()
    if any(corner):
        values.pop(_RATIONAL_POLYNOMIALS, None)
    return [
        (code, tags[code][0], np.size(value), value.encode() if isinstance(value, str) else value)
        for code, value in values.items()
    ]


@dataclass(frozen=True, eq=False)
class NoData:
    """The `value` of a map's pixels with no data, and the `background` that is read in their place.

    `hidden` is the plane of the pixels that have no data in any band. It is None where the value is
    merely the background of a mask. A `banded` file marks them in a band of its own, not by a value.
    """

    value: float
    background: Any
    hidden: Any
    banded: bool = False

    @classmethod
    def of(cls, value: Any, pixels: Any, labels: Sequence[str]) -> "NoData":
        """Find it by its value, or by a band that is 0 there, in an image whose axes have these labels."""
        plane = labels.index("y"), labels.index("x")
        middle, zero = middle_plane(pixels, plane), pixels.dtype.type(0)
        if np.ndim(value):
            data = np.sort(middle[middle_plane(value, (0, 1)) != 0], axis=None)
            return cls(np.nan, data[data.size // 2] if data.size else zero, value == 0, banded=True)
        data = np.sort(middle[~_equals(middle, value)])
        sparse = data.size < middle.size / 2
        if sparse and data.all() and (data.size or value == 0):  # The data have no background of their own.
            return cls(value, zero, None)
        bands = tuple(axis for axis in range(pixels.ndim) if axis not in plane)
        return cls(value, data[data.size // 2] if data.size else zero, _equals(pixels, value).all(bands))

    def filled(self, pixels: Any, rgb: bool) -> Any:
        """The pixels with the background where there is no data. One colour alone may have the value."""
        if self.banded:
            planar = pixels.shape[-2:] == self.hidden.shape
            return np.where(self.hidden if planar else self.hidden[..., None], self.background, pixels)
        missing = _equals(pixels, self.value)
        return np.where(missing.all(axis=-1, keepdims=True) if rgb else missing, self.background, pixels)

    def free_value(self, used: np.ndarray) -> float:
        """The value or, if a result has `used` it or has a type that cannot hold it, another."""
        if used.dtype.kind == "f":
            return np.nan if self.value != 0 and _equals(used, self.value).any() else self.value
        limits = np.iinfo(used.dtype)
        held = [self.value] if limits.min <= self.value <= limits.max else []
        if self.value == 0:  # It is the result's background too.
            return 0
        return next(one for one in chain(held, range(limits.max, 0, -1), [0]) if one == 0 or one not in used)


def _equals(pixels: Any, value: float) -> Any:
    with np.errstate(over="ignore"):
        return np.isnan(pixels) if np.isnan(value) else pixels == value
