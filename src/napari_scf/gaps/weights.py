"""The fitted numbers by which candidates are judged. fitting/gaps.py makes the built-in ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core import checks

BUILT_IN = Path(__file__).with_name("weights.npz")
VERSION = 1  # of that file's layout
ROLES = "screen", "judge", "tracer"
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
_SPREADS = 5  # A cue further than this from its usual value counts as that far.


@dataclass(frozen=True)
class Network:
    """The mean log odds of a few small perceptrons, from named cues."""

    names: tuple[str, ...]
    means: np.ndarray
    sds: np.ndarray
    layers: tuple[np.ndarray, ...]  # each (members, inputs + 1, outputs), with the biases last

    def __call__(self, cues: Mapping[str, Any]) -> np.ndarray:
        values = np.clip((table(cues, self.names) - self.means) / self.sds, -_SPREADS, _SPREADS)
        for depth, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ layer[:, :-1] + layer[:, -1:]
        return values.mean(axis=0, dtype=float)[:, 0]


def table(cues: Mapping[str, Any], names: tuple[str, ...]) -> np.ndarray:
    """A column for each of the named cues."""
    columns = np.empty((len(names), len(cues["log length"])), np.float32)
    for column, name in zip(columns, names, strict=True):
        column[:] = cues[name]
    return columns.T


def summary(cues: Mapping[str, Any], odds: np.ndarray) -> np.ndarray:
    """The columns of `SUMMARY`, from all the cues and the built-in log odds."""
    smallest = np.minimum(cues["near piece length"], cues["far piece length"]) / 3
    return table({**cues, "odds": odds, "any": 1, "smallest piece": smallest}, SUMMARY).astype(float)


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
            raise ValueError(f"weights must be names with numbers, not {self.corrections!r:.60}.")
        vars(self)["corrections"] = {
            checks.choice("A weight's name", name, SUMMARY): checks.number(name, value, -100, 100)
            for name, value in self.corrections.items()
        }

    @property
    def screen(self) -> Network:
        """Judges a candidate by its ends alone."""
        return read_networks(BUILT_IN)[0]

    @property
    def judge(self) -> Network:
        """Judges those that pass, by all their cues."""
        return read_networks(BUILT_IN)[1]

    @property
    def tracer(self) -> Network:
        """Judges a faint stretch that was traced in the image."""
        return read_networks(BUILT_IN)[2]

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


@cache
def read_networks(path: Path) -> tuple[Network, ...]:
    """One for each of the `ROLES`."""
    with np.load(path) as file:
        if file["version"] != VERSION:
            raise ValueError(
                f"{path} holds weights of version {file['version']}, not {VERSION}. Fit them again."
            )
        return tuple(
            Network(
                tuple(file[f"{role} names"].tolist()),
                file[f"{role} scaling"][0],
                file[f"{role} scaling"][1],
                tuple(
                    file[key].astype(np.float32) for key in sorted(file) if key.startswith(f"{role} layer")
                ),
            )
            for role in ROLES
        )


def write_networks(path: Path, *networks: Network) -> None:
    """The inverse of `read_networks`."""
    arrays: dict[str, Any] = {"version": VERSION}
    for role, network in zip(ROLES, networks, strict=True):
        arrays |= {f"{role} names": network.names, f"{role} scaling": [network.means, network.sds]}
        arrays |= {
            f"{role} layer {depth}": layer.astype(np.float16) for depth, layer in enumerate(network.layers)
        }
    np.savez_compressed(path, **arrays)
