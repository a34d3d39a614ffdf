"""The tips of a mask as keypoints, placed to a fraction of a pixel by the picture behind it."""

from collections.abc import Iterable

import numpy as np

from ..arrays.planes import stack_keypoints
from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..core.vectors import length, unit
from ..skeleton.bitmap import Bitmap
from ..skeleton.ends import Ends, find_ends
from ..skeleton.graph import Skeleton
from ..skeleton.lines import skeletonize
from ..skeleton.pruning import pruned
from .images import border_distance, sample
from .tangents import end_tangents, left_of

_TRAIL = 128  # skeleton pixels looked at behind each tip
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
    skeleton = pruned(skeletonize(mask), shortest=spur)
    ends = find_ends(Bitmap.of(mask, np.ones(2)), skeleton)
    batches = np.array_split(np.flatnonzero(skeleton.degrees[ends.nodes] == 1), len(ends) // _BATCH + 1)
    return joined(_refined(skeleton, ends[batch], strength, shortest, slender, blur) for batch in batches)


def joined(parts: Iterable[Keypoints]) -> Keypoints:
    """The ends of several sets of curves, as one set."""
    return stack_keypoints(((), part) for part in parts)


def _refined(
    skeleton: Skeleton, ends: Ends, strength: np.ndarray, shortest: float, slender: float, blur: float
) -> Keypoints:
    """The ends of curves proper, moved to where `strength` shows them."""
    tips = ends.nodes
    trails, counts = skeleton.trails(tips, _TRAIL)
    radii = skeleton.radii[trails]
    nearby = np.minimum(np.arange(_FITTED) * (counts[:, None] - 1) // (_FITTED - 1), 2 * np.arange(_FITTED))
    usual = np.median(np.take_along_axis(radii, nearby, axis=1), axis=1)
    extent = np.maximum(length(skeleton.pixels[tips] - skeleton.pixels[trails[:, -1]]) + 1, counts)
    kept = (skeleton.degrees[trails[:, -1]] > 1) | (extent >= np.maximum(shortest, slender * usual))
    kept &= border_distance(skeleton.pixels[tips], strength.shape) >= radii[:, 0] + blur

    # Thinning bends a curve's last pixels into a corner. The curve proper starts where it is fully wide.
    hooks = np.minimum((radii >= 0.85 * usual[:, None]).argmax(1), 2 * usual + 1)
    skipped = np.minimum(hooks + usual / 2 + 0.6, counts / 3).astype(int)
    chains = skeleton.pixels[trails[kept]].astype(float)
    outline = ends.positions[kept]
    points, headings, faded = _fitted(
        chains, outline, counts[kept], skipped[kept], usual[kept] + blur, strength
    )

    # A curve that has not faded may run on off the image.
    ahead = points + np.where(faded, 0, 2 * usual[kept] + 2)[:, None] * headings
    ended = border_distance(ahead, strength.shape) > blur + 0.25
    return Keypoints(points[ended], to_angles(headings[ended]))


def _fitted(
    chains: np.ndarray,
    outline: np.ndarray,
    counts: np.ndarray,
    skipped: np.ndarray,
    radii: np.ndarray,
    strength: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit each chain but for the `skipped` pixels at its ends, and follow that fit until the curve fades.

    Returns the tips, their directions, and whether the curve did fade.
    """
    strides = np.clip(radii // 3, 1, 3).astype(int)
    order = np.minimum(skipped[:, None] + strides[:, None] * np.arange(_FITTED), counts[:, None] - 1)
    body = _centred(np.take_along_axis(chains, order[..., None], axis=1), radii, strength)
    fitted = np.maximum((counts - 2 * skipped) // strides, 2)
    points, headings = end_tangents(body, fitted, outline, _TOLERANCE)

    half = np.median(sample(strength, body[:, :12]), axis=1, keepdims=True) / 2
    reach = (1.5 * radii[:, None] + 1) * np.linspace(-1, 1, 49)
    excess = sample(strength, points[:, None] + reach[..., None] * headings[:, None]) - half
    falls = (excess[:, :-1] >= 0) & (excess[:, 1:] < 0)
    rows, step = np.arange(len(chains)), falls.argmax(1)
    above, below = excess[rows, step], excess[rows, step + 1]
    advance = reach[rows, step] + (reach[:, 1] - reach[:, 0]) * above / np.maximum(above - below, 1e-12)
    tips = points + np.where(falls.any(1), advance, 0)[:, None] * headings
    tips, headings = end_tangents(body, fitted, tips, _TOLERANCE)
    found = falls.any(1) & (length(tips - outline) < radii / 2 + 2)
    return np.where(found[:, None], tips, outline), headings, (excess < 0).any(1)


def _centred(chains: np.ndarray, radii: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Move each point across its chain, to the centroid of the top half of `strength`."""
    index = np.arange(chains.shape[1])
    across = left_of(unit(chains[:, np.minimum(index + 3, index[-1])] - chains[:, np.maximum(index - 3, 0)]))
    reach = (radii[:, None, None] + 0.5) * np.linspace(-1, 1, 25)
    profile = sample(strength, chains[:, :, None] + reach[..., None] * across[:, :, None])
    mass = np.maximum(profile - profile.max(-1, keepdims=True) / 2, 0)
    return chains + across * ((mass * reach).sum(-1) / np.maximum(mass.sum(-1), 1e-12))[..., None]
