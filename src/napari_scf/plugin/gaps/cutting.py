"""The cutting tool: it takes links, branches and pieces out of the mask as it would now be repaired."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from ...arrays.planes import Plane
from ...contours.bridge import Bridge
from ...core.tasks import Progress
from ...gaps.relabelling import apply_bridges
from ...gaps.review import ADDED
from ...measures.cuts import PARTS, Cutter
from ..common.jobs import Jobs
from . import messages
from .controller import GapController
from .request import GapRequest

# Where to cut, or None for every plane, and what to cut there.
Order = tuple[GapRequest, Plane | None, Callable[[Cutter], list[Bridge]]]


class Scissors(QObject):
    """Adds cuts to the chosen review. Each order is one step to undo."""

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self.jobs = controller, Jobs()
        self.part = PARTS[0]  # what a click takes away
        self._orders: list[Order] = []
        controller.choice.switched.connect(self._abandon)

    def click(self, ray: np.ndarray, part: str | None = None) -> None:
        """Cut at the first of these points, along t, z, y and x, that is on the mask."""
        request, part = self._controller.request_around(None), part or self.part
        plane, point = np.split(request.first_hit(ray) - request.crop.origin, [request.crop.depth])
        self.cut(Cutter.at, point, part, plane=tuple(map(round, plane)))

    def cut(self, method: Callable[..., list[Bridge]], *arguments: Any, plane: Plane | None = None) -> None:
        """Cut by a method of `Cutter`, in one plane or in all. Each order works on what the last has left."""
        order = self._controller.request_around(None), plane, lambda cutter: method(cutter, *arguments)
        self._orders = [*self._orders, order] if self.jobs.busy else [order]
        if len(self._orders) == 1:
            self._start()

    def _start(self) -> None:
        reviewer, (request, only, make) = self._controller.choice.reviewer, self._orders[0]
        assert reviewer
        crop, kept = request.crop, reviewer.kept
        found = [bridge for bridge in kept if reviewer.review[bridge] != ADDED]

        def work(progress: Progress) -> list[Bridge]:
            cuts = []
            with messages.in_plain_words():
                adrift = set(request.adrift(found))
                own = [crop.moved(one, -1) for one in kept if one not in adrift and crop.holds(one).any()]
                for plane, share in crop.planes(progress):
                    share(0)
                    if only in (None, plane):
                        here = [replace(bridge, plane=()) for bridge in own if bridge.plane == plane]
                        mask = apply_bridges(crop.read(plane), here, spacing=crop.spacing)
                        made = make(Cutter(mask, crop.spacing))
                        cuts += [crop.moved(replace(cut, plane=plane), 1) for cut in made]
            return cuts

        def done(cuts: list[Bridge]) -> None:
            reviewer.sync()
            reviewer.change(dict.fromkeys(cuts, ADDED))
            go_on(messages.cut(cuts))

        def go_on(message: str) -> None:
            self.jobs.say(message)
            del self._orders[:1]
            if self._orders:
                self._start()

        self.jobs.submit(work, done, "Cutting", failed=go_on)

    def _abandon(self) -> None:
        self._orders = []
        self.jobs.reset()
