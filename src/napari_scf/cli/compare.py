"""What ``compare`` does with one mask."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import io
from ..arrays.stacks import is_chunked, plane_of
from ..core.tasks import Progress
from ..io.formats import IMAGE_SUFFIXES
from ..io.regions import truth_in
from ..io.tables import write_table
from ..measures.comparison import SCORES, compare, pooled_scores
from ..measures.network import POOLED, pooled
from . import compute, exports
from .close_gaps import Measuring, mask_in
from .inputs import first_companions
from .plan import Job

_SIDES = "measured", "truth"


@dataclass(frozen=True, kw_only=True)
class Compare(Measuring):
    name = "compare"
    figures = (*SCORES, "unit", *(name + ending for name in POOLED for ending in ("", "_truth")))
    writes = (".csv",)

    truth: Path
    tolerance: float | None

    def companions(self, source: Path, relative: Path) -> dict[str, list[Path]]:
        names = relative, _before_closing(relative)
        return {"truth": first_companions(names, self.truth, IMAGE_SUFFIXES)} | self._regions(*names)

    def endings(self, source: Path) -> dict[str, str]:
        return {"comparison": "_comparison.csv"}

    def run(self, job: Job, progress: Progress) -> dict[str, Any]:
        settings = self.settings()
        source = io.open_image(job.source, settings.axes)
        with compute.on_threads(is_chunked(source.pixels), self.threads, progress):
            mask = mask_in(source, settings, self.changes.get("spacing") and settings.spacing)
            truth = truth_in(io.open_image(job.companion("truth"), settings.axes), mask.shape)
            region, scores = self._region(job, mask), []
            for plane in mask.planes:
                found, true, within = (plane_of(array, plane) for array in (mask.pixels, truth, region))
                scores.append(compare(found, true, mask.spacing, within=within, tolerance=self.tolerance))
        figures = exports.rounded(pooled_scores(scores))
        ours, true = (exports.rounded(pooled([vars(one)[side] for one in scores])) for side in _SIDES)
        rows = [(name, (figures | ours)[name], true.get(name, "")) for name in (*SCORES, *POOLED)]
        write_table(job.result, ("number", *_SIDES), rows)
        return figures | ours | {f"{name}_truth": true[name] for name in true} | {"unit": mask.frame.unit}

    def describe(self, figures: dict[str, Any]) -> str:
        lengths = f"length {figures['length']:,.6g} against a true {figures['length_truth']:,.6g}"
        return f"recall {figures['recall']:.3f}, precision {figures['precision']:.3f}, {lengths}"


def _before_closing(result: Path) -> Path:
    """The name of the mask that ``close-gaps`` made this result from."""
    return result.with_name("".join(result.name.rsplit("_closed", 1)))
