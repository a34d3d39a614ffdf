"""`detect_keypoints`: check the arguments and run a detector."""

from collections.abc import Collection
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.stacks import detect_in_planes, stack_shape
from ..core import checks
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress

KINDS = ("edges", "ridges", "mask", "inducers", "elements")
POLARITIES = ("auto", "bright", "dark")
_MASK_BYTES = 100  # for each pixel
_MOST_TELLING = ("inducers", "ridges", "edges", "mask", "elements")


def detect_keypoints(
    image: ArrayLike,
    kind: str = KINDS[0],
    *,
    scale: float | None = None,
    polarity: str = POLARITIES[0],
    progress: Progress = ignore_progress,
) -> Keypoints:
    """Find the oriented points where an image's contours stop.

    Thresholds follow from the image's own contrast and noise, so a picture gives the same
    keypoints in any number type. Ends on the image's border are left out.

    Parameters
    ----------
    image : (rows, cols) or (rows, cols, 3 or 4) array
        Grey, RGB(A), a mask or labels. A stack is searched plane by plane, and gives `StackKeypoints`.
    kind : str
        ``"edges"``: the ends of the outlines of surfaces.
        ``"ridges"``: the ends of bright or dark lines.
        ``"mask"``: the skeleton ends of a mask or a label image.
        ``"inducers"``: corners, line ends and T-junctions, where illusory contours start.
        ``"elements"``: tangents all along the edges, for `saliency`.
    scale : float, optional
        Smoothing in pixels: larger ignores finer detail. By default it follows from the image's
        noise and blur. ``"mask"`` does not use it.
    polarity : {"auto", "bright", "dark"}
        Which lines ``"ridges"`` looks for.
    progress : callable, optional
        Called with the share done. It can cancel the search by raising an exception.

    Returns
    -------
    Keypoints
        With sub-pixel positions and headings. There may be none.

    References
    ----------
    Williams, Zweck, Wang and Thornber (1999), "Computing stochastic completion fields in
    linear-time using a resolution pyramid", footnote 2.

    Examples
    --------
    >>> import numpy as np
    >>> mask = np.zeros((32, 64), bool)
    >>> mask[15:18, :24] = mask[15:18, 40:] = True
    >>> detect_keypoints(mask, "mask").positions.round(1).tolist()
    [[16.0, 23.5], [16.0, 39.5]]
    """
    # Imported here, so that listing the kinds does not load numba and scikit-image.
    from . import contours, images, masks

    kind = checks.choice("kind", kind, KINDS)
    scale, polarity = checked_options(scale, polarity)
    if stack_shape(np.shape(image)):
        detect = partial(detect_keypoints, kind=kind, scale=scale, polarity=polarity)
        return detect_in_planes(detect, image, progress)
    progress(0.0)
    if kind == "mask":
        grey = images.to_grey(images.as_picture(image, _MASK_BYTES))
        found = masks.mask_ends(grey) if min(grey.shape) >= images.SMALLEST else Keypoints([], [])
    else:
        seen = contours.see_contours(
            image, kind.replace("elements", "edges"), scale, polarity, None, progress
        )
        found = contours.edge_elements(seen) if kind == "elements" else seen.ends
    progress(1.0)
    return found


def suggest_kind(image: ArrayLike, tried: str, among: Collection[str] = KINDS) -> str | None:
    """Another of these kinds that finds keypoints in the image, if there is one.

    Examples
    --------
    >>> from napari_scf import stimuli
    >>> suggest_kind(stimuli.kanizsa().image, "edges")
    'inducers'
    """
    others = (kind for kind in _MOST_TELLING if kind != tried and kind in among)
    return next((kind for kind in others if len(detect_keypoints(image, kind))), None)


def checked_options(scale: float | None, polarity: str) -> tuple[float | None, str]:
    """The options of `detect_keypoints`, or an error that names the bad one."""
    scale = None if scale is None else checks.number("scale", scale, 0.5, 64)
    return scale, checks.choice("polarity", polarity, POLARITIES)
