"""What closing gaps returns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..contours.bridge import Bridge
from ..core.plotting import Displayed

UNCLEAR = "It may be a tree, so short bridges that close loops are trusted less. Set the structure if known."
SHEETS = (
    "The mask is mostly sheets or solids, which are not repaired. Try closing its slices as separate planes."
)


@dataclass(frozen=True)
class Proposal:
    """Every bridge worth a look in one plane or volume, and what the search found out about the mask."""

    bridges: list[Bridge]
    structure: str = "network"
    looks_whole: bool | None = False  # None if the mask is empty or full
    max_gap: float = 0
    steered: bool = False  # whether the curves show in the image
    remarks: tuple[str, ...] = ()


def looks_whole(proposals: Collection[Proposal]) -> bool:
    """Whether there are curves, and no plane seems to have gaps. A blank frame counts neither way."""
    return {proposal.looks_whole for proposal in proposals} - {None} == {True}


@dataclass(frozen=True, eq=False, repr=False)
class Repair(Displayed):
    """The result of `close_gaps`.

    Attributes
    ----------
    mask
        The repaired mask, in the input's dtype.
    bridges
        Those that were drawn into it.
    structure
        The one given or inferred. For a series, the commonest.
    looks_whole
        Whether the mask has curves, and seems to have had no gaps.
    proposed
        The bridges with the doubtful ones, down to a confidence of 0.1, for a review.
    remarks
        What the search could not decide or do, in sentences.
    """

    mask: np.ndarray
    bridges: Sequence[Bridge]
    structure: str
    looks_whole: bool
    proposed: Sequence[Bridge]
    remarks: Sequence[str] = field(default_factory=tuple)

    def __repr__(self) -> str:
        found = f"{len(self.bridges)} bridges" + ", looks whole" * self.looks_whole
        return f"<Repair of a {self.structure} mask of shape {self.mask.shape}: {found}>"


class LazyRepair(Repair):
    """That of a dask or zarr array. It searches once, when first used. Its `mask` is a dask array."""

    def __init__(self, repair: Callable[[], Repair]) -> None:
        vars(self)["_repair"] = repair

    def __getattr__(self, name: str) -> Any:
        if name not in [known.name for known in fields(Repair)]:
            raise AttributeError(name)
        return vars(self.persist())[name]

    def __repr__(self) -> str:
        return super().__repr__() if "mask" in vars(self) else "<Repair, not yet searched>"

    def persist(self) -> "LazyRepair":
        """Search now, on the current dask scheduler."""
        if "mask" not in vars(self):
            vars(self).update(vars(self._repair()))
        return self
