"""One-line passes over a matrix. Each takes a thread count, or a pool that is already open."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from partita.kernels._core import Partition, Rows, Sums, pair_distances, rank_centers
from partita.kernels._sparse import SparseRows, rank_sparse
from partita.kernels.matrix import Extent, as_matrix, as_weights, refuse_values
from partita.kernels.pool import BlockPool

Threads = int | BlockPool | None


def opened(threads: Threads) -> AbstractContextManager[BlockPool]:
    return nullcontext(threads) if isinstance(threads, BlockPool) else BlockPool(threads)


def _doubles(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float64, ["C", "A"])


def nearest(X: np.ndarray, centers: np.ndarray, n_threads: Threads = None) -> np.ndarray:
    """The index of each row's nearest centre, the lower on a tie. Refuses NaN and infinity."""
    with opened(n_threads) as pool:
        return labelled(Rows(as_matrix(X)), centers, pool)


def labelled(rows: Rows, centers: np.ndarray, pool: BlockPool) -> np.ndarray:
    """``nearest``, for dense or sparse rows."""
    if _suits_ranking(rows, centers):
        return ranked(rows, centers, 1, pool)[0][:, 0]
    partition = Partition(rows, len(centers), None, pool)
    try:
        partition.assign(_doubles(centers))
    except OverflowError:
        refuse_values(rows.X)
    return partition.labels


def _suits_ranking(rows: Rows, centers: np.ndarray) -> bool:
    """Ranking can skip spans of centres, which repays its greater cost for each row."""
    return isinstance(rows, SparseRows) or (len(centers) >= 768 and rows.d >= 48 and rows.n >= 256)


def ranked(
    rows: Rows, centers: np.ndarray, m: int, pool: BlockPool, biases: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's m nearest centres, their squared distances plus any biases, and whether some
    first place may be tied. Refuses NaN and infinity."""
    if isinstance(rows, SparseRows):
        Extent.of(rows)
        return rank_sparse(rows, centers, m, biases, pool)
    labels, errors, tied = rank_centers(rows, _doubles(centers), m, biases, pool)
    if not errors[:, -1].max() < np.inf or labels[:, -1].max() >= len(centers):
        refuse_values(rows.X)
    return labels, errors, tied


def measured(
    rows: Rows, centers: np.ndarray, pool: BlockPool, sums: Sums | None = None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's nearest centre, its squared distance, and whether some row may be tied.

    The rows are added to any ``sums``.
    """
    if _suits_ranking(rows, centers):
        labels, errors, tied = ranked(rows, centers, 1, pool)
        if sums is not None:
            sums.add_rows(rows, labels[:, 0], 1, pool)
        return labels[:, 0], errors[:, 0], tied
    partition = Partition(rows, len(centers), None, pool)
    try:
        errors = partition.measure(_doubles(centers), sums)
    except OverflowError:
        refuse_values(rows.X)
    return partition.labels, errors, partition.tied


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
        return distances_from(Rows(as_matrix(X)), points, pool)


def distances_from(rows: Rows, points: np.ndarray, pool: BlockPool) -> np.ndarray:
    Extent.of(rows, pool)
    if isinstance(rows, SparseRows):
        squared = rank_sparse(rows, points, 0, None, pool)[1]
        return np.sqrt(squared, out=squared).astype(rows.X.dtype, copy=False)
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
