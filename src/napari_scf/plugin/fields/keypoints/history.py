"""Undo and redo, which napari's Points layer lacks."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
from napari.layers import Points

from .layer import set_rows

DEPTH = 100


@dataclass(frozen=True)
class Snapshot:
    """A copy of a layer's points and features."""

    data: np.ndarray
    features: pd.DataFrame

    @classmethod
    def of(cls, layer: Points) -> "Snapshot":
        return cls(layer.data.copy(), layer.features.copy())

    def matches(self, layer: Points) -> bool:
        return np.array_equal(self.data, layer.data, equal_nan=True) and self.features.equals(layer.features)


class History:
    """The states that a layer has passed through."""

    def __init__(self, layer: Points) -> None:
        self._layer = layer
        self._past = deque([Snapshot.of(layer)], DEPTH + 1)  # The last one is the present.
        self._future: list[Snapshot] = []

    def record(self) -> None:
        """Make the layer's state a step, if it has changed."""
        if not self._past[-1].matches(self._layer):
            self._past.append(Snapshot.of(self._layer))
            self._future.clear()

    def undo(self) -> None:
        self.record()
        if len(self._past) > 1:
            self._future.append(self._past.pop())
            self._restore(self._past[-1])

    def redo(self) -> None:
        self.record()
        if self._future:
            self._past.append(self._future.pop())
            self._restore(self._past[-1])

    def _restore(self, state: Snapshot) -> None:
        set_rows(self._layer, state.data.copy(), state.features.copy())
        self._past[-1] = Snapshot.of(self._layer)  # napari may have changed the columns' types.
