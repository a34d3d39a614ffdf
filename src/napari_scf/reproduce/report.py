"""Write every figure and table into a folder, with a page that shows them."""

import csv
from itertools import chain
from pathlib import Path

from matplotlib.figure import Figure

from ..core.tasks import Progress, ignore_progress
from . import hu, williams
from .exhibit import Exhibit

DOTS_PER_INCH = 100


def reproduce(out: str | Path, progress: Progress = ignore_progress) -> list[Path]:
    """Compute the figures and tables of Williams et al. (1999) and Hu (2003).

    Parameters
    ----------
    out : path
        The folder for the PNG figures, the CSV tables and ``index.md``, which shows them all.
    progress : callable, optional
        Called with the share done. It can cancel by raising an exception.

    Returns
    -------
    list of Path
        The files written, ``index.md`` first.
    """
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    paths, page = [folder / "index.md"], ["# Williams et al. (1999) and Hu (2003), computed again"]
    progress(0)
    for done, exhibit in enumerate(chain(williams.exhibits(), hu.exhibits()), 1):
        path, shown = _write(exhibit, folder)
        paths.append(path)
        page += [f"## {exhibit.name.replace('-', ' ').capitalize()}", exhibit.caption, shown]
        progress(done / (williams.COUNT + hu.COUNT))
    paths[0].write_text("\n\n".join(page) + "\n", encoding="utf-8")
    return paths


def _write(exhibit: Exhibit, folder: Path) -> tuple[Path, str]:
    """The exhibit's file, and the Markdown that shows it."""
    if isinstance(exhibit.content, Figure):
        path = folder / f"{exhibit.name}.png"
        exhibit.content.savefig(path, dpi=DOTS_PER_INCH)
        return path, f"![{exhibit.name}]({path.name})"
    path = folder / f"{exhibit.name}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(exhibit.content)
    header, *rows = exhibit.content
    return path, "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
