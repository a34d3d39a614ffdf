"""All that closing gaps keeps of a mask: its centre lines and their tips, which grow with each bridge."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..contours.bridge import curve_length
from ..contours.fit import turns_of_skeleton
from ..core.rows import ranges
from ..core.tasks import Progress, ignore_progress
from ..core.vectors import length, points_at, unit
from ..skeleton.bitmap import Bitmap
from ..skeleton.ends import USUAL_SIGMA2, Ends, find_ends
from ..skeleton.graph import Skeleton, graph_of, ways_round
from ..skeleton.lines import centre_lines

_LEAST_LOOP = {2: 1, 3: 8}  # scales. In a volume, a smaller loop is a hole in one ragged tube.
_THIN = 0.3  # the quantile of the widths that stands for the thinner curves


@dataclass(frozen=True)
class Curves:
    """The lines of a mask and of the bridges so far. Lengths are in pixels of the finest axis."""

    bitmap: Bitmap  # of the mask alone
    skeleton: Skeleton
    labels: np.ndarray  # of each node
    certainties: np.ndarray  # of each node: 1 in the mask, and a bridge's confidence on it
    tips: Ends  # those that no bridge has taken
    width: float  # the curves' usual one
    thin: float  # the width of the thinner curves
    sigma2: float  # that of the walk across a gap

    @classmethod
    def of(cls, mask: Any, aspect: np.ndarray, progress: Progress = ignore_progress) -> "Curves":
        """Thin a plane or a volume. A chunked one is read tile by tile."""
        bitmap, skeleton, labels = centre_lines(mask, aspect, progress)
        counted = skeleton[np.flatnonzero(_Pieces.of(skeleton).counted)]
        widths = counted.widths if len(counted) else np.ones(1)
        width, thin = float(np.exp(np.log(widths).mean())), float(np.quantile(widths, _THIN))
        fit = turns_of_skeleton(counted, bitmap.shape).parameters()
        # About half of a real curve's turning is a wiggle that does not add up, and none is quite straight.
        sigma2 = fit.sigma2 / 2 + 0.002 / (width + 1) if fit else USUAL_SIGMA2
        tips = find_ends(bitmap, skeleton, np.flatnonzero(skeleton.degrees == 1), sigma2, width)
        return cls(bitmap, skeleton, labels, np.ones(len(skeleton), np.float32), tips, width, thin, sigma2)

    @property
    def scale(self) -> float:
        """The unit in which lengths are judged. A pixel's own size counts where the curves are thin."""
        return self.width + 2

    @cached_property
    def tree(self) -> KDTree:
        """Of the nodes."""
        return KDTree(self.skeleton.points, balanced_tree=False, compact_nodes=False)

    @cached_property
    def pieces(self) -> "_Pieces":
        return _Pieces.of(self.skeleton)

    @cached_property
    def outer(self) -> np.ndarray:
        """Whether each node is at the image's border."""
        pixels, mask = self.skeleton.pixels, self.bitmap
        rims = np.minimum(pixels, np.subtract(mask.shape, 1, dtype=np.int32) - pixels) * np.float32(
            mask.aspect
        )
        return rims.min(axis=1) < self.skeleton.radii + self.scale

    @cached_property
    def stranded(self) -> np.ndarray:
        """Whether each node is on a lesser piece that does not leave the image, and so lacks a way in."""
        pieces = self.pieces
        return ~np.isin(
            pieces.number, pieces.number[self.outer | (pieces.length == pieces.length.max(initial=0))]
        )

    @cached_property
    def _bridge_tree(self) -> KDTree:
        return KDTree(self.skeleton.points[self.certainties < 1], balanced_tree=False, compact_nodes=False)

    def ways(self, nodes: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """The way along the lines between each two nodes, or infinity if it is beyond its limit."""
        ways, number = np.full(len(nodes), np.inf), self.pieces.number
        doublings = np.ceil(np.log2(limits))
        together = (nodes[:, 1] >= 0) & (number[nodes[:, 0]] == number[nodes[:, 1].clip(0)])
        for doubling in np.unique(doublings[together]):
            rows = np.flatnonzero(together & (doublings == doubling))
            rows = rows[np.argsort(nodes[rows, 0], kind="stable")]
            ends = nodes[rows].T.astype(np.int64, order="C")
            ways[rows] = ways_round(*self.skeleton.links, *ends, 2.0**doubling)
        return np.where(ways <= limits, ways, np.inf)

    def least_ways(self, nodes: np.ndarray) -> np.ndarray:
        """A bridge between two nodes joins nothing if the way round is shorter than this."""
        points, radii = self.skeleton.points[nodes.clip(0)], self.skeleton.radii[nodes.clip(0)]
        return (
            1.7 * length(points[:, 0] - points[:, 1])
            + radii.sum(axis=1)
            + _LEAST_LOOP[points.shape[-1]] * self.scale
        )

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies on the mask or on a bridge."""
        covered, radii = self.bitmap.covers(points), self.skeleton.radii[self.certainties < 1] + 0.5
        if len(radii):
            away, near = self._bridge_tree.query(points, distance_upper_bound=radii.max())
            covered |= away <= np.append(radii, 0)[near]
        return covered

    def outline(self, nodes: np.ndarray, towards: np.ndarray) -> np.ndarray:
        """Where the way from each node to a point leaves the mask. A bridge's node stays where it is."""
        centres = self.skeleton.points[nodes]
        offsets = towards - centres
        inside = self.bitmap.run(centres, unit(offsets), length(offsets), inside=True)
        return centres + unit(offsets) * np.clip(inside, 0, length(offsets))[:, None]

    def bridged(
        self, paths: np.ndarray, joins: np.ndarray, widths: np.ndarray, confidences: np.ndarray
    ) -> "Curves":
        """The lines with these paths added, each between the two nodes that it `joins`, or from the first."""
        old, counts = self.skeleton, curve_length(paths).astype(int) + 1  # a node for each pixel or so
        rows, ranks = ranges(np.zeros_like(counts), counts)
        places, stored = (ranks + 1) / (counts[rows] + 1), paths.shape[1]
        points = points_at(
            rows * stored + places * (stored - 1), np.arange(len(paths) * stored), np.concatenate(paths)
        )
        nodes, (first, last) = len(old) + np.arange(len(rows)), joins[rows].T
        arrives = (ranks == counts[rows] - 1) & (last >= 0)
        links = np.r_[np.where(ranks, nodes - 1, first), nodes[arrives]], np.r_[nodes, last[arrives]]
        sources = np.where((ranks >= counts[rows] / 2) & (last >= 0), last, first)
        everywhere, graph = np.vstack([old.points, points]), old.graph.copy()
        widths = widths[rows].astype(np.float32)
        graph.resize((len(everywhere),) * 2)
        skeleton = Skeleton(
            np.r_[old.pixels, self.bitmap.pixels(everywhere[len(old) :]).astype(np.int32)],
            everywhere,
            np.r_[old.radii, (widths + 1) / 2],
            np.r_[old.widths, widths],
            graph + graph_of(everywhere, *links),
        )
        return replace(
            self,
            skeleton=skeleton,
            labels=np.r_[self.labels, self.labels[sources]],
            certainties=np.r_[self.certainties, np.float32(confidences[rows])],
            tips=self.tips[skeleton.degrees[self.tips.nodes] == 1],
        )


@dataclass(frozen=True)
class _Pieces:
    """For each node: the `number` of its connected piece, that piece's `length`, and whether it is `solid`,
    which is a curve and not a speck."""

    number: np.ndarray
    length: np.ndarray
    solid: np.ndarray

    @classmethod
    def of(cls, skeleton: Skeleton) -> "_Pieces":
        number = skeleton.piece_of
        lengths = np.bincount(number, skeleton.graph.sum(axis=1)) / 2
        widths = np.bincount(number, skeleton.widths) / np.bincount(number)
        return cls(number, lengths.astype(np.float32)[number], (lengths > 3 * widths + 8)[number])

    @property
    def counted(self) -> np.ndarray:
        """The nodes that speak for the whole mask. Specks do only if there is nothing else."""
        return self.solid | ~self.solid.any()
