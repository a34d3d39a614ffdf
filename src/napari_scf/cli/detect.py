"""What ``detect`` does with one file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import io
from ..core.tasks import Progress
from .overlay import Overlay
from .plan import Job
from .step import Step


@dataclass(frozen=True, kw_only=True)
class Detect(Step):
    name = "detect"
    figures = ("keypoints",)
    writes = (".csv",)

    def endings(self, source: Path) -> dict[str, str]:
        return {"keypoints": "_keypoints.csv"} | self._overlay_ending("keypoints")

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        image = io.open_image(job.source).pixels
        keypoints = self.settings().detect(image, progress=progress)
        io.write_keypoints(job.outputs["keypoints"], keypoints)
        if self.overlay:
            Overlay(image).with_keypoints(keypoints).write(job.outputs["overlay"])
        return {"keypoints": len(keypoints)}
