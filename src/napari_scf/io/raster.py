"""An image from a file or a layer: its pixels, with known axes and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays.axes import checked_axes
from ..arrays.planes import Plane
from ..arrays.stacks import MOST_COLOURS, each_plane, is_chunked
from .frame import HEADING, METRES, NO_UNIT, SECONDS, Frame

UNKNOWN = "?"
_ORDER = "tczyx"
_SAMPLED = 2048  # px along each side
_NAMES = {
    "t": ("t", "time", "frame", "frames", HEADING),
    "c": ("c", "ch", "channel", "channels", "class"),
    "z": ("z", "slice", "slices", "depth"),
    "y": ("y", "row", "rows"),
    "x": ("x", "col", "cols", "column"),
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names}


class UnclearError(ValueError):
    """An image can be read in more than one way, and the `setting` of this name would tell which."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


@dataclass(frozen=True, eq=False, repr=False)
class Raster:
    """An image whose axes are in the order t, c, z, y, x. Make one with `Raster.of` or `open_image`.

    Attributes
    ----------
    pixels : array
        NumPy's or dask's. Axes of length one before the rows are left out, and RGB(A) comes last.
    frame : Frame
        An entry for each axis but the colours. Its label is one of t, c, z, y and x, or else "?".
    order : tuple of int
        For each axis, which of the stored array's it is.
    stored : Frame
        The frame of the stored array.
    header : dict
        What else the file said that a result should keep, such as its colour table.
    flat : bool
        Whether the slices of a z-stack are to be taken as separate planes.
    threshold : float, tuple or None
        For a mask from `to_mask`, the level at which a grey image was cut, or each image of a series.

    Examples
    --------
    >>> raster = Raster.of(np.zeros((1, 9, 40, 50)), Frame((1, 2, 1, 1), axis_labels="tzyx"))
    >>> raster.pixels.shape, raster.axes, raster.spacing
    ((9, 40, 50), 'zyx', (2.0, 1.0, 1.0))
    """

    pixels: Any
    frame: Frame
    order: tuple[int, ...]
    stored: Frame
    header: Mapping[str, Any] = field(default_factory=dict)
    flat: bool = False
    threshold: float | tuple[float, ...] | None = None

    @classmethod
    def of(
        cls, pixels: Any, frame: Frame | None = None, rgb: bool | None = None, axes: str | None = None
    ) -> "Raster":
        """Arrange an array. No pixel is read or copied.

        Parameters
        ----------
        pixels : array
        frame : Frame, optional
            Its labels, or else its units, say what each axis is.
        rgb : bool, optional
            Whether the last axis holds colours. By default it does if the frame leaves it out or, with
            no frame, if its length is 3 or 4.
        axes : str, optional
            The user's word on what the axes are, such as "zyx", "tyx" or "yxc". Axes of length one and
            labelled channels may be left out. It is ignored for a single plane.
        """
        pixels = _as_array(pixels)
        if rgb is None:
            rgb = pixels.ndim > (len(frame.scale) if frame else 2) and pixels.shape[-1] in (3, 4)
        shape = pixels.shape[: pixels.ndim - rgb]
        if len(shape) < 2 or 0 in shape:
            raise ValueError(f"An image must have rows and columns, and this has shape {pixels.shape}.")
        stored = frame or Frame((1,) * len(shape), axis_labels=[""] * len(shape))
        stored = stored if len(stored.scale) == len(shape) else stored.last_axes(len(shape))
        stated = axis_letters(shape, stored)
        letters = _overridden(stated, shape, axes) if axes else stated
        flat = "z" in stated and letters[stated.index("z")] == "t"
        letters = letters[: stated.index("z")] + "z" + letters[stated.index("z") + 1 :] if flat else letters
        stored = replace(stored, axis_labels=list(letters))
        kept = [axis for axis, letter in enumerate(letters) if shape[axis] > 1 or letter in "yx"]
        order = tuple(sorted(kept, key=lambda axis: _ORDER.find(letters[axis])))
        single = [axis for axis in range(len(shape)) if axis not in kept]
        pixels = pixels.transpose(*single, *order, *range(len(shape), pixels.ndim))[(0,) * len(single)]
        return cls(pixels, stored.take(order), order, stored, flat=flat)

    @property
    def letters(self) -> str:
        """What each axis is, such as "czyx"."""
        return "".join(self.frame.axis_labels)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the pixels, without their colours."""
        return tuple(self.pixels.shape[: len(self.order)])

    @property
    def rgb(self) -> bool:
        """Whether the last axis of the pixels holds colours."""
        return bool(self.pixels.ndim > len(self.order))

    @property
    def axes(self) -> str:
        """As `close_gaps` takes them. If nothing says what they are, an `UnclearError` names the choices."""
        if UNKNOWN in self.letters:
            volume, planes = (last.rjust(len(self.order), "t") for last in ("zyx", "yx"))
            raise UnclearError(
                f"Nothing says whether shape {self.shape} is a volume or separate planes. Choose its axes: "
                f"--axes {volume} for a volume, or --axes {planes} for planes, such as the frames of a film.",
                "axes",
            )
        space = "zyx" if "z" in self.letters and not self.flat else "yx"
        return checked_axes(self.shape, space.rjust(len(self.order), "t"))

    @property
    def planes(self) -> list[Plane]:
        """The index of each separate image, be that a plane or a volume."""
        return [plane for plane, _ in each_plane(self.shape[: self.axes.count("t")])]

    @property
    def spacing(self) -> tuple[float, ...]:
        """The pixel's size along each axis of space, in the `unit`."""
        if "z" in self.axes and self._lacks_depth:
            cause = "It gives a pixel's size, but not the distance between slices."
            raise UnclearError(f"{cause} Give all three sizes, as in --spacing Z Y X.", "spacing")
        return self.frame.sizes(len(self.axes.lstrip("t")))

    @property
    def _lacks_depth(self) -> bool:
        return not self.flat and self.unit != NO_UNIT and self.frame.steps().get("z") == (1, NO_UNIT)

    @property
    def unit(self) -> str:
        """That of the columns."""
        return self.frame.units[-1]

    @property
    def calibrated(self) -> bool:
        """Whether the pixel's size is known."""
        sized = set(self.frame.sizes(2 + ("z" in self.letters))) != {1}
        return (sized or self.unit != NO_UNIT) and not self._lacks_depth

    @property
    def world_frame(self) -> Frame:
        """The `frame`, with the z axis of a single slice kept, since that tells where the slice lies."""
        labels = self.stored.axis_labels
        if "z" in self.letters or "z" not in labels:
            return self.frame
        return self.stored.take([*self.order[:-2], labels.index("z"), *self.order[-2:]])

    @property
    def hidden(self) -> Any:
        """Which pixels hold no data, or None. Their place in `pixels` is taken by the background."""
        plane = self.header["no_data"].hidden if "no_data" in self.header else None
        return None if plane is None or plane.shape != self.shape[-2:] else np.broadcast_to(plane, self.shape)

    def walls(self, curves: np.ndarray) -> np.ndarray:
        """What bounds the regions of one plane or volume: its `curves`, and the pixels with no data."""
        if self.hidden is None:
            return curves
        return (curves != 0) | np.asarray(self.header["no_data"].hidden)

    def cropped(self, box: Sequence[slice]) -> "Raster":
        """A box of the image, with a span for each axis of its `shape`. It keeps the whole one's frames."""
        header = {**self.header, "corner": [span.start or 0 for span in box[-2:]]}
        if self.hidden is not None:
            header["no_data"] = replace(header["no_data"], hidden=header["no_data"].hidden[*box[-2:]])
        return replace(self, pixels=self.pixels[*box], header=header)

    def with_spacing(self, spacing: Sequence[float]) -> "Raster":
        """The same image with these sizes along its last axes of space."""
        if "z" in self.letters and not self.flat and len(spacing) < 3:
            raise ValueError(f"It is a volume, so spacing must be three sizes (z, y, x), not {spacing}.")
        sizes = dict(zip("xyz", spacing[::-1], strict=False))

        def resized(frame: Frame) -> Frame:
            scale = list(map(sizes.get, frame.axis_labels, frame.scale))
            units = list(map(dict.fromkeys(sizes, self.unit).get, frame.axis_labels, frame.units))
            return replace(frame, scale=scale, units=units)

        return replace(self, frame=resized(self.frame), stored=resized(self.stored))

    def channel(self, index: int) -> "Raster":
        """One of the channels. An image that has none is returned as it is."""
        if "c" not in self.letters:
            return self
        axis = self.letters.index("c")
        others = [other for other in range(len(self.order)) if other != axis]
        order = tuple(self.order[other] for other in others)
        pixels = self.pixels[(slice(None),) * axis + (index,)]
        return replace(self, pixels=pixels, frame=self.frame.take(others), order=order)

    def restored(self, result: Any) -> Any:
        """A result of this `shape`, with any colours, laid out as the image was. Its frame is `stored`."""
        single = [axis for axis in range(len(self.stored.scale)) if axis not in self.order]
        order = np.argsort([*single, *self.order]).tolist()
        colours = range(len(order), len(single) + result.ndim)
        return result[(None,) * len(single)].transpose(*order, *colours)

    def planes_at(self, along: Mapping[str, np.ndarray]) -> np.ndarray:
        """The (n, k) planes of points that another program placed along t, c and z, counted from 0.

        Fiji calls the place in a plain stack a slice, even if it is a frame.
        """
        zeros, leading = np.zeros_like(next(iter(along.values()))), self.letters[:-2]
        used = {letter: values for letter, values in along.items() if values.any() and letter != "c"}
        if len(leading) == len(used) == 1 and leading != "c":
            return np.transpose([*used.values()])
        if leading and (missing := set(used) - set(leading)):
            raise ValueError(
                f"Its points lie along {' and '.join(missing)}, but the image's axes are {self.letters}."
            )
        return np.reshape([along.get(letter, zeros) for letter in leading], (-1, len(zeros))).T

    def picture_for(self, mask: "Raster") -> Any:
        """The pixels as the `image` of a mask: of its shape, with any colours or few channels last."""
        pixels, shape = self.pixels, self.shape
        if "c" in self.letters and len(shape) > len(mask.shape) and not self.rgb:
            pixels = np.moveaxis(pixels, self.letters.index("c"), -1)
            shape = pixels.shape[:-1]
            if pixels.shape[-1] != 3:  # A second or fourth would be taken for opacity.
                pixels = pixels.max(axis=-1)
        if shape != mask.shape:
            raise ValueError(
                f"The picture has shape {self.shape}, but the mask has {mask.shape}. "
                "Give the picture that the mask was made from."
            )
        return pixels

    def __repr__(self) -> str:
        return f"<Raster {self.letters} of shape {self.pixels.shape}, {self.pixels.dtype}>"


def middle_plane(pixels: Any, plane: Sequence[int]) -> np.ndarray:
    """Enough to tell what an image holds: the middle of its middle plane, which lies along these two axes."""
    index: list[Any] = [size // 2 for size in pixels.shape[: max(plane) + 1]]
    for axis in plane:
        index[axis] = slice(max(index[axis] - _SAMPLED // 2, 0), index[axis] + _SAMPLED // 2)
    return np.asarray(pixels[*index])


def _as_array(pixels: Any) -> Any:
    if not is_chunked(pixels):
        return np.asarray(pixels)
    import dask.array as da  # Slow to import.

    return pixels if isinstance(pixels, da.Array) else da.from_array(pixels, pixels.chunks, name=False)


def axis_letters(shape: Sequence[int], frame: Frame) -> str:
    """The letter of each axis, from the frame. Unnamed rows and columns are the last two that could be."""
    letters = [_LETTERS.get(label.strip().lower(), UNKNOWN) for label in frame.axis_labels]
    unnamed = [axis for axis, letter in enumerate(letters) if letter == UNKNOWN]
    if not {"y", "x"} & set(letters) and len(unnamed) > 2 and shape[-1] <= MOST_COLOURS:
        letters[unnamed.pop()] = "c"
    for letter in "xy":
        if letter not in letters and unnamed:
            letters[unnamed.pop()] = letter
    for axis in reversed(unnamed):
        if frame.units[axis] in SECONDS:
            letters[axis] = "t"
        elif frame.units[axis] in METRES and "z" not in letters:
            letters[axis] = "z"
    return _checked("".join(letters))


def _overridden(stated: str, shape: Sequence[int], axes: str) -> str:
    every = range(len(stated))
    real = [axis for axis in every if shape[axis] > 1 or stated[axis] in "yx"]
    stacked = [axis for axis in real if stated[axis] != "c"]
    if len(stacked) == 2 and not (len(axes) == len(real) and "c" in axes):
        return stated
    for named in every, real, stacked:
        if len(named) == len(axes):
            given = dict(zip(named, axes, strict=True))
            letters = (given.get(axis, UNKNOWN if stated[axis] in axes else stated[axis]) for axis in every)
            return _checked("".join(letters))
    raise UnclearError(f"axes must have one letter per axis of shape {tuple(shape)}, not {axes!r}.", "axes")


def _checked(letters: str) -> str:
    if (letters.count("y"), letters.count("x")) != (1, 1) or max(map(letters.count, "cz")) > 1:
        raise UnclearError(f"The axes must have y and x once, and c and z at most once: {letters!r}.", "axes")
    return letters
