"""What ``detect`` does with one file."""

from dataclasses import dataclass
from pathlib import Path

from .. import io
from ..core.tasks import Progress
from .overlay import Overlay
from .plan import Job
from .step import Step, read_squeezed


@dataclass(frozen=True)
class Detect(Step):
    name = "detect"
    figures = ("keypoints",)
    writes = (".csv",)

    def endings(self, source: Path) -> dict[str, str]:
        return {"keypoints": "_keypoints.csv"} | self._overlay_ending("keypoints")

    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        image, _ = read_squeezed(job.source)
        keypoints = self.settings().detect(image, progress=progress)
        io.write_keypoints(job.outputs["keypoints"], keypoints)
        if self.overlay:
            Overlay(image).with_keypoints(keypoints).write(job.outputs["overlay"])
        return (len(keypoints),)
