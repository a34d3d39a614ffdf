"""What a review shows besides the bridges: the mask made of a grey image, rings, the lasso, the trace
in hand and the fields.

It also fades, tints and clips the user's layers where they would hide what is under review, for a while.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import Colormap, CyclicLabelColormap
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget

from ... import gaps
from ...arrays.planes import Plane
from ...arrays.stacks import is_chunked
from ...contours.bridge import TRACED, Bridge
from ...core.tasks import Progress
from ...io import Raster
from ..common import warmup
from ..common.jobs import Deferred, Jobs
from ..common.rasters import middle_of, raster_of
from ..common.tags import KIND, remove_tagged, tagged
from ..common.workspace import is_picture
from ..fields.output import place_layer
from ..fields.output.layer_data import PAINT
from . import messages
from .controller import GapController
from .graph import LINES, NODES
from .interaction import TRACING, KeysAndClicks
from .request import Crop
from .reviewer import Reviewer
from .sources import RESULT, Source, laid_over

# The layers' names, which are also their kinds
MASK, RING, LASSO, FIELD = "Mask", "Under review", "Lasso", "Field behind the bridge"
DRAFT, GLOW = "Trace in hand", "Field of the trace"
MARGIN = 12  # px that a ring is wider than what it marks
FADED = 0.3  # opacity of a mask over its picture
YELLOW = "#ffe600"
ORANGE, AZURE = "#ff9d00", "#00a0ff"  # a mask on a grey picture, and on a coloured one, which is often red
# A low gamma, or only the peaks at its ends would show.
FIELD_LOOK = {"colormap": PAINT, "contrast_limits": (0, 1), "gamma": 0.5, "rgb": False}
FIELD_OPACITY = {FIELD: 0.8, GLOW: 0.5}


class Overlays(QObject):
    """Keeps those layers up to date while a dock is open."""

    def __init__(self, controller: GapController, keys: KeysAndClicks) -> None:
        super().__init__(controller)
        self._controller, self._keys, self._viewer = controller, keys, controller.viewer
        self.masking, self.solving = Jobs(), Jobs()  # They make the mask, and the field.
        self.threshold: float | None = None  # at which the input was cut. For a series, the median.
        self._in_front = True
        self._cropped: Crop | None = None
        self._solved: Bridge | None = None
        self._opacities: dict[Layer, float] = {}  # as the user had them
        self._colours: dict[Layer, tuple[Any, Any]] = {}  # their own, and the tint
        self._clipped: list[Layer] = []
        signals = controller.changed, keys.changed, self._viewer.layers.events.inserted
        self._update_soon = Deferred(self, self._update, *signals).request
        self._draw_trace_soon = Deferred(self, self._draw_trace, keys.pen.moved).request
        self._viewer.dims.events.point.connect(self._follow_slice)

    def _follow_slice(self) -> None:
        if self._keys.pen.places:
            self._draw_trace_soon()

    def set_in_front(self, in_front: bool) -> None:
        """Behind another dock's tab, no mask is made of each picture that is opened."""
        in_front = in_front or not cast(QWidget, self.sender()).isVisible()
        if in_front != self._in_front:  # A window that closes also sends this, and must be left alone.
            self._in_front = in_front
            self._update_soon()

    def _update(self) -> None:
        choice, keys, watched = self._controller.choice, self._keys, self._controller.jobs.watched
        source, reviewer = (choice.source, choice.reviewer) if watched else (None, None)
        # Tracing on a picture needs no mask of it.
        by_hand = reviewer and not reviewer.proposals and all(one.kind == TRACED for one in reviewer.review)
        tracing = reviewer and by_hand and (reviewer.review or keys.tool == TRACING)
        self._make_mask(source if (reviewer or self._in_front) and not tracing else None)
        if keys.tool != TRACING:
            remove_tagged(self._viewer, DRAFT, GLOW)
        self._solve_field(reviewer if keys.field_shown else None)
        self._fade(source if reviewer else None, reviewer.current if reviewer else None)
        self._clip(reviewer)
        if reviewer is None:
            remove_tagged(self._viewer, RING, LASSO, FIELD)
            return
        warmup.start()  # for the field
        layers = self._viewer.layers  # The mask and the picture may have been opened after the bridges.
        inputs = (source.layer, source.image) if source else ()
        below = [reviewer.layer, *tagged(self._viewer, MASK), *inputs]
        layers.move(layers.index(reviewer.layer), max(map(layers.index, filter(None, below))) + 1)
        self._draw_rings(reviewer, list(map(reviewer.view.path, reviewer.selected)))
        if len(keys.points) > 1:
            self._draw_lines(reviewer, LASSO, [np.array([*keys.points, keys.points[0]])])
        else:
            remove_tagged(self._viewer, LASSO)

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
            options |= {"name": MASK, "metadata": {KIND: MASK}, "colormap": {None: "#0000", 1: ORANGE}}
            layer = place_layer(self._viewer, (pixels.astype(np.uint8), options, "labels"), source.layer)
            layer.editable = False
            self.threshold = None if mask.threshold is None else float(np.nanmedian(mask.threshold))
            self.masking.say("")
            self._controller.changed.emit()

        self.masking.submit(work, done, "Making the mask", preview=True, failed=self._without_mask)

    def _without_mask(self, reason: str) -> None:
        self.threshold = None
        remove_tagged(self._viewer, MASK)
        self.masking.say(reason)

    def _fade(self, source: Source | None, under_review: Bridge | None) -> None:
        """Let the picture show through the masks, if there is one."""
        layers, masks = self._viewer.layers, tagged(self._viewer, MASK)
        if source and not source.tracing:
            is_picture_too = source.grey and source.image in (None, source.layer)
            masks += [one for one in layers if RESULT in one.metadata] + [source.layer] * (not is_picture_too)
        pictured = any(isinstance(one, Image) and is_picture(one) and one not in masks for one in layers)
        opacity = 0 if self._keys.mask_hidden else FADED
        faded = masks if source and (pictured or self._keys.mask_hidden) else []
        self._tint(faded, AZURE if any(getattr(one, "rgb", False) for one in layers) else ORANGE)
        if faded and (self._keys.mask_hidden or under_review):  # The measured lines would hide the picture.
            faded += tagged(self._viewer, LINES) + tagged(self._viewer, NODES)
        for layer in set(self._opacities) - set(faded):
            layer.opacity = self._opacities.pop(layer)
        for layer in faded:
            if layer not in self._opacities or (layer.opacity != opacity and layer.opacity in (0, FADED)):
                self._opacities.setdefault(layer, layer.opacity)
                layer.opacity = opacity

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
            self._hide(DRAFT, GLOW)
            return
        if pen.ahead and pen.ahead.glow and pen.ahead.part:
            self._draw_field(reviewer, GLOW, pen.ahead.part.plane, pen.ahead.glow)
        else:
            self._hide(GLOW)
        view = reviewer.view
        arms = np.eye(len(reviewer.order))[-2:] * 5 * view.screen_pixel  # a cross at each click
        crosses = (np.array([at - arm, at + arm]) for at in pen.places for arm in arms)
        draft = self._draw_lines(reviewer, DRAFT, [*map(view.path, pen.parts), *crosses])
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
                in_hand = layer.metadata.get(KIND) in (LASSO, DRAFT)
                if not in_hand and layer.ndim > 2 and not layer.experimental_clipping_planes:
                    layer.experimental_clipping_planes = box.planes(self._viewer.dims.displayed)
                    self._clipped.append(layer)

    def _draw_rings(self, reviewer: Reviewer, paths: Sequence[np.ndarray]) -> None:
        if not paths or self._viewer.dims.ndisplay > reviewer.layer.ndim:
            self._hide(RING)
            return
        corners = reviewer.view.to_layer(np.array([(path.min(axis=0), path.max(axis=0)) for path in paths]))
        low, high = corners[:, 0], corners[:, 1]
        options = {"canvas_size_limits": (24, 10_000), "face_color": "transparent", "border_color": YELLOW}
        ring = self._place(reviewer, RING, (low + high) / 2, "points", options)
        scale = np.abs(reviewer.layer.scale)  # A point's size is in pixels along the last axis.
        sizes = np.linalg.norm((high - low) * scale, axis=1) / scale[-1] + MARGIN
        ring.size, ring.border_width = sizes, 0.5 / sizes

    def _draw_lines(self, reviewer: Reviewer, kind: str, paths: Sequence[np.ndarray]) -> Layer:
        view = reviewer.view
        look = {"edge_color": YELLOW, "edge_width": 2 * view.screen_pixel, "vector_style": "line"}
        return self._place(reviewer, kind, view.strokes(paths), "vectors", look | {"opacity": 1.0})

    def _draw_field(self, reviewer: Reviewer, kind: str, plane: Plane, field: tuple[Any, Any, Any]) -> None:
        """`field` has the values, the place of the first, and their spacing in pixels."""
        values, corner = field[0][(None,) * len(plane)], (*plane, *field[1])
        pixels, options = laid_over(reviewer.layer, reviewer.order, corner, values)
        scale = np.array(options["scale"])
        scale[reviewer.order[len(plane) :]] *= field[2]
        options |= FIELD_LOOK | {"scale": scale, "opacity": FIELD_OPACITY[kind]}
        self._place(reviewer, kind, pixels, "image", options)

    def _solve_field(self, reviewer: Reviewer | None) -> None:
        bridge = reviewer.current if reviewer else None
        if bridge == self._solved:
            return
        self._solved = bridge
        self.solving.reset()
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
            self._draw_field(reviewer, FIELD, bridge.plane, (values, solved[1], 1))

        self.solving.submit(work, done, "Solving the field (the first run also compiles)")

    def _place(self, reviewer: Reviewer, kind: str, data: Any, type_: str, options: dict[str, Any]) -> Layer:
        for layer in tagged(self._viewer, kind):
            if not layer.visible:  # napari fails to draw data that came while a layer was hidden.
                layer.visible = True
        return reviewer.mark(kind, data, type_, **options)

    def _hide(self, *kinds: str) -> None:
        for layer in self._viewer.layers:
            if layer.visible and layer.metadata.get(KIND) in kinds:
                layer.visible = False


def _has_one_default_colour(layer: Labels) -> bool:
    """Whether napari chose its colours, and it has one label, as far as a lazy one shows."""
    if not isinstance(layer.colormap, CyclicLabelColormap):
        return False
    pixels = layer.data if isinstance(layer.data, np.ndarray) else middle_of(raster_of(layer))
    return bool(np.count_nonzero(pixels) == np.count_nonzero(pixels == pixels.max()))
