"""One picture through the whole flow: the evidence, the walk and its curves, and then any edits."""

import json
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage.measure import block_reduce
from skimage.morphology import disk

from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress, part
from ..detect.contours import see_contours
from ..detect.evidence import CURVE_KINDS
from ..detect.images import sample
from .bridge import Bridge
from .edits import KeypointEdits, Owners, add_walks, joined
from .reading import read_curves
from .spans import spanned
from .walk import Walk

FITTED = Path(__file__).with_name("fitted.json")  # by `python -m fitting.completions`
_WITHDRAWN = 6  # px to either side of a withdrawn curve


class CompletedPicture:
    """A picture that is read and solved once, for any number of edits to its keypoints."""

    def __init__(
        self,
        image: Any,
        kind: str,
        hidden: np.ndarray | None,
        sigma2: float | None,
        tau: float | None,
        scale: float | None,
        polarity: str,
        volumes: bool,
        progress: Progress,
    ) -> None:
        self._kind, self._given = kind, {"sigma2": sigma2, "tau": tau}
        self._see, self._hidden = partial(see_contours, image, kind, scale, polarity), hidden is not None
        self._readable = not self._hidden or np.isfinite(image).all()
        fitted = json.loads(FITTED.read_text())[kind]
        self._walk = Walk(
            **fitted["walk"] | {name: one for name, one in self._given.items() if one is not None}
        )
        self.evidence = spanned(self._see(hidden, part(progress, 0, 0.6)))
        self._fields = self._walk.fields(self.evidence, volumes, part(progress, 0.6, 1))
        self._curves = read_curves(self._fields.completion.sum(0), self.evidence, np.array(fitted["odds"]))
        self._owners: dict[bool, Owners] = {}
        self._backdrops: dict[int, np.ndarray] = {}

    def complete(self, keypoints: Keypoints) -> tuple[Fields, list[Bridge]]:
        """The fields and the curves, given these keypoints."""
        if keypoints is self.evidence.ends:
            return self._fields, self._curves
        owners, shares, new = self._edits(keypoints)
        fields = np.array([self._fields.source, self._fields.sink, self._fields.completion])
        if shares.min(initial=1) < 1:
            self._walk.solve_again(fields, self.evidence, self._left(owners, shares, 1))
        curves = owners.remains(shares) + [*map(self._named, self._add_walks(fields, keypoints, new, 1))]
        whole = replace(self._fields, source=fields[0], sink=fields[1], completion=fields[2])
        return whole, sorted(curves, key=lambda bridge: -bridge.confidence)

    def sketch(self, keypoints: Keypoints, size: int) -> np.ndarray:
        """The completion in blocks of `size` pixels a side. Withdrawn curves are just blanked."""
        owners, shares, new = self._edits(keypoints)
        if size not in self._backdrops:
            self._backdrops[size] = block_reduce(self._fields.completion.sum(0), size, np.max)
        fields = np.zeros((3, 1, *self._backdrops[size].shape), np.float32)
        fields[2] = self._backdrops[size] * self._left(owners, shares, size)
        self._add_walks(fields, keypoints, new, size)
        return fields[2, 0]

    @cached_property
    def _ends_before_hiding(self) -> Keypoints:
        return self._see(None, ignore_progress).ends

    def _edits(self, keypoints: Keypoints) -> tuple[Owners, np.ndarray, np.ndarray]:
        """The curves' owners, the share of evidence that is left along them, and which keypoints are new."""
        detected = self.evidence.ends
        edits = KeypointEdits.between(detected, keypoints)
        if self._hidden and self._readable and edits.count:  # They may have been detected without it.
            before = KeypointEdits.between(self._ends_before_hiding, keypoints)
            if before.count < edits.count:
                detected, edits = self._ends_before_hiding, before
        if (same := detected is self.evidence.ends) not in self._owners:
            self._owners[same] = Owners(self._curves, detected)
        owners = self._owners[same]
        return owners, owners.shares(edits.kept), edits.new

    def _left(self, owners: Owners, shares: np.ndarray, size: int) -> np.ndarray:
        """The share of the evidence that is left in each block of `size` pixels a side."""
        # Edges and lines are evidence in themselves. Inducers leave none once all their curves are gone.
        anything = self._kind != "inducers" or shares.any() or not len(shares)
        reach = -(-_WITHDRAWN // size)
        left = np.full(-(-np.array(self.evidence.visible.shape) // size), anything, np.float32)
        cells = (
            ((owners.points[shares < 1, None] + 0.5) // size).astype(int) + np.argwhere(disk(reach)) - reach
        )
        np.minimum.at(left, tuple(cells.clip(0, np.subtract(left.shape, 1)).T), shares[shares < 1])
        return left

    def _add_walks(
        self, fields: np.ndarray, keypoints: Keypoints, new: np.ndarray, size: int
    ) -> list[Bridge]:
        """Add the walks of the new keypoints to the fields, and return their curves."""
        if not new.any():
            return []
        curves, walkers = joined(keypoints, new, **self._given)
        add_walks(fields, walkers, curves, size, **self._given)
        return curves

    def _named(self, bridge: Bridge) -> Bridge:
        """The curve, of the kind that the evidence along it suggests."""
        chances = [sample(chance, bridge.curve).mean() for chance in self.evidence.chances]
        chances[self._kind == "inducers"] += 0.05
        chances[-1] += sample(self.evidence.covered.view(np.uint8), bridge.curve).mean() > 0.5
        return replace(bridge, kind=CURVE_KINDS[int(np.argmax(chances))])
