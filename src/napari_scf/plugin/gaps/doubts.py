"""How far the numbers can be trusted: their scores against a true mask, and how they move with Confidence."""

from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ... import measures
from ...arrays.stacks import each_plane, plane_of
from ...core.plotting import ERROR_COLOURS
from ...core.tasks import Progress
from ...io.regions import truth_in
from ...measures.comparison import pooled_scores
from ...measures.network import pooled
from ..common.jobs import Deferred, Jobs
from ..common.tags import remove_tagged
from .controller import GapController
from .graph import ERRORS, MeasuredGraph
from .results import Results, measured

CONFIDENCES = np.arange(21) / 20


class Doubts(QObject):
    """Works both out in the background, and again when what they depend on changes."""

    changed = Signal()

    def __init__(self, controller: GapController, results: Results, graph: MeasuredGraph) -> None:
        super().__init__(controller)
        self._controller, self._results, self._graph = controller, results, graph
        self.comparing, self.sweeping = Jobs(), Jobs()
        self.truth: Layer | None = None
        self.scores: list[dict[str, float]] = []  # of the mask before and after Apply, and of the truth
        self.plotting = False  # whether the trend is wanted
        self.trend: list[dict[str, float]] = []  # what Apply would give at each of the `CONFIDENCES`
        self._compared: Any = None  # what each was last asked for
        self._swept: Any = None
        Deferred(self, self._update, controller.changed, results.changed)

    def compare_with(self, truth: Layer | None) -> None:
        self.truth = self._results.not_the_input(truth)
        self._update()

    def plot(self, wanted: bool) -> None:
        self.plotting = wanted
        self._update()

    def _update(self) -> None:
        for jobs, ask in (self.comparing, self._compare), (self.sweeping, self._sweep):
            with jobs.explaining():
                ask()

    def _compare(self) -> None:
        applied, choice = self._results.latest, self._controller.choice
        truth = choice.sources.get(self.truth)
        truth = truth if self.comparing.watched else None
        wanted = (applied.numbers, truth, truth.version()) if applied and truth else None
        if wanted == self._compared:
            return
        self._compared, self.scores = wanted, []
        self._restart(self.comparing)
        remove_tagged(self._controller.viewer, ERRORS)
        if not (wanted and applied and truth and choice.source):
            return
        crop, region, masks = applied.request.crop, applied.region, (applied.original, applied.pixels)
        read = choice.source.fitted(truth.layer, crop, truth_in)

        def work(progress: Progress) -> list[dict[Any, measures.Comparison]]:
            true, within = read(), region()
            found: list[dict[Any, measures.Comparison]] = [{}, {}]
            for (side, *plane), share in each_plane((2, *crop.shape[: crop.depth]), progress):
                mask, truth, inside = (plane_of(one, tuple(plane)) for one in (masks[side], true, within))
                score = measures.compare(mask, truth, crop.spacing, within=inside, progress=share)
                found[side][tuple(plane)] = score
            return found

        def done(found: list[dict[Any, measures.Comparison]]) -> None:
            if self._results.latest is not applied:
                return
            series = [list(planes.values()) for planes in found]
            self.scores = [pooled_scores(ones) | pooled([one.measured for one in ones]) for ones in series]
            self.scores.append(pooled([one.truth for one in series[0]]))
            errors = [
                (self._graph.in_layer(plane, getattr(one, f"{kind}_points")[::2]), colour)
                for plane, one in found[1].items()
                for kind, colour in ERROR_COLOURS.items()
            ]
            self._graph.dots(ERRORS, errors, 2)
            self.changed.emit()

        self.comparing.submit(work, done, "Comparing with the truth")

    def _sweep(self) -> None:
        controller, reviewer = self._controller, self._controller.choice.reviewer
        labels, wanted = controller.workspace.settings.labels, None
        if self.plotting and self.sweeping.watched and reviewer and reviewer.source and reviewer.request:
            wanted = reviewer.request, dict(reviewer.review), labels, self._results.region_version
        if wanted == self._swept:
            return
        self._swept, self.trend = wanted, []
        self._restart(self.sweeping)
        if not (wanted and reviewer):
            return
        request, review = wanted[0], reviewer.review
        region = self._results.region_for(request.crop)

        def work(progress: Progress) -> list[dict[str, float]]:
            trend, within, last = list[dict[str, float]](), region(), None
            for (step,), share in each_plane(CONFIDENCES.shape, progress):
                kept = review.select(review.kept(CONFIDENCES[step]))
                if (kept := [one for one in kept if request.crop.holds(one).any()]) != last:
                    numbers = measured(request.crop, request.paint(kept, labels)[1], within, share)
                trend.append(pooled(list(numbers.values())))
                last = kept
            return trend

        def done(trend: list[dict[str, float]]) -> None:
            self.trend = trend
            self.changed.emit()

        self.sweeping.submit(work, done, "Measuring at each confidence")

    def _restart(self, jobs: Jobs) -> None:
        jobs.reset()
        self.changed.emit()
