"""Where a plane of pixels lies in the viewer: its transform, the current plane, the visible region."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from napari.utils.transforms import Affine
from numpy.typing import ArrayLike
from pint import get_application_registry
from scipy.linalg import block_diag

from ...io.frame import NO_UNIT, Frame

LARGEST_SIDE = 4096  # Of a plane with more pixels than a square of this side, only the view is read.
_UNITS = get_application_registry()


@dataclass(frozen=True)
class Placement(Frame):
    """A rectangle of one plane of a layer, in full-resolution pixels. It holds no layer, so a job may use it.

    It is the layer's `Frame` with a `shape`. Its `affine` includes the layer's rotation and shear.
    """

    shape: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, layer: Layer, plane: Sequence[int] | None = None) -> "Placement":
        """A whole plane of a layer, by default the first. The shape is (0, 0) if it holds no pixels."""
        skew, rotate, shear = np.eye(layer.ndim + 1), layer.rotate, layer.shear
        if shear.any() or not np.array_equal(rotate, skew[1:, 1:]):
            skew[:-1, :-1] = Affine(rotate=rotate, shear=shear, ndim=layer.ndim).linear_matrix
            skew[:-1, -1] = layer.translate - skew[:-1, :-1] @ layer.translate
        rows, cols = layer.level_shapes[0][-2:] if hasattr(layer, "level_shapes") else (0, 0)
        affine = layer.affine.affine_matrix @ skew
        return cls(
            layer.scale,
            layer.translate,
            list(map(_unit_name, layer.units)),
            layer.axis_labels,
            None if np.array_equal(affine, np.eye(len(affine))) else affine,
            plane=(0,) * (layer.ndim - 2) if plane is None else plane,
            shape=(int(rows), int(cols)),
        )

    @classmethod
    def from_frame(cls, frame: Frame, ndim: int, shape: tuple[int, int] = (0, 0)) -> "Placement":
        """For a layer of `ndim` axes. A script's frame may have more or fewer, and unknown units."""
        if len(frame.scale) != ndim:
            frame = frame.last_axes(ndim)
        units = [unit if unit in _UNITS else NO_UNIT for unit in frame.units]
        return replace(cls(**vars(frame)), units=units, plane=frame.plane or (0,) * (ndim - 2), shape=shape)

    def frame(self, name: str = "") -> Frame:
        """What a file holds of it."""
        return replace(Frame(*(getattr(self, part.name) for part in fields(Frame))), name=name)

    @classmethod
    def in_view(cls, viewer: Viewer, layer: Layer) -> "Placement":
        """The current plane of an Image or Labels layer: if it is huge or multiscale, the visible part."""
        whole = cls.of(layer, current_plane(viewer, layer))
        if not is_huge(layer):
            return whole
        height, width = viewer.canvas.viewbox_size(viewer.layers)
        screen = [(0, 0), (0, width), (height, 0), (height, width)]
        corners = np.array([data_position(viewer, layer, viewer.canvas_to_world(at))[-2:] for at in screen])
        top, left = np.clip(np.floor(corners.min(0) + 0.5), 0, whole.shape).astype(int).tolist()
        bottom, right = np.clip(np.ceil(corners.max(0) + 0.5), 0, whole.shape).astype(int).tolist()
        rows, cols = bottom - top, right - left
        if rows * cols == 0:
            raise ValueError(f"{layer.name} is out of view. Move to the part that you want.")
        if rows * cols > LARGEST_SIDE**2:
            raise ValueError(
                f"The view holds {rows:,} × {cols:,} pixels of {layer.name}. "
                f"Zoom in to {LARGEST_SIDE:,} × {LARGEST_SIDE:,} or fewer."
            )
        return replace(whole, shape=(rows, cols), origin=(top, left))

    def around(self, positions: np.ndarray) -> "Placement":
        """A rectangle with room for the contours between these positions. Small moves leave it alone."""
        low, high = (positions.min(0), positions.max(0)) if len(positions) else np.zeros((2, 2))
        margin = 2 ** np.ceil(np.log2(max((high - low).max() / 4, 32)))
        top, left = map(int, (low // margin - 1) * margin)
        bottom, right = map(int, (high // margin + 2) * margin)
        return replace(self, shape=(bottom - top, right - left), origin=(top, left))

    def in_every_plane(self, array: Any) -> list["Placement"]:
        """The same rectangle in each plane of the layer's array."""
        return [replace(self, plane=plane) for plane in np.ndindex(array.shape[: len(self.plane)])]

    @property
    def index(self) -> tuple[int | slice, ...]:
        """Selects the rectangle from the layer's `full_resolution` array."""
        spans = (slice(start, start + size) for start, size in zip(self.origin, self.shape, strict=True))
        return *self.plane, *spans

    def coarser(self, size: int) -> "Placement":
        """The same rectangle in cells of `size` × `size` pixels."""
        corner = self.translate[-2:] + self.scale[-2:] * np.add(self.origin, (size - 1) / 2)
        return replace(
            self,
            shape=(math.ceil(self.shape[0] / size), math.ceil(self.shape[1] / size)),
            origin=(0, 0),
            scale=(*self.scale[:-2], *(size * step for step in self.scale[-2:])),
            translate=(*self.translate[:-2], *corner),
        )

    def with_axis(self, label: str, unit: Any, step: float, start: float = 0) -> "Placement":
        """The same rectangle, in the first plane along a new first axis."""
        return replace(
            self,
            plane=(0, *self.plane),
            scale=(step, *self.scale),
            translate=(start, *self.translate),
            units=(str(unit), *self.units),
            axis_labels=(label, *self.axis_labels),
            affine=self.affine and block_diag(1, self.affine),
        )

    def read(self, array: Any) -> np.ndarray:
        """The rectangle's pixels. This may load them from disk, so call it in a job."""
        return np.asarray(array[self.index])

    def to_layer(self, positions: ArrayLike) -> np.ndarray:
        """The layer's data coordinates of (row, col) positions in the rectangle."""
        positions = np.add(positions, self.origin, dtype=float)
        planes = np.broadcast_to(self.plane, (*positions.shape[:-1], len(self.plane)))
        return np.concatenate([planes, positions], axis=-1)

    def from_layer(self, layer: Layer, coordinates: np.ndarray) -> np.ndarray:
        """The (row, col) positions in the rectangle of (n, ndim) data coordinates of any layer."""
        matrix = self.matrix_from(layer)[-3:, -3:]
        return coordinates[:, -2:] @ matrix[:2, :2].T + matrix[:2, 2] - self.origin

    def holds(self, layer: Layer, coordinates: np.ndarray) -> np.ndarray:
        """Which of a layer's data coordinates lie in this plane. Those of a 2D layer lie in all."""
        matrix = self.matrix_from(layer)
        shared = len(matrix) - 3
        planes = coordinates[:, -shared - 2 :] @ matrix[:shared, :-1].T + matrix[:shared, -1]
        return (np.round(planes) == self.plane[len(self.plane) - shared :]).all(axis=1)

    def matrix_from(self, layer: Layer) -> np.ndarray:
        """The homogeneous matrix from a layer's data coordinates to these, on the axes that both have."""
        ndim = min(layer.ndim, len(self.scale))
        theirs, ours = (place.matrix[-ndim - 1 :, -ndim - 1 :] for place in (Placement.of(layer), self))
        theirs[:-1] *= _conversion(layer.units[-ndim:], self.units[-ndim:])[:, None]
        # Exactly the identity where it can be, so that the dock gives the same fields as a script.
        return np.eye(ndim + 1) if np.array_equal(theirs, ours) else np.linalg.solve(ours, theirs)

    def layer_options(self) -> dict[str, Any]:
        """Keywords for a new layer that has the same data coordinates as this one."""
        options = {name: getattr(self, name) for name in ("scale", "translate", "units", "axis_labels")}
        return options | {"affine": np.array(self.affine or np.eye(len(self.scale) + 1))}

    def patch(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels of the rectangle, with an axis of length one for each that comes before the rows."""
        return pixels[(np.newaxis,) * len(self.plane)]

    def patch_options(self) -> dict[str, Any]:
        """Keywords for a new layer that puts a `patch` over the rectangle, in its plane only."""
        corner = np.add(self.translate, np.multiply(self.scale, (*self.plane, *self.origin)))
        return self.layer_options() | {"translate": tuple(corner.tolist())}


def drawable(frame: Frame) -> Frame:
    """The frame or, for a sagittal, coronal or oblique scan, that of a world which is turned to its slices.

    napari can only slice along the world's axes. Each axis keeps the sense of the one nearest to it, so that
    scans of one orientation still lie on each other, and the head is at the top.
    """
    affine = np.array(frame.affine or np.eye(3))
    turn, across = affine[:-1, :-1], ~np.eye(len(affine) - 1, dtype=bool)
    across[-2:, -2:] = False
    if not turn[across].any():
        return frame
    nearest = np.abs(turn).argmax(axis=0)
    senses = np.sign(turn[nearest, np.arange(len(turn))])
    senses[-2] *= -1 if frame.axis_labels[nearest[-2]] == "z" else 1  # Rows go down the screen.
    straight = np.diag([*senses * np.linalg.norm(turn, axis=0), 1])
    straight[:-1, -1] = straight[:-1, :-1] @ np.linalg.solve(turn, affine[:-1, -1])
    return replace(frame, affine=straight.round(9).tolist())


def is_huge(layer: Layer) -> bool:
    """Whether the docks work on only the visible part of this Image or Labels layer."""
    return layer.multiscale or math.prod(map(int, layer.level_shapes[0][-2:])) > LARGEST_SIDE**2


def full_resolution(layer: Layer) -> Any:
    """The array of an Image or Labels layer, not loaded: the finest level of a multiscale one."""
    return layer.data[0] if layer.multiscale else layer.data


def data_position(viewer: Viewer, layer: Layer, world: ArrayLike) -> np.ndarray:
    """A position in the viewer, such as the mouse's, in a layer's data coordinates."""
    position = np.array(world, float)[-layer.ndim :]
    if viewer.dims.units is not None:  # The viewer uses one unit of length, and a layer may mix several.
        position *= _conversion(viewer.dims.units[-layer.ndim :], layer.units)
    return np.array(layer.world_to_data(position), float)


def current_plane(viewer: Viewer, layer: Layer) -> tuple[int, ...]:
    """The layer's index along each axis before the rows, where the sliders now stand."""
    if layer.ndim == 2:
        return ()
    plane = np.round(data_position(viewer, layer, viewer.dims.point)[:-2]).astype(int)
    if hasattr(layer, "level_shapes"):
        plane = np.clip(plane, 0, np.subtract(layer.level_shapes[0][:-2], 1))
    return tuple(plane.tolist())


def shows_planes(viewer: Viewer) -> bool:
    """Whether the view is of rows and columns, and not in 3D or from the side of a stack."""
    return sorted(viewer.dims.displayed) == [viewer.dims.ndim - 2, viewer.dims.ndim - 1]


def bring_into_view(viewer: Viewer, layer: Layer) -> None:
    """Fit the view to one layer."""
    if layer.ndim == viewer.dims.ndim:
        viewer.fit_to_view(layers=[layer])
    else:  # napari's own would fail.
        low, high = layer.extent.world[:, -2:]
        room = np.divide(viewer.canvas.viewbox_size(viewer.layers), high - low + layer.extent.step[-2:])
        viewer.scene.camera.center, viewer.scene.camera.zoom = (low + high) / 2, 0.95 * room.min()


def move_layer(layer: Layer, options: dict[str, Any]) -> None:
    """Give an existing layer these options. Each assignment redraws it, so equal ones are left alone."""
    if "affine" in options and (layer.shear.any() or not np.array_equal(layer.rotate, np.eye(layer.ndim))):
        layer.rotate, layer.shear = np.eye(layer.ndim), np.zeros_like(layer.shear)  # `affine` holds both.
    for name, value in options.items():
        current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not np.array_equal(list(map(_unit_name, current)) if name == "units" else current, value):
            setattr(layer, name, value)


def overwrite(viewer: Viewer, layer: Layer, data: np.ndarray) -> None:
    """Give a layer new data of the same shape, and repaint the canvas but not the list of layers."""
    layer.data[:] = data
    with viewer.layers.events.blocker():
        layer.refresh(thumbnail=False, extent=False, highlight=False)


def _conversion(given: Sequence[Any], wanted: Sequence[Any]) -> np.ndarray:
    """The factor for each axis. Like napari, it leaves alone units that cannot be converted."""
    return np.array(list(map(_factor, given, wanted)))


@cache
def _factor(given: Any, wanted: Any) -> float:
    one = _UNITS.Quantity(1.0, given)
    return one.m_as(wanted) if one.is_compatible_with(wanted) else 1.0


_unit_name = cache(str)  # pint is slow to spell a unit, and every mouse move asks.
