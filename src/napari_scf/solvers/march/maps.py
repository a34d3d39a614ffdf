"""Values that vary over the image and with the heading, laid out for the sweeps."""

from typing import NamedTuple

import numpy as np

from ..method import Oriented
from .headings import along, fan, first_heading
from .kernel import kernel
from .lanes import LANES, Lanes, load
from .memory import PAD, empty, padded


class Map(NamedTuple):
    """One sector's view of such values. Without any, `values` is empty."""

    values: np.ndarray  # (line, plane, PAD + pixel)
    planes: np.ndarray  # the two around each heading of the fan
    shares: np.ndarray  # of those two


NO_MAP = Map(np.empty((0, 0, 0), np.float32), np.empty((0, 2), np.int64), np.empty((0, 2), np.float32))


def lay_out_map(oriented: Oriented, headings: int, turned: int, total: float | None = None) -> list[Map]:
    """The maps of the four sectors, for walks whose headings are `turned` by so many degrees.

    The values are interpolated or, with `total`, shared out so that each plane's shares sum to that.
    """
    count = len(oriented.values)
    lower, share = np.divmod((np.arange(headings) * 360 / headings + turned) * count / oriented.period, 1)
    planes = np.array([lower, lower + 1], np.int64).T % count
    shares = np.array([1 - share, share]).T
    if total is not None:
        shares *= total * 360 / oriented.period / np.bincount(planes.ravel(), shares.ravel())[planes]
    by_row = _by_line(oriented.values.transpose(1, 0, 2))
    # From the padded copy, since a stride that is a power of two makes a transpose miss the cache.
    by_axis = by_row, _by_line(by_row[..., PAD : PAD + oriented.values.shape[2]].T)
    maps = []
    for quarter in range(4):
        in_fan = (first_heading(headings, quarter) + np.arange(len(fan(headings)))) % headings
        maps.append(
            Map(by_axis[along(quarter)], planes[in_fan].copy(), shares[in_fan].astype(np.float32, "C"))
        )
    return maps


def _by_line(values: np.ndarray) -> np.ndarray:
    """A copy whose lines go on level past both ends."""
    lines, planes, pixels = values.shape
    out = empty((lines, planes, padded(pixels) + PAD + LANES))
    for plane in range(planes):  # One transpose at a time stays in the cache.
        out[:, plane, PAD : PAD + pixels] = values[:, plane]
    out[..., :PAD], out[..., PAD + pixels :] = values[..., :1], values[..., -1:]
    return out


@kernel
def read(values: Map, line: int, j: int, pixel: int) -> Lanes:
    """The values for heading `j` of the fan, from a pixel on."""
    below = load(values.values, (line, values.planes[j, 0], PAD + pixel))
    above = load(values.values, (line, values.planes[j, 1], PAD + pixel))
    return below * values.shares[j, 0] + above * values.shares[j, 1]
