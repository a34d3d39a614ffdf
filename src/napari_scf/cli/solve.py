"""What ``solve`` does with one file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da

from .. import io
from ..arrays.stacks import is_chunked
from ..contours.complete import KINDS
from ..core.fields import FIELD_NAMES, Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, part
from ..io.formats import EXTENSIONS, IMAGE_SUFFIXES, KEYPOINT_SUFFIXES, image_format, suffix_of
from ..io.images import LARGEST_PLANE
from ..io.settings import Settings
from . import compute
from .inputs import companions_of
from .overlay import Overlay
from .plan import Job
from .step import Step, note

_TILE = 1024  # px
_DETECTION = {"kind", "scale", "polarity"}  # the settings that `complete` has


@dataclass(frozen=True, kw_only=True)
class Solve(Step):
    name = "solve"
    figures = ("keypoints", "curves", "sigma2", "tau")
    writes = (".tif", ".tiff", ".zarr")
    reads = (IMAGE_SUFFIXES, KEYPOINT_SUFFIXES)

    keypoints: Path | None
    hidden: Path | None
    barrier: Path | None
    shape: tuple[int, ...] | None
    pixel_size: tuple[float, ...] | None
    volumes: bool
    tile: int | None
    format: str | None

    def __post_init__(self) -> None:
        variant, bare = (
            self.settings().variant,
            self._bare_options() - {"variant", "keypoints", "sigma2", "tau"},
        )
        if self.hidden and (bare or not self._completes):
            raise ValueError("--hidden is for --variant picture, with --kind edges, ridges or inducers.")
        if variant == "picture" and bare:
            listed = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(bare))
            raise ValueError(f"The variant picture has no use for {listed}. Add --variant plain.")

    def _bare_options(self) -> set[str]:
        """The options given that only the bare equation has."""
        others = {
            "keypoints": self.keypoints,
            "barrier": self.barrier,
            "tile": self.tile,
            "scheduler": self.on_cluster,
        }
        return set(self.changes) - _DETECTION | {name for name, value in others.items() if value}

    @property
    def _completes(self) -> bool:
        """Whether an image gets `complete`, as it does unless something asks for the bare equation."""
        settings = self.settings()
        bare = "variant" in self.changes if self.hidden else self.given is not None or self._bare_options()
        return settings.variant == "picture" or (not bare and settings.kind in KINDS)

    def options(self) -> dict[str, Any]:
        return super().options() | ({"variant": "picture"} if self._completes else {})

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        masks = {"barrier": self.barrier, "hidden": self.hidden}
        given = {name: companions_of(relative, path, IMAGE_SUFFIXES) for name, path in masks.items() if path}
        if self.keypoints:
            given["keypoints"] = companions_of(relative, self.keypoints, KEYPOINT_SUFFIXES, "_keypoints")
        return given

    def endings(self, source: Path) -> dict[str, str]:
        kind = self.format or ("zarr" if image_format(source) == "zarr" else "tiff")
        curves = {"curves": "_curves.csv"} if self._completes and image_format(source) else {}
        return {"fields": f"_fields{EXTENSIONS[kind]}"} | curves | self._overlay_ending("fields")

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        settings, image, keypoints, shape, place = self._read(job)
        large = self.on_cluster or math.prod(shape) > LARGEST_PLANE or is_chunked(image)
        figures = {}
        with compute.on_threads(large or bool(self.tile), self.threads, progress):
            if "curves" in job.outputs:
                hidden = _mask(job, "hidden") if self.hidden else None
                found = settings.complete(
                    image, keypoints, hidden=hidden, volumes=self.volumes, progress=progress
                )
                keypoints, fields, figures = found.keypoints, found.fields, {"curves": len(found.curves)}
                io.write_bridges(job.outputs["curves"], found.curves)
                if not fields.completion.any():
                    note(f"Nothing completes with --kind {settings.kind}.")
            else:
                if keypoints is None:
                    keypoints = settings.detect(image, progress=part(progress, 0, 0.3))
                fields = settings.solve(
                    keypoints, shape, image, progress=progress, **self._extras(job, large)
                )
            io.write_fields(job.outputs["fields"], fields, **place)
            if self.overlay:
                self._draw(job, image, keypoints, fields)
        return figures | {"keypoints": len(keypoints), "sigma2": fields.sigma2, "tau": fields.tau}

    def _extras(self, job: Job, large: bool) -> dict[str, Any]:
        extras: dict[str, Any] = {"volumes": self.volumes, "threads": self.threads}
        if large or self.tile:
            extras["tile"] = self.tile or _TILE
        if self.barrier:
            extras["barrier"] = _mask(job, "barrier")
        return extras

    def _read(self, job: Job) -> tuple[Settings, Any, Any, Any, dict[str, Any]]:
        """The settings, image, keypoints, shape and place. Either the image or the keypoints may be None."""
        if image_format(job.source):
            raster = io.open_image(job.source)
            given = self.keypoints and io.read_keypoints(job.companion("keypoints"), self.pixel_size, raster)
            place = {"frame": raster.frame, "like": raster.header}
            return self.settings(), raster.pixels, given, raster.shape, place
        project = io.load(job.source, fields=False) if suffix_of(job.source) == ".scf" else io.Project()
        keypoints = project.keypoints or io.read_keypoints(job.source, self.pixel_size)
        settings, shape = self.settings(project.settings), self.shape or project.shape
        if shape is None or settings.guided or settings.variant == "picture":
            way = "Add --variant plain --no-guided" if shape else "Give its size, as in --shape 512,512"
            raise ValueError(f"There is no image. {way}, or give the image, and this file as --keypoints.")
        return settings, None, keypoints, shape, {"frame": project.frames.get("keypoints")}

    def _draw(self, job: Job, image: Any, keypoints: Keypoints, fields: Fields) -> None:
        overlay = Overlay(da.zeros(fields.completion.shape[-2:]) if image is None else image)
        if "curves" in job.outputs:
            overlay.with_field(fields.completion.sum(axis=-3), absolute=True)
        else:  # Read back, because lazy fields would be solved again.
            written = io.open_image(job.outputs["fields"]).channel(FIELD_NAMES.index("completion"))
            overlay.with_keypoints(keypoints).with_field(written.pixels)
        overlay.write(job.outputs["overlay"])


def _mask(job: Job, name: str) -> Any:
    return io.to_mask(io.open_image(job.companion(name)), invert=False).pixels
