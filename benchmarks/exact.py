"""Exact fields in free space, and a method's distance from them.

The walk's equation is solved in float64 by Fourier transforms in position and heading. That shares
no code and no approximation with any method in the package.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

import napari_scf as scf

HEADINGS = 180  # enough for blobs of 3°
PADDING = 7  # decay lengths that a walk must survive to wrap around
CLEARANCE = 12  # px around each keypoint that errors leave out

State = tuple[float, float, float]  # row, col, heading


@dataclass(frozen=True)
class Case:
    """Directed keypoints on a square image."""

    size: int
    sources: tuple[State, ...]
    sinks: tuple[State, ...]
    sigma2: float
    tau: float
    position_sd: float = 1.5
    angle_sd: float = 3.0

    @property
    def keypoints(self) -> scf.Keypoints:
        states = np.array(self.sources + self.sinks)
        roles = ["source"] * len(self.sources) + ["sink"] * len(self.sinks)
        return scf.Keypoints(states[:, :2], states[:, 2], roles)

    def solve(self, **options) -> scf.Fields:
        walk = {name: getattr(self, name) for name in ("sigma2", "tau", "position_sd", "angle_sd")}
        return scf.solve(self.keypoints, (self.size, self.size), **walk, **options)


CASES = {
    "arc": Case(192, ((110, 26, 28),), ((110, 166, -28),), 0.0006, 70),
    "corner": Case(160, ((125.4, 30.2, 10),), ((40.7, 112.5, 80),), 0.003, 50),
    "s-curve": Case(160, ((112, 28, 20),), ((47, 131, 20),), 0.002, 50),
    "short gap": Case(96, ((60.2, 27.7, 41),), ((35.6, 66.4, 22),), 0.01, 20),
    "u-turn": Case(176, ((116, 58, 0),), ((60, 58, 180),), 0.01, 36),
}


def exact_density(case: Case, states: tuple[State, ...], padding: float = PADDING) -> np.ndarray:
    """Density per radian, over (heading, row, col), of the walks that leave these states."""
    size = fft.next_fast_len(case.size + int(padding * case.tau), real=True)
    modes = np.arange(1 - HEADINGS // 2, HEADINGS // 2)
    loss = 1 / case.tau + case.sigma2 * modes**2 / 2
    across = 2 * np.pi * fft.rfftfreq(size)
    rows, cols, headings = np.transpose(states)
    by_mode = np.exp(-1j * np.outer(modes, np.radians(headings)))
    by_mode *= np.exp(-0.5 * (modes[:, None] * np.radians(case.angle_sd)) ** 2)

    spectrum = np.zeros((HEADINGS, size, len(across)), complex)
    for part in np.array_split(np.arange(size), max(size // 16, 1)):
        down = 2 * np.pi * fft.fftfreq(size)[part, None]
        wave = across + 1j * down
        blobs = np.exp(-1j * (rows[:, None, None] * down + cols[:, None, None] * across))
        values = np.tensordot(by_mode, blobs * np.exp(-0.5 * (case.position_sd * abs(wave)) ** 2), 1)
        # Moving along the heading couples each mode to the one before it and the one after it.
        before, after = 0.5j * wave, 0.5j * wave.conj()
        pivots = np.zeros(values.shape)
        for n in range(len(modes)):  # At n = 0, the pivot before is still zero.
            values[n] -= before * pivots[n - 1] * values[n - 1]
            pivots[n] = 1 / (loss[n] + abs(wave) ** 2 / 4 * pivots[n - 1])
        solved = 0
        for n in reversed(range(len(modes))):
            spectrum[modes[n], part] = solved = (values[n] - after * solved) * pivots[n]
    spectrum = fft.ifft(spectrum, axis=1, overwrite_x=True)[:, : case.size]
    density = fft.irfft(fft.ifft(spectrum, axis=0), size)[..., : case.size]
    return density * HEADINGS / (2 * np.pi)


@cache
def exact_fields(case: Case) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Source, sink and completion in 36 planes."""
    source = exact_density(case, case.sources)
    backwards = tuple((row, col, heading + 180) for row, col, heading in case.sinks)
    sink = np.roll(exact_density(case, backwards), HEADINGS // 2, 0)
    share = HEADINGS // 36
    return tuple(
        np.roll(density, share // 2, 0).reshape(36, share, case.size, -1).sum(1) * (2 * np.pi / HEADINGS)
        for density in (source, sink, source * sink)
    )


def exact_completion(case: Case) -> np.ndarray:
    """The sum over θ, also for a rare turn: from pixels half as wide, and with more room round them."""
    sources, sinks = (
        tuple((2 * row, 2 * col, heading + turn) for row, col, heading in states)
        for states, turn in ((case.sources, 0), (case.sinks, 180))
    )
    fine = Case(2 * case.size, (), (), case.sigma2 / 2, 2 * case.tau, 2 * case.position_sd, case.angle_sd)
    source, sink = (exact_density(fine, states, 3 * PADDING)[:, ::2, ::2] for states in (sources, sinks))
    return 4 * (source * np.roll(sink, HEADINGS // 2, 0)).sum(0) * (2 * np.pi / HEADINGS)


def between_places(keypoints: scf.Keypoints, shape: tuple[int, int], **options) -> np.ndarray:
    """The completion with no own terms: one solve for the sources at each place and the sinks elsewhere."""
    sources, sinks = keypoints.states()
    total = 0
    for place in np.unique(sources.places):
        here, others = sources[sources.places == place], sinks[sinks.places != place]
        both, roles = here + others, ["source"] * len(here) + ["sink"] * len(others)
        directed = scf.Keypoints(both.positions, both.angles, roles, both.weights)
        total = total + scf.solve(directed, shape, **options).completion
    return total


def errors(case: Case, **options) -> tuple[float, float]:
    """L1 errors of the completion, scaled to unit sum, and of the source field, both summed over θ."""
    rows, cols = np.indices((case.size, case.size))
    clear = np.all([np.hypot(rows - y, cols - x) > CLEARANCE for y, x, _ in case.sources + case.sinks], 0)
    fields, (exact_source, _, exact) = case.solve(**options), exact_fields(case)
    source, found, exact_source, exact = (
        field.sum(0, dtype=float)[clear] for field in (fields.source, fields.completion, exact_source, exact)
    )
    return (
        abs(found / found.sum() - exact / exact.sum()).sum(),
        abs(source - exact_source).sum() / exact_source.sum(),
    )
