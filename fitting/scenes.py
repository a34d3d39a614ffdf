"""Training scenes: a figure as a broken mask, a probability map or a raw picture, with its truth."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numba
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, uniform_filter
from scipy.special import expit

from napari_scf.core.vectors import length, unit
from napari_scf.evidence.channels import ORIENTATIONS

from .shapes import STEP, Figure, log_uniform, walk, wobble

GRAINS = (0, 0.7, 1.2, 2, 4, 8, 18)  # px; the scales of noise
BAND = {2: 1.1, 3: 1.3}  # px; the deviation of the Gaussian band that marks a centre line


@cache
def _noise_bank(dimensions: int, grain: float) -> np.ndarray:
    noise = np.random.default_rng(0).normal(size=({2: 1024, 3: 160}[dimensions],) * dimensions)
    noise = gaussian_filter(noise.astype(np.float32), grain, mode="wrap")
    return (noise - noise.mean()) / noise.std()


@numba.njit(cache=True)
def _rasterise(points, radii, strengths, joined, shape, squash):
    """Depth inside the curves, distance from their axes, their strength, and the nearest one's angle."""
    depth, away = np.full(shape, -4, np.float32), np.full(shape, 9, np.float32)
    strength, angle = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for i in np.flatnonzero(joined):
        z0, y0, x0 = points[i]
        dz, dy, dx = points[i + 1, 0] - z0, points[i + 1, 1] - y0, points[i + 1, 2] - x0
        squared, heading = dz * dz + dy * dy + dx * dx + 1e-9, np.arctan2(dy, dx)
        # However thin, a curve's pixels stay connected.
        thinnest = 0.5 * max(abs(dy), abs(dx)) / np.sqrt(squared) if shape[0] == 1 else 0.72
        room = max(radii[i], radii[i + 1]) + 3.5
        tall = (room - 3.5) * max(1, 1 / squash) + 3.5
        for z in range(max(int(z0 - tall), 0), min(int(z0 + tall) + 2, shape[0])):
            for y in range(max(int(y0 - room), 0), min(int(y0 + room) + 2, shape[1])):
                for x in range(max(int(x0 - room), 0), min(int(x0 + room) + 2, shape[2])):
                    t = min(max(((z - z0) * dz + (y - y0) * dy + (x - x0) * dx) / squared, 0), 1)
                    deep, flat = (z - z0 - t * dz) ** 2, (y - y0 - t * dy) ** 2 + (x - x0 - t * dx) ** 2
                    distance = np.sqrt(deep + flat)
                    radius = radii[i] + t * (radii[i + 1] - radii[i])
                    inside = max(radius - np.sqrt(deep * squash**2 + flat), thinnest - distance)
                    depth[z, y, x] = max(depth[z, y, x], inside)
                    if inside > -0.5:
                        lit = min(inside + 0.5, 1) * (strengths[i] + t * (strengths[i + 1] - strengths[i]))
                        strength[z, y, x] = max(strength[z, y, x], lit)
                    if distance < away[z, y, x]:
                        away[z, y, x], angle[z, y, x] = distance, heading
    return depth, away, strength, angle


@dataclass(frozen=True)
class Scene:
    """What is given, and the truth: the curves' `body`, their `centre` band, and its `orientation`."""

    body: np.ndarray
    centre: np.ndarray
    orientation: np.ndarray  # in steps of half a turn over ORIENTATIONS
    known: np.ndarray
    mask: np.ndarray | None = None
    picture: np.ndarray | None = None


@dataclass(frozen=True)
class Look:
    """Whether masks are `resampled` as on the grid, and how many times the usual gaps and size they get."""

    resampled: bool = True
    crowding: float = 1
    magnify: float = 1


TRAINING = Look()


class Stage:
    """A figure, turned and placed at random in a box, from which to make one scene."""

    def __init__(
        self, rng: Generator, figure: Figure, shape: tuple[int, ...], magnify: float, look: Look
    ) -> None:
        self.look = look
        self.rng, self.shape, self.dimensions, self.kind = rng, shape, len(shape), figure.kind
        turn = np.linalg.qr(rng.normal(size=(self.dimensions,) * 2))[0] * rng.choice([-1, 1], self.dimensions)
        if rng.random() < 0.08:  # Drawn figures often lie along the axes.
            chord = unit(figure.points[1] - figure.points[0])
            turn = np.linalg.qr(np.column_stack([chord, turn[:, 1:]]))[0]
        central = np.flatnonzero(length(figure.points) <= np.quantile(length(figure.points), 0.5))
        middle = figure.points[rng.choice(central)] * (0.2 if max(shape) > 128 else 1)
        points = (figure.points - middle) @ turn * magnify + np.multiply(
            shape, rng.uniform(0.3, 0.7, len(shape))
        )
        if self.dimensions == 3 and rng.random() < 0.25:  # Tissue is often layered.
            points[:, 0] = (points[:, 0] - shape[0] / 2) * rng.uniform(0.45, 1) + shape[0] / 2
        lumps = rng.choice([0, 0, 0.1, 0.25]) * wobble(rng, len(points), rng.uniform(1, 4))
        radii = figure.radii * magnify * np.exp(lumps)
        self.to_end = STEP * np.bincount(figure.curve)[figure.curve] - figure.arc - STEP
        if self.kind in ("trees", "walls") and rng.random() < 0.2:  # Boutons, somata and patches.
            spots = rng.random(len(points)) < np.where(self.to_end == 0, 0.25, 0.004)
            radii[spots] += rng.uniform(1, 4 if rng.random() < 0.8 else 9, spots.sum())
        near = ((points > -14) & (points < np.add(shape, 14))).all(axis=1)
        self.points, self.radii, self.to_end = points[near], radii[near], self.to_end[near]
        self.curve, self.arc = figure.curve[near], figure.arc[near]
        self.joined = np.r_[(np.diff(self.curve) == 0) & (np.diff(np.flatnonzero(near)) == 1), False]
        # A microscope draws tubes out along its axis, often threefold.
        self.squash = (
            rng.choice([1, rng.uniform(0.6, 1.7), rng.uniform(0.3, 0.7)]) if len(shape) == 3 else 1.0
        )
        self.radii *= min(self.squash, 1) ** 0.4
        self.grid = np.ogrid[tuple(map(slice, shape))]

    def noise(self, *grains: float) -> np.ndarray:
        """Noise of unit variance, at one of these scales."""
        bank = _noise_bank(self.dimensions, float(self.rng.choice(grains)))
        starts = self.rng.integers(np.subtract(bank.shape, self.shape))
        return bank[tuple(map(slice, starts, starts + self.shape))] * np.float32(self.rng.choice([-1, 1]))

    def draw(self, strengths=1.0, kept=None, radii=None) -> list[np.ndarray]:
        """`_rasterise` of the figure, or of the `kept` part of it."""
        joined = self.joined if kept is None else self.joined & kept & np.roll(kept, -1)
        return self._rasterised(self.points, self.radii if radii is None else radii, strengths, joined)

    def _rasterised(self, points, radii, strengths, joined) -> list[np.ndarray]:
        lacking, full = 3 - self.dimensions, np.ones(len(points))
        maps = _rasterise(
            np.pad(points, ((0, 0), (lacking, 0))),
            radii * full,
            strengths * full,
            joined,
            (1,) * lacking + self.shape,
            float(self.squash),
        )
        return [values.reshape(self.shape) for values in maps]

    @cached_property
    def whole(self) -> list[np.ndarray]:
        return self.draw()

    def scene(self, mask: np.ndarray | None = None, picture: np.ndarray | None = None) -> Scene:
        depth, away, _, angle = self.whole
        centre = np.minimum(1.25 * np.exp(-0.5 * (away / BAND[self.dimensions]) ** 2), 1)
        orientation = angle / np.pi % 1 * ORIENTATIONS
        return Scene(
            np.clip(depth + 0.5, 0, 1), centre, orientation, np.ones(self.shape, bool), mask, picture
        )

    def places(self, count: int) -> np.ndarray:
        """Random points of the curves within the box, by index."""
        inside = np.flatnonzero(((self.points > 0) & (self.points < self.shape)).all(axis=1))
        return self.rng.choice(inside, count) if len(inside) else inside

    def some(self, *densities: float) -> int:
        """A count, at one of these numbers to a training crop."""
        return self.rng.poisson(
            self.look.crowding
            * self.rng.choice(densities)
            * np.prod(self.shape)
            / (96**2, 48**3)[self.dimensions - 2]
        )

    def ball(self, centre: np.ndarray, radii: np.ndarray | float) -> tuple[tuple[slice, ...], np.ndarray]:
        """A window round an ellipsoid, and the depth inside it there."""
        radii = np.broadcast_to(radii, self.dimensions)
        ends = np.clip([centre - radii - 3, centre + radii + 4], 0, self.shape).astype(int)
        window = tuple(map(slice, *ends))
        squares = sum(
            ((axis - at) / r) ** 2 for axis, at, r in zip(np.ogrid[window], centre, radii, strict=True)
        )
        return window, (1 - np.sqrt(squares)) * radii.min()

    def slab(self, thickness: float, along_axis: bool) -> np.ndarray:
        """The depth inside a random slab."""
        normal = np.eye(self.dimensions)[self.rng.choice([0, 0, 1, -1])]
        normal = normal if along_axis else unit(self.rng.normal(size=self.dimensions))
        through = np.round(self.rng.uniform(0.15, 0.85, self.dimensions) * self.shape)
        height = sum((axis - at) * n for axis, at, n in zip(self.grid, through, normal, strict=True))
        return thickness / 2 - np.abs(height)

    def blobs(self, count: int, smallest: float, largest: float, signed: bool = False) -> np.ndarray:
        """Ellipsoids of random brightness."""
        values = np.zeros(self.shape, np.float32)
        for _ in range(count):
            radii = log_uniform(self.rng, smallest, largest) * self.rng.uniform(0.75, 1.3, self.dimensions)
            window, depth = self.ball(self.rng.uniform(0, self.shape), radii)
            values[window] += np.clip(depth + 0.5, 0, 1) * self.rng.uniform(-0.7 if signed else 0.5, 1.1)
        return values

    def decoys(self, count: int, longest: float, faintest: float, brightest: float) -> np.ndarray:
        """Strokes that look like curves but are none: loose ones, false twigs, and false continuations."""
        rng, strokes, ends = self.rng, [], np.flatnonzero((self.to_end == 0) & np.roll(self.joined, 1))
        grain, turning = (
            rng.choice([0, 0, 3]) * unit(rng.normal(size=self.dimensions)),
            log_uniform(rng, 0.05, 0.35),
        )
        for style, at in zip(rng.integers(4, size=count), self.places(count), strict=True):
            start, tangent = rng.uniform(0, self.shape), unit(rng.normal(size=self.dimensions) + grain)
            if style == 0:
                start = self.points[at]
            elif style == 1 and len(ends) and self.kind != "walls":
                end, ends = ends[at % len(ends)], np.delete(ends, at % len(ends))
                start, tangent = self.points[end], unit(self.points[end] - self.points[end - 1])
            strokes.append(walk(rng, start, tangent, log_uniform(rng, 4, longest), turning))
        if not strokes:
            return np.zeros(self.shape, np.float32)
        sizes, points = np.array([len(stroke) for stroke in strokes]), np.vstack(strokes)
        levels = faintest * (brightest / faintest) ** (rng.random(count) ** 1.5)
        levels = levels.repeat(sizes) * np.exp(0.4 * wobble(rng, len(points), 2))
        radius, joined = np.quantile(self.radii, 0.2) * rng.uniform(0.5, 1.1), np.ones(len(points), bool)
        joined[sizes.cumsum() - 1] = False
        return self._rasterised(points, radius, levels, joined)[2]

    def texture(self) -> np.ndarray:
        """Grain of about unit variance that is not Gaussian: streaked, embossed, gritty or veined."""
        rng, values = self.rng, self.noise(0, 0.7, 0.7, 1.2, 2)
        step = rng.integers(-1, 2, self.dimensions)
        axes = tuple(range(self.dimensions))
        if rng.random() < 0.5:
            values = sum(np.roll(values, shift * step, axes) for shift in range(rng.integers(2, 5)))
        style = rng.integers(4)
        if style == 0:
            values = values - np.roll(values, rng.integers(1, 3), rng.integers(self.dimensions))
        elif style == 1:
            values = values * np.abs(self.noise(0.7, 1.2, 2))
        elif style == 2:
            values = np.abs(values) * rng.choice([-1, 1])
        return (values - values.mean()) / values.std()


def cut(stage: Stage) -> np.ndarray:
    """The depth inside a mask that is intact, or has clean gaps: erased, left out by the pen, or dotted."""
    rng, planar = stage.rng, stage.dimensions == 2
    longest = (42 if planar else 30) * rng.choice([0.45, 0.7, 1, 1, 1])
    drawn = stage.kind in ("outlines", "level_lines")
    style = rng.choice(
        ["intact", "balls", "lifts", "corners", "slabs", "dots"],
        p=[0.04, 0.3, 0.18, 0.26, 0.11, 0.11] if drawn else [0.07, 0.64, 0.12, 0.09, 0.05, 0.03],
    )
    kept = np.ones(len(stage.points), bool)
    if style == "lifts":
        for at in stage.places(stage.some(1, 3, 7)):
            reach = stage.radii[at] + log_uniform(rng, 2, longest) / 2
            kept &= (stage.curve != stage.curve[at]) | (np.abs(stage.arc - stage.arc[at]) > reach)
    elif style == "corners":
        trims = rng.uniform(1, longest / 2.5, stage.curve.max(initial=0) + 2) * (rng.random() < 0.6) + 3
        trims *= rng.random(len(trims)) < rng.choice([0.3, 1] if drawn else [0.15, 0.4])
        kept &= (stage.arc >= trims[stage.curve]) & (stage.to_end >= trims[stage.curve + 1])
    depth = (stage.whole if kept.all() else stage.draw(kept=kept))[0].copy()
    if style == "dots":
        period = rng.integers(2, 10)
        dash, dotted = (
            rng.choice([0, 0, rng.integers(period - 1)]),
            rng.random(stage.curve.max(initial=0) + 1),
        )
        solid = dotted[stage.curve] > rng.choice([0.4, 1])
        depth = stage.draw(kept=solid | (stage.arc / STEP % period <= dash))[0]
        for at in np.flatnonzero(~solid & (stage.arc / STEP % period == 0)):
            window, dot = stage.ball(stage.points[at].round(), max(stage.radii[at], 0.6))
            depth[window] = np.maximum(depth[window], dot)
    rough = rng.choice([0, 0, 0.15, 0.3] if planar else [0, 0.2, 0.4, 0.6]) * min(np.median(stage.radii), 2)
    if rough and not drawn:  # The axis stays, so that roughness makes no gaps.
        bumps = depth + rough * stage.noise(0.7, 1.2, 2) * (depth > -1.5)
        depth = np.maximum(bumps, np.minimum(depth, (0.6 if planar else 0.8) - stage.whole[1]))
    if style == "balls":
        done, clear = [], rng.choice([4, 10, 15])
        for at in stage.places(stage.some(1, 3, 6, 12) + 1):
            centre, radius = stage.points[at].round(), rng.uniform(3, longest) / 2
            if all(np.linalg.norm(centre - other) > radius + room + clear for other, room in done):
                done.append((centre, radius))
                window, hole = stage.ball(centre, radius)
                depth[window] = np.minimum(depth[window], -hole)
    elif style == "slabs":
        for _ in range(rng.integers(1, 4)):
            thickness = log_uniform(rng, 0.5, 12)
            depth = np.minimum(depth, -stage.slab(thickness, rng.random() < 0.5))
    if rng.random() < 0.15:
        specks = stage.blobs(stage.some(2, 10, 40), 0.5, rng.choice([1, 2, 5]))
        depth = np.where(specks > 0.4, np.maximum(depth, specks - 0.4), depth)
    return depth


def strengths(stage: Stage, spread: float) -> np.ndarray:
    """Log contrast along the curves. Thin ones are fainter, and many fade at their root or their end."""
    rng, count = stage.rng, stage.curve.max(initial=0) + 1
    by_width = rng.uniform(0, 1.1) * np.minimum(
        np.log(np.maximum(stage.radii, 0.5) / np.quantile(stage.radii, 0.85)), 0.2
    )
    along = sum(
        wobble(rng, len(stage.points), steps) * rng.uniform(0.2, 1) for steps in (1, rng.uniform(2, 9))
    )
    own = rng.normal(0, rng.uniform(0.1, 0.9), count)[stage.curve]
    dips = [
        (rng.exponential(1.5, count) * (rng.random(count) < 0.4))[stage.curve] * np.exp(-((arc / reach) ** 2))
        for arc, reach in ((stage.arc, rng.uniform(5, 14)), (stage.to_end, rng.uniform(5, 25)))
    ]
    return by_width + spread * (along + own - (stage.kind != "walls") * sum(dips))


def probability_map(stage: Stage) -> np.ndarray:
    """What a segmenter might give: curves that fade out and in again, among false alarms."""
    rng = stage.rng
    odds = rng.uniform(1.8, 4.5) + 2.2 * strengths(stage, rng.uniform(0.4, 1.1))
    radii = stage.radii * rng.uniform(0.85, 1.2) + rng.uniform(0, 0.5)
    lit = stage.draw(expit(odds) ** rng.uniform(0.6, 1.3), radii=radii)[2]
    lit = lit * np.clip(1 - rng.choice([0, 1, 2]) * (stage.noise(2, 4, 8) - rng.uniform(0.7, 1.6)), 0.02, 1)
    false = stage.decoys(stage.some(3, 10, 25), 50, 0.02, rng.uniform(0.3, 0.8))
    false += 0.7 * stage.blobs(stage.some(0, 0, 1, 5), 0.7, 3)
    lit = np.maximum(lit, false) * np.exp(rng.uniform(0, 0.25) * stage.noise(0.7, 1.2, 2))
    lit = gaussian_filter(lit.astype(np.float32), rng.uniform(0.3, 0.9))
    haze = rng.choice([0, 0.01, 0.04]) * np.exp(stage.noise(1.2, 2, 4) + 0.7 * stage.noise(8) - 1)
    return np.clip(lit * rng.uniform(1.1, 1.5) + haze, 0, 1)


def picture(stage: Stage, clutter: float = 1, shown: float = 1) -> np.ndarray:
    """A micrograph or a photograph of bright curves, with texture, blobs, edges, uneven light and noise."""
    rng = stage.rng
    count = stage.curve.max() + 1  # Some whole curves are much fainter than their neighbours.
    faint = (rng.random(count) < rng.choice([0, 0.4])) * rng.uniform(0.5, 1.9, count)
    lit = stage.draw(np.exp((strengths(stage, rng.uniform(0, 0.55)) - faint[stage.curve]).clip(-3, 0.6)))[2]
    depth = stage.whole[0]
    profile = rng.choice(["flat", "round", "hollow", "beaded"], p=[0.35, 0.3, 0.15, 0.2])
    if profile == "round":
        lit = lit * np.sqrt(np.clip((depth + 1) / (depth + stage.whole[1] + 1).clip(1), 0.05, 1))
    elif profile == "hollow":
        lit = lit * (1 - rng.uniform(0.1, 0.6) * np.clip(depth - rng.uniform(1, 2), 0, 1))
    elif profile == "beaded":
        lit = lit * np.exp(rng.uniform(0.2, 0.7) * stage.noise(0.7, 1.2, 2) - 0.2)
    values = shown * lit
    if rng.random() < 0.14:  # a clean drawing, or a scan of one
        return gaussian_filter(values, rng.uniform(0, 1)) + rng.choice([0, 0.02, 0.05]) * stage.noise(0)
    mess = clutter * log_uniform(rng, 0.15, 1.3)
    for grain in GRAINS[2:]:
        values = values + mess * rng.random() ** 2 * (0.14 + 0.03 * grain) * stage.noise(grain)
    values = values + clutter * stage.blobs(stage.some(0, 0, 2, 8), 2, 12, signed=True) * rng.uniform(
        0.3, 1.2
    )
    values = values + clutter * stage.blobs(stage.some(0, 0, 6, 40), 0.7, 2.5, signed=True) * rng.uniform(
        0.3, 1.3
    )
    if rng.random() < 0.35:
        values = values + clutter * stage.decoys(
            stage.some(5, 25), rng.uniform(6, 16), 0.04, rng.uniform(0.2, 0.6)
        )
    if rng.random() < 0.4:
        values = values + clutter * rng.uniform(0.04, 0.25) * stage.texture() * np.exp(
            0.3 * stage.noise(8, 18)
        )
    if rng.random() < 0.3 * clutter:  # patches of coarse texture, such as organelles and gravel
        patches = np.clip(3 * (stage.noise(8, 18) - rng.uniform(-0.5, 1.3)), 0, 1)
        values = values + patches * (rng.uniform(0, 0.5) + rng.uniform(0.1, 0.3) * stage.texture())
    if rng.random() < 0.25 * clutter:  # the edge of a shadow, a specimen or the field of view
        edge = (
            stage.noise(18) - rng.uniform(0, 1.5)
            if rng.random() < 0.5
            else stage.slab(rng.uniform(30, 120), False)
        )
        step = gaussian_filter((edge > 0).astype(np.float32), rng.uniform(0, 2))
        values = values + rng.choice([-1, 1]) * log_uniform(rng, 0.3, 8) * step
    blur = rng.uniform(0.2, 1.2) * np.array([rng.choice([1, rng.uniform(1, 2.5)]), 1, 1])[-stage.dimensions :]
    values = gaussian_filter(values.astype(np.float32), blur) * np.exp(rng.uniform(0, 0.3) * stage.noise(18))
    shot = np.sqrt(1 + rng.choice([0, 0, 10]) * np.clip(values, 0, 1))
    values = values + log_uniform(rng, 0.01, 0.33) * stage.noise(0, 0, 0.7) * shot / shot.max() ** 0.7
    if rng.random() < 0.2:  # clipped at either end
        values = values.clip(
            np.quantile(values.flat[::13], rng.uniform(0, 0.9)),
            rng.uniform(0.4, 1.5) * max(values.max(), 0.1),
        )
    return values


def micrograph(stage: Stage, thickness: int) -> np.ndarray:
    """Stained curves on a dark ground: beaded, drawn out along the microscope's axis, with shot noise."""
    rng = stage.rng
    lit = stage.draw(np.exp(strengths(stage, rng.uniform(0.15, 0.6)).clip(-3, 0.8)))[2]
    lit *= np.exp(rng.uniform(0, 0.5) * stage.noise(1.2, 2, 4))
    lit += stage.blobs(stage.some(0, 0, 0.5), 0.7, 4)
    blur = rng.uniform(0.4, 1.1) * np.array([rng.uniform(1, 5), 1, 1])[-stage.dimensions :]
    lit = gaussian_filter(lit, blur)[::thickness]
    lit /= np.quantile(lit[stage.whole[1][::thickness] < thickness], 0.9)
    noise = stage.noise(0, 0, 0.7)[::thickness] * np.sqrt(lit + log_uniform(rng, 0.01, 0.2))
    return lit + log_uniform(rng, 0.04, 0.25) * noise


def binary(stage: Stage, depth: np.ndarray) -> np.ndarray:
    """A mask as the network gets it: sharp, or soft-edged from having been shrunk."""
    rng, sharp = stage.rng, (depth > 0).astype(np.float32)
    if not stage.look.resampled or rng.random() < 0.35:
        return sharp
    if np.median(stage.radii) > 1 and rng.random() < 0.7:
        return np.clip(depth * rng.uniform(0.9, 1.5) + 0.5, 0, 1)
    return gaussian_filter(sharp, rng.uniform(0.2, 0.6))


def thresholded(stage: Stage, values: np.ndarray, level: float) -> np.ndarray:
    slope = np.sqrt(sum(part**2 for part in np.gradient(values))) + 0.02 * abs(level) + 1e-6
    return binary(stage, (values - level) / slope)


def sliced(rng: Generator, scene: Scene) -> Scene:
    """As if it had been taken in thick slices, and interpolated."""
    axis, thickness = rng.choice([0, 0, 0, 0, 0, 1, 2]), rng.uniform(1.3, 4)
    size = scene.known.shape[axis]
    taken = np.arange(0, size + thickness, thickness).round().clip(0, size - 1).astype(int)
    blend = np.array([np.interp(np.arange(size), taken, row) for row in np.eye(len(taken))], np.float32)

    def interpolated(values: np.ndarray | None, depth: int) -> np.ndarray | None:
        if values is None:
            return None
        slices = uniform_filter(values, depth, axes=axis).take(taken, axis)
        return np.moveaxis(np.moveaxis(slices, axis, -1) @ blend, -1, axis)

    mask = scene.mask
    if mask is not None:  # A tube shows in the slice that is nearest to it.
        odd = 2 * int(thickness / 2) + 1
        mask = np.float32(uniform_filter(np.float32(mask), odd, axes=axis) > 0.7 / odd)
        mask = gaussian_filter(mask, rng.choice([0, rng.uniform(0.3, 0.65)]))
    return replace(
        scene, mask=interpolated(mask, 1), picture=interpolated(scene.picture, 2 * int(thickness / 2) + 1)
    )


TASKS = {
    "cut": 0.33,
    "faded": 0.12,
    "thresholded": 0.06,
    "map": 0.09,
    "both": 0.06,
    "picture": 0.3,
    "empty": 0.04,
}


def make_scene(
    rng: Generator, figure: Figure, shape: tuple[int, ...], task: str, look: Look = TRAINING
) -> Scene:
    """A scene for one of the `TASKS`."""
    magnify = rng.choice([1, 1, rng.uniform(1, 2)]) if task == "picture" else look.magnify
    magnify *= rng.uniform(0.6, 1) if len(shape) == 3 and rng.random() < 0.35 else 1
    stage = Stage(rng, figure, shape, magnify, look)
    while not len(stage.places(1)):
        stage = Stage(rng, figure, shape, magnify * rng.uniform(0.3, 1), look)
    if task == "cut":
        scene = stage.scene(binary(stage, cut(stage)))
    elif task in ("faded", "map"):
        chances = probability_map(stage)
        mask = thresholded(stage, chances, rng.uniform(0.35, 0.6))
        scene = stage.scene(mask, chances ** rng.uniform(0.8, 2.5) if task == "map" else None)
    elif task == "thresholded":
        values = picture(stage, clutter=0.25)
        ground, level = np.median(values), np.quantile(values[stage.whole[1] < 1.5], rng.uniform(0.1, 0.55))
        level = max(level, ground + rng.uniform(3, 5) * 1.5 * np.median(np.abs(values - ground)) + 0.02)
        scene = stage.scene(
            thresholded(stage, values - ground, level - ground), values if rng.random() < 0.55 else None
        )
    elif task == "both":
        depth, values = cut(stage), picture(stage)
        if (style := rng.random()) < 0.35:  # The mask lacks whole branches, or their ends.
            shown = rng.choice([0, 0.5, 1, 1, 1], stage.curve.max() + 1)[stage.curve]
            depth = stage.draw(kept=stage.arc <= shown * (stage.arc + stage.to_end))[0]
        elif style < 0.5:  # The picture shows no more than the mask.
            values = gaussian_filter(
                np.clip(depth + 0.5, 0, 1), rng.uniform(0, 1.2)
            ) + 0.1 * rng.random() * stage.noise(0)
        scene = stage.scene(binary(stage, depth), values)
    elif task == "picture":
        scene = stage.scene(picture=picture(stage))
    else:
        scene = _empty(stage)
    if task in ("faded", "map", "thresholded") and not is_fair(scene):
        return make_scene(rng, figure, shape, task if rng.random() < 0.8 else "cut", look)
    if len(shape) == 3 and look.resampled and rng.random() < 0.45:
        scene = sliced(rng, scene)
    if task == "picture" and len(shape) == 2 and rng.random() < 0.35:  # behind an occluder
        scene = replace(scene, known=stage.slab(rng.uniform(8, 30), False) <= 0)
    elif rng.random() < 0.07:
        hidden = stage.slab(log_uniform(rng, 1, 30), rng.random() < 0.5) > 0
        scene = replace(
            scene, known=~(hidden if rng.random() < 0.6 else stage.blobs(stage.some(3), 4, 18) > 0.3)
        )
    return scene


def is_fair(scene: Scene) -> bool:
    """Whether a segmenter's mask is one that somebody would try to repair: not mostly missing or false."""
    found = (scene.mask * scene.body).sum()
    return bool(found >= 0.4 * scene.body.sum() and scene.mask.sum() <= 4 * found + 0.01 * scene.mask.size)


def _empty(stage: Stage) -> Scene:
    """Noise, blobs, specks or dark curves: nothing to find."""
    rng, nothing = stage.rng, np.zeros(stage.shape, np.float32)
    scene, style = (
        Scene(nothing, nothing, nothing, nothing == 0),
        rng.choice(["noise", "clutter", "dark", "specks"]),
    )
    if style == "noise":
        return replace(scene, picture=stage.noise(*GRAINS) + rng.choice([0, 0, 0.3, 3]) * stage.texture())
    if style == "specks":
        specks = stage.noise(0, 0, 0.7, 1.2, 2) > rng.uniform(1.2, 3.2)
        return replace(
            scene, mask=specks if rng.random() < 0.7 else stage.blobs(stage.some(8, 30), 1, 8) > 0.3
        )
    return replace(scene, picture=-picture(stage) if style == "dark" else picture(stage, shown=0))


def resegmented(rng: Generator, scene: Scene, chances: np.ndarray) -> Scene:
    """A picture's scene, broken where the network itself was unsure of it. Such breaks are like real ones."""
    level = rng.uniform(0.35, 0.75)
    mask = np.clip((chances - level) * rng.choice([3, 1e3, 1e3]) + 0.5, 0, 1)
    return replace(scene, mask=mask, picture=(None, None, chances, scene.picture)[rng.integers(4)])
