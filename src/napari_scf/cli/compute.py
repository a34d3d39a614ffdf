"""Where dask graphs run, and how far they have got."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import dask
from dask.callbacks import Callback

from ..core.tasks import Progress, available_threads


@contextmanager
def scheduler(address: str | None, threads: int | None) -> Iterator[None]:
    """Compute on threads or, given its address, on a dask.distributed cluster."""
    if address is None:
        with dask.config.set(scheduler="threads", num_workers=threads or available_threads()):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs one more package: pip install "napari-scf[cluster]"') from error
    with Client(address):
        yield


def reporting(progress: Progress) -> AbstractContextManager[Any]:
    """Report the share of each graph's tasks that threads have done. A cluster has its own dashboard."""

    def after_task(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        total = sum(len(state[stage]) for stage in ("ready", "waiting", "running", "finished"))
        progress(len(state["finished"]) / total)

    return Callback(posttask=after_task)
