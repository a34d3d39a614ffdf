"""The interface that every method implements."""

import math
from abc import ABC, abstractmethod
from dataclasses import Field, dataclass, field, fields
from functools import cache, cached_property
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from ..core import checks
from ..core.keypoints import States
from ..core.tasks import Progress
from .partners import Partners, candidate_pairs

# Each name is a module in this folder, with a class named after it.
METHODS = ("march", "explicit", "isotropic", "pyramid", "transition", "matrix", "monte-carlo", "convolution")

Volumes = tuple[np.ndarray, np.ndarray, np.ndarray]  # source, sink and completion


@dataclass(frozen=True)
class Oriented:
    """float32 values over (plane, row, col). The planes divide `period` degrees, and are interpolated."""

    values: np.ndarray
    period: int = 360  # 180 if opposite headings share a plane

    @property
    def headings(self) -> int:
        return len(self.values) * 360 // self.period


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
    volumes: bool
    threads: int
    # Only a steerable method follows the rest.
    corners: float = 0.0  # per τ travelled
    decay: Oriented | None = None  # rate per pixel travelled, in place of 1/τ; infinite on barriers
    starts: Oriented | None = None  # walks that leave each pixel and heading, as from a source
    stops: Oriented | None = None  # the same for the sink field
    tolerance: float = 5e-4  # share of the walks that an iteration may leave unsettled

    @property
    def plane_bytes(self) -> int:
        return 4 * self.shape[0] * self.shape[1]

    @cached_property
    def positions(self) -> np.ndarray:
        """Those of the sources and of the sinks."""
        return np.concatenate([self.sources.positions, self.sinks.positions])

    @cached_property
    def spacing(self) -> float:
        """Roughly how far a walk goes from a source to a sink."""
        if not len(self.positions):
            return 0.0
        places = np.count_nonzero(np.bincount(np.concatenate([self.sources.places, self.sinks.places])))
        extent = math.hypot(*(self.positions.max(0) - self.positions.min(0)).tolist())
        return min(extent, math.hypot(*self.shape)) / math.sqrt(places / 2)

    @cached_property
    def partners(self) -> Partners:
        pairs = candidate_pairs(self.sources, self.sinks)
        return Partners.of(pairs, self.sigma2, self.tau, self.position_sd, self.angle_sd)

    @cached_property
    def joins_places(self) -> bool:
        """Whether there is a sink for a source to complete with, at another place."""
        sources, sinks = self.sources.places, self.sinks.places
        return len(sources) * len(sinks) > 0 and bool(
            (sources != sinks[0]).any() or (sinks != sources[0]).any()
        )

    @cached_property
    def symmetric(self) -> bool:
        """Whether the sink field is just the source field turned by 180°."""
        undirected = self.decay is None or self.decay.period == 180
        return undirected and np.array_equal(self.sources.owners, self.sinks.owners)


class Method(ABC):
    """A way to compute the fields: a frozen dataclass whose fields, made by `option`, are its options."""

    name: ClassVar[str]
    steerable: ClassVar[bool] = False  # whether it takes a guide, a barrier and corners

    def decay_length(self, problem: Problem) -> float:
        """The τ that the method's walks really have."""
        return problem.tau

    def fixed_for(self, problem: Problem) -> "Method":
        """The method with its automatic options set as for this problem, so that its tiles agree."""
        return self

    def padded(self, widths: list[tuple[int, int]]) -> "Method":
        """The method for an image that is enlarged, as ``np.pad`` enlarges planes over (row, col)."""
        return self

    def __post_init__(self) -> None:
        """Refuse a bad option, and store the others as plain Python values, which JSON can hold."""
        for entry in fields(self):  # type: ignore[arg-type]
            if entry.metadata:
                object.__setattr__(self, entry.name, _checked_option(entry, getattr(self, entry.name)))

    @abstractmethod
    def bytes_needed(self, problem: Problem) -> float:
        """Peak memory of `run`, results included."""

    @abstractmethod
    def run(self, problem: Problem, progress: Progress) -> Volumes:
        """Source, sink and completion, as `Fields` defines them.

        Without `problem.volumes` a method may return any number of planes: `solve` sums them.
        """


def option(default: Any, label: str, help: str, **limits: Any) -> Any:
    """A method's option. The dock builds its control from `label`, `help`, and `min`, `max` or `choices`.

    With ``above=True``, `min` itself is refused. With ``function=True``, a callable is a choice too.
    """
    return field(default=default, metadata={"label": label, "help": help, **limits})


def _checked_option(entry: Field, value: Any) -> Any:
    name, limits = entry.name, entry.metadata
    if (value is None and entry.default is None) or (callable(value) and limits.get("function")):
        return value
    if "choices" in limits:
        return checks.choice(name, value, limits["choices"])
    if entry.type is bool:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if entry.type in (int, int | None):
        return checks.count(name, value, limits["min"], limits["max"])
    return checks.number(name, value, limits["min"], limits["max"], above=limits.get("above", False))


def method_class(name: str) -> type[Method]:
    """The class of the method with this name."""
    return _imported(checks.choice("method", name, METHODS))


@cache
def _imported(name: str) -> type[Method]:
    module = import_module(f".{name.replace('-', '_')}", __package__)
    return getattr(module, name.title().replace("-", ""))
