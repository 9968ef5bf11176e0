"""Threads for blocks of work that release the GIL.

A pool lives for one fit, so none is ever inherited across a fork, and starts no thread until
there is work enough for one.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypeVar

from partita.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Value = TypeVar("Value")

MAX_THREADS = 1024


def default_threads() -> int:
    """The CPUs that this process may use, or ``OMP_NUM_THREADS``; within threadpoolctl's limit."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    count = int(asked) if asked.isdecimal() and int(asked) > 0 else min(cpus, cpu_quota())
    limit = _threadpoolctl_limit()
    return min(count, limit if limit < cpus else MAX_THREADS)


def _threadpoolctl_limit() -> int:
    """It keeps no record of its own, so ask the libraries that it set: OpenMP's, or else BLAS."""
    if "threadpoolctl" not in sys.modules:
        return MAX_THREADS
    libraries = _controlled_libraries(len(sys.modules))
    return max((each.num_threads or 1 for each in libraries), default=MAX_THREADS)


@lru_cache(1)
def _controlled_libraries(modules_loaded: int) -> list[Any]:
    controller = sys.modules["threadpoolctl"].ThreadpoolController()
    openmp = controller.select(user_api="openmp").lib_controllers
    if openmp or {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"} & set(os.environ):
        return openmp
    return controller.select(user_api="blas").lib_controllers


@cache
def cpu_quota(root: str = "/") -> int:
    """The CPUs' worth of time that a container may use, by the tightest of its control groups."""

    def words(*path: str) -> list[str]:
        with suppress(OSError), open(os.path.join(root, *path)) as file:
            return file.read().split()
        return []

    quotas = [MAX_THREADS]
    for line in [*words("proc/self/cgroup"), "0::/", "1:cpu:/"]:
        _, controllers, group = (line + "::").split(":")[:3]
        names = (
            group.strip("/").split("/")
            if "cpu" in controllers.split(",") or not controllers
            else []
        )
        for depth in range(len(names) + 1) if names else ():
            folder = os.path.join("sys/fs/cgroup", controllers, *names[:depth])
            found = words(folder, "cpu.max") or (
                words(folder, "cpu.cfs_quota_us") + words(folder, "cpu.cfs_period_us")
            )
            if len(found) == 2 and all(word.isdecimal() and int(word) for word in found):
                quotas.append(-(-int(found[0]) // int(found[1])))
    return min(quotas)


class BlockPool:
    """Use as a context manager. The calling thread is one of the ``n_threads``."""

    def __init__(self, n_threads: int | None = None) -> None:
        if n_threads is not None and not (
            isinstance(n_threads, Integral) and 1 <= n_threads <= MAX_THREADS
        ):
            raise InputError(
                f"n_threads must be None or a whole number from 1 to {MAX_THREADS}, "
                f"not {n_threads!r}"
            )
        self._size: int | None = n_threads
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._executor is not None:
            self._executor.shutdown()
            self._executor = None

    @property
    def size(self) -> int:
        if self._size is None:
            self._size = default_threads()
        return self._size

    def spread(self, function: Callable[[int, int], object], count: int, workers: int) -> None:
        """Call ``function(index, worker)`` for each index below ``count``, in any order.

        No two calls with one ``worker`` overlap. After an exception or Ctrl-C no further call
        starts. Not for use from within one of those calls.
        """
        indices, held = iter(range(count)), [function]
        stopped = False

        def work(worker: int) -> None:
            nonlocal stopped
            try:
                for index in indices:
                    if stopped:
                        return
                    held[0](index, worker)
            except BaseException:
                stopped = True
                raise

        helpers = range(1, min(workers, self.size, count))
        if helpers and self._executor is None:
            from concurrent.futures import ThreadPoolExecutor

            self._executor = ThreadPoolExecutor(self.size - 1, "partita")
        futures = []
        try:
            if self._executor is not None:
                futures = [self._executor.submit(work, worker) for worker in helpers]
            work(0)
        except BaseException:
            stopped = True
            raise
        finally:
            # Even after a failure, as the caller may free what a running block still writes to.
            errors = [future.exception() for future in futures if not future.cancel()]
            held.clear()  # a cancelled call waits in the queue, and would keep the rows alive
        for error in errors:
            if error is not None:
                raise error

    def map(self, function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        """``function`` of each item, in order."""
        results: list[Any] = list(items)

        def replace(index: int, worker: int) -> None:
            results[index] = function(results[index])

        self.spread(replace, len(results), self.size)
        return results
