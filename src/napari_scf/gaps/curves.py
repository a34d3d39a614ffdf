"""All that closing gaps keeps of a mask: its centre lines and their ends, which grow with each bridge."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..contours.fit import turns_of_skeleton
from ..core.rows import Rows
from ..core.tasks import Progress, ignore_progress
from ..core.vectors import dot, length, points_at, unit
from ..skeleton.bitmap import Bitmap
from ..skeleton.ends import USUAL_SIGMA2, Ends, corners, find_ends
from ..skeleton.graph import Skeleton, graph_of
from ..skeleton.lines import centre_lines
from ..skeleton.thinning import THICKEST

_NEIGHBOURS = 6  # among which a dot finds the line that it belongs to


@dataclass(frozen=True)
class Pieces(Rows):
    """One row for each connected piece of the lines."""

    lengths: np.ndarray
    widths: np.ndarray
    tips: np.ndarray
    loops: np.ndarray
    leaves: np.ndarray  # whether it reaches the image's border
    solid: np.ndarray  # whether it is a curve, not a speck. Only those count in a mask's statistics.


@dataclass(frozen=True)
class Curves:
    """The lines of a mask and of the bridges so far. Lengths are in pixels of the finest axis."""

    bitmap: Bitmap  # of the mask alone
    skeleton: Skeleton
    labels: np.ndarray  # of each node
    certainties: np.ndarray  # of each node: 1 in the mask, and a bridge's confidence on it
    ends: Ends  # those that no bridge has taken
    width: float  # the curves' usual one
    sigma2: float  # that of the walk across a gap

    @classmethod
    def of(cls, mask: Any, aspect: np.ndarray, progress: Progress = ignore_progress) -> "Curves":
        """Thin a plane or a volume. A chunked one is read tile by tile."""
        bitmap, skeleton, labels = centre_lines(mask, aspect, progress)
        piece_of, pieces = _pieces(skeleton, bitmap)
        counted = np.flatnonzero(pieces.solid[piece_of]) if pieces.solid.any() else np.arange(len(skeleton))
        width = float(np.exp(np.log(skeleton.widths[counted]).mean())) if len(counted) else 1.0
        fit = turns_of_skeleton(skeleton[counted], bitmap.shape).parameters()
        # About half of a real curve's turning is a wiggle that does not add up, and none is quite straight.
        sigma2 = fit.sigma2 / 2 + 0.002 / (width + 1) if fit else USUAL_SIGMA2
        nodes = np.r_[np.flatnonzero(skeleton.degrees < 2), corners(skeleton, np.arange(len(skeleton)))]
        ends = _with_dots(bitmap, skeleton, find_ends(bitmap, skeleton, np.sort(nodes), sigma2, width))
        return cls(bitmap, skeleton, labels, np.ones(len(skeleton), np.float32), ends, width, sigma2)

    @property
    def scale(self) -> float:
        """The unit in which lengths are judged. A pixel's own size counts where the curves are thin."""
        return self.width + 2

    @cached_property
    def tree(self) -> KDTree:
        """Of the nodes."""
        return KDTree(self.skeleton.points, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, Pieces]:
        return _pieces(self.skeleton, self.bitmap)

    @property
    def piece_of(self) -> np.ndarray:
        """Each node's row in `pieces`."""
        return self._pieces[0]

    @property
    def pieces(self) -> Pieces:
        return self._pieces[1]

    def bridged(
        self,
        paths: np.ndarray,
        joins: np.ndarray,
        widths: np.ndarray,
        confidences: np.ndarray,
        taken: np.ndarray,
        bent: np.ndarray,
    ) -> "Curves":
        """The lines with these paths added, each between the two nodes that it `joins`.

        The ends that are `taken` go, and the middle of each `bent` path becomes a corner.
        """
        old, points, links, owners, late, kinks = self.skeleton, [], [], [], [], []
        count = len(old)
        for number, (path, (first, last)) in enumerate(zip(paths, joins, strict=True)):
            # A node for each pixel or so, with one at the very middle.
            half = int(length(np.diff(path, axis=0)).sum() / 2) + 1
            places = np.linspace(0, len(path) - 1, 2 * half + 1)
            points.append(points_at(places, np.arange(len(path)), path))
            chain = np.r_[first, count + np.arange(len(places)), last]
            links.append(np.stack([chain[:-1], chain[1:]])[:, : len(places) + (last >= 0)])
            owners.append(np.full(len(places), number))
            late.append(np.arange(len(places)) > half)
            kinks += [count + half] * int(bent[number])
            count += len(places)
        owner, added = np.concatenate(owners), np.concatenate(points)
        everywhere, graph = np.r_[old.points, added], old.graph.copy()
        graph.resize((count, count))
        skeleton = Skeleton(
            np.r_[old.pixels, self.bitmap.pixels(added).astype(np.int32)],
            everywhere,
            np.r_[old.radii, np.float32((widths[owner] + 1) / 2)],
            np.r_[old.widths, np.float32(widths[owner])],
            graph + graph_of(everywhere, *np.concatenate(links, axis=1)),
        )
        sources = np.where(np.concatenate(late) & (joins[owner, 1] >= 0), joins[owner, 1], joins[owner, 0])
        # The corner of an earlier bridge has had its third arm, if one lands beside it.
        landed = (
            KDTree(paths[:, [0, -1]].reshape(-1, paths.shape[-1])).query(self.ends.positions)[0] < self.scale
        )
        gone = np.isin(np.arange(len(self.ends)), taken) | landed & (self.certainties[self.ends.nodes] < 1)
        ends = self.ends[~gone]
        if kinks:
            new = find_ends(self.bitmap, skeleton, np.array(kinks), self.sigma2, self.width)
            ends += replace(new, positions=everywhere[new.nodes])
        certainties = np.r_[self.certainties, np.float32(confidences[owner])]
        labels = np.r_[self.labels, self.labels[sources]]
        return replace(self, skeleton=skeleton, labels=labels, certainties=certainties, ends=ends)


def _pieces(skeleton: Skeleton, bitmap: Bitmap) -> tuple[np.ndarray, Pieces]:
    count, piece_of = connected_components(skeleton.graph, connection="strong")
    total = partial(np.bincount, piece_of, minlength=count)
    nodes, lengths = total(), total(skeleton.graph.sum(axis=1)) / 2
    widths = total(skeleton.widths) / np.maximum(nodes, 1)
    rim = np.minimum(skeleton.pixels, np.subtract(bitmap.shape, 1, dtype=np.int32) - skeleton.pixels).min(
        axis=1
    )
    tips, loops = total(skeleton.degrees < 2), total(skeleton.degrees) / 2 - nodes + 1
    return piece_of, Pieces(
        lengths, widths, tips, loops, total(rim < skeleton.radii) > 0, lengths > 3 * widths + 8
    )


def _with_dots(bitmap: Bitmap, skeleton: Skeleton, ends: Ends) -> Ends:
    """Give each dot two ends, which face along the line through its nearest neighbours."""
    alone = skeleton.degrees[ends.nodes] == 0
    dots, points = ends[alone], skeleton.points[ends.nodes[alone]]
    if not len(dots):
        return ends
    others = np.flatnonzero(skeleton.degrees > 0)
    places = np.r_[skeleton.points[others], points]
    nearest = KDTree(places, balanced_tree=False).query(points, np.arange(_NEIGHBOURS) + 2)[1]
    towards = unit(places[np.minimum(nearest, len(places) - 1)] - points[:, None])
    behind = dot(towards, towards[:, :1]) < -0.5
    opposite = behind.any(axis=1, keepdims=True) * towards[np.arange(len(dots)), behind.argmax(axis=1)]
    steps = unit(towards[:, 0] - opposite)
    ends = ends[~alone]
    for step in (steps, -steps):
        ahead = bitmap.run(points, step, THICKEST, inside=True)
        positions = points + step * np.where(np.isfinite(ahead), ahead, 0)[:, None]
        ends += replace(dots, positions=positions, steps=step, near_steps=step, far_steps=step)
    return ends[np.argsort(ends.nodes, kind="stable")]
