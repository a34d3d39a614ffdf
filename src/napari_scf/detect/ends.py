"""Sub-pixel tips and headings of the curves in a mask."""

import numpy as np

from ..angles import to_angles
from ..keypoints import Keypoints
from .images import border_distance, sample
from .skeleton import skeletonize
from .tangents import end_tangents, left_of, length, unit

_TRAIL = 64  # skeleton pixels looked at behind each tip
_FITTED = 32  # of which at most this many give the heading
_TOLERANCE = 0.33  # px; just above the scatter of a straight line's pixels
_BATCH = 2048  # tips at a time, to bound the memory


def curve_ends(
    mask: np.ndarray, strength: np.ndarray, *, shortest: float, spur: float, slender: float, blur: float = 0
) -> Keypoints:
    """The ends of the curves in `mask`, pointing outwards. Those on the image's border are left out.

    Parameters
    ----------
    mask : bool array
    strength : array
        Highest along the middle of the curves. A curve's tip is where it has fallen by half.
    shortest, spur : float
        Least length in px of a curve on its own, and of a branch beyond its trunk.
    slender : float
        Least length of a curve on its own, in half-widths. Anything stouter is a blob.
    blur : float
        Of `strength`, in px.
    """
    skeleton = skeletonize(mask)
    trails, counts = skeleton.trails(np.flatnonzero(skeleton.degrees == 1), _TRAIL)
    roots = trails[:, -1]
    radii = np.take_along_axis(np.sort(skeleton.radii[trails]), counts[:, None] // 2, axis=1)[:, 0]
    span = length(skeleton.pixels[trails[:, 0]] - skeleton.pixels[roots]) + 1
    alone = np.maximum(span, counts) >= np.maximum(shortest, slender * radii)
    long = np.where(skeleton.degrees[roots] > 2, span - skeleton.radii[roots] >= spur, alone)
    inland = border_distance(skeleton.pixels[trails[:, 0]], mask.shape) >= radii + blur
    kept = np.flatnonzero((long | (counts == _TRAIL)) & inland)

    tips, headings = np.empty((2, len(trails), 2))
    for batch in np.array_split(kept, len(kept) // _BATCH + 1):
        chains = skeleton.pixels[trails[batch]].astype(float)
        tips[batch], headings[batch] = _refine(chains, counts[batch], radii[batch] + blur, strength)
    kept = kept[border_distance(tips[kept], mask.shape) > blur]
    return Keypoints(tips[kept], to_angles(headings[kept]))


def _refine(
    chains: np.ndarray, counts: np.ndarray, radii: np.ndarray, strength: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Thinning bends a thick curve's last pixels towards a corner, so the fit starts behind them.
    skipped = np.minimum(np.round(radii - 1), counts // 4).astype(int)
    order = np.minimum(skipped[:, None] + np.arange(_FITTED), counts[:, None] - 1)
    body = _centred(np.take_along_axis(chains, order[..., None], axis=1), radii, strength)
    fitted = np.maximum(counts - 2 * skipped, 2)
    points, headings = end_tangents(body, fitted, chains[:, 0], _TOLERANCE)

    half = np.median(sample(strength, body[:, :12]), axis=1, keepdims=True) / 2
    reach = (1.5 * radii[:, None] + 1) * np.linspace(-1, 1, 25)
    excess = sample(strength, points[:, None] + reach[..., None] * headings[:, None]) - half
    falls = (excess[:, :-1] >= 0) & (excess[:, 1:] < 0)
    rows, step = np.arange(len(chains)), falls.argmax(1)
    above, below = excess[rows, step], excess[rows, step + 1]
    advance = reach[rows, step] + (reach[:, 1] - reach[:, 0]) * above / np.maximum(above - below, 1e-12)
    return points + np.where(falls.any(1), advance, 0)[:, None] * headings, headings


def _centred(chains: np.ndarray, radii: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Move each point across its chain, to the centroid of the top half of `strength`."""
    index = np.arange(chains.shape[1])
    across = left_of(unit(chains[:, np.minimum(index + 3, index[-1])] - chains[:, np.maximum(index - 3, 0)]))
    reach = (radii[:, None, None] + 0.5) * np.linspace(-1, 1, 17)
    profile = sample(strength, chains[:, :, None] + reach[..., None] * across[:, :, None])
    mass = np.maximum(profile - profile.max(-1, keepdims=True) / 2, 0)
    return chains + across * ((mass * reach).sum(-1) / np.maximum(mass.sum(-1), 1e-12))[..., None]
