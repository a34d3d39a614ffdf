"""What a review shows besides the bridges: the mask made of a grey image, rings, the lasso, the trace
in hand and the fields.

It also fades, tints and clips the user's layers where they would hide what is under review, for a while.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import Colormap, CyclicLabelColormap
from qtpy.QtCore import QObject, QTimer
from qtpy.QtWidgets import QWidget

from ... import gaps
from ...arrays.stacks import is_chunked
from ...contours.bridge import TRACED, Bridge
from ...core.tasks import Progress
from ...io import Raster
from ..common import warmup
from ..common.jobs import Jobs
from ..common.placement import Placement
from ..common.rasters import middle_of, raster_of
from ..common.tags import KIND, tagged
from ..common.workspace import is_picture
from ..fields.output import place_layer
from ..fields.output.layer_data import PAINT
from . import messages
from .controller import GapController
from .interaction import TRACING, KeysAndClicks
from .request import Crop
from .reviewer import Reviewer
from .sources import RESULT, Source, laid_over

MASK, RING, LASSO, FIELD = "mask of the input", "bridge ring", "lasso", "bridge field"
DRAFT, GLOW = "trace in hand", "field of the trace"
MARGIN = 12  # px that a ring is wider than what it marks
FADED = 0.3  # opacity of a mask over its picture
YELLOW = "#ffe600"
ORANGE, AZURE = (
    "#ff9d00",
    "#00a0ff",
)  # a mask on a grey picture, and on a coloured one, which is most often red
# A low gamma, or only the peaks at its ends would show.
FIELD_LOOK = {"colormap": PAINT, "contrast_limits": (0, 1), "opacity": 0.8, "gamma": 0.5, "rgb": False}
GLOW_LOOK = FIELD_LOOK | {"opacity": 0.5}


class Overlays(QObject):
    """Keeps those layers up to date while a dock is open.

    Attributes
    ----------
    masking, solving : Jobs
        They make the mask, and the field.
    threshold : float or None
        The level at which the input was cut. For a series, the median.
    """

    def __init__(self, controller: GapController, keys: KeysAndClicks) -> None:
        super().__init__(controller)
        self._controller, self._keys, self._viewer = controller, keys, controller.viewer
        self.masking, self.solving = Jobs(), Jobs()
        self.threshold: float | None = None
        self._in_front = True
        self._cropped: Crop | None = None
        self._solved: Bridge | None = None
        self._opacities: dict[Layer, float] = {}  # as the user had them
        self._colours: dict[Layer, tuple[Any, Any]] = {}  # their own, and the tint
        self._clipped: list[Layer] = []
        self._timer = QTimer(self)  # Layers must not be added while napari walks the list.
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)
        controller.changed.connect(self.update_soon)
        keys.changed.connect(self.update_soon)
        self._pen_timer = QTimer(self)
        self._pen_timer.setSingleShot(True)
        self._pen_timer.timeout.connect(self._draw_trace)
        keys.pen.moved.connect(self._pen_timer.start)
        self._viewer.dims.events.point.connect(self._follow_slice)

    def update_soon(self) -> None:
        self._timer.start(0)

    def _follow_slice(self) -> None:
        if self._keys.pen.places:
            self._pen_timer.start()

    def set_in_front(self, in_front: bool) -> None:
        """Behind another dock's tab, no mask is made of each picture that is opened."""
        in_front = in_front or not cast(QWidget, self.sender()).isVisible()
        if in_front != self._in_front:  # A window that closes also sends this, and must be left alone.
            self._in_front = in_front
            self.update_soon()

    def _update(self) -> None:
        choice, keys, watched = self._controller.choice, self._keys, self._controller.jobs.watched
        source, reviewer = (choice.source, choice.reviewer) if watched else (None, None)
        # Tracing on a picture needs no mask of it.
        by_hand = reviewer and not reviewer.proposals and all(one.kind == TRACED for one in reviewer.review)
        tracing = reviewer and by_hand and (reviewer.review or keys.tool == TRACING)
        self._make_mask(source if (reviewer or self._in_front) and not tracing else None)
        if keys.tool != TRACING:
            self._remove(DRAFT, GLOW)
        self._solve_field(reviewer if keys.field_shown else None)
        self._fade(source if reviewer else None)
        self._clip(reviewer)
        if reviewer is None:
            self._remove(RING, LASSO, FIELD)
            return
        warmup.start()  # for the field
        layers = self._viewer.layers  # The mask and the picture may have been opened after the bridges.
        below = [
            reviewer.layer,
            *tagged(self._viewer, MASK),
            source and source.layer,
            source and source.image,
        ]
        layers.move(layers.index(reviewer.layer), max(map(layers.index, filter(None, below))) + 1)
        self._draw_rings(reviewer, list(map(reviewer.view.path, reviewer.selected)))
        self._draw_lasso(reviewer, keys.points)

    def _make_mask(self, source: Source | None) -> None:
        wanted = self._controller.wanted
        crop = wanted.crop if source and wanted and not source.tracing else None
        if source and crop:
            source.face_viewer(crop)
            if is_chunked(crop.raster.pixels) and not (source.grey or any(crop.choices.values())):
                crop = None  # Not worth reading all of it yet.
        if crop is self._cropped:
            return
        self._cropped = crop
        if source is None or crop is None:
            self.masking.cancel()
            self._without_mask("")
            return

        def work(_: Any) -> Raster:
            with messages.in_plain_words():
                return crop.mask

        def done(mask: Raster) -> None:
            if mask.pixels is crop.raster.pixels:  # It is a mask as it is.
                self._without_mask("")
                return
            pixels, options = laid_over(source.layer, crop.order, crop.origin, mask.pixels != 0)
            options |= {"name": "Mask", "metadata": {KIND: MASK}, "colormap": {None: "#0000", 1: ORANGE}}
            layer = place_layer(self._viewer, (pixels.astype(np.uint8), options, "labels"), source.layer)
            layer.editable = False
            self.threshold = None if mask.threshold is None else float(np.nanmedian(mask.threshold))
            self.masking.say("")
            self._controller.changed.emit()

        self.masking.submit(work, done, "Making the mask", preview=True, failed=self._without_mask)

    def _without_mask(self, reason: str) -> None:
        self.threshold = None
        self._remove(MASK)
        self.masking.say(reason)

    def _fade(self, source: Source | None) -> None:
        """Let the picture show through the masks, if there is one."""
        layers, masks = self._viewer.layers, tagged(self._viewer, MASK)
        if source and not source.tracing:
            is_picture_too = source.grey and source.image in (None, source.layer)
            masks += [one for one in layers if RESULT in one.metadata] + [source.layer] * (not is_picture_too)
        pictured = any(isinstance(one, Image) and is_picture(one) and one not in masks for one in layers)
        opacity = 0 if self._keys.mask_hidden else FADED
        faded = masks if source and (pictured or self._keys.mask_hidden) else []
        for layer in set(self._opacities) - set(faded):
            layer.opacity = self._opacities.pop(layer)
        for layer in faded:
            if layer not in self._opacities or (layer.opacity != opacity and layer.opacity in (0, FADED)):
                self._opacities.setdefault(layer, layer.opacity)
                layer.opacity = opacity
        self._tint(faded, AZURE if any(getattr(one, "rgb", False) for one in layers) else ORANGE)

    def _tint(self, masks: Sequence[Layer], colour: str) -> None:
        """A mask of one value is grey on grey, or brown on red, as napari draws it."""
        for layer in set(self._colours) - set(masks):
            own, tint = self._colours.pop(layer)
            if layer.colormap is tint:  # Or the user has chosen another since.
                layer.colormap = own
        for layer in set(masks) - set(self._colours):
            own = layer.colormap
            if isinstance(layer, Image) and not layer.rgb and own.name == "gray":
                layer.colormap = Colormap([colour + "00", colour], name=f"mask in {colour}")
            elif isinstance(layer, Labels) and (KIND in layer.metadata or _has_one_default_colour(layer)):
                layer.colormap = {None: colour, 0: "#0000"}
            self._colours[layer] = own, layer.colormap

    def _draw_trace(self) -> None:
        """The clicks so far, the curve through them to the mouse, and the field around its last part."""
        reviewer, pen = self._controller.choice.reviewer, self._keys.pen
        if not (reviewer and pen.places and self._controller.jobs.watched):
            self._hide(DRAFT)
            self._hide(GLOW)
            return
        if pen.ahead and pen.ahead.glow and pen.ahead.part:
            (values, corner, steps), plane = pen.ahead.glow, pen.ahead.part.plane
            pixels, options = laid_over(
                reviewer.layer, reviewer.order, (*plane, *corner), values[(None,) * len(plane)]
            )
            scale = np.array(options["scale"])
            scale[reviewer.order[len(plane) :]] *= steps
            self._place(
                reviewer, GLOW, "Field of the trace", pixels, options | GLOW_LOOK | {"scale": scale}, "image"
            )
        else:
            self._hide(GLOW)
        view = reviewer.view
        arms = np.eye(len(reviewer.order))[-2:] * 5 * view.screen_pixel  # a cross at each click
        paths = [
            *map(view.path, pen.parts),
            *(np.array([at - arm, at + arm]) for at in pen.places for arm in arms),
        ]
        ends = view.to_layer(np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths]))
        ends[:, 1] -= ends[:, 0]
        options = {
            "edge_color": YELLOW,
            "edge_width": 2 * view.screen_pixel,
            "vector_style": "line",
            "opacity": 1.0,
        }
        draft = self._place(reviewer, DRAFT, "Trace in hand", ends, options, "vectors")
        layers = self._viewer.layers
        for glow in tagged(self._viewer, GLOW):
            if layers.index(glow) > layers.index(draft):
                layers.move(layers.index(glow), layers.index(draft))

    def _clip(self, reviewer: Reviewer | None) -> None:
        """Cut away the parts of a volume that lie around the bridge under review."""
        for layer in self._clipped:
            layer.experimental_clipping_planes = []
        self._clipped = []
        if reviewer and (box := reviewer.box):
            for layer in self._viewer.layers:
                solid = isinstance(layer, Image | Labels) or layer is reviewer.layer
                if solid and layer.ndim > 2 and not layer.experimental_clipping_planes:
                    layer.experimental_clipping_planes = box.planes(self._viewer.dims.displayed)
                    self._clipped.append(layer)

    def _draw_rings(self, reviewer: Reviewer, paths: Sequence[np.ndarray]) -> None:
        if not paths or self._viewer.dims.ndisplay > reviewer.layer.ndim:
            self._hide(RING)
            return
        corners = reviewer.view.to_layer(np.array([(path.min(axis=0), path.max(axis=0)) for path in paths]))
        low, high = corners[:, 0], corners[:, 1]
        options = {"canvas_size_limits": (24, 10_000), "face_color": "transparent", "border_color": YELLOW}
        ring = self._place(reviewer, RING, "Under review", (low + high) / 2, options, "points")
        scale = np.abs(reviewer.layer.scale)  # A point's size is in pixels along the last axis.
        sizes = np.linalg.norm((high - low) * scale, axis=1) / scale[-1] + MARGIN
        ring.size, ring.border_width = sizes, 0.5 / sizes

    def _draw_lasso(self, reviewer: Reviewer, points: Sequence[np.ndarray]) -> None:
        if len(points) < 2:
            self._remove(LASSO)
            return
        corners = reviewer.view.to_layer(np.array(points))
        sides = np.stack([corners, np.roll(corners, -1, axis=0) - corners], axis=1)
        options = {"edge_color": YELLOW, "edge_width": 2 * reviewer.view.screen_pixel, "vector_style": "line"}
        self._place(reviewer, LASSO, "Lasso", sides, options, "vectors")

    def _solve_field(self, reviewer: Reviewer | None) -> None:
        bridge = reviewer.current if reviewer else None
        if bridge == self._solved:
            return
        self._solved = bridge
        self.solving.cancel()
        self.solving.say("")
        self._hide(FIELD)
        if reviewer is None or bridge is None:
            return
        scale = np.abs(reviewer.layer.scale)[reviewer.order[-reviewer.dimensions :]]
        spacing = reviewer.request.crop.spacing if reviewer.request else scale

        def work(progress: Progress) -> tuple[np.ndarray, Sequence[int]]:
            warmup.wait(progress)
            return gaps.bridge_field(bridge, spacing=spacing)

        def done(solved: tuple[np.ndarray, Sequence[int]]) -> None:
            values = solved[0] / max(solved[0].max(), np.finfo(np.float32).tiny)
            origin, values = (*bridge.plane, *solved[1]), values[(None,) * len(bridge.plane)]
            pixels, options = laid_over(reviewer.layer, reviewer.order, origin, values)
            self._place(reviewer, FIELD, "Field behind the bridge", pixels, options | FIELD_LOOK, "image")

        self.solving.submit(work, done, "Solving the field (the first run also compiles)")

    def _place(
        self, reviewer: Reviewer, kind: str, name: str, data: Any, options: dict[str, Any], type_: str
    ) -> Layer:
        named = {"name": name, "metadata": {KIND: kind}, "blending": "translucent_no_depth"}
        options = Placement.of(reviewer.layer).layer_options() | named | options
        for layer in tagged(self._viewer, kind):
            if not layer.visible:  # napari fails to draw data that came while a layer was hidden.
                layer.visible = True
        layer = place_layer(self._viewer, (data, options, type_), reviewer.layer)
        if layer.editable:  # Each assignment redraws it.
            layer.editable = False
        return layer

    def _hide(self, kind: str) -> None:
        for layer in tagged(self._viewer, kind):
            if layer.visible:
                layer.visible = False

    def _remove(self, *kinds: str) -> None:
        for layer in [layer for kind in kinds for layer in tagged(self._viewer, kind)]:
            self._viewer.layers.remove(layer)


def _has_one_default_colour(layer: Labels) -> bool:
    """Whether napari chose its colours, and it has one label, as far as a lazy one shows."""
    if not isinstance(layer.colormap, CyclicLabelColormap):
        return False
    pixels = layer.data if isinstance(layer.data, np.ndarray) else middle_of(raster_of(layer))
    return bool(np.count_nonzero(pixels) == np.count_nonzero(pixels == pixels.max()))
