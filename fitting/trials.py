"""Broken masks with their truths, from generated curves and from folders of real masks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.special import expit

from napari_scf.core.vectors import length, unit
from napari_scf.detect.images import to_grey
from napari_scf.gaps.learning import TOLERANCE
from napari_scf.skeleton.lines import skeletonize

from . import figures
from .figures import drawn, log_uniform

PLANE = np.ones(2)
_LARGEST_ZOOMED = 600  # px of the original


@dataclass(frozen=True)
class Trial:
    """A broken mask, and the truth."""

    name: str  # of its set
    kind: str
    truth: np.ndarray
    mask: np.ndarray
    aspect: np.ndarray
    image: np.ndarray | None = None
    structure: str = "auto"
    zoom: float = 1

    @property
    def tolerance(self) -> float:
        """How far from the truth a right bridge may stray. A drawing is exact."""
        return self.zoom * (TOLERANCE / 2 if self.name == "drawings" else TOLERANCE)


def cut(
    truth: np.ndarray, points: np.ndarray, aspect: np.ndarray, every: float, random: Generator
) -> np.ndarray:
    """The mask without balls and ellipsoids, up to 45 px across, at about one in `every` of its `points`."""
    mask = truth.copy()
    largest, holes = random.uniform(14, 22) - 4 * (truth.ndim - 2), np.empty((0, truth.ndim + 1))
    for centre in random.permutation(points)[: int(len(points) / every) + 1]:
        radius = random.uniform(2, largest)
        if (length(holes[:, 1:] - centre) > holes[:, 0] + radius + 12).all():
            holes = np.r_[holes, [[radius, *centre]]]
            bounds = np.clip(
                [(centre - radius) / aspect, (centre + radius) / aspect + 2], 0, truth.shape
            ).astype(int)
            window = tuple(map(slice, *bounds))
            offsets = np.moveaxis(np.mgrid[window], 0, -1) * aspect - centre
            squeeze = unit(random.normal(size=truth.ndim)) * max(random.uniform(-1, 1.2), 0)
            mask[window] &= length(offsets) ** 2 + (offsets @ squeeze) ** 2 > radius**2
    return mask


def faded(truth: np.ndarray, aspect: np.ndarray, random: Generator) -> np.ndarray:
    """A picture in which the curves fade here and there, as in a network's output. They are above 0.5."""

    def noise(grain: float) -> np.ndarray:
        coarse = random.standard_normal(np.ceil(truth.shape * aspect / grain).astype(int) + 2, np.float32)
        for axis, size in enumerate(truth.shape):
            places = np.arange(size) * aspect[axis] / grain
            share = np.expand_dims(np.float32(places % 1), tuple(range(1, truth.ndim - axis)))
            coarse = (
                coarse.take(places.astype(int), axis) * (1 - share)
                + coarse.take(places.astype(int) + 1, axis) * share
            )
        return coarse / coarse.std()

    curves = np.minimum(2 * ndimage.gaussian_filter(np.float32(truth), 0.8 / aspect), 1)
    fading = expit(np.float32(random.uniform(1.2, 2.8) + 1.8 * noise(random.uniform(6, 25))))
    return curves * fading + np.float32(random.uniform(0.02, 0.14)) * noise(random.uniform(1.5, 4))


def speckled(mask: np.ndarray, random: Generator) -> np.ndarray:
    """With specks everywhere, or with a ragged outline."""
    if random.random() < 0.4:
        return mask | ndimage.binary_dilation(mask) & (random.random(mask.shape) < random.uniform(0.05, 0.3))
    specks = random.random(mask.shape, np.float32) < log_uniform(3e-4, 0.012, random) / 30 ** (mask.ndim - 2)
    return mask | (
        ndimage.binary_dilation(specks & (random.random(mask.shape) < 0.4))
        if random.random() < 0.5
        else specks
    )


def inset(trial: Trial, random: Generator) -> Trial:
    """With walls that stop short of the border."""
    rim = random.integers(2, 10)
    return replace(trial, mask=np.pad(trial.mask[rim:-rim, rim:-rim], rim), structure="regions")


def zoomed(trial: Trial, random: Generator) -> Trial:
    """Part of a plane at a higher magnification."""
    zoom, level = random.uniform(1.7, 3.6), random.uniform(0.25, 0.5)
    window = tuple(
        slice(start := random.integers(max(size - _LARGEST_ZOOMED, 0) + 1), start + _LARGEST_ZOOMED)
        for size in trial.mask.shape
    )

    def enlarged(mask: np.ndarray) -> np.ndarray:
        indices = np.ix_(*((np.arange(int(size * zoom)) / zoom).astype(int) for size in mask.shape))
        return ndimage.gaussian_filter(np.float32(mask)[indices], zoom / 3, truncate=2.5) > level

    return replace(
        trial,
        kind="zoomed",
        truth=enlarged(trial.truth[window]),
        mask=enlarged(trial.mask[window]),
        zoom=zoom,
    )


def broken(whole: Trial, random: Generator, repeats: int = 1) -> Iterator[Trial]:
    """An intact mask, and the same broken in each way."""
    truth, aspect = whole.truth, whole.aspect
    points = skeletonize(truth, aspect, 2).points
    yield whole
    for _ in range(repeats):
        yield (
            trial := replace(
                whole, kind="cut", mask=cut(truth, points, aspect, log_uniform(50, 200, random), random)
            )
        )
        if truth.ndim == 2 or random.random() < 0.3:
            yield replace(
                whole, kind="few", mask=cut(truth, points, aspect, log_uniform(400, 1500, random), random)
            )
    if truth.ndim == 2:
        yield zoomed(replace(whole, mask=cut(truth, points, aspect, 100, random)), random)
    if random.random() < 0.3:
        yield replace(trial, kind="speckled", mask=speckled(trial.mask, random))
    picture = faded(truth, aspect, random)
    if (style := random.random()) < 0.15:  # An image that is blank in the gaps.
        yield replace(trial, kind="occluded", image=picture * trial.mask)
    elif style < 0.3:
        yield replace(trial, kind="shown", image=picture)
    else:
        yield replace(whole, kind="faded", mask=picture > 0.5, image=picture if style < 0.7 else None)


def tangles(
    random: Generator, planes: int, volumes: int, structures: Iterable[str] = figures.TANGLES
) -> Iterator[Trial]:
    """This many generated planes and volumes of each structure, broken in each way."""
    for structure in structures:
        for size in [(400, 400)] * planes + [(110, 150, 150)] * volumes:
            aspect = np.r_[[random.choice([1, 1, 2, 3, 4.0])] * (len(size) - 2), 1, 1]
            truth = drawn(figures.TANGLES[structure](size, random), size, aspect)
            told = structure if (structure, len(size)) != ("regions", 3) else "network"
            for trial in broken(Trial(f"generated {len(size)}D", "intact", truth, truth, aspect), random):
                walls = told == "regions" and trial.kind == "few"
                yield (
                    inset(trial, random) if walls else replace(trial, structure=random.choice([told, "auto"]))
                )


def drawings(random: Generator, count: int) -> Iterator[Trial]:
    """Small drawings at any width, size and turn."""
    for number in range(count):
        make = figures.DRAWINGS[number % len(figures.DRAWINGS)]
        thickest = (
            36
            if make in (figures.lone_curve, figures.partition)
            else 13
            if make in (figures.junction, figures.parallels)
            else 7
        )
        width = max(log_uniform(0.6, thickest, random), 1)
        zoom = random.choice([1, 1, 1, log_uniform(0.7, 2.5, random)])
        drawing, side = make(width, random), int(200 * zoom)
        turn = zoom * np.exp(
            1j * random.choice([0, random.uniform(0, 7), random.uniform(0, 7), random.uniform(0, 7)])
        )
        middle, width = side / 2 + complex(*random.uniform(-1, 1, 2)), max(width * zoom, 1)
        middle += 1j * side / 2

        def mask_of(lines: list[np.ndarray]) -> np.ndarray:
            points = [middle + turn * line for line in lines]  # noqa: B023
            return drawn([(np.c_[line.imag, line.real], width) for line in points], (side, side), PLANE)  # noqa: B023

        truth = mask_of(drawing.lines)
        mask = truth.copy() if drawing.shown is None else mask_of(drawing.shown)
        places = (np.arange(side) + 1j * np.arange(side)[:, None] - middle) / turn
        for centre, radius in drawing.holes:
            mask &= np.abs(places - centre) > radius
        for start, stop, gap in drawing.strips:
            along = (places - start) / (stop - start)
            mask &= (np.abs(along.real - 0.5) > 0.5) | (np.abs(along.imag * (stop - start)) > gap / 2)
        trial = Trial(
            "drawings",
            make.__name__,
            truth,
            mask,
            PLANE,
            zoom=max(zoom, 1) * (2 if make in (figures.pen_stroke, figures.frayed) else 1),
        )
        if (style := random.random()) < 0.1:
            trial = replace(trial, mask=speckled(mask, random))
        elif style < 0.16:
            trial = replace(
                trial,
                image=ndimage.gaussian_filter(np.maximum(mask, truth * random.choice([0, 0.2, 0.5])), 0.7)
                + random.normal(0, 0.03, mask.shape),
            )
        elif style < 0.4 and truth.sum() > truth[1:-1, 1:-1].sum():
            trial = inset(replace(trial, mask=truth if style < 0.3 else mask), random)
        yield trial


def real(folder: Path) -> Iterator[Trial]:
    """The intact masks of a folder, each followed by its segmentation if it has one.

    Planes are PNG or TIFF files, in the folder or in ``masks/``, with their namesakes in ``predicted/``
    and ``probability/``. Volumes are ``.npz`` files of ``truth``, ``spacing``, ``predicted`` and ``image``.
    """
    masks = folder / "masks" if (folder / "masks").is_dir() else folder
    files = sorted(
        file for file in masks.glob("*") if file.suffix.lower() in (".png", ".tif", ".tiff", ".npz")
    )
    if not files:
        raise SystemExit(f"There are no PNG, TIFF or .npz masks in {masks}.")
    for file in files:
        if file.suffix == ".npz":
            arrays = dict(np.load(file))
        else:
            paths = {
                "truth": file,
                "predicted": folder / "predicted" / file.name,
                "image": folder / "probability" / file.name,
            }
            arrays = {role: to_grey(iio.imread(path)) for role, path in paths.items() if path.exists()}
        truth, spacing = arrays["truth"] > 0, arrays.get("spacing", PLANE)
        yield (
            whole := Trial(folder.name, "intact", truth, truth, np.round(spacing / spacing.min() * 256) / 256)
        )
        if "predicted" in arrays:
            yield (natural := replace(whole, kind="natural", mask=arrays["predicted"] > 0))
            if "image" in arrays:
                yield replace(natural, kind="guided", image=arrays["image"])


def from_folder(folder: Path, random: Generator, repeats: int = 1) -> Iterator[Trial]:
    """Its segmentations, and its intact masks broken in each way."""
    for trial in real(folder):
        # Masks with few curves, and volumes, which are scarce, are broken more often.
        more = 3 if trial.truth.ndim == 3 or np.count_nonzero(trial.truth) < 10_000 else 1
        yield from broken(trial, random, repeats * more) if trial.kind == "intact" else [trial]
