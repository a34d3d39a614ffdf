"""Whether an array looks like a mask of curves."""

from typing import Any

import numpy as np

MOST_CLASSES = 8  # An image with no more values than this holds classes, not greys.
_MOSTLY = 0.5  # Curves cover less of an image than their background does.
_ON_SLOPES = 0.25  # Of neighbouring labelled pixels, a smaller share than this differ...
_STRAY = 8  # ...give or take this many pairs, in a small mask.


def looks_grey(values: np.ndarray) -> bool:
    """Whether the values change from pixel to pixel, as labels on a background of 0 do not."""
    if values.dtype == bool or values.size == 0:
        return False
    top, touching, at_top, steps = values.max(), 0, 0, []
    if np.count_nonzero(values == top) == np.count_nonzero(values):
        return False
    for one, other in (values[..., 1:, :], values[..., :-1, :]), (values[..., 1:], values[..., :-1]):
        both = (one != 0) & (other != 0)
        touching += int(np.count_nonzero(both))
        at_top += int(np.count_nonzero((one == top) & (other == top)))
        steps.append(one[both & (one != other)])
    unequal = np.concatenate(steps)
    if not len(unequal):
        return False
    if values.all() or (values.dtype.kind == "f" and (unequal % 1).any()):
        return True
    if len(np.unique(unequal[:: len(unequal) // 1000 + 1])) > MOST_CLASSES:
        touching -= at_top  # The solid core of a wide stroke would hide its soft edges.
    return bool(len(unequal) > _ON_SLOPES * touching + _STRAY)


def looks_inverted(mask: Any, share: float = _MOSTLY) -> bool:
    """Whether most of a mask is set, but not all, as if its curves were the zeros. A lazy one is read."""
    return bool(share * mask.size < int(np.count_nonzero(mask)) < mask.size)
