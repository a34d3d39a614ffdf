"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

import re
from dataclasses import fields
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import io
from ..io.settings import Settings
from . import options as opt
from . import terminal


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
        typer.echo(f"napari-scf {installed_version('napari-scf')}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def _chosen(file: Path | None, context: typer.Context) -> tuple[Settings | None, dict[str, Any]]:
    """The settings in a file, and those that the command's options change."""
    names = [setting.name for setting in fields(Settings)]
    changes = {name: value for name in names if (value := context.params.get(name)) not in (None, ())}
    with terminal.refusing():
        Settings(**changes)
        if file is not None and file.suffix.lower() == ".scf":
            return io.load(file, fields=False).settings, changes
        return Settings.read(file) if file else None, changes


@app.command(epilog=_examples("gui", "gui cells.tif work.scf"))
def gui(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images and .scf files.", exists=True)] = None,
) -> None:
    """Open napari with the plugin's dock."""
    from ..plugin.common.app import launch

    with terminal.refusing():
        launch(paths or [])


@app.command(
    "close-gaps",
    epilog=_examples(
        "close-gaps mask.png -o closed.png",
        "close-gaps masks --images photos -o closed --overlay",
        'close-gaps "day*/*.tif" -s settings.json -o closed --resume',
        "close-gaps slide.ome.zarr -o closed.ome.zarr",
    ),
)
def close_gaps(
    context: typer.Context,
    inputs: opt.Inputs,
    out: opt.Out,
    settings: opt.SettingsFile = None,
    images: opt.Images = None,
    threshold: opt.Threshold = None,
    invert: opt.Invert = None,
    format: opt.MaskFormat = None,
    rois: opt.Rois = False,
    max_gap: opt.MaxGap = None,
    min_confidence: opt.MinConfidence = None,
    labels: opt.Labels = None,
    spacing: opt.Spacing = None,
    overlay: opt.Overlay = False,
    resume: opt.Resume = False,
    overwrite: opt.Overwrite = False,
    scheduler: opt.Scheduler = None,
    threads: opt.Threads = None,
) -> None:
    """Bridge the gaps in masks of curves.

    Writes NAME_closed and NAME_bridges.csv. A stack is closed plane by plane: gaps across planes stay open.
    """
    from .batch import Batch
    from .close_gaps import CloseGaps

    step = CloseGaps(
        *_chosen(settings, context), overlay, images, threshold, invert, rois, format, bool(scheduler)
    )
    Batch(inputs, out, resume, overwrite, scheduler, threads).run(step)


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
    from .batch import Batch
    from .detect import Detect

    Batch(inputs, out, resume, overwrite).run(Detect(*_chosen(settings, context), overlay))


@app.command(
    epilog=_examples(
        "solve kanizsa.png --kind inducers -o fields --overlay",
        "solve ends.csv --shape 512,512 --tau 40 -o fields.ome.tif",
        "solve images --keypoints ends -s settings.json -o fields",
        "solve work.scf --volumes -o fields.ome.zarr",
    )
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
    """Compute completion fields for images, keypoint files or .scf files.

    Writes NAME_fields, whose channels are source, sink and completion. A stack is solved plane by plane.
    """
    from .batch import Batch
    from .solve import Solve

    if shape is not None and not re.fullmatch(r"\s*\d+(\s*[,x×]\s*\d+)+\s*", shape):
        raise typer.BadParameter("give whole numbers, as in 512,512", param_hint="--shape")
    sizes = tuple(map(int, re.findall(r"\d+", shape))) if shape else None
    extras: Any = keypoints, barrier, sizes, pixel_size, volumes, tile, format, bool(scheduler), threads
    step = Solve(*_chosen(settings, context), overlay, *extras)
    Batch(inputs, out, resume, overwrite, scheduler, threads).run(step)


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
