"""PNG and JPEG in, PNG out."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from ..arrays.looks import looks_grey, looks_inverted
from ..arrays.stacks import has_colours
from ..core import checks, disk
from .frame import Frame

_PLAIN_MODES = ("1", "L", "I", "I;16", "RGB", "RGBA")


def read(path: Path) -> tuple[np.ndarray, Frame, dict[str, Any]]:
    """The pixels as they look. The header of a palette image also has their ``indices``."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            picture = Image.open(path)
        except Image.DecompressionBombError as error:
            raise checks.TooLargeError("It has too many pixels to load. Save it as TIFF or Zarr.") from error
    with picture:
        count = getattr(picture, "n_frames", 1) if picture.format == "PNG" else 1  # A JPEG's are previews.
        checks.require_memory(12 * count * math.prod(picture.size), "Loading it", "Save it as TIFF or Zarr.")
        if count > 1:
            film = np.stack([_plain(one) for one in ImageSequence.Iterator(picture)])
            return film, Frame((1, 1, 1), axis_labels="tyx"), {}
        if picture.mode != "P":
            return _plain(picture), Frame(), {}
        indices, colours = np.array(picture), np.reshape(picture.getpalette() or [], (-1, 3))
        labels = not (looks_grey(indices) or looks_inverted(indices) or indices.all())
        return _plain(picture), Frame(), {"indices": indices, "colours": colours, "labels": labels}


def _plain(picture: Image.Image) -> np.ndarray:
    coloured = "RGBA" if picture.has_transparency_data else "RGB"
    return np.array(picture if picture.mode in _PLAIN_MODES else picture.convert(coloured))


def write(path: Path, pixels: Any, frame: Frame | None, header: Mapping[str, Any]) -> None:
    """Write one plane."""
    plane = pixels.shape[-3:] if has_colours(pixels.shape) else pixels.shape[-2:]
    if math.prod(plane) != pixels.size or pixels.dtype not in (bool, np.uint8, np.uint16):
        raise ValueError(f"PNG cannot hold {pixels.dtype} of shape {pixels.shape}. Use .tif or .zarr.")
    checks.require_memory(3 * pixels.nbytes, "Writing a PNG", "Use .tif or .zarr.")
    values = np.asarray(pixels).reshape(plane[:2] if plane[2:] == (1,) else plane)
    picture = Image.fromarray(values)
    if picture.mode == "L" and values.max() < len(colours := header.get("colours", ())):
        picture.putpalette(np.array(colours, np.uint8).tobytes())
    with disk.replacing(path) as draft:
        picture.save(draft, "PNG")
