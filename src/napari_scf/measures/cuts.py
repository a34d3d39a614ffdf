"""Cuts: parts of a mask's graph to take away. Each is a `Bridge` of the kind ``"cut"``, with its pixels."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from ..arrays.axes import aspect_of
from ..contours.bridge import CUT, Bridge, curve_length
from ..core import checks
from ..core.vectors import evenly, length
from .network import measure

PARTS = ("link", "branch", "piece")
_BYTES_PER_PIXEL = 16
_REACH = 8  # px between a click and the side of the curve that it means
_GAP = 5  # px of a link that are cut, at least. A wide one loses its width.
_MARGIN = 2  # px of background that go with a cut, so that a lower threshold leaves no shell of it


class Cutter:
    """Makes cuts in one plane or volume, for a `Review` or `apply_bridges`. The mask is not changed.

    Examples
    --------
    >>> from napari_scf.gaps import apply_bridges
    >>> mask = np.zeros((41, 81), bool)
    >>> mask[19:22] = mask[8:20, 39:42] = True
    >>> measure(apply_bridges(mask, Cutter(mask).spurs(20))).branches
    1
    """

    def __init__(self, mask: ArrayLike, spacing: ArrayLike | None = None) -> None:
        needed = _BYTES_PER_PIXEL * np.prod(np.shape(mask), dtype=float)
        checks.require_memory(needed, f"Cutting shape {np.shape(mask)}", "Crop it.")
        self._mask = np.asarray(mask) != 0
        self._aspect = aspect_of(spacing, self._mask.ndim)
        self._network = network = measure(self._mask, self._aspect).network
        nodes, owners = network.paths
        paths = np.split(nodes, np.flatnonzero(np.diff(owners, prepend=-1)))[1:]
        # The middle of the curves at every pixel, also within junctions. A dot counts as a branch.
        samples = [np.empty((0, self._mask.ndim + 1))]
        for path in [*paths, *np.flatnonzero(network.degrees == 0).repeat(2).reshape(-1, 2)]:
            own = path[network.degrees[path] < 3]
            points = evenly(network.points[path])
            nearest = KDTree(network.points[own]).query(points)[1]
            samples.append(np.c_[points, network.widths[own][nearest] / 2])
        self._points, self._radii = np.vstack(samples)[:, :-1], np.vstack(samples)[:, -1]
        self._branch_of = np.repeat(np.arange(len(samples) - 1), list(map(len, samples[1:])))
        self._tree = KDTree(self._points)
        self._pieces = ndimage.label(self._mask, np.ones((3,) * self._mask.ndim))[0]
        labels = np.zeros(len(network), int)  # A smoothed node may lie beside its piece.
        np.maximum.at(labels, network.piece_of, self._pieces[*network.pixels.T])
        starts = np.r_[network.ends[:, 0], np.flatnonzero(network.degrees == 0)].astype(int)
        self._piece_of = labels[network.piece_of[starts]]  # of each branch

    def at(self, point: ArrayLike, part: str = PARTS[0]) -> list[Bridge]:
        """Cut through the ``"link"`` at a point, or take away the whole ``"branch"`` or ``"piece"`` there."""
        distances = length(self._points - checks.finite_array("point", point) * self._aspect)
        if not (distances - self._radii <= _REACH).any():
            raise ValueError("There is no curve there. Click on the one to cut.")
        sample = int(np.where(distances - self._radii <= _REACH, distances, np.inf).argmin())
        if (part := checks.choice("part", part, PARTS)) == "piece":
            return self._whole([self._piece_of[self._branch_of[sample]]])
        return self._along(self._link(sample) if part == "link" else self._samples(self._branch_of[sample]))

    def spurs(self, longest: float) -> list[Bridge]:
        """The branches from a junction to a tip that are shorter than this, in pixels of the finest axis."""
        network = self._network
        one_tip = network.tips[network.ends].sum(axis=1) == 1
        short = one_tip & (network.lengths < checks.number("longest", longest))
        return [cut for branch in np.flatnonzero(short) for cut in self._along(self._samples(branch))]

    def all_but_largest(self, count: int) -> list[Bridge]:
        """Every piece except the `count` with the most pixels."""
        sizes = np.bincount(self._pieces[self._mask])[1:]
        return self._whole(1 + np.argsort(-sizes, kind="stable")[checks.count("count", count) :])

    def loops(self, picture: ArrayLike | None = None) -> list[Bridge]:
        """The links whose loss leaves a tree: in each loop the thinnest, or with a picture the faintest."""
        network, weakest = self._network, []
        strengths = self._radii * (1 if picture is None else self._contrasts(np.asarray(picture)))
        for branch, ends in enumerate(network.ends):
            own = self._samples(branch)
            smooth = ndimage.uniform_filter1d(strengths[own], _GAP)
            # Within a junction, a cut would not part the branch from the others.
            room = (length(self._points[own, None] - network.points[ends]) - network.radii[ends]).min(axis=1)
            clear = np.flatnonzero(room >= min(room.max(), _GAP))
            weakest.append((smooth[clear].min(), own[clear[smooth[clear].argmin()]], *ends))
        joined, cuts = DisjointSet(network.ends.ravel()), []
        for _, sample, first, last in sorted(weakest, reverse=True):  # Kruskal's tree of the strongest
            if not joined.merge(first, last):
                cuts += self._along(self._link(sample), confidence=0)
        return cuts

    def _contrasts(self, picture: np.ndarray) -> np.ndarray:
        """How much each sample stands out, on the side and in the colour that most of them do."""
        colours = picture.reshape(*self._mask.shape, -1)
        values = colours[*(self._points / self._aspect).round().astype(int).T].astype(float)
        values = np.nan_to_num(values - np.nanmedian(colours[~self._mask], axis=0))
        return np.asarray(values @ values.sum(axis=0)).clip(1e-12)

    def _samples(self, branch: int | np.integer) -> np.ndarray:
        return np.arange(*np.searchsorted(self._branch_of, np.add(branch, [0, 1])))

    def _link(self, sample: int) -> np.ndarray:
        own = self._samples(self._branch_of[sample])
        reach = max(_GAP / 2, self._radii[sample], 1.5 * self._aspect.max())
        return own[np.abs(own - sample) <= reach]

    def _along(self, samples: np.ndarray, confidence: float = 1) -> list[Bridge]:
        """The cut of some samples of one branch: the pixels nearest to them, but for other branches' own."""
        branch, reach = self._branch_of[samples[0]], 3 * self._radii[samples].max() + _GAP
        points = self._points[samples]
        corners = np.array([points.min(axis=0) - reach, points.max(axis=0) + reach])
        box = np.clip(np.ceil(corners / self._aspect), 0, self._mask.shape).astype(int)
        pixels = np.argwhere(self._pieces[tuple(map(slice, *box))] == self._piece_of[branch]) + box[0]
        places = pixels * self._aspect
        near = np.array(self._tree.query_ball_point(corners.mean(axis=0), length(corners[1] - corners[0])))
        others = near[self._branch_of[near] != branch]
        outside = self._clearances(samples, places)
        own = outside < self._clearances(np.setdiff1d(near, samples), places)
        return self._cuts([samples], pixels[own & (self._clearances(others, places) > 0)], confidence)

    def _clearances(self, samples: np.ndarray, places: np.ndarray) -> np.ndarray:
        """From each place to the side of the curve at the nearest of these samples."""
        distances, nearest = KDTree(self._points[samples]).query(places)
        return np.asarray(distances - np.append(self._radii[samples], 0)[nearest])

    def _whole(self, labels: Iterable[int]) -> list[Bridge]:
        cuts = []
        for label in labels:
            box = self._boxes[label - 1]
            pixels = np.argwhere(self._pieces[box] == label) + [span.start for span in box]
            branches = np.flatnonzero(self._piece_of == label)
            cuts += self._cuts(list(map(self._samples, branches)), pixels, 1)
        return cuts

    @cached_property
    def _boxes(self) -> list[tuple[slice, ...]]:
        return list(ndimage.find_objects(self._pieces))

    def _cuts(self, branches: list[np.ndarray], pixels: np.ndarray, confidence: float) -> list[Bridge]:
        """A cut along each list of samples. They share out these pixels, and the background around them."""
        if not len(pixels) or not branches:
            return []
        low = (pixels.min(axis=0) - 2 * _MARGIN).clip(0)
        rest = self._mask[tuple(map(slice, low, pixels.max(axis=0) + 2 * _MARGIN + 1))].copy()
        own = np.zeros_like(rest)
        own[*(pixels - low).T], rest[*(pixels - low).T] = True, False
        grown, spared = (ndimage.maximum_filter(one, 2 * _MARGIN + 1) for one in (own, rest))
        pixels, samples = np.argwhere(own | (grown & ~spared)) + low, np.concatenate(branches)
        owners = self._branch_of[samples][KDTree(self._points[samples]).query(pixels * self._aspect)[1]]
        cuts = []
        for branch in branches:
            curve = np.round(self._points[branch] / self._aspect * 64) / 64  # so that moving it is exact
            curve[-1, -1] += np.array_equal(curve[0], curve[-1]) / 4  # A dot needs a length to be drawn.
            size, width = float(curve_length(curve * self._aspect)), 2 * float(self._radii[branch].mean())
            runs = _runs(pixels[owners == self._branch_of[branch[0]]] - np.floor(curve[0]).astype(int))
            cuts.append(Bridge(curve, size, CUT, confidence, width, runs=runs))
        return cuts


def _runs(pixels: np.ndarray) -> np.ndarray:
    """Pixels in raster order, as the first of each run along a row and the run's length."""
    onward = (np.diff(pixels, axis=0) == np.eye(pixels.shape[1])[-1]).all(axis=1)
    starts = np.flatnonzero(np.r_[True, ~onward][: len(pixels)])
    return np.c_[pixels[starts], np.diff(starts, append=len(pixels))]
