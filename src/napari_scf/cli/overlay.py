"""A picture of a result over its image, to check it at a glance."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import dask.array as da
import numpy as np
from PIL import Image, ImageDraw

from ..contours.bridge import Bridge
from ..core import disk
from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from ..detect.lazy_grey import lazy_grey

_LARGEST, _SMALLEST = 2048, 512  # px along the longer side
_DIMMING = 0.7  # of the image, so that colours stand out
_MARK, _GLOW = (0, 230, 255), (255, 130, 0)
_TINT = 0.35  # opacity of a mask
_GLOWING = 0.5  # share of a field
_ARROW = 12  # px


class Overlay:
    """A drawing on an image. A large image is reduced, and the planes of a stack are laid over each other."""

    def __init__(self, image: Any) -> None:
        grey = lazy_grey(image)
        side = max(grey.shape[-2:])
        self._step, self._zoom = -(-side // _LARGEST), max(_SMALLEST // side, 1)
        self._picture = self._layer(_DIMMING * _stretched(self._reduced(grey))).convert("RGB")
        self._pen = ImageDraw.Draw(self._picture)

    @classmethod
    def of_mask(cls, mask: Any, picture: Any) -> Self:
        """A mask alone or, if there is a picture, as a tint that lets the picture show."""
        curves = da.asarray(mask) != 0
        overlay = cls(curves if picture is None else picture)
        if picture is not None:
            overlay._picture.paste(_MARK, mask=overlay._layer(_TINT * overlay._reduced(curves)))
        return overlay

    def with_field(self, field: Any, absolute: bool = False) -> Self:
        """Add a glow, full at 1 if the scale is `absolute`, or else on the field's strongest half."""
        values = self._reduced(da.asarray(field))
        if not absolute:
            ordered = np.sort(values, axis=None)
            full = ordered[np.searchsorted(ordered.cumsum(), (1 - _GLOWING) * ordered.sum())] or 1
            values = np.sqrt(values / full)
        self._picture.paste(_GLOW, mask=self._layer(np.minimum(values, 1)))
        return self

    def with_keypoints(self, keypoints: Keypoints) -> Self:
        """Add a dot for each keypoint, and a stroke along its heading."""
        strokes = _ARROW * to_steps(keypoints.angles)[:, ::-1]
        for at, stroke in zip(self._placed(keypoints.positions), strokes, strict=True):
            self._pen.line([*at, *(at + stroke)], _MARK)
            self._pen.ellipse([*(at - 2), *(at + 2)], _MARK)
        return self

    def with_bridges(self, bridges: Iterable[Bridge]) -> Self:
        """Add each bridge at its width."""
        for bridge in bridges:
            width = max(round(bridge.width * self._zoom / self._step), 1)
            self._pen.line(self._placed(bridge.curve).ravel().tolist(), _GLOW, width, joint="curve")
        return self

    def write(self, path: Path) -> None:
        """Write a PNG."""
        with disk.replacing(path) as draft:
            self._picture.save(draft, "PNG")

    def _reduced(self, planes: da.Array) -> np.ndarray:
        """The brightest of all planes and of each block, so that thin curves still show."""
        plane = planes.max(axis=tuple(range(planes.ndim - 2)))
        plane = da.pad(plane, [(0, -size % self._step) for size in plane.shape], "edge")
        return np.asarray(da.coarsen(np.max, plane, {0: self._step, 1: self._step}), float)

    def _layer(self, shares: np.ndarray) -> Image.Image:
        return Image.fromarray((255 * shares).astype(np.uint8).repeat(self._zoom, 0).repeat(self._zoom, 1))

    def _placed(self, positions: np.ndarray) -> np.ndarray:
        """The picture's (x, y) of the image's (row, col), which may follow a slice."""
        return (positions[:, :-3:-1] + 0.5) * self._zoom / self._step - 0.5


def _stretched(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)
