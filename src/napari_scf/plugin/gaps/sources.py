"""A layer that bridges come from: its axes, its pixels as they are now, and what to search in it."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes
from qtpy.QtCore import QObject, Signal

from ...arrays.looks import looks_grey
from ...arrays.planes import planes_of
from ...core.vectors import ellipse
from ...io import Raster
from ...io.project import has_shape, recalibrated
from ...io.raster import UNKNOWN
from ...io.regions import filled, region_in
from ...io.settings import Settings
from ..common.bridge_layer import MASK_CHOICES, Origin, choices_in
from ..common.placement import Placement, current_plane, data_position, is_huge
from ..common.rasters import middle_of, pixels_of, raster_of
from ..common.workspace import Workspace, is_keypoint_layer, is_picture
from ..fields.keypoints import read_layer
from .request import Crop, GapRequest

RESULT = "scf_result"  # metadata that marks what Apply has made
LARGEST_CHECKED = 2**30  # bytes; the checksum of a larger array would take over a second
LARGEST_WATCHED = 2**25  # bytes; up to this, the checksum is taken at each redraw


def is_source(layer: Layer) -> bool:
    """Whether bridges can be looked for in this layer."""
    return is_picture(layer) or is_keypoint_layer(layer)


def looks_like_mask(layer: Layer) -> bool:
    """Whether this is a mask of the user's: Labels, or an Image with a background of 0 and no greys."""
    if not is_picture(layer) or RESULT in layer.metadata:
        return False
    if isinstance(layer, Labels):
        return True
    with suppress(ValueError):  # The dock says what is wrong with it if it is chosen.
        middle = middle_of(raster := raster_of(layer))
        return bool(raster.header.get("labels") or (middle.min() == 0 and not looks_grey(middle)))
    return False


def laid_over(
    layer: Layer, order: Sequence[int], origin: Sequence[int], pixels: Any
) -> tuple[Any, dict[str, Any]]:
    """Data and keywords that put a box of pixels over a layer, which has t, z, y and x at `order`."""
    others, corner = [axis for axis in range(layer.ndim) if axis not in order], np.zeros(layer.ndim)
    corner[list(order)] = origin
    options = Placement.of(layer).layer_options()
    options["translate"] = tuple(layer.translate + layer.scale * corner)
    return pixels[(None,) * len(others)].transpose(np.argsort([*others, *order]).tolist()), options


class Source(QObject):
    """A mask, a grey image or keypoints, with the `image` that steers it and its own `choices`."""

    edited = Signal()

    def __init__(self, workspace: Workspace, layer: Layer) -> None:
        super().__init__()
        self._workspace, self._viewer, self.layer = workspace, workspace.viewer, layer
        self.tracing = isinstance(layer, Points)
        self.grey = not (self.tracing or isinstance(layer, Labels) or looks_like_mask(layer))
        self.image: Layer | None = None
        self.choices: dict[str, Any] | None = None
        self._strokes, self._checksum = 0, 0
        self._calibrated = False
        self._faced: tuple[int, ...] = ()
        self._crop: Crop | None = None
        layer.events.connect(self._on_event)

    def close(self) -> None:
        self.layer.events.disconnect(self._on_event)

    def raster(self, choices: Mapping[str, Any]) -> Raster:
        """The pixels. A spacing among the choices serves a layer that has never had one of its own."""
        raster, spacing = raster_of(self.layer, choices["axes"]), choices["spacing"]
        self._calibrated |= raster.calibrated
        fits = spacing and len(spacing) == len(raster.axes.lstrip("t"))
        return raster.with_spacing(spacing) if fits and not self._calibrated else raster

    def resize(self, spacing: Sequence[float]) -> None:
        """Give the layer, and the image that steers it, this pixel size."""
        resized = raster_of(self.layer, self._workspace.settings.axes).with_spacing(spacing).stored
        for layer in filter(None, {self.layer, self.image}):
            if layer.ndim == self.layer.ndim:
                layer.scale, layer.units = resized.scale, resized.units

    def restore(self, origin: Origin) -> None:
        """Put back what a saved review had changed of its mask's file: the pixel size, and the edits."""
        raster, spacing = raster_of(self.layer, origin.choices.get("axes")), origin.choices.get("spacing")
        if origin.painted is not None or not has_shape(raster, origin.mask_shape):
            return
        overridden = origin.file_frame and raster.calibrated and spacing and spacing != raster.spacing
        if overridden and not recalibrated(raster, spacing, origin.file_frame):
            self.resize(spacing or ())
        if origin.edits:
            self.layer.data = raster.restored(origin.edits.applied_to(raster).pixels)

    @property
    def paintable(self) -> bool:
        """Whether it may differ from its file. A lazy layer is not worth reading before its first stroke."""
        layer = self.layer
        return isinstance(layer, Labels) and (isinstance(layer.data, np.ndarray) or self._strokes > 0)

    def axes_options(self) -> list[str]:
        """The ways to read a stack. Separate planes are those in which the viewer shows it."""
        shape, letters = self.layer.level_shapes[0], raster_of(self.layer).stored.axis_labels
        shown = [axis - self._viewer.dims.ndim + len(shape) for axis in self._viewer.dims.displayed[-2:]]
        own = [letters.index("y"), letters.index("x")]
        options, each = [], ("ztc" if size > 1 else "t" for axis, size in enumerate(shape) if axis not in own)
        for others in product(*each):
            if max(others.count("z"), others.count("c")) < 2:
                option, rolled = list(others), min(shown) >= 0 and "z" not in others and UNKNOWN in letters
                for axis, letter in sorted(zip(sorted(shown) if rolled else own, "yx", strict=True)):
                    option.insert(axis, letter)
                options.append("".join(option))
        return options

    def face_viewer(self, crop: Crop) -> None:
        """Roll the viewer to the planes of a stack, once for each way of reading it."""
        dims, self._faced, faced = self._viewer.dims, crop.order, self._faced
        plane = [axis + dims.ndim - self.layer.ndim for axis in crop.order[-2:]]
        if crop.order != faced and "z" not in crop.axes and sorted(plane) != sorted(dims.order[-2:]):
            dims.order = *(axis for axis in dims.order if axis not in plane), *plane
            self._viewer.reset_view()

    def follow_view(self) -> None:
        """If the user has rolled the viewer since choosing separate planes, take those that are now shown."""
        chosen = self._workspace.settings.axes
        if chosen and not self.tracing and self._viewer.dims.ndisplay == 2 and "z" not in chosen:
            unrolled = {re.sub("[yx]", "", axes): axes for axes in self.axes_options()}
            self._workspace.change(axes=unrolled.get(re.sub("[yx]", "", chosen), chosen))

    def recheck(self) -> None:
        """Look at the pixels again. A script can change them with no event."""
        self._checksum = 0

    def identity(self) -> int | None:
        """The same for every layer that shows the same curves. None if the pixels are not at hand."""
        pixels = self.layer.data
        if not isinstance(pixels, np.ndarray) or pixels.nbytes > LARGEST_CHECKED:
            return None
        return zlib.crc32((pixels if self.tracing else np.packbits(pixels > pixels.mean())).tobytes())

    def request(self, one_plane: bool, like: GapRequest | None = None, around: Any = None) -> GapRequest:
        """What to search now. Of a huge layer: the part `around` some points, or `like`'s, or the view."""
        settings = self._workspace.settings
        if self.tracing:
            return self._tracing_request(settings)
        raster = self.raster(choices_in(settings))
        plain = raster.channel(0)
        low, high = self._box(plain, one_plane, like, around)
        box = tuple(map(slice, low.tolist(), high.tolist()))
        spans = dict(zip(plain.order, box, strict=True))  # by the layer's axes
        crop = Crop(
            raster.cropped([spans.get(axis, slice(None)) for axis in raster.order]),
            tuple(low.tolist()),
            tuple((high - low).tolist()),
            plain.axes,
            plain.order,
            plain.spacing,
            {name: getattr(settings, name) for name in MASK_CHOICES},
            (*self.version(), raster.stored),
        )
        crop = self._crop = crop.after(self._crop)
        options = {name: getattr(settings, name) for name in ("max_gap", "structure", "weights")}
        options["labels"] = "equal" if settings.labels == "equal" else "keep"  # Merging is left to Apply.
        if self.image is None:
            return GapRequest(crop, options)
        return GapRequest(crop, options, self.picture(self.image, plain, settings)[box], id(self.image.data))

    def fitted(
        self, layer: Layer, crop: Crop, read: Callable[[Raster, tuple[int, ...]], Any]
    ) -> Callable[[], Any]:
        """What `read` makes of another picture in the crop's box. Call the result in a job."""
        own, other = self.raster(choices_in(self._workspace.settings)), raster_of(layer)
        if np.array_equal(layer.level_shapes[0], self.layer.level_shapes[0]):
            other = Raster.of(pixels_of(layer), own.stored, getattr(layer, "rgb", False))
        shape, axes = own.channel(0).shape, len(other.shape)
        if other.shape == shape[-axes:]:
            box = list(map(slice, crop.origin, np.add(crop.origin, crop.shape).tolist()))
            other, shape = other.cropped(box[-axes:]), crop.shape
        return cache(lambda: np.asarray(read(other, shape)))

    def region(self, layer: Layer, crop: Crop) -> Callable[[], Any]:
        """The same for a region of interest. A shape that is drawn in one slice serves them all."""
        if not isinstance(layer, Shapes):
            return self.fitted(layer, crop, region_in)
        matrix, shapes = Placement.of(self.layer).matrix_from(layer), []
        plane = [axis - self.layer.ndim for axis in crop.order[-2:]]
        for corners, kind in zip(layer.data, layer.shape_type, strict=True):
            if kind not in ("line", "path") and min(plane) >= -layer.ndim:
                moved = corners[:, 1 - len(matrix) :] @ matrix[:-1, :-1].T + matrix[:-1, -1]
                outline = moved[:, plane] - crop.origin[-2:]
                shapes.append([ellipse(outline) if kind == "ellipse" else outline])
        return cache(lambda: np.broadcast_to(filled(shapes, crop.shape[-2:]), crop.shape))

    def version(self) -> tuple[int, ...]:
        """What changes with the pixels."""
        pixels = self.layer.data
        if not isinstance(pixels, np.ndarray) or pixels.nbytes > LARGEST_CHECKED:
            return id(pixels), self._strokes
        self._checksum = self._checksum or zlib.crc32(np.ascontiguousarray(pixels).data)
        return (self._checksum,)

    def _on_event(self, event: Any) -> None:
        # Undoing a stroke only redraws the layer, as each new slice does.
        redrawn = event.type == "set_data" and getattr(self.layer.data, "nbytes", np.inf) <= LARGEST_WATCHED
        if redrawn or event.type in ("data", "paint", "scale", "units", "axis_labels"):
            self._strokes += event.type == "paint"
            self.recheck()
            self.edited.emit()

    def _box(self, raster: Raster, one_plane: bool, like: GapRequest | None, around: Any) -> np.ndarray:
        """The low and the high corner of what to search."""
        viewer, layer, depth = self._viewer, self.layer, raster.axes.count("t")
        box = np.array([[0] * len(raster.shape), raster.shape])
        in_view = is_huge(layer) and viewer.dims.ndisplay == 2
        # A review moves the view from bridge to bridge, and the box must stay.
        if like and like.crop.order == raster.order and (is_huge(layer) or one_plane):
            box[:] = like.crop.origin, np.add(like.crop.origin, like.crop.shape)
        elif in_view or one_plane:
            here = np.round(data_position(viewer, layer, viewer.dims.point))[list(raster.order)]
            box[:, :depth] = np.clip(here, 0, box[1] - 1)[:depth] + [[0], [1]]
            if in_view and raster.order[-2:] == (layer.ndim - 2, layer.ndim - 1):
                whole = Placement.of(layer)
                part = Placement.in_view(viewer, layer) if around is None else whole.around(around[:, -2:])
                box[:, -2:] = part.origin, np.add(part.origin, part.shape)
        return np.clip(box, 0, raster.shape)

    def picture(self, image: Layer, mask: Raster, settings: Settings) -> Any:
        """An image to steer by, in the mask's shape. One plane may serve a stack, and a stack one plane."""
        layer = self.layer
        if np.array_equal(image.level_shapes[0], layer.level_shapes[0]):
            picture = Raster.of(pixels_of(image), mask.stored, getattr(image, "rgb", False))
            if image is layer and isinstance(settings.mask_class, int):
                picture = picture.channel(settings.mask_class)
            return picture.picture_for(mask)
        picture = raster_of(image)
        extra = len(picture.shape) - len(mask.shape)
        if extra < 0 and picture.shape == mask.shape[-extra:]:
            return np.broadcast_to(picture.pixels, mask.shape[:-extra] + picture.pixels.shape)
        if extra > 0 and picture.shape[extra:] == mask.shape and "c" not in picture.letters:
            plane = np.take(current_plane(self._viewer, image), picture.order[:extra])
            return picture.pixels[*plane]
        return picture.picture_for(mask)

    def _tracing_request(self, settings: Settings) -> GapRequest:
        """The keypoints, on a blank page: of the image's size if they lie on it, or else large enough."""
        keypoints, page, image = read_layer(self.layer), Placement.of(self.layer), self._workspace.image
        if image and not is_huge(image) and np.array_equal(Placement.of(image).matrix, page.matrix):
            page, planes = Placement.of(image), image.level_shapes[0][:-2]
        else:
            page, planes = page.around(keypoints.positions), planes_of(keypoints).max(axis=0, initial=0) + 1
        shape, axes = (*map(int, planes), *page.shape), "yx".rjust(self.layer.ndim, "t")
        order, frame = tuple(range(len(shape))), replace(page.frame(), axis_labels=list(axes), origin=(0, 0))
        blank = Raster(np.broadcast_to(np.uint8(0), shape), frame, order, frame)
        crop = Crop(blank, (*page.plane, *page.origin), shape, axes, order, (1, 1))
        return GapRequest(crop, {"sigma2": settings.sigma2, "tau": settings.tau}, keypoints=keypoints)
