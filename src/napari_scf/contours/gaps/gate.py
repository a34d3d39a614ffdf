"""Hold back the reading of a dask array until something else is computed.

``dask.graph_manipulation.bind`` has this purpose, but loses the inputs of slices and rechunks.
"""

import uuid
from functools import partial
from typing import Any

import dask
import dask.array as da
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, GraphNode, Task, TaskRef
from dask.utils import key_split


def after(gate: Any, array: da.Array | None) -> Any:
    """A copy of an optional array that shares no task with it, and starts once the delayed `gate` is done."""
    if array is None:
        return None
    token, keys = uuid.uuid4().hex, list(flatten(array.__dask_keys__()))
    with dask.config.set({"optimization.fuse.active": True}):  # so that every task becomes a GraphNode
        nodes = array.__dask_optimize__(array.dask, keys)
    # What a cluster already holds is not among the nodes, and keeps its key.
    copies = {key: (f"{key_split(key)}-{token}", number) for number, key in enumerate(nodes)}
    layer: dict[Any, GraphNode] = {}
    for key, node in nodes.items():
        needs = list(node.dependencies)
        inputs = [TaskRef(copies.get(need, need)) for need in needs] or [TaskRef(gate.key)]
        layer[copies[key]] = Task(copies[key], partial(_run, node, needs), *inputs)
    name = f"after-{token}"
    layer |= {(name, *key[1:]): Alias((name, *key[1:]), copies.get(key, key)) for key in keys}
    return da.Array(
        HighLevelGraph.from_collections(name, layer, [gate, array]), name, array.chunks, meta=array
    )


def _run(node: GraphNode, needs: list[Any], *values: Any) -> Any:
    return node(dict(zip(needs, values, strict=False)))
