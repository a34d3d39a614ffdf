"""Where dask graphs run, and how far they have got. dask is slow to import, so only large images load it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ..core.tasks import Progress, available_threads


def cluster(address: str | None) -> AbstractContextManager[Any]:
    """Compute on the dask.distributed cluster at this address, if there is one."""
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs one more package: pip install ".[cluster]"') from error
    return Client(address)


def as_dask(pixels: Any) -> Any:
    """Only work on a dask array goes to a cluster."""
    import dask.array

    return dask.array.asarray(pixels)


@contextmanager
def on_threads(lazy: bool, threads: int | None, progress: Progress) -> Iterator[None]:
    """Report the share of each graph's tasks that threads have done. A cluster has its own dashboard."""
    if not lazy:
        yield
        return
    import dask
    from dask.callbacks import Callback

    def after_task(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        total = sum(len(state[stage]) for stage in ("ready", "waiting", "running", "finished"))
        progress(len(state["finished"]) / total)

    with dask.config.set(num_workers=threads or available_threads()), Callback(posttask=after_task):
        yield
