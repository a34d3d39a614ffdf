"""From the paths on a command line to the files that they mean."""

import glob
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from ..io.formats import IMAGE_SUFFIXES, is_zarr

SUMMARY_ENDING, OVERLAY_ENDING = "_summary.csv", "_overlay.png"  # never inputs, unless named


def stem_of(path: Path) -> str:
    """A file's name without its extension, which may be a double one such as .ome.tif."""
    return path.stem[:-4] if path.stem.lower().endswith(".ome") else path.stem


def find_inputs(arguments: Sequence[str], others: Collection[str] = ()) -> list[Path]:
    """The files that these names, folders and patterns stand for, each once.

    A folder stands for its images or, if it has none, for its files with the `others` suffixes.
    """
    found: dict[Path, Path] = {}
    for argument in arguments:
        path = Path(argument).expanduser()
        if path.is_dir() and not is_zarr(path) and path.suffix != ".zarr":
            files = _usable(list(path.iterdir()), IMAGE_SUFFIXES) or _usable(list(path.iterdir()), others)
        elif path.exists() or not set("*?[") & set(argument):
            files = [path]  # If it is missing, that is reported with the other bad files.
        else:
            files = _usable(list(map(Path, glob.glob(str(path), recursive=True))), [*IMAGE_SUFFIXES, *others])
        if not files:
            raise ValueError(f"{argument} has no {', '.join([*IMAGE_SUFFIXES, *others])} files.")
        for file in files:
            found.setdefault(file.resolve(), file)
    if not any(map(Path.exists, found)):
        raise ValueError(f"There is no such file or folder: {', '.join(arguments)}")
    return list(found.values())


def _usable(paths: list[Path], suffixes: Collection[str]) -> list[Path]:
    return sorted(
        path
        for path in paths
        if path.suffix.lower() in suffixes
        and not path.name.startswith(".")
        and not path.name.endswith((SUMMARY_ENDING, OVERLAY_ENDING))
    )


class Companions:
    """Files that go with the inputs: one for all, or those of the same names in a folder."""

    def __init__(self, place: Path, suffixes: Collection[str], ending: str = "") -> None:
        self._place, self._suffixes, self._ending = place, suffixes, ending
        self._by_stem = cache(self._list)

    def matching(self, relative: Path) -> list[Path]:
        """The companions of the input at this path below the inputs' common folder."""
        if not self._place.is_dir() or is_zarr(self._place):
            return [self._place]
        matches = self._by_stem(self._place / relative.parent).get(stem_of(relative), [])
        return [match for match in matches if match.name == relative.name] or matches

    def _list(self, folder: Path) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for file in _usable(list(folder.glob("*")), self._suffixes):
            files.setdefault(stem_of(file).removesuffix(self._ending), []).append(file)
        return files
