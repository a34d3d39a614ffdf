"""What ``close-gaps`` does with one mask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from .. import io
from ..arrays.stacks import is_chunked, plane_of
from ..contours.bridge import CUT, Bridge
from ..core.checks import TooLargeError
from ..core.tasks import Progress, part
from ..gaps.repair import SHEETS
from ..gaps.review import OPEN
from ..io.formats import IMAGE_SUFFIXES
from ..io.images import result_extension
from ..io.masks import blank_state
from ..io.raster import Raster
from ..io.regions import ROI_SUFFIXES, read_region
from ..io.settings import Settings
from . import compute, exports
from .inputs import companions_of, first_companions
from .plan import Job
from .step import Step, note


@dataclass(frozen=True, kw_only=True)
class Measuring(Step):
    """A command that measures its masks, perhaps `within` a region."""

    within: Path | None

    def _regions(self, *names: Path) -> dict[str, list[Path]]:
        suffixes = *IMAGE_SUFFIXES, *ROI_SUFFIXES
        return {"within": first_companions(names, self.within, suffixes)} if self.within else {}

    def _region(self, job: Job, mask: Raster) -> Any:
        return read_region(job.companion("within"), mask) if self.within else None


@dataclass(frozen=True, kw_only=True)
class Repairing(Measuring):
    """What this command and ``apply`` write."""

    figures = ("bridges", "length", "structure", "threshold", "min_confidence", "unit", *exports.FIGURES)
    writes = tuple(suffix for suffix, kind in IMAGE_SUFFIXES.items() if kind != "jpeg")

    rois: bool
    export: Sequence[str]
    format: str | None

    def describe(self, figures: dict[str, Any]) -> str:
        parts = [f"{figures['bridges']:,} bridge{'s' * (figures['bridges'] != 1)}"]
        parts.append(f"pieces {figures['pieces_before']:,} to {figures['pieces_after']:,}")
        if cut := figures["threshold"]:
            parts.append(f"cut at {cut if isinstance(cut, str) else f'{cut:g}'}")
        return ", ".join(parts + ([f"taken as {figures['structure']}"] if "structure" in figures else []))

    def _endings(self, mask: Path) -> dict[str, str]:
        extension = result_extension(mask, self.format)
        endings = {"mask": f"_closed{extension}", "bridges": "_bridges.csv"}
        endings |= {"rois": "_bridges.zip"} if self.rois else {}
        return endings | exports.endings(self.export, extension) | self._overlay_ending("closed")

    def _write(
        self, job: Job, mask: Raster, closed: Any, picture: Any, project: io.Project, region: Any
    ) -> dict[str, Any]:
        """Write the `closed` mask, which has the project's kept bridges, and all that goes with it."""
        io.write_image(job.outputs["mask"], mask.restored(closed), mask.stored, like=mask.header)
        kept, drawn = project.kept, [bridge for bridge in project.kept_bridges if bridge.kind != CUT]
        for role, chosen in ("bridges", kept), ("rois", kept), ("rejected", ~kept):
            if role in job.outputs:
                bridges, verdicts = compress(project.bridges, chosen), compress(project.verdicts, chosen)
                io.write_bridges(job.outputs[role], list(bridges), list(verdicts), mask.world_frame)
        if self.overlay:
            from .overlay import Overlay

            Overlay.of_mask(mask.pixels, picture).with_bridges(drawn).write(job.outputs["overlay"])
        figures = {"bridges": len(drawn), "length": exports.length_of(drawn, mask), "unit": mask.frame.unit}
        figures |= {"threshold": _threshold_cell(mask), "min_confidence": project.settings.min_confidence}
        if not project.bridges and (state := blank_state(mask.pixels)):
            note(f"The mask is {state}.")
        return figures | exports.write(job.outputs, mask, closed, region)


@dataclass(frozen=True, kw_only=True)
class CloseGaps(Repairing):
    name = "close-gaps"

    images: Path | None
    review: bool

    def reads_volumes(self) -> bool:
        return "z" in (self.settings().axes or "")

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        images = {"images": companions_of(relative, self.images, IMAGE_SUFFIXES)} if self.images else {}
        return images | self._regions(relative)

    def endings(self, source: Path) -> dict[str, str]:
        return self._endings(source) | ({"review": ".scf"} if self.review else {})

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        settings, review = self.settings(), job.outputs.get("review")
        if review and review.exists() and _holds_work(io.load(review, fields=False)):
            raise ValueError(
                f"{review} has verdicts or edits, so it is kept. Move it, or leave out --review."
            )
        source = io.open_image(job.source, settings.axes)
        with compute.on_threads(is_chunked(source.pixels), self.threads, progress):
            mask = mask_in(source, settings, self.changes.get("spacing") and settings.spacing)
            exports.check(job.outputs, mask)
            region = self._region(job, mask)
            image = job.companion("images") if self.images else None
            picture = picture_behind(source, image, mask, settings)
            if settings.steered and picture is None:
                raise ValueError("The settings steer by a picture. Give it as --images, or add --no-steer.")
            by_default = self.given is None and "steered" not in self.changes  # A grey input steers itself.
            steering = picture if image or settings.steered or by_default else None
            given = replace(mask, pixels=compute.as_dask(mask.pixels)) if self.on_cluster else mask
            repair = settings.close_gaps(given, steering, progress=part(progress, 0, 0.8))
            if repair.looks_whole:
                note("The mask looks whole.")
            for remark in set(repair.remarks) - {SHEETS}:  # That one comes as a warning.
                note(remark)
            steered = steering is not None
            threshold = None if isinstance(mask.threshold, tuple) else mask.threshold
            project = io.Project(
                settings=replace(settings, threshold=threshold, spacing=mask.spacing, steered=steered),
                bridges=repair.proposed if review or "rejected" in job.outputs else repair.bridges,
                shape=mask.shape,
                frames={"bridges": mask.frame, "mask": source.frame},
                mask_path=job.source,
                image_path=image or (job.source if steered else None),
                mask_shape=mask.shape,
            )
            figures = self._write(job, mask, repair.mask, picture, project, region)
        if review and settings.structure == "tree":
            project = replace(project, bridges=[*project.bridges, *_loops(mask, steering)], verdicts=())
        if review:
            io.save(review, project)
        return figures | {"structure": repair.structure}


def _loops(mask: Raster, picture: Any) -> list[Bridge]:
    """A cut to review in each loop. No bridge of a tree makes a new one."""
    from ..measures.cuts import Cutter  # It loads numba.

    try:
        return [
            replace(cut, plane=plane)
            for plane in mask.planes
            for cut in Cutter(mask.pixels[plane], mask.spacing).loops(plane_of(picture, plane))
        ]
    except TooLargeError as error:
        note(f"Its loops are not in the review. {error}")
        return []


def _holds_work(review: io.Project) -> bool:
    return bool(set(review.verdicts) - {OPEN} or review.edits)


def _threshold_cell(mask: Raster) -> float | str | None:
    if isinstance(mask.threshold, tuple):
        return f"{np.nanmin(mask.threshold):g} to {np.nanmax(mask.threshold):g}"
    return mask.threshold


def mask_in(source: Raster, settings: Settings, spacing: Sequence[float] | None) -> Raster:
    """The mask in an image. A `spacing` overrides the file's own, as that of the settings does not."""
    mask = settings.to_mask(source.with_spacing(spacing) if spacing else source)
    wished = settings.spacing or ()
    if "z" in mask.axes and not (mask.calibrated or wished):
        note("It gives no voxel size, so voxels are taken as cubes. If they are not, add --spacing Z Y X.")
    elif set(wished) - {1} and wished[-2:] != mask.spacing[-2:]:
        note(f"The file's pixel size, {mask.spacing}, is used. To override it, add --spacing.")
    return mask


def picture_behind(source: Raster, image: Path | None, mask: Raster, settings: Settings) -> Any:
    """What lies behind a mask: another file, or the grey image that it was made from."""
    if image is not None:
        return io.open_image(image, settings.axes).picture_for(mask)
    if mask.threshold is None and not settings.ridges:
        return None
    picked = "c" not in mask.letters and "segments" not in source.header
    return (source.channel(int(settings.mask_class or 0)) if picked else source).pixels
