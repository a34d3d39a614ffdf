"""One solve, copied out of the viewer so that a job may run it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.keypoints import Keypoints
from ...core.tasks import Progress
from ...io.settings import Settings
from ..common import warmup
from ..common.placement import Placement
from .output import Solved

Pixels = tuple[Any, tuple[int | slice, ...]]  # an array that may be lazy, and the part of it to read


@dataclass(frozen=True)
class Request:
    """Everything that the fields depend on. Equal requests have equal answers."""

    keypoints: Keypoints
    placement: Placement
    settings: Settings
    revision: int  # goes up when other layers are chosen, or the guide's or the barrier's pixels change
    guide: Pixels | None = field(compare=False)
    barrier: Pixels | None = field(compare=False)

    def solve(self, volumes: bool, progress: Progress) -> Solved:
        warmup.wait(progress)
        image, barrier = (part and np.asarray(part[0][part[1]]) for part in (self.guide, self.barrier))
        fields = self.settings.solve(
            self.keypoints, self.placement.shape, image, barrier=barrier, volumes=volumes, progress=progress
        )
        return Solved(fields, self.placement)

    def density(self, progress: Progress) -> np.ndarray:
        """The walks at each time step. A method that has none borrows those of the isotropic scheme."""
        from ...solvers.history import density_over_time, has_steps

        settings = self.settings
        if self.guide or self.barrier or settings.variant != "plain":
            raise ValueError("Walks over time need Contours at “All completions”, and no guide or barrier.")
        if not has_steps(settings.solver):
            settings = settings.with_method("isotropic")
        return density_over_time(
            self.keypoints, self.placement.shape, settings.solver, **settings.walk, progress=progress
        )

    def summary(self, seconds: float) -> str:
        """What was solved, and why nothing may have completed."""
        inside = self.keypoints.inside(self.placement.shape)
        count, roles = int(inside.sum()), set(self.keypoints.roles[inside])
        took = f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"
        notes = [f"Solved {counted(count, 'keypoint')} in {took}."]
        if count < len(inside):
            notes.append(f"{len(inside) - count:,} more fell outside.")
        if roles in ({"source"}, {"sink"}):
            missing = "sink" if roles == {"source"} else "source"
            notes.append(f"There is no {missing}, so nothing completes. Add one, or change a role.")
        elif count == 1:
            notes.append("Add a second one to complete a contour.")
        return " ".join(notes)


def counted(count: int, noun: str) -> str:
    """Such as "1 keypoint" and "1,200 keypoints"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
