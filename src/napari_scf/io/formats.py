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
}
KEYPOINT_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".roi", ".zip", ".scf")  # Fiji's .xls is text.


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def image_format(path: PathLike) -> str | None:
    """One of "png", "jpeg", "tiff" and "zarr", or None for another kind of path."""
    return "zarr" if is_zarr(Path(path)) else IMAGE_SUFFIXES.get(Path(path).suffix.lower())
