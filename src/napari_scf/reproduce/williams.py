"""Figures 1 to 7 and table 4.1 of Williams, Zweck, Wang and Thornber (1999)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.patches import Rectangle

from .. import stimuli
from ..solvers.explicit import Explicit
from ..solvers.history import density_over_time
from ..solvers.method import Method
from ..solvers.pyramid import steps_for
from ..solvers.solve import solve
from .exhibit import Exhibit, draw_picture, panels
from .stimuli import STIMULI, Stimulus

COUNT = 9
TABLE_4_1 = {0.11: 8, 0.08: 9, 0.05: 11, 0.03: 12, 0.02: 14, 0.01: 16, 0.005: 18}
# For each comparison of the two methods: its figure, and the value at which that is clipped.
CLIPS = {"ehrenstein-4": (4, 1e-9), "ehrenstein-6": (5, 3e-7), "arc": (6, 3e-9)}
TITLES = "explicit", "pyramid"


def exhibits() -> Iterator[Exhibit]:
    """Each of the `COUNT` figures and tables, computed when it is asked for."""
    yield _illusions()
    yield _advection_error()
    yield _moonwalking()
    pairs = {}
    for key, (number, clip) in CLIPS.items():
        pairs[key] = pictures = both_methods(STIMULI[key])
        figure, axes = panels(*TITLES)
        for panel, picture in zip(axes, pictures, strict=True):
            draw_picture(panel, picture, clip)
        caption = f"{STIMULI[key].title}: the completion field, clipped above at {clip:g} as printed."
        yield Exhibit(f"williams-figure-{number}", caption, figure)
    yield _sections(pairs["arc"])
    yield _steps_per_level()
    yield _brightness(pairs)


def completion(stimulus: Stimulus, method: Method) -> np.ndarray:
    """The completion summed over θ, in the paper's units: a product of probabilities, not of densities."""
    fields = solve(stimulus.keypoints, stimulus.shape, **{**stimulus.settings, "method": method})
    return fields.completion.sum(0) * (2 * np.pi / stimulus.orientations)


def both_methods(stimulus: Stimulus) -> list[np.ndarray]:
    """The completion by the explicit scheme and by the pyramid."""
    pyramid = stimulus.settings["method"]
    return [completion(stimulus, method) for method in (Explicit(pyramid.speed, pyramid.moonwalk), pyramid)]


def _illusions() -> Exhibit:
    figure, axes = panels("(a) Ehrenstein figure", "(b) Kanizsa triangle")
    for panel, illusion in zip(axes, (stimuli.ehrenstein(), stimuli.kanizsa()), strict=True):
        draw_picture(panel, illusion.image, 1)
    return Exhibit("williams-figure-1", "Two illusory contours.", figure)


def _advection_error() -> Exhibit:
    stimulus, methods = STIMULI["impulses"], ("explicit", "isotropic")
    figure, axes = panels(*methods)
    for panel, method in zip(axes, methods, strict=True):
        settings = {**stimulus.settings, "method": method}
        draw_picture(
            panel, density_over_time(stimulus.keypoints, stimulus.shape, steps=12, **settings)[-1], 0.06
        )
    caption = "Eight impulses after 12 steps with no diffusion or decay. Only the right ones blur alike."
    return Exhibit("williams-figure-2", caption, figure)


def _moonwalking() -> Exhibit:
    stimulus = STIMULI["ehrenstein-6"]
    pyramid = stimulus.settings["method"]
    kept, removed = (completion(stimulus, method) for method in (replace(pyramid, moonwalk=0), pyramid))
    top, left = stimulus.keypoints.positions[0].astype(int) - 8
    box = np.s_[top : top + 16, left : left + 16]
    figure, axes = panels("removal off", "the box, magnified 16 times", "the box, removal on", size=2.8)
    for panel, picture in zip(axes, (kept, kept[box], removed[box]), strict=True):
        draw_picture(panel, picture, CLIPS["ehrenstein-6"][1])
    axes[0].add_patch(Rectangle((left - 0.5, top - 0.5), 16, 16, fill=False, color="tab:red"))
    caption = "Moonwalking at each keypoint of the six-stick figure. The third panel is not in the paper."
    return Exhibit("williams-figure-3", caption, figure)


def _sections(pictures: list[np.ndarray]) -> Exhibit:
    figure, axes = panels(*TITLES)
    for panel, picture in zip(axes, pictures, strict=True):
        panel.plot(picture[::-1, 128], color="black")
        panel.set(xlabel="y", xlim=(0, 255), ylim=(0, 1.1 * pictures[0][:, 128].max()))
    return Exhibit("williams-figure-7", "Sections through figure 6 at x = 128.", figure)


def _steps_per_level() -> Exhibit:
    rows = [[f"{error:.1%}", str(steps), str(steps_for(error))] for error, steps in TABLE_4_1.items()]
    caption = "Steps per level that keep the error of a reduction below a tolerance."
    return Exhibit("williams-table-4.1", caption, [["tolerance", "printed", "ours"], *rows])


def _brightness(pairs: dict[str, list[np.ndarray]]) -> Exhibit:
    rows = [["figure", "printed clip", *(f"our {title}" for title in TITLES)]]
    for key, (number, clip) in CLIPS.items():
        # Halfway between two keypoints: on the diagonal for four sticks, and otherwise at the top.
        lines = (np.diag(picture)[:128] if number == 4 else picture[:128, 128] for picture in pairs[key])
        rows.append([str(number), f"{clip:.0e}", *(f"{line.max():.2e}" for line in lines)])
    caption = "The printed clipping levels, beside the height of our contours halfway between two keypoints."
    return Exhibit("williams-levels", caption, rows)
