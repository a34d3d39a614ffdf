"""What closing gaps returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..contours.bridge import Bridge


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """The repaired `mask`, in the input's dtype, and the `bridges` that were drawn into it."""

    mask: np.ndarray
    bridges: Sequence[Bridge]

    def __repr__(self) -> str:
        return f"<Repair of shape {self.mask.shape}>"
