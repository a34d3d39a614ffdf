"""Puts field layers into a viewer, and updates them in place."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Layer

from ...common.placement import Placement, move_layer, overwrite
from ...common.private_api import same_extent
from ...common.tags import KIND, SOLVED, replace_layer, tagged
from .layer_data import BY_HEADING, FIELD_KINDS, LIMITS, WITH_SLIDER, LayerData
from .look import Look, Solved

DIMMED = 0.3  # opacity of the image under colours that would vanish on white
TONED_DOWN = 0.55  # that of a colour picture, whose own reds would pass for contours
STEADY = 0.15  # Contrast follows only larger changes than this share, so that it does not flicker.
USUAL = "scf_usual"  # metadata: the visibility and opacity last set here. The user's hold until they change.
PLACING = "scale", "translate", "units", "axis_labels", "affine"


class FieldLayers:
    """The field layers of one viewer, and the image that is dimmed under them."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._look = Look()
        self._dimmed: tuple[Layer, float, float] | None = None
        viewer.dims.events.point.connect(self._label_heading)

    def show(self, layers: list[LayerData], image: Layer | None, look: Look, preview: bool) -> None:
        """Make these the only field layers, over the image. A preview hides the others, which is quicker."""
        viewer, above, kept = self._viewer, image, []
        camera = viewer.scene.camera
        view = camera.center, camera.zoom
        held, self._look = look == replace(self._look, held=True), look
        for data in layers:
            if held:
                data[1]["metadata"].pop(LIMITS, None)
            above = place_layer(viewer, data, above, preview)
            kept.append(above)
        unwanted = [layer for layer in _field_layers(viewer) if layer not in kept]
        if preview:
            for layer in unwanted:
                layer.metadata[SOLVED] = layers[0][1]["metadata"][SOLVED]
                if layer.visible:
                    layer.visible = layer.metadata.setdefault(USUAL, {})["visible"] = False
            return
        if unwanted:
            with viewer.layers.batched_update():  # napari collects garbage after each removal, or batch.
                for layer in unwanted:
                    viewer.layers.remove(layer)
        camera.center, camera.zoom = view  # napari resets the view when a slider comes or goes.
        self._label_heading()
        painted = look.view in ("sums", "time")
        self._dim(image, DIMMED if not painted else TONED_DOWN if getattr(image, "rgb", False) else 1)

    def beside_stacks(self, placement: Placement, look: Look) -> Placement:
        """Give a view with a slider of its own all the axes of other layers, so that it shares none."""
        if look.view in ("headings", "time"):
            dims = self._viewer.dims
            for axis in range(-len(placement.scale) - 1, -self._others_ndim() - 1, -1):
                unit = dims.units[axis] if dims.units else "pixel"
                start, stop, step = dims.range[axis]
                # One slice as thick as the whole axis shows at every position of that slider.
                placement = placement.with_axis(
                    dims.axis_labels[axis], unit, stop - start + step, (start + stop) / 2
                )
        return placement

    def make_way(self) -> bool:
        """Remove the layers whose slider a newly added stack would share, and say if there were any."""
        ndim = self._others_ndim()
        sharing = [
            layer for kind in WITH_SLIDER for layer in tagged(self._viewer, kind) if layer.ndim <= ndim
        ]
        for layer in sharing:
            self._viewer.layers.remove(layer)
        return bool(sharing)

    def _others_ndim(self) -> int:
        others = (layer for layer in self._viewer.layers if layer.metadata.get(KIND) not in WITH_SLIDER)
        return max((layer.ndim for layer in others), default=2)

    def _label_heading(self) -> None:
        """Put the heading in the slider's label, since napari's own readout counts planes."""
        dims = self._viewer.dims
        for layer in tagged(self._viewer, BY_HEADING["completion"]):
            if layer.ndim <= dims.ndim:
                dims.set_axis_label(-layer.ndim, f"θ = {dims.point[-layer.ndim]:.4g}°")

    def _dim(self, image: Layer | None, most: float) -> None:
        if self._dimmed and self._dimmed[:2] != (image, most):
            self._dimmed[0].opacity, self._dimmed = self._dimmed[2], None
        if image is not None and most < 1 and not self._dimmed:
            self._dimmed, image.opacity = (image, most, image.opacity), min(image.opacity, most)


def place_layer(viewer: Viewer, layer_data: LayerData, above: Layer | None, preview: bool = False) -> Layer:
    """Update the top layer of this kind in place, or add one. Either way it ends up over `above`."""
    data, options, _ = layer_data
    floor = viewer.layers.index(above) + 1 if above in viewer.layers else 0
    layer = next(reversed(tagged(viewer, options["metadata"][KIND])), None)
    if layer is None or layer.ndim != len(options["scale"]):
        layer = Layer.create(*layer_data)
        layer.metadata[USUAL] = {"visible": layer.visible, "opacity": layer.opacity}
        replace_layer(viewer, layer, floor)
        return layer
    if viewer.layers.index(layer) < floor:
        viewer.layers.move(viewer.layers.index(layer), floor)
    move_layer(layer, {name: options[name] for name in PLACING})
    usual = layer.metadata.setdefault(USUAL, {})
    for name, default in ("visible", True), ("opacity", 1.0):
        if (value := options.get(name, default)) != usual.get(name):
            usual[name] = value
            setattr(layer, name, value)
    if LIMITS in options["metadata"]:
        _follow_contrast(layer, options["contrast_limits"])
    layer.metadata.update({key: value for key, value in options["metadata"].items() if key != LIMITS})
    _set_data(viewer, layer, data, preview)
    for name in "edge_width", "edge_color":
        if name in options and not np.array_equal(getattr(layer, name), options[name]):
            setattr(layer, name, options[name])
    return layer


def shown_result(viewer: Viewer) -> Solved | None:
    """The result behind the top field layer."""
    layers = _field_layers(viewer)
    return layers[-1].metadata.get(SOLVED) if layers else None


def blank_fields(viewer: Viewer) -> None:
    """Empty the field layers, whose result no longer holds."""
    for layer in _field_layers(viewer):
        if layer.metadata.pop(SOLVED, None) is None:
            continue
        if isinstance(layer, Image):
            layer.data = np.full_like(layer.data, min(layer.contrast_limits[0], layer.data.min()))
        else:
            viewer.layers.remove(layer)


def _field_layers(viewer: Viewer) -> list[Layer]:
    return [layer for layer in viewer.layers if layer.metadata.get(KIND) in FIELD_KINDS]


def _set_data(viewer: Viewer, layer: Layer, data: Any, preview: bool) -> None:
    same_shape = layer.data.shape == data.shape
    if preview and same_shape:
        overwrite(viewer, layer, data)
    elif preview or (same_shape and isinstance(layer, Image)):
        with same_extent(viewer, layer):  # Or the viewer would work out all its sliders again.
            layer.data = data
    else:
        layer.data = data


def _follow_contrast(layer: Image, limits: tuple[float, float]) -> None:
    """Set new limits, moved as far as the user had moved the last ones."""
    low, high = last = layer.metadata.get(LIMITS, layer.contrast_limits)
    span = limits[1] - limits[0]
    if not np.allclose(last, limits, rtol=0, atol=STEADY * span):
        shares = (np.array(layer.contrast_limits, float) - low) / (high - low)
        layer.contrast_limits_range = limits[0], limits[0] + span * max(2, shares[1])
        layer.contrast_limits = tuple(limits[0] + span * shares)
        layer.metadata[LIMITS] = limits
