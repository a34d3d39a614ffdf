"""Filling the flaws of a mask that would thin to loops and shells: pinholes, cavities and lumens.

All are holes in a plane, or in the planes across some axis of a volume. They are found from the gaps between
set pixels, so the time follows the curves' size, not the image's.
"""

import numpy as np

from ..core.rows import ranges
from .bitmap import connected_runs
from .graph import parts_of

PINHOLE = 7  # px; too few to hold an island, or a pixel that does not touch the mask
_CIRCLES = 1.25, 2  # diameters from a larger hole's centre. It is a flaw of a wide curve if these...
_SOLID = 0.85  # ...lie on the mask for this share of their length.
_MOUTHS = 0.2  # A lumen's open ends have less than this share of its wall's area. A ring's have 1/π or more.
_PASSES = 3  # Once its wall's pinholes are filled, a lumen is a hole in more planes.
_BEYOND = 2  # the value of the rim around the padded mask


def without_hollows(values: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """The labels of a plane or a volume, with each flaw given a label from its rim."""
    padded = np.full(np.add(values.shape, 2), _BEYOND, np.uint8)
    np.not_equal(values, 0, out=padded[(slice(1, -1),) * values.ndim].view(bool))
    keys = np.flatnonzero(padded == 1)
    find, passes = (_in_volume, _PASSES) if values.ndim == 3 else (_in_plane, 1)
    for done in range(passes):
        flaws, rims = find(padded, keys, aspect)
        if not len(flaws):
            break
        values = values if done else np.array(values)
        values[*_places(flaws, padded).T - 1] = values[*_places(rims, padded).T - 1]
        padded.ravel()[flaws], keys = 1, np.sort(np.r_[keys, flaws], kind="stable")
    return values


def _places(keys: np.ndarray, padded: np.ndarray) -> np.ndarray:
    return np.column_stack(np.unravel_index(keys, padded.shape))


def _holes(keys: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each run of a hole starts, its length, and its hole's number.

    `keys` are the sorted flat indices of the set pixels, in planes of this width that have a blank rim.
    """
    keys = np.r_[-2 * width, keys, keys.max(initial=0) + 2 * width]
    gaps = np.flatnonzero(keys[1:] > keys[:-1] + 1)
    starts, stops = keys[gaps] + 1, keys[gaps + 1]
    outside = starts // width != stops // width
    holes = connected_runs(starts, stops, [width], 0)
    closed = np.bincount(holes, outside)[holes] == 0
    return starts[closed], (stops - starts)[closed], np.unique(holes[closed], return_inverse=True)[1]


def _in_plane(padded: np.ndarray, keys: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the holes that are tiny, or small for their curve, and of a set pixel for each."""
    starts, lengths, holes = _holes(keys, padded.shape[1])
    areas = np.bincount(holes, lengths)
    middles = _places(starts, padded) + np.outer((lengths - 1) / 2, [0, 1])
    centres = np.column_stack([np.bincount(holes, axis * lengths) / areas for axis in middles.T])
    turns, diameters = (np.arange(16) + 0.5) * np.pi / 8, 2 * np.sqrt(areas * aspect.prod() / np.pi)
    around = np.multiply.outer(_CIRCLES, np.c_[np.sin(turns), np.cos(turns)]).reshape(-1, 2) / aspect
    places = [np.rint(centres + offset * diameters[:, None]).astype(int) for offset in around]
    solid = sum(padded.take(np.ravel_multi_index(one.T, padded.shape, "clip")) == 1 for one in places)
    flawed = ((areas <= PINHOLE) | (solid >= _SOLID * len(around)))[holes]
    runs, flaws = ranges(starts[flawed], lengths[flawed])
    return flaws, starts[flawed][runs] - 1


def _in_volume(padded: np.ndarray, keys: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for tunnels that are tiny in some plane, and for hollows that are mostly walled in."""
    places, strides, found = np.unravel_index(keys, padded.shape), np.array(padded.strides), []
    for order in (0, 1, 2), (1, 0, 2), (2, 0, 1):
        shape, along = np.take(padded.shape, order), strides[[*order]]
        turned = np.sort(np.ravel_multi_index([places[axis] for axis in order], shape))
        starts, lengths, holes = _holes(turned, shape[2])
        runs, steps = ranges(0 * starts, lengths)
        firsts = (along @ np.unravel_index(starts, shape))[runs]
        found.append([firsts + steps * along[2], firsts - along[2], np.bincount(holes, lengths)[holes[runs]]])
    voxels, rims, areas = np.concatenate(found, axis=1).astype(np.int64)
    once = np.lexsort((areas, voxels))
    once = once[np.diff(voxels[once], prepend=-1) > 0]
    voxels, rims, areas = voxels[once], rims[once], areas[once]

    walls, mouths, pairs = np.zeros(len(voxels)), np.zeros(len(voxels)), []
    for stride, face in zip(np.r_[strides, -strides], np.tile(aspect.prod() / aspect, 2), strict=True):
        beside = np.searchsorted(voxels, voxels + stride).clip(max=len(voxels) - 1)
        hollow, value = voxels[beside] == voxels + stride, padded.take(voxels + stride)
        walls += face * (value == 1)
        mouths += face * ((value == 0) & ~hollow) + face / 2 * (value == _BEYOND)  # It may go on out there.
        pairs.append([np.flatnonzero(hollow & (stride > 0)), beside[hollow & (stride > 0)]])
    hollows = parts_of(len(voxels), *np.concatenate(pairs, axis=1))
    walled_in = np.bincount(hollows, mouths) < _MOUTHS * np.bincount(hollows, walls)
    flawed = (areas <= PINHOLE) | walled_in[hollows]
    return voxels[flawed], rims[flawed]
