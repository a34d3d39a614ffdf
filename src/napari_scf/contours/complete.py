"""`complete`: the contours of a picture, with the parts that are faint, illusory or hidden."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from ..detect import POLARITIES, detect_keypoints
from ..solvers.solve import solve
from .bridge import Bridge
from .trace import trace_curves

KINDS = ("edges", "ridges", "inducers")


@dataclass(frozen=True, eq=False, repr=False)
class Completion:
    """What `complete` found in a picture."""

    keypoints: Keypoints
    fields: Fields
    curves: list[Bridge]
    visible: np.ndarray
    image: ArrayLike
    kind: str

    def with_keypoints(self, keypoints: Keypoints, progress: Progress = ignore_progress) -> "Completion":
        """The completion of the same picture from other keypoints, without looking at it again."""
        return complete(self.image, self.kind, keypoints, progress=progress)


def complete(
    image: ArrayLike,
    kind: str = KINDS[0],
    keypoints: Keypoints | None = None,
    *,
    scale: float | None = None,
    polarity: str = POLARITIES[0],
    volumes: bool = False,
    progress: Progress = ignore_progress,
) -> Completion:
    """Complete the contours of a picture."""
    kind = checks.choice("kind", kind, KINDS)
    if keypoints is None:
        keypoints = detect_keypoints(image, kind, scale=scale, polarity=polarity)
    shape = np.shape(image)[:2]
    if len(keypoints):
        fields = solve(keypoints, shape, volumes=volumes, progress=progress)
        fields.completion[:] /= fields.completion.sum(0).max() or 1
    else:
        source, sink, completion = np.zeros((3, 1, *shape), np.float32)
        fields = Fields(source, sink, completion, 0.01, 20.0, "march")
    return Completion(keypoints, fields, trace_curves(keypoints), np.zeros(shape, bool), image, kind)
