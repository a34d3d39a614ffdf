"""What each command does with one file."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import dask.array as da
import numpy as np

from .. import io
from ..contours.gaps.lazy import LazyRepair
from ..contours.masks import require_labels
from ..detect.lazy_grey import without_colours
from ..fields import FIELD_NAMES
from ..io.formats import IMAGE_SUFFIXES, KEYPOINT_SUFFIXES, image_format
from ..io.images import LARGEST_LOADED
from ..keypoints import Keypoints
from ..settings import Settings
from ..stacks import MOST_COLOURS, grey_shape
from ..tasks import Progress, part
from .inputs import OVERLAY_ENDING, Companions
from .overlay import Overlay
from .plan import Job

_EXTENSIONS = {"png": ".png", "jpeg": ".png", "tiff": ".ome.tif", "zarr": ".ome.zarr"}
_MOSTLY = 0.7  # Of a mask of curves, less than this is set.
_TILE = 1024  # px


@dataclass(frozen=True)
class Step(ABC):
    """The work of one command. `given` are the settings of ``--settings``, and `changes` those of options."""

    name: ClassVar[str]
    figures: ClassVar[tuple[str, ...]]  # the summary's columns that `run` fills
    writes: ClassVar[tuple[str, ...]]  # the suffixes that the main output may have
    also_reads: ClassVar[tuple[str, ...]] = ()  # besides images

    given: Settings | None
    changes: dict[str, Any]
    overlay: bool

    def settings(self, saved: Settings | None = None) -> Settings:
        """The settings in force, for an input that may have `saved` ones."""
        settings = self.given or saved or Settings()
        if self.changes.get("method", settings.method).lower() != settings.method:
            settings = settings.with_method(self.changes["method"])
        return replace(settings, **self.changes)

    def options(self) -> dict[str, Any]:
        """The choices that differ from the defaults and change the results."""
        usual = Settings().to_dict()
        changed = {name: value for name, value in self.settings().to_dict().items() if value != usual[name]}
        neutral = "given", "changes", "overlay", "rois", "on_cluster", "threads"
        return changed | {
            name: value.resolve() if isinstance(value, Path) else value
            for name, value in vars(self).items()
            if name not in neutral and value is not None and value is not False
        }

    def companions(self) -> Companions | None:
        """Further files that go with the inputs."""
        return None

    @abstractmethod
    def endings(self, source: Path) -> dict[str, str]:
        """What follows an input's stem in the name of each output."""

    @abstractmethod
    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        """Write the outputs, and return the `figures`."""

    def _overlay_ending(self, name: str) -> dict[str, str]:
        return {"overlay": f"_{name}{OVERLAY_ENDING}"} if self.overlay else {}


@dataclass(frozen=True)
class Detect(Step):
    name = "detect"
    figures = ("keypoints",)
    writes = (".csv",)

    def endings(self, source: Path) -> dict[str, str]:
        return {"keypoints": "_keypoints.csv"} | self._overlay_ending("keypoints")

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        image, _ = io.read_image(job.source)
        keypoints = self.settings().detect(image, progress=progress)
        io.write_keypoints(job.outputs["keypoints"], keypoints)
        if self.overlay:
            Overlay(image).with_keypoints(keypoints).write(job.outputs["overlay"])
        return (len(keypoints),)


@dataclass(frozen=True)
class Solve(Step):
    name = "solve"
    figures = ("keypoints", "sigma2", "tau")
    writes = (".tif", ".tiff", ".zarr")
    also_reads = KEYPOINT_SUFFIXES

    keypoints: Path | None
    shape: tuple[int, ...] | None
    pixel_size: float | None
    volumes: bool
    tile: int | None
    format: str | None
    on_cluster: bool
    threads: int | None

    def companions(self) -> Companions | None:
        return Companions(self.keypoints, KEYPOINT_SUFFIXES, "_keypoints") if self.keypoints else None

    def endings(self, source: Path) -> dict[str, str]:
        kind = self.format or ("zarr" if image_format(source) == "zarr" else "tiff")
        return {"fields": f"_fields{_EXTENSIONS[kind]}"} | self._overlay_ending("fields")

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        image = None
        if image_format(job.source) is None:
            settings, keypoints, shape, frame = self._without_image(job.source)
        else:
            image, frame = io.read_image(job.source)
            settings, shape = self.settings(), grey_shape(image.shape)
            if self.keypoints is None:
                keypoints = settings.detect(image, progress=part(progress, 0, 0.3))
            else:
                keypoints = io.read_keypoints(_companion(job, self.keypoints), self.pixel_size)
        large = self.on_cluster or math.prod(shape[-2:]) > LARGEST_LOADED
        extras = {"tile": self.tile or _TILE} if large or self.tile else {}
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

    def companions(self) -> Companions | None:
        return Companions(self.images, IMAGE_SUFFIXES) if self.images else None

    def endings(self, source: Path) -> dict[str, str]:
        extension = _EXTENSIONS[self.format or image_format(source) or "tiff"]
        rois = {"rois": "_bridges.zip"} if self.rois else {}
        return (
            {"mask": f"_closed{extension}", "bridges": "_bridges.csv"} | rois | self._overlay_ending("closed")
        )

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        pixels, frame = io.read_image(job.source)
        mask = self._mask(pixels)
        image = _fitted(*io.read_image(_companion(job, self.images)), mask.shape) if self.images else None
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
        try:
            require_labels(mask.reshape(-1, mask.shape[-1]))
        except ValueError as error:
            raise ValueError(
                "It is a grey image, not a mask. Add --threshold, as in --threshold 127."
            ) from error
        if self.invert is None and _MOSTLY < np.count_nonzero(mask) / mask.size < 1:
            raise ValueError(
                "Most of the mask is set. Add --invert if its curves are dark, or else --no-invert."
            )
        return mask


def _companion(job: Job, folder: Path) -> Path:
    if len(job.companions) != 1:
        raise ValueError(f"{folder} must have one file of the same name, and has {len(job.companions)}.")
    return job.companions[0]


def _fitted(image: Any, frame: io.Frame, shape: tuple[int, ...]) -> Any:
    """An image laid out like its mask: with any colours last, and the same axes of length one."""
    if "c" in frame.axis_labels and math.prod(grey_shape(image.shape)) > math.prod(shape):
        axis = frame.axis_labels.index("c")
        image = np.moveaxis(image, axis, -1) if image.shape[axis] <= MOST_COLOURS else image
    grey = grey_shape(image.shape)
    alike = [size for size in grey if size > 1] == [size for size in shape if size > 1]
    return image.reshape(shape + image.shape[len(grey) :]) if alike else image
