"""Finds bridges for the chosen layer off the GUI thread, and keeps them up to date with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import QObject, Signal

from ... import gaps
from ...contours.bridge import Bridge
from ...core.tasks import Progress
from ...gaps.repair import Proposal
from ...gaps.review import OPEN, Review
from ...io.masks import blank_state
from ..common import warmup
from ..common.bridge_layer import ORIGIN, SAVED
from ..common.jobs import Deferred, Jobs
from ..common.workspace import Workspace
from ..fields.request import counted
from . import messages
from .choice import LayerChoice
from .request import GapRequest
from .reviewer import Reviewer

AfterSearch = Callable[[Reviewer, GapRequest], None]

# Compiled in another process, since compiling in a job would stall the window.
FIRST_RUN = """
import numpy as np
from napari_scf.gaps.effects import network_effects
mask = np.zeros((40, 120), np.uint8)
mask[19:22, :45] = mask[19:22, 60:] = 1
repair = scf.close_gaps(mask, mask + np.eye(40, 120))
network_effects(mask, repair.bridges), scf.measure(repair.mask)
"""


class GapController(QObject):
    """Once there are bridges, it finds them again whenever the mask or a setting changes."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace, self.viewer = workspace, workspace.viewer
        self.choice, self.jobs = LayerChoice(workspace), Jobs()
        self.ranking = Jobs()  # They work out which verdicts matter.
        self.one_plane = False  # whether to work on only the current plane, or volume, of a series
        self.wanted: GapRequest | None = None  # what the layers and settings now ask for...
        self.problem: ValueError | None = None  # ...or why they make no sense
        self._asked: GapRequest | None = None  # the last search that was started
        signals = self.choice.changed, workspace.settings_changed, workspace.keypoints_edited
        self.update_soon = Deferred(self, self._update, *signals).request
        self.choice.switched.connect(self._abandon)
        warmup.start(FIRST_RUN)

    @property
    def outdated(self) -> bool:
        """Whether the bridges were found for other pixels or settings."""
        reviewer = self.choice.reviewer
        return bool(reviewer and reviewer.source and reviewer.request != self.wanted)

    def find(self) -> None:
        """Propose bridges. The verdicts given so far stay."""
        self._propose(self._fresh_request(None))

    def start_review(self) -> None:
        """Add a layer for traces, with no search, unless the input has bridges already."""
        if self.choice.reviewer is None:
            request = self._fresh_request(None)
            self.choice.add_bridges(Review({}), request.crop.order, "Traces").request = request
            self.choice.remember()
            self.changed.emit()

    def when_up_to_date(self, then: AfterSearch) -> None:
        """Call this with bridges for the mask as it is now, which may take a search."""
        reviewer = self.choice.reviewer
        if reviewer and reviewer.source is None:
            raise ValueError("Open the mask that these bridges belong to.")
        request = self._fresh_request(None if self.one_plane else self._latest)
        if (reviewer := self.choice.reviewer) and reviewer.request == request:
            reviewer.sync()
            then(reviewer, request)
        else:
            self._propose(request, then)

    def after_search(self, then: Callable[[], None]) -> None:
        """Call this once any search that is due has ended. One that cannot be made is not waited for."""
        if self.choice.source:
            self.choice.source.recheck()
        self._update()
        if self.wanted and self.outdated and self.jobs.busy:
            self._propose(self.wanted, lambda *_: then())
        else:
            then()

    def request_around(self, points: np.ndarray | None) -> GapRequest:
        """A request whose crop holds these points, or what is in view."""
        if (source := self.choice.source) is None:
            raise ValueError("That needs the mask of these bridges. Open it, and choose it as the input.")
        return source.request(self.one_plane, around=points)

    def learn(self, others: Callable[[], list[Review]] = list) -> None:
        """Refit the confidences to the verdicts in every bridge layer, and in those that `others` reads."""
        reviews = [reviewer.review for reviewer in self.choice.reviewers.values()]

        def work(_: Progress) -> tuple[gaps.Weights, int]:
            judged = {one: review[one] for review in (*others(), *reviews) for one in review.judged}
            if not (taught := {bridge: verdict for bridge, verdict in judged.items() if bridge.cues}):
                raise ValueError("Accept and reject some of the proposed bridges first.")
            return gaps.learn_from_verdicts(list(taught), list(taught.values())), len(taught)

        def done(learned: tuple[gaps.Weights, int]) -> None:
            self.workspace.change(weights=learned[0])
            self.ranking.say(f"Learned from {counted(learned[1], 'verdict')}. The settings now hold it.")

        self.jobs.submit(work, done, "Learning from your verdicts")

    @property
    def _latest(self) -> GapRequest | None:
        reviewer = self.choice.reviewer
        return self._asked or (reviewer.request if reviewer else None)

    def _fresh_request(self, like: GapRequest | None) -> GapRequest:
        if (source := self.choice.source) is None:
            raise ValueError("Open a mask, or try the sample.")
        source.recheck()
        if self.choice.reviewer is None:
            source.follow_view()
        with self._noting_problem():
            self.adopt()
            self.wanted = source.request(self.one_plane, like)
        if self.problem:
            raise self.problem
        return self.wanted

    def _update(self) -> None:
        source, before = self.choice.source, self.problem
        with self._noting_problem():
            if source and self.jobs.watched:
                self.adopt()
                self.wanted = source.request(self.one_plane, self._latest)
        if self.wanted and self._latest not in (None, self.wanted):
            self._propose(self.wanted)
        elif str(self.problem) != str(before):
            self.jobs.say(str(self.problem or ""))
        self.changed.emit()

    @contextmanager
    def _noting_problem(self) -> Iterator[None]:
        self.wanted = self.problem = None
        try:
            with messages.in_plain_words():
                yield
        except ValueError as error:
            self.problem = error.with_traceback(None)
        if self.wanted and self.wanted.keypoints is None:
            crop = self.wanted.crop  # So that saved settings give the same bridges for a file with no sizes.
            self.workspace.change(spacing=crop.spacing if crop.raster.calibrated else None)
        self.choice.remember()

    def adopt(self) -> None:
        """Take it that bridges from a file were found in their mask as it is now."""
        source, reviewer = self.choice.source, self.choice.reviewer
        if source and reviewer and reviewer.request is None:
            if not source.tracing:
                source.restore(reviewer.layer.metadata[ORIGIN])
            request = source.request(self.one_plane)
            if any(len(bridge.plane) > request.crop.depth for bridge in reviewer.review.bridges[:1]):
                raise ValueError("The dock reviews one channel. Run close-gaps --review again, with --class.")
            if reviewer.layer.ndim != source.layer.ndim:  # A file leaves out channels and axes of length one.
                kept = {key: reviewer.layer.metadata[key] for key in (SAVED, ORIGIN)}
                reviewer.layer.metadata[SAVED] = reviewer.review
                self.viewer.layers.remove(reviewer.layer)
                reviewer = self.choice.add_bridges(reviewer.review, request.crop.order, reviewer.layer.name)
                reviewer.layer.metadata.update(kept)
            reviewer.order, reviewer.request = list(request.crop.order), request
            reviewer.draw()
            self._rank(reviewer, request)
            if self.workspace.settings.steered and source.image is None:
                self.jobs.say(messages.picture_missing(reviewer.layer.metadata[ORIGIN]))

    def _propose(self, request: GapRequest, then: AfterSearch | None = None) -> None:
        def work(progress: Progress) -> tuple[list[Proposal], str]:
            warmup.wait(progress, FIRST_RUN)
            with messages.in_plain_words():
                proposals = request.propose(progress)
            Shapes([np.eye(3, 2)], shape_type="path")  # napari compiles for seconds at its first shape.
            blank = request.keypoints is None and not any(proposal.bridges for proposal in proposals)
            return proposals, blank_state(request.crop.mask.pixels) if blank else ""

        self._asked = request
        self.ranking.cancel()
        done = partial(self._show, request, then)
        self.jobs.submit(work, done, "Finding bridges (the first run also compiles)")

    def _show(self, request: GapRequest, then: AfterSearch | None, found: tuple[list[Proposal], str]) -> None:
        reviewer, crop, (proposals, blank) = self.choice.reviewer, request.crop, found
        bridges = [bridge for proposal in proposals for bridge in proposal.bridges]
        if reviewer and (reviewer.order, reviewer.dimensions) != (list(crop.order), len(crop.spacing)):
            self.viewer.layers.remove(reviewer.layer)  # Along other axes, its bridges mean nothing.
            reviewer = None
        if reviewer:
            reviewer.sync()
            reviewer.show(reviewer.review.updated(bridges, request.covers))
        else:
            reviewer = self.choice.add_bridges(Review(dict.fromkeys(bridges, OPEN)), crop.order)
        reviewer.request, reviewer.proposals, self._asked = request, proposals, None
        self.choice.remember()
        assert reviewer.source
        self.jobs.say(messages.outcome(reviewer.source.layer, request, proposals, blank))
        self._rank(reviewer, request)
        if then:
            then(reviewer, request)

    def _rank(self, reviewer: Reviewer, request: GapRequest) -> None:
        def done(effects: dict[Bridge, float]) -> None:
            reviewer.sync()
            reviewer.show(Review(reviewer.review, effects))

        if request.keypoints is None:
            work = partial(request.effects, reviewer.review.bridges)
            self.ranking.submit(work, done, "Ranking the bridges", failed=lambda _: None)

    def _abandon(self) -> None:
        self.jobs.reset()
        self.ranking.reset()
        self._asked = self.wanted = self.problem = None
