"""`detect_keypoints`: check the arguments and run a detector."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.stacks import detect_in_planes, stack_shape
from ..core import checks
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress

KINDS = ("edges", "ridges", "mask", "inducers", "elements")
POLARITIES = ("auto", "bright", "dark")
_BYTES_PER_PIXEL = 100
_SMALLEST = 3  # px; every pixel of a narrower image lies on its border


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
        ``"edges"``: the ends of Canny edge chains.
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
    from . import edges, images, inducers, masks, ridges

    kind, polarity = checks.choice("kind", kind, KINDS), checks.choice("polarity", polarity, POLARITIES)
    if scale is not None:
        scale = checks.number("scale", scale, 0.5, 64)
    if stack_shape(np.shape(image)):
        detect = partial(detect_keypoints, kind=kind, scale=scale, polarity=polarity)
        return detect_in_planes(detect, image, progress)
    picture = images.as_picture(image, _BYTES_PER_PIXEL)
    progress(0.0)
    if min(picture.shape[:2]) < _SMALLEST:
        found = Keypoints([], [])
    elif kind == "mask":
        found = masks.mask_ends(images.to_grey(picture))
    elif kind == "edges":
        found = edges.edge_ends(images.normalized(picture), scale)
    elif kind == "elements":
        found = edges.edge_elements(images.normalized(picture), scale)
    elif kind == "ridges":
        found = ridges.ridge_ends(images.normalized(picture), scale, polarity, progress)
    else:
        found = inducers.find_inducers(inducers.Evidence(images.normalized(picture), scale), progress)
    progress(1.0)
    return found
