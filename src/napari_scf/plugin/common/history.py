"""Undo and redo, for keypoints and for verdicts."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

State = TypeVar("State")

DEPTH = 100  # steps that can be undone


class History(Generic[State]):
    """What the latest edits have replaced.

    ``restore(state)`` puts a state back, and returns the one that it replaces.
    """

    def __init__(self, restore: Callable[[State], State]) -> None:
        self._restore = restore
        self._past: deque[State] = deque(maxlen=DEPTH)
        self._future: deque[State] = deque()

    def record(self, before: State) -> None:
        """Note what an edit has just replaced."""
        self._past.append(before)
        self._future.clear()

    def undo(self) -> None:
        if self._past:
            self._future.append(self._restore(self._past.pop()))

    def redo(self) -> None:
        if self._future:
            self._past.append(self._restore(self._future.pop()))
