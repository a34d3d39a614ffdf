"""Run the networks that see curves. fitting/networks.py trains them, on generated scenes."""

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
        return cls(_session(inputs.ndim - 1, os.getpid()).run(None, {"inputs": inputs[None]})[0][0])

    @property
    def centre(self) -> np.ndarray:
        """The chance that a centre line passes within about one cell."""
        return self._unfolded(0)

    @property
    def body(self) -> np.ndarray:
        """The chance that a cell belongs to a curve."""
        return self._unfolded(1)

    @property
    def orientations(self) -> np.ndarray:
        """In a plane: the chance of each of the `ORIENTATIONS`, given a curve, for each 2 x 2 cells."""
        return softmax(self.odds[8:], axis=0)

    def courses(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The mean of exp(2iθ) over the `orientations` at some cells."""
        doubled = np.exp(2j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS).astype(np.complex64)
        return doubled @ softmax(self.odds[8:, rows // 2, cols // 2], axis=0)

    def _unfolded(self, output: int) -> np.ndarray:
        shape = self.odds.shape[1:]
        chances = np.empty([2 * size for size in shape], np.float32)
        for channel, corner in enumerate(np.ndindex((2,) * len(shape)), output * 2 ** len(shape)):
            chances[tuple(slice(start, None, 2) for start in corner)] = expit(self.odds[channel])
        return chances


@cache
def _session(dimensions: int, process: int) -> Any:
    # Keyed by process, because a forked child inherits the session but not its threads.
    import onnxruntime  # Slow to import.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = available_threads()
    options.enable_cpu_mem_arena = False  # It would keep the memory of the largest window for good.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(
        FOLDER / f"curves-{dimensions}d.onnx", options, ["CPUExecutionProvider"]
    )
