"""What a .scf file holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from ..contours.bridge import Bridge
from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..gaps.review import Review, are_kept, chances_of, checked_verdicts
from .edits import Edits
from .frame import Frame
from .raster import Raster
from .settings import Settings

PATHS = "mask_path", "image_path"


@dataclass(frozen=True, eq=False)
class Project:
    """Work that can be saved. Every part is optional.

    Attributes
    ----------
    keypoints, settings, bridges, fields
        Positions are in the pixels of their layers.
    verdicts
        One for each bridge: ``"accepted"``, ``"rejected"``, ``"added"`` by the user, or ``"open"``,
        where `settings.min_confidence` decides.
    shape
        That of the image to solve on.
    frames
        The `Frame` of each layer, by its role: ``"keypoints"``, ``"bridges"``, ``"fields"``, ``"mask"``...
    mask_path, image_path
        The files of the mask that the bridges belong to, and of the picture that steered them.
    mask_shape, edits
        The shape of that mask, and the `Edits` made in it by hand. The frame ``"mask"`` is its file's own.
    """

    keypoints: Keypoints | None = None
    settings: Settings = field(default_factory=Settings)
    bridges: Sequence[Bridge] = ()
    verdicts: Sequence[str] = ()
    fields: Fields | None = None
    shape: Sequence[int] | None = None
    frames: Mapping[str, Frame] = field(default_factory=dict)
    mask_path: Path | None = None
    image_path: Path | None = None
    mask_shape: Sequence[int] | None = None
    edits: Edits = field(default_factory=Edits)

    def __post_init__(self) -> None:
        vars(self).update(bridges=tuple(self.bridges), frames=dict(self.frames))
        vars(self)["verdicts"] = checked_verdicts(self.verdicts, len(self.bridges))
        for name in PATHS:
            vars(self)[name] = (path := getattr(self, name)) and Path(path).resolve()
        for name in "shape", "mask_shape":
            if (shape := getattr(self, name)) is not None:
                vars(self)[name] = tuple(checks.count(name, size) for size in shape)
        for name, kind, values in (
            ("keypoints", Keypoints, [] if self.keypoints is None else [self.keypoints]),
            ("settings", Settings, [self.settings]),
            ("bridges", Bridge, self.bridges),
            ("fields", Fields, [] if self.fields is None else [self.fields]),
            ("edits", Edits, [self.edits]),
            ("frames", Frame, self.frames.values()),
        ):
            for value in values:
                if not isinstance(value, kind):
                    raise ValueError(f"{name} must be given as {kind.__name__}, not {type(value).__name__}.")

    @property
    def review(self) -> Review:
        """The bridges with their verdicts."""
        return Review(dict(zip(self.bridges, self.verdicts, strict=True)))

    @property
    def kept(self) -> np.ndarray:
        """Which bridges to draw: the accepted and added ones, and the open ones that are sure enough."""
        return are_kept(np.array(self.verdicts, str), chances_of(self.bridges), self.settings.min_confidence)

    @property
    def kept_bridges(self) -> list[Bridge]:
        """The bridges that are `kept`."""
        return list(compress(self.bridges, self.kept))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Project):
            return False
        ours, theirs = ([] if one.fields is None else vars(one.fields).values() for one in (self, other))
        rest, other_rest = (vars(one) | {"fields": one.fields is None} for one in (self, other))
        return rest == other_rest and all(map(np.array_equal, ours, theirs))


def has_shape(image: Raster, mask_shape: Sequence[int] | None) -> bool:
    """Whether a mask of this shape, if one is known, can have been made of this image."""
    return mask_shape in (None, image.shape, image.channel(0).shape)


def recalibrated(image: Raster, spacing: Sequence[float] | None, then: Frame | None) -> bool:
    """Whether an image's pixel size is newer than its review's `spacing`, which otherwise overrides it.

    `then` is the frame that its file had at the review.
    """
    if spacing is None or not image.calibrated or spacing == image.spacing:
        return False
    if then is None:  # A file of version 2 tells only whether there was a size.
        return set(spacing) == {1}
    count = len(image.spacing)
    return (then.sizes(count), then.units[-1]) != (image.frame.sizes(count), image.unit)
