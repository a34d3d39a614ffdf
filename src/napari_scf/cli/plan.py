"""Which files a batch will write, and whether it may."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from ..io.formats import IMAGE_SUFFIXES, stem_of, suffix_of


@dataclass(frozen=True)
class Job:
    """One input, the files that go with it, and its outputs by role."""

    source: Path
    companions: dict[str, list[Path]]  # by option, all the files that match
    outputs: dict[str, Path]

    @property
    def inputs(self) -> list[Path]:
        return [self.source, *(path for paths in self.companions.values() for path in paths)]

    @property
    def result(self) -> Path:
        """The main output."""
        return next(iter(self.outputs.values()))

    def companion(self, option: str) -> Path:
        """The file that an option gives for this input."""
        if (count := len(self.companions[option])) != 1:
            raise ValueError(
                f"The folder of --{option} must have one file of the same name, and has {count}."
            )
        return self.companions[option][0]


def names_a_file(out: Path) -> bool:
    """Whether ``--out`` is the main output of a single input, as opposed to a folder."""
    return suffix_of(out) in (*IMAGE_SUFFIXES, ".csv")


def plan(
    sources: Sequence[Path],
    out: Path,
    endings: Callable[[Path], Mapping[str, str]],
    companions: Callable[[Path, Path], dict[str, list[Path]]],
) -> list[Job]:
    """A job for each source. The folders below the sources' common one are repeated in `out`."""
    if names_a_file(out) and len(sources) > 1:
        raise ValueError(f"--out names one file, but there are {len(sources)} inputs. Give a folder.")
    absolute = [Path(os.path.abspath(source)) for source in sources]
    below = below_common_folder([source for source in absolute if source.exists()])
    relatives = [Path(below.get(source, source.name)) for source in absolute]
    uses = Counter(_folded(relative.parent / stem_of(relative)) for relative in relatives)
    jobs = []
    for source, relative in zip(sources, relatives, strict=True):
        base = relative.parent / stem_of(relative)
        if uses[_folded(base)] > 1:  # as with a.png beside a.tif
            base = relative.with_name(relative.name.replace(".", "_"))
        base = out.with_name(stem_of(out)) if names_a_file(out) else out / base
        outputs = {role: base.with_name(base.name + ending) for role, ending in endings(source).items()}
        if names_a_file(out):
            outputs[next(iter(outputs))] = out
        jobs.append(Job(source, companions(source, relative), outputs))
    return jobs


def below_common_folder(files: Sequence[PurePath]) -> dict[PurePath, PurePath]:
    """Each absolute path, from the deepest folder that holds all. Drives have none, and count as folders."""
    parts = {file: (re.sub(r"\W+", "_", file.drive).strip("_"), *file.parts[1:]) for file in files}
    folders = [[type(file)(name) for name in names[:-1]] for file, names in parts.items()]
    depth = len(os.path.commonprefix(folders))  # type: ignore[arg-type]
    return {file: PurePath(*names[depth:]) for file, names in parts.items()}


def _folded(path: Path) -> str:
    return str(path).casefold()  # Windows and macOS ignore letter case.


def check_apart(inputs: Iterable[Path], outputs: Collection[Path]) -> None:
    """Refuse outputs that would replace an input, change one, or replace each other."""
    read = {path.resolve(): path for path in inputs}
    above = {parent: path for real, path in read.items() for parent in real.parents}
    identities = {_identity(path): path for path in read.values() if path.exists()}
    written: set[str] = set()
    for output in outputs:
        real = output.resolve()
        clashes = [above.get(real), *map(read.get, [real, *real.parents])]
        clashes += [identities.get(_identity(output))] if output.exists() else []
        if clash := next(filter(None, clashes), None):
            raise ValueError(f"Writing {output} would change the input {clash}. Choose another --out.")
        if _folded(real) in written:
            raise ValueError(f"Two results would both be {output}. Rename one of their inputs.")
        written.add(_folded(real))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
