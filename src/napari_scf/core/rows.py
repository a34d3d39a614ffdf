"""Dataclasses whose fields are the columns of one table."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class Rows:
    """The base of a dataclass of arrays that all have one row for each item."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return self.joined([self, other])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more tables. A column may itself be a table."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(getattr(column[0], "joined", np.concatenate)(column) for column in columns))


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Many ranges in one array: the range that each item is from, and the items.

    Examples
    --------
    >>> [column.tolist() for column in ranges(np.array([5, 0]), np.array([2, 3]))]
    [[0, 0, 1, 1, 1], [5, 6, 0, 1, 2]]
    """
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts + counts - np.cumsum(counts))[owners]
