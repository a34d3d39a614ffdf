"""What ``solve`` does with one file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from .. import io
from ..arrays.stacks import grey_shape
from ..core.fields import FIELD_NAMES
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, part
from ..detect.lazy_grey import without_colours
from ..io.formats import IMAGE_SUFFIXES, KEYPOINT_SUFFIXES, image_format
from ..io.images import LARGEST_LOADED
from ..io.settings import Settings
from .inputs import Companions
from .overlay import Overlay
from .plan import Job
from .step import EXTENSIONS, Step, read_squeezed

_TILE = 1024  # px


@dataclass(frozen=True)
class Solve(Step):
    name = "solve"
    figures = ("keypoints", "sigma2", "tau")
    writes = (".tif", ".tiff", ".zarr")
    also_reads = KEYPOINT_SUFFIXES

    keypoints: Path | None
    barrier: Path | None
    shape: tuple[int, ...] | None
    pixel_size: float | None
    volumes: bool
    tile: int | None
    format: str | None
    on_cluster: bool
    threads: int | None

    def companions(self) -> dict[str, Companions]:
        given = {"barrier": Companions(self.barrier, IMAGE_SUFFIXES)} if self.barrier else {}
        if self.keypoints:
            given["keypoints"] = Companions(self.keypoints, KEYPOINT_SUFFIXES, "_keypoints")
        return given

    def endings(self, source: Path) -> dict[str, str]:
        kind = self.format or ("zarr" if image_format(source) == "zarr" else "tiff")
        return {"fields": f"_fields{EXTENSIONS[kind]}"} | self._overlay_ending("fields")

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        image = None
        if image_format(job.source) is None:
            settings, keypoints, shape, frame = self._without_image(job.source)
        else:
            image, frame = read_squeezed(job.source)
            settings, shape = self.settings(), grey_shape(image.shape)
            if self.keypoints is None:
                keypoints = settings.detect(image, progress=part(progress, 0, 0.3))
            else:
                keypoints = io.read_keypoints(job.companion("keypoints"), self.pixel_size)
        large = self.on_cluster or math.prod(shape) > LARGEST_LOADED
        extras: dict[str, Any] = {"tile": self.tile or _TILE} if large or self.tile else {}
        if self.barrier:
            extras["barrier"] = without_colours(read_squeezed(job.companion("barrier"))[0])
        fields = settings.solve(
            keypoints, shape, image, volumes=self.volumes, threads=self.threads, progress=progress, **extras
        )
        io.write_fields(job.outputs["fields"], fields, frame)
        if self.overlay:
            # Read back, because lazy fields would be solved again.
            written, axes = io.read_image(job.outputs["fields"])
            completion = np.take(written, FIELD_NAMES.index("completion"), axes.axis_labels.index("c"))
            overlay = Overlay(da.zeros(shape[-2:]) if image is None else image)
            overlay.with_keypoints(keypoints).with_field(completion).write(job.outputs["overlay"])
        return len(keypoints), fields.sigma2, fields.tau

    def _without_image(self, source: Path) -> tuple[Settings, Keypoints, Any, Any]:
        project = io.load(source, fields=False) if source.suffix.lower() == ".scf" else io.Project()
        keypoints = project.keypoints or io.read_keypoints(source, self.pixel_size)
        settings, shape = self.settings(project.settings), self.shape or project.shape
        if shape is None or settings.guided:
            need = "The settings are guided by an image" if shape else "Give its size, as in --shape 512,512"
            raise ValueError(f"There is no image. {need}, so give the image, and this file as --keypoints.")
        return settings, keypoints, shape, project.frames.get("keypoints")
