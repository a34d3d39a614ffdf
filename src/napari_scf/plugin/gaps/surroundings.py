"""The picture around the bridge under review, which sets the contrast, and a volume's three projections."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ...contours.bridge import Bridge
from ..common.bridge_layer import vertices
from ..common.jobs import Deferred, Jobs
from ..common.placement import data_position, full_resolution
from ..common.workspace import is_picture
from .controller import GapController
from .reviewer import Reviewer
from .sources import RESULT, looks_like_mask
from .view import DEPTH

_LIMITS = 1, 99.5  # percentiles of the surroundings that are black and white
_FARTHEST = 64  # px around a bridge that are read, however long it is
_LONGEST = 256  # px; a longer curve has no surroundings of its own
_SIDES = {"xy": (0, 1, 2), "xz": (1, 0, 2), "yz": (2, 0, 1)}  # the axis of sight, then down and across


@dataclass(frozen=True)
class Patch:
    """A box of a picture, perhaps with colours last, its pixels' `sizes`, and a `curve` in its pixels."""

    pixels: np.ndarray
    sizes: np.ndarray
    curve: np.ndarray


class Surroundings(QObject):
    """Reads the `patch` around the bridge under review. The picture gets its own contrast back afterwards."""

    changed = Signal()

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self._viewer, self.jobs = controller, controller.viewer, Jobs()
        self.patch: Patch | None = None
        self._around: tuple[Layer, Bridge] | None = None
        self._stretched: tuple[Image, list[float], list[float]] | None = None  # with its own limits, and ours
        Deferred(self, self._update, controller.changed)

    def _update(self) -> None:
        reviewer = self._controller.choice.reviewer if self.jobs.watched else None
        bridge = reviewer.current if reviewer else None
        layer = self._picture(reviewer) if reviewer and bridge and bridge.length <= _LONGEST else None
        if (around := (layer, bridge) if layer and bridge else None) == self._around:
            return
        self._around = around
        if not (reviewer and layer and bridge):
            self.jobs.cancel()
            self._show(None, None)
            return
        view, array = reviewer.view, full_resolution(layer)
        space = np.array(reviewer.order[-reviewer.dimensions :]) - reviewer.layer.ndim
        sizes = np.abs(layer.scale[space])
        curve = np.array([data_position(self._viewer, layer, at) for at in view.to_world(vertices(bridge))])
        margin, shape = np.zeros(layer.ndim), np.array(layer.level_shapes[0])
        margin[space] = min(DEPTH + bridge.length / 2 + bridge.width, _FARTHEST) * sizes.min() / sizes
        corners = np.round([curve.min(axis=0) - margin, curve.max(axis=0) + margin])
        low, high = corners.clip(0, shape - 1).astype(int)

        def work(_: Any) -> Patch:
            pixels = np.asarray(array[tuple(map(slice, low, high + 1))], float)
            pixels = np.moveaxis(pixels, space + layer.ndim, range(len(space)))
            pixels = pixels.reshape(*pixels.shape[: len(space)], -1)[..., :3]
            return Patch(pixels != 0 if isinstance(layer, Labels) else pixels, sizes, (curve - low)[:, space])

        self.jobs.submit(work, lambda patch: self._show(layer, patch), "Reading the picture")

    def _picture(self, reviewer: Reviewer) -> Layer | None:
        """The one that steers, or else the top one in sight, or else the mask."""
        source, visible = reviewer.source, [one for one in reversed(self._viewer.layers) if one.visible]
        shown = [one for one in visible if RESULT not in one.metadata and not looks_like_mask(one)]
        layers = filter(None, [source.image, *shown, source.layer] if source else shown)
        least = reviewer.layer.ndim - min(reviewer.order[-reviewer.dimensions :])
        return next((layer for layer in layers if is_picture(layer) and layer.ndim >= least), None)

    def _show(self, layer: Layer | None, patch: Patch | None) -> None:
        self.patch, limits = patch, None
        if patch and isinstance(layer, Image) and not looks_like_mask(layer):
            limits = _limits(patch.pixels)
        if self._stretched:
            image, own, ours = self._stretched
            if np.allclose(image.contrast_limits, ours):  # Or the user has chosen others since.
                image.contrast_limits = own
            self._stretched = None
        if layer and limits and limits[0] < limits[1]:
            self._stretched = layer, list(layer.contrast_limits), limits
            layer.contrast_limits = limits
        self.changed.emit()


def _limits(pixels: np.ndarray) -> list[float]:
    known = pixels[np.isfinite(pixels)].astype(float)
    return list(np.percentile(known, _LIMITS).tolist()) if len(known) else [0, 0]


class Projections(QWidget):
    """A `Patch`'s brightest voxels along z, y and x, or for dark curves the darkest, under the curve."""

    def __init__(self) -> None:
        super().__init__()
        self.patch: Patch | None = None
        self.images: list[np.ndarray] = []
        self.setFixedHeight(120)
        self.setToolTip("The surroundings of the bridge under review, seen along z, y and x")

    def show_patch(self, patch: Patch | None) -> None:
        patch = patch if patch and len(patch.sizes) == 3 else None
        self.setVisible(patch is not None)
        if patch is not self.patch:
            self.patch, self.images = patch, []
            if patch:
                grey = np.nan_to_num(patch.pixels.mean(axis=-1))
                ends = patch.curve[[0, -1]].round().astype(int).clip(0, np.subtract(grey.shape, 1))
                project = np.min if grey[*ends.T].mean() < np.median(grey) else np.max
                for image in (project(grey, axis) for axis in range(3)):
                    low, high = _limits(image)
                    self.images.append(np.interp(image, (low, high), (0, 255)).astype(np.uint8))
            self.update()

    def paintEvent(self, _: Any) -> None:  # type: ignore[override]
        if (patch := self.patch) is None:
            return
        painter, room = QPainter(self), self.width() / 3
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        steps = patch.sizes * min(room - 4, self.height()) / (patch.sizes * patch.pixels.shape[:3]).max()
        for image, (name, (sight, down, across)) in zip(self.images, _SIDES.items(), strict=True):
            rows, cols = image.shape
            frame = QRectF(0, 0, cols * steps[across], rows * steps[down])
            frame.moveCenter(QPointF((sight + 0.5) * room, self.height() / 2))
            data = image.tobytes()
            painter.drawImage(frame, QImage(data, cols, rows, cols, QImage.Format.Format_Grayscale8))
            points = ((patch.curve + 0.5) * steps)[:, [across, down]] + [frame.left(), frame.top()]
            painter.setPen(QPen(QColor("#ffe600"), 1.2, Qt.PenStyle.DotLine))
            painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in points.tolist()]))
            painter.drawText(frame.adjusted(2, 0, 0, 0), Qt.AlignmentFlag.AlignTop, name)
        painter.end()
