"""`label_fibres`: following each fibre through its crossings.

The stretches between crossings are strands. Their ends are paired all at once, by the likelihood of the
walks that join them within the mask. That is repeated, since a joined strand knows its heading better.
`touching` then mends the shallowest meetings.
Lengths in the constants are for fibres up to 3 px wide, and grow with wider ones. They were tuned with
``python -m benchmarks.measures``, on other seeds than those of the manual's figures.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from ..arrays.axes import aspect_of
from ..contours.bridge import curve_length
from ..contours.likelihood import join_steps, paths_of_steps
from ..contours.pairing import winners
from ..core.vectors import dot, evenly, length, normals, unit
from ..skeleton.lines import centre_lines
from ..skeleton.network import CurveNetwork
from .masks import pixel_sizes, set_pixels
from .touching import untangled

SIGMA2 = 3e-4  # rad²/px; how much a fibre wanders from its steady curvature
CURVATURE = 0.02  # rad/px; the usual size of that curvature
DRIFT = 0.7  # the share of it that carries on through a crossing
TAU = 30  # px
MEMORY = 12  # px behind an end that give its heading
NOISE = 0.6  # px; the error of one point of a strand
POSITION_SD = 0.4  # px; that of an end
HEADING_SD = 0.02  # rad; the least error of its heading
TAILS = 4  # degrees of freedom of the bending, so that a kink is unlikely but possible
GOES_ON = 12  # log odds that a fibre goes on from a crossing, against its ending there
EVIDENCE = 1  # log odds for each px of a strand that it is a fibre's, and not a crossing's
OUTSIDE = 0.3  # log odds against a join, for each px of it that is off the mask
SHARED = 1.3  # A stretch this many times wider than its fibre holds a second one.
SIDE_BY_SIDE = 20  # px that two must share before each is given a strand
REACH = 150  # px; the longest join
_THIN = 3  # px
_ROUNDS = 2
_PROBES = 32  # points of a join that are looked up in the mask


class Strand(NamedTuple):
    """A stretch of one fibre. In a list of them, strand i starts at end 2i and stops at end 2i + 1."""

    points: np.ndarray
    widths: np.ndarray  # NaN where it lies beside another fibre
    tips: tuple[bool, bool]  # whether each end is free, so that nothing joins it


Fibre = list[int]  # the ends by which it enters its strands, in order. A ring's last is its first.


def label_fibres(mask: ArrayLike, spacing: ArrayLike | None = None, *, return_table: bool = False) -> Any:
    """Label each fibre, from 1 for the longest, and keep its label through its crossings.

    Parameters
    ----------
    mask : 2D or 3D array
        Non-zero on the fibres. A pixel that two share goes to the nearer.
    spacing : one number for each axis, optional
        The pixel's size.
    return_table : bool
        Whether to return a DataFrame too, with each fibre's ``label``, ``length`` and ``width``.

    Examples
    --------
    >>> mask = np.zeros((41, 41), bool)
    >>> mask[20, :] = mask[5:36, 20] = True
    >>> label_fibres(mask)[[20, 20, 5, 35], [0, 40, 20, 20]].tolist()
    [1, 1, 2, 2]
    """
    sizes, given = pixel_sizes(mask, spacing), set_pixels(mask)
    aspect = aspect_of(spacing, given.ndim)
    lines = centre_lines(given, aspect)
    network, solid = CurveNetwork.of(lines), lines.bitmap[(slice(None),) * given.ndim]
    curves = _trace(solid, aspect, network) if len(network.ends) else []
    curves.sort(key=curve_length, reverse=True)
    labels = _painted(solid, aspect, curves) * given
    if not return_table:
        return labels
    import pandas as pd

    table = pd.DataFrame({"label": np.arange(max(labels.max(initial=0), len(curves))) + 1})
    table["length"] = table["width"] = 0.0  # of a dot
    if curves:
        own = network.degrees == 2
        tree, widths = KDTree(network.points[own]), network.widths[own]
        numbers = [(curve_length(curve), np.median(widths[tree.query(curve)[1]])) for curve in curves]
        table.loc[: len(curves) - 1, ["length", "width"]] = sizes.min() * np.array(numbers)
    return labels, table


def _trace(mask: np.ndarray, aspect: np.ndarray, network: CurveNetwork) -> list[np.ndarray]:
    """The centre line of each fibre."""
    usual = float(np.median(network.widths[network.degrees == 2]))
    scale = max(usual / _THIN, aspect.max() / 2, 1)
    nodes, owners = network.paths
    strands = [_strand(network, path) for path in np.split(nodes, np.flatnonzero(np.diff(owners)) + 1)]
    fibres = _follow(strands, mask, aspect, scale)
    if mask.ndim == 2:  # Now that each fibre's own width is known, so is where a second runs along it.
        own = np.full(len(strands), usual)
        for fibre in fibres:
            own[np.array(fibre) // 2] = _width(strands, fibre)
        strands = [part for i, strand in enumerate(strands) for part in _parted(strand, own[i], scale)]
        fibres = _follow(strands, mask, aspect, scale)
    seen_alone = (fibre for fibre in fibres if np.isfinite(_width(strands, fibre)))
    return [scale * curve for curve in untangled([_curve(strands, one, scale) / scale for one in seen_alone])]


def _curve(strands: list[Strand], fibre: Fibre, scale: float) -> np.ndarray:
    """A fibre's strands, and the likeliest paths between them."""
    parts = [_points(strands, fibre[0])]
    for before, end in pairwise(fibre):
        behind, ahead = _points(strands, before ^ 1), _points(strands, end)
        leaving, returning = (_end_state(trail / scale)[1] for trail in (behind, ahead))
        parts.append(behind[0] + paths_of_steps(ahead[0] - behind[0], leaving, -returning, _PROBES))
        parts += [ahead] * (end != fibre[0])
    return np.concatenate(parts)


def _strand(network: CurveNetwork, path: np.ndarray) -> Strand:
    first, last = (network.degrees[path[[0, -1]]] < 3).tolist()
    path = path[1 - first : len(path) - 1 + last]
    return Strand(network.points[path], network.widths[path], (first, last))


def _parted(strand: Strand, width: float, scale: float) -> Iterator[Strand]:
    """A strand in parts: two side by side where it is too wide for one fibre, and none if that is short."""
    points, widths, tips = strand
    wide = widths > SHARED * width
    aside = normals(unit(np.gradient(points, axis=0)))[0] * (widths - width)[:, None] / 2
    for run in np.split(np.arange(len(points)), np.flatnonzero(np.diff(wide)) + 1):
        ends = tips[0] and run[0] == 0, tips[1] and run[-1] == len(points) - 1
        if all(ends) or (not wide[run[0]] and len(run) > 1):
            yield Strand(points[run], widths[run], ends)
        elif len(run) > SIDE_BY_SIDE * scale:
            for side in -1, 1:
                yield Strand(points[run] + side * aside[run], widths[run] * np.nan, ends)


def _follow(strands: list[Strand], mask: np.ndarray, aspect: np.ndarray, scale: float) -> list[Fibre]:
    """Join the strands into fibres. Short ones that no fibre needs are left out."""
    tips = np.array([strand.tips for strand in strands], bool).reshape(-1, 2)
    ends, between = np.flatnonzero(~tips), np.flatnonzero(~tips.any(axis=1))
    # Pairing a strand's two ends with each other leaves it out.
    spare = GOES_ON - EVIDENCE / scale * np.array([len(strands[index].points) for index in between])
    partners: dict[int, int] = {}
    for _ in range(_ROUNDS if len(ends) else 0):
        trails = (_trail(strands, partners, end, 2 * MEMORY * scale) / scale for end in ends.tolist())
        states = map(np.array, zip(*map(_end_state, trails), strict=True))
        first, second, odds = _joins(*states, mask=mask, aspect=aspect / scale)
        apart = ends[first] // 2 != ends[second] // 2
        first, second = np.r_[ends[first[apart]], 2 * between], np.r_[ends[second[apart]], 2 * between + 1]
        won = _best_pairing(first, second, np.r_[odds[apart], spare])
        partners = dict(np.r_[np.c_[first, second][won], np.c_[second, first][won]].tolist())

    fibres, used = [], {end // 2 for end, partner in partners.items() if partner == end ^ 1}
    for start in sorted(range(tips.size), key=partners.__contains__):  # Rings come last.
        fibre, end = [], start
        while end >= 0 and end // 2 not in used:
            used.add(end // 2)
            fibre.append(end)
            end = partners.get(end ^ 1, -1)
        if fibre:
            fibres.append(fibre + [start] * (end == start))
    return fibres


def _points(strands: list[Strand], end: int) -> np.ndarray:
    """A strand's points, from this end to its other."""
    return strands[end // 2].points[:: -1 if end % 2 else 1]


def _width(strands: list[Strand], fibre: Fibre) -> float:
    widths = np.concatenate([strands[end // 2].widths for end in fibre])
    alone = widths[np.isfinite(widths)]
    return float(np.median(alone)) if len(alone) else np.nan


def _trail(strands: list[Strand], partners: dict[int, int], end: int, count: float) -> np.ndarray:
    """About this many points behind an end, through the joins made so far."""
    parts = [_points(strands, end)]
    while sum(map(len, parts)) < count and partners.get(end ^ 1, end) != end:
        end = partners[end ^ 1]
        parts.append(_points(strands, end))
    return np.concatenate(parts)[: int(2 * count)]


def _end_state(trail: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The place, tangent and curvature of a parabola at a trail's first point, and their covariance."""
    behind = np.r_[0, length(np.diff(trail, axis=0)).cumsum()]
    terms = np.column_stack([np.ones_like(behind), -behind, behind**2 / 2])
    weighted = terms.T * np.exp(-behind / MEMORY) / NOISE**2
    spread = np.linalg.inv(weighted @ terms + np.diag([0, 1e-6, CURVATURE**-2]))
    place, slope, curvature = spread @ weighted @ trail
    return place, unit(slope), curvature, spread


def _joins(*states: np.ndarray, mask: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pairs of `_end_state` that one fibre may join, and the log odds of each."""
    places, tangents, curvatures, spreads = states
    pairs = KDTree(places).query_pairs(REACH, output_type="ndarray").T
    offsets = places[pairs[1]] - places[pairs[0]]
    onward = np.minimum(dot(offsets, tangents[pairs[0]]), -dot(offsets, tangents[pairs[1]]))
    facing = onward > length(offsets) / 2 - 1
    pairs, offsets = pairs[:, facing], offsets[facing]

    # The walk has no steady curvature, so each heading is turned as its fibre would be half way across.
    ahead = DRIFT * length(offsets) / 2
    leaving, arriving = unit(tangents[pairs] + curvatures[pairs] * ahead[:, None])
    variances = spreads[pairs, 1, 1] + 2 * ahead * spreads[pairs, 1, 2] + ahead**2 * spreads[pairs, 2, 2]
    walk = join_steps(offsets, leaving, -arriving, SIGMA2, POSITION_SD, *np.sqrt(variances + HEADING_SD**2))
    bending = (TAILS + 1) * np.log1p(walk.bending / 2 / TAILS)
    odds = GOES_ON - bending - walk.log_spread / (mask.ndim - 1) - walk.length / TAU
    (first, second), offsets, odds = pairs[:, odds > 0], offsets[odds > 0], odds[odds > 0]

    paths = places[first, None] + paths_of_steps(offsets, tangents[first], -tangents[second], _PROBES)
    inside = ndimage.map_coordinates(mask, np.moveaxis(paths / aspect, -1, 0), order=0, mode="nearest")
    odds -= OUTSIDE * (1 - inside.mean(axis=1)) * length(offsets)
    return first[odds > 0], second[odds > 0], odds[odds > 0]


def _best_pairing(first: np.ndarray, second: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Indices of the pairs with the highest total odds that use no end twice.

    This is the linear relaxation, which leaves a few odd cycles at one half. Whole numbers can take minutes.
    """
    if not (count := len(odds)):
        return np.zeros(0, int)
    uses = coo_array((np.ones(2 * count), (np.r_[first, second], np.r_[0:count, 0:count])))
    shares = milp(-odds, constraints=LinearConstraint(uses, ub=1), bounds=Bounds(0, 1)).x
    chosen = np.flatnonzero(shares > 0.4)
    return chosen[winners(first[chosen], second[chosen], odds[chosen])]


def _painted(mask: np.ndarray, aspect: np.ndarray, curves: list[np.ndarray]) -> np.ndarray:
    """Each pixel labelled by the nearest curve in its piece. A piece with none gets a label of its own."""
    labels, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    pixels, pieces = np.argwhere(mask) * aspect, labels[mask]
    points = [evenly(curve) for curve in curves]
    owners = np.repeat(np.arange(len(points)) + 1, list(map(len, points))).astype(int)
    places = np.concatenate([pixels[:0], *points])
    their_pieces = pieces[KDTree(pixels).query(places)[1]] if curves else pieces[:0]
    bare = np.setdiff1d(np.arange(count) + 1, their_pieces)
    places = np.r_[places, np.zeros((len(bare), mask.ndim))]
    apart = 2 * np.dot(mask.shape, aspect)  # One more axis keeps the pieces from each other.
    tree = KDTree(np.c_[places, apart * np.r_[their_pieces, bare]])
    owners = np.r_[owners, len(curves) + 1 + np.arange(len(bare))]
    labels[mask] = owners[tree.query(np.c_[pixels, apart * pieces])[1]]
    return labels
