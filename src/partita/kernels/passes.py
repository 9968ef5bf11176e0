"""One-line passes over a matrix. Each takes a thread count, or a pool that is already open."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from partita.kernels._core import Partition, Rows, Sums, pair_distances
from partita.kernels.matrix import Extent, as_matrix, as_weights, refuse_values
from partita.kernels.pool import BlockPool

Threads = int | BlockPool | None


def _opened(threads: Threads) -> AbstractContextManager[BlockPool]:
    return nullcontext(threads) if isinstance(threads, BlockPool) else BlockPool(threads)


def _doubles(values: np.ndarray) -> np.ndarray:
    return np.array(values, np.float64, order="C")  # small, and aligned wherever it came from


def nearest(X: np.ndarray, centers: np.ndarray, n_threads: Threads = None) -> np.ndarray:
    """The index of each row's nearest centre, the lower on a tie. Refuses NaN and infinity."""
    X = as_matrix(X)
    with _opened(n_threads) as pool:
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
    with _opened(n_threads) as pool:
        labels = np.require(labels, np.int32, ["C", "A"])
        return Rows(as_matrix(X)).errors(centers, labels, pool)


def distances(X: np.ndarray, points: np.ndarray, n_threads: Threads = None) -> np.ndarray:
    """The Euclidean distance from each row to each point. Refuses NaN and infinity."""
    with _opened(n_threads) as pool:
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
    with _opened(n_threads) as pool:
        rows = Rows(as_matrix(X), as_weights(weights, len(X)))
        sums = Sums(Extent.of(rows, pool).grid(), k, rows.d)
        sums.add_rows(rows, np.require(labels, np.int32, ["C", "A"]), 1, pool)
    return sums.means()


def row_hashes(X: np.ndarray, seed: int, n_threads: Threads = None) -> np.ndarray:
    """A uint64 for each row from its values and the seed alone. NaN is allowed."""
    with _opened(n_threads) as pool:
        return Rows(as_matrix(X)).hashes(seed % 2**64, pool)


def hash_order(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts the hashes, and whether each after the first equals the one before."""
    if len(hashes) < 10_000:
        ordered = hashes[order := hashes.argsort()]
        return order, ordered[1:] == ordered[:-1]
    # Sorting values is several times quicker than argsort, so the index rides in the low bits.
    low = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = hashes & ~low
    keys |= np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    repeated = keys[1:] ^ keys[:-1] <= low
    keys &= low
    order, pairs = keys.view(np.int64), repeated.nonzero()[0]
    equal = hashes[order[pairs]] == hashes[order[pairs + 1]]
    if not equal.all():  # some hashes differ only in the bits that were given up
        places = np.union1d(pairs, pairs + 1)
        order[places] = order[places][hashes[order[places]].argsort()]
        repeated[pairs] = hashes[order[pairs]] == hashes[order[pairs + 1]]
    return order, repeated


def sample_rows(
    X: np.ndarray,
    size: int,
    seed: int,
    n_threads: Threads = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Indices of at most ``size`` rows. Which rows, and in what order, depends only on content.

    Duplicates are drawn in proportion to their number. With weights, rows are drawn in
    proportion to those, some more than once.
    """
    order = hash_order(row_hashes(X, seed, n_threads))[0]
    if weights is not None:
        reached = np.cumsum(weights[order])
        return order[np.searchsorted(reached, (np.arange(size) + 0.5) * (reached[-1] / size))]
    if len(order) <= size:
        return order
    return order[(2 * np.arange(size) + 1) * len(order) // (2 * size)]
