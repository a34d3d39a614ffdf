"""`complete`: the contours of a picture, with the parts that are faint, illusory or hidden."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.planes import Plane, planes_of, stack_keypoints
from ..arrays.stacks import each_plane, grey_shape, plane_of, stack_shape, stacked_fields
from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints, require_keypoints
from ..core.plotting import Displayed
from ..core.tasks import Progress, ignore_progress, part
from ..detect.contours import BYTES_PER_PIXEL
from ..detect.kinds import POLARITIES, checked_options
from ..solvers.parameters import ORIENTATIONS
from ..solvers.solve import LARGEST_SIGMA2, LARGEST_TAU
from .bridge import Bridge
from .picture import CompletedPicture

KINDS = ("edges", "ridges", "inducers")


@dataclass(frozen=True, eq=False, repr=False)
class Completion(Displayed):
    """What `complete` found in a picture.

    Attributes
    ----------
    keypoints : Keypoints
        Those that were given, or else those that `detect_keypoints` finds.
    fields : Fields
        Summed over θ, the completion is near 1 on the crest of a sure contour, in any picture.
    curves : list of Bridge
        The completed parts, the most confident first. Each is "faint", "illusory" or "hidden".
    visible : bool array
        The contours that were plain to see.
    image, kind
        As given.
    """

    keypoints: Keypoints
    fields: Fields
    curves: list[Bridge]
    visible: np.ndarray
    image: Any
    kind: str
    _again: Callable[[Keypoints, Progress], "Completion"] = field(kw_only=True)
    _seen: CompletedPicture | None = field(default=None, kw_only=True)

    def with_keypoints(self, keypoints: Keypoints, progress: Progress = ignore_progress) -> "Completion":
        """The completion from other keypoints. It is quick, since a single picture is not read again."""
        return self._again(_checked(keypoints, stack_shape(np.shape(self.image))), progress)

    def sketch(self, keypoints: Keypoints, size: int) -> np.ndarray:
        """A quick look at `with_keypoints` for one picture, when few keypoints have changed.

        It is from 0 to 1, in blocks of `size` pixels a side.
        """
        if self._seen is None:
            raise ValueError("Only the completion of one picture can be sketched, not that of a stack.")
        return self._seen.sketch(_checked(keypoints, ()), checks.count("size", size))

    def __repr__(self) -> str:
        sure = sum(curve.confidence >= 0.5 for curve in self.curves)
        return f"<Completion of {self.kind}: {len(self.keypoints)} keypoints, {sure} likely curves>"


def complete(
    image: ArrayLike,
    kind: str = KINDS[0],
    keypoints: Keypoints | None = None,
    *,
    hidden: ArrayLike | None = None,
    sigma2: float | None = None,
    tau: float | None = None,
    scale: float | None = None,
    polarity: str = POLARITIES[0],
    volumes: bool = False,
    progress: Progress = ignore_progress,
) -> Completion:
    """Complete the contours of a picture, by walks that start from what a network sees in it.

    Parameters
    ----------
    image : (rows, cols) or (rows, cols, 3 or 4) array
        Grey or RGB(A), of any number type. A stack is completed plane by plane.
    kind : {"edges", "ridges", "inducers"}
        Outlines in a photograph; bright or dark lines; or illusory and hidden contours.
    keypoints : Keypoints, optional
        Where curves start, in place of the detected ones.
    hidden : array of the image's rows and columns, optional
        Non-zero where something covers the scene, or there are no data. Those pixels are not read.
        A stack takes one plane for all, or one for each.
    sigma2, tau : float, optional
        The walk's, as in `solve`. By default, those that were fitted for the kind.
    scale, polarity
        As in `detect_keypoints`.
    volumes : bool
        Whether the fields keep their heading planes, or have only the sums over θ.
    progress : callable, optional
        Called with the share done. It can cancel the work by raising an exception.

    Returns
    -------
    Completion
        For a picture with no contours, it has no keypoints and no curves, and its fields are 0.

    Examples
    --------
    >>> image = np.zeros((40, 120))
    >>> image[19:22, :50] = image[19:22, 70:] = 1
    >>> complete(image, "ridges")
    <Completion of ridges: 2 keypoints, 1 likely curves>
    """
    kind, (scale, polarity) = checks.choice("kind", kind, KINDS), checked_options(scale, polarity)
    sizes = stack_shape(np.shape(image))
    keypoints = None if keypoints is None else _checked(keypoints, sizes)
    sigma2 = None if sigma2 is None else checks.number("sigma2", sigma2, high=LARGEST_SIGMA2)
    tau = None if tau is None else checks.number("tau", tau, high=LARGEST_TAU, above=True)
    shape = grey_shape(np.shape(image))
    if hidden is not None and np.shape(hidden) not in (shape, shape[-2:]):
        raise ValueError(f"hidden must have the image's shape, {shape}, not {np.shape(hidden)}.")
    if sizes:
        options: dict[str, Any] = {
            "sigma2": sigma2,
            "tau": tau,
            "scale": scale,
            "polarity": polarity,
            "volumes": volumes,
        }
        return _complete_stack(
            partial(complete, kind=kind, **options), image, hidden, volumes, keypoints, progress
        )

    needed = (BYTES_PER_PIXEL + volumes * 6 * 4 * ORIENTATIONS) * math.prod(shape)
    checks.require_memory(needed, f"An image of shape {shape}", "Crop it.")
    covered = None if hidden is None else checks.finite_array("hidden", hidden) != 0
    progress(0.0)
    seen = CompletedPicture(
        image, kind, covered, sigma2, tau, scale, polarity, volumes, part(progress, 0, 0.9)
    )
    return _complete_seen(seen, image, kind, seen.evidence.ends if keypoints is None else keypoints, progress)


def _complete_seen(
    seen: CompletedPicture, image: Any, kind: str, keypoints: Keypoints, progress: Progress
) -> Completion:
    fields, curves = seen.complete(keypoints)
    progress(1.0)
    again = partial(_complete_seen, seen, image, kind)
    return Completion(keypoints, fields, curves, seen.evidence.visible, image, kind, _again=again, _seen=seen)


def _checked(keypoints: Keypoints, sizes: tuple[int, ...]) -> Keypoints:
    require_keypoints(keypoints)
    planes = planes_of(keypoints)
    if len(keypoints) and (planes.shape[1] != len(sizes) or (planes >= sizes).any()):
        raise ValueError(
            f"keypoints must lie in the image's planes, of shape {sizes}: StackKeypoints for a stack, "
            "and Keypoints for one picture."
        )
    return keypoints


def _complete_stack(
    one: Callable[..., Completion],
    stack: Any,
    hidden: Any,
    volumes: bool,
    keypoints: Keypoints | None,
    progress: Progress,
) -> Completion:
    shape = grey_shape(np.shape(stack))
    needed = 2 * 3 * 4 * (ORIENTATIONS if volumes else 1) * math.prod(shape)
    checks.require_memory(needed, f"Completing shape {shape}", "Take fewer planes at a time.")
    fields: dict[Plane, Fields] = {}
    found, curves, visible = [], [], np.zeros(shape, bool)
    for plane, share in each_plane(shape[:-2], progress):
        given = keypoints.in_plane(plane) if keypoints else keypoints  # type: ignore[attr-defined]
        covered = plane_of(hidden, plane) if np.ndim(hidden) > 2 else hidden
        here = one(plane_of(stack, plane), keypoints=given, hidden=covered, progress=share)
        fields[plane], visible[plane] = here.fields, here.visible
        found.append((plane, here.keypoints))
        curves += [replace(curve, plane=plane) for curve in here.curves]
    again = partial(_complete_stack, one, stack, hidden, volumes)
    whole = stacked_fields(fields, shape[:-2])
    return Completion(stack_keypoints(found), whole, curves, visible, stack, here.kind, _again=again)
