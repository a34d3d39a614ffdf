"""What closing gaps works on, copied out of the viewer so that a job may use it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import gaps
from ...arrays.planes import Plane, StackKeypoints
from ...arrays.stacks import each_plane
from ...contours.bridge import Bridge
from ...contours.trace import trace_curves
from ...core import checks
from ...core.keypoints import Keypoints
from ...core.tasks import Progress, ignore_progress, part
from ...detect.lazy_grey import without_colours
from ...gaps import GapModel
from ...gaps.relabelling import TOUCH, relabelled
from ...io.settings import Settings
from ...solvers.parameters import default_parameters
from ..common.placement import Placement


@dataclass(frozen=True)
class Found:
    """Bridges in the layer's coordinates."""

    bridges: list[Bridge]
    steered: bool = False  # The curves show in the image.
    inverted: bool = False  # Most of the mask is set.


@dataclass(frozen=True, eq=False)
class Search:
    """A rectangle in some planes of a mask, or of a blank page with keypoints on it.

    Attributes
    ----------
    region, sizes
        The rectangle in the first of the planes, and their number along each axis before the rows.
    mask, image
        Whole arrays, which may be lazy. Only the rectangle is read.
    image_plane
        The image's index along each axis before its rows, or None where it follows the mask's.
    """

    region: Placement
    sizes: tuple[int, ...]
    settings: Settings
    mask: Any = None
    image: Any = None
    image_plane: tuple[int | None, ...] = ()
    keypoints: Keypoints | None = None
    _models: dict[Plane, GapModel] = field(default_factory=dict, init=False)

    def covers(self, bridge: Bridge) -> bool:
        """Whether all of a bridge lies within what is searched."""
        return self.keypoints is not None or bool(self._within(bridge).all())

    def meets(self, bridge: Bridge) -> bool:
        """Whether any of it does."""
        return bool(self._within(bridge).any())

    def differs(self, other: "Search") -> bool:
        """Whether the two would propose different bridges for the same part."""
        same_pixels = self.mask is other.mask and self.image is other.image
        return not same_pixels or self._choices != other._choices

    def propose(self, progress: Progress) -> Found:
        """The bridges of each plane in turn."""
        settings, bridges, filled = self.settings, [], []
        if self.keypoints is not None:
            return Found(trace_curves(self.keypoints, settings.sigma2, settings.tau))
        for plane, share in self._planes(progress):
            mask, image = self._read(plane)
            filled.append(np.count_nonzero(mask) / mask.size)
            model = self._model(plane, mask, image, part(share, 0, 0.2))
            found = gaps.propose_bridges(
                mask, image, settings.max_gap, model=model, progress=part(share, 0.2, 1), **self._options
            )
            bridges += [replace(bridge.shifted(self.region.origin), plane=plane) for bridge in found]
        steered = any(model.shading for model in self._models.values())
        return Found(bridges, steered, inverted=bool(sum(filled) > len(filled) / 2))

    def paint(self, bridges: Sequence[Bridge], progress: Progress) -> tuple[np.ndarray, int, int]:
        """The mask with these bridges in it, and its number of pieces before and after."""
        shape = (*self.sizes, *self.region.shape)
        dtype = np.dtype(np.uint8 if self.mask is None else self.mask.dtype)
        dtype = np.dtype(np.int32) if dtype.kind == "f" else dtype  # A Labels layer holds whole numbers.
        advice = "Tick “This plane only”, or use the napari-scf command."
        checks.require_memory(math.prod(shape) * dtype.itemsize, f"A repaired mask of shape {shape}", advice)
        repaired, before, after = np.empty(shape, dtype), 0, 0
        origin, by_plane = self.region.origin, defaultdict(list)
        for bridge in bridges:
            by_plane[bridge.plane].append(bridge)
        for plane, share in self._planes(progress):
            share(0)
            mask = self._read_mask(plane)
            here = relabelled(by_plane[plane], mask, origin)
            painted = gaps.draw_bridges(mask, here, origin=origin, **self._options)
            repaired[tuple(np.subtract(plane, self.region.plane))] = _whole(painted)
            before, after = before + gaps.count_pieces(mask), after + gaps.count_pieces(painted)
        return repaired, before, after

    def between(self, plane: Plane, start: np.ndarray, stop: np.ndarray) -> Bridge:
        """The most likely bridge between two picked places."""
        mask, image = self._read(plane)
        first, last = start - self.region.origin, stop - self.region.origin
        model = self._model(plane, mask, image)
        bridge = gaps.bridge_between(mask, first, last, image, model=model, spacing=self._spacing)
        return replace(bridge.shifted(self.region.origin), plane=plane)

    def field_behind(self, bridge: Bridge) -> tuple[np.ndarray, Placement]:
        """The completion field between a bridge's ends, and where it lies."""
        plane = bridge.plane
        model = self._models.get(plane) or self._model(plane, *self._read(plane))
        if self.keypoints is not None:
            here = (
                self.keypoints.in_plane(plane)
                if isinstance(self.keypoints, StackKeypoints)
                else self.keypoints
            )
            sigma2, tau = default_parameters(here, self.region.shape)
            model = replace(model, sigma2=self.settings.sigma2 or sigma2, tau=self.settings.tau or tau)
        values, origin = gaps.bridge_field(bridge, model, spacing=self._spacing)
        return values, replace(self.region, shape=values.shape, origin=origin, plane=plane)

    @property
    def _choices(self) -> tuple[Any, ...]:
        settings = self.settings
        if self.keypoints is not None:
            return self.keypoints, settings.sigma2, settings.tau
        return settings.max_gap, settings.labels == "equal", settings.spacing

    @property
    def _spacing(self) -> ArrayLike:
        return (1, 1) if self.mask is None else self.settings.spacing or (1, 1)

    @property
    def _options(self) -> dict[str, Any]:
        return {"spacing": self._spacing, "labels": self.settings.labels}

    def _within(self, bridge: Bridge) -> np.ndarray:
        """Which of a bridge's vertices lie within what is searched."""
        planes = zip(bridge.plane, self.region.plane, self.sizes, strict=True)
        if not all(first <= plane < first + size for plane, first, size in planes):
            return np.zeros(1, bool)
        curve = bridge.curve - self.region.origin
        return ((curve >= -TOUCH) & (curve <= np.add(self.region.shape, TOUCH))).all(axis=1)

    def _planes(self, progress: Progress) -> Iterator[tuple[Plane, Progress]]:
        for steps, share in each_plane(self.sizes, progress):
            yield tuple(first + step for first, step in zip(self.region.plane, steps, strict=True)), share

    def _read_mask(self, plane: Plane) -> np.ndarray:
        if self.mask is None:
            return np.zeros(self.region.shape, np.uint8)
        return np.asarray(without_colours(replace(self.region, plane=plane).read(self.mask)))

    def _read(self, plane: Plane) -> tuple[np.ndarray, np.ndarray | None]:
        if self.image is None:
            return self._read_mask(plane), None
        axes = enumerate(self.image_plane, -len(self.image_plane))
        index = tuple(plane[axis] if own is None else own for axis, own in axes)
        return self._read_mask(plane), replace(self.region, plane=index).read(self.image)

    def _model(
        self, plane: Plane, mask: np.ndarray, image: Any, progress: Progress = ignore_progress
    ) -> GapModel:
        if plane not in self._models:
            self._models[plane] = gaps.estimate_model(mask, image, spacing=self._spacing, progress=progress)
        return self._models[plane]


def _whole(labels: np.ndarray) -> np.ndarray:
    return np.ceil(np.abs(labels)) if labels.dtype.kind == "f" else labels
