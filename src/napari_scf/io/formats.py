"""Which format a path is in."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ..core.disk import PathLike

IMAGE_SUFFIXES = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".zarr": "zarr",
    ".nii": "nifti",
    ".nii.gz": "nifti",
    ".nrrd": "nrrd",
}
EXTENSIONS = {"png": ".png", "tiff": ".ome.tif", "zarr": ".ome.zarr", "nifti": ".nii.gz", "nrrd": ".nrrd"}
KEYPOINT_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".roi", ".zip", ".scf")  # Fiji's .xls is text.


def suffix_of(path: PathLike) -> str:
    """A file's extension in lower case, with any before a .gz."""
    path = Path(path)
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def stem_of(path: Path) -> str:
    """A file's name without its extension, which may be a double one such as .ome.tif or .seg.nrrd."""
    if suffix_of(path) not in (*IMAGE_SUFFIXES, *KEYPOINT_SUFFIXES):  # A folder's name may have a dot.
        return path.name
    stem = path.name[: -len(suffix_of(path))]
    return stem[:-4] if stem.lower().endswith((".ome", ".seg")) else stem


def usable(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """Those of the paths that have one of the suffixes and are not hidden, in order."""
    return sorted(path for path in paths if suffix_of(path) in suffixes and not path.name.startswith("."))


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_stack(path: Path) -> bool:
    """Whether a path is a folder with images in it, which may be the slices of a stack."""
    return path.is_dir() and bool(usable(path.iterdir(), IMAGE_SUFFIXES))


def image_format(path: PathLike) -> str | None:
    """One of the values of `IMAGE_SUFFIXES`, or None for another kind of path."""
    return "zarr" if is_zarr(Path(path)) else IMAGE_SUFFIXES.get(suffix_of(path))
