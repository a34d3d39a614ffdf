"""Results as matplotlib figures, for papers and notebooks.

Results are told apart by what they hold, so that any of them can show itself without an import cycle.
"""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from .angles import to_steps
from .keypoints import Keypoints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colour and dashes of each kind of curve. Okabe and Ito's colours stay apart in colour blindness.
CURVE_STYLES = {"faint": ("#56b4e9", "-"), "illusory": ("#e69f00", "-"), "hidden": ("#cc79a7", "--")}
_BRIDGE_STYLE = "#d55e00", "-"
_VISIBLE = "#009e73"
_SATURATED = 0.998  # quantile of a field; between two close keypoints it outshines all the rest
_ARROW = 0.04  # of the picture's longer side
_MOST_SHOWN = 4096**2  # pixels; a larger or a lazy result is not drawn unless it is asked for


def plot(
    result: Any,
    image: Any = None,
    ax: "Axes | None" = None,
    *,
    min_confidence: float = 0.5,
    keypoints: bool = False,
    visible: bool = False,
) -> "Axes":
    """Draw a result over its picture. Curves and arrows stay vectors in a PDF or an SVG.

    Parameters
    ----------
    result : Completion, Fields, Repair, Keypoints, or a list of curves
        A stack or a volume is shown as its maximum along the leading axes.
    image : (rows, cols) or (rows, cols, 3 or 4) array, optional
        What to draw on. By default, a completion's picture or a repair's mask.
    ax : matplotlib Axes, optional
        By default, those of a new figure.
    min_confidence : float
        Less confident curves are left out.
    keypoints, visible : bool
        Whether to draw these parts of a `Completion` too.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = plot(Keypoints([[32, 10], [32, 54]], [20, 160]), np.eye(64), Figure().subplots())
    >>> ax.get_xlim() == (-0.5, 63.5)
    True
    """
    listed = isinstance(result, list | tuple)
    fields = result if hasattr(result, "completion") else getattr(result, "fields", None)
    curves = result if listed else getattr(result, "curves", getattr(result, "bridges", None))
    if fields is None and curves is None and not isinstance(result, Keypoints):
        raise ValueError(
            f"result must be a Completion, Fields, Repair, Keypoints or curves, not {type(result).__name__}."
        )
    if image is None:
        image = result.mask != 0 if hasattr(result, "mask") else getattr(result, "image", None)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]

    if image is not None:
        ax.imshow(_picture(image), cmap="gray")
    if fields is not None:
        _draw_field(ax, fields, absolute=fields is not result, over=image is not None)
    if visible and hasattr(result, "visible"):
        from matplotlib.colors import to_rgba

        ax.imshow(_flat(result.visible)[..., None] * to_rgba(_VISIBLE))
    _draw_curves(ax, curves or [], min_confidence)
    if isinstance(result, Keypoints) or (keypoints and hasattr(result, "keypoints")):
        _draw_keypoints(ax, getattr(result, "keypoints", result))
    if ax.images:
        left, right, bottom, top = ax.images[0].get_extent()
        ax.set(xlim=(left, right), ylim=(bottom, top))
    else:
        ax.autoscale_view()
        ax.yaxis.set_inverted(True)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


class Displayed:
    """A result that notebooks show as a picture."""

    def _repr_png_(self) -> bytes | None:
        from matplotlib.figure import Figure

        pixels = next(
            getattr(self, name) for name in ("visible", "completion", "mask") if hasattr(self, name)
        )
        planes = pixels.shape[-3] if hasattr(self, "completion") else 1
        if not isinstance(pixels, np.ndarray) or pixels.size > planes * _MOST_SHOWN:
            return None
        figure, png = Figure(figsize=(5, 5)), io.BytesIO()
        plot(self, ax=figure.add_axes((0, 0, 1, 1)))
        figure.savefig(png, format="png", bbox_inches="tight", pad_inches=0)
        return png.getvalue()


def _flat(values: Any, axes: int = 2) -> np.ndarray:
    """The maximum over all but the last axes."""
    return np.asarray(values.max(tuple(range(values.ndim - axes))) if values.ndim > axes else values)


def _picture(image: Any) -> np.ndarray:
    """Grey or RGB(A), from 0 to 1."""
    image = np.asarray(image)
    coloured = image.ndim > 2 and image.shape[-1] <= 4
    if image.ndim < 2:
        raise ValueError(f"image must be a picture, not of shape {image.shape}.")
    values = _flat(image, 2 + coloured).astype(float)
    values = (values - values.min()) / (np.ptp(values) or 1)
    return values[..., 0] if coloured and image.shape[-1] < 3 else values


def _draw_field(ax: "Axes", fields: Any, absolute: bool, over: bool) -> None:
    from matplotlib import colormaps

    level = _flat(fields.completion.sum(-3))
    # The bare equation has no absolute scale, and spans decades.
    level = (
        np.minimum(level, 1)
        if absolute
        else np.sqrt(level / (np.quantile(level, _SATURATED) or level.max() or 1)).clip(0, 1)
    )
    if not over:
        ax.imshow(level, cmap="inferno", vmin=0, vmax=1)
        return
    if level.shape != (shape := ax.images[-1].get_size()):
        raise ValueError(f"image must have the fields' shape, {level.shape}, not {shape}.")
    colours = colormaps["inferno"](0.5 + level / 2)  # Its dark half would only smudge the picture.
    colours[..., 3] = level
    ax.imshow(colours)


def _draw_curves(ax: "Axes", curves: Any, min_confidence: float) -> None:
    from matplotlib.collections import LineCollection

    shown = [curve for curve in curves if getattr(curve, "confidence", 1) >= min_confidence]
    if shown:
        lines = [np.asarray(getattr(curve, "curve", curve))[:, :-3:-1] for curve in shown]
        styles = (CURVE_STYLES.get(getattr(curve, "kind", "faint"), _BRIDGE_STYLE) for curve in shown)
        colours, dashes = map(list, zip(*styles, strict=True))
        ax.add_collection(LineCollection(lines, colors=colours, linestyles=dashes, linewidths=1.3))


def _draw_keypoints(ax: "Axes", keypoints: Keypoints) -> None:
    if not len(keypoints):
        return
    size = max(ax.images[0].get_size()) if ax.images else np.ptp(keypoints.positions, axis=0).max() or 1
    rows, cols = keypoints.positions.T
    down, right = _ARROW * size * to_steps(keypoints.angles).T
    ax.quiver(cols, rows, right, down, color=_VISIBLE, angles="xy", scale_units="xy", scale=1, width=0.006)
