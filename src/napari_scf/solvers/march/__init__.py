"""The default method: the steady state of the walk, marched across the image with no time steps.

The source field solves (1/τ + cos θ ∂x + sin θ ∂y − σ²/2 ∂θθ) p = s. Walks whose heading is within
60° of an axis only ever advance along it, so one sweep along that axis solves for them, given the
field at the two headings on the rim of their sector. Each of the four sectors takes those rims
from the inside of its neighbours, and a few rounds of sweeps make them agree.

``headings`` picks the inner headings, and ``depth`` the rarest walks that count. ``blobs`` and ``maps``
lay out the keypoints and the steering. ``scheme`` and ``line`` take a ``front`` one step, ``sweep``
crosses the image, and ``settle`` repeats that. ``gather`` multiplies and bins the fields, while ``spots``
keeps each place from completing with itself. All that is repeated by ``corners`` for each corner, by
``loops`` where walks come back to their start, and by ``refine`` where turns are rare.
"""

from .method import March

__all__ = ["March"]
