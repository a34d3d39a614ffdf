"""The choices that the docks and the command share, and the calls that both make with them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from . import checks
from .fields import Fields
from .keypoints import Keypoints
from .solvers.method import METHODS, Method, method_class
from .solvers.parameters import ANGLE_SD, ORIENTATIONS, POSITION_SD
from .solvers.solve import MOST_ORIENTATIONS, solve


@dataclass(frozen=True)
class Settings:
    """Every choice that changes a result. Change one with `dataclasses.replace`.

    Attributes
    ----------
    kind
        What `detect_keypoints` looks for.
    method, options
        The method's name, and those of its options that are set.
    sigma2, tau, orientations, position_sd, angle_sd
        As in `solve`.
    guided
        Whether the image is the `guide` of `solve`.

    Examples
    --------
    >>> Settings(tau=40).write("settings.json")
    >>> Settings.read("settings.json").tau
    40.0
    """

    kind: str = "edges"
    method: str = METHODS[0]
    options: Mapping[str, Any] = field(default_factory=dict)
    sigma2: float | None = None
    tau: float | None = None
    orientations: int = ORIENTATIONS
    position_sd: float = POSITION_SD
    angle_sd: float = ANGLE_SD
    guided: bool = False

    def __post_init__(self) -> None:
        checked = {
            "method": checks.choice("method", self.method, METHODS),
            "sigma2": None if self.sigma2 is None else checks.number("sigma2", self.sigma2),
            "tau": None if self.tau is None else checks.number("tau", self.tau, above=True),
            "orientations": checks.count("orientations", self.orientations, high=MOST_ORIENTATIONS),
            "position_sd": checks.number("position_sd", self.position_sd),
            "angle_sd": checks.number("angle_sd", self.angle_sd),
        }
        vars(self).update(checked)

    @property
    def solver(self) -> Method:
        """The method, with its options."""
        return method_class(self.method)(**self.options)

    def with_method(self, method: str | Method) -> "Settings":
        """The same settings with another method, given as `solve` takes it."""
        if isinstance(method, str):
            return replace(self, method=method, options={})
        return replace(self, method=method.name, options=dict(vars(method)))

    def detect(self, image: Any) -> Keypoints:
        """`detect_keypoints` with these settings."""
        from .detect import detect_keypoints

        return detect_keypoints(image, kind=self.kind)

    def solve(self, keypoints: Keypoints, shape: Sequence[int], image: Any = None, **extras: Any) -> Fields:
        """`solve` with these settings. `image` guides it if `guided`, and `extras` are passed on."""
        from .detect.images import to_grey

        guide = to_grey(np.asarray(image)) if self.guided and image is not None else None
        walk = self.sigma2, self.tau, self.orientations, self.position_sd, self.angle_sd
        return solve(keypoints, shape, self.solver, *walk, guide, **extras)

    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON can hold them."""
        return {**vars(self), "options": dict(self.options)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        """The inverse of `to_dict`. What is left out takes its default."""
        for name in values:
            checks.choice("The name of a setting", name, [known.name for known in fields(cls)])
        return cls(**values)

    def write(self, path: str | Path) -> None:
        """Write a JSON file, for the docks or for the command's ``--settings``."""
        Path(path).write_text(json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def read(cls, path: str | Path) -> "Settings":
        """Read a file made by `write`."""
        return cls.from_dict(json.loads(Path(path).read_bytes()))
