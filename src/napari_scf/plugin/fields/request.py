"""One solve, copied out of the viewer so that a job may run it."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from skimage.measure import block_reduce

from ...core.keypoints import Keypoints
from ...core.tasks import Progress
from ...io.settings import Settings
from ...solvers.method import METHODS
from ..common import warmup
from ..common.placement import Placement
from .output import Solved
from .output.layer_data import LIKELY

if TYPE_CHECKING:
    from ...contours.complete import Completion

Pixels = tuple[Any, tuple[int | slice, ...]]  # an array that may be lazy, and the part of it to read

PREVIEWED = 64**2  # pixels. A preview halves its resolution for each 16 times as many: 1024² becomes 256².
BARE_DETECTORS = "mask", "elements"  # They find keypoints, but `complete` has no use for them.
CROWD = 50  # keypoints whose source and sink fields would cover the picture


@dataclass(frozen=True)
class Request:
    """Everything that the fields depend on. Equal requests have equal answers."""

    keypoints: Keypoints
    placement: Placement
    settings: Settings
    revision: int  # goes up when other layers are chosen, or the image's or the painted pixels change
    preview: bool  # whether a keypoint is being dragged
    sliding: bool  # or a slider
    image: Pixels | None = field(compare=False)  # only if the walk looks at it
    painted: Pixels | None = field(compare=False)  # what is hidden of a picture, or else the barrier

    def solve(self, volumes: bool, progress: Progress, earlier: "tuple[Request, Solved] | None") -> Solved:
        """The result. What `earlier` saw in the picture is used again, if it still holds."""
        warmup.wait(progress)
        if self.settings.variant != "picture" or self.image is None:
            return self._solve_bare(volumes, progress)
        before, solved = earlier or (self, None)
        same = replace(before, keypoints=self.keypoints, preview=self.preview) == self
        if same and solved and (seen := solved.completion) and (len(seen.fields.angles) > 1) == volumes:
            if self.preview:
                return self._sketch(seen)
            found = seen.with_keypoints(self.keypoints, progress)
        else:
            hidden = self.painted and _read(self.painted)
            found = self.settings.complete(
                _read(self.image), self.keypoints, hidden=hidden, volumes=volumes, progress=progress
            )
        return Solved.of(found, self.placement)

    @property
    def _coarseness(self) -> int:
        """The side of the blocks of pixels that a preview takes as one."""
        return max(round((math.prod(self.placement.shape) / PREVIEWED) ** 0.25), 1)

    def _sketch(self, seen: "Completion") -> Solved:
        """A preview. It keeps the last whole completion, which the next one starts from."""
        completion = seen.sketch(self.keypoints, self._coarseness)[None]
        nothing = np.zeros_like(completion)
        fields = replace(seen.fields, source=nothing, sink=nothing, completion=completion)
        return replace(Solved.of(seen, self.placement.coarser(self._coarseness)), fields=fields)

    def _solve_bare(self, volumes: bool, progress: Progress) -> Solved:
        keypoints, settings, placement, size = self.keypoints, self.settings, self.placement, 1
        image, barrier = (part and _read(part) for part in (self.image, self.painted))
        if settings.method == METHODS[0] and (self.preview or self.sliding):
            settings = replace(settings, options=settings.options | {"draft": True})
            size = self._coarseness if self.preview else 1
        if size > 1:  # The walk has no scale of its own, so a shrunken figure gives the same contours.
            keypoints, placement = keypoints[:], placement.coarser(size)
            keypoints.positions = (keypoints.positions - (size - 1) / 2) / size
            sigma2, tau = settings.sigma2, settings.tau
            settings = replace(settings, sigma2=sigma2 and sigma2 * size, tau=tau and tau / size)
            image, barrier = (_shrunken(pixels, size) for pixels in (image, barrier))
        fields = settings.solve(
            keypoints, placement.shape, image, barrier=barrier, volumes=volumes, progress=progress
        )
        if size > 1:
            values = fields.source / size, fields.sink / size, fields.completion / size**2
            fields = type(fields)(*values, fields.sigma2 / size, fields.tau * size, fields.method)
        return Solved(fields, placement, crowded=len(keypoints) > CROWD)

    def density(self, progress: Progress) -> np.ndarray:
        """The walks at each time step. A method that has none borrows those of the isotropic scheme."""
        from ...solvers.history import density_over_time, has_steps

        settings = self.settings
        if self.image or self.painted or settings.variant != "plain":
            raise ValueError("Walks over time need Contours at “All completions”, and no guide or barrier.")
        if not has_steps(settings.solver):
            settings = settings.with_method("isotropic")
        return density_over_time(
            self.keypoints, self.placement.shape, settings.solver, **settings.walk, progress=progress
        )

    def summary(self, solved: Solved, seconds: float) -> str:
        """What was solved, and why nothing may have completed."""
        inside = self.keypoints.inside(self.placement.shape)
        count, roles = int(inside.sum()), set(self.keypoints.roles[inside])
        took = f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"
        notes = [f"Solved {counted(count, 'keypoint')} in {took}."]
        if count < len(inside):
            notes.append(f"{len(inside) - count:,} more lie outside.")
        if roles in ({"source"}, {"sink"}):
            missing = "sink" if roles == {"source"} else "source"
            notes.append(f"There is no {missing}, so nothing completes. Add one, or change a role.")
        elif solved.completion:
            kinds = Counter(curve.kind for curve in solved.completion.curves if curve.confidence >= LIKELY)
            listed = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
            notes.append(f"Likely curves: {listed}." if kinds else "Nothing completes across a gap.")
        elif count == 1:
            notes.append("Add a second one to complete a contour.")
        return " ".join(notes)


def counted(count: int, noun: str) -> str:
    """Such as "1 keypoint" and "1,200 keypoints"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _read(pixels: Pixels) -> np.ndarray:
    return np.asarray(pixels[0][pixels[1]])


def _shrunken(pixels: np.ndarray | None, size: int) -> np.ndarray | None:
    return None if pixels is None else block_reduce(pixels, (size, size, 1)[: pixels.ndim], np.max)
