"""Ready-made settings of the walk, for the dock's Preset list and the papers' samples."""

from typing import Any

from ...io.settings import Settings
from ...reproduce.stimuli import STIMULI, Stimulus
from ...solvers.parameters import TURN_VARIANCE

WALK = "method", "options", "corners", *Settings().walk


def walk_of(settings: Settings) -> dict[str, Any]:
    """The settings that a preset decides."""
    return {name: getattr(settings, name) for name in WALK}


def paper_settings(stimulus: Stimulus) -> Settings:
    """The settings that a paper gives for a stimulus."""
    named: dict[str, Any] = {"method": stimulus.method, "options": stimulus.options}
    return Settings(**stimulus.settings | named)


def _across(gap: float) -> Settings:
    return Settings(sigma2=TURN_VARIANCE / gap, tau=gap)


PRESETS = {
    "Automatic": Settings(),
    "Short gaps, 12 px": _across(12),
    "Medium gaps, 40 px": _across(40),
    "Long gaps, 160 px": _across(160),
    "Tight curves": Settings(sigma2=0.05, tau=30),
    "Williams 1999": paper_settings(STIMULI["ehrenstein-4"]),
    "Hu 2003": paper_settings(STIMULI["arch"]),
}
