"""How to show a picture to the networks: in which colour, polarity, contrast and size its curves appear."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, label, maximum_filter, uniform_filter, white_tophat

from ..core import checks
from .channels import INPUTS, channels, detail_of
from .grid import Box, Grid, within
from .network import CurveEvidence, mean_course

_SHOWN = 0.7  # of a mask's pixels must stand out on the same side, if the picture shows its curves
_STRONGEST = 0.999  # the quantile of the detail that is taken for a strong curve's
_SAMPLE = {2: 256, 3: 64}  # cells along the box in which sizes and polarities are tried
_ZOOMS = (1, 2, 4, 8, 16)
_SMALLEST = 24  # cells across a picture that is worth trying
_WIDTH = {2: 3, 3: 4}  # cells across a curve, at most, where the networks see it best
_CREST = 0.85  # of the highest centre evidence around a cell
_COARSE = 4  # the zoom at which the `_SAMPLE` is placed
_BAND_SECTION = {2: 3, 3: 9.7}  # cells across, or in a section of, a centre line's evidence above a half
_SURE = 4  # power of the evidence; its sum leaves out what is in doubt
_SURE_SECTION = {2: 2.3, 3: 5.5}  # that sum across a centre line
_LINKED = 0.05  # the certainty down to which a curve holds together
_SHORT = 16  # cells of sure curve that halve a piece's certainty; the longest false stroke in training
STARK = 8  # times the usual height of the picture's grain, which no grain reaches
_STRONG = 5  # half the height of a strong curve, which is 10 in the units of the overall contrast
_STARK_LENGTH = {2: 2, 3: 1}  # So much more counts a curve of that height. In a volume it may be blobs.
_FINE = 0.6  # the say of the full size; over a half, so that a sure thin curve stays
_WIDEST = 17  # cells across any curve
_BLANK = 0.08  # of the height of the curves nearby, below which nothing shows
_LEVEL = 1e-3  # of a strong curve's height
_BYTES_PER_CELL = 24


@dataclass(frozen=True)
class Picture:
    """An array, perhaps lazy, as the networks read it.

    Attributes
    ----------
    hidden
        An optional array that is set where the picture holds no data.
    colour
        Weighs each channel so that the curves are bright, and a strong one has a contrast of 1.
    """

    pixels: Any
    grid: Grid
    hidden: Any = None
    colour: np.ndarray | None = None

    @classmethod
    def along(
        cls, pixels: Any, mask: Any, grid: Grid, boxes: list[Box], hidden: Any = None
    ) -> "Picture | None":
        """The picture, if it shows the mask's curves in these boxes."""
        plain = cls(pixels, grid, hidden)
        details = np.concatenate(
            [plain._details(box)[grid.read(mask, box) * grid.inside(box) > 0.5] for box in boxes]
        )
        if not details.any():
            return None
        unit = np.abs(details).max()
        details /= unit
        colour = details.mean(axis=0)
        if np.mean(details @ colour > 0) < _SHOWN:
            return None
        return replace(plain, colour=colour / np.quantile(details @ colour, 0.75) / unit)

    @classmethod
    def of(cls, pixels: Any, aspect: np.ndarray, hidden: Any = None, dark: bool | None = None) -> "Picture":
        """The picture at the size and polarity in which the network sees the most curve.

        `pixels` has an axis for each of `aspect`, and perhaps a last one of colours. All of it is read.
        """
        shape = pixels.shape[: len(aspect)]
        # Of two middle pixels' edges, the one is taken that a flip keeps.
        faces = [np.asarray(pixels[(slice(None),) * axis + ([0, -1],)], float) for axis in range(len(shape))]
        later = [face.take(0, axis).mean() > face.take(1, axis).mean() for axis, face in enumerate(faces)]
        grid = Grid(shape, aspect, 1, np.add(shape, later) // 2)
        zooms = [zoom for zoom in _ZOOMS if zoom == 1 or min((shape * aspect)[-2:]) >= zoom * _SMALLEST]
        middle = cls(pixels, replace(grid, zoom=_COARSE), hidden)._busiest()
        pictures = (cls(pixels, replace(grid, zoom=zoom), hidden) for zoom in zooms)
        trials = [trial for picture in pictures for trial in picture._tried(middle, dark)]
        _, width, best = max(trials, key=lambda trial: trial[0])
        return replace(best, grid=replace(grid, zoom=max(best.grid.zoom * width / _WIDTH[len(shape)], 1)))

    def inputs(self, window: Box, mask: np.ndarray | None = None) -> np.ndarray:
        """The networks' input in a window of the grid."""
        known = known_cells(self.grid, window, self.hidden)
        return channels(known, mask, detail_of(self._values(window, known, self.colour), known))

    def see(self, window: Box) -> CurveEvidence:
        """The curves in a `Grid.window`."""
        return CurveEvidence.of(self.inputs(window))

    def certainty(self) -> np.ndarray:
        """The chance that each pixel belongs to a curve."""
        return self.curves(False)[0]

    def curves(self, oriented: bool = True) -> np.ndarray:
        """The `certainty`. In a plane, also the chance of a centre line, and that times cos 2θ and sin 2θ.

        A look at half the size has a say too. Texture vanishes there, and wide or broken curves are plainer.
        """
        coarse = replace(self, grid=replace(self.grid, zoom=2 * self.grid.zoom))
        return _FINE * self._curves(oriented) + (1 - _FINE) * coarse._curves(oriented)

    def _curves(self, oriented: bool) -> np.ndarray:
        whole = self.grid.whole
        checks.require_memory(
            _BYTES_PER_CELL * np.prod(whole[1] - whole[0], dtype=float), "Finding ridges", "Crop the image."
        )
        maps = np.empty((4 if oriented else 2, *whole[1] - whole[0]), np.float32)
        stark = np.empty(maps.shape[1:], bool)
        chances, centres = maps[:2]
        for block in self.grid.blocks(whole):
            evidence = CurveEvidence.of(inputs := self.inputs(window := self.grid.window(block)))
            centre = evidence.centre
            # A curve that is too thin to have a sure body is given by the crest of its centre line.
            crest = centre * (centre >= _CREST * maximum_filter(centre, 3))
            seen = np.maximum(evidence.body, crest)
            # The network also fills blank gaps. Those are left to `close_gaps`, and so to a review.
            heights = white_tophat(
                gaussian_filter(np.sinh(2 * inputs[INPUTS.index("overall contrast")]), 1), _WIDEST
            )
            seen *= heights >= _BLANK * maximum_filter(heights * (seen > 0.5), _WIDEST)
            seen *= self._raised(window)
            grain = np.median(heights[inputs[INPUTS.index("picture known")] > 0]) if inputs.any() else 0
            stark[within(block, whole)] = (heights > max(STARK * grain, _STRONG))[within(block, window)]
            chances[within(block, whole)] = seen[within(block, window)]
            centres[within(block, whole)] = centre[within(block, window)]
            if oriented:
                course = centre * mean_course(evidence.odds[8:]).repeat(2, 0).repeat(2, 1)
                maps[2:, *within(block, whole)] = np.array([course.real, course.imag])[
                    :, *within(block, window)
                ]
        # The network judges each place alone. But a curve is long, and what grain and noise mimic is short.
        pieces = label(chances > _LINKED, np.ones((3,) * chances.ndim))[0]
        inside = pieces > 0
        sure = centres[inside] ** _SURE * np.where(stark[inside], _STARK_LENGTH[chances.ndim], 1)
        lengths = np.bincount(pieces[inside], sure) / _SURE_SECTION[chances.ndim]
        chances[inside] *= (1 - 1 / (1 + (lengths / _SHORT) ** 6))[pieces[inside]]
        chances *= inside
        return np.array([self.grid.write(values) for values in maps[: None if oriented else 1]])

    def _raised(self, window: Box) -> np.ndarray:
        """Where the picture stands out at all. On blank paper, the network takes a line's halo for others."""
        values = self._values(window, known_cells(self.grid, window, self.hidden), self.colour)
        return white_tophat(values, _WIDEST) > _LEVEL

    def _values(self, box: Box, known: np.ndarray, colour: np.ndarray | None = None) -> np.ndarray:
        """The channels in a box, or one `colour` of them."""
        values = np.where(known[..., None], self.grid.read(self.pixels, box).reshape(*known.shape, -1), 0)
        if not np.isfinite(values).all():
            raise ValueError("image has NaN or infinity. Replace them, or mark them as `hidden`.")
        if known.any():  # Faint detail on a high level would be lost to rounding, which is no detail itself.
            level = values[np.unravel_index(known.argmax(), known.shape)]
            rounding = 8 * np.finfo(values.dtype).eps * np.abs(level)
            values = np.where(np.abs(values - level) > rounding, values - level, 0)
        return values if colour is None else (values @ colour).astype(np.float32)

    def _details(self, box: Box) -> np.ndarray:
        """The detail of each channel in a box."""
        known = known_cells(self.grid, box, self.hidden)
        values = self._values(box, known)
        unit = np.abs(values).max() or 1
        return unit * np.stack(
            [detail_of((one / unit).astype(np.float32), known) for one in np.moveaxis(values, -1, 0)], -1
        )

    def _tried(self, middle: np.ndarray, dark: bool | None) -> list[tuple[float, float, "Picture"]]:
        """For each polarity: the sure length of curve to a pixel, its width in cells, and the picture."""
        grid, dimensions = self.grid, len(self.grid.shape)
        sides = np.minimum(_SAMPLE[dimensions], grid.whole[1] - grid.whole[0])
        start = np.clip(np.rint(grid.cells(middle) + 0.5 - sides / 2), grid.whole[0], grid.whole[1] - sides)
        window = grid.window(np.array([start, start + sides], int), 0)
        details = self._details(window)[grid.inside(window)]
        unit = np.abs(details).max() or 1
        details /= unit
        colour = np.linalg.eigh(details.T @ details)[1][:, -1]  # in which the detail varies most
        colour *= np.copysign(1, colour.sum()) / max(np.quantile(np.abs(details @ colour), _STRONGEST), 1e-3)
        trials = []
        for sign in (1, -1) if dark is None else (-1 if dark else 1,):
            picture = replace(self, colour=sign * colour / unit)
            evidence, raised = picture.see(window), picture._raised(window)
            centre, body = (
                (chances * raised)[within(grid.whole, window)] for chances in (evidence.centre, evidence.body)
            )
            band = _BAND_SECTION[dimensions]
            section = band * (body > 0.5).sum() / max((centre > 0.5).sum(), 1)
            width = section if dimensions == 2 else np.sqrt(4 / np.pi * section)
            trials.append((float(np.mean(centre**_SURE)) / grid.zoom ** (dimensions - 1), width, picture))
        return trials

    def _busiest(self) -> np.ndarray:
        """The point with the most detail around it."""
        details = np.abs(self._details(self.grid.whole)).max(axis=-1)
        side = _SAMPLE[details.ndim] // _COARSE | 1
        energy = uniform_filter((details / (details.max() or 1)) ** 2, side, mode="constant")
        return self.grid.points(np.unravel_index(energy.argmax(), energy.shape) + self.grid.whole[0])


def known_cells(grid: Grid, box: Box, hidden: Any) -> np.ndarray:
    """Which cells of a box hold data."""
    inside = grid.inside(box)
    return inside if hidden is None else inside & (grid.read(hidden, box, binary=True) == 0)
