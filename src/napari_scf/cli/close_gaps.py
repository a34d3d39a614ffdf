"""What ``close-gaps`` does with one file."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from .. import io
from ..arrays.stacks import MOST_COLOURS, grey_shape
from ..core.tasks import Progress
from ..detect.lazy_grey import without_colours
from ..gaps.lazy import LazyRepair
from ..io.formats import IMAGE_SUFFIXES, image_format
from ..skeleton.masks import checked_mask, require_labels
from .inputs import Companions
from .overlay import Overlay
from .plan import Job
from .step import EXTENSIONS, Step

_MOSTLY = 0.7  # Of a mask of curves, less than this is set.


@dataclass(frozen=True)
class CloseGaps(Step):
    name = "close-gaps"
    figures = ("bridges", "length")
    writes = (".png", ".tif", ".tiff", ".zarr")

    images: Path | None
    threshold: float | None
    invert: bool | None
    rois: bool
    format: str | None
    on_cluster: bool

    def companions(self) -> dict[str, Companions]:
        return {"images": Companions(self.images, IMAGE_SUFFIXES)} if self.images else {}

    def endings(self, source: Path) -> dict[str, str]:
        extension = EXTENSIONS[self.format or image_format(source) or "tiff"]
        rois = {"rois": "_bridges.zip"} if self.rois else {}
        return (
            {"mask": f"_closed{extension}", "bridges": "_bridges.csv"} | rois | self._overlay_ending("closed")
        )

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        pixels, frame = io.read_image(job.source)
        mask = self._mask(pixels)
        image = _fitted(*io.read_image(job.companion("images")), mask.shape) if self.images else None
        settings = self.settings()
        settings = replace(settings, spacing=settings.spacing or (abs(frame.scale[-2]), abs(frame.scale[-1])))
        repair = settings.close_gaps(da.asarray(mask) if self.on_cluster else mask, image, progress=progress)
        if isinstance(repair, LazyRepair):
            repair = repair.persist()
        io.write_image(job.outputs["mask"], repair.mask, frame)
        for role in {"bridges", "rois"} & set(job.outputs):
            io.write_bridges(job.outputs[role], repair.bridges)
        if self.overlay:
            Overlay(mask != 0).with_bridges(repair.bridges).write(job.outputs["overlay"])
        return len(repair.bridges), round(sum(bridge.length for bridge in repair.bridges), 1)

    def _mask(self, pixels: Any) -> Any:
        """A file's pixels as labels on a background of 0."""
        mask = without_colours(pixels)
        if self.threshold is not None or self.invert:
            mask = ((mask > (self.threshold or 0)) != bool(self.invert)) * np.uint8(255)
        if isinstance(pixels, da.Array):
            return mask
        mask = np.asarray(mask)
        first = checked_mask(mask[(0,) * (mask.ndim - 2)])
        try:
            require_labels(first)
        except ValueError as error:
            raise ValueError(
                "It is a grey image, not a mask. Add --threshold, as in --threshold 127."
            ) from error
        if self.invert is None and _MOSTLY < np.count_nonzero(mask) / mask.size < 1:
            raise ValueError(
                "Most of the mask is set. Add --invert if its curves are dark, or else --no-invert."
            )
        return mask


def _fitted(image: Any, frame: io.Frame, shape: tuple[int, ...]) -> Any:
    """An image laid out like its mask: with any colours last, and the same axes of length one."""
    if "c" in frame.axis_labels and math.prod(grey_shape(image.shape)) > math.prod(shape):
        axis = frame.axis_labels.index("c")
        image = np.moveaxis(image, axis, -1) if image.shape[axis] <= MOST_COLOURS else image
    grey = grey_shape(image.shape)
    alike = [size for size in grey if size > 1] == [size for size in shape if size > 1]
    return image.reshape(shape + image.shape[len(grey) :]) if alike else image
