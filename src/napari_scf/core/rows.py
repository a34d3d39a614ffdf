"""Dataclasses whose fields are the columns of one table."""

from typing import Any, Self

import numpy as np


class Rows:
    """The base of a dataclass of arrays that all have one row for each item."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
