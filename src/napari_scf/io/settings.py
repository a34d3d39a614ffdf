"""The choices that the docks and the command share, and the calls that both make with them."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic.dataclasses import dataclass

from ..arrays.axes import aspect_of
from ..arrays.stacks import solve_stack
from ..core import checks, disk
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from ..detect import KINDS, POLARITIES, detect_keypoints
from ..gaps.options import LABEL_MODES, LONGEST_GAP, MIN_CONFIDENCE, STRUCTURES
from ..gaps.weights import Weights
from ..solvers.method import METHODS, Method, method_class
from ..solvers.parameters import ANGLE_SD, MOST_CORNERS, MOST_ORIENTATIONS, ORIENTATIONS, POSITION_SD
from .raster import Raster

if TYPE_CHECKING:
    from ..contours.complete import Completion
    from ..gaps import Repair

VARIANTS = ("plain", "salient", "curved", "picture")
_LONGEST_FILE = 10**6  # bytes


def _one_of(choices: Collection[str]) -> BeforeValidator:
    return BeforeValidator(lambda value, info: checks.choice(str(info.field_name), value, choices))


def _checked_options(values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    if not values or "method" not in info.data:  # A method's module is slow to import.
        return values
    kind = method_class(info.data["method"])
    solver = kind(**_checked_names(f"options of {kind.name}", values, kind))
    return {option: getattr(solver, option) for option in values}


def _checked_spacing(value: Any) -> list[float]:
    dimensions = 3 if np.size(value) == 3 else 2
    aspect_of(value, dimensions)
    return np.broadcast_to(np.array(value, float), dimensions).tolist()


_Positive = Annotated[float, Field(gt=0)]
_NotNegative = Annotated[float, Field(ge=0)]
_Count = Annotated[int, Field(ge=0)]
_Class = Annotated[_Count | Annotated[str, Field(pattern=r"[^-\d.\s]")], Field(union_mode="left_to_right")]
_Axes = Annotated[str, BeforeValidator(lambda value: str(value).strip().lower()), Field(pattern="^[tczyx]+$")]
_Threshold = Annotated[float | None, BeforeValidator(lambda value: None if value == "auto" else value)]
_Spacing = Annotated[tuple[float, ...], BeforeValidator(_checked_spacing)]
_Weights = Annotated[
    Weights, BeforeValidator(lambda value: value if isinstance(value, Weights) else Weights.from_dict(value))
]


@dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False, extra="forbid"))
class Settings:
    """Every choice that changes a result. Change one with `dataclasses.replace`.

    Attributes
    ----------
    kind, scale, polarity
        As in `detect_keypoints`.
    method, options
        The method's name, and those of its options that are set.
    sigma2, tau, orientations, position_sd, angle_sd, corners
        As in `solve`.
    guided
        Whether the image is the `guide` of `solve`.
    variant : {"plain", "salient", "curved", "picture"}
        Whether the fields come from `solve`, `salient_field`, `iterate_curvature` or `complete`.
    max_gap, min_confidence, labels, structure, weights
        As in `close_gaps`.
    axes, spacing
        As in `close_gaps`. `axes` overrides what a file says, and `spacing` is for files that give none.
    steered
        Whether the search for bridges uses the picture.
    threshold, invert, mask_class, specks, ridges
        As in `to_mask`.

    Examples
    --------
    >>> Settings(tau=40).to_dict()["tau"]
    40.0
    """

    kind: Annotated[str, _one_of(KINDS)] = KINDS[0]
    scale: _Positive | None = None
    polarity: Annotated[str, _one_of(POLARITIES)] = POLARITIES[0]
    method: Annotated[str, _one_of(METHODS)] = METHODS[0]
    options: Annotated[dict[str, Any], AfterValidator(_checked_options)] = field(default_factory=dict)
    sigma2: _NotNegative | None = None
    tau: _Positive | None = None
    orientations: Annotated[int, Field(ge=1, le=MOST_ORIENTATIONS)] = ORIENTATIONS
    position_sd: _NotNegative = POSITION_SD
    angle_sd: _NotNegative = ANGLE_SD
    guided: bool = False
    variant: Annotated[str, _one_of(VARIANTS)] = VARIANTS[0]
    max_gap: Annotated[float, Field(ge=0, le=LONGEST_GAP)] | None = None
    min_confidence: Annotated[float, Field(ge=0, le=1)] = MIN_CONFIDENCE
    labels: Annotated[str, _one_of(LABEL_MODES)] = LABEL_MODES[0]
    spacing: _Spacing | None = None
    corners: Annotated[float, Field(ge=0, le=MOST_CORNERS)] = 0.0
    axes: _Axes | None = None
    structure: Annotated[str, _one_of(STRUCTURES)] = STRUCTURES[0]
    weights: _Weights | None = None
    steered: bool = False
    threshold: _Threshold = None
    invert: bool | None = None
    mask_class: _Class | None = None
    specks: _Count = 0
    ridges: bool = False

    @property
    def solver(self) -> Method:
        """The method, with its options."""
        return method_class(self.method)(**self.options)

    @property
    def walk(self) -> dict[str, Any]:
        """The keywords of `solve` that describe the walk and its keypoints."""
        return self._named("sigma2", "tau", "orientations", "position_sd", "angle_sd")

    def _named(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def with_method(self, method: str | Method) -> "Settings":
        """The same settings with another method, given as `solve` takes it."""
        if isinstance(method, str):
            return replace(self, method=method, options={})
        return replace(self, method=method.name, options=dict(vars(method)))

    def detect(self, image: Any, **extras: Any) -> Keypoints:
        """`detect_keypoints` with these settings. `extras` are passed on."""
        return detect_keypoints(image, self.kind, scale=self.scale, polarity=self.polarity, **extras)

    def complete(self, image: Any, keypoints: Keypoints | None = None, **extras: Any) -> "Completion":
        """`complete` with these settings. `extras` are passed on."""
        from ..contours.complete import complete

        return complete(
            image, self.kind, keypoints, **self._named("scale", "polarity", "sigma2", "tau"), **extras
        )

    def solve(
        self,
        keypoints: Keypoints,
        shape: Sequence[int],
        image: Any = None,
        *,
        barrier: Any = None,
        progress: Progress = ignore_progress,
        **extras: Any,
    ) -> Fields:
        """`solve` with these settings. `image` guides it if `guided`, and `extras` are passed on."""
        if self.variant == "picture" and image is not None:
            volumes = extras.get("volumes", True)
            return self.complete(image, keypoints, volumes=volumes, progress=progress).fields
        solve_plane: Callable[..., Fields] = partial(self._solve_plane, **extras)
        guide = image if self.guided else None
        if len(shape) > 2:
            return solve_stack(solve_plane, keypoints, shape, guide, barrier, progress)
        return solve_plane(keypoints, shape, guide=guide, barrier=barrier, progress=progress)

    def _solve_plane(self, keypoints: Keypoints, shape: Sequence[int], guide: Any, **extras: Any) -> Fields:
        # Imported on use, so that holding settings loads neither numba nor scikit-image.
        function: Any
        if self.variant == "salient":
            from ..contours.saliency import salient_field as function
        elif self.variant == "curved":
            from ..contours.curvature import iterate_curvature as function
        else:
            from ..solvers.solve import solve as function
        if guide is not None:
            from ..detect.images import to_grey
            from ..detect.lazy_grey import lazy_grey

            guide = lazy_grey(guide) if extras.get("tile") else to_grey(guide)
        if self.corners:
            extras["corners"] = self.corners
        return function(keypoints, shape, method=self.solver, guide=guide, **self.walk, **extras)

    def to_mask(self, image: Any) -> Raster:
        """`to_mask` with these settings. If the image has no pixel size, the mask gets the `spacing`."""
        from .masks import to_mask

        raster = image if isinstance(image, Raster) else Raster.of(image, axes=self.axes)
        if set(self.spacing or [1]) != {1} and not raster.calibrated:
            raster = raster.with_spacing(self.spacing or ())
        return to_mask(raster, **self._named("threshold", "invert", "mask_class", "specks", "ridges"))

    def close_gaps(self, mask: Any, image: Any = None, **extras: Any) -> "Repair":
        """`close_gaps` with these settings. A `Raster` brings its axes and spacing. `extras` override."""
        from ..gaps import close_gaps

        choices = self._named("axes", "spacing", "structure", "weights", "min_confidence", "labels")
        if isinstance(mask, Raster):
            image = image.picture_for(mask) if isinstance(image, Raster) else image
            choices |= {"axes": mask.axes, "spacing": mask.spacing, "hidden": mask.hidden}
            mask = mask.pixels
        return close_gaps(mask, image, self.max_gap, **choices | extras)

    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON can hold them."""
        for name, value in self.options.items():
            if callable(value):
                raise ValueError(f"The option {name} is a function, which no file can hold. Unset it first.")
        weights = self.weights and self.weights.to_dict()
        return vars(self) | {"options": dict(self.options), "weights": weights}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        """The inverse of `to_dict`. What is left out takes its default."""
        settings = cls(**_checked_names("settings", values, cls))
        # Older files may hold a grey level beside `ridges`, which had no effect.
        is_level = settings.ridges and not 0 < (settings.threshold or 0) < 1
        return replace(settings, threshold=None) if is_level else settings

    def write(self, path: disk.PathLike) -> None:
        """Write a JSON file, for the docks or for the command's ``--settings``."""
        with disk.replacing(path) as draft:
            draft.write_text(json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def read(cls, path: disk.PathLike) -> "Settings":
        """Read a file made by `write`."""
        with disk.reading(path) as file, disk.decoding("JSON, as the docks save settings"):
            values = json.loads(disk.read_bytes(file, _LONGEST_FILE), object_pairs_hook=_without_repeats)
        with disk.reading(path):
            return cls.from_dict(values)


@contextmanager
def _in_plain_words() -> Iterator[None]:
    """Report the first of pydantic's findings, in one sentence."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        rule = first["msg"].replace("Input should", "must").replace("String should", "must")
        sentence = f"{first['loc'][0]} {rule}, not {first['input']!r:.60}."
        raise ValueError(first.get("ctx", {}).get("error", sentence)) from None


Settings.__init__ = _in_plain_words()(Settings.__init__)  # type: ignore[method-assign]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in pairs:
        if (name := name.strip().lower()) in values:
            raise ValueError(f"{name} is given twice")
        values[name] = value
    return values


def _checked_names(what: str, values: Any, owner: Any) -> dict[str, Any]:
    """`values`, whose names must be among the fields of the dataclass `owner`."""
    if not isinstance(values, Mapping):
        raise ValueError(f'{what} must be names with values, as in {{"name": 1}}, not {values!r:.60}.')
    known = [known.name for known in fields(owner)]
    for name in values:
        if name not in known:
            raise ValueError(f"{name!r} is not one of the {what}, which are: {', '.join(known) or 'none'}.")
    return dict(values)
