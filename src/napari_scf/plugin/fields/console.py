"""`show`: a script's result in the viewer."""

from dataclasses import replace
from typing import Any

import napari
from napari.layers import Image, Labels, Layer

from ...contours.complete import Completion
from ...core.fields import Fields
from ...core.keypoints import Keypoints
from ...io.settings import Settings
from ..common.app import PLUGIN, open_dock, require_screen
from ..common.placement import Placement, bring_into_view, current_plane
from ..common.workspace import canvas_layer_data
from .output import Solved, place_layer
from .output.layer_data import stack_layer_data


def show(
    fields: Fields | Completion | None = None,
    keypoints: Keypoints | None = None,
    image: Any = None,
    *,
    viewer: napari.Viewer | None = None,
    block: bool | None = None,
) -> None:
    """Show a completion, or fields, keypoints or both, in napari, with the dock.

    Parameters
    ----------
    fields : Completion or Fields, optional
        A completion brings its keypoints and its image. The dock takes on the settings of either.
    keypoints : Keypoints, optional
        They can be edited, and the dock then solves them again. Without `fields` it does so at once.
    image : array or napari layer, optional
        What to show them over. By default, the dock's image if it has their size.
    viewer : napari.Viewer, optional
        By default the current one, or else a new one.
    block : bool, optional
        Whether to wait until the window is closed. By default, only if it is new.
    """
    completion = fields if isinstance(fields, Completion) else None
    if completion:
        fields, keypoints = completion.fields, completion.keypoints
        image = completion.image if image is None else image
    elif isinstance(fields, Keypoints) and keypoints is None:
        fields, keypoints = None, fields
    if not isinstance(fields, Fields | None) or not isinstance(keypoints, Keypoints | None):
        raise ValueError("show takes a Completion, or Fields, then Keypoints, then an image.")
    layer = image if isinstance(image, Image | Labels | None) else Image(image, name="Image")
    shape = None if fields is None else fields.source.shape[:-3] + fields.source.shape[-2:]
    if layer is not None and shape and not _fits(layer, shape):
        raise ValueError(
            f"image has the shape {layer.level_shapes[0].tolist()}, but the fields cover {shape}."
        )

    existing = viewer or napari.current_viewer()
    if existing is None:
        require_screen()
    dock = open_dock(existing or napari.Viewer(title=PLUGIN))
    workspace = dock.workspace
    if layer is None:
        layer = workspace.image
        if shape and (layer is None or not _fits(layer, shape)):
            layer = Layer.create(*canvas_layer_data(shape, "Canvas"))
    if layer is not None and layer not in dock.viewer.layers:
        dock.viewer.add_layer(layer)
        bring_into_view(dock.viewer, layer)
    workspace.choose(layer, None)
    placement = None if layer is None else Placement.of(layer, current_plane(dock.viewer, layer))
    if keypoints is not None:
        dock.keypoints.add(keypoints, placement)
    if fields and placement:
        if completion:
            workspace.change(variant="picture", kind=completion.kind)
        else:
            workspace.settings = _settings_of(fields, workspace.settings)
        solved = Solved.of(completion, placement) if completion else Solved(fields, placement)
        if fields.source.ndim == 3:
            dock.live.present(solved, "These fields come from a script.")
        else:
            place_layer(dock.viewer, stack_layer_data(replace(solved, placement=Placement.of(layer))), layer)
    if existing is None if block is None else block:
        napari.run()


def _fits(layer: Image | Labels, shape: tuple[int, ...]) -> bool:
    return tuple(layer.level_shapes[0][-len(shape) :]) == shape


def _settings_of(fields: Fields, settings: Settings) -> Settings:
    if fields.method != settings.method:
        settings = settings.with_method(fields.method)
    orientations = len(fields.angles) if len(fields.angles) > 1 else settings.orientations
    variant = "plain" if settings.variant == "picture" else settings.variant
    return replace(settings, variant=variant, sigma2=fields.sigma2, tau=fields.tau, orientations=orientations)
