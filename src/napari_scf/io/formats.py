"""Which format a path is in."""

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
KEYPOINT_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".roi", ".zip", ".scf")  # Fiji's .xls is text.


def suffix_of(path: PathLike) -> str:
    """A file's extension in lower case, with any before a .gz."""
    path = Path(path)
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def image_format(path: PathLike) -> str | None:
    """One of the values of `IMAGE_SUFFIXES`, or None for another kind of path."""
    return "zarr" if is_zarr(Path(path)) else IMAGE_SUFFIXES.get(suffix_of(path))
