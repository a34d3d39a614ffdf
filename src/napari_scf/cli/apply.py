"""What ``apply`` does with one reviewed .scf file."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..arrays.stacks import is_chunked
from ..core import checks
from ..core.tasks import Progress
from ..gaps.relabelling import adrift, apply_bridges, still_fit
from ..gaps.review import ADDED, REJECTED, VERDICTS
from ..io.project import has_shape, recalibrated
from . import compute, exports
from .close_gaps import Repairing, mask_in, picture_behind
from .plan import Job
from .step import note


@dataclass(frozen=True, kw_only=True)
class Apply(Repairing):
    name = "apply"
    figures = (*Repairing.figures, *VERDICTS, "adrift", "edited_pixels")
    reads = ((".scf",),)

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        return {"mask": [mask] if (mask := _mask_path(source)) else []} | self._regions(relative)

    def endings(self, source: Path) -> dict[str, str]:
        return self._endings(_mask_path(source) or source)

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        project = io.load(job.source, fields=False)
        if project.mask_path is None:
            raise ValueError("It does not name its mask's file. Open both in napari, and save it again.")
        settings = self.settings(project.settings)
        source = io.open_image(project.mask_path, settings.axes)
        if not has_shape(source, project.mask_shape):
            raise ValueError(
                f"Its mask had shape {project.mask_shape}, but {project.mask_path} has {source.shape}. "
                "Put the reviewed file back, or find the bridges again."
            )
        with compute.on_threads(is_chunked(source.pixels), self.threads, progress):
            if recalibrated(source, settings.spacing, project.frames.get("mask")):
                note(f"It was calibrated after its review. Its own pixel size, {source.spacing}, is used.")
                settings = replace(settings, spacing=None)
            mask = mask_in(project.edits.applied_to(source), settings, settings.spacing)
            exports.check(job.outputs, mask)
            checks.require_memory(2 * mask.pixels.nbytes, "Painting its mask", "Crop it.")
            pixels, verdicts = np.asarray(mask.pixels), project.review
            untouched = {one: verdicts[one] for one in project.edits.away_from(verdicts)}
            # The bridges of a version 2 file may end where a map has no data.
            if not (still_fit(untouched, pixels) or still_fit(untouched, mask.walls(pixels))):
                raise ValueError(f"Its bridges do not fit {project.mask_path}. Has that file been replaced?")
            project, counts = replace(project, settings=settings), Counter(project.verdicts)
            found = (bridge for bridge in project.kept_bridges if verdicts[bridge] != ADDED)
            if loose := set(adrift(found, pixels)):
                note(f"Bridges whose curve is gone from the mask are left out: {len(loose)}.")
                left = [REJECTED if bridge in loose else verdicts[bridge] for bridge in project.bridges]
                project = replace(project, verdicts=left)
            closed = apply_bridges(pixels, project.kept_bridges, spacing=mask.spacing, labels=settings.labels)
            picture = picture_behind(source, project.image_path, mask, settings) if self.overlay else None
            figures = self._write(job, mask, closed, picture, project, self._region(job, mask))
        figures |= {verdict: counts[verdict] for verdict in VERDICTS}
        return figures | {"adrift": len(loose), "edited_pixels": len(project.edits)}


def _mask_path(review: Path) -> Path | None:
    try:
        return io.load(review, fields=False).mask_path
    except (ValueError, OSError):  # It is reported when its turn comes.
        return None
