"""From the paths on a command line to the files that they mean."""

import glob
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from .. import io
from ..io.formats import IMAGE_SUFFIXES, image_format, is_zarr, stem_of, usable
from . import terminal

SUMMARY_ENDING, OVERLAY_ENDING = "_summary.csv", "_overlay.png"  # never inputs, unless named
_MOST_NAMED = 20  # of the skipped files of one folder


def find_inputs(
    arguments: Sequence[str], kinds: Sequence[Collection[str]], volumes: bool = False
) -> list[Path]:
    """The files that these names, folders and patterns stand for, each once.

    A folder stands for its files with the first of these `kinds` of suffixes that it has. If the inputs
    are said to be `volumes`, a folder of single planes is one input.
    """
    found: dict[Path, Path] = {}
    suffixes = [suffix for kind in kinds for suffix in kind]
    for argument in arguments:
        path = Path(argument).expanduser()
        if path.is_dir() and not is_zarr(path) and path.suffix != ".zarr":
            files = next(filter(None, (_usable(path.iterdir(), kind) for kind in kinds)), [])
            if files and IMAGE_SUFFIXES in kinds:
                _name_skipped(path, files)
        elif path.exists() or not set("*?[") & set(argument):
            files = [path]  # If it is missing, that is reported with the other bad files.
        else:
            files = _usable(map(Path, glob.glob(str(path), recursive=True)), suffixes)
        if not files:
            raise ValueError(f"{argument} has no {', '.join(suffixes)} files.")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not any(map(Path.exists, found)):
        raise ValueError(f"There is no such file or folder: {', '.join(arguments)}")
    return _as_volumes(found.values()) if volumes else list(found.values())


def _usable(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return [one for one in usable(paths, suffixes) if not one.name.endswith((SUMMARY_ENDING, OVERLAY_ENDING))]


def _name_skipped(folder: Path, taken: Collection[Path]) -> None:
    others = sorted(set(folder.iterdir()) - set(taken))
    if names := [path.name + "/" * path.is_dir() for path in others if not path.name.startswith(".")]:
        more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        terminal.say(f"Not read from {folder}: {', '.join(names[:_MOST_NAMED])}{more}.", "yellow")


def _as_volumes(files: Iterable[Path]) -> list[Path]:
    """The files, with their folder in place of those that are its slices."""
    folders: dict[Path, list[Path]] = {}
    for file in files:
        folders.setdefault(file.parent, []).append(file)
    for folder, inside in folders.items():
        if len(inside) > 1 and _is_plane(inside[0]) and _is_plane(inside[-1]):
            if set(inside) != set(_usable(folder.iterdir(), IMAGE_SUFFIXES)):
                raise ValueError(
                    f"{inside[0]} is one plane. To read slices as a volume, keep them in a folder of their "
                    "own, and give that. To take each alone, leave z out of --axes."
                )
            folders[folder] = [folder]
    return [file for inside in folders.values() for file in inside]


def _is_plane(file: Path) -> bool:
    try:
        return io.open_image(file).letters in ("yx", "cyx")
    except (ValueError, OSError):  # It is reported when its turn comes.
        return False


def companions_of(relative: Path, place: Path, suffixes: Collection[str], ending: str = "") -> list[Path]:
    """The files that go with an input: `place` itself or, if that is a folder, those of the input's name."""
    if not place.is_dir() or is_zarr(place):
        return [place]
    folder = place / relative.parent
    changed = folder.exists() and folder.stat().st_mtime_ns
    matches = _by_stem(folder.absolute(), tuple(suffixes), ending, changed).get(stem_of(relative), [])
    if not (matches or image_format(relative)) and suffixes is IMAGE_SUFFIXES:  # for a folder of slices
        return [place / relative if (place / relative).is_dir() else place]
    return [match for match in matches if match.name == relative.name] or matches


def first_companions(names: Iterable[Path], place: Path, suffixes: Collection[str]) -> list[Path]:
    """The same for an input that may go by several names: those of the first name that has any."""
    return next(filter(None, (companions_of(name, place, suffixes) for name in names)), [])


@lru_cache(maxsize=8)
def _by_stem(folder: Path, suffixes: Collection[str], ending: str, changed: int) -> dict[str, list[Path]]:
    """A folder is listed once for all inputs, and again only if it has `changed`."""
    files: dict[str, list[Path]] = {}
    for file in _usable(folder.glob("*"), suffixes):
        files.setdefault(stem_of(file).removesuffix(ending), []).append(file)
    return files
