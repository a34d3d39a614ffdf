"""The options of the batch commands, as parameters for typer.

Each goes to the setting of its name, where it overrides that of ``--settings``, or else to the step's field.
"""

import re
from collections.abc import Callable, Collection
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal

import typer

from ..detect import KINDS, POLARITIES
from ..gaps.options import LABEL_MODES, STRUCTURES
from ..io.settings import VARIANTS, Settings
from ..solvers.method import METHODS
from .exports import EXPORTS

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DEFAULTS = Settings()


def _option(
    name: str, kind: Any, help: str, *flags: str, panel: str | None = None, **extras: Any
) -> Parameter:
    """It is None unless it is given, or has another `default`. With ``...`` as that, it is required."""
    option = typer.Option(extras.pop("default", None), *flags, help=help, rich_help_panel=panel, **extras)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)


def _setting(
    name: str, kind: type, help: str, panel: str, *flags: str, choices: Collection[str] = (), **extras: Any
) -> Parameter:
    default = getattr(_DEFAULTS, name)
    extras.setdefault("show_default", "automatic" if default is None else str(default))
    listed = f" One of: {', '.join(choices)}." if choices else ""
    return _option(name, kind, help + listed, *flags, panel=panel, **extras)


def _flag(name: str, help: str, panel: str = "Batch") -> Parameter:
    return _option(name, bool, help, f"--{name}", panel=panel, default=False)


def _file(name: str, help: str, *flags: str, **extras: Any) -> Parameter:
    return _option(name, Path, help, *flags, exists=True, **extras)


def _sizes(example: str) -> Callable[[str | None], Any]:
    """A callback that reads one number, or a tuple of them."""

    def read(text: str | None) -> Any:
        if text is not None and not re.fullmatch(rf"\s*{NUMBER}(\s*[,x× ]\s*{NUMBER})*\s*", text):
            raise typer.BadParameter(f"give numbers, as in {example}")
        sizes = tuple(map(float, re.findall(NUMBER, text or "")))
        return sizes[0] if len(sizes) == 1 else sizes or None

    return read


def _shape(text: str | None) -> tuple[int, ...] | None:
    if text is not None and not re.fullmatch(r"\s*\d+(\s*[,x× ]\s*\d+)+\s*", text):
        raise typer.BadParameter("give rows and columns, as in 512,512")
    return tuple(map(int, re.findall(r"\d+", text or ""))) or None


_FILES = typer.Argument(help='Files, folders, or patterns such as "day*/**/*.tif".')
EVERY_BATCH = [
    Parameter("inputs", Parameter.KEYWORD_ONLY, default=_FILES, annotation=list[str]),
    _option(
        "out", Path, "The folder for the results or, for one input, their name.", "--out", "-o", default=...
    ),
    _flag("resume", "Skip the inputs that an earlier run finished."),
    _flag("overwrite", "Replace existing results. Inputs are never replaced."),
]
_SETTINGS = _option(
    "settings", Path, "Settings saved from a dock (.json), or a .scf file.", "--settings", "-s"
)
_OVERLAY = _flag("overlay", "Also draw each result over its image, as a PNG.")
_LARGE = "Large images"
_THREADS = _option(
    "threads", int, "Fewer threads need less memory.", panel=_LARGE, min=1, show_default="all cores"
)
_SCHEDULER = _option("scheduler", str, "The address of a dask.distributed cluster to run on.", panel=_LARGE)
_WITHIN = _file(
    "within", "Measure only in this mask or Fiji's ROIs, or a folder of them named like the inputs."
)
_MASK = [
    _setting(
        "threshold",
        str,
        "A grey level or, with --ridges, a certainty from 0 to 1.",
        "Mask",
        metavar="LEVEL|auto",
    ),
    _option("invert", bool, "The curves are dark.", panel="Mask"),
    _setting(
        "mask_class",
        str,
        "The curves' channel, from 0, their label, or a segment's name.",
        "Mask",
        "--class",
        show_default="all",
    ),
    _setting("axes", str, "zyx for a volume, tyx for separate planes.", "Mask", show_default="from the file"),
    _setting(
        "spacing",
        str,
        "A pixel's size.",
        "Mask",
        show_default="from the file",
        metavar="[Z] Y X",
        callback=_sizes("2 0.5 0.5"),
    ),
]

APPLY = [
    _option("format", Literal["png", "tiff", "zarr", "nifti", "nrrd"], "By default like the input."),
    _WITHIN,
    _setting("min_confidence", float, "Leave out less likely bridges.", "Gaps"),
    _setting("labels", str, "What to do where labels differ.", "Gaps", choices=LABEL_MODES),
    _OVERLAY,
    _flag("rois", "Also write the bridges for Fiji's ROI Manager."),
    _option(
        "export",
        str,
        f"Also write these, with commas between: {', '.join(EXPORTS)}.",
        panel="Batch",
        metavar="NAMES",
    ),
]
CLOSE_GAPS = [
    _SETTINGS,
    _file(
        "images",
        "The picture or probability map behind the mask, or a folder of them named like the masks.",
        "--images",
        "--image",
    ),
    _option(
        "steered",
        bool,
        "With no --images, whether a grey input steers its own bridges.",
        "--steer/--no-steer",
        show_default="steer",
    ),
    *_MASK,
    _setting("specks", int, "Remove pieces of at most this many pixels.", "Mask"),
    _option("ridges", bool, "Find the lines of a raw micrograph by their shape.", panel="Mask"),
    _setting("structure", str, "What the curves are.", "Gaps", choices=STRUCTURES),
    _setting("max_gap", float, "The longest gap to close, in pixels.", "Gaps"),
    *APPLY,
    _flag("review", "Also write NAME.scf, to review in the dock and then apply."),
    _SCHEDULER,
    _THREADS,
]
COMPARE = [
    _file("truth", "The true mask, or a folder of them named like the inputs.", default=...),
    _WITHIN,
    _option(
        "tolerance",
        float,
        "How far apart two centre lines may lie, in the image's unit.",
        show_default="the true curve's radius, and at least 2 px",
    ),
    *_MASK,
    _THREADS,
]
DETECT = [
    _SETTINGS,
    _setting("kind", str, "What to look for.", "Keypoints", choices=KINDS),
    _setting("scale", float, "Smoothing, in pixels.", "Keypoints"),
    _setting("polarity", str, "Which ridges.", "Keypoints", choices=POLARITIES),
    _OVERLAY,
]
SOLVE = [
    *DETECT,
    _option("shape", str, "The size to solve, if there is no image.", metavar="ROWS,COLS", callback=_shape),
    _option("format", Literal["tiff", "zarr"], "By default zarr for a Zarr, else tiff."),
    _file("keypoints", "A file of keypoints, or a folder of them named like the images.", panel="Keypoints"),
    _option(
        "pixel_size",
        str,
        "A pixel's size, or its height and width, if the table is calibrated.",
        panel="Keypoints",
        metavar="[Y] X",
        show_default="the image's, for Fiji's tables",
        callback=_sizes("0.5 0.25"),
    ),
    _setting("method", str, "How to compute the fields.", "Fields", choices=METHODS),
    _setting(
        "variant",
        str,
        "Which fields.",
        "Fields",
        choices=VARIANTS,
        show_default="picture, or plain with any option below",
    ),
    _setting("sigma2", float, "Variance of the heading per pixel, in rad².", "Fields"),
    _setting("tau", float, "Decay length, in pixels.", "Fields"),
    _setting("orientations", int, "Number of heading planes.", "Fields"),
    _setting("position_sd", float, "Blur of a keypoint, in pixels.", "Fields"),
    _setting("angle_sd", float, "Blur of its heading, in degrees.", "Fields"),
    _setting("corners", float, "Sharp turns per decay length.", "Fields"),
    _setting("guided", bool, "Let paths live longer where the image is bright.", "Fields"),
    _file("hidden", "A mask of what covers the picture, or a folder of them.", panel="Fields"),
    _file("barrier", "A mask that stops paths, or a folder of them.", panel="Fields"),
    _flag("volumes", "Keep every heading, not just the sums.", "Fields"),
    _option("tile", int, "Solve in squares of this many pixels.", panel=_LARGE, show_default="if needed"),
    _SCHEDULER,
    _THREADS,
]
