"""Run the networks. fitting/networks.py trains them, on generated scenes."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ..core.tasks import available_threads
from .channels import ORIENTATIONS

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class CurveEvidence:
    """What a network sees in a window of the grid. Its `odds` have half the resolution."""

    odds: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray) -> "CurveEvidence":
        """From the `channels` of a `Grid.window`."""
        return cls(run_network(f"curves-{inputs.ndim - 1}d", inputs))

    @property
    def centre(self) -> np.ndarray:
        """The chance that a centre line passes within about one cell."""
        return unfolded(self.odds, 0)

    @property
    def body(self) -> np.ndarray:
        """The chance that a cell belongs to a curve."""
        return unfolded(self.odds, 1)

    @property
    def orientations(self) -> np.ndarray:
        """In a plane: the chance of each of the `ORIENTATIONS`, given a curve, for each 2 x 2 cells."""
        return softmax(self.odds[8:], axis=0)

    def courses(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The mean of exp(2iθ) over the `orientations` at some cells."""
        return mean_course(self.odds[8:, rows // 2, cols // 2])


def run_network(name: str, inputs: np.ndarray) -> np.ndarray:
    """The log odds of each map in 2 x 2 (x 2) cells, and then those of any orientations."""
    return _session(name, os.getpid()).run(None, {"inputs": inputs[None]})[0][0]


def unfolded(odds: np.ndarray, output: int) -> np.ndarray:
    """The chances of one of a network's maps, at the resolution of its input."""
    shape = odds.shape[1:]
    chances = np.empty([2 * size for size in shape], np.float32)
    for channel, corner in enumerate(np.ndindex((2,) * len(shape)), output * 2 ** len(shape)):
        chances[tuple(slice(start, None, 2) for start in corner)] = expit(odds[channel])
    return chances


def mean_course(odds: np.ndarray) -> np.ndarray:
    """The mean of exp(2iθ) over the `ORIENTATIONS` in the first axis. θ turns from columns towards rows."""
    doubled = np.exp(2j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS).astype(np.complex64)
    shares = softmax(odds, axis=0)
    return np.einsum("k,k...", doubled.real, shares) + 1j * np.einsum("k,k...", doubled.imag, shares)


@cache
def _session(name: str, process: int) -> Any:
    # Keyed by process, because a forked child inherits the session but not its threads.
    import onnxruntime  # Slow to import.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = available_threads()
    options.enable_cpu_mem_arena = False  # It would keep the memory of the largest window for good.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(FOLDER / f"{name}.onnx", options, ["CPUExecutionProvider"])
