"""What a batch needs to know of a command."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from ..core.tasks import Progress
from ..io.formats import IMAGE_SUFFIXES
from ..io.settings import Settings
from .inputs import OVERLAY_ENDING
from .plan import Job

_NEUTRAL = "given", "changes", "overlay", "rois", "review", "export", "on_cluster", "threads"


@dataclass(frozen=True, kw_only=True)
class Step(ABC):
    """The work of one command. `given` are the settings of ``--settings``, and `changes` those of options."""

    name: ClassVar[str]
    figures: ClassVar[tuple[str, ...]]  # the summary's columns that `run` may fill
    writes: ClassVar[tuple[str, ...]]  # the suffixes that the main output may have
    reads: ClassVar[tuple[Collection[str], ...]] = (IMAGE_SUFFIXES,)  # A folder gives the first kind it has.

    given: Settings | None
    changes: dict[str, Any]
    overlay: bool = False
    on_cluster: bool = False
    threads: int | None = None

    def settings(self, saved: Settings | None = None) -> Settings:
        """The settings in force, for an input that may have `saved` ones."""
        settings = self.given or saved or Settings()
        if self.changes.get("method", settings.method).lower() != settings.method:
            settings = settings.with_method(self.changes["method"])
        return replace(settings, **self.changes)

    def options(self) -> dict[str, Any]:
        """The choices that change the results: all that were given, since a default may override a file's."""
        usual, settings = Settings().to_dict(), self.settings().to_dict()
        changed = {
            name: value for name, value in settings.items() if value != usual[name] or name in self.changes
        }
        changed |= {} if self.given is None else {"settings overridden": sorted(self.changes)}
        return changed | {
            name: value.resolve() if isinstance(value, Path) else value
            for name, value in vars(self).items()
            if name not in _NEUTRAL and value is not None and value is not False
        }

    def reads_volumes(self) -> bool:
        """Whether the inputs are said to be volumes, so that a folder of slices is one."""
        return False

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        """By option, the further files for an input, which lies at `relative` below the inputs' folder."""
        return {}

    @abstractmethod
    def endings(self, source: Path) -> dict[str, str]:
        """What follows an input's stem in the name of each output."""

    @abstractmethod
    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        """Write the outputs, and return the `figures`."""

    def describe(self, figures: dict[str, Any]) -> str:
        """The main ones of a file's `figures`, for its line on the terminal."""
        return ", ".join(f"{figures[name]:,} {name}" for name in self.figures[:2] if name in figures)

    def _overlay_ending(self, name: str) -> dict[str, str]:
        return {"overlay": f"_{name}{OVERLAY_ENDING}"} if self.overlay else {}


def note(message: str) -> None:
    """Add a sentence to the present file's line and to its row in the summary."""
    warnings.warn(message, stacklevel=2)
