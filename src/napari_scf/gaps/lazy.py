"""What `close_gaps` returns for a dask or zarr array."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import dask
import dask.array as da

from ..contours.bridge import Bridge, ranked
from .repair import Repair
from .tiles import Search, bridges_in


class LazyRepair(Repair):
    """A `Repair` whose `mask` is a dask array, and whose `bridges` are computed when first used."""

    _source: da.Array
    _searches: list[Search]

    def __init__(self, source: da.Array, searches: list[Search]) -> None:
        planes = [search.painted(source.dtype) for search in searches]
        for size in reversed(source.shape[:-2]):
            planes = [da.stack(planes[start : start + size]) for start in range(0, len(planes), size)]
        super().__init__(planes[0].rechunk(source.chunks), _LazyBridges(searches))
        vars(self).update(_source=source, _searches=searches)

    def persist(self) -> "LazyRepair":
        """Find the bridges now and keep them, so that `mask` and `bridges` do not each search again."""
        kept = dask.persist(*(search.found for search in self._searches))
        searches = [replace(search, found=found) for search, found in zip(self._searches, kept, strict=True)]
        return LazyRepair(self._source, searches)


class _LazyBridges(Sequence[Bridge]):
    """A list that is computed when it is first used."""

    def __init__(self, searches: list[Search]) -> None:
        self._searches = searches

    @cached_property
    def _all(self) -> list[Bridge]:
        planes = dask.compute(*(search.found for search in self._searches))
        return [bridge for found in planes for bridge in ranked(bridges_in(found))]

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._all == list(other)
