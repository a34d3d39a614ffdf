"""Where bridges are on the screen, in slices and in 3D, and moving the view to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from napari import Viewer
from napari.layers import Layer
from skimage.measure import points_in_poly

from ...contours.bridge import Bridge
from ..common.bridge_layer import vertices
from ..common.placement import data_position

CONTEXT = 100  # px of the image that are shown around a bridge, besides twice its length
DEPTH = 12  # px in front of a bridge and behind it that are left when the rest is clipped away


@dataclass(frozen=True)
class Pose:
    """The camera and the sliders."""

    centre: tuple[float, ...]
    zoom: float
    angles: tuple[float, ...]
    point: tuple[float, ...]
    displayed: tuple[int, ...]

    @classmethod
    def of(cls, viewer: Viewer) -> "Pose":
        camera, dims = viewer.scene.camera, viewer.dims
        return cls(tuple(camera.center), camera.zoom, tuple(camera.angles), tuple(dims.point), dims.displayed)

    def restore(self, viewer: Viewer) -> None:
        camera = viewer.scene.camera
        if (len(self.point), self.displayed) == (viewer.dims.ndim, viewer.dims.displayed):
            camera.center, camera.zoom, camera.angles = self.centre, self.zoom, self.angles
            viewer.dims.point = self.point
        else:
            viewer.reset_view()


@dataclass(frozen=True)
class ClipBox:
    """The part of the world that is left of a volume when the rest is clipped away."""

    low: np.ndarray
    high: np.ndarray

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=1))

    def planes(self, displayed: Sequence[int]) -> list[dict[str, np.ndarray]]:
        """Its six faces, as napari's clipping planes."""
        sides = (self.low[list(displayed)], np.eye(3)), (self.high[list(displayed)], -np.eye(3))
        return [{"position": at, "normal": normal} for at, normals in sides for normal in normals]


class BridgeView:
    """A bridge layer as the viewer shows it at this moment.

    Points are a bridge's `vertices`, along t, z, y and x. `order` is where the layer has those axes.
    """

    def __init__(self, viewer: Viewer, layer: Layer, order: Sequence[int]) -> None:
        self._viewer, self._camera, self._order = viewer, viewer.scene.camera, list(order)
        self._skipped = viewer.dims.ndim - layer.ndim  # leading axes of the viewer that the layer lacks
        corners = np.eye(layer.ndim + 1, layer.ndim, -1)
        self._origin, *steps = (data_position(viewer, layer, corner) for corner in corners)
        self._from_world = steps - self._origin
        self._to_world = np.linalg.inv(self._from_world)
        self._sliders = data_position(viewer, layer, viewer.dims.point)
        self._sides = np.linalg.norm(self._to_world, axis=1)[self._order]  # of a pixel
        self.here = self._sliders[self._order]
        self.in_3d = viewer.dims.ndisplay == 3
        # The axes that the sliders move along.
        self.sliced = np.array([axis + self._skipped not in viewer.dims.displayed for axis in order])

    @property
    def screen_pixel(self) -> float:
        """The size of a pixel of the screen, in the layer's pixels along their shorter side."""
        return float(1 / (self._camera.zoom * self._sides[-2:].min()))

    def to_layer(self, points: np.ndarray) -> np.ndarray:
        """The layer's coordinates. Along an axis of channels, they are where its slider stands."""
        coordinates = np.full((*points.shape[:-1], len(self._sliders)), self._sliders.round())
        coordinates[..., self._order] = points
        return coordinates

    def strokes(self, paths: Sequence[np.ndarray]) -> np.ndarray:
        """The data of a Vectors layer that draws these paths."""
        parts = (np.stack([path[:-1], path[1:]], axis=1) for path in paths)
        ends = self.to_layer(np.concatenate([np.empty((0, 2, len(self._order))), *parts]))
        ends[:, 1] -= ends[:, 0]
        return ends

    def from_world(self, position: Sequence[float]) -> np.ndarray:
        return (np.array(position)[self._skipped :] @ self._from_world + self._origin)[self._order]

    def to_world(self, points: np.ndarray) -> np.ndarray:
        """Coordinates along all of the viewer's axes."""
        leading = np.tile(self._viewer.dims.point[: self._skipped], (*points.shape[:-1], 1))
        return np.concatenate([leading, (self.to_layer(points) - self._origin) @ self._to_world], axis=-1)

    def on_screen(self, points: np.ndarray) -> np.ndarray:
        """Screen pixels, along two axes of the screen, from the middle of the canvas."""
        displayed = list(self._viewer.dims.displayed)
        offsets = self.to_world(points)[..., displayed] - self._camera.center[-len(displayed) :]
        if self.in_3d:
            up = self._camera.up_direction
            offsets = offsets @ np.transpose([up, np.cross(up, self._camera.view_direction)])
        return offsets * self._camera.zoom

    def in_slice(self, bridge: Bridge) -> bool:
        """Whether the sliders stand where some of a bridge is."""
        points, slack = vertices(bridge)[:, self.sliced], 0.5 + self._radii(bridge)[self.sliced]
        here = self.here[self.sliced]
        return bool(((points.min(axis=0) - slack <= here) & (here <= points.max(axis=0) + slack)).all())

    def in_sight(self, bridges: Sequence[Bridge]) -> list[Bridge]:
        """The bridges that are in the slice, and in or near the view."""
        starts = np.reshape([(*one.plane, *one.curve[0]) for one in bridges], (-1, len(self._order)))
        reach = np.hypot(*self._viewer.canvas.viewbox_size(self._viewer.layers)) / 2
        reaches = reach + np.array([one.length for one in bridges]) / self.screen_pixel
        near = np.linalg.norm(self.on_screen(starts), axis=1) <= reaches
        return list(filter(self.in_slice, compress(bridges, near)))

    def cuts(self, bridge: Bridge) -> bool:
        """Whether the view is a slice of the volume that a bridge lies in."""
        return bridge.curve.shape[1] == 3 and bool(self.sliced[-3:].any())

    def path(self, bridge: Bridge) -> np.ndarray:
        """The points to draw. Shapes shows only what lies flat in a slice, so there it is the shadow."""
        points = vertices(bridge)
        if self.cuts(bridge):
            points[:, self.sliced] = np.round(self.here[self.sliced])
            if np.ptp(points, axis=0).max() < 1:  # It is seen end-on.
                points = points.mean(axis=0) + np.outer([-0.5, 0.5], ~self.sliced)
        return points

    def nearest(self, bridges: Sequence[Bridge], point: np.ndarray, reach: float) -> Bridge | None:
        """The bridge nearest to a point on the screen, if its edge is within `reach` screen pixels."""
        if not bridges:
            return None
        owners = np.repeat(np.arange(len(bridges)), [len(bridge.curve) for bridge in bridges])
        offsets = self.on_screen(np.concatenate(list(map(vertices, bridges)))) - self.on_screen(point)
        steps = np.diff(offsets, axis=0, append=0) * (np.diff(owners, append=-1) == 0)[:, None]
        along = np.clip(-(offsets * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-12), 0, 1)
        distances = np.linalg.norm(offsets + along[:, None] * steps, axis=1)
        nearest = bridges[owners[distances.argmin()]]
        return nearest if distances.min() <= reach + nearest.width / 2 / self.screen_pixel else None

    def inside(self, bridges: Sequence[Bridge], outline: np.ndarray) -> list[Bridge]:
        """The bridges whose middle lies within an outline on the screen."""
        middles = np.reshape(list(map(middle, bridges)), (-1, len(self._order)))
        return list(compress(bridges, points_in_poly(self.on_screen(middles), self.on_screen(outline))))

    def ray(self, point: np.ndarray) -> np.ndarray:
        """The points under the mouse from front to back, half a pixel apart. In a slice there is one."""
        if not self.in_3d:
            return point[None]
        onward = np.zeros(self._viewer.dims.ndim)
        onward[list(self._viewer.dims.displayed)] = self._camera.view_direction
        step = (onward[self._skipped :] @ self._from_world)[self._order]
        reach = np.linalg.norm(np.ptp(self._viewer.layers.extent.world, axis=0))
        reach += np.linalg.norm(self.to_world(point) - self._viewer.dims.point)
        return point + np.outer(np.arange(-reach, reach, 0.5 / np.abs(step).max()), step)

    def box_around(self, bridge: Bridge) -> ClipBox:
        """What is shown of a volume around a bridge."""
        points = self.to_world(vertices(bridge))
        margin = (DEPTH + bridge.length / 2 + bridge.width) / (self._camera.zoom * self.screen_pixel)
        return ClipBox(points.min(axis=0) - margin, points.max(axis=0) + margin)

    def look_at(self, bridge: Bridge) -> None:
        """Centre a bridge. The user's zoom and angle are kept if they show it well."""
        camera, dims = self._camera, self._viewer.dims
        points, displayed = self.to_world(vertices(bridge)), list(dims.displayed)
        centre = self.to_world(middle(bridge))
        for axis in range(self._skipped, dims.ndim):
            if axis not in displayed[-2:]:
                start, _, step = dims.range[axis]
                dims.set_current_step(axis, round((centre[axis] - start) / step))
        if self.in_3d:
            chord, onward = (points[-1] - points[0])[displayed], np.array(camera.view_direction)
            if abs(chord @ onward) > 0.7 * np.linalg.norm(chord):  # It is seen within 45° of end-on.
                camera.set_view_direction(np.cross(chord, np.cross(camera.up_direction, onward)), -onward)
        in_view = min(self._viewer.canvas.viewbox_size(self._viewer.layers)) * self.screen_pixel
        wanted = (3 * DEPTH if self.in_3d else CONTEXT) + 2 * (bridge.length + bridge.width)
        if not 1.5 * bridge.length < in_view < 2 * wanted:
            camera.zoom *= in_view / wanted
        camera.center = tuple(centre[displayed])

    def _radii(self, bridge: Bridge) -> np.ndarray:
        """Half a bridge's width, in pixels along each axis."""
        sides = self._sides[len(bridge.plane) :]
        return np.r_[np.zeros(len(bridge.plane)), bridge.width / 2 * sides.min() / sides]


def middle(bridge: Bridge) -> np.ndarray:
    """The point half way along a bridge's vertices."""
    count = len(bridge.curve)
    return vertices(bridge)[(count - 1) // 2 : count // 2 + 1].mean(axis=0)
