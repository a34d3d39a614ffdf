"""The fitted numbers by which candidates are judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import checks


@dataclass(frozen=True)
class Weights:
    """What `learn_weights` returns, and `close_gaps` takes as `weights`.

    Attributes
    ----------
    corrections
        For each of a bridge's `cues`, the log odds that it adds to those of the built-in weights.
    """

    corrections: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.corrections, Mapping):
            raise ValueError(f"corrections must be names with numbers, not {self.corrections!r:.60}.")
        checked = {name: checks.number(name, value, -100, 100) for name, value in self.corrections.items()}
        vars(self)["corrections"] = checked

    def to_dict(self) -> dict[str, Any]:
        """The weights as JSON can hold them."""
        return dict(self.corrections)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Weights":
        """The inverse of `to_dict`."""
        return cls(values)
