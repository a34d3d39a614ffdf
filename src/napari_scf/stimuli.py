"""Figures with illusory contours, and contours in clutter, with their true keypoints."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from .core import checks
from .core.angles import to_angles, to_steps
from .core.keypoints import Keypoints
from .core.vectors import points_at

SIZE = 256  # px
MOST_PARTS = 100_000


@dataclass(frozen=True, eq=False)
class Figure:
    """A picture, and what is known about it.

    Attributes
    ----------
    image : (size, size) float32 array
        Black (0) shapes on white (1). ``1 - image`` has the other polarity.
    keypoints : Keypoints
        The exact keypoints. The first `on_contour` of them lie on the contour, in order.
    on_contour : int
    contour : (n, 2) array
        The closed contour that an observer sees when nothing is misaligned.
    middles : (n, 2) array
        The middle of each gap in that contour.
    """

    image: np.ndarray
    keypoints: Keypoints
    on_contour: int
    contour: np.ndarray
    middles: np.ndarray

    def degraded(self, blur: float = 0, noise: float = 0, seed: int = 0) -> "Figure":
        """The figure with a Gaussian blur of `blur` px, then white noise of standard deviation `noise`."""
        image = ndimage.gaussian_filter(self.image, checks.number("blur", blur, high=len(self.image)))
        image += _random(seed).normal(0, checks.number("noise", noise), image.shape)
        return replace(self, image=image)


def kanizsa(
    corners: int = 3,
    size: int = SIZE,
    *,
    radius: float | None = None,
    support: float = 0.5,
    rotation: float = 0,
    misalignment: float = 0,
) -> Figure:
    """Notched discs at the corners of an illusory regular polygon.

    Parameters
    ----------
    corners : int
        3 for the triangle, 4 for the square.
    size : int
        Width and height of the image in pixels.
    radius : float, optional
        From the image's centre to each corner, in pixels. By default, a quarter of `size`.
    support : float
        The share of each side that the discs cover, from 0 to 1.
    rotation : float
        Turn of the whole figure, in degrees. At 0 the bottom side is level.
    misalignment : float
        Turn of each disc about its own centre, in degrees. At 180 they face away.

    Examples
    --------
    >>> kanizsa(4, support=0.6).keypoints
    <Keypoints: 8 end>
    """
    corners = checks.count("corners", corners, 3, 360)
    image = _blank(size)
    radius = _length("radius", radius, size / 4)
    bearings = _bearings(corners, rotation) - 90 + 180 / corners
    centres = (size - 1) / 2 + radius * to_steps(bearings)
    reach = checks.number("support", support, high=1, above=True) * radius * np.sin(np.pi / corners)
    half_mouth = 90 - 180 / corners
    facing = bearings + 180 + _degrees("misalignment", misalignment)
    lips = facing[:, None] + [half_mouth, -half_mouth]
    for centre, inward in zip(centres, to_steps(lips + [-90, 90]), strict=True):
        window, offsets = _around(image, centre, reach)
        disc = _cover(reach - np.linalg.norm(offsets, axis=-1))
        image[window] *= 1 - disc * (1 - _cover((offsets @ inward.T).min(-1)))
    ends = Keypoints((centres[:, None] + reach * to_steps(lips)).reshape(-1, 2), lips.ravel() % 360)
    outline = np.vstack([centres, centres[0]])
    return Figure(image, ends, len(ends), outline, (outline[1:] + centres) / 2)


def ehrenstein(
    sticks: int = 8,
    size: int = SIZE,
    *,
    radius: float | None = None,
    length: float | None = None,
    width: float = 3,
    rotation: float = 0,
    misalignment: float = 0,
) -> Figure:
    """Radial sticks that end on an illusory circle.

    Parameters
    ----------
    sticks : int
        How many.
    size : int
        Width and height of the image in pixels.
    radius, length, width : float, optional
        The circle's radius, and each stick's length and width, in pixels. By default the first
        two are a fifth of `size`.
    rotation : float
        Turn of the whole figure, in degrees.
    misalignment : float
        Turn of each stick about its inner end, in degrees.

    Examples
    --------
    >>> ehrenstein(6).keypoints
    <Keypoints: 6 through>
    """
    bearings = _bearings(checks.count("sticks", sticks, 2, 360), rotation)
    image = _blank(size)
    radius, length = _length("radius", radius, size / 5), _length("length", length, size / 5)
    centre = (size - 1) / 2
    tips = centre + radius * to_steps(bearings)
    headings = bearings + _degrees("misalignment", misalignment)
    _draw_sticks(image, tips + length / 2 * to_steps(headings), headings, length, width)
    return Figure(
        image,
        Keypoints(tips, (headings + 90) % 360, "through"),
        len(tips),
        centre + radius * to_steps(np.arange(361)),
        centre + radius * to_steps(bearings + 180 / sticks),
    )


def clutter(
    elements: int = 24,
    distractors: int = 96,
    size: int = SIZE,
    *,
    radius: float | None = None,
    wobble: float = 0.15,
    misalignment: float = 0,
    length: float = 9,
    seed: int = 0,
) -> Figure:
    """Dashes along a smooth closed curve, among dashes placed and turned at random.

    Parameters
    ----------
    elements, distractors : int
        Numbers of dashes on the curve, evenly spaced, and off it.
    size : int
        Width and height of the image in pixels.
    radius : float, optional
        The curve's mean radius in pixels. By default, 0.3 of `size`.
    wobble : float
        The most that the radius varies, as a share of its mean. 0 gives a circle.
    misalignment : float
        Each dash on the curve is turned off its tangent by this many degrees, left or right.
    length : float
        Of each dash, in pixels.
    seed : int
        Chooses the curve and the distractors.

    Examples
    --------
    >>> figure = clutter(24, 96)
    >>> len(figure.keypoints), figure.on_contour
    (120, 24)
    """
    elements = checks.count("elements", elements, 3, MOST_PARTS)
    distractors = checks.count("distractors", distractors, 0, MOST_PARTS)
    image, random = _blank(size), _random(seed)
    bearings = np.linspace(0, 360, 1441)
    lobes = np.cos(np.radians(np.outer(bearings, [2, 3]) + random.uniform(0, 360, 2))).mean(1)
    radii = _length("radius", radius, 0.3 * size) * (1 + checks.number("wobble", wobble, high=1) * lobes)
    contour = (size - 1) / 2 + radii[:, None] * to_steps(bearings + random.uniform(0, 360))
    travelled = np.r_[0, np.linalg.norm(np.diff(contour, axis=0), axis=1).cumsum()]

    def point(index: np.ndarray) -> np.ndarray:
        distance = index % elements / elements * travelled[-1]
        return points_at(distance, travelled, contour)

    order = np.arange(elements)
    tangents = to_angles(point(order + 0.05) - point(order - 0.05))
    tangents += _degrees("misalignment", misalignment) * random.choice([-1, 1], elements)
    positions = np.vstack([point(order), random.uniform(0, size - 1, (distractors, 2))])
    angles = np.r_[tangents % 360, random.uniform(0, 360, distractors)]
    _draw_sticks(image, positions, angles, checks.number("length", length, above=True), width=1.5)
    return Figure(image, Keypoints(positions, angles, "through"), elements, contour, point(order + 0.5))


def _blank(size: int) -> np.ndarray:
    size = checks.count("size", size)
    checks.require_memory(24 * size**2, f"A figure of size {size}", "Use a smaller size.")
    return np.ones((size, size), np.float32)


def _random(seed: int) -> np.random.Generator:
    return np.random.default_rng(checks.count("seed", seed, 0))


def _length(name: str, value: float | None, usual: float) -> float:
    return usual if value is None else checks.number(name, value, above=True)


def _degrees(name: str, value: float) -> float:
    return checks.number(name, value, -3600, 3600)


def _bearings(parts: int, rotation: float) -> np.ndarray:
    return _degrees("rotation", rotation) + np.arange(parts) * 360 / parts


def _cover(depth: np.ndarray) -> np.ndarray:
    """The share of a pixel that a shape covers, from how far its centre lies inside the shape."""
    return np.clip(depth + 0.5, 0, 1)


def _around(image: np.ndarray, centre: np.ndarray, reach: float) -> tuple[tuple[slice, ...], np.ndarray]:
    """The window within `reach` of a point, and its pixels' (row, col) offsets from that point."""
    starts, stops = np.clip([centre - reach - 1, centre + reach + 2], 0, len(image)).astype(int)
    window = tuple(map(slice, starts, stops))
    return window, np.moveaxis(np.mgrid[window], 0, -1) - centre


def _draw_sticks(
    image: np.ndarray, centres: np.ndarray, angles: np.ndarray, length: float, width: float
) -> None:
    halves = np.array([length, checks.number("width", width, above=True)]) / 2
    for centre, axes in zip(centres, to_steps(angles[:, None] + [0, 90]), strict=True):
        window, offsets = _around(image, centre, halves.sum())
        distances = np.abs(offsets @ axes.T)
        image[window] *= 1 - (_cover(halves - distances) - _cover(-halves - distances)).prod(-1)
