"""The papers' stimuli, with the settings that they were solved with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.angles import plane_angles, to_steps
from ..core.keypoints import Keypoints
from ..solvers.method import method_class
from ..solvers.stepping.lattice import FAIR_STEP


@dataclass(frozen=True)
class Stimulus:
    """Keypoints from a paper: ``solve(stimulus.keypoints, stimulus.shape, **stimulus.settings)``."""

    title: str
    keypoints: Keypoints
    shape: tuple[int, int]
    method: str
    options: dict[str, Any]  # of the method
    sigma2: float
    tau: float
    orientations: int

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of `solve`. Both papers use points, not blobs."""
        return {
            "method": method_class(self.method)(**self.options),
            "sigma2": self.sigma2,
            "tau": self.tau,
            "orientations": self.orientations,
            "position_sd": 0.0,
            "angle_sd": 0.0,
        }


def _circle(count: int, centre: float, radius: float, role: str) -> Keypoints:
    """Points evenly spaced on a circle, heading counter-clockwise along it."""
    around = plane_angles(count)
    return Keypoints((centre + radius * to_steps(around)).round(9), (around + 90) % 360, role)


def _williams(title: str, keypoints: Keypoints, **options: Any) -> Stimulus:
    options = {"steps_per_level": 18, "moonwalk": 8, **options}
    return Stimulus(f"{title} (Williams et al.)", keypoints, (256, 256), "pyramid", options, 4e-4, 160, 36)


def _hu(
    title: str,
    size: int,
    sources: list[tuple[int, int, int]],
    sinks: list[tuple[int, int, int]],
    sigma2: float,
    tau: float = 10,
    orientations: int = 16,
    step: float = FAIR_STEP,
    steps: int | None = None,
) -> Stimulus:
    """Hu's states are (x, y, heading index), from 1 and with y upward. Hu's σ² and τ are per step."""
    x, y, index = np.transpose(sources + sinks)
    roles = ["source"] * len(sources) + ["sink"] * len(sinks)
    keypoints = Keypoints(np.c_[size - y, x - 1], plane_angles(orientations)[index], roles)
    options = {"step": step, "steps": steps or size}
    return Stimulus(
        f"{title} (Hu)",
        keypoints,
        (size, size),
        "transition",
        options,
        sigma2 / step,
        tau * step,
        orientations,
    )


def _one_source(title: str, size: int, y: int, sigma2: float = 0.25, tau: float = 10) -> Stimulus:
    return _hu(title, size, [(2, y, 0)], [], sigma2, tau, orientations=8, step=1.0, steps=20)


_RING = [(16, 3, 8), (29, 16, 12), (16, 29, 0), (3, 16, 4)]  # printed with x and y swapped

STIMULI = {
    "impulses": Stimulus(
        "Eight impulses (Williams et al.)", _circle(8, 32, 16, "source"), (64, 64), "isotropic", {}, 0, 1e9, 8
    ),
    "ehrenstein-4": _williams("Four-stick Ehrenstein figure", _circle(4, 128, 100, "through")),
    "ehrenstein-6": _williams("Six-stick Ehrenstein figure", _circle(6, 128, 100, "through")),
    "arc": _williams(
        "Two-point arc", Keypoints([[128, 32], [128, 224]], [30, 330], "through"), speed=1.92, moonwalk=12
    ),
    "table-1": _one_source("One source, 3 × 3", 3, 2),
    "table-2": _one_source("One source, 4 × 4", 4, 2),
    "spread": _one_source("One source", 16, 8),
    "low-variance": _one_source("One source, low variance", 16, 8, sigma2=0.1),
    "fast-decay": _one_source("One source, fast decay", 16, 8, tau=1),
    "circle": _hu("Four points on a circle", 32, _RING, _RING, 0.01),
    "arch": _hu("Arch", 48, [(2, 23, 2)], [(46, 23, 12)], 0.02),
    "s-curve": _hu("S-curve", 48, [(2, 23, 2)], [(46, 23, 2)], 0.05),
}
