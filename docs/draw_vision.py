"""Draw the pictures of pictures.md, keypoints.md and the README: ``python docs/draw_vision.py``."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from skimage import data

import napari_scf as scf
from napari_scf import stimuli

HEIGHT = 3.2  # inches


def draw(name: str, panels: list[tuple[str, Any, np.ndarray]], rows: int = 1) -> None:
    """Each panel is a title, a result, and its picture."""
    widths = [image.shape[1] / image.shape[0] for *_, image in panels[: len(panels) // rows]]
    figure = Figure(figsize=(HEIGHT * sum(widths), (HEIGHT + 0.3) * rows), layout="constrained")
    grid = figure.subplots(rows, len(widths), width_ratios=widths, squeeze=False)
    for axes, (title, result, image) in zip(grid.flat, panels, strict=True):
        scf.plot(result, image, axes).set_title(title)
    figure.savefig(Path(__file__).parent / "images" / f"{name}.jpg", dpi=110, pil_kwargs={"quality": 85})


def main() -> None:
    retina = data.retina()[250:1150:2, 60:1160:2]
    draw("retina", [("A retina", [], retina), ("scf.complete", scf.complete(retina, "ridges"), retina)])

    samples = [(data.coins(), "edges"), (data.coffee()[:, 60:520], "edges"), (retina, "ridges")]
    blind = [("solve", scf.solve(scf.detect_keypoints(i, k), i.shape[:2]), i) for i, k in samples]
    seeing = [(f'complete, "{kind}"', scf.complete(image, kind), image) for image, kind in samples]
    draw("before-and-after", blind + seeing, rows=2)

    writing = data.text()[:, 130:302]
    pictures = {
        "edges": data.camera()[60:240, 160:340],
        "ridges": writing,
        "mask": writing < 80,
        "inducers": stimuli.kanizsa(size=160).image,
        "elements": data.coins()[95:225, 15:145],
    }
    draw("keypoint-kinds", [(kind, scf.detect_keypoints(i, kind), i) for kind, i in pictures.items()])

    scene, coins = stimuli.clutter(24, 216), data.coins()
    panels = [
        ("solve", scf.solve(scene.keypoints, scene.image.shape), scene.image),
        ("salient_field", scf.salient_field(scene.keypoints, scene.image.shape), scene.image),
        ("salient_contours", scf.salient_contours(scf.detect_keypoints(coins, "elements"), 24), coins),
    ]
    draw("closed-shapes", panels)


if __name__ == "__main__":
    main()
