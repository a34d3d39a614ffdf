"""From a candidate's cues to its confidence: the built-in judge, and a user's corrections to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core import checks

JUDGE = Path(__file__).with_name("judge.npz")  # from fitting/judge.py
# The few cues that a bridge keeps, and that `learn_weights` corrects for.
SUMMARY = (
    "odds",
    "any",
    "log length",
    "to tip",
    "to side",
    "same piece",
    "near width",
    "smallest piece",
    "bending",
    "evidence",
)


def built_in_odds(found: Any, cues: Mapping[str, Any]) -> np.ndarray:
    """The log odds that each candidate is right."""
    return perceptrons(JUDGE, cues)


def perceptrons(path: Path, cues: Mapping[str, Any]) -> np.ndarray:
    """The mean output of the few small perceptrons in a file."""
    names, layers = read_judge(path)
    values = table(cues, names)
    for depth, layer in enumerate(layers):
        values = (np.maximum(values, 0) if depth else values) @ layer[:, :-1] + layer[:, -1:]
    return values.mean(axis=0, dtype=float)[:, 0]


@cache
def read_judge(path: Path) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The names of its cues, and its layers, each (members, inputs + 1, outputs) with the biases last."""
    with np.load(path) as file:
        return tuple(file["cues"].tolist()), [file[key] for key in sorted(file) if key.startswith("layer")]


def table(cues: Mapping[str, Any], names: tuple[str, ...]) -> np.ndarray:
    """A column for each of the named cues."""
    columns = np.empty((len(names), len(cues["log length"])), np.float32)
    for column, name in zip(columns, names, strict=True):
        column[:] = cues[name]
    return columns.T


def summary(cues: Mapping[str, Any], odds: np.ndarray) -> np.ndarray:
    """The columns of `SUMMARY`, from all the cues and the built-in log odds."""
    return table({**cues, "odds": odds, "any": 1}, SUMMARY).astype(float)


@dataclass(frozen=True)
class Weights:
    """What `learn_weights` returns, and `close_gaps` takes as `weights`.

    Attributes
    ----------
    corrections
        For each of a bridge's `cues`, the log odds that it adds to those of the built-in judge.
    """

    corrections: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.corrections, Mapping):
            raise ValueError(f"weights must be names with numbers, not {self.corrections!r:.60}.")
        vars(self)["corrections"] = {
            checks.choice("A weight's name", name, SUMMARY): checks.number(name, value, -100, 100)
            for name, value in self.corrections.items()
        }

    def corrected(self, notes: np.ndarray) -> np.ndarray:
        """The log odds for rows of `summary`."""
        return notes[:, 0] + notes @ [self.corrections.get(name, 0) for name in SUMMARY]

    def to_dict(self) -> dict[str, Any]:
        """The weights as JSON can hold them."""
        return dict(self.corrections)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Weights":
        """The inverse of `to_dict`."""
        return cls(values)
