"""Apply: the repaired mask, its numbers, its regions and fibres, and the files that they go to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer, Shapes
from qtpy.QtCore import QObject, Signal

from ... import io, measures
from ...arrays.planes import Plane
from ...arrays.stacks import plane_of
from ...contours.bridge import CUT, Bridge
from ...core.tasks import Progress, ignore_progress, part
from ...gaps.review import ADDED
from ...io.measurements import series_table
from ...io.project import has_shape
from ...io.tables import write_table
from ...measures.network import Measurements, pooled
from ..common.bridge_layer import ORIGIN
from ..common.jobs import Jobs
from ..common.tags import insert_quietly
from . import messages
from .controller import GapController
from .request import Crop, GapRequest
from .reviewer import Reviewer
from .sources import RESULT, laid_over

OUTDATED = " (out of date)"  # after a layer's name


@dataclass
class Applied:
    """A repaired mask along t, z, y and x, with what it was made from and the `layers` made from it.

    The first layer shows it, and the `pixels` follow what is painted there, as of that layer's `version`.
    `region` reads the region of interest, as of `region_version`. `numbers` are those of each plane.
    """

    request: GapRequest
    bridges: list[Bridge]
    labels: str
    original: np.ndarray
    pixels: np.ndarray
    region: Callable[[], Any]
    region_version: Any
    layers: list[Layer] = field(default_factory=list)
    before: dict[str, float] = field(default_factory=dict)
    numbers: dict[Plane, Measurements] = field(default_factory=dict)
    version: Any = None
    measured: bool = True  # whether the numbers are of these pixels and this region

    @property
    def after(self) -> dict[str, float]:
        return pooled(list(self.numbers.values()))

    def measure(self, progress: Progress) -> tuple[dict[str, float], dict[Plane, Measurements]]:
        """New values for `before` and `numbers`."""
        crop, pixels, within = self.request.crop, self.pixels, self.region()
        before = measured(crop, self.original, within, part(progress, 0, 0.5))
        return pooled(list(before.values())), measured(crop, pixels, within, part(progress, 0.5, 1))


class Results(QObject):
    """Makes the layers, and marks them once the mask, the settings or the verdicts have moved on."""

    changed = Signal()

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self._viewer, self.jobs = controller, controller.viewer, Jobs()
        self.measuring = Jobs()  # They measure again, after painting in the result or a change of region.
        self.within: Layer | None = None  # the region of interest
        self._applied: dict[Reviewer, Applied] = {}
        controller.changed.connect(self._mark)
        controller.choice.switched.connect(self._abandon)

    @property
    def latest(self) -> Applied | None:
        """The result of the chosen bridges."""
        return self._applied.get(self._controller.choice.reviewer)  # type: ignore[arg-type]

    @property
    def outdated(self) -> bool:
        applied, controller = self.latest, self._controller
        if applied is None or (reviewer := controller.choice.reviewer) is None or not controller.jobs.watched:
            return False
        now = controller.wanted, set(reviewer.kept), controller.workspace.settings.labels
        return (applied.request, set(applied.bridges), applied.labels) != now

    @property
    def region_version(self) -> Any:
        """What changes with the region of interest."""
        if isinstance(layer := self.within, Shapes):
            return layer, layer.shape_type, [corners.tobytes() for corners in layer.data]
        return (source := self._controller.choice.sources.get(layer)) and (layer, source.version())

    def region_for(self, crop: Crop) -> Callable[[], Any]:
        """What reads the region of interest in a job: an array of the crop's shape, or None."""
        if (source := self._controller.choice.source) and self.within in self._viewer.layers:
            return source.region(self.within, crop)
        return lambda: None

    def measure_within(self, layer: Layer | None) -> None:
        if self.within is not None:
            self.within.events.data.disconnect(self._controller.update_soon)
        self.within = self.not_the_input(layer)
        if layer is not None:
            layer.events.data.connect(self._controller.update_soon)
        self._controller.update_soon()

    def not_the_input(self, layer: Layer | None) -> Layer | None:
        """A mask becomes the input when it is opened. For a region or a truth, go back to the bridges."""
        choice = self._controller.choice
        sources = [reviewer.source for reviewer in choice.reviewers.values() if reviewer.source]
        if sources and choice.source and choice.source.layer is layer and choice.reviewer is None:
            choice.choose(sources[-1].layer)
        return layer

    def apply(self, then: Callable[[], None] | None = None) -> None:
        """Paint the kept bridges into a copy of the mask, as a new Labels layer, and measure it."""
        self._controller.when_up_to_date(partial(self._paint, then))

    def label(self, what: str) -> None:
        """Add a layer that has a label for each of the repaired mask's "regions" or "fibres"."""
        if (applied := self.latest) is None or self.outdated:
            self.apply(partial(self.label, what))
            return
        reviewer = self._controller.choice.reviewer
        self._follow_painting(recheck=True)

        def done(labelled: tuple[np.ndarray, pd.DataFrame]) -> None:
            assert reviewer and reviewer.source
            name = f"{reviewer.source.layer.name} {what}"
            features = labelled[1].rename(columns={"label": "index"})
            self._add(reviewer, applied, labelled[0], name, features=features)
            self._controller.jobs.say(messages.labelled(what, len(features)))
            self.changed.emit()

        self.jobs.submit(partial(_labelled, applied, what), done, f"Labelling the {what}")

    def writer(self, what: str) -> Callable[[Path], None]:
        """What writes the repaired "mask", or its "branches", "network", "regions" or "fibres", to a path."""
        if (applied := self.latest) is None or self.outdated:
            raise ValueError("The result is out of date. Press Apply." if applied else "Press Apply first.")
        self._follow_painting(recheck=True)
        crop = applied.request.crop
        if what == "network" and crop.depth:
            raise ValueError("A graph is of one plane or volume. Export the branches of a series as CSV.")

        def write(path: Path) -> None:
            if what == "mask":
                io.write_image(path, crop.mask.restored(applied.pixels), crop.frame, like=crop.mask.header)
            elif what == "network":
                [numbers] = measured(crop, applied.pixels, applied.region(), ignore_progress).values()
                io.write_measurements(path, numbers, crop.world_frame)
            elif what == "branches":
                planes = measured(crop, applied.pixels, applied.region(), ignore_progress)
                write_table(path, _joined(crop, {plane: numbers.table for plane, numbers in planes.items()}))
            else:
                write_table(path, _labelled(applied, what, ignore_progress)[1])

        return write

    def _paint(self, then: Callable[[], None] | None, reviewer: Reviewer, request: GapRequest) -> None:
        kept, labels, crop = reviewer.kept, self._controller.workspace.settings.labels, request.crop
        inside = [bridge for bridge in kept if crop.holds(bridge).any()]
        found = [bridge for bridge in inside if reviewer.review[bridge] != ADDED]
        origin, source, review = reviewer.layer.metadata[ORIGIN], reviewer.source, reviewer.review
        assert source
        region = self.region_for(crop), self.region_version
        saved = {} if reviewer.proposals else review
        stored = bool(saved) and not source.tracing
        reshaped = stored and not has_shape(source.raster(origin.choices), origin.mask_shape)

        def work(progress: Progress) -> tuple[Applied, set[Bridge]]:
            with messages.in_plain_words():
                if reshaped or not request.fits({one: saved[one] for one in origin.edits.away_from(saved)}):
                    raise ValueError("These bridges do not fit the mask. Has it changed? Find them again.")
                adrift = set(request.adrift(found))
                mask, painted = request.paint([bridge for bridge in inside if bridge not in adrift], labels)
            applied = Applied(request, kept, labels, np.array(mask), painted, *region)
            applied.before, applied.numbers = applied.measure(progress)
            return applied, adrift

        def done(made: tuple[Applied, set[Bridge]]) -> None:
            applied, adrift = made
            look = {"colormap": source.layer.colormap} if isinstance(source.layer, Labels) else {}
            for layer in self._applied[reviewer].layers if reviewer in self._applied else ():
                layer.visible = False
            self._applied[reviewer] = applied
            name = self._add(reviewer, applied, applied.pixels, f"{source.layer.name} closed", **look)
            applied.version = self._controller.choice.sources[applied.layers[0]].version()
            verdicts = [review[bridge] for bridge in adrift]
            cuts = sum(bridge.kind == CUT for bridge in inside)
            count = len(inside) - len(adrift) - cuts
            self._controller.jobs.say(messages.painted(count, cuts, name, verdicts))
            self.changed.emit()
            if then:
                then()

        self.jobs.submit(work, done, "Painting and measuring")

    def _add(self, reviewer: Reviewer, applied: Applied, pixels: Any, name: str, **options: Any) -> str:
        crop = applied.request.crop
        pixels, place = laid_over(reviewer.layer, crop.order, crop.origin, pixels)
        applied.layers.append(layer := Labels(pixels, name=name, metadata={RESULT: True}, **place, **options))
        insert_quietly(self._viewer, layer, self._viewer.layers.index(reviewer.layer))
        return str(layer.name)

    def _mark(self) -> None:
        reviewers = self._controller.choice.reviewers.values()
        self._applied = {one: self._applied[one] for one in reviewers if one in self._applied and one.source}
        self._follow_painting()
        mark_outdated(self.latest.layers if self.latest else [], self.outdated)

    def _follow_painting(self, recheck: bool = False) -> None:
        """Take over what has been painted in the repaired mask, and any new region, and measure again."""
        applied = self.latest
        if applied is None or (closed := self._controller.choice.sources.get(applied.layers[0])) is None:
            return
        crop, pixels = applied.request.crop, closed.layer.data
        if recheck:
            closed.recheck()
        retouched = closed.version() != applied.version and pixels.size == applied.pixels.size
        if moved := applied.region_version != self.region_version:
            applied.region, applied.region_version = self.region_for(crop), self.region_version
            applied.measured = False
        if retouched:
            others = [axis for axis in range(pixels.ndim) if axis not in crop.order]
            applied.pixels = np.array(pixels).transpose(*others, *crop.order)[(0,) * len(others)]
            applied.version, applied.measured = closed.version(), False
            mark_outdated(applied.layers[1:], True)
            del applied.layers[1:]
        elif applied.measured or (self.measuring.busy and not moved):
            return

        def done(found: tuple[dict[str, float], dict[Plane, Measurements]]) -> None:
            (applied.before, applied.numbers), applied.measured = found, True
            self.measuring.say("")
            if retouched:
                self._controller.jobs.say(messages.RETOUCHED)
            self.changed.emit()

        self.measuring.submit(applied.measure, done, "Measuring")

    def _abandon(self) -> None:
        self.jobs.reset()
        self.measuring.reset()


def mark_outdated(layers: list[Layer], outdated: bool) -> None:
    for layer in layers:
        if (OUTDATED in layer.name) != outdated:
            layer.name = layer.name + OUTDATED if outdated else layer.name.replace(OUTDATED, "")


def measured(crop: Crop, pixels: np.ndarray, within: Any, progress: Progress) -> dict[Plane, Measurements]:
    """The numbers of each plane or volume of a mask of the crop's shape."""
    if within is not None and not within.any():
        raise ValueError("The region under “Within” is empty. Draw or paint one on the mask.")
    return {
        plane: measures.measure(pixels[plane], crop.spacing, plane_of(within, plane), progress=share)
        for plane, share in crop.planes(progress)
    }


def _labelled(applied: Applied, what: str, progress: Progress) -> tuple[np.ndarray, pd.DataFrame]:
    """The labels, which go on counting from plane to plane, and their table."""
    crop, tables, last = applied.request.crop, {}, 0
    labels = np.zeros(crop.shape, np.int32)
    for plane, share in crop.planes(progress):
        share(0)
        if what == "fibres":
            here, table = measures.label_fibres(applied.pixels[plane], crop.spacing, return_table=True)
        else:
            walls, lines = map(crop.mask.walls, [applied.pixels[plane], crop.read(plane)])
            here, table = measures.label_regions(walls, crop.spacing, lines=lines, return_table=True)
        labels[plane] = np.where(here, here + last, 0)
        tables[plane] = table.assign(label=table["label"] + last)
        last += here.max()
    return labels, _joined(crop, tables)


def _joined(crop: Crop, tables: dict[tuple[int, ...], pd.DataFrame]) -> pd.DataFrame:
    return series_table(tables, crop.world_frame, crop.origin[: crop.depth])
