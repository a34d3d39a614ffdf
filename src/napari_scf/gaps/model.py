"""Everything that closing gaps learns from the image as a whole."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..contours.fit import Parameters, Turns, tally_skeleton
from ..core.tasks import Progress, ignore_progress
from ..skeleton.masks import aspect_of, checked_mask, require_labels
from .candidates import end_to_end
from .ends import Lines, find_ends
from .guide import Shading, background, brightness
from .options import MAX_GAP, checked_shapes
from .pieces import without_pinholes

_WINDOW = 768  # px
_MOST_WINDOWS = 256
_ENOUGH = 30_000  # px of centre line
_MOST_FADE = 1.0  # so that a few thick regions cannot rule out every long gap
_BUMP = 4  # px of height
_SHORTEST_STEM = 6  # px; a shorter one gives no heading


@dataclass(frozen=True)
class GapModel:
    """Statistics of a mask. The defaults are what is assumed of one that has too few curves to tell.

    Attributes
    ----------
    sigma2, tau
        The walk's parameters, as `fit_parameters` finds them.
    width
        The curves' mean width.
    broken, gap
        The share of tips that obviously face another, and the typical distance between those.
    fade
        Log of how much thinner than `width` the other tips are. Curves that fade out really end.
    specks, clutter
        The share of tips that belong to specks, and the number of specks in each px².
    roughness
        From 0 for a smooth outline to 2 for a ragged one.
    shading
        How the curves show in the image, or None if they do not.
    """

    sigma2: float = 0.005
    tau: float = 100.0
    width: float = 1.0
    broken: float = 0.3
    gap: float = 15.0
    fade: float = 0.0
    specks: float = 0.1
    clutter: float = 0.0
    roughness: float = 0.0
    shading: Shading | None = None

    @property
    def wander(self) -> float:
        """The σ² of a bridge. About half of a real curve's turning is a wiggle that does not add up."""
        return _wander(self.sigma2)


def _wander(sigma2: float) -> float:
    return sigma2 / 2 + 0.0006


def estimate_model(
    mask: Any, image: Any = None, *, spacing: ArrayLike = (1, 1), progress: Progress = ignore_progress
) -> GapModel:
    """Measure the curves in a sample of windows.

    Parameters
    ----------
    mask, image : 2D arrays
        As for `close_gaps`. A lazy array is read one window at a time, and gives the same model.
    spacing, progress
        As for `close_gaps`.
    """
    aspect, usual = aspect_of(spacing), GapModel()
    mask, image = checked_shapes(mask, image)
    tally, fit, parts = Turns(), Parameters(usual.sigma2, usual.tau), defaultdict(list)
    area = 0.0
    for done, window in _windows(mask.shape):
        progress(max(done, tally.length / _ENOUGH))
        values = checked_mask(mask[window])
        require_labels(values)
        if values.all() or not values.any():
            continue
        lines = Lines.of(without_pinholes(values), aspect)
        area += values.size * aspect.prod()
        tally += tally_skeleton(lines.skeleton, values.shape, aspect)
        fit = tally.parameters() or fit
        grey = None if image is None else brightness(image[window])
        for name, samples in _measure(lines, grey, _wander(fit.sigma2)).items():
            parts[name].append(samples)
        if tally.length >= _ENOUGH:
            break
    seen = {name: np.concatenate(samples) for name, samples in parts.items()}
    if not len(seen.get("widths", ())):
        return usual
    width, faced = float(seen["widths"].mean()), np.isfinite(seen["gaps"])
    return GapModel(
        fit.sigma2,
        fit.tau,
        width,
        broken=_mean(faced, usual.broken),
        gap=float(np.exp(_mean(np.log(seen["gaps"][faced] + 2), np.log(usual.gap)))),
        fade=min(_mean(np.log((width + 1) / (seen["tips"][~faced] + 1)), usual.fade), _MOST_FADE),
        specks=_mean(seen["specks"], usual.specks),
        clutter=float(seen["specks"].sum() / 2 / (area + _WINDOW**2 / 10)),
        roughness=_roughness(seen["bumps"], len(seen["widths"])),
        shading=None if image is None else _shading(seen["contrasts"], seen["spreads"], seen["traces"]),
    )


def _windows(shape: tuple[int, ...]) -> Iterator[tuple[float, tuple[slice, ...]]]:
    """Windows of the shape, in an order that spreads any first few, each with the share before it."""
    counts = [-(-size // _WINDOW) for size in shape]
    order = np.argsort(np.arange(counts[0] * counts[1]) * (5**0.5 - 1) / 2 % 1)[:_MOST_WINDOWS]
    for done, index in enumerate(order.tolist()):
        cell = zip(divmod(index, counts[1]), shape, counts, strict=True)
        yield done / len(order), tuple(slice(k * size // n, (k + 1) * size // n) for k, size, n in cell)


def _measure(lines: Lines, grey: np.ndarray | None, sigma2: float) -> dict[str, np.ndarray]:
    """Samples from one window."""
    canvas, ends = lines.canvas, find_ends(lines, sigma2)
    tips = ends[ends.free & (ends.stems >= _SHORTEST_STEM) & (ends.heights > _BUMP)]
    pairs = end_to_end(canvas, tips, sigma2, MAX_GAP)
    walks = pairs.walks(tips, sigma2)
    obvious = (walks.bending < 4) & (walks.bending + 2 * walks.log_spread < 8)
    pairs, gaps = pairs[obvious], np.full(len(tips), np.inf)
    np.minimum.at(gaps, np.r_[pairs.first, pairs.second], np.tile(walks.length[obvious], 2))
    samples = {
        "widths": lines.widths,
        "tips": tips.widths,
        "gaps": gaps,
        "specks": ends.sizes[ends.free] < _SHORTEST_STEM,
        "bumps": ends.heights[lines.skeleton.degrees[ends.nodes] == 1] <= _BUMP,
    }
    if grey is None:
        return samples
    pixels, starts = lines.skeleton.pixels[::8], tips.positions[pairs.first]
    floors, spreads = background(canvas, grey, pixels)
    traces = canvas.read(grey, starts, pairs.offsets[:, None] / 2)[:, 0] - background(canvas, grey, starts)[0]
    return samples | {"contrasts": grey[tuple(pixels.T)] - floors, "spreads": spreads, "traces": traces}


def _mean(samples: np.ndarray, usual: float) -> float:
    """The mean, as if four more samples had the usual value."""
    return float((samples.sum() + 4 * usual) / (len(samples) + 4))


def _roughness(bumps: np.ndarray, length: int) -> float:
    """From which tips are mere bumps. Gaps beside junctions leave some, so only an excess counts."""
    too_dense, too_many = 100 * bumps.sum() / (length + 300) - 0.8, 6 * (_mean(bumps, 0.2) - 0.5)
    return float(np.clip(max(too_dense, too_many), 0, 2))


def _shading(contrasts: np.ndarray, spreads: np.ndarray, traces: np.ndarray) -> Shading | None:
    """From the curves' and the obvious gaps' brightness above the background, and its spread."""
    contrast = float(np.median(contrasts))
    if contrast == 0:
        return None
    noise = float(np.median(spreads)) / abs(contrast)
    shown = np.count_nonzero(traces / contrast > 0.1)
    return Shading(contrast, noise, trust=min((6 * int(shown) + 1) / (2 * len(traces) + 1), 1))
