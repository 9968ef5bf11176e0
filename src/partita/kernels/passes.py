"""One-line passes over a matrix. Each takes a thread count, or a pool that is already open."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from partita.kernels._core import Partition, Rows, Sums, pair_distances
from partita.kernels.matrix import Extent, as_matrix, as_weights, refuse_values
from partita.kernels.pool import BlockPool

Threads = int | BlockPool | None


def opened(threads: Threads) -> AbstractContextManager[BlockPool]:
    return nullcontext(threads) if isinstance(threads, BlockPool) else BlockPool(threads)


def _doubles(values: np.ndarray) -> np.ndarray:
    return np.array(values, np.float64, order="C")  # small, and aligned wherever it came from


def nearest(X: np.ndarray, centers: np.ndarray, n_threads: Threads = None) -> np.ndarray:
    """The index of each row's nearest centre, the lower on a tie. Refuses NaN and infinity."""
    X = as_matrix(X)
    with opened(n_threads) as pool:
        partition = Partition(Rows(X), len(centers), None, pool)
        try:
            partition.assign(_doubles(centers))
        except OverflowError:
            refuse_values(X)
    return partition.labels


def squared_errors(
    X: np.ndarray, centers: np.ndarray, labels: np.ndarray, n_threads: Threads = None
) -> np.ndarray:
    """Each row's squared distance from its centre; 0 for label -1."""
    with opened(n_threads) as pool:
        labels = np.require(labels, np.int32, ["C", "A"])
        return Rows(as_matrix(X)).errors(centers, labels, pool)


def distances(X: np.ndarray, points: np.ndarray, n_threads: Threads = None) -> np.ndarray:
    """The Euclidean distance from each row to each point. Refuses NaN and infinity."""
    with opened(n_threads) as pool:
        rows = Rows(as_matrix(X))
        Extent.of(rows, pool)
        return pair_distances(rows, _doubles(points), pool)


def group_means(
    X: np.ndarray,
    labels: np.ndarray,
    k: int,
    weights: np.ndarray | None = None,
    n_threads: Threads = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's float64 mean (zero if it is empty) and weight, the same in any row order."""
    with opened(n_threads) as pool:
        rows = Rows(as_matrix(X), as_weights(weights, len(X)))
        sums = Sums(Extent.of(rows, pool).grid(), k, rows.d)
        sums.add_rows(rows, np.require(labels, np.int32, ["C", "A"]), 1, pool)
    return sums.means()
