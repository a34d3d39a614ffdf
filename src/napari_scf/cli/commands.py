"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

import re
from collections.abc import Callable
from dataclasses import fields
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from .. import io
from ..core import checks
from ..io.formats import suffix_of
from ..io.settings import Settings
from . import options, terminal
from .exports import EXPORTS

if TYPE_CHECKING:
    from .step import Step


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
            if joined[-2:-1] in (["--spacing"], ["--pixel-size"]) and re.fullmatch(options.NUMBER, word):
                joined[-1] += f",{word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def _batch(parameters: list[Parameter], *examples: str) -> Callable[[Any], Any]:
    """Make a command of a function that takes these options, and those of every batch, as keywords."""

    def register(function: Any) -> Any:
        function.__signature__ = Signature([*options.EVERY_BATCH, *parameters])
        return app.command(cls=_Command, epilog=_examples(*examples))(function)

    return register


def _run(kind: type["Step"], given: dict[str, Any]) -> None:
    from .batch import Batch

    changes = {one.name: given[one.name] for one in fields(Settings) if given.get(one.name) is not None}
    with terminal.refusing():
        Settings(**changes)
        saved = None
        if (file := given.get("settings")) is not None:
            saved = io.load(file, fields=False).settings if suffix_of(file) == ".scf" else Settings.read(file)
        names = filter(str.strip, (given.get("export") or "").split(","))
        given["export"] = [checks.choice("--export", name, EXPORTS) for name in names]
        given |= {"given": saved, "changes": changes, "on_cluster": bool(given.get("scheduler"))}
        step = kind(**{one.name: given[one.name] for one in fields(kind) if one.name in given})
    Batch(given["inputs"], given["out"], given["resume"], given["overwrite"], given.get("scheduler")).run(
        step
    )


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


@_batch(
    options.CLOSE_GAPS,
    "close-gaps mask.png -o closed.png",
    "close-gaps masks --images photos -o closed --overlay",
    'close-gaps "day*/*.tif" -s settings.json -o closed --resume',
    "close-gaps chances --specks 10 -o closed --export branches --review",
    "close-gaps neuron.tif --axes zyx --spacing 2 0.5 0.5 --structure tree --export swc -o closed",
    "close-gaps slide.ome.zarr -o closed.ome.zarr",
)
def close_gaps(**given: Any) -> None:
    """Bridge the gaps in masks, drawings or probability maps of curves, in 2D or 3D.

    Writes NAME_closed, NAME_bridges.csv, and a summary of each mask's numbers before and after.
    """
    from .close_gaps import CloseGaps

    _run(CloseGaps, given)


@_batch(options.APPLY, "apply closed -o final", "apply cells.scf -o final --export regions,rejected")
def apply(**given: Any) -> None:
    """Draw the bridges of reviewed .scf files into their masks.

    Writes what close-gaps writes. Where there is no verdict, the confidence decides.
    """
    from .apply import Apply

    _run(Apply, given)


@_batch(
    options.COMPARE,
    "compare closed.png --truth traced.png -o score.csv",
    "compare closed --truth traced --within fields_of_view -o scores",
)
def compare(**given: Any) -> None:
    """Score masks against the truth: centre lines found and invented, and each number beside the true one.

    Writes NAME_comparison.csv, and a summary. NAME_closed is compared with the truth of NAME.
    """
    from .compare import Compare

    _run(Compare, given)


@_batch(options.DETECT, "detect photo.png -o ends.csv", "detect images --kind ridges -o ends --overlay")
def detect(**given: Any) -> None:
    """Find where the contours in images stop, and write NAME_keypoints.csv."""
    from .detect import Detect

    _run(Detect, given)


@_batch(
    options.SOLVE,
    "solve kanizsa.png --kind inducers -o fields --overlay",
    "solve ends.csv --shape 512,512 --tau 40 -o fields.ome.tif",
    "solve images --keypoints ends -s settings.json -o fields",
    "solve work.scf --volumes -o fields.ome.zarr",
)
def solve(**given: Any) -> None:
    """Complete the contours of images, or compute the fields of keypoint files or .scf files.

    Writes NAME_fields, whose channels are source, sink and completion. A stack is solved plane by plane.
    """
    from .solve import Solve

    _run(Solve, given)


@app.command(epilog=_examples("reproduce figures"))
def reproduce(
    out: Annotated[Path, typer.Argument(help="The folder to write to.")] = Path("figures"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing results.")] = False,
) -> None:
    """Remake the figures and tables of the papers."""
    from ..reproduce import reproduce as remake

    with terminal.refusing():
        if out.exists() and any(out.iterdir()) and not overwrite:
            raise ValueError(f"{out} is not empty. Add --overwrite, or choose another folder.")
        with terminal.progress_bars() as shown, terminal.bar(shown, "Figures") as progress:
            index, *others = remake(out, progress)
    terminal.say(f"Wrote {len(others)} figures and tables. See {index}")
