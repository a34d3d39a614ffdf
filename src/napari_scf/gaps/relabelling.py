"""What the ends of bridges touch in a mask."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..contours.bridge import Bridge

TOUCH = 3  # px; a bridge's end lies this close to the curve that it joins


def window_around(position: np.ndarray) -> tuple[slice, ...]:
    """Selects the pixels that an end at this (row, col) touches."""
    centres = map(round, position.tolist())
    return tuple(slice(max(centre - TOUCH, 0), max(centre + TOUCH + 1, 0)) for centre in centres)


def relabelled(bridges: Sequence[Bridge], mask: np.ndarray, origin: Sequence[int]) -> list[Bridge]:
    """The bridges with the labels now at their ends: they may be hand-drawn, or older than the mask."""
    largest, result = mask.max().item() or 1, []
    for bridge in bridges:
        first, last = (
            _label_at(mask, end, old) for end, old in zip(bridge.ends - origin, bridge.labels, strict=True)
        )
        if bridge.kind == "fork" and first == bridge.labels[0]:
            last = bridge.labels[1]  # That end is on another bridge, which the mask does not show.
        result.append(replace(bridge, labels=(first or last or largest, last or first or largest)))
    return result


def _label_at(mask: np.ndarray, end: np.ndarray, expected: Any) -> Any:
    """The expected label if the end touches it, or else the nearest that it touches, or else 0."""
    window = window_around(end)
    near = mask[window]
    if expected in near:
        return expected
    pixels = np.argwhere(near)
    distances = np.linalg.norm(pixels + [span.start for span in window] - end, axis=1)
    return near[tuple(pixels[distances.argmin()])].item() if len(pixels) else 0
