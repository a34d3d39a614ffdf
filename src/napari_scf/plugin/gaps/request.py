"""What closing gaps works on, copied out of the viewer so that a job may use it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ... import gaps
from ...arrays.planes import Plane
from ...arrays.stacks import each_plane, plane_of
from ...contours.bridge import Bridge
from ...contours.trace import trace_curves
from ...core import checks
from ...core.keypoints import Keypoints
from ...core.tasks import Progress
from ...gaps.relabelling import TOUCH, adrift, apply_bridges, by_plane, still_fit
from ...gaps.repair import Proposal
from ...io import Frame, Raster, UnclearError, to_mask
from ...io.masks import curve_certainty, mask_of_certainty
from ...io.segments import listed
from ...measures.cuts import Cutter

_WAY_OUT = "Tick “This plane only” under More settings, or use the napari-scf command."


@dataclass(frozen=True)
class Crop:
    """A box of a layer's pixels, and the mask that the `choices` make of it. Equal crops have equal masks.

    `origin` and `shape` are along t, z, y and x. `version` changes with the layer's pixels.
    """

    raster: Raster = field(compare=False)
    origin: tuple[int, ...]
    shape: tuple[int, ...]
    axes: str
    order: tuple[int, ...]
    spacing: tuple[float, ...]
    choices: dict[str, Any] = field(default_factory=dict)
    version: Any = None
    seen: dict[Any, Raster] = field(default_factory=dict, compare=False)  # cached certainties of ridges

    def after(self, earlier: "Crop | None") -> "Crop":
        """The same crop, with what an earlier one has already worked out."""
        if earlier is None or replace(earlier, choices=self.choices) != self:
            return self
        return earlier if earlier == self else replace(self, seen=earlier.seen)

    def _made_mask(self) -> Raster:
        choices = self.choices
        if not choices.get("ridges"):
            return to_mask(self.raster, **choices)
        if (key := (choices["invert"], choices["mask_class"])) not in self.seen:
            self.seen[key] = curve_certainty(self.raster, *key)
        return mask_of_certainty(self.seen[key], choices["threshold"], choices["specks"])

    @cached_property
    def mask(self) -> Raster:
        mask = self._made_mask()
        if "c" in mask.letters:
            segments = mask.header.get("segments")
            parts = f"layers of segments: {listed(segments)}" if segments else "channels"
            raise UnclearError(f"It has {mask.shape[mask.letters.index('c')]} {parts}.", "mask_class")
        return mask

    @property
    def frame(self) -> Frame:
        """That of the mask as it would be stored."""
        stored, corner = self.mask.stored, np.zeros(len(self.mask.stored.scale))
        corner[list(self.order)] = self.origin
        return replace(stored, translate=(stored.translate + corner * stored.scale).tolist())

    @property
    def world_frame(self) -> Frame:
        """That in which the mask is measured."""
        return replace(self.mask, stored=self.frame, frame=self.frame.take(self.mask.order)).world_frame

    @property
    def depth(self) -> int:
        """The number of axes that count separate images."""
        return self.axes.count("t")

    def planes(self, progress: Progress) -> Iterator[tuple[Plane, Progress]]:
        """Each plane or volume, with its share of the progress."""
        return each_plane(self.shape[: self.depth], progress)

    def read(self, plane: Plane = ()) -> np.ndarray:
        """The mask in one plane or volume, or in all, as a Labels layer can hold it."""
        pixels = self.mask.pixels[plane]
        checks.require_memory(pixels.nbytes, f"A mask of shape {pixels.shape}", _WAY_OUT)
        pixels = np.asarray(pixels)
        return np.ceil(np.abs(pixels)).astype(np.int32) if pixels.dtype.kind == "f" else pixels

    def moved(self, bridge: Bridge, sign: int) -> Bridge:
        """A bridge taken from the box's coordinates to the layer's (1), or back (-1)."""
        offset = sign * np.array(self.origin)
        plane = tuple(np.add(bridge.plane, offset[: self.depth]).astype(int).tolist())
        return replace(bridge, curve=bridge.curve + offset[self.depth :], plane=plane)

    def holds(self, bridge: Bridge) -> np.ndarray:
        """Which of a bridge's vertices lie in the box."""
        own, space = self.moved(bridge, -1), np.array(self.shape[self.depth :])
        in_plane = all(0 <= index < size for index, size in zip(own.plane, self.shape, strict=False))
        return in_plane & ((own.curve >= -TOUCH) & (own.curve <= space + TOUCH)).all(axis=1)


@dataclass(frozen=True)
class GapRequest:
    """Everything that the bridges depend on. Equal requests have equal answers.

    Bridges come and go in the layer's coordinates. With `keypoints`, the crop is a blank page.
    """

    crop: Crop
    options: dict[str, Any]  # for `find_bridges`, or for `trace_curves`
    picture: Any = field(default=None, compare=False)  # of the crop's shape, with any colours last
    picture_version: Any = None
    keypoints: Keypoints | None = None

    def covers(self, bridge: Bridge) -> bool:
        """Whether a bridge lies within what is searched."""
        return self.keypoints is not None or bool(self.crop.holds(bridge).all())

    def propose(self, progress: Progress) -> list[Proposal]:
        """What is found in each plane or volume."""
        if self.keypoints is not None:
            return [Proposal(trace_curves(self.keypoints, **self.options))]
        crop, proposals = self.crop, []
        find_bridges = partial(gaps.find_bridges, spacing=crop.spacing)
        for plane, share in crop.planes(progress):
            mask, hidden = crop.read(plane), plane_of(crop.mask.hidden, plane)
            picture = None if self.picture is None else np.asarray(self.picture[plane])
            found = find_bridges(mask, picture, hidden=hidden, progress=share, **self.options)
            loops = Cutter(mask, crop.spacing).loops(picture) if self.options["structure"] == "tree" else []
            bridges = [crop.moved(replace(bridge, plane=plane), 1) for bridge in (*found.bridges, *loops)]
            proposals.append(replace(found, bridges=bridges))
        return proposals

    def effects(self, bridges: Sequence[Bridge], progress: Progress) -> dict[Bridge, float]:
        """The `network_effects` of those bridges that are covered."""
        from ...gaps.effects import network_effects

        crop = self.crop
        effects: dict[Bridge, float] = {}
        originals = {crop.moved(bridge, -1): bridge for bridge in bridges if self.covers(bridge)}
        for plane, here in by_plane(originals).items():
            progress(len(effects) / len(originals))
            effects |= network_effects(crop.read(plane), here, crop.spacing)
        return {originals[bridge]: effect for bridge, effect in effects.items()}

    def fits(self, verdicts: Mapping[Bridge, str]) -> bool:
        """Whether bridges from a file span the gaps of the mask, as far as one can tell."""
        own = {self.crop.moved(one, -1): verdicts[one] for one in verdicts if self.covers(one)}
        if self.keypoints is not None or still_fit(own, (mask := self.crop.mask).pixels):
            return True
        return still_fit(own, mask.walls(mask.pixels))  # Those of a version 2 file may end on no data.

    def adrift(self, bridges: Sequence[Bridge]) -> list[Bridge]:
        """Those of these bridges that no longer touch the mask."""
        crop, pixels = self.crop, self.crop.mask.pixels
        own = {one: crop.moved(one, -1) for one in bridges if self.keypoints is None and self.covers(one)}
        loose = set(adrift(own.values(), pixels))
        return [bridge for bridge, moved in own.items() if moved in loose]

    def paint(self, bridges: Sequence[Bridge], labels: str) -> tuple[np.ndarray, np.ndarray]:
        """The mask, without these bridges and with them."""
        crop = self.crop
        checks.require_memory(2 * math.prod(crop.shape), f"A repaired mask of shape {crop.shape}", _WAY_OUT)
        mask, own = crop.read(), [crop.moved(bridge, -1) for bridge in bridges]
        return mask, apply_bridges(mask, own, spacing=crop.spacing, labels=labels)

    def first_hit(self, ray: np.ndarray) -> np.ndarray:
        """The first point of a ray that is on the mask. A ray of one point is that point."""
        if len(ray) == 1:
            return ray[0]
        pixels = np.round(ray - self.crop.origin).astype(int)
        inside = ((pixels >= 0) & (pixels < self.crop.shape)).all(axis=1)
        if inside.any():
            plane, space = np.split(pixels[inside], [self.crop.depth], axis=1)
            hits = (plane == plane[0]).all(axis=1) & (self.crop.read(tuple(plane[0]))[*space.T] != 0)
            if hits.any():
                return ray[inside][hits.argmax()]
        raise ValueError("There is no curve under the mouse. Click on one.")
