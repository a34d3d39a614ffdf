"""What ``apply`` does with one reviewed .scf file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import io
from ..arrays.stacks import is_chunked
from ..contours.bridge import KINDS
from ..core import checks
from ..core.tasks import Progress
from ..gaps.relabelling import apply_bridges, belong_to
from . import compute, exports
from .close_gaps import Repairing, mask_in, picture_behind
from .plan import Job


@dataclass(frozen=True, kw_only=True)
class Apply(Repairing):
    name = "apply"
    reads = ((".scf",),)

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        return {"mask": [mask] if (mask := _mask_path(source)) else []}

    def endings(self, source: Path) -> dict[str, str]:
        return self._endings(_mask_path(source) or source)

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        project = io.load(job.source, fields=False)
        if project.mask_path is None:
            raise ValueError(
                "It does not say which file its mask is. Open both in napari, and save it again."
            )
        settings = self.settings(project.settings)
        source = io.open_image(project.mask_path, settings.axes)
        with compute.on_threads(is_chunked(source.pixels), self.threads, progress):
            mask, project = mask_in(source, settings, settings.spacing), replace(project, settings=settings)
            exports.check(job.outputs, mask)
            joins = [bridge for bridge in project.bridges if bridge.kind in KINDS[:2]]
            if joins and not belong_to(joins, mask.pixels):
                raise ValueError(f"Its bridges do not fit {project.mask_path}. Has that file been replaced?")
            checks.require_memory(2 * mask.pixels.nbytes, "Painting its mask", "Crop it.")
            closed = apply_bridges(
                mask.pixels, project.kept_bridges, spacing=mask.spacing, labels=settings.labels
            )
            picture = picture_behind(source, project.image_path, mask, settings) if self.overlay else None
            return self._write(job, mask, closed, picture, project)


def _mask_path(review: Path) -> Path | None:
    try:
        return io.load(review, fields=False).mask_path
    except (ValueError, OSError):  # It is reported when its turn comes.
        return None
