"""How far the numbers can be trusted: their scores against a true mask, and how they move with Confidence."""

from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer, Signal

from ... import measures
from ...arrays.stacks import plane_of
from ...core.plotting import ERROR_COLOURS
from ...core.tasks import Progress, part
from ...io.regions import truth_in
from ...measures.comparison import pooled_scores
from ...measures.network import pooled
from ..common.jobs import Jobs
from .controller import GapController
from .graph import ERRORS, MeasuredGraph
from .results import Results, measured

CONFIDENCES = np.arange(21) / 20


class Doubts(QObject):
    """Works both out in the background, and again when what they depend on changes.

    Attributes
    ----------
    truth : Layer or None
    scores : list of dict
        Empty, or the numbers and scores of the mask before and after Apply, and the truth's numbers.
    plotting : bool
        Whether the `trend` is wanted.
    trend : list of dict
        Empty, or the numbers that Apply would give at each of the `CONFIDENCES`.
    """

    changed = Signal()

    def __init__(self, controller: GapController, results: Results, graph: MeasuredGraph) -> None:
        super().__init__(controller)
        self._controller, self._results, self._graph = controller, results, graph
        self.comparing, self.sweeping = Jobs(), Jobs()
        self.truth: Layer | None = None
        self.scores: list[dict[str, float]] = []
        self.plotting = False
        self.trend: list[dict[str, float]] = []
        self._compared: Any = None  # what each was last asked for
        self._swept: Any = None
        self._timer = QTimer(self)  # Layers must not be removed while napari walks the list.
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)
        for signal in controller.changed, results.changed:
            signal.connect(self._update_soon)

    def compare_with(self, truth: Layer | None) -> None:
        self.truth = self._results.not_the_input(truth)
        self._update()

    def plot(self, wanted: bool) -> None:
        self.plotting = wanted
        self._update()

    def _update_soon(self) -> None:
        self._timer.start(0)

    def _update(self) -> None:
        for jobs, ask in (self.comparing, self._compare), (self.sweeping, self._sweep):
            with jobs.explaining():
                ask()

    def _compare(self) -> None:
        applied, choice = self._results.latest, self._controller.choice
        truth = choice.sources.get(self.truth)
        wanted = (
            (applied.numbers, truth, truth.version())
            if applied and truth and self.comparing.watched
            else None
        )
        if wanted == self._compared:
            return
        self._compared, self.scores = wanted, []
        self._restart(self.comparing)
        self._graph.remove(ERRORS)
        if not (wanted and applied and truth and choice.source):
            return
        crop, region, masks = applied.request.crop, applied.region, (applied.original, applied.pixels)
        read = choice.source.fitted(truth.layer, crop, truth_in)

        def work(progress: Progress) -> list[dict[Any, measures.Comparison]]:
            true, within = read(), region()
            return [
                {
                    plane: measures.compare(
                        mask[plane], true[plane], crop.spacing, within=plane_of(within, plane), progress=share
                    )
                    for plane, share in crop.planes(part(progress, done / 2, (done + 1) / 2))
                }
                for done, mask in enumerate(masks)
            ]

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
            for done, confidence in enumerate(CONFIDENCES):
                kept = [
                    one for one in review.select(review.kept(confidence)) if request.crop.holds(one).any()
                ]
                if kept != last:
                    share = part(progress, done / len(CONFIDENCES), (done + 1) / len(CONFIDENCES))
                    numbers = measured(request.crop, request.paint(kept, labels)[1], within, share)
                trend.append(pooled(list(numbers.values())))
                last = kept
            return trend

        def done(trend: list[dict[str, float]]) -> None:
            self.trend = trend
            self.changed.emit()

        self.sweeping.submit(work, done, "Measuring at each confidence")

    def _restart(self, jobs: Jobs) -> None:
        jobs.cancel()
        jobs.say("")
        self.changed.emit()
