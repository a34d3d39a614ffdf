"""Fields as the data and keywords of napari layers. Nothing here touches a viewer."""

from typing import Any

import numpy as np
from napari.utils import Colormap

from ....core.fields import FIELD_NAMES
from ....solvers.grouping import group
from ...common.placement import Placement
from ...common.tags import KIND, SOLVED
from .look import Look, Solved
from .rendering import arrow_field, curve_strokes, hue_picture, scaled

LayerData = tuple[Any, dict[str, Any], str]

GROUP = 3
LIKELY = 0.5  # the confidence from which a curve is drawn
UNDER_CURVES = 0.5  # opacity of a completion, so that the colours of its curves stand out
STROKES_ACROSS = 220  # widths of a curve's stroke that span the picture
HEADINGS_OF_A_CONTOUR = 3  # the planes of θ over which its completion is spread
LIMITS = "scf_limits"  # metadata: the contrast limits last chosen here, to tell the user's changes by
BY_HEADING = {channel: f"{channel} by heading" for channel in FIELD_NAMES}
WITH_SLIDER = (*BY_HEADING.values(), "walks over time")
FIELD_KINDS = (
    *FIELD_NAMES,
    *WITH_SLIDER,
    "orientation hue",
    "orientation arrows",
    "visible contours",
    "completed curves",
)
ADDITIVE = {
    "source": Colormap([[0, 0, 0], [0.05, 0.4, 1]], name="scf source"),
    "sink": Colormap([[0, 0, 0], [0.7, 0.05, 0.7]], name="scf sink"),
    "completion": Colormap([[0, 0, 0], [1, 0.85, 0.1]], name="scf completion"),
}
# Light added to a white page is invisible, so what is shown first is painted over the image instead.
PAINT = Colormap([[1, 0.1, 0, 0], [1, 0.25, 0, 0.8], [1, 0.8, 0, 1]], name="scf contour")
PAINTED = {"colormap": PAINT, "blending": "translucent_no_depth", "interpolation2d": "linear"}
SEEN = {
    "colormap": Colormap([[0, 0, 0, 0], [0, 0.9, 0.6, 1]], name="scf visible"),
    "contrast_limits": (0, 1),
    "blending": "translucent_no_depth",
    "opacity": 0.7,
    "rgb": False,
}


def field_layer_data(
    solved: Solved, look: Look | None = None, placement: Placement | None = None
) -> list[LayerData]:
    """The layers that show a result, from the bottom up. `placement` may add axes to the result's own."""
    fields, look, placement = solved.fields, look or Look(), placement or solved.placement
    if look.grouped:
        fields, placement = group(fields, GROUP), placement.coarser(GROUP)
    tops = {"completion": 1.0} if solved.absolute and not look.grouped else {}
    chosen, top = getattr(fields, look.channel), tops.get(look.channel)
    if look.view == "hue":
        pixels = placement.patch(hue_picture(chosen, look.channel, look.log, top))
        options = {"rgb": True, "blending": "translucent_no_depth", **placement.patch_options()}
        layers = [(pixels, _named("orientation hue") | options, "image")]
    elif look.view == "arrows":
        layers = _vectors("orientation arrows", *arrow_field(chosen, look.channel, look.log, top), placement)
    else:
        sums, layers = look.view == "sums", []
        place = placement if sums else placement.with_axis("θ (°)", "degree", 360 / len(chosen))
        for name in FIELD_NAMES:
            kind, values = name if sums else BY_HEADING[name], getattr(fields, name)
            top = tops.get(name) and (1 if sums else 1 / HEADINGS_OF_A_CONTOUR)
            layers.append(_channel(kind, name, values.sum(0) if sums else values, place, look, top))
            layers[-1][1]["visible"] = name == "completion" or not solved.crowded
        if sums:
            layers[-1][1].update(_painted(solved))
        if sums and solved.completion:
            visible = place.patch(solved.completion.visible.astype(np.uint8))
            layers.append((visible, _named("visible contours") | place.patch_options() | SEEN, "image"))
            layers += _curves(solved)
    return _of(solved, layers)


def preview_layer_data(solved: Solved, look: Look) -> list[LayerData]:
    """The few layers that follow a dragged keypoint, since each one takes time to draw."""
    completion = solved.fields.completion.sum(0)
    if not (solved.crowded or completion.any()):
        return field_layer_data(solved, look)
    top = 1.0 if solved.absolute else None
    data, options, kind = _channel("completion", "completion", completion, solved.placement, look, top)
    return _of(solved, [(data, options | PAINTED, kind)])


def movie_layer_data(density: np.ndarray, solved: Solved, look: Look, placement: Placement) -> LayerData:
    """The (t, y, x) density of the walks, as a layer to play. It is scaled in place."""
    # Each frame is scaled to its own peak, or the walks would fade from sight as they spread.
    density /= np.maximum(density.max(axis=(1, 2), keepdims=True), np.finfo(np.float32).tiny)
    axis = placement.with_axis("time", "dimensionless", 1)
    data, options, kind = _channel("walks over time", "source", density, axis, look)
    return _of(solved, [(data, options | PAINTED, kind)])[0]


def stack_layer_data(solved: Solved) -> LayerData:
    """The completion in all the planes of a stack. The dock, which shows one plane, leaves it alone."""
    sums, top = solved.fields.completion.sum(axis=-3), 1.0 if solved.absolute else None
    data, options, kind = _channel(
        "completion in the stack", "completion", sums, solved.placement, Look(), top
    )
    return _of(solved, [(data, options | PAINTED, kind)])[0]


def _of(solved: Solved, layers: list[LayerData]) -> list[LayerData]:
    for _, options, _ in layers:
        options["metadata"][SOLVED] = solved
    return layers


def _painted(solved: Solved) -> dict[str, Any]:
    return PAINTED | {"opacity": UNDER_CURVES if solved.completion else 1.0}


def _named(kind: str) -> dict[str, Any]:
    return {"name": kind[0].upper() + kind[1:], "metadata": {KIND: kind}}


def _channel(
    kind: str, channel: str, field: np.ndarray, placement: Placement, look: Look, top: float | None = None
) -> LayerData:
    values, limits = scaled(np.asarray(field), channel, look.log, top)
    options = _named(kind) | placement.patch_options()
    options |= {
        "colormap": ADDITIVE[channel],
        "blending": "additive",
        "contrast_limits": limits,
        "rgb": False,
    }
    options["metadata"][LIMITS] = limits
    between = (1,) * (len(placement.scale) - values.ndim)
    return values.reshape(*values.shape[:-2], *between, *values.shape[-2:]), options, "image"


def _curves(solved: Solved) -> list[LayerData]:
    """The likely curves of a completion, in the colours and dashes of `plot`."""
    curves = solved.completion.curves if solved.completion else []
    width = max(solved.placement.shape) / STROKES_ACROSS
    strokes = curve_strokes([curve for curve in curves if curve.confidence >= LIKELY], width)
    return _vectors("completed curves", *strokes, width, solved.placement, "line")


def _vectors(
    kind: str,
    steps: np.ndarray,
    colours: np.ndarray,
    width: float,
    placement: Placement,
    style: str = "arrow",
) -> list[LayerData]:
    """A layer of (n, 2, 2) starts and steps, or none if there are none: see `Arrows.draw`."""
    vectors = np.zeros((len(steps), 2, len(placement.scale)))
    vectors[:, 0], vectors[:, 1, -2:] = placement.to_layer(steps[:, 0]), steps[:, 1]
    options = _named(kind) | placement.layer_options() | {"ndim": vectors.shape[2], "vector_style": style}
    options |= {"edge_width": width, "edge_color": colours, "opacity": 1, "blending": "translucent_no_depth"}
    return [(vectors, options, "vectors")] * bool(len(steps))
