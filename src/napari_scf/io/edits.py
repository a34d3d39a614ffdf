"""What was painted and erased by hand in a mask, kept apart from its file, which never changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays.stacks import is_chunked
from ..contours.bridge import Bridge
from ..gaps.relabelling import TOUCH
from .raster import Raster


@dataclass(frozen=True, eq=False)
class Edits:
    """The pixels that differ from a mask's file. They are set first, before `to_mask` and any verdict.

    `positions` has a row of indices along the axes of the file's `Raster` for each of the new `values`.
    A palette's values are its numbers.

    Examples
    --------
    >>> edits = Edits([[0, 1]], [7])
    >>> edits.applied_to(Raster.of(np.zeros((2, 2), np.uint8))).pixels.tolist()
    [[0, 7], [0, 0]]
    """

    positions: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))
    values: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def __post_init__(self) -> None:
        positions, values = np.asarray(self.positions), np.asarray(self.values)
        whole = positions.dtype.kind in "iu" and values.dtype.kind in "biu"
        if not whole or positions.ndim != 2 or values.shape != positions.shape[:1] or (positions < 0).any():
            raise ValueError("edits must have a row of indices from 0, and a whole value, for each pixel.")
        vars(self).update(positions=positions, values=values)

    @classmethod
    def between(cls, original: Raster, edited: Any) -> "Edits":
        """Those that turn an image into these pixels of its shape. Either may be lazy."""
        if _paintable(original).shape != edited.shape:
            raise ValueError(f"Its shape is now {original.pixels.shape}, not {edited.shape}.")
        differs = _paintable(original) != edited
        return cls(np.asarray(np.argwhere(differs)), np.asarray(edited[differs]))

    def applied_to(self, image: Raster) -> Raster:
        """A copy of the image, with the edits. A lazy one stays so."""
        if not self:
            return image
        pixels = _paintable(image)
        if self.positions.shape[1] != pixels.ndim or (self.positions >= pixels.shape).any():
            raise ValueError(f"The saved edits do not fit a mask of shape {image.pixels.shape}.")
        if (self.values.astype(pixels.dtype) != self.values).any():
            pixels = pixels.astype(np.promote_types(pixels.dtype, self.values.dtype))
        if is_chunked(pixels):
            return replace(image, pixels=pixels.map_blocks(self._painted, meta=pixels._meta))
        return replace(image, pixels=self._painted(pixels))

    def away_from(self, bridges: Iterable[Bridge]) -> list[Bridge]:
        """Those of these bridges that no edit comes near, in any plane."""
        if not self or not (bridges := list(bridges)):
            return list(bridges)
        from scipy.spatial import KDTree

        tree = KDTree(self.positions[:, -bridges[0].curve.shape[1] :])
        return [bridge for bridge in bridges if tree.query(bridge.curve, p=np.inf)[0].min() > TOUCH + 1]

    def _painted(self, block: np.ndarray, block_info: Any = None) -> np.ndarray:
        within = self.positions - (np.array(block_info[0]["array-location"])[:, 0] if block_info else 0)
        inside = ((within >= 0) & (within < block.shape)).all(axis=1)
        block = block.copy()
        block[*within[inside].T] = self.values[inside]
        return block

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Edits)
            and np.array_equal(self.values, other.values)
            and (not self or np.array_equal(self.positions, other.positions))
        )


def _paintable(image: Raster) -> Any:
    return image.header.get("indices", image.pixels) if image.rgb else image.pixels
