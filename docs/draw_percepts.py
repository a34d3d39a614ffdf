"""Draw the picture of illusory-contours.md: ``python -m docs.draw_percepts``."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import napari_scf as scf
from benchmarks.figures import FIGURES, drawn

SHOWN = (
    *("over an outline", "Ehrenstein", "wide Koffka cross", "neon Varin"),
    *("wavy gratings", "grating disc", "shaded occlusions", "crosses"),
)

figure = Figure(figsize=(10, 5.5), layout="constrained")
for axes, name in zip(figure.subplots(2, 4).flat, SHOWN, strict=True):
    image = drawn(FIGURES[name](np.random.default_rng(1)), 256, -np.pi / 2)[0]
    scf.plot(scf.complete(image, "inducers"), ax=axes).set_title(name)
figure.savefig(
    Path(__file__).parent / "images" / "illusory-contours.jpg", dpi=100, pil_kwargs={"quality": 88}
)
