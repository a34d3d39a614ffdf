"""Draw the pictures of keypoints.md and illusory-contours.md: ``python docs/draw_vision.py``."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from skimage import data

import napari_scf as scf
from napari_scf import stimuli
from napari_scf.core.angles import to_steps


def show_keypoints(axes: Axes, image: np.ndarray, kind: str) -> None:
    axes.imshow(image, cmap="gray")
    found = scf.detect_keypoints(image, kind)
    for role, style in ("end", {}), ("through", {"pivot": "middle", "headlength": 0, "headaxislength": 0}):
        if len(shown := found[found.roles == role]):
            arrows = *shown.positions.T[::-1], *to_steps(shown.angles).T[::-1]
            axes.quiver(*arrows, color="red", angles="xy", scale=22, width=0.006, **style)


def show_field(axes: Axes, image: np.ndarray, fields: scf.Fields) -> None:
    completion = fields.completion.sum(0)
    glow = np.sqrt(completion / np.quantile(completion, 0.999)).clip(0, 1)[..., None]
    axes.imshow(np.clip((1 - glow) * image.clip(0, 1)[..., None] + glow * [1, 0, 0], 0, 1))


def show_completion(axes: Axes, image: np.ndarray) -> None:
    show_field(axes, image, scf.solve(scf.detect_keypoints(image, "inducers"), image.shape))


def show_contours(axes: Axes, image: np.ndarray, count: int) -> None:
    axes.imshow(image, cmap="gray")
    for curve in scf.salient_contours(scf.detect_keypoints(image, "elements"), count):
        axes.plot(*curve.T[::-1], linewidth=2)


def draw(name: str, panels: dict[str, tuple]) -> None:
    figure = Figure(figsize=(2.6 * len(panels), 2.85), layout="constrained")
    for axes, (title, (show, *arguments)) in zip(
        figure.subplots(1, len(panels)), panels.items(), strict=True
    ):
        show(axes, *arguments)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(Path(__file__).parent / "images" / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 88})


def main() -> None:
    writing = data.text()[:, 130:302]
    pictures = {
        "edges": data.clock()[60:240, 120:300],
        "ridges": writing,
        "mask": writing < 80,
        "inducers": stimuli.kanizsa(size=160).image,
        "elements": data.coins()[95:225, 15:145],
    }
    draw("keypoint-kinds", {kind: (show_keypoints, image, kind) for kind, image in pictures.items()})
    figures = {
        "Kanizsa triangle": stimuli.kanizsa(radius=75),
        "blurred and noisy": stimuli.kanizsa(4, radius=80, rotation=20).degraded(blur=2, noise=0.2),
        "four sticks": stimuli.ehrenstein(4, width=10, rotation=30),
        "twelve sticks": stimuli.ehrenstein(12),
    }
    draw("illusory-contours", {title: (show_completion, figure.image) for title, figure in figures.items()})
    scene = stimuli.clutter(24, 216)
    panels = {
        "solve": (show_field, scene.image, scf.solve(scene.keypoints, scene.image.shape)),
        "salient_field": (show_field, scene.image, scf.salient_field(scene.keypoints, scene.image.shape)),
        "two contours": (show_contours, data.coffee()[:, 90:490], 2),
        "twelve contours": (show_contours, data.coins()[:, :303], 12),
    }
    draw("closed-shapes", panels)


if __name__ == "__main__":
    main()
