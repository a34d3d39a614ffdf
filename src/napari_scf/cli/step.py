"""What a batch needs to know of a command."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from .. import io
from ..arrays.stacks import stack_shape
from ..core.tasks import Progress
from ..io.settings import Settings
from .inputs import OVERLAY_ENDING, Companions
from .plan import Job

EXTENSIONS = {"png": ".png", "jpeg": ".png", "tiff": ".ome.tif", "zarr": ".ome.zarr"}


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

    def companions(self) -> dict[str, Companions]:
        """Further files that go with the inputs, by option."""
        return {}

    @abstractmethod
    def endings(self, source: Path) -> dict[str, str]:
        """What follows an input's stem in the name of each output."""

    @abstractmethod
    def run(self, job: Job, progress: Progress) -> tuple[float, ...]:
        """Write the outputs, and return the `figures`."""

    def _overlay_ending(self, name: str) -> dict[str, str]:
        return {"overlay": f"_{name}{OVERLAY_ENDING}"} if self.overlay else {}


def read_squeezed(path: Path) -> tuple[Any, io.Frame]:
    """An image without its leading axes of length one, of which an OME-Zarr often has three."""
    pixels, frame = io.read_image(path)
    single = tuple(axis for axis, size in enumerate(stack_shape(pixels.shape)) if size == 1)
    kept = [values for axis, values in enumerate(frame.axes()) if axis not in single]
    return pixels.squeeze(single), io.Frame.of_axes(kept)
