"""The tracing tool: clicks become a curve, and the likeliest way on follows the mouse."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from ...arrays.planes import Plane
from ...arrays.stacks import plane_of
from ...contours.bridge import TRACED, Bridge
from ...core import checks
from ...core.tasks import Progress
from ...gaps.relabelling import by_plane
from ...io import to_mask
from ...tracing.tracer import CURVE_KINDS, Tracer, joined
from ..common import warmup
from ..common.bridge_layer import MASK_CHOICES, choices_in
from ..common.jobs import Jobs
from ..common.placement import is_huge
from ..common.tags import insert_quietly
from . import messages
from .controller import GapController
from .reviewer import Reviewer
from .sources import RESULT, Source, laid_over

FIRST_TRACE = "import numpy as np; scf.Tracer(np.eye(32)).trace([(2, 2), (30, 30)])"


@dataclass(eq=False)
class Click:
    """The points under the mouse, along t, z, y and x, and how far off it may be. Jobs fill in the rest."""

    ray: np.ndarray
    slip: float
    place: np.ndarray | None = None
    part: Bridge | None = None  # from the click before
    heading: np.ndarray | None = None
    glow: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # the `Stretch.field`
    error: str = ""  # why it was refused


@dataclass(eq=False)
class Draft:
    """A trace that is being drawn, or that has `ended` and waits for its last parts."""

    tracer: Callable[[Plane], Tracer]
    depth: int
    clicks: list[Click] = field(default_factory=list)
    ended: bool = False

    def follow(self, clicks: list[Click], glowing: Click | None) -> None:
        """In a job: find where these clicks lead, unless that is known."""
        last = None
        for click in clicks:
            if click.place is None and not click.error:
                try:
                    self._reach(click, last, click is glowing)
                except ValueError as error:
                    click.error = str(error)
            last = last if click.error else click

    def _reach(self, click: Click, last: Click | None, glowing: bool) -> None:
        planes, points = np.split(click.ray, [self.depth], axis=1)
        plane = tuple(map(round, planes[len(planes) // 2]))
        start = None
        if last and last.place is not None:
            if tuple(last.place[: self.depth]) != plane:
                raise ValueError("A trace stays in one image of a series. Press Enter to end this one.")
            start = last.place[self.depth :]
        tracer = self.tracer(plane)
        place = tracer.snap(points, click.slip, start)
        if last and start is not None:
            stretch = tracer.stretch(start, place, last.heading)
            click.part, click.heading = replace(stretch.bridge, plane=plane), stretch.heading
            click.glow = stretch.field() if glowing else None
        click.place = np.r_[plane, place]


class Pen(QObject):
    """Traces on the picture that steers the chosen input, or else on the input itself."""

    moved = Signal()  # for the `places`, the `parts` or `ahead`

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self.jobs = controller, Jobs()
        self.kind = CURVE_KINDS[0]  # what the `Tracer` follows
        self.ahead: Click | None = None  # what a click would add
        self._drafts: list[Draft] = []
        self._tracers: tuple[Any, Any] = None, None  # what they were made for, and what makes them
        controller.choice.switched.connect(self._abandon)

    @property
    def places(self) -> list[np.ndarray]:
        """Where the clicks of the trace in hand lie."""
        return [click.place for click in self._clicks if click.place is not None]

    @property
    def parts(self) -> list[Bridge]:
        """The curves between them, and on to the mouse."""
        return [click.part for click in (*self._clicks, self.ahead) if click and click.part]

    def take_up(self) -> None:
        warmup.start(FIRST_TRACE)
        self.jobs.say("")

    def click(self, ray: np.ndarray, slip: float) -> None:
        """Fix the curve up to here. On its last click that ends it, and on its first it closes an outline."""
        reviewer, clicks = self._controller.choice.reviewer, self._clicks
        assert reviewer
        if not clicks:
            self._drafts = [draft for draft in self._drafts if draft.ended]
            self._drafts.append(Draft(self._tracer(reviewer), len(reviewer.order) - reviewer.dimensions))
        if len(clicks) > 1 and _is_on(clicks[-1], ray, slip):
            self.end()
        elif len(clicks) > 1 and _is_on(clicks[0], ray, slip):
            self._clicks.append(Click(clicks[0].ray, clicks[0].slip))
            self.end()
        else:
            self._drafts[-1].clicks.append(Click(ray, slip))
            self._follow()

    def hover(self, ray: np.ndarray, slip: float) -> None:
        if clicks := self._clicks:
            closing = len(clicks) > 1 and _is_on(clicks[0], ray, slip)
            self._follow(Click(clicks[0].ray, clicks[0].slip) if closing else Click(ray, slip))

    def back(self) -> None:
        """Undo the last click."""
        del self._clicks[-1:]
        self._follow()

    def end(self) -> None:
        """Add the trace in hand to the review."""
        if self._clicks:
            self._drafts[-1].ended = True
            self._follow()

    def drop(self) -> None:
        """Forget the trace in hand."""
        if self._clicks:
            self._clicks.clear()
            self._follow()

    def paint(self) -> None:
        """Add a Labels layer of the kept traces alone, with a label for each."""
        from ...gaps.draw import draw_bridges  # It loads numba.

        reviewer = self._controller.choice.reviewer
        traces = kept_traces(reviewer)
        assert reviewer
        crop = self._controller.request_around(np.vstack([trace.curve for trace in traces])).crop
        numbered = [replace(one, labels=(label, label)) for label, one in enumerate(traces, 1)]
        inside = [crop.moved(one, -1) for one in numbered if crop.holds(one).any()]

        def work(_: Progress) -> np.ndarray:
            checks.require_memory(8 * math.prod(crop.shape), "A mask of the traces", "Export them as ROIs.")
            labels = np.zeros(crop.shape, np.min_scalar_type(len(traces)))
            for plane, here in by_plane(inside).items():
                labels[plane] = draw_bridges(labels[plane], here, spacing=crop.spacing)
            return labels

        def done(labels: np.ndarray) -> None:
            pixels, place = laid_over(reviewer.layer, crop.order, crop.origin, labels)
            layer, viewer = Labels(pixels, name="Traced", metadata={RESULT: True}, **place), reviewer.viewer
            insert_quietly(viewer, layer, viewer.layers.index(reviewer.layer))
            self._controller.jobs.say(messages.painted_traces(traces, crop, layer.name))

        self._controller.jobs.submit(work, done, "Painting the traces")

    @property
    def _clicks(self) -> list[Click]:
        return self._drafts[-1].clicks if self._drafts and not self._drafts[-1].ended else []

    def _tracer(self, reviewer: Reviewer) -> Callable[[Plane], Tracer]:
        if (source := reviewer.source) is None:
            raise ValueError("Tracing needs the picture or the mask. Open it, and choose it as the input.")
        settings, shown = self._controller.workspace.settings, source.image or source.layer
        version = self._controller.choice.sources[shown].version() if not is_huge(shown) else id(shown.data)
        choices = choices_in(settings)
        wanted = source, shown, version, source.raster(choices).spacing, choices, self.kind
        if wanted != self._tracers[0]:
            self._tracers = wanted, _tracers(source, settings, self.kind)
        return self._tracers[1]  # type: ignore[no-any-return]

    def _follow(self, ahead: Click | None = None) -> None:
        """Every job takes up all the clicks that are still open, since it replaces the job before it."""
        reviewer, drafts = self._controller.choice.reviewer, [(one, one.clicks[:]) for one in self._drafts]
        ended = [draft for draft in self._drafts if draft.ended]
        if ahead is None:
            self.ahead = None
            self.moved.emit()

        def work(progress: Progress) -> None:
            warmup.wait(progress, FIRST_TRACE)
            for draft, clicks in drafts:
                draft.follow([*clicks, ahead] if ahead and draft not in ended else clicks, ahead)

        def done(_: None) -> None:
            assert reviewer
            for draft, clicks in drafts:
                for click in clicks:
                    if click.error and click in draft.clicks:
                        draft.clicks.remove(click)
                        self.jobs.say(click.error)
                if draft in ended and draft in self._drafts:
                    self._drafts.remove(draft)
                    self._add(reviewer, [click.part for click in draft.clicks if click.part])
            self.ahead = ahead if drafts and drafts[-1][1] == self._clicks else None
            self.moved.emit()

        self.jobs.submit(work, done, "Tracing (the first run also compiles)", preview=True)

    def _add(self, reviewer: Reviewer, parts: list[Bridge]) -> None:
        if parts and reviewer.request:
            reviewer.add(trace := replace(joined(parts), plane=parts[0].plane))
            self.jobs.say(messages.traced(trace, reviewer.request.crop))
        elif not parts:
            self.jobs.say("A trace needs two clicks.")

    def _abandon(self) -> None:
        self.jobs.reset()
        self._drafts, self._tracers, self.ahead = [], (None, None), None
        self.moved.emit()


def kept_traces(reviewer: Reviewer | None) -> list[Bridge]:
    if not (traces := [one for one in (reviewer.kept if reviewer else []) if one.kind == TRACED]):
        raise ValueError("There are no traces yet. Press Trace, and click along a curve.")
    return traces


def _is_on(click: Click, ray: np.ndarray, slip: float) -> bool:
    """Whether the mouse is where a click was, or where it snapped to."""
    spots = click.ray[[len(click.ray) // 2]] if click.place is None else click.place[None]
    spots = np.vstack([spots, click.ray]) if len(click.ray) == 1 else spots
    return bool(np.linalg.norm(ray[:, None] - spots, axis=-1).min() <= 2 * slip)


def _tracers(source: Source, settings: Any, kind: str) -> Callable[[Plane], Tracer]:
    """What makes the `Tracer` of a plane or volume, in a job. A lazy layer stays unread."""
    raster = source.raster(choices_in(settings))
    plain = raster.channel(0)
    image = source.image or (source.layer if source.grey else None)
    picture = None if image is None else source.picture(image, plain, settings)

    @lru_cache(1)
    def tracer(plane: Plane) -> Tracer:
        if not all(0 <= index < size for index, size in zip(plane, plain.shape, strict=False)):
            raise ValueError("That click is outside the image.")
        if picture is not None:
            return Tracer(plane_of(picture, plane), kind, plain.spacing, hidden=plane_of(plain.hidden, plane))
        with messages.in_plain_words():
            mask = to_mask(raster, **{name: getattr(settings, name) for name in MASK_CHOICES})
        curves = plane_of(mask.pixels, plane) != 0
        return Tracer(curves, kind, plain.spacing, hidden=plane_of(mask.hidden, plane))

    return tracer
