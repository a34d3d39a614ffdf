"""How much each bridge changes the network, which is how much its verdict matters."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from ..arrays.axes import aspect_of
from ..contours.bridge import KINDS, Bridge
from ..core.compiled import compiled
from ..skeleton.lines import skeletonize
from .review import LARGEST_EFFECT

LIKELY = 0.5  # Bridges of at least this confidence count as part of the network that another one changes.


def network_effects(
    mask: np.ndarray, bridges: Sequence[Bridge], spacing: ArrayLike | None = None
) -> dict[Bridge, float]:
    """What is lost without each bridge in one plane or volume, in pixels of curve up to `LARGEST_EFFECT`.

    That is the length of the detour between its ends, or of the smaller part that it would cut off.
    Bridges to the border are left out.
    """
    effects = {bridge: min(bridge.length, LARGEST_EFFECT) for bridge in bridges if bridge.kind == "branch"}
    joining = [bridge for bridge in bridges if bridge.kind in KINDS[:3]]
    if not joining or not len((skeleton := skeletonize(mask != 0, spacing)).pixels):
        return effects
    aspect = aspect_of(spacing, mask.ndim)
    ends = KDTree(skeleton.pixels * aspect).query([bridge.ends * aspect for bridge in joining])[1]
    _follow_forks(joining, ends)
    lengths = np.array([bridge.length * (bridge.confidence >= LIKELY) for bridge in joining])
    added = sparse.csr_array((lengths, tuple(ends.T)), skeleton.graph.shape)
    graph = sparse.csr_array(skeleton.graph + added + added.T)
    lost = _losses(graph.indptr.astype(int), graph.indices.astype(int), graph.data.astype(float), ends)
    return effects | dict(zip(joining, lost.tolist(), strict=True))


def _follow_forks(bridges: Sequence[Bridge], ends: np.ndarray) -> None:
    """A fork leads on to where the bridge that it meets starts. Its entry in `ends` is changed to that."""
    counts = [len(bridge.curve) for bridge in bridges]
    owners, tree = (
        np.repeat(np.arange(len(bridges)), counts),
        KDTree(np.vstack([one.curve for one in bridges])),
    )
    for index, bridge in enumerate(bridges):
        if bridge.kind == "fork" and len(bridges) > 1:
            near = owners[tree.query(bridge.curve[-1], counts[index] + 1)[1]]
            ends[index, 1] = ends[near[near != index][0], 0]


@compiled()
def _losses(starts: np.ndarray, neighbours: np.ndarray, steps: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Spread along the curves from each end of each bridge, until the other end is met or they run out."""
    losses = np.full(len(ends), float(LARGEST_EFFECT))
    distances, queue = np.full(len(starts), -1.0), np.empty(len(starts), np.int64)
    for side in range(2 * len(ends)):
        bridge = side // 2
        first, goal = ends[bridge, side % 2], ends[bridge, 1 - side % 2]
        queue[0], distances[first], done, seen, covered = first, 0, 0, 1, 0.0
        while done < seen and distances[goal] < 0 and distances[queue[done]] < losses[bridge]:
            node, done = queue[done], done + 1
            for link in range(starts[node], starts[node + 1]):
                onward = neighbours[link]
                if distances[onward] < 0 and not (node == first and onward == goal):
                    queue[seen], distances[onward] = onward, distances[node] + steps[link]
                    seen, covered = seen + 1, covered + steps[link]
        losses[bridge] = min(losses[bridge], distances[goal] if distances[goal] >= 0 else covered)
        for index in range(seen):
            distances[queue[index]] = -1
    return losses
