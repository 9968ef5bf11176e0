"""The chunks of a Dask array as blocks. Tasks keep no state, so Dask can redo any of them."""

import sys
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from partita.engines.kmeans.blocks import BlockFunction, Blocks, Value, is_single
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, as_matrix, as_rows

FAN_IN = 8  # results merged by one task


def is_dask(X: Any) -> bool:
    """Whether ``X`` is a Dask array or frame."""
    return type(X) is not np.ndarray and hasattr(X, "__dask_graph__") and hasattr(X, "ndim")


def by_rows(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(f"X must have 2 dimensions, rows by columns, not shape {X.shape}")
    return (X.to_dask_array(lengths=True) if hasattr(X, "columns") else X).rechunk({1: -1})


class Distributed(Blocks):
    def __init__(self, X: Any, spherical: bool, n_threads: int | None) -> None:
        self.array = by_rows(X)
        if _has_client():  # a cluster can spill what it keeps; a local scheduler cannot
            self.array = self.array.persist()
        self.chunks = list(self.array.to_delayed().ravel())
        self.d, self.single = self.array.shape[1], is_single(self.array.dtype)
        self.spherical = spherical
        self.n_threads = n_threads or 1  # Dask already runs a task on each core
        self.extent = self.fold(partial(Extent.of, name="a chunk of X"), Extent.merged)

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        from dask import delayed

        # One key for the function, so that the centres inside it travel once to each worker.
        shared = delayed(partial(_on_chunk, function, self.spherical, self.n_threads))
        tasks = [delayed(_call)(shared, chunk) for chunk in self.chunks]
        while len(tasks) > 1:
            groups = (tasks[at : at + FAN_IN] for at in range(0, len(tasks), FAN_IN))
            tasks = [delayed(_merged)(merge, *group) for group in groups]
        if (value := tasks[0].compute(optimize_graph=False)) is None:
            raise InputError("X has no rows")
        return value


def _has_client() -> bool:
    module = sys.modules.get("distributed")
    try:
        return module is not None and module.get_client() is not None
    except ValueError:
        return False


def _call(function: Callable[[Any], Value], chunk: Any) -> Value:
    return function(chunk)


def _on_chunk(
    function: BlockFunction[Value], spherical: bool, n_threads: int, chunk: Any
) -> Value | None:
    if not chunk.shape[0]:
        return None
    with BlockPool(n_threads) as pool:
        return function(
            as_rows(as_matrix(chunk, "a chunk of X", True), spherical, None, pool), pool
        )


def _merged(merge: Callable[[Value, Value], Value], *values: Value | None) -> Value | None:
    present = [value for value in values if value is not None]
    return reduce(merge, present) if present else None
