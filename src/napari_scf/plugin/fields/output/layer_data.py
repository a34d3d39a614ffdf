"""Fields as the data and keywords of napari layers. Nothing here touches a viewer."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.utils import Colormap

from ....core.fields import FIELD_NAMES
from ....solvers.grouping import group
from ...common.placement import Placement
from ...common.tags import KIND, SOLVED
from .look import Look, Solved
from .rendering import arrow_field, hue_picture, orientation_colours, scaled

LayerData = tuple[Any, dict[str, Any], str]

GROUP = 3
LIMITS = "scf_limits"  # metadata: the contrast limits last chosen here, to tell the user's changes by
BY_HEADING = {channel: f"{channel} by heading" for channel in FIELD_NAMES}
WITH_SLIDER = (*BY_HEADING.values(), "walks over time")
FIELD_KINDS = (*FIELD_NAMES, *WITH_SLIDER, "orientation hue", "orientation arrows")
ADDITIVE = {
    "source": Colormap([[0, 0, 0], [0.05, 0.4, 1]], name="scf source"),
    "sink": Colormap([[0, 0, 0], [0.7, 0.05, 0.7]], name="scf sink"),
    "completion": Colormap([[0, 0, 0], [1, 0.85, 0.1]], name="scf completion"),
}
# Light added to a white page is invisible, so what is shown first is painted over the image instead.
PAINT = Colormap([[1, 0.1, 0, 0], [1, 0.25, 0, 0.8], [1, 0.8, 0, 1]], name="scf contour")
PAINTED = {"colormap": PAINT, "blending": "translucent_no_depth"}


def field_layer_data(
    solved: Solved, look: Look | None = None, placement: Placement | None = None
) -> list[LayerData]:
    """The layers that show a result, from the bottom up. `placement` may add axes to the result's own."""
    fields, look, placement = solved.fields, look or Look(), placement or solved.placement
    if look.grouped:
        fields, placement = group(fields, GROUP), _coarser(placement, GROUP)
    chosen = getattr(fields, look.channel)
    if look.view == "headings":
        axis = placement.with_axis("θ (°)", "degree", 360 / len(chosen))
        layers = [_channel(BY_HEADING[name], name, getattr(fields, name), axis, look) for name in FIELD_NAMES]
    elif look.view == "hue":
        pixels = placement.patch(hue_picture(chosen, look.channel, look.log))
        options = {"rgb": True, "blending": "translucent_no_depth", **placement.patch_options()}
        layers = [(pixels, _named("orientation hue") | options, "image")]
    elif look.view == "arrows":
        arrows, angles, cell = arrow_field(chosen, look.channel, look.log)
        layers = [_arrows(arrows, angles, cell, placement)] if len(arrows) else []  # See `Arrows.draw`.
    else:
        layers = [_channel(name, name, getattr(fields, name).sum(0), placement, look) for name in FIELD_NAMES]
        layers[-1][1].update(PAINTED)
    for _, options, _ in layers:
        options["metadata"][SOLVED] = solved
    return layers


def movie_layer_data(density: np.ndarray, solved: Solved, look: Look, placement: Placement) -> LayerData:
    """The (t, y, x) density of the walks, as a layer to play. It is scaled in place."""
    # Each frame is scaled to its own peak, or the walks would fade from sight as they spread.
    density /= np.maximum(density.max(axis=(1, 2), keepdims=True), np.finfo(np.float32).tiny)
    axis = placement.with_axis("time", "dimensionless", 1)
    data, options, kind = _channel("walks over time", "source", density, axis, look)
    options["metadata"][SOLVED] = solved
    return data, options | PAINTED, kind


def stack_layer_data(solved: Solved) -> LayerData:
    """The completion in all the planes of a stack. The dock, which shows one plane, leaves it alone."""
    sums = solved.fields.completion.sum(axis=-3)
    data, options, kind = _channel("completion in the stack", "completion", sums, solved.placement, Look())
    options["metadata"][SOLVED] = solved
    return data, options | PAINTED, kind


def _named(kind: str) -> dict[str, Any]:
    return {"name": kind[0].upper() + kind[1:], "metadata": {KIND: kind}}


def _channel(kind: str, channel: str, field: np.ndarray, placement: Placement, look: Look) -> LayerData:
    values, limits = scaled(np.asarray(field), channel, look.log)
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


def _arrows(arrows: np.ndarray, angles: np.ndarray, cell: int, placement: Placement) -> LayerData:
    vectors = np.zeros((len(arrows), 2, len(placement.scale)))
    vectors[:, 0], vectors[:, 1, -2:] = placement.to_layer(arrows[:, 0]), arrows[:, 1]
    options = _named("orientation arrows") | placement.layer_options()
    options |= {"ndim": vectors.shape[2], "vector_style": "arrow", "edge_width": cell / 14, "opacity": 1}
    return vectors, options | {"edge_color": orientation_colours(angles)}, "vectors"


def _coarser(placement: Placement, size: int) -> Placement:
    """Where the cells lie that each group `size` × `size` pixels."""
    corner = np.array(placement.translate[-2:]) + placement.scale[-2:] * (
        np.add(placement.origin, (size - 1) / 2)
    )
    return replace(
        placement,
        origin=(0, 0),
        scale=(*placement.scale[:-2], *(size * step for step in placement.scale[-2:])),
        translate=(*placement.translate[:-2], *corner.tolist()),
    )
