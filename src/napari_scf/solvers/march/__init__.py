"""The default method: the steady state of the walk, marched across the image with no time steps.

The source field solves (1/τ + cos θ ∂x + sin θ ∂y − σ²/2 ∂θθ) p = s. Walks whose heading is within
60° of an axis only ever advance along it, so one sweep along that axis solves for them, given the
field at the two headings on the rim of their sector. Each of the four sectors takes those rims
from the inside of its neighbours, and a few rounds of sweeps make them agree.

``headings`` picks the headings, and ``blobs`` and ``maps`` lay out the keypoints and the steering. The
front is the field on one line of pixels. ``scheme`` and ``line`` take it one step, ``sweep`` takes it
across the image, and ``settle`` repeats the sweeps. ``gather`` multiplies the two fields and bins them.

A place is a position with keypoints. Its own term is the product of its own source and sink fields, which
``spots`` and ``loops`` leave out. ``corners`` solves once for each corner, and ``refine`` solves rare turns
again on a finer grid. ``python -m benchmarks convergence`` shows what each threshold costs and gains.
"""

from .method import March

__all__ = ["March"]
