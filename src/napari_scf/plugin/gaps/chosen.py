"""Which mask, image and bridges the dock works on, as layers come and go."""

from dataclasses import replace
from typing import Any

from napari.layers import Layer, Points
from qtpy.QtCore import QObject, Signal

from ...gaps.review import Review
from ..common.bridge_layer import bridge_layer_data, is_bridge_layer
from ..common.placement import Placement
from ..common.workspace import Workspace
from .reviewer import Reviewer
from .sources import fits, is_source, looks_like_mask


class Chosen(QObject):
    """The chosen layers, and a `Reviewer` for each bridge layer.

    A new mask becomes the chosen one. Bridges that come from a file find their mask by where they start.

    Attributes
    ----------
    source : Layer or None
        The mask or keypoints to work on.
    reviewer : Reviewer or None
        That of the source's bridges, or of bridges whose source is not open.
    switched : Signal
        Work under way is for layers that are no longer chosen.
    """

    changed = Signal()
    switched = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._layers = workspace, workspace.viewer.layers
        self.source: Layer | None = None
        self.reviewer: Reviewer | None = None
        self._reviewers: dict[Layer, Reviewer] = {}
        self._images: dict[Layer | None, Layer | None] = {}
        for layer in list(self._layers):
            self._welcome(layer)
        active = self._layers.selection.active
        if active is not None and looks_like_mask(active):
            self.choose(active)
        self._layers.events.inserted.connect(self._on_inserted)
        self._layers.events.removed.connect(
            self._on_removed, position="first"
        )  # Before any dock is refreshed.
        self._layers.selection.events.active.connect(self._on_activated)

    @property
    def image(self) -> Layer | None:
        """The picture to steer by. Each source has its own."""
        return self._images.get(self.source)

    def steer_by(self, image: Layer | None) -> None:
        self._images[self.source] = image
        self.changed.emit()

    def choose(self, source: Layer | None) -> None:
        """Work on this layer, and on its bridges if it has any."""
        if source is not self.source:
            self._pair(source)

    def add_bridges(self, review: Review) -> Reviewer:
        """Add the source's bridge layer."""
        name = "Curves" if isinstance(self.source, Points) else "Bridges"
        options = Placement.of(self.source).layer_options()
        threshold = self._workspace.settings.min_confidence
        layer = Layer.create(*bridge_layer_data(review, threshold, name=name, **options))
        self.reviewer = reviewer = self._equip(layer)
        reviewer.source = self.source
        self._layers.append(layer)
        return reviewer

    def _pair(self, source: Layer | None) -> None:
        reviewers = list(self._reviewers.values())[::-1] if source is not None else []
        own = (one for one in reviewers if one.source is source)
        fitting = (one for one in reviewers if one.source is None and fits(source, one.review))
        self._turn_to(source, next(own, None) or next(fitting, None))

    def _equip(self, layer: Layer) -> Reviewer:
        self._reviewers[layer] = reviewer = Reviewer(self._workspace, layer)
        reviewer.changed.connect(self.changed)
        return reviewer

    def _turn_to(self, source: Layer | None, reviewer: Reviewer | None) -> None:
        switched = source is not self.source or reviewer is not self.reviewer
        self.source, self.reviewer = source, reviewer
        if reviewer:
            reviewer.source = source
        selection = self._layers.selection
        if self._reviewers.get(selection.active, reviewer) is not reviewer:
            selection.active = reviewer.layer if reviewer else source  # Or other bridges would get the keys.
        if switched:
            self.switched.emit()
        self.changed.emit()

    def _welcome(self, layer: Layer) -> None:
        orphan = self.reviewer if self.source is None else None
        if is_bridge_layer(layer):
            if layer not in self._reviewers:
                reviewer = self._equip(layer)
                layers = filter(None, [self.source, *reversed(self._layers)])
                self._turn_to(next((one for one in layers if fits(one, reviewer.review)), None), reviewer)
        elif orphan and fits(layer, orphan.review):
            self._turn_to(layer, orphan)
        elif looks_like_mask(layer) or (is_source(layer) and self.source is None and not orphan):
            self.choose(layer)

    def _on_inserted(self, event: Any) -> None:
        self._welcome(event.value)

    def _on_activated(self, event: Any) -> None:
        if (reviewer := self._reviewers.get(event.value)) and reviewer is not self.reviewer:
            self._turn_to(reviewer.source, reviewer)

    def _on_removed(self, event: Any) -> None:
        layer = event.value
        if gone := self._reviewers.pop(layer, None):
            gone.close()
        for reviewer in self._reviewers.values():
            if reviewer.source is layer:
                reviewer.source = reviewer.search = None
            elif reviewer.search and self._images.get(reviewer.source) is layer:
                reviewer.search = replace(reviewer.search, image=None)  # Its bridges still hold.
        if layer is self.image:
            self.switched.emit()
        self._images = {
            source: image for source, image in self._images.items() if layer not in (source, image)
        }
        if layer is self.source:
            self._turn_to(None, self.reviewer)
        elif gone and gone is self.reviewer:
            self._pair(self.source)
        else:
            self.changed.emit()
