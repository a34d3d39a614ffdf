"""File dialogs that start beside the input, or else in the folders napari remembers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from napari.utils import history
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from ...io.formats import is_zarr, stem_of
from ...io.images import result_extension

Kinds = Mapping[str, Sequence[str]]  # the suffixes of each kind of file, by its title

PROJECT_FILES = {"napari-scf": (".scf",)}


def path_to_open(parent: QWidget, title: str, kinds: Kinds) -> tuple[Path, int] | None:
    """The file that the user picks, and the index of the kind that was showing."""
    filters, folder = _filters(kinds), history.get_open_history()[0]
    name, shown = QFileDialog.getOpenFileName(parent, title, folder, ";;".join(filters))
    if not name:
        return None
    history.update_open_history(name)
    return Path(name), filters.index(shown) if shown in filters else 0


def folder_to_open(parent: QWidget, title: str) -> Path | None:
    """The folder that the user picks."""
    name = QFileDialog.getExistingDirectory(parent, title, history.get_open_history()[0])
    return Path(name) if name else None


def path_to_save(
    parent: QWidget | None, title: str, stem: str, kinds: Kinds, source: Path | None = None
) -> Path | None:
    """Where the user wants a file of the one kind given. Its suffix is added if it was left out.

    What is offered lies beside the `source` that it is from, with that one's name and, if it can, format.
    """
    [suffixes] = kinds.values()
    folder, suffix = Path(history.get_save_history()[0]), suffixes[0]
    if source is not None:
        folder = next(above for above in source.parents if not any(map(is_zarr, [above, *above.parents])))
        stem, own = f"{stem_of(source)}_{stem}", result_extension(source)
        suffix = own if own.endswith(tuple(suffixes)) and not suffix.startswith(".ome") else suffix
    suggested = folder / (stem + suffix)
    name, _ = QFileDialog.getSaveFileName(parent, title, str(suggested), _filters(kinds)[0])
    if not name:
        return None
    path = Path(name)
    if not name.lower().endswith(tuple(suffixes)):
        path = Path(name + suffix)  # The dialog has only asked about the name as it was typed.
        yes = QMessageBox.StandardButton.Yes
        if path.exists() and QMessageBox.question(parent, title, "That file exists. Replace it?") != yes:
            return None
    history.update_save_history(str(path))
    return path


def _filters(kinds: Kinds) -> list[str]:
    return [f"{title} ({' '.join(f'*{suffix}' for suffix in suffixes)})" for title, suffixes in kinds.items()]
