"""The options of the commands. One named like a setting overrides that of ``--settings``."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..detect import KINDS, POLARITIES
from ..gaps.options import LABEL_MODES, STRUCTURES
from ..io.settings import VARIANTS, Settings
from ..solvers.method import METHODS
from .exports import EXPORTS

_DEFAULTS = Settings()


def _setting(
    name: str,
    help: str,
    panel: str,
    choices: Collection[str] = (),
    unset: str = "automatic",
    *names: str,
    **extras: Any,
) -> Any:
    default = getattr(_DEFAULTS, name)
    listed = f" One of: {', '.join(choices)}." if choices else ""
    shown = unset if default is None else str(default)
    return typer.Option(*names, help=help + listed, show_default=shown, rich_help_panel=panel, **extras)


def _batch(*names: str, help: str, **extras: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Batch", **extras)


def _large(help: str, **extras: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Large images", **extras)


Inputs = Annotated[list[str], typer.Argument(help='Files, folders, or patterns such as "day*/**/*.tif".')]
Out = Annotated[
    Path, typer.Option("--out", "-o", help="The folder for the results or, for one input, the result's name.")
]
SettingsFile = Annotated[
    Path | None, typer.Option("--settings", "-s", help="Settings saved from a dock (.json), or a .scf file.")
]
Overlay = Annotated[bool, _batch("--overlay", help="Also draw each result over its image, as a PNG.")]
Resume = Annotated[bool, _batch("--resume", help="Skip the inputs that an earlier run finished.")]
Overwrite = Annotated[
    bool, _batch("--overwrite", help="Replace existing results. Inputs are never replaced.")
]
Scheduler = Annotated[
    str | None, _large("Run on the dask.distributed cluster at this address.", metavar="ADDRESS")
]
Threads = Annotated[int | None, _large("Fewer threads need less memory.", min=1, show_default="all cores")]

Kind = Annotated[str | None, _setting("kind", "What to look for.", "Keypoints", KINDS)]
Scale = Annotated[float | None, _setting("scale", "Smoothing, in pixels.", "Keypoints")]
Polarity = Annotated[str | None, _setting("polarity", "Which ridges.", "Keypoints", POLARITIES)]
KeypointFiles = Annotated[
    Path | None,
    typer.Option(
        help="Read the keypoints from this file, or from those in this folder named like the images.",
        exists=True,
        rich_help_panel="Keypoints",
    ),
]
PixelSize = Annotated[
    str | None,
    typer.Option(
        help="A pixel's size, or its height and width, if the table is calibrated.",
        metavar="[Y] X",
        show_default="the image's, for Fiji's tables",
        rich_help_panel="Keypoints",
    ),
]

Method = Annotated[str | None, _setting("method", "How to compute the fields.", "Fields", METHODS)]
Variant = Annotated[
    str | None,
    typer.Option(
        help=f"Which fields. One of: {', '.join(VARIANTS)}.",
        show_default="picture, or plain with any option below",
        rich_help_panel="Fields",
    ),
]
Sigma2 = Annotated[float | None, _setting("sigma2", "Variance of the heading per pixel, in rad².", "Fields")]
Tau = Annotated[float | None, _setting("tau", "Decay length, in pixels.", "Fields")]
Orientations = Annotated[int | None, _setting("orientations", "Number of heading planes.", "Fields")]
PositionSd = Annotated[float | None, _setting("position_sd", "Blur of a keypoint, in pixels.", "Fields")]
AngleSd = Annotated[float | None, _setting("angle_sd", "Blur of its heading, in degrees.", "Fields")]
Corners = Annotated[float | None, _setting("corners", "Sharp turns per decay length.", "Fields")]
Guided = Annotated[
    bool | None, _setting("guided", "Let paths live longer where the image is bright.", "Fields")
]
Barrier = Annotated[
    Path | None,
    typer.Option(help="A mask that stops paths, or a folder of them.", exists=True, rich_help_panel="Fields"),
]
Volumes = Annotated[
    bool, typer.Option("--volumes", help="Keep every heading, not just the sums.", rich_help_panel="Fields")
]
Shape = Annotated[
    str | None, typer.Option(help="The size to solve, if there is no image.", metavar="ROWS,COLS")
]
FieldFormat = Annotated[
    Literal["tiff", "zarr"] | None, typer.Option(help="By default zarr for a Zarr, else tiff.")
]
Tile = Annotated[int | None, _large("Solve in squares of this many pixels.", show_default="if needed")]

Images = Annotated[
    Path | None,
    typer.Option(
        "--images",
        "--image",
        help="The picture or probability map behind the mask, or a folder of them named like the masks.",
        exists=True,
    ),
]
Steered = Annotated[
    bool | None,
    typer.Option(
        "--steer/--no-steer",
        help="With no --images, whether a grey input steers its own bridges.",
        show_default="steer",
    ),
]
Rois = Annotated[bool, _batch("--rois", help="Also write the bridges for Fiji's ROI Manager.")]
Review = Annotated[
    bool, _batch("--review", help="Also write NAME.scf, to review in the dock and then apply.")
]
Export = Annotated[
    str,
    _batch("--export", help=f"Also write these, with commas between: {', '.join(EXPORTS)}.", metavar="NAMES"),
]
Within = Annotated[
    Path | None,
    typer.Option(
        help="Measure only in this region: a mask or Fiji's ROIs, or a folder of them named like the inputs.",
        exists=True,
    ),
]
Truth = Annotated[
    Path, typer.Option(help="The true mask, or a folder of them named like the inputs.", exists=True)
]
Tolerance = Annotated[
    float | None,
    typer.Option(
        help="How far apart two centre lines may lie, in the image's unit.",
        show_default="the true curve's radius, and at least 2 px",
    ),
]
MaskFormat = Annotated[
    Literal["png", "tiff", "zarr", "nifti", "nrrd"] | None, typer.Option(help="By default like the input.")
]

Threshold = Annotated[
    str | None,
    _setting(
        "threshold",
        "The level at which to cut a grey image. With --ridges, a certainty from 0 to 1.",
        "Mask",
        metavar="LEVEL|auto",
    ),
]
Invert = Annotated[bool | None, typer.Option(help="The curves are dark.", rich_help_panel="Mask")]
MaskClass = Annotated[
    str | None,
    _setting(
        "mask_class",
        "The curves' channel, from 0, their label, or a segment's name.",
        "Mask",
        (),
        "all",
        "--class",
    ),
]
Specks = Annotated[int | None, _setting("specks", "Remove pieces of at most this many pixels.", "Mask")]
Ridges = Annotated[
    bool | None,
    typer.Option(help="Find the lines of a raw micrograph by their shape.", rich_help_panel="Mask"),
]
Axes = Annotated[
    str | None, _setting("axes", "zyx for a volume, tyx for separate planes.", "Mask", unset="from the file")
]
Spacing = Annotated[
    str | None, _setting("spacing", "A pixel's size.", "Mask", unset="from the file", metavar="[Z] Y X")
]

Structure = Annotated[str | None, _setting("structure", "What the curves are.", "Gaps", STRUCTURES)]
MaxGap = Annotated[float | None, _setting("max_gap", "The longest gap to close, in pixels.", "Gaps")]
MinConfidence = Annotated[float | None, _setting("min_confidence", "Leave out less likely bridges.", "Gaps")]
Labels = Annotated[str | None, _setting("labels", "What to do where labels differ.", "Gaps", LABEL_MODES)]
