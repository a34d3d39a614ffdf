"""A `Review` as a Shapes layer. The review is in its metadata, since Shapes rounds curves to float32."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Shapes
from napari.utils import Colormap
from napari.utils.color import ColorValue

from ...contours.bridge import CUT, KINDS, Bridge
from ...gaps.review import ACCEPTED, ADDED, OPEN, REJECTED, VERDICTS, Review
from ...io import open_image
from ...io.edits import Edits
from ...io.frame import Frame
from ...io.settings import Settings
from .tags import KIND

REVIEW = "scf_review"  # metadata
SAVED = "scf_saved"  # metadata: the `Review` as it was last read or written
ORIGIN = "scf_origin"  # metadata: an `Origin`
MASK_CHOICES = "threshold", "invert", "mask_class", "specks", "ridges"
CHOICES = "axes", "spacing", "steered", *MASK_CHOICES  # the settings that each mask has its own of
MOST_DRAWN = 3000  # Shapes takes time for each shape at every change. Of more, only those in view are drawn.
# From 0 to 1. They are cool, because napari draws the labels 1 and 255 in brown and red.
CONFIDENCE_COLOURS = ("#ff2fd2", "#6a5cff", "#00e5ff")
VERDICT_COLOURS = {ACCEPTED: "#22f06a", ADDED: "#ffe600", REJECTED: "#8a8a8ab0"}
CUT_COLOURS = {OPEN: "#ffffff", ACCEPTED: "#ff1a1a", ADDED: "#ff1a1a"}


@dataclass(frozen=True)
class Origin:
    """What a layer's bridges were found in: the files, the picture's name, and the settings that read it.

    `frame` is the mask's, and `order` is where the layer has t, z, y and x. `mask_shape`, `file_frame` and
    `edits` are as last saved. `painted` holds the live pixels of a mask that the user can paint in.
    """

    mask_path: Path | None = None
    image_path: Path | None = None
    image_name: str = ""
    choices: Mapping[str, Any] = field(default_factory=dict)
    frame: Frame | None = None
    order: Sequence[int] = ()
    mask_shape: Sequence[int] | None = None
    file_frame: Frame | None = None
    edits: Edits = field(default_factory=Edits)
    painted: Any = field(default=None, compare=False)

    def compared_with_file(self) -> "Origin":
        """The same, with the `edits` and the `file_frame` as they are now."""
        if self.mask_path is None or not self.order:  # Or its mask has not been opened.
            return self
        try:
            file = open_image(self.mask_path, self.choices["axes"])
            edits = self.edits if self.painted is None else Edits.between(file, self.painted)
        except (ValueError, OSError) as error:  # The verdicts are worth saving all the same.
            if self.painted is not None:
                warnings.warn(
                    f"New edits of the mask are not saved, so save its layer. {error}", stacklevel=2
                )
            return self
        return replace(self, edits=edits, file_frame=file.frame)


def choices_in(settings: Settings) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in CHOICES}


def is_bridge_layer(layer: Layer) -> bool:
    """Whether this is a Shapes layer that shows a `Review`."""
    return isinstance(layer, Shapes) and REVIEW in layer.metadata


def bridge_layer_data(
    review: Review, threshold: float, origin: Origin | None = None, **options: Any
) -> tuple[Any, dict[str, Any], str]:
    """A bridge layer as napari's (data, keywords, type). `options` are keywords, and include ``scale``."""
    bridges = review.bridges[:MOST_DRAWN]
    keywords = {
        "name": "Bridges",
        "ndim": len(options["scale"]),
        "shape_type": "path",
        "opacity": 1,
        "blending": "translucent_no_depth",  # Or a filtered bridge would hide one that it crosses.
        "metadata": {KIND: "bridges", REVIEW: review, SAVED: review, ORIGIN: origin or Origin()},
        **looks(review, bridges, threshold),
        **options,
    }
    return list(map(vertices, bridges)), keywords, "shapes"


def vertices(bridge: Bridge) -> np.ndarray:
    """A bridge's curve with its plane in front: along t, z, y and x."""
    return np.hstack([np.full((len(bridge.curve), len(bridge.plane)), bridge.plane), bridge.curve])


def looks(review: Review, bridges: Sequence[Bridge], threshold: float) -> dict[str, Any]:
    """The colours and features of the shapes of some of a review's bridges."""
    drawn = Review({bridge: review[bridge] for bridge in bridges})
    colours = Colormap(list(CONFIDENCE_COLOURS)).map(drawn.confidences)
    for verdict, colour in VERDICT_COLOURS.items():
        colours[drawn.verdicts == verdict] = ColorValue(colour)
    cuts = np.array([bridge.kind == CUT for bridge in bridges], bool)
    for verdict, colour in CUT_COLOURS.items():
        colours[cuts & (drawn.verdicts == verdict)] = ColorValue(colour)
    colours[~drawn.shown(threshold), 3] = 0
    features = {
        "confidence": drawn.confidences,
        "verdict": pd.Categorical(drawn.verdicts, VERDICTS),
        "kept": drawn.kept(threshold),
        "kind": pd.Categorical([bridge.kind for bridge in bridges], KINDS),
        "length": np.array([bridge.length for bridge in bridges], float),
        "first_label": [bridge.labels[0] for bridge in bridges],
        "last_label": [bridge.labels[1] for bridge in bridges],
    }
    return {"features": pd.DataFrame(features)} | ({"edge_color": colours} if bridges else {})
