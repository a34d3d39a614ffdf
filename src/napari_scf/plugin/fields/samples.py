"""File > Open Sample. Each sample brings its settings and opens the dock, which solves it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ... import stimuli
from ...core.keypoints import Keypoints
from ...io.settings import Settings
from ...reproduce.stimuli import STIMULI
from ..common.app import open_dock_soon
from ..common.tags import LOOK, SAMPLE, UNDETECTED
from ..common.workspace import CANVAS, canvas_layer_data
from .keypoints import keypoint_layer_data
from .output import Look
from .output.layer_data import LayerData
from .presets import paper_settings


def ehrenstein() -> list[LayerData]:
    figure = stimuli.ehrenstein(6, radius=72, length=48)
    settings = Settings(kind="inducers", sigma2=0.015)  # Supple enough to follow a dragged keypoint.
    return _sample(_picture(1 - figure.image, "Ehrenstein figure"), figure.keypoints, settings)


def kanizsa() -> list[LayerData]:
    picture = _picture(1 - stimuli.kanizsa(radius=80).image, "Kanizsa triangle")
    return _sample(picture, None, Settings(kind="inducers", variant="picture"))


def arc() -> list[LayerData]:
    keypoints = Keypoints([[150, 48], [150, 208]], [35, 325], ["source", "sink"])
    return _sample(canvas_layer_data(CANVAS, "Two-point arc"), keypoints, Settings())


def clutter() -> list[LayerData]:
    figure = stimuli.clutter()
    settings = Settings(kind="elements", variant="salient")
    return _sample(_picture(1 - figure.image, "Contour in clutter"), figure.keypoints, settings)


def photograph() -> list[LayerData]:
    from skimage import data

    return _sample(_picture(data.coffee(), "Coffee"), None, Settings(variant="picture"))


def paper(key: str) -> list[LayerData]:
    """One of the papers' `STIMULI`. Hu's are shown as Hu draws them."""
    stimulus, look = STIMULI[key], Look()
    if stimulus.method == "transition":
        completes = len(stimulus.keypoints.states()[1]) > 0
        look = Look("arrows", log=True, channel="completion" if completes else "source", grouped=completes)
    canvas = canvas_layer_data(stimulus.shape, stimulus.title)
    return _sample(canvas, stimulus.keypoints, paper_settings(stimulus), look)


def __getattr__(name: str) -> Callable[[], list[LayerData]]:
    """``paper_s_curve`` and the like, because the manifest cannot pass an argument."""
    key = name.removeprefix("paper_").replace("_", "-")
    if key not in STIMULI:
        raise AttributeError(name)
    return partial(paper, key)


def _picture(pixels: np.ndarray, name: str) -> LayerData:
    return pixels, {"name": name}, "image"


def _sample(
    image: LayerData, keypoints: Keypoints | None, settings: Settings, look: Look | None = None
) -> list[LayerData]:
    """With no keypoints the dock detects them, in the background, since a detector's first run compiles."""
    open_dock_soon()
    image[1]["metadata"] = {SAMPLE: settings, LOOK: look or Look(), UNDETECTED: keypoints is None}
    return [image] if keypoints is None else [image, keypoint_layer_data(keypoints)]
