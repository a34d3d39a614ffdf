"""File > Open Sample. Each sample brings its settings and opens the dock, which solves it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import stimuli
from ..keypoints import Keypoints
from ..reproduce.stimuli import STIMULI
from ..settings import Settings
from .app import open_dock_soon
from .keypoints import keypoint_layer_data
from .output import Look
from .output.layers import LayerData
from .tags import LOOK, SETTINGS, UNDETECTED
from .workspace import CANVAS, canvas_layer_data


def ehrenstein() -> list[LayerData]:
    figure = stimuli.ehrenstein(radius=72, length=48)
    return _sample(
        _picture(1 - figure.image, "Ehrenstein figure"), figure.keypoints, Settings(kind="inducers")
    )


def kanizsa() -> list[LayerData]:
    return _detected(1 - stimuli.kanizsa(radius=80).image, "Kanizsa triangle", Settings(kind="inducers"))


def arc() -> list[LayerData]:
    keypoints = Keypoints([[150, 48], [150, 208]], [35, 325], ["source", "sink"])
    return _sample(canvas_layer_data(CANVAS, "Two-point arc"), keypoints, Settings())


def clutter() -> list[LayerData]:
    figure = stimuli.clutter()
    settings = Settings(kind="elements", variant="salient")
    return _sample(_picture(1 - figure.image, "Contour in clutter"), figure.keypoints, settings)


def photograph() -> list[LayerData]:
    from skimage import data

    return _detected(data.retina()[300:1100:2, 100:900:2], "Retina", Settings(kind="ridges", polarity="dark"))


def paper(key: str) -> list[LayerData]:
    """One of the papers' `STIMULI`. Hu's are shown as Hu draws them."""
    stimulus = STIMULI[key]
    settings = Settings(**stimulus.settings | {"method": stimulus.method, "options": stimulus.options})
    look = Look()
    if stimulus.method == "transition":
        completes = len(stimulus.keypoints.states()[1]) > 0
        look = Look("arrows", log=True, channel="completion" if completes else "source", grouped=completes)
    return _sample(canvas_layer_data(stimulus.shape, stimulus.title), stimulus.keypoints, settings, look)


def __getattr__(name: str) -> Callable[[], list[LayerData]]:
    """``paper_s_curve`` and the like, because the manifest cannot pass an argument."""
    key = name.removeprefix("paper_").replace("_", "-")
    if key not in STIMULI:
        raise AttributeError(name)
    return partial(paper, key)


def _picture(pixels: np.ndarray, name: str) -> LayerData:
    return pixels, {"name": name}, "image"


def _detected(pixels: np.ndarray, name: str, settings: Settings) -> list[LayerData]:
    # The dock detects in the background, as the first use of a detector compiles it.
    image = pixels, {"name": name, "metadata": {UNDETECTED: True}}, "image"
    return _sample(image, Keypoints([], []), settings)


def _sample(
    image: LayerData, keypoints: Keypoints, settings: Settings, look: Look | None = None
) -> list[LayerData]:
    open_dock_soon()
    metadata: dict[str, Any] = {SETTINGS: settings, LOOK: look or Look()}
    return [image, keypoint_layer_data(keypoints, metadata=metadata)]
