"""Finds bridges for the chosen layer and paints them, off the GUI thread."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes
from qtpy.QtCore import QObject, Signal

from ...contours.gaps import Bridge
from ...planes import Plane
from ...tasks import Progress
from ..jobs import Jobs
from ..placement import Placement, is_huge, move_layer
from ..tags import insert_quietly
from ..workspace import Workspace
from .layer import bridge_layer_data, is_bridge_layer
from .review import OPEN, Review
from .reviewer import Reviewer
from .search import Search
from .sources import PIECES, fits, is_source, looks_like_mask, search_of, spacing_of


def closer_of(workspace: Workspace) -> "Closer":
    """The one `Closer` of a viewer. Any number of docks show and steer it."""
    return workspace.findChild(Closer) or Closer(workspace)


class Closer(QObject):
    """The chosen layers, a `Reviewer` for each bridge layer, and the jobs that go between them.

    Attributes
    ----------
    source, image : Layer or None
        The mask or keypoints to work on, and the picture to steer by.
    one_plane : bool
        Whether to work on only the current plane of a stack.
    reviewer : Reviewer or None
        That of the source's bridges, or of bridges whose source is not open.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace, self.viewer = workspace, workspace.viewer
        self.jobs = Jobs()
        self.source: Layer | None = None
        self.image: Layer | None = None
        self.one_plane = False
        self.reviewer: Reviewer | None = None
        self._reviewers: dict[Layer, Reviewer] = {}
        self._asked: tuple[Any, ...] | None = None  # the `_choices` of the last search that was started
        self._answered: dict[Reviewer, tuple[Any, ...]] = {}
        layers = self.viewer.layers
        for layer in list(layers):
            self._welcome(layer)
        if layers.selection.active is not None and looks_like_mask(layers.selection.active):
            self.choose(layers.selection.active)
        layers.events.inserted.connect(self._on_inserted)
        layers.events.removed.connect(self._on_removed)
        layers.selection.events.active.connect(self._on_activated)
        workspace.settings_changed.connect(self._search_again)

    def choose(self, source: Layer | None) -> None:
        """Work on this layer, and on its bridges if it has any."""
        reviewers = list(self._reviewers.values())[::-1] if source is not None else []
        own = (one for one in reviewers if one.source is source)
        fitting = (one for one in reviewers if one.source is None and fits(source, one.review))
        self._turn_to(source, next(own, None) or next(fitting, None))

    def steer(self, **values: Any) -> None:
        """Set `image` or `one_plane`."""
        vars(self).update(values)
        self._search_again()
        self.changed.emit()

    def note_spacing(self) -> None:
        """Put the mask's pixel size in the settings, so that they give the same bridges in the command."""
        if self.source is not None and not isinstance(self.source, Points):
            self.workspace.change(spacing=spacing_of(self.source))

    def find(self, region: Placement | None = None, then: Callable[[], None] | None = None) -> None:
        """Propose bridges. The verdicts given so far stay."""
        source, search = self.source, self._search(region)
        self._asked = choices = self._choices()
        self.note_spacing()

        def work(progress: Progress) -> list[Bridge]:
            proposals = search.propose(progress)
            Shapes([np.eye(3, 2)], shape_type="path")  # napari compiles for seconds at its first shape.
            return proposals

        def done(proposals: list[Bridge]) -> None:
            if self.reviewer is None:
                self._add_bridge_layer(source, Review(dict.fromkeys(proposals, OPEN)))
            else:
                self.reviewer.sync()
                move_layer(self.reviewer.layer, Placement.of(source).layer_options())
                self.reviewer.show(self.reviewer.review.updated(proposals, search.covers))
            assert self.reviewer
            self.reviewer.search, self._answered[self.reviewer] = search, choices
            self.jobs.say(_found(source, search, len(proposals)))
            self.changed.emit()
            if then:
                then()

        self.jobs.submit(work, done, "Finding bridges (the first run also compiles)")

    def apply(self) -> None:
        """Paint the kept bridges into a copy of the mask, as a new Labels layer."""
        reviewer, source = self.reviewer, self.source
        if reviewer is None or self._outdated:
            self.find(self._region, then=self.apply)
            return
        if source is None:
            raise ValueError("Open the mask that these bridges belong to.")
        reviewer.sync()
        search, review = self._search(self._region), reviewer.review
        kept = review.kept(reviewer.threshold) & np.array(list(map(search.covers, review.bridges)), bool)
        proposed, judged = (
            review.select(kept & chosen) for chosen in (review.verdicts == OPEN, review.verdicts != OPEN)
        )

        def done(result: tuple[np.ndarray, int, int]) -> None:
            pixels, *pieces = result
            options = search.region.patch_options() | {
                "name": f"{source.name} closed",
                "metadata": {PIECES: tuple(pieces)},
            }
            if isinstance(source, Labels):
                options |= {"colormap": source.colormap, "opacity": source.opacity}
            layer = Labels(pixels, **options)
            insert_quietly(self.viewer, layer, self.viewer.layers.index(source) + 1)
            self.jobs.say(
                f"Wrote “{layer.name}” with {counted(int(kept.sum()), 'bridge')}. "
                f"Pieces: {pieces[0]:,} before, {pieces[1]:,} after."
            )

        self.jobs.submit(lambda progress: search.paint(proposed, judged, progress), done, "Painting bridges")

    def join(self, plane: Plane, start: np.ndarray, stop: np.ndarray) -> None:
        """Add the most likely bridge between two places that the user has picked."""
        reviewer = self.reviewer
        assert reviewer
        search = self.search_around(np.array([start, stop]))
        if search.mask is None:
            raise ValueError("Adding a bridge needs its mask. Open it, and choose it as the input.")

        def done(bridge: Bridge) -> None:
            reviewer.add(bridge)
            self.jobs.say("Added a bridge.")

        self.jobs.submit(lambda _: search.between(plane, start, stop), done, "Adding a bridge")

    def search_around(self, positions: np.ndarray) -> Search:
        """A search of the reviewer's source that has these (row, col) positions in it."""
        source, reviewer = self.source, self.reviewer
        assert reviewer
        if source is None or isinstance(source, Points):
            blank = Search(Placement.of(reviewer.layer).around(positions), (), self.workspace.settings)
            return reviewer.search or blank
        whole = Placement.of(source)
        if is_huge(source):
            near = whole.around(positions)
            top, left = np.clip(near.origin, 0, whole.shape).tolist()
            bottom, right = np.clip(np.add(near.origin, near.shape), 0, whole.shape).tolist()
            return self._search(replace(whole, shape=(bottom - top, right - left), origin=(top, left)))
        search = self._search(None)
        return search.knowing(reviewer.search) if reviewer.search and not self._outdated else search

    def _search(self, region: Placement | None) -> Search:
        if self.source is None:
            raise ValueError("Open a mask, or try the sample.")
        return search_of(self.workspace, self.source, self.image, self.one_plane, region)

    def _choices(self) -> tuple[Any, ...]:
        """What the proposals depend on, besides the source."""
        settings = self.workspace.settings
        if isinstance(self.source, Points):
            return settings.sigma2, settings.tau
        return settings.max_gap, settings.labels == "equal", self.image

    @property
    def _outdated(self) -> bool:
        return self.reviewer in self._answered and self._answered[self.reviewer] != self._choices()

    @property
    def _region(self) -> Placement | None:
        """The part of a huge layer that was searched. Stepping has since moved the view."""
        search = self.reviewer.search if self.reviewer else None
        return search.region if search and search.mask is not None and is_huge(self.source) else None

    def _search_again(self) -> None:
        under_way = self.jobs.busy and self._asked is not None
        if self.jobs.watched and self._asked != self._choices() and (self._outdated or under_way):
            with self.jobs.explaining():
                self.find(self._region)

    def _add_bridge_layer(self, source: Layer, review: Review) -> None:
        name = "Curves" if isinstance(source, Points) else "Bridges"
        options = Placement.of(source).layer_options()
        layer = Layer.create(
            *bridge_layer_data(review, self.workspace.settings.min_confidence, name=name, **options)
        )
        self._turn_to(source, self._add_reviewer(layer))
        self.viewer.add_layer(layer)

    def _add_reviewer(self, layer: Shapes) -> Reviewer:
        self._reviewers[layer] = reviewer = Reviewer(self.workspace, layer)
        reviewer.changed.connect(self.changed)
        return reviewer

    def _turn_to(self, source: Layer | None, reviewer: Reviewer | None) -> None:
        if source is not self.source:
            self.image = None
        if source is not self.source or reviewer is not self.reviewer:
            self.jobs.cancel()
            self.jobs.say("")
            self._asked = None
        self.source, self.reviewer = source, reviewer
        if reviewer:
            reviewer.source = source
        self.changed.emit()

    def _welcome(self, layer: Layer) -> None:
        if is_bridge_layer(layer) and layer not in self._reviewers:
            reviewer = self._add_reviewer(layer)
            candidates = sorted(reversed(self.viewer.layers), key=lambda one: one is not self.source)
            self._turn_to(next((one for one in candidates if fits(one, reviewer.review)), None), reviewer)
        elif self.reviewer and self.source is None:
            if fits(layer, self.reviewer.review):
                self._turn_to(layer, self.reviewer)
            elif looks_like_mask(layer):
                self.choose(layer)
        elif looks_like_mask(layer) or (self.source is None and is_source(layer)):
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
            self._answered.pop(gone, None)
        for reviewer in self._reviewers.values():
            if reviewer.source is layer:
                reviewer.source = reviewer.search = None
            if layer in self._answered.get(reviewer, ()) or reviewer.source is None:
                self._answered.pop(reviewer, None)
        if layer is self.image:
            self.image = None
            self.jobs.cancel()
        if layer is self.source:
            self._turn_to(None, self.reviewer)
        elif gone and gone is self.reviewer:
            self.choose(self.source)
        self.changed.emit()


def counted(number: int, thing: str) -> str:
    """A number of things, in words."""
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _found(source: Layer, search: Search, count: int) -> str:
    if search.keypoints is not None:
        return f"Traced {counted(count, 'curve')}."
    notes = [f"Proposed {counted(count, 'bridge')}." if count else "Found no gap to bridge."]
    if is_huge(source):
        rows, cols = search.region.shape
        notes.append(f"Only the {rows:,} × {cols:,} pixels in view were searched, and Apply covers those.")
    elif source.ndim > 2:
        notes.append("Gaps across planes are not closed.")
    return " ".join(notes)
