"""Which source and bridges the dock works on, as layers come and go. Bridges belong to one mask."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ...gaps.relabelling import belong_to, sample_of
from ...gaps.review import Review
from ...io.project import has_shape
from ...io.settings import Settings
from ..common.bridge_layer import ORIGIN, bridge_layer_data, choices_in, is_bridge_layer, vertices
from ..common.placement import Placement
from ..common.rasters import path_of, raster_of
from ..common.workspace import Workspace, is_picture
from .reviewer import Reviewer
from .sources import RESULT, Source, is_source, looks_like_mask


class LayerChoice(QObject):
    """The chosen layers, a `Source` for each layer that could be one, and a `Reviewer` for each of bridges.

    A new mask becomes the chosen source. Bridges with no source wait for the mask that they were found in.
    """

    changed = Signal()  # for anything here, be it a source's pixels or a verdict
    switched = Signal()  # Work under way is for layers that are no longer chosen.
    dropped = Signal(object)  # with the `Reviewer` whose layer was deleted

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._layers = workspace, workspace.viewer.layers
        self.source: Source | None = None
        self.reviewer: Reviewer | None = None  # of the source's bridges, or of ones whose source is not open
        self.reviewers: dict[Layer, Reviewer] = {}
        self.sources: dict[Layer, Source] = {}
        self._used: dict[str, Any] | None = None  # the choices last made for a source
        self._identities: dict[Reviewer, int | None] = {}  # of the masks that were deleted under them
        for layer in list(self._layers):
            self._on_added(layer)
        if (active := self._layers.selection.active) is not None and looks_like_mask(active):
            self.choose(active)
        self._layers.events.inserted.connect(self._on_inserted)
        self._layers.events.removed.connect(self._on_removed, position="first")  # before any dock's refresh
        self._layers.selection.events.active.connect(self._on_activated)

    def choose(self, layer: Layer | None) -> None:
        """Work on this layer, and on its bridges if it has any."""
        if (source := self.sources.get(layer)) is not self.source:
            self._pair(source)

    def steer_by(self, image: Layer | None) -> None:
        if self.source:
            self.source.image = image
            self._workspace.change(steered=image is not None)
            self.changed.emit()

    def remember(self) -> None:
        """Note the settings that read the source, for when it is chosen again or its bridges are saved."""
        if (source := self.source) is None:
            return
        self._used = source.choices = choices = choices_in(self._workspace.settings)
        if (reviewer := self.reviewer) is None:
            return
        origin, image = reviewer.layer.metadata[ORIGIN], source.image
        origin = replace(origin, mask_path=path_of(source.layer), choices=choices, order=reviewer.order)
        if reviewer.request:
            origin = replace(origin, frame=reviewer.request.crop.raster.world_frame)
        if reviewer.request and not source.tracing:
            with suppress(ValueError):  # The dock says what is wrong with the axes.
                raster = raster_of(source.layer, choices["axes"])
                if reviewer.proposals or has_shape(raster, origin.mask_shape):
                    painted = raster.pixels if source.paintable else None
                    origin = replace(origin, mask_shape=raster.shape, painted=painted)
        if image or not choices["steered"]:  # Or else it is still awaited.
            origin = replace(origin, image_path=path_of(image), image_name=image.name if image else "")
        reviewer.layer.metadata[ORIGIN] = origin

    def add_bridges(self, review: Review, order: tuple[int, ...], name: str = "") -> Reviewer:
        """Add a bridge layer for the source, which has t, z, y and x at the axes `order`."""
        assert self.source
        options = Placement.of(self.source.layer).layer_options()
        name = name or ("Curves" if self.source.tracing else "Bridges")
        layer = Layer.create(*bridge_layer_data(Review({}), 0, name=name, **options))
        self.reviewer = reviewer = self._add_reviewer(layer, order)
        reviewer.source = self.source
        self._layers.append(layer)
        self._workspace.bridges = layer
        reviewer.show(review)
        self.remember()
        return reviewer

    def _add_reviewer(self, layer: Layer, order: tuple[int, ...] = ()) -> Reviewer:
        self.reviewers[layer] = reviewer = Reviewer(self._workspace, layer, order)
        reviewer.changed.connect(self.changed)
        return reviewer

    def _pair(self, source: Source | None) -> None:
        reviewers = list(self.reviewers.values())[::-1] if source else []
        own = (one for one in reviewers if one.source is source)
        waiting = (one for one in reviewers if source and self._awaits(one, source))
        self._turn_to(source, next(own, None) or next(waiting, None))

    def _awaits(self, reviewer: Reviewer, source: Source) -> bool:
        """Whether these bridges have no source, and were found in this one."""
        layer, origin, bridges = source.layer, reviewer.layer.metadata[ORIGIN], reviewer.review.bridges
        if reviewer.source is not None or RESULT in layer.metadata:
            return False
        if (identity := self._identities.get(reviewer)) is not None:
            return identity == source.identity()
        if source.tracing:
            starts = [vertices(bridge)[0] for bridge in sample_of(bridges)]
            near = (len(at) == layer.ndim and (abs(layer.data - at) < 0.5).all(1).any() for at in starts)
            return bool(starts) and all(near)
        if origin.mask_path and origin.mask_path == path_of(layer):
            return True
        with suppress(ValueError):  # Its axes are not those of the bridges.
            raster = source.raster(_choices_of(reviewer, source))
            pixels = raster.pixels[..., 0] if raster.rgb else raster.pixels
            return not source.grey and belong_to(bridges, pixels)
        return False

    def _turn_to(self, source: Source | None, reviewer: Reviewer | None) -> None:
        switched, adopted = source is not self.source or reviewer is not self.reviewer, False
        if reviewer and source and reviewer.source is None:
            reviewer.source, adopted = source, True
            source.choices, source.image = _choices_of(reviewer, source), None
        if source and source.choices is None:
            source.choices = self._first_choices(source)
        if source and (adopted or source is not self.source):
            self.source = None  # Whoever hears of these settings must not take them for the last source's.
            self._workspace.change(**source.choices or {})
            self._used = source.choices
        self.source, self.reviewer = source, reviewer
        self._workspace.bridges = reviewer.layer if reviewer else None
        self._find_picture()
        selection = self._layers.selection
        if self.reviewers.get(selection.active, reviewer) is not reviewer:  # It would get the keys.
            selection.active = reviewer.layer if reviewer else source and source.layer
        if switched:
            self.switched.emit()
        self.changed.emit()

    def _first_choices(self, source: Source) -> dict[str, Any]:
        """What was chosen for the last source says nothing of this one. Settings that were loaded do."""
        current = choices_in(self._workspace.settings)
        source.image = source.layer if source.grey else None
        return (choices_in(Settings()) if current == self._used else current) | {"steered": source.grey}

    def _find_picture(self) -> None:
        """Steer saved bridges by the picture that steered them, once it is open."""
        source, reviewer = self.source, self.reviewer
        if source and reviewer and self._workspace.settings.steered and source.image is None:
            origin = reviewer.layer.metadata[ORIGIN]
            pictures = [layer for layer in reversed(self._layers) if is_picture(layer)]
            by_path = (one for one in pictures if origin.image_path and path_of(one) == origin.image_path)
            by_name = (one for one in pictures if one.name == origin.image_name and not origin.image_path)
            source.image = next(by_path, None) or next(by_name, None)

    def _on_added(self, layer: Layer) -> None:
        if is_bridge_layer(layer) and layer not in self.reviewers:
            reviewer = self._add_reviewer(layer)
            sources = filter(None, [self.source, *reversed(self.sources.values())])
            self._turn_to(next((one for one in sources if self._awaits(reviewer, one)), None), reviewer)
        elif is_source(layer):
            self.sources[layer] = source = Source(self._workspace, layer)
            source.edited.connect(self.changed)
            awaited = any(self._awaits(one, source) for one in self.reviewers.values())
            # A picture that comes while bridges wait, or after a mask, is there to be looked at.
            free = self.reviewer is None and (self.source is None or self.source.grey)
            deleted = self.source is None and self.reviewer in self._identities
            if awaited or looks_like_mask(layer) or ((free or deleted) and RESULT not in layer.metadata):
                self.choose(layer)
            else:
                self._find_picture()
                self.changed.emit()

    def _on_inserted(self, event: Any) -> None:
        self._on_added(event.value)

    def _on_activated(self, event: Any) -> None:
        if (reviewer := self.reviewers.get(event.value)) and reviewer is not self.reviewer:
            self._turn_to(reviewer.source, reviewer)

    def _on_removed(self, event: Any) -> None:
        layer = event.value
        gone, source = self.reviewers.pop(layer, None), self.sources.pop(layer, None)
        if gone:
            gone.close()
            self._identities.pop(gone, None)
            self.dropped.emit(gone)
        if source:
            source.close()
        for reviewer in self.reviewers.values():
            if source and reviewer.source is source:
                reviewer.source, reviewer.request, self._identities[reviewer] = None, None, source.identity()
            elif reviewer.request and reviewer.source and reviewer.source.image is layer:  # Its bridges hold.
                reviewer.request = replace(reviewer.request, picture=None, picture_version=None)
        if self.source and self.source.image is layer:
            self.switched.emit()
        for other in self.sources.values():
            other.image = None if other.image is layer else other.image
        if source and source is self.source:
            self._turn_to(None, self.reviewer)
        elif gone and gone is self.reviewer:
            self._pair(self.source)
        else:
            self.changed.emit()


def _choices_of(reviewer: Reviewer, source: Source) -> dict[str, Any]:
    """The settings that read the mask of saved bridges. The bridges themselves tell a volume from planes."""
    choices = choices_in(Settings()) | dict(reviewer.layer.metadata[ORIGIN].choices)
    if not choices["axes"] and reviewer.review and source.layer.ndim == reviewer.layer.ndim > 2:
        choices["axes"] = "zyx"[-reviewer.dimensions :].rjust(reviewer.layer.ndim, "t")
    return choices
