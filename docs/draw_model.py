"""Draw the pictures of model.md: ``python docs/draw_model.py``."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import napari_scf as scf
from napari_scf.core.angles import to_steps

SHAPE = 110, 170
PAIR = scf.Keypoints([[75, 20], [75, 150]], [30, -30], ["source", "sink"])
WALK = {"sigma2": 0.002, "tau": 100}


def field(name: str = "completion", **changes) -> np.ndarray:
    return getattr(scf.solve(PAIR, SHAPE, **WALK | changes), name).sum(0)


def draw(name: str, panels: dict[str, np.ndarray]) -> None:
    figure = Figure(figsize=(2.8 * len(panels), 2.15), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(np.sqrt(picture), cmap="magma")
        tails = PAIR.positions - [[12], [0]] * to_steps(PAIR.angles)
        axes.quiver(*tails.T[::-1], *to_steps(PAIR.angles).T[::-1], color="cyan", angles="xy", scale=14)
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()
    figure.savefig(Path(__file__).parent / "images" / f"model-{name}.png", dpi=90)


if __name__ == "__main__":
    draw("fields", {name: field(name) for name in ("source", "sink", "completion")})
    draw("sigma2", {f"σ² = {value}": field(sigma2=value) for value in (0.0003, 0.002, 0.015)})
    draw("tau", {f"τ = {value}": field("source", tau=value) for value in (10, 40, 300)})
    rows, cols = np.indices(SHAPE)
    guide = np.exp(-(((rows - 75 + 36 * np.sin(np.pi * (cols - 20) / 130)) / 4) ** 2))
    barrier = np.hypot(rows - 56, cols - 85) < 9
    panels = {
        "τ = 8": {},
        "with a guide along a higher arc": {"guide": guide},
        "with a barrier": {"barrier": barrier},
    }
    draw("steering", {title: field(tau=8, **steering) for title, steering in panels.items()})
