"""A result, and the choices of how to show it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....core.fields import Fields
from ...common.placement import Placement

if TYPE_CHECKING:
    from ....contours.complete import Completion

VIEWS = {
    "sums": "Sums over θ",
    "headings": "Slider for θ",
    "hue": "θ as hue",
    "arrows": "θ as arrows",
    "time": "Walks over time",
}


@dataclass(frozen=True)
class Solved:
    """Fields, and where they lie in the viewer."""

    fields: Fields
    placement: Placement
    crowded: bool = False  # The source and sink fields would cover the picture.
    absolute: bool = False  # The completion runs from 0 to 1, so a faint one must stay faint.
    completion: "Completion | None" = None

    @classmethod
    def of(cls, completion: "Completion", placement: Placement) -> "Solved":
        return cls(completion.fields, placement, True, True, completion)


@dataclass(frozen=True)
class Look:
    """How to show fields.

    Attributes
    ----------
    view
        One of `VIEWS`.
    log
        Whether brightness, and the length of arrows, follow the logarithm.
    channel
        The one of `FIELD_NAMES` that hue and arrows show.
    grouped
        Whether cells are grouped 3×3, as in section 5.4 of Hu (2003).
    held
        Whether the contrast stays as it is, so that a weaker contour looks weaker.
    """

    view: str = "sums"
    log: bool = False
    channel: str = "completion"
    grouped: bool = False
    held: bool = False

    @property
    def needs_volumes(self) -> bool:
        return self.grouped or self.view in ("headings", "hue", "arrows")

    def can_show(self, solved: Solved) -> bool:
        """Whether a result holds all that this look needs."""
        return not self.needs_volumes or len(solved.fields.source) > 1
