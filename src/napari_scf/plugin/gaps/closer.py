"""Finds bridges for the chosen layer and paints them, off the GUI thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes
from qtpy.QtCore import QObject, Signal

from ...arrays.planes import Plane
from ...contours.bridge import Bridge
from ...core.tasks import Progress
from ...gaps.review import OPEN, Review
from ..common.jobs import Jobs
from ..common.placement import Placement, is_huge
from ..common.tags import insert_quietly
from ..common.workspace import Workspace
from ..fields.request import counted
from .chosen import Chosen
from .search import Found, Search
from .sources import PIECES, search_of, spacing_of
from .words import outcome


def closer_of(workspace: Workspace) -> "Closer":
    """The one `Closer` of a viewer. Any number of docks show and steer it."""
    return workspace.findChild(Closer) or Closer(workspace)


class Closer(QObject):
    """Runs the jobs of closing gaps. Once there are bridges, it finds them again when a choice changes.

    Attributes
    ----------
    one_plane : bool
        Whether to work on only the current plane of a stack.
    pieces : (int, int) or None
        The number of pieces before and after the last `apply`.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace, self.viewer = workspace, workspace.viewer
        self.chosen, self.jobs = Chosen(workspace), Jobs()
        self.one_plane = False
        self.pieces: tuple[int, int] | None = None
        self._asked: Search | None = None  # the last search that was started, until it ends
        self.chosen.changed.connect(self.changed)
        self.chosen.switched.connect(self._abandon)
        workspace.settings_changed.connect(self._find_again)
        workspace.keypoints_edited.connect(self._find_again)

    def steer_by(self, image: Layer | None) -> None:
        """Choose the picture that steers the bridges."""
        self.chosen.steer_by(image)
        self._find_again()

    def note_spacing(self) -> None:
        """Put the mask's pixel size in the settings, so that they give the same bridges in the command."""
        source = self.chosen.source
        if source is not None and not isinstance(source, Points):
            self.workspace.change(spacing=spacing_of(source))

    def find(self) -> None:
        """Propose bridges. The verdicts given so far stay."""
        self._propose(self._search(None))

    def apply(self) -> None:
        """Paint the kept bridges into a copy of the mask, as a new Labels layer."""
        reviewer, source = self.chosen.reviewer, self.chosen.source
        if reviewer and source is None:
            raise ValueError("Open the mask that these bridges belong to.")
        search = self._search(self._latest)
        if reviewer is None or self._searching or (reviewer.search and reviewer.search.differs(search)):
            self._propose(search, then=self.apply)
            return
        assert source is not None
        reviewer.sync()
        review = reviewer.review
        kept = review.kept(reviewer.threshold) & np.array(list(map(search.meets, review.bridges)), bool)

        def done(result: tuple[np.ndarray, int, int]) -> None:
            pixels, self.pieces = result[0], result[1:]
            options = {"name": f"{source.name} closed", "metadata": {PIECES: self.pieces}}
            if isinstance(source, Labels):
                options |= {"colormap": source.colormap, "opacity": source.opacity}
            layer = Labels(pixels, **options, **search.region.patch_options())
            insert_quietly(self.viewer, layer, self.viewer.layers.index(reviewer.layer))
            self.jobs.say(f"Painted {counted(kept.sum(), 'bridge')} into the new layer “{layer.name}”.")
            self.changed.emit()

        self._asked = None
        self.jobs.submit(partial(search.paint, review.select(kept)), done, "Painting bridges")

    def join(self, plane: Plane, start: np.ndarray, stop: np.ndarray) -> None:
        """Add the most likely bridge between two places that the user has picked."""
        reviewer, search = self.chosen.reviewer, self.search_around(np.array([start, stop]))
        assert reviewer
        if search.mask is None:
            raise ValueError("Adding a bridge needs its mask. Open it, and choose it as the input.")

        def done(bridge: Bridge) -> None:
            reviewer.add(bridge)
            self.jobs.say("Added a bridge.")

        self._asked = None
        self.jobs.submit(lambda _: search.between(plane, start, stop), done, "Adding a bridge")

    def search_around(self, positions: np.ndarray) -> Search:
        """A search that has these (row, col) positions in it. With no source, it is of a blank page."""
        source, reviewer = self.chosen.source, self.chosen.reviewer
        assert reviewer
        if source is None:
            return Search(Placement.of(reviewer.layer).around(positions), (), self.workspace.settings)
        search = self._search(reviewer.search, around=positions)
        whole = isinstance(source, Points) or not is_huge(source)
        return (
            reviewer.search if whole and reviewer.search and not reviewer.search.differs(search) else search
        )

    def _propose(self, search: Search, then: Callable[[], None] | None = None) -> None:
        def work(progress: Progress) -> Found:
            found = search.propose(progress)
            Shapes([np.eye(3, 2)], shape_type="path")  # napari compiles for seconds at its first shape.
            return found

        def done(found: Found) -> None:
            self._asked = None
            if reviewer := self.chosen.reviewer:
                reviewer.sync()
                reviewer.show(reviewer.review.updated(found.bridges, search.covers))
            else:
                reviewer = self.chosen.add_bridges(Review(dict.fromkeys(found.bridges, OPEN)))
            reviewer.search = search
            self.jobs.say(outcome(self.chosen.source, search, found))
            self.changed.emit()
            if then:
                then()

        self.note_spacing()
        self._asked = search
        self.jobs.submit(work, done, "Finding bridges (the first run also compiles)")

    def _find_again(self) -> None:
        if self.jobs.watched and (latest := self._latest):
            with self.jobs.explaining():
                if latest.differs(search := self._search(latest)):
                    self._propose(search)

    @property
    def _searching(self) -> bool:
        return self._asked is not None and self.jobs.running is not None and not self.jobs.running.cancelled

    @property
    def _latest(self) -> Search | None:
        """The search under way, or else the one behind the bridges."""
        reviewer = self.chosen.reviewer
        return self._asked if self._searching else reviewer.search if reviewer else None

    def _search(self, like: Search | None, around: np.ndarray | None = None) -> Search:
        """What to search now. Of a huge layer: the part `around` some positions, or `like`'s, or the view."""
        source, region = self.chosen.source, None
        if source is None:
            raise ValueError("Open a mask, or try the sample.")
        if not isinstance(source, Points) and is_huge(source):
            region = like.region if like else None  # Stepping has moved the view since.
            if around is not None:
                region = _clipped(Placement.of(source), around)
        return search_of(self.workspace, source, self.chosen.image, self.one_plane, region)

    def _abandon(self) -> None:
        self.jobs.cancel()
        self.jobs.say("")
        self._asked = self.pieces = None


def _clipped(whole: Placement, positions: np.ndarray) -> Placement:
    """The part of a plane around some positions."""
    near = whole.around(positions)
    top, left = np.clip(near.origin, 0, whole.shape).tolist()
    bottom, right = np.clip(np.add(near.origin, near.shape), 0, whole.shape).tolist()
    return replace(whole, shape=(bottom - top, right - left), origin=(top, left))
