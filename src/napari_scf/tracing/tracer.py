"""Trace a curve through a few clicks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from ..arrays.axes import aspect_of
from ..arrays.stacks import has_colours, is_chunked
from ..contours.bridge import TRACED, Bridge, curve_length
from ..core import checks
from ..core.vectors import evenly, length, normals, unit
from ..evidence.grid import Grid
from ..evidence.pictures import Picture
from .atlas import Atlas, EdgeStrength
from .routes import BLOCK, SURE, Routes, Terrain

CURVE_KINDS = ("ridges", "edges")
SLIP = 2.0  # cells; the deviation of a click from the curve that it means
LONGEST = {2: 2048, 3: 512}  # cells between two clicks
STIFF = 0.002  # sigma2, in rad² a cell, of a fibre that only bends
SUPPLE = 0.2  # that of a vessel, a crack or a membrane, with its forks
_SMOOTH = 0.12  # Along a fibre, the stiff walk costs less than this for each cell between the clicks.
_LIFETIMES = 4  # A walk as long as the clicks are apart decays about this many times, which limits detours.
_MARGIN = {2: 96, 3: 36}  # cells, at least, that a long route may swing out of the box of its two clicks
_WHOLE = 2**24  # pixels. In a larger or lazy image, each region has its own contrast, polarity and size.
_REGION = {2: 768, 3: 192}  # px along such a region
_FINER = 2  # times the size at which the networks see best, to keep close curves apart and to measure widths
_COARSER = 3  # times, to see a curve that is much wider than the picture's others
_WIDEST = 12  # cells from a curve's middle to its side
_APART = 5  # cells between a route and one that is its rival, and not a variant
_TENSION = 0.3  # It straightens a curve within a few cells where there is no evidence.
_STEP = 32  # cells by which the box of a field grows
_BYTES_PER_CELL = {2: 140, 3: 40}
_CREST = 0.8  # of the highest evidence nearby
_FAINT, _CLEAR = 0.2, 0.6  # evidence


@dataclass(frozen=True)
class Stretch:
    """The likeliest curve between two clicks, in a terrain whose corner is at the cell `origin`."""

    grid: Grid
    origin: np.ndarray
    routes: Routes
    stop: int
    cells: np.ndarray
    is_line: bool

    @property
    def bridge(self) -> Bridge:
        curve = self.curve
        width = self.width if self.is_line else 1.0
        return Bridge(curve, float(curve_length(curve * self.grid.aspect)), TRACED, self.confidence, width)

    @property
    def curve(self) -> np.ndarray:
        """Its vertices, in the image's pixels."""
        points = self.grid.points(self.cells + self.origin) / self.grid.aspect
        return points.clip(0, np.subtract(self.grid.shape, 1))

    @property
    def heading(self) -> np.ndarray:
        """The direction in which it ends."""
        return unit(self.cells[-1] - self.cells[-2 * BLOCK :][0])

    @property
    def width(self) -> float:
        """Across its mean profile at half the height, in pixels of the finest axis."""
        terrain, steps = self.routes.terrain, np.arange(0, _WIDEST, 0.25)
        across = normals(unit(np.gradient(self.cells, axis=0)))
        places = self.cells[:, None] + np.array([across, -across])[..., None, :] * steps[:, None]
        profiles = (_at(terrain.seen, self.cells) ** 2) @ _at(terrain.brightness, places)
        halves = (profiles[..., :1] + profiles.min(axis=-1, keepdims=True)) / 2
        reaches = (np.minimum.accumulate(profiles > halves, axis=-1).sum(axis=-1) - 0.5) * steps[1]
        return max(float(reaches.sum(axis=0).min()) * self.grid.zoom, 1)

    @property
    def confidence(self) -> float:
        """It falls with the share that does not show, and with the likelihood of the best other route."""
        shown = np.minimum(_at(self.routes.terrain.seen, self.cells) / SURE, 1).mean()
        ends, chances = self._rivals
        apart = KDTree(self.cells).query(ends.mean(axis=1))[0] > _APART
        return float(shown / (1 + chances[apart].max(initial=0)))

    def field(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The completion field, from 0 to 1, with its first value's place and their spacing, in pixels."""
        ends, chances = self._rivals
        points = ends[:, :1] + np.linspace(0, 1, 4 * BLOCK)[:, None] * np.diff(ends, axis=1)
        cells = np.vstack([*points, self.cells]).round().astype(int)
        # Its box moves in steps, and stays within the image, so that a viewer has little to rearrange.
        box = np.array([cells.min(axis=0) // _STEP, cells.max(axis=0) // _STEP + 1]) * _STEP
        corner, stop = np.clip(box, *(self.grid.whole - self.origin))
        cells, values = cells.clip(corner, stop - 1), np.zeros(stop - corner, np.float32)
        likelihoods = np.r_[np.repeat(chances, points.shape[1]), np.ones(len(self.cells))]
        np.maximum.at(values, tuple((cells - corner).T), np.float32(likelihoods))
        values = gaussian_filter(values, 1, radius=2)
        aspect = self.grid.aspect
        return values / values.max(), self.grid.points(corner + self.origin) / aspect, self.grid.zoom / aspect

    @cached_property
    def _rivals(self) -> tuple[np.ndarray, np.ndarray]:
        return self.routes.rivals(self.stop)


class Tracer:
    """Finds the likeliest curve through clicks on a picture or a volume.

    The curves' polarity and size are taken from the picture. A stiff walk, which keeps to its fibre at a
    crossing, is tried first. If the picture shows no smooth curve between the clicks, a supple one is used.
    Each part of the picture is looked at once, when a trace first comes near.

    Parameters
    ----------
    image : (rows, cols) or (slices, rows, cols) array
        It may be lazy, and have a last axis of colours. A boolean one is a mask with gaps.
    kind : {"ridges", "edges"}
        Whether to follow lines, or the borders between regions.
    spacing
        A pixel's size along each axis.
    hidden : array, optional
        Set where the image holds no data.

    Examples
    --------
    >>> image = np.zeros((40, 120))
    >>> image[19:22, :50] = image[19:22, 60:] = 1
    >>> trace = Tracer(image).trace([(21, 10), (19, 110)])
    >>> round(trace.length, -1), round(trace.curve[50, 0])
    (100.0, 20)
    """

    def __init__(
        self, image: Any, kind: str = "ridges", spacing: ArrayLike | None = None, *, hidden: Any = None
    ) -> None:
        image = image if is_chunked(image) else np.asarray(image)
        coloured = has_colours(image.shape) and (image.ndim, np.size(spacing)) != (3, 3)  # type: ignore[arg-type]
        self.shape: tuple[int, ...] = image.shape[:-1] if coloured else image.shape
        if len(self.shape) not in LONGEST or 0 in image.shape or image.dtype.kind not in "buif":
            raise ValueError(
                f"image must be a plane or a volume of numbers, not {image.dtype} {image.shape}."
            )
        if hidden is not None and np.shape(hidden) != self.shape:
            raise ValueError(f"hidden must have the image's shape, {self.shape}, not {np.shape(hidden)}.")
        self.kind, self.aspect = checks.choice("kind", kind, CURVE_KINDS), aspect_of(spacing, len(self.shape))
        self._is_mask = image.dtype == bool and self.kind == "ridges"
        self._pixels = EdgeStrength(image, self.aspect) if self.kind == "edges" else image
        self._hidden, self._small = hidden, not is_chunked(image) and np.prod(self.shape) <= _WHOLE
        self._atlases, self._walks = lru_cache(2)(self._look), lru_cache(1)(_walks)

    def trace(self, points: ArrayLike) -> Bridge:
        """The curve through two or more points, each of which snaps to a curve nearby.

        It keeps its heading at each. If the last point is the first, it is a closed outline.
        """
        clicks, parts, heading = self._checked(points), [], None
        if len(clicks) < 2:
            raise ValueError("points must hold a start and a stop.")
        for start, stop in itertools.pairwise(clicks):
            stretch = self.stretch(start, stop, heading)
            parts.append(stretch.bridge)
            heading = stretch.heading
        return joined(parts)

    def stretch(self, start: ArrayLike, stop: ArrayLike, heading: np.ndarray | None = None) -> Stretch:
        """The curve between two points. From the same start, the next one takes little time."""
        clicks = self._checked([start, stop])
        atlas = self._atlas(clicks)
        ends = np.array([_snapped(atlas, click)[0] for click in clicks])
        distance, axes = float(length(ends[1] - ends[0])), len(self.shape)
        if min(distance, float(length((clicks[1] - clicks[0]) * self.aspect))) < 1:
            raise ValueError("Two points in a row are at the same place. Pick the next one along the curve.")
        # In steps, so that one search serves while the stop moves.
        reach = 2 ** int(np.ceil(np.log2(max(distance, 16))))
        margin = min(reach // 16 * 2 * BLOCK, _MARGIN[axes])
        window = atlas.window(ends, margin, margin if axes == 2 else 4 * BLOCK)
        arriving = None if heading is None else tuple(heading)
        tau = reach / _LIFETIMES
        stiff, supple = self._walks(atlas, tuple(map(tuple, window)), tuple(ends[0]), tau, arriving)
        ends -= window[0]
        node = stiff.terrain.node_at(ends[1])
        routes = stiff if stiff.reaches(node, (_SMOOTH + 1 / tau) * distance) else supple
        route = routes.to(node)
        route = route[length(route[:, None] - ends).min(axis=1) > BLOCK]  # Nearer ones would make a hook.
        cells = _smoothed(routes.terrain, evenly(np.vstack([ends[0], route, ends[1]])))
        if axes == 3:  # A tube's evidence is broad, and a route keeps to the inside of its bends.
            cells = _smoothed(routes.terrain, _centred(routes.terrain, _centred(routes.terrain, cells)))
        return Stretch(atlas.grid, window[0], routes, node, cells, self.kind == "ridges")

    def snap(self, points: ArrayLike, slip: float = 0, start: np.ndarray | None = None) -> np.ndarray:
        """The place on a curve that a click means, if it may be `slip` pixels off and follows a `start`.

        Of several `points`, such as those along a line of sight, it takes the one that stands out most.
        """
        points = checks.finite_array("points", points).reshape(-1, len(self.shape))
        points = self._checked(points[self._inside(points)] if self._inside(points).any() else points[:1])
        point = points[0] if len(points) == 1 else points[self._brightness(points).argmax()]
        atlas = self._atlas(np.array([point] if start is None else [start, point]), slip)
        cell, _ = _snapped(atlas, point, slip)
        return (atlas.grid.points(cell) / self.aspect).clip(0, np.subtract(self.shape, 1))

    def _brightness(self, points: np.ndarray) -> np.ndarray:
        """In the curves' colour. It is read in short runs, whose boxes are small."""
        picture, values = self._choices(points[len(points) // 2])[0].picture, []
        pixels = points.round().astype(int).clip(0, np.subtract(self.shape, 1))
        for run in np.array_split(pixels, len(pixels) // 64 + 1):
            low, high = run.min(axis=0), run.max(axis=0) + 1
            box = np.asarray(self._pixels[tuple(map(slice, low, high))])
            values.append(box[*(run - low).T].reshape(len(run), -1).astype(float))
        return np.nan_to_num(np.concatenate(values) @ picture.colour, nan=-np.inf)

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(((points >= -0.5) & (points <= np.subtract(self.shape, 0.5))).all(axis=1))

    def _checked(self, points: Any) -> np.ndarray:
        clicks = checks.finite_array("points", points)
        if clicks.ndim != 2 or clicks.shape[1] != len(self.shape):
            raise ValueError(
                f"points must have {len(self.shape)} coordinates each, not shape {clicks.shape}."
            )
        for point in clicks[~self._inside(clicks)].round(1).tolist():
            raise ValueError(f"The point {tuple(point)} is outside the image, of shape {self.shape}.")
        return clicks

    def _atlas(self, clicks: np.ndarray, slip: float = 0) -> Atlas:
        """The picture in its usual polarity and size, unless every click is on a curve of another alone."""
        usual, *others = self._choices(clicks[0])
        most = LONGEST[len(self.shape)] * usual.grid.zoom
        if length((clicks[-1] - clicks[0]) * self.aspect) > most:
            raise checks.TooLargeError(f"Two points are over {most:.0f} px apart. Add one between them.")
        if all(_snapped(usual, click, slip)[1] < _FAINT for click in clicks):
            for other in others:
                if all(_snapped(other, click, slip)[1] > _CLEAR for click in clicks):
                    return other
        return usual

    def _choices(self, point: np.ndarray) -> list[Atlas]:
        region = tuple(point.clip(0) * self.aspect // _REGION[len(self.shape)])
        return self._atlases(None if self._small else region)

    def _look(self, region: tuple[float, ...] | None) -> list[Atlas]:
        """How to see the curves in a region, or in the whole image: the likeliest way first."""
        box = np.outer([0, 1], self.shape)
        if region is not None:
            corners = (np.array(region) + [[-0.25], [1.25]]) * _REGION[len(self.shape)] / self.aspect
            box = np.clip(np.ceil(corners), *box).astype(int)
        spans = tuple(map(slice, *box.tolist()))
        hidden = None if self._hidden is None else np.asarray(self._hidden[spans])
        dark = False if self._is_mask or self.kind == "edges" else None
        sample = Picture.of(np.asarray(self._pixels[spans]), self.aspect, hidden, dark)
        zoom, colour = max(sample.grid.zoom / _FINER, 1), sample.colour
        assert colour is not None
        ways = [(zoom, 1), *[(zoom, -1)] * (dark is None), *[(1, 1)] * int(zoom > 1.5), (_COARSER * zoom, 1)]
        atlases = []
        for size, sign in ways:
            grid = Grid(self.shape, self.aspect, size, np.zeros(len(self.shape), int))
            atlases.append(Atlas(Picture(self._pixels, grid, self._hidden, sign * colour), self._is_mask))
        return atlases


def _walks(atlas: Atlas, window: tuple, start: tuple, tau: float, heading: tuple | None) -> list[Routes]:
    """The routes of the stiff walk and of the supple one. Its arguments can be the key of a cache."""
    needed = _BYTES_PER_CELL[len(start)] * np.prod(np.diff(window, axis=0), dtype=float)
    checks.require_memory(needed, "Tracing so far", "Add a point in between.")
    terrain = atlas.terrain(np.array(window))
    node = terrain.node_at(np.subtract(start, window[0]))
    stiff = Routes(terrain, node, STIFF, tau, heading)
    return [stiff, stiff.with_sigma2(SUPPLE)]


def joined(parts: Sequence[Bridge]) -> Bridge:
    """One trace of parts that follow each other. It is as sure as the least sure of them."""
    curve = np.vstack([parts[0].curve[:1], *(part.curve[1:] for part in parts)])
    lengths = [part.length for part in parts]
    width = float(np.average([part.width for part in parts], weights=lengths))
    return Bridge(curve, sum(lengths), TRACED, min(part.confidence for part in parts), width)


def _snapped(atlas: Atlas, point: np.ndarray, slip: float = 0) -> tuple[np.ndarray, float]:
    """The cell that a click most likely means, and the evidence there. With no curve near, it stays."""
    cell, slip = atlas.grid.cells(point * atlas.grid.aspect), np.clip(slip / atlas.grid.zoom, SLIP, _WIDEST)
    window = atlas.window(cell[None], 3 * slip)
    terrain, click = atlas.terrain(window), cell - window[0]
    nodes = terrain.nodes.reshape(-1, len(cell))
    places = np.vstack([click, nodes])
    chances = np.r_[0, _at(terrain.centre, nodes)]
    distances = length(places - click)
    best = ((chances + _FAINT / 4) * np.exp(-0.5 * (distances / slip) ** 2)).argmax()
    if best:  # A block beside the curve has its node on the flank, so take the nearest one on the crest.
        near = chances * (length(places - places[best]) < BLOCK)
        best = np.where(near >= _CREST * near.max(), distances, np.inf)[1:].argmin() + 1
    return places[best] + window[0], float(_at(terrain.seen, places)[best])


def _at(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return map_coordinates(values, np.moveaxis(cells, -1, 0), order=1, mode="nearest")


def _centred(terrain: Terrain, cells: np.ndarray) -> np.ndarray:
    """A curve in a volume, with each inner vertex moved to the middle of the evidence across it."""
    disc = np.array(list(np.ndindex(2 * BLOCK + 1, 2 * BLOCK + 1))) - BLOCK
    offsets = np.einsum("pn,nvk->vpk", disc[length(disc) <= BLOCK], normals(unit(np.gradient(cells, axis=0))))
    masses = _at(terrain.centre, cells[:, None] + offsets) ** 2 + _FAINT**4
    shifts = np.einsum("vp,vpk->vk", masses, offsets) / masses.sum(axis=1, keepdims=True)
    shifts[[0, -1]] = 0
    return cells + shifts


def _smoothed(terrain: Terrain, cells: np.ndarray) -> np.ndarray:
    """The smoothing spline of a route. It holds to the ends and to the evidence, and is taut in gaps."""
    if len(cells) < 3:
        return cells
    precisions = np.r_[1e6, _at(terrain.centre, cells[1:-1]) ** 2, 1e6]
    slopes = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(len(cells) - 1, len(cells))).tocsr()
    bends = slopes[1:] - slopes[:-1]
    system = sparse.diags_array(precisions) + BLOCK**2 * bends.T @ bends + _TENSION * slopes.T @ slopes
    smooth = spsolve(system.tocsc(), precisions[:, None] * cells)
    return np.vstack([cells[0], smooth[1:-1], cells[-1]])
