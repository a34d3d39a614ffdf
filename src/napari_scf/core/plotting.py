"""Results as matplotlib figures, for papers and notebooks.

Results are told apart by what they hold, so that any of them can show itself without an import cycle.
"""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from . import checks
from .angles import to_steps
from .keypoints import Keypoints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colour and dashes of each kind of curve. Okabe and Ito's colours stay apart in colour blindness.
CURVE_STYLES = {"faint": ("#56b4e9", "-"), "illusory": ("#e69f00", "-"), "hidden": ("#cc79a7", "--")}
# The colour map for each column of a measurement's table, and the colour and marker of each kind of node.
BRANCH_COLOURS = {"width": "plasma", "length": "plasma", "piece": "hsv"}
NODE_STYLES = {"junction": ("#ffffff", "o"), "tip": ("#009e73", "s"), "dot": ("#009e73", "D")}
ERROR_COLOURS = {"missed": "#5fd700", "invented": "#ff1f8f"}
_GOLDEN = 0.618034  # of the hues between one piece and the next, so that neighbours differ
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
    colour_by: str = "width",
) -> "Axes":
    """Draw a result over its picture. Curves and arrows stay vectors in a PDF or an SVG.

    Parameters
    ----------
    result : Completion, Fields, Repair, Measurements, Comparison, Keypoints, or a list of curves
        A stack or a volume is shown as its maximum along the leading axes.
    image : (rows, cols) or (rows, cols, 3 or 4) array, optional
        What to draw on. By default, a completion's picture or a repair's mask.
    ax : matplotlib Axes, optional
        By default, those of a new figure.
    min_confidence : float
        Less confident curves are left out.
    keypoints, visible : bool
        Whether to draw these parts of a `Completion` too.
    colour_by : 'width', 'length' or 'piece'
        What the colours of measured branches show.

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
    numbers = result if hasattr(result, "totals") else getattr(result, "measured", None)
    if fields is None and curves is None and numbers is None and not isinstance(result, Keypoints):
        raise ValueError(
            "result must be a Completion, Fields, Repair, Measurements, Comparison, Keypoints or curves, "
            f"not {type(result).__name__}."
        )
    colour_by = checks.choice("colour_by", colour_by, BRANCH_COLOURS)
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
    if numbers is None:
        _draw_curves(ax, curves or [], min_confidence)
    elif numbers is result:
        _draw_network(ax, numbers, colour_by)
    else:
        _draw_errors(ax, result)
    if isinstance(result, Keypoints) or (keypoints and hasattr(result, "keypoints")):
        _draw_keypoints(ax, getattr(result, "keypoints", result))
    if ax.images:
        left, right, bottom, top = ax.images[0].get_extent()
        ax.set(xlim=(left, right), ylim=(bottom, top))
    elif numbers is not None:
        ax.set(xlim=(-0.5, numbers.shape[-1] - 0.5), ylim=(numbers.shape[-2] - 0.5, -0.5))
    else:
        ax.autoscale_view()
        ax.yaxis.set_inverted(True)
    ax.set_aspect("equal" if numbers is None else numbers.spacing[-2] / numbers.spacing[-1])
    ax.set_axis_off()
    return ax


def branch_shades(table: Any, colour_by: str) -> tuple[np.ndarray, tuple[float, float]]:
    """The value that colours each row of a measurement's table, and the two ends of its colour map."""
    values = table[colour_by].to_numpy(float)
    return (
        (values * _GOLDEN % 1, (0, 1)) if colour_by == "piece" else (values, (0, values.max(initial=0) or 1))
    )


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


def _draw_network(ax: "Axes", numbers: Any, colour_by: str) -> None:
    from matplotlib.collections import LineCollection

    shades, limits = branch_shades(numbers.table, colour_by)
    curves = [curve[:, :-3:-1] for curve in numbers.curves]
    lines = LineCollection(curves, array=shades, clim=limits, cmap=BRANCH_COLOURS[colour_by], linewidths=1.3)
    ax.add_collection(lines)
    if colour_by != "piece":
        ax.figure.colorbar(lines, ax=ax, label=colour_by.capitalize(), shrink=0.7)
    for kind, (colour, marker) in NODE_STYLES.items():
        places = numbers.nodes.loc[numbers.nodes["kind"] == kind, ["x", "y"]] / np.flip(numbers.spacing[-2:])
        ax.scatter(
            places["x"],
            places["y"],
            9,
            colour,
            marker=marker,
            edgecolors="black",
            linewidths=0.3,
            label=kind,
            zorder=3,
        )


def _draw_errors(ax: "Axes", score: Any) -> None:
    from matplotlib.collections import LineCollection

    curves = [curve[:, :-3:-1] for curve in score.measured.curves]
    ax.add_collection(LineCollection(curves, colors=CURVE_STYLES["faint"][0], linewidths=1, label="found"))
    for kind, colour in ERROR_COLOURS.items():
        rows, cols = getattr(score, f"{kind}_points").T[-2:]
        ax.scatter(cols, rows, s=2, c=colour, linewidths=0, label=kind, zorder=3)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, markerscale=4, frameon=False)


def _draw_keypoints(ax: "Axes", keypoints: Keypoints) -> None:
    if not len(keypoints):
        return
    size = max(ax.images[0].get_size()) if ax.images else np.ptp(keypoints.positions, axis=0).max() or 1
    rows, cols = keypoints.positions.T
    down, right = _ARROW * size * to_steps(keypoints.angles).T
    ax.quiver(cols, rows, right, down, color=_VISIBLE, angles="xy", scale_units="xy", scale=1, width=0.006)
