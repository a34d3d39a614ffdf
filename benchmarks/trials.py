"""Broken masks and their truths: real ones, and those of a generator that nothing was fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial import Voronoi
from scipy.special import expit

from fitting.drawings import PLANE, Stroke, Trial, drawn, inset, speckled
from fitting.shapes import log_uniform
from napari_scf.core.vectors import length, unit
from napari_scf.detect.images import to_grey
from napari_scf.skeleton.lines import skeletonize

_LARGEST_ZOOMED = 600  # px of the original


def walk(start: np.ndarray, step: np.ndarray, span: float, sigma2: float, random: Generator) -> np.ndarray:
    """A path of the model's own random walk, in strides of 2 px."""
    points = [start]
    for kick in random.normal(0, np.sqrt(2 * sigma2), (int(span / 2) + 1, len(start))):
        step = unit(step + kick)
        points.append(points[-1] + 2 * step)
    return np.array(points)


def _anywhere(size: tuple[int, ...], random: Generator) -> tuple[np.ndarray, np.ndarray]:
    return random.uniform(0, size), unit(random.normal(size=len(size)))


def fibres(size: tuple[int, ...], random: Generator) -> list[Stroke]:
    """Smooth walks that cross one another, as filaments do."""
    sigma2, width, strokes = log_uniform(random, 2e-4, 6e-3), log_uniform(random, 1, 7), []
    for _ in range(random.integers(8, 30)):
        points = walk(*_anywhere(size, random), random.uniform(0.3, 1.5) * max(size), sigma2, random)
        strokes.append(
            (points - points.mean(axis=0) + random.uniform(0, size), width * random.uniform(0.7, 1.4))
        )
    return strokes


def trees(size: tuple[int, ...], random: Generator, roots: int = 0) -> list[Stroke]:
    """Branches that get thinner and more winding at each fork, as vessels and roots do."""
    winding, span, thinnest = (
        log_uniform(random, 0.004, 0.03),
        random.uniform(0.1, 0.2) * max(size),
        random.uniform(1, 3),
    )
    buds, strokes = [(*_anywhere(size, random), 5.0) for _ in range(roots or random.integers(2, 5))], []
    for start, _, width in buds:
        strokes.append(
            (walk(start, unit(start - np.divide(size, 2)), max(size), 1e-3, random), width + thinnest)
        )
    buds = [(start, unit(np.divide(size, 2) - start + 20 * step), width) for start, step, width in buds]
    while buds:
        start, step, width = buds.pop()
        points = walk(start, step, span * random.uniform(0.4, 1.4), winding / width, random)
        strokes.append((points, width + thinnest - 1))
        if width > 1.2:
            step, kick = unit(points[-1] - points[-2]), random.normal(size=len(size))
            aside = unit(kick - kick @ step * step)
            for turn, share in (random.uniform(0, 0.5), 0.8), (-random.uniform(0.5, 1.4), 0.5):
                buds.append((points[-1], np.cos(turn) * step + np.sin(turn) * aside, max(width * share, 1)))
    return strokes


def mesh(size: tuple[int, ...], random: Generator, kept: float = 1) -> list[Stroke]:
    """The bowed edges of cells, which never end: walls in a plane, and capillaries in a volume."""
    cell, width, bow = random.uniform(30, 80), log_uniform(random, 1, 6), random.uniform(0, 0.08)
    room = np.add(size, 3 * cell)
    cells = Voronoi(random.uniform(0, room, (int(np.prod(room / cell)), len(size))) - 1.5 * cell)
    edges = {
        tuple(sorted(pair))
        for ridge in cells.ridge_vertices
        for pair in zip(ridge, np.roll(ridge, 1), strict=True)
    }
    along, strokes = np.linspace(0, 1, 12)[:, None], []
    for edge in sorted(edges):
        start, stop = cells.vertices[list(edge)]
        if -1 not in edge and length(stop - start) < 3 * cell and random.random() < kept / (len(size) - 1):
            bows = (
                np.sin(np.pi * along * [1, 2])
                / [1, 2]
                @ random.normal(0, bow * length(stop - start), (2, len(size)))
            )
            strokes.append((start + along * (stop - start) + bows, width * random.uniform(0.8, 1.3)))
    return strokes


def streets(size: tuple[int, ...], random: Generator) -> list[Stroke]:
    """A mesh with many edges left out, and with dead ends."""
    strokes = mesh(size, random, 0.75)
    return [
        (points[: random.integers(4, 10)] if random.random() < 0.15 else points, width)
        for points, width in strokes
    ]


TANGLES = {"fibres": fibres, "tree": trees, "regions": mesh, "network": streets}  # by their structure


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


def broken(whole: Trial, random: Generator) -> Iterator[Trial]:
    """An intact mask, and the same broken in each way."""
    truth, aspect = whole.truth, whole.aspect
    points = skeletonize(truth, aspect, 2).points
    yield whole
    yield (
        trial := replace(
            whole, kind="cut", mask=cut(truth, points, aspect, log_uniform(random, 50, 200), random)
        )
    )
    if truth.ndim == 2 or random.random() < 0.3:
        yield replace(
            whole, kind="few", mask=cut(truth, points, aspect, log_uniform(random, 400, 1500), random)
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
    random: Generator, planes: int, volumes: int, structures: Iterable[str] = TANGLES
) -> Iterator[Trial]:
    """This many generated planes and volumes of each structure, broken in each way."""
    for structure in structures:
        for size in [(400, 400)] * planes + [(110, 150, 150)] * volumes:
            aspect = np.r_[[random.choice([1, 1, 2, 3, 4.0])] * (len(size) - 2), 1, 1]
            truth = drawn(TANGLES[structure](size, random), size, aspect)
            told = structure if (structure, len(size)) != ("regions", 3) else "network"
            for trial in broken(Trial(f"generated {len(size)}D", "intact", truth, truth, aspect), random):
                walls = told == "regions" and trial.kind == "few"
                yield (
                    inset(trial, random) if walls else replace(trial, structure=random.choice([told, "auto"]))
                )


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


def from_folder(folder: Path, random: Generator) -> Iterator[Trial]:
    """Its segmentations, and its intact masks as they are and cut."""
    for trial in real(folder):
        cuts = islice(broken(trial, random), 4 if trial.truth.ndim == 2 else 2)
        yield from cuts if trial.kind == "intact" else [trial]
