"""The one tip finder: where a mask's curves stop, with their headings and widths, in any dimension."""

from dataclasses import dataclass

import numpy as np

from ..core.compiled import compiled
from ..core.rows import Rows
from ..core.vectors import dot, length, normals, unit
from .bitmap import Bitmap
from .graph import Skeleton, search
from .thinning import THICKEST

USUAL_SIGMA2 = 0.003  # rad²/px, where nothing is known of the curves
_MEMORY = 0.42  # A heading is fitted over this many times σ^(-2/3) px, where turning outgrows pixel noise.
_SHELLS = 32  # in the trail behind an end
_THIN = 5  # px of width up to which a shell is one pixel deep
_MOST_NODES = 1024  # in one trail
_SMOOTH = 0.35  # shells² of scatter about a parabola, beyond which a curve winds rather than bends
_STRAIGHT = 0.95  # progress for each pixel travelled along a straight line's nodes


@dataclass(frozen=True)
class Ends(Rows):
    """One row for each end. Positions and lengths are in pixels of the finest axis."""

    nodes: np.ndarray  # its index in the skeleton
    positions: np.ndarray  # where the centre line leaves the mask
    tangents: np.ndarray  # the unit heading, into the gap
    sds: np.ndarray  # its uncertainty, in radians
    widths: np.ndarray
    heights: np.ndarray  # how far it sticks out of the curve that it leaves, or infinity


def find_ends(
    bitmap: Bitmap,
    skeleton: Skeleton,
    nodes: np.ndarray | None = None,
    sigma2: float = USUAL_SIGMA2,
    width: float = 0,
) -> Ends:
    """The ends at these nodes, or at every tip. Curves that leave the image do not end.

    How much the mask's curves bend (`sigma2`) and their usual `width` set how far back a heading looks.
    """
    nodes = np.flatnonzero(skeleton.degrees < 2) if nodes is None else nodes
    points, own = skeleton.points[nodes], skeleton.widths[nodes]
    depths = np.maximum(np.sqrt(own * np.maximum(own, width)) / _THIN, 1)
    graph = *skeleton.links, skeleton.points, skeleton.widths
    shells = np.zeros((points.shape[1] + 3, len(nodes), _SHELLS))
    junctions = _trails(*graph, nodes, depths, shells)
    axes, behind, across = shells[3:], shells[1], shells[2]
    real, sizes = across > 0, behind.max(axis=1, initial=0)
    stems = np.where(junctions < 0, sizes, length(skeleton.points[junctions] - points) / depths)
    nearness = np.exp(-behind / 8) * np.minimum(behind + 1, 3) * np.where(behind > stems[:, None], 0.1, 1)
    widths = _mean(across, across * nearness)

    # Thin parts of the trail, such as a hook into a corner of the tip, count for little.
    masses = np.minimum(across, 1.5 * widths[:, None]) ** 3
    centres, steps, sds = _fit_headings(
        axes, behind, masses, widths / depths, sigma2 * depths, sizes * depths
    )
    steps[length(steps) < 0.5, -1] = 1  # A dot has no heading.

    # The tip is where the fitted line leaves the mask, or where the last pixel's own ray does.
    pixels = skeleton.pixels[nodes] * bitmap.aspect
    sideways = points - pixels + depths[:, None] * (centres - dot(centres, steps)[:, None] * steps)
    fits = bitmap.run(pixels, sideways / 2, 2, inside=True) > 2
    starts = pixels + sideways * (fits & (length(sideways) < 8) & bitmap.covers(pixels + sideways))[:, None]
    ahead = bitmap.run(starts, steps, 1.5 * THICKEST, inside=True)
    inland = np.isfinite(ahead) & (bitmap.room(points, steps) > skeleton.radii[nodes] - 0.5)
    positions = starts + steps * np.where(inland, ahead.clip(0), 0)[:, None]

    def chords(depth: np.ndarray) -> np.ndarray:
        inside, sides = positions - steps * depth[:, None], normals(steps)
        halves = bitmap.run(inside, np.stack([sides, -sides]), THICKEST, inside=True)
        return (halves.clip(0, THICKEST).sum(axis=0) + 0.25).min(axis=0)

    tip_widths = _mean(across, real * np.exp(-behind / 1.5))
    heights = stems * depths + skeleton.radii[nodes] - skeleton.radii[junctions]
    # A stub's trail lies mostly inside the curve that it leaves, so it is measured across its face.
    stubs = (junctions >= 0) & (stems < widths / depths + 8)
    widths = np.where(stubs, np.minimum(widths, np.maximum(chords(0.5 + widths / 4), tip_widths)), widths)
    return Ends(nodes, positions, steps, sds, widths, np.where(junctions < 0, np.inf, heights))[inland]


def _mean(values: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """The weighted mean along each trail."""
    return np.einsum("...nk,nk->...n", values, masses) / np.maximum(masses.sum(axis=-1), 1e-300)


def _line(axes: np.ndarray, behind: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the slope of a line through each trail."""
    along = behind - _mean(behind, masses)[:, None]
    return _mean(axes, masses), _mean(axes * along, masses) / np.maximum(_mean(along**2, masses), 1e-9)


def _fit_headings(
    axes: np.ndarray,
    behind: np.ndarray,
    masses: np.ndarray,
    widths: np.ndarray,
    sigma2: np.ndarray,
    spans: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A point on the line that each trail ends in, its tangent, and that one's standard error."""
    memories = _MEMORY * sigma2 ** (-1 / 3) + 0.3 * widths  # The more the curves bend, the sooner it forgets.
    masses = masses * np.minimum((behind + 1) / (widths[:, None] / 8 + 1), 1) ** 2
    ages = behind / memories[:, None]
    axes = _straightened(axes, behind, masses * np.exp(-ages / 4), spans)
    masses = masses * np.exp(-ages)
    (centres, slopes), lags = _line(axes, behind, masses), _mean(behind, masses)
    along = behind - lags[:, None]
    residuals = axes - centres[..., None] - slopes[..., None] * along
    scatter, straightness = np.sqrt(_mean(residuals**2, masses).sum(axis=0)), length(slopes.T)

    # The heading is unsure if the trail is short or noisy, if it is crooked, and by the walk's own turning.
    noise = 0.7 + 0.08 * widths + 1.5 * np.maximum(scatter - 0.3, 0)
    noise /= np.sqrt(12 * _mean(along**2, masses)) + 0.3
    crooked = 1.4 * np.maximum(_STRAIGHT - straightness, 0)
    return centres.T, unit(-slopes.T), np.sqrt(0.04**2 + noise**2 + crooked**2 + 0.4 * sigma2 * lags)


def _straightened(axes: np.ndarray, behind: np.ndarray, masses: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The trails without their steady curvature, as far as it stands out from their wiggles.

    A line fitted to an arc would give the heading of its middle, not of its tip.
    """

    def without(values: np.ndarray, term: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = _mean(values * term, masses) / np.maximum(_mean(term**2, masses), 1e-9)
        return values - share[..., None] * term, share

    terms = np.array([*axes, behind**2, behind])
    terms -= _mean(terms, masses)[..., None]
    curved = without(terms[:-1], terms[-1])[0]
    wiggles, bends = without(curved[:-1], curved[-1])
    before, after = _mean(curved[:-1] ** 2, masses).sum(axis=0), _mean(wiggles**2, masses).sum(axis=0)
    trust = np.maximum(1 - (after + 0.01) / (before + 1e-9), 0) / (1 + (after / _SMOOTH) ** 2)
    trust *= np.clip(spans / 20 - 0.5, 0, 1)  # Any short trail fits a parabola.
    return axes - (trust * bends)[..., None] * behind**2


@compiled()
def _trails(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    points: np.ndarray,
    widths: np.ndarray,
    nodes: np.ndarray,
    depths: np.ndarray,
    shells: np.ndarray,
) -> np.ndarray:
    """Follow the lines behind each node, through any junction. Returns the first junction, or -1.

    `shells`, over (quantity, node, distance in depths), gets the mass, and the mean distance, width, offset.
    """
    found, travelled = np.empty(_MOST_NODES, np.int32), np.full(len(points), np.inf, np.float32)
    junctions = np.full(len(nodes), -1)
    for i, end in enumerate(nodes):
        count = search(starts, others, lengths, end, (_SHELLS - 1) * depths[i], found, travelled)
        for node in found[:count]:
            far, mass = travelled[node] / depths[i], widths[node] ** 2
            shell, travelled[node] = int(far + 0.5), np.inf
            shells[0, i, shell] += mass
            share = mass / shells[0, i, shell]  # of a running mean
            shells[1, i, shell] += share * (far - shells[1, i, shell])
            shells[2, i, shell] += share * (widths[node] - shells[2, i, shell])
            for axis in range(points.shape[1]):
                offset = (points[node, axis] - points[end, axis]) / depths[i]
                shells[3 + axis, i, shell] += share * (offset - shells[3 + axis, i, shell])
            if junctions[i] < 0 and starts[node + 1] - starts[node] > 1 + (node != end):
                junctions[i] = node
    return junctions
