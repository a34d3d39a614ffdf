"""The interface that every method implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..keypoints import States
from ..tasks import Progress

# Each name is a module in this folder, with a class named after it.
METHODS = ("march", "explicit", "isotropic", "pyramid", "transition", "matrix", "monte-carlo", "convolution")


@dataclass(frozen=True)
class Problem:
    """The checked arguments of `solve`. Either set of states may be empty, or lie off the image."""

    shape: tuple[int, int]
    sources: States
    sinks: States
    sigma2: float
    tau: float
    orientations: int
    position_sd: float
    angle_sd: float
    decay: np.ndarray | None  # float32 rate per pixel travelled, in place of 1/τ; infinite on barriers
    volumes: bool
    threads: int

    @property
    def plane_bytes(self) -> int:
        return 4 * self.shape[0] * self.shape[1]

    @property
    def symmetric(self) -> bool:
        """Whether the sink field is just the source field turned by 180°."""
        return np.array_equal(self.sources.owners, self.sinks.owners)


class Method(ABC):
    """A way to compute the fields: a frozen dataclass whose fields, made by `option`, are its options."""

    name: ClassVar[str]
    steerable: ClassVar[bool] = False  # whether it follows `Problem.decay`

    def fixed_for(self, problem: Problem) -> "Method":
        """The method with its automatic options set as for this problem, so that its tiles agree."""
        return self

    @abstractmethod
    def bytes_needed(self, problem: Problem) -> float:
        """Peak memory of `run`, results included."""

    @abstractmethod
    def run(self, problem: Problem, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Source, sink and completion, as `Fields` defines them.

        Without `problem.volumes` a method may return any number of planes: `solve` sums them.
        """


def option(default: Any, label: str, help: str, **limits: Any) -> Any:
    """A method's option. The dock builds its control from `label`, `help`, and `min`, `max` or `choices`."""
    return field(default=default, metadata={"label": label, "help": help, **limits})


def method_class(name: str) -> type[Method]:
    """The class of the method with this name."""
    name = checks.choice("method", name, METHODS)
    module = import_module(f".{name.replace('-', '_')}", __package__)
    return getattr(module, name.title().replace("-", ""))
