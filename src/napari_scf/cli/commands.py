"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

import re
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from .. import io
from ..core import checks
from ..io.formats import suffix_of
from ..io.settings import Settings
from . import options as opt
from . import terminal
from .exports import EXPORTS

if TYPE_CHECKING:
    from .step import Step

_FILES = "images", "keypoints", "barrier", "within", "truth"  # the options that name further inputs
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"napari-scf {line}" for line in lines)])


app = typer.Typer(
    help="Stochastic completion fields: illusory contours, and gap closing that needs no training.\n\n"
    "Exit codes: 0 all done, 1 some files failed, 2 nothing could be started, 130 interrupted.",
    epilog=_examples(
        "gui cells.tif", "close-gaps masks -o closed", "solve kanizsa.png --kind inducers -o fields"
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"napari-scf {version('napari-scf')}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


class _Command(TyperCommand):
    """A command whose sizes may be typed as "2 1 1" or as "2,1,1"."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for word in args:
            if joined[-2:-1] in (["--spacing"], ["--pixel-size"]) and re.fullmatch(_NUMBER, word):
                joined[-1] += f",{word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def _sizes(option: str, text: str | None, example: str, number: str = _NUMBER) -> Any:
    if text is not None and not re.fullmatch(rf"\s*{number}(\s*[,x× ]\s*{number})*\s*", text):
        raise typer.BadParameter(f"give numbers, as in {example}", param_hint=option)
    sizes = tuple(map(float, re.findall(number, text or "")))
    return sizes[0] if len(sizes) == 1 else sizes or None


def _run(kind: type["Step"], context: typer.Context, **parsed: Any) -> None:
    """Run a batch. Each option goes to the setting, or else to the step's field, of its name."""
    from .batch import Batch

    given = context.params | parsed
    changes = {one.name: given[one.name] for one in fields(Settings) if given.get(one.name) is not None}
    with terminal.refusing():
        Settings(**changes)
        saved = None
        if (file := given.get("settings")) is not None:
            saved = io.load(file, fields=False).settings if suffix_of(file) == ".scf" else Settings.read(file)
        names = [name.strip() for name in given.get("export", "").split(",") if name.strip()]
        given["export"] = [checks.choice("--export", name, EXPORTS) for name in names]
        given |= {"given": saved, "changes": changes, "on_cluster": bool(given.get("scheduler"))}
        given |= {name: Path(given[name]) for name in _FILES if given.get(name)}
        step = kind(**{one.name: given[one.name] for one in fields(kind) if one.name in given})
    Batch(
        given["inputs"], Path(given["out"]), given["resume"], given["overwrite"], given.get("scheduler")
    ).run(step)


@app.command(epilog=_examples("gui", "gui cells.tif work.scf"))
def gui(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Images, .scf files, or a folder to review.", exists=True)
    ] = None,
) -> None:
    """Open napari with the plugin's dock."""
    from ..plugin.common.app import launch

    with terminal.refusing():
        launch(paths or [])


@app.command(
    "close-gaps",
    cls=_Command,
    epilog=_examples(
        "close-gaps mask.png -o closed.png",
        "close-gaps masks --images photos -o closed --overlay",
        'close-gaps "day*/*.tif" -s settings.json -o closed --resume',
        "close-gaps chances --specks 10 -o closed --export branches --review",
        "close-gaps neuron.tif --axes zyx --spacing 2 0.5 0.5 --structure tree --export swc -o closed",
        "close-gaps slide.ome.zarr -o closed.ome.zarr",
    ),
)
def close_gaps(
    context: typer.Context,
    inputs: opt.Inputs,
    out: opt.Out,
    settings: opt.SettingsFile = None,
    images: opt.Images = None,
    steered: opt.Steered = None,
    format: opt.MaskFormat = None,
    threshold: opt.Threshold = None,
    invert: opt.Invert = None,
    mask_class: opt.MaskClass = None,
    specks: opt.Specks = None,
    ridges: opt.Ridges = None,
    axes: opt.Axes = None,
    spacing: opt.Spacing = None,
    structure: opt.Structure = None,
    max_gap: opt.MaxGap = None,
    min_confidence: opt.MinConfidence = None,
    labels: opt.Labels = None,
    overlay: opt.Overlay = False,
    rois: opt.Rois = False,
    export: opt.Export = "",
    within: opt.Within = None,
    review: opt.Review = False,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
    scheduler: opt.Scheduler = None,
    threads: opt.Threads = None,
) -> None:
    """Bridge the gaps in masks, drawings or probability maps of curves, in 2D or 3D.

    Writes NAME_closed, NAME_bridges.csv, and a summary of each mask's numbers before and after.
    """
    from .close_gaps import CloseGaps

    _run(CloseGaps, context, spacing=_sizes("--spacing", spacing, "2 0.5 0.5"))


@app.command(epilog=_examples("apply closed -o final", "apply cells.scf -o final --export regions,rejected"))
def apply(
    context: typer.Context,
    inputs: opt.Inputs,
    out: opt.Out,
    format: opt.MaskFormat = None,
    min_confidence: opt.MinConfidence = None,
    labels: opt.Labels = None,
    overlay: opt.Overlay = False,
    rois: opt.Rois = False,
    export: opt.Export = "",
    within: opt.Within = None,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
) -> None:
    """Draw the bridges of reviewed .scf files into their masks.

    Writes what close-gaps writes. Where there is no verdict, the confidence decides.
    """
    from .apply import Apply

    _run(Apply, context)


@app.command(
    cls=_Command,
    epilog=_examples(
        "compare closed.png --truth traced.png -o score.csv",
        "compare closed --truth traced --within fields_of_view -o scores",
    ),
)
def compare(
    context: typer.Context,
    inputs: opt.Inputs,
    truth: opt.Truth,
    out: opt.Out,
    within: opt.Within = None,
    tolerance: opt.Tolerance = None,
    threshold: opt.Threshold = None,
    invert: opt.Invert = None,
    mask_class: opt.MaskClass = None,
    axes: opt.Axes = None,
    spacing: opt.Spacing = None,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
    threads: opt.Threads = None,
) -> None:
    """Score masks against the truth: centre lines found and invented, and each number beside the true one.

    Writes NAME_comparison.csv, and a summary. NAME_closed is compared with the truth of NAME.
    """
    from .compare import Compare

    _run(Compare, context, spacing=_sizes("--spacing", spacing, "2 0.5 0.5"), overlay=False)


@app.command(
    epilog=_examples("detect photo.png -o ends.csv", "detect images --kind ridges -o ends --overlay")
)
def detect(
    context: typer.Context,
    inputs: opt.Inputs,
    out: opt.Out,
    settings: opt.SettingsFile = None,
    kind: opt.Kind = None,
    scale: opt.Scale = None,
    polarity: opt.Polarity = None,
    overlay: opt.Overlay = False,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
) -> None:
    """Find where the contours in images stop.

    Writes NAME_keypoints.csv.
    """
    from .detect import Detect

    _run(Detect, context)


@app.command(
    cls=_Command,
    epilog=_examples(
        "solve kanizsa.png --kind inducers -o fields --overlay",
        "solve ends.csv --shape 512,512 --tau 40 -o fields.ome.tif",
        "solve images --keypoints ends -s settings.json -o fields",
        "solve work.scf --volumes -o fields.ome.zarr",
    ),
)
def solve(
    context: typer.Context,
    inputs: opt.Inputs,
    out: opt.Out,
    settings: opt.SettingsFile = None,
    shape: opt.Shape = None,
    format: opt.FieldFormat = None,
    keypoints: opt.KeypointFiles = None,
    pixel_size: opt.PixelSize = None,
    kind: opt.Kind = None,
    scale: opt.Scale = None,
    polarity: opt.Polarity = None,
    method: opt.Method = None,
    variant: opt.Variant = None,
    sigma2: opt.Sigma2 = None,
    tau: opt.Tau = None,
    orientations: opt.Orientations = None,
    position_sd: opt.PositionSd = None,
    angle_sd: opt.AngleSd = None,
    corners: opt.Corners = None,
    guided: opt.Guided = None,
    barrier: opt.Barrier = None,
    volumes: opt.Volumes = False,
    overlay: opt.Overlay = False,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
    tile: opt.Tile = None,
    scheduler: opt.Scheduler = None,
    threads: opt.Threads = None,
) -> None:
    """Complete the contours of images, or compute the fields of keypoint files or .scf files.

    Writes NAME_fields, whose channels are source, sink and completion. A stack is solved plane by plane.
    """
    from .solve import Solve

    sizes = _sizes("--shape", shape, "512,512", r"\d+")
    if isinstance(sizes, float):
        raise typer.BadParameter("give rows and columns, as in 512,512", param_hint="--shape")
    pixel = _sizes("--pixel-size", pixel_size, "0.5 0.25")
    _run(Solve, context, shape=sizes and tuple(map(int, sizes)), pixel_size=pixel)


@app.command(epilog=_examples("reproduce figures"))
def reproduce(
    out: Annotated[Path, typer.Argument(help="The folder to write to.")] = Path("figures"),
    overwrite: opt.Overwrite = False,
) -> None:
    """Remake the figures and tables of the papers."""
    from ..reproduce import reproduce as remake

    with terminal.refusing():
        if out.exists() and any(out.iterdir()) and not overwrite:
            raise ValueError(f"{out} is not empty. Add --overwrite, or choose another folder.")
        with terminal.progress_bars() as shown, terminal.bar(shown, "Figures") as progress:
            index, *others = remake(out, progress)
    terminal.say(f"Wrote {len(others)} figures and tables. See {index}")
