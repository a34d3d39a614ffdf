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
    structure: str = "network"
    looks_whole: bool = False

    def __repr__(self) -> str:
        return f"<Repair of shape {self.mask.shape}>"


@dataclass(frozen=True)
class Proposal:
    """Every bridge worth a look in one plane or volume, and what the search found out about the mask."""

    bridges: list[Bridge]
    structure: str = "network"
    looks_whole: bool = False
    max_gap: float = 50.0
    steered: bool = False
