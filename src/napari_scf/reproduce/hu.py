"""Figures 5 to 14 and tables 1 and 2 of Hu (2003)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.fields import Fields
from ..solvers.grouping import group
from ..solvers.matrix import Matrix
from ..solvers.method import Method
from ..solvers.monte_carlo import MonteCarlo
from ..solvers.solve import solve
from .exhibit import Exhibit, draw_arrows, draw_keypoints, draw_picture, panels
from .stimuli import STIMULI, Stimulus

COUNT = 12
BLOCK = 3  # pixels along each side of a group
WALKS = 10_000

# As printed, from y = 1 on. THEO-2 is the same as THEO-1.
SIMULATED = {
    "table-1": [[5e-4, 1.65e-2, 1.24e-1], [0, 1, 6.40e-1], [2e-4, 1.85e-2, 1.26e-1]],
    "table-2": [
        [6e-4, 1.53e-2, 1.32e-1, 1.11e-1],
        [0, 1, 6.26e-1, 4.07e-1],
        [7e-4, 1.66e-2, 1.36e-1, 1.14e-1],
        [2.6e-3, 1.21e-2, 4.33e-2, 6.75e-2],
    ],
}
THEORY = {
    "table-1": [[4e-4, 1.66e-2, 1.28e-1], [1e-4, 1, 6.38e-1], [4e-4, 1.66e-2, 1.28e-1]],
    "table-2": [
        [5e-4, 1.66e-2, 1.28e-1, 1.14e-1],
        [2e-4, 1, 6.38e-1, 4.09e-1],
        [7e-4, 1.66e-2, 1.28e-1, 1.14e-1],
        [3.4e-3, 1.34e-2, 4.17e-2, 6.99e-2],
    ],
}
# Each figure's stimulus, field, smallest probability drawn, and whether it has arrows or intensities.
FIGURES = {
    5: ("spread", "source", 1e-9, True),
    6: ("low-variance", "source", 1e-9, True),
    7: ("fast-decay", "source", 1e-9, True),
    8: ("circle", "source", 1e-4, True),
    9: ("circle", "sink", 1e-4, True),
    10: ("circle", "completion", 1e-5, True),
    11: ("arch", "completion", 7e-6, True),
    12: ("arch", "completion", 1e-5, False),
    13: ("s-curve", "completion", 5e-6, True),
    14: ("s-curve", "completion", 1e-5, False),
}


def exhibits() -> Iterator[Exhibit]:
    """Each of the `COUNT` figures and tables, computed when it is asked for."""
    yield from map(_table, THEORY)
    for number, choices in FIGURES.items():
        yield _figure(number, *choices)


def relative_visits(stimulus: Stimulus, method: Method) -> np.ndarray:
    """The source field summed over θ, relative to its largest value, with rows from y = 1 on."""
    settings = {**stimulus.settings, "method": method}
    visits = solve(stimulus.keypoints, stimulus.shape, **settings).source.sum(0)[::-1]
    return visits / visits.max()


def probabilities(stimulus: Stimulus, fields: Fields, name: str) -> np.ndarray:
    """A field in Hu's units, which count visits and not path length."""

    visit = -stimulus.tau * np.expm1(-stimulus.options["step"] / stimulus.tau)
    unit = visit**2 * stimulus.orientations / (2 * np.pi) if name == "completion" else visit
    return getattr(fields, name) / unit


def _table(key: str) -> Exhibit:
    stimulus = STIMULI[key]
    columns: dict[str, Any] = {
        "printed THEO": THEORY[key],
        "our transition": relative_visits(stimulus, stimulus.settings["method"]),
        "our matrix": relative_visits(stimulus, Matrix(stimulus.options["step"])),
        "printed SIM": SIMULATED[key],
        "our monte-carlo": relative_visits(
            stimulus, MonteCarlo(**stimulus.options, lattice=True, walks=WALKS)
        ),
    }
    rows = [
        [str(x + 1), str(y + 1), *(f"{values[y][x]:.3g}" for values in columns.values())]
        for y, x in np.ndindex(stimulus.shape)
    ]
    caption = f"{stimulus.title}: visits to each pixel, relative to the source's."
    return Exhibit(f"hu-{key}", caption, [["x", "y", *columns], *rows])


def _figure(number: int, key: str, name: str, least: float, arrows: bool) -> Exhibit:
    stimulus = STIMULI[key]
    cell = BLOCK if stimulus.orientations > 8 else 1
    fields = solve(stimulus.keypoints, stimulus.shape, **stimulus.settings)
    volume = probabilities(stimulus, group(fields, cell), name)
    step = stimulus.options["step"]
    figure, (panel,) = panels(
        f"{name}, σ² = {stimulus.sigma2 * step:.2g}, τ = {stimulus.tau / step:.2g}", size=4.2
    )
    if arrows:
        draw_arrows(panel, volume, volume > least / 2, cell, "darkgrey")
        draw_arrows(panel, volume, volume > least, cell, "black")
    else:
        picture = volume.sum(0)
        draw_picture(panel, np.kron(picture * (picture > least), np.ones((cell, cell))), picture.max())
    draw_keypoints(panel, stimulus.keypoints, stimulus.shape[0])
    caption = f"{stimulus.title}: the {name} field where it is above {least:g}."
    caption += " Grey arrows are above half of that." if arrows else ""
    return Exhibit(f"hu-figure-{number}", caption, figure)
