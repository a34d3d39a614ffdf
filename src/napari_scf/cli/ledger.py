"""Which files a batch has written, and from what. Any other file, or a changed one, is the user's."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LONGEST_HASHED = 10**8  # bytes; a larger file is known by its size and time alone


def stamp(paths: Iterable[Path]) -> str:
    """A short text that changes when any of these files does, or any file in these folders."""
    digest = hashlib.blake2b(digest_size=8)
    for path in paths:
        for file in sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path])):
            status = file.stat()
            digest.update(ascii((file.relative_to(path), status.st_size, status.st_mtime_ns)).encode())
            if file == path and status.st_size < _LONGEST_HASHED:
                with suppress(OSError):  # It is reported when its turn comes.
                    digest.update(file.read_bytes())
    return f"x{digest.hexdigest()}"  # With the x, no spreadsheet takes it for a number.


class Ledger:
    """A hidden file beside a summary. Each output is noted before it takes its place, in case of a kill.

    A `recipe` stands for the inputs and the options. A `result` is the main output of the same input.
    """

    def __init__(self, summary: Path) -> None:
        self._path, self._folder = summary.with_name(f".{summary.stem}.jsonl"), summary.parent
        self._stamps: dict[str, set[str]] = defaultdict(set)
        self._recipes: dict[str, dict[str, str]] = defaultdict(dict)  # by result and by output, the latest
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError):  # A power cut may leave half a line.
                self._note(*json.loads(line))

    def record(self, result: Path, recipe: str, output: Path, draft: Path) -> None:
        """Note that this draft is about to become the output."""
        entry = self._name(result), recipe, self._name(output), stamp([draft])
        with self._path.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(entry)}")
        self._note(*entry)

    def is_untouched(self, output: Path) -> bool:
        """Whether a file is as a batch wrote it."""
        return stamp([output]) in self._stamps[self._name(output)]

    def has_made(self, result: Path, recipe: str, outputs: Iterable[Path]) -> bool:
        """Whether all these were last made by this recipe. True also if the result has no entry."""
        made = self._recipes[self._name(result)]
        return not made or all(made.get(self._name(output)) == recipe for output in outputs)

    def outdated(self, result: Path, recipe: str) -> list[Path]:
        """The files beside a result that were made by another recipe."""
        made = self._recipes[self._name(result)]
        paths = (result.with_name(Path(name).name) for name in made if made[name] != recipe)
        return list(filter(Path.exists, paths))

    def _name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._folder)).as_posix()

    def _note(self, result: str, recipe: str, output: str, written: str) -> None:
        self._stamps[output].add(written)
        self._recipes[result][output] = recipe
