"""Bridges and a mask that may have changed since they were found: what they touch, and painting them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..contours.bridge import CUT, GAP_KINDS, KINDS, TRACED, Bridge
from ..core.rows import ranges
from ..core.vectors import evenly
from .review import ADDED, OPEN

TOUCH = 3  # px; a bridge's end lies this close to the curve that it joins
SAMPLED = 32  # bridges, which are enough to tell one mask from another
MOST = 0.85  # of those must fit; the mask may have been retouched


def apply_bridges(
    mask: ArrayLike, bridges: Iterable[Bridge], *, spacing: ArrayLike | None = None, labels: str = "keep"
) -> np.ndarray:
    """A copy of a mask, or of a stack of masks, with reviewed bridges painted in and cuts taken out.

    Traces and cuts come last, in their order. A bridge takes the labels that are now at its ends.
    `spacing` and `labels` are those of `close_gaps`.
    """
    from .draw import draw_bridges  # It loads numba.

    painted = np.array(mask)
    for plane, here in by_plane(bridges).items():
        sizes = np.ones(here[0].curve.shape[1]) if spacing is None else spacing
        here.sort(key=lambda bridge: bridge.kind in (TRACED, CUT))
        for cutting, some in groupby(here, lambda bridge: bridge.kind == CUT):
            if cutting:
                _erase(painted[plane], some)
            else:
                drawn = relabelled(list(some), painted[plane])
                painted[plane] = draw_bridges(painted[plane], drawn, spacing=sizes, labels=labels)
    return painted


def _erase(mask: np.ndarray, cuts: Iterable[Bridge]) -> None:
    for cut in cuts:
        if cut.runs is None or cut.curve.shape[1] != mask.ndim:
            raise ValueError(f"{cut} is not a cut that was made in a mask of shape {mask.shape}.")
        starts = cut.runs[:, :-1] + np.floor(cut.curve[0]).astype(int)
        inside = ((starts >= 0) & (starts < mask.shape))[:, :-1].all(axis=1)
        first, last = np.clip([starts[:, -1], starts[:, -1] + cut.runs[:, -1]], 0, mask.shape[-1])
        runs, columns = ranges(first, (last - first) * inside)
        mask[*starts[runs, :-1].T, columns] = 0


def by_plane(bridges: Iterable[Bridge]) -> dict[tuple[int, ...], list[Bridge]]:
    """The bridges in each plane, or volume, of a series."""
    planes = defaultdict(list)
    for bridge in bridges:
        planes[bridge.plane].append(bridge)
    return planes


def relabelled(bridges: Sequence[Bridge], mask: np.ndarray) -> list[Bridge]:
    """The bridges with the labels now at their ends: they may be hand-drawn, or older than the mask."""
    largest, result = mask.max().item() or 1, []
    for bridge in bridges:
        first, last = (_label_at(mask, end, old) for end, old in zip(bridge.ends, bridge.labels, strict=True))
        if bridge.kind == "fork" and first == bridge.labels[0]:
            last = bridge.labels[1]  # That end is on another bridge, which the mask does not show.
        elif bridge.kind in ("fork", "branch") and not first:
            first, last = bridge.labels  # So is the first.
        result.append(replace(bridge, labels=(first or last or largest, last or first or largest)))
    return result


def adrift(bridges: Iterable[Bridge], mask: Any) -> list[Bridge]:
    """Those whose curve is gone from a mask or a stack. A fork or a branch may hang from another bridge."""
    from scipy.spatial import KDTree  # Slow to import.

    loose: list[Bridge] = []
    for plane, here in by_plane(bridges).items():
        pixels = mask[plane]
        waiting = {bridge for bridge in here if not _touches(bridge, pixels)}
        held = [bridge for bridge in here if bridge not in waiting and bridge.kind != CUT]
        while held and (hanging := [bridge for bridge in waiting if bridge.kind in ("fork", "branch")]):
            tree = KDTree(np.vstack([evenly(bridge.curve) for bridge in held]))
            held = [bridge for bridge in hanging if tree.query(bridge.curve[0])[0] <= TOUCH]
            waiting -= set(held)
        loose += [bridge for bridge in here if bridge in waiting]
    return loose


def _touches(bridge: Bridge, mask: np.ndarray) -> bool:
    ends = bridge.ends if bridge.kind in KINDS[:2] else bridge.ends[:1]
    return bridge.kind not in GAP_KINDS or all(mask[window_around(end)].any() for end in ends)


def still_fit(verdicts: Mapping[Bridge, str], mask: Any) -> bool:
    """Whether nothing says that saved bridges are from another mask.

    A bridge drawn by hand may lie anywhere, and a judged one may be older than the mask's threshold.
    """
    joins = [bridge for bridge in verdicts if bridge.kind in KINDS[:2] and verdicts[bridge] != ADDED]
    unjudged = [bridge for bridge in joins if verdicts[bridge] == OPEN]
    return not joins or belong_to(joins, mask) or belong_to(unjudged, mask)


def belong_to(bridges: Sequence[Bridge], mask: Any) -> bool:
    """Whether these bridges were found in this mask or stack, which may be lazy: they span its gaps."""
    sample = sample_of([bridge for bridge in bridges if bridge.kind in KINDS[:2]])
    return bool(sample) and sum(_spans_gap(bridge, mask) for bridge in sample) >= MOST * len(sample)


def sample_of(bridges: Sequence[Bridge]) -> Sequence[Bridge]:
    """A few bridges from all over the list."""
    return bridges[:: len(bridges) // SAMPLED + 1]


def window_around(position: np.ndarray, reach: int = TOUCH) -> tuple[slice, ...]:
    """Selects the pixels that an end at this position touches."""
    centres = map(round, position.tolist())
    return tuple(slice(max(centre - reach, 0), max(centre + reach + 1, 0)) for centre in centres)


def _spans_gap(bridge: Bridge, mask: Any) -> bool:
    low = np.maximum(bridge.curve.min(axis=0).astype(int) - TOUCH, 0)
    high = bridge.curve.max(axis=0).astype(int) + TOUCH + 2
    if len(mask.shape) != len(bridge.plane) + len(low) or (np.r_[bridge.plane, low] >= mask.shape).any():
        return False
    near, moved = np.asarray(mask[*bridge.plane, *map(slice, low, high)]), bridge.shifted(-low)
    under = near[*np.clip(np.round(moved.curve).astype(int), 0, np.subtract(near.shape, 1)).T]
    return _touches(moved, near) and not under.all()


def _label_at(mask: np.ndarray, end: np.ndarray, expected: Any) -> Any:
    """The expected label if the end touches it, or else the nearest that it touches, or else 0."""
    window = window_around(end)
    near = mask[window]
    if expected in near:
        return expected
    pixels = np.argwhere(near)
    distances = np.linalg.norm(pixels + [span.start for span in window] - end, axis=1)
    return near[tuple(pixels[distances.argmin()])].item() if len(pixels) else 0
