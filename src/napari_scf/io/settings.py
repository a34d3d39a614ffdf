"""The choices that the docks and the command share, and the calls that both make with them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays.stacks import solve_stack
from ..core import checks, disk
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from ..detect import KINDS, POLARITIES, detect_keypoints
from ..gaps.options import LABEL_MODES, LONGEST_GAP, MAX_GAP, MIN_CONFIDENCE
from ..skeleton.masks import aspect_of
from ..solvers.method import METHODS, Method, method_class
from ..solvers.parameters import ANGLE_SD, ORIENTATIONS, POSITION_SD
from ..solvers.solve import MOST_ORIENTATIONS, solve

if TYPE_CHECKING:
    from ..gaps import Repair

VARIANTS = ("plain", "salient", "curved")
_LONGEST_FILE = 10**6  # bytes


@dataclass(frozen=True)
class Settings:
    """Every choice that changes a result. Change one with `dataclasses.replace`.

    Attributes
    ----------
    kind, scale, polarity
        As in `detect_keypoints`.
    method, options
        The method's name, and those of its options that are set.
    sigma2, tau, orientations, position_sd, angle_sd
        As in `solve`.
    guided
        Whether the image is the `guide` of `solve`.
    variant : {"plain", "salient", "curved"}
        Whether the fields come from `solve`, `salient_field` or `iterate_curvature`.
    max_gap, min_confidence, labels, spacing
        As in `close_gaps`. With no `spacing`, the command takes it from each file.

    Examples
    --------
    >>> Settings(tau=40).to_dict()["tau"]
    40.0
    """

    kind: str = KINDS[0]
    scale: float | None = None
    polarity: str = POLARITIES[0]
    method: str = METHODS[0]
    options: Mapping[str, Any] = field(default_factory=dict)
    sigma2: float | None = None
    tau: float | None = None
    orientations: int = ORIENTATIONS
    position_sd: float = POSITION_SD
    angle_sd: float = ANGLE_SD
    guided: bool = False
    variant: str = VARIANTS[0]
    max_gap: float = MAX_GAP
    min_confidence: float = MIN_CONFIDENCE
    labels: str = LABEL_MODES[0]
    spacing: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        rules: dict[str, Any] = {
            "kind": partial(checks.choice, choices=KINDS),
            "scale": partial(checks.number, above=True),
            "polarity": partial(checks.choice, choices=POLARITIES),
            "method": partial(checks.choice, choices=METHODS),
            "options": partial(_checked_options, method=self.method),
            "sigma2": checks.number,
            "tau": partial(checks.number, above=True),
            "orientations": partial(checks.count, high=MOST_ORIENTATIONS),
            "position_sd": checks.number,
            "angle_sd": checks.number,
            "guided": _checked_flag,
            "variant": partial(checks.choice, choices=VARIANTS),
            "max_gap": partial(checks.number, high=LONGEST_GAP),
            "min_confidence": partial(checks.number, high=1),
            "labels": partial(checks.choice, choices=LABEL_MODES),
            "spacing": _checked_spacing,
        }
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                vars(self)[setting.name] = rules[setting.name](setting.name, value)

    @property
    def solver(self) -> Method:
        """The method, with its options."""
        return method_class(self.method)(**self.options)

    @property
    def walk(self) -> dict[str, Any]:
        """The keywords of `solve` that describe the walk and its keypoints."""
        names = "sigma2", "tau", "orientations", "position_sd", "angle_sd"
        return {name: getattr(self, name) for name in names}

    def with_method(self, method: str | Method) -> "Settings":
        """The same settings with another method, given as `solve` takes it."""
        if isinstance(method, str):
            return replace(self, method=method, options={})
        return replace(self, method=method.name, options=dict(vars(method)))

    def detect(self, image: Any, **extras: Any) -> Keypoints:
        """`detect_keypoints` with these settings. `extras` are passed on."""
        return detect_keypoints(image, self.kind, scale=self.scale, polarity=self.polarity, **extras)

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
        solve_plane: Callable[..., Fields] = partial(self._solve_plane, **extras)
        guide = image if self.guided else None
        if len(shape) > 2:
            return solve_stack(solve_plane, keypoints, shape, guide, barrier, progress)
        return solve_plane(keypoints, shape, guide=guide, barrier=barrier, progress=progress)

    def _solve_plane(self, keypoints: Keypoints, shape: Sequence[int], guide: Any, **extras: Any) -> Fields:
        # Imported on use, so that holding settings loads neither numba nor scikit-image.
        function: Any = solve
        if self.variant == "salient":
            from ..contours.closed import salient_field as function
        elif self.variant == "curved":
            from ..contours.curvature import iterate_curvature as function
        if guide is not None:
            from ..detect.images import to_grey
            from ..detect.lazy_grey import lazy_grey

            guide = lazy_grey(guide) if extras.get("tile") else to_grey(guide)
        return function(keypoints, shape, method=self.solver, guide=guide, **self.walk, **extras)

    def close_gaps(self, mask: Any, image: Any = None, **extras: Any) -> "Repair":
        """`close_gaps` with these settings. `extras` are passed on."""
        from ..gaps import close_gaps

        choices: dict[str, Any] = {"min_confidence": self.min_confidence, "labels": self.labels}
        return close_gaps(mask, image, self.max_gap, spacing=self.spacing or (1, 1), **choices, **extras)

    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON can hold them."""
        for name, value in self.options.items():
            if callable(value):
                raise ValueError(f"The option {name} is a function, which no file can hold. Unset it first.")
        return {**vars(self), "options": dict(self.options)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        """The inverse of `to_dict`. What is left out takes its default."""
        return cls(**_checked_names("settings", values, cls))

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


def _checked_options(name: str, values: Any, method: str) -> dict[str, Any]:
    if values == {}:  # The method's module is slow to import, and there is nothing to check.
        return {}
    kind = method_class(method)
    solver = kind(**_checked_names(f"{name} of {method}", values, kind))
    return {option: getattr(solver, option) for option in values}


def _checked_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def _checked_spacing(name: str, value: Any) -> tuple[float, ...]:
    aspect_of(value)
    return tuple(np.broadcast_to(np.array(value, float), 2).tolist())
