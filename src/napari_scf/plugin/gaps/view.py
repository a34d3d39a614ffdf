"""Where bridges are on the screen, and moving the view to one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from napari import Viewer
from napari.layers import Layer

from ...contours.bridge import Bridge
from ..common.bridge_layer import vertices
from ..common.placement import current_plane, data_position

CONTEXT = 100  # px of the image that are shown around a bridge, besides twice its length


@dataclass(frozen=True)
class View:
    """The camera and the sliders."""

    centre: tuple[float, ...]
    zoom: float
    point: tuple[float, ...]

    @classmethod
    def of(cls, viewer: Viewer) -> "View":
        return cls(tuple(viewer.scene.camera.center), viewer.scene.camera.zoom, tuple(viewer.dims.point))

    def restore(self, viewer: Viewer) -> None:
        viewer.scene.camera.center, viewer.scene.camera.zoom = self.centre, self.zoom
        if len(self.point) == viewer.dims.ndim:
            viewer.dims.point = self.point


def look_at(viewer: Viewer, layer: Layer, bridge: Bridge) -> None:
    """Centre a bridge, in its plane. The user's zoom is kept if it shows the bridge well."""
    camera, curve = viewer.scene.camera, vertices(bridge)
    centre = _world_position(viewer, layer, (curve.min(axis=0) + curve.max(axis=0)) / 2)
    for axis, position in enumerate(centre[:-2], viewer.dims.ndim - layer.ndim):
        start, _, step = viewer.dims.range[axis]
        viewer.dims.set_current_step(axis, round((position - start) / step))
    in_view = min(viewer.canvas.viewbox_size(viewer.layers)) * screen_pixel(viewer, layer)
    wanted = CONTEXT + 2 * bridge.length
    if not 1.5 * bridge.length < in_view < 2 * wanted:
        camera.zoom *= in_view / wanted
    camera.center = tuple(np.r_[viewer.dims.point[: -layer.ndim], centre][list(viewer.dims.displayed)])


def screen_pixel(viewer: Viewer, layer: Layer) -> float:
    """The size of a pixel of the screen, in the layer's pixels along their shorter side."""
    corner = _world_position(viewer, layer, np.zeros(layer.ndim))
    sides = [_world_position(viewer, layer, step) - corner for step in np.eye(layer.ndim)[-2:]]
    return float(1 / (viewer.scene.camera.zoom * np.linalg.norm(sides, axis=1).min()))


def in_sight(viewer: Viewer, layer: Layer, bridges: Sequence[Bridge]) -> np.ndarray:
    """Which bridges are in the current plane, and in or near the view."""
    centre = np.array(viewer.dims.point)
    centre[list(viewer.dims.displayed)] = viewer.scene.camera.center[-viewer.dims.ndisplay :]
    radius = np.hypot(*viewer.canvas.viewbox_size(viewer.layers)) / 2 * screen_pixel(viewer, layer)
    offsets = (
        np.reshape([one.curve[0] for one in bridges], (-1, 2)) - data_position(viewer, layer, centre)[-2:]
    )
    plane = current_plane(viewer, layer)
    reaches = [radius + one.length if one.plane == plane else -1 for one in bridges]
    return np.linalg.norm(offsets, axis=1) <= reaches


def nearest_bridge(bridges: Sequence[Bridge], position: np.ndarray, reach: float) -> Bridge | None:
    """The bridge nearest to a (row, col), if its edge is within `reach`."""
    if not bridges:
        return None
    owners = np.repeat(np.arange(len(bridges)), [len(bridge.curve) - 1 for bridge in bridges])
    offsets = position - np.concatenate([bridge.curve[:-1] for bridge in bridges])
    steps = position - np.concatenate([bridge.curve[1:] for bridge in bridges]) - offsets
    along = np.clip(-(offsets * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-12), 0, 1)
    distances = np.linalg.norm(offsets + along[:, None] * steps, axis=1)
    nearest = bridges[owners[distances.argmin()]]
    return nearest if distances.min() <= reach + nearest.width / 2 else None


def _world_position(viewer: Viewer, layer: Layer, position: np.ndarray) -> np.ndarray:
    """The inverse of `data_position`, which is affine."""
    origin, *steps = (data_position(viewer, layer, world) for world in np.eye(layer.ndim + 1, layer.ndim, -1))
    return np.linalg.solve(np.transpose(steps - origin), position - origin)
