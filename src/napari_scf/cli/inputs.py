"""From the paths on a command line to the files that they mean."""

import glob
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from ..io.formats import is_zarr, suffix_of

SUMMARY_ENDING, OVERLAY_ENDING = "_summary.csv", "_overlay.png"  # never inputs, unless named


def stem_of(path: Path) -> str:
    """A file's name without its extension, which may be a double one such as .ome.tif."""
    stem = path.name[: len(path.name) - len(suffix_of(path))]
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def find_inputs(arguments: Sequence[str], kinds: Sequence[Collection[str]]) -> list[Path]:
    """The files that these names, folders and patterns stand for, each once.

    A folder stands for its files with the first of these `kinds` of suffixes that it has.
    """
    found: dict[Path, Path] = {}
    suffixes = [suffix for kind in kinds for suffix in kind]
    for argument in arguments:
        path = Path(argument).expanduser()
        if path.is_dir() and not is_zarr(path) and path.suffix != ".zarr":
            files = next(filter(None, (_usable(path.iterdir(), kind) for kind in kinds)), [])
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
    return list(found.values())


def _usable(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return sorted(
        path
        for path in paths
        if suffix_of(path) in suffixes
        and not path.name.startswith(".")
        and not path.name.endswith((SUMMARY_ENDING, OVERLAY_ENDING))
    )


def companions_of(relative: Path, place: Path, suffixes: Collection[str], ending: str = "") -> list[Path]:
    """The files that go with an input: `place` itself or, if that is a folder, those of the input's name."""
    if not place.is_dir() or is_zarr(place):
        return [place]
    folder = place / relative.parent
    listed = _by_stem(
        folder.absolute(), tuple(suffixes), ending, folder.exists() and folder.stat().st_mtime_ns
    )
    matches = listed.get(stem_of(relative), [])
    return [match for match in matches if match.name == relative.name] or matches


@lru_cache(maxsize=8)
def _by_stem(folder: Path, suffixes: Collection[str], ending: str, changed: int) -> dict[str, list[Path]]:
    """A folder is listed once for all inputs, and again only if it has `changed`."""
    files: dict[str, list[Path]] = {}
    for file in _usable(folder.glob("*"), suffixes):
        files.setdefault(stem_of(file).removesuffix(ending), []).append(file)
    return files
