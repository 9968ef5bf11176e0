"""Samples that depend on what the rows hold and not on their order.

Rows are sorted by a hash of their content, and a systematic sample is taken along that order.
So each repeated row keeps its share of the table.
"""

import numpy as np

from partita.kernels._core import Rows
from partita.kernels.matrix import as_matrix
from partita.kernels.passes import Threads, opened


def row_hashes(X: np.ndarray, seed: int, n_threads: Threads = None) -> np.ndarray:
    """A uint64 for each row from its values and the seed alone. NaN is allowed."""
    with opened(n_threads) as pool:
        return Rows(as_matrix(X)).hashes(seed % 2**64, pool)


def hash_order(
    hashes: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts the hashes, and whether each after the first equals the one before.

    Equal ones are put in the order of any weights, which then add up to the same bits.
    """
    order, repeated = _hash_order(hashes)
    if weights is not None and repeated.any() and weights.min() < weights.max():
        places = (np.append(repeated, False) | np.append(False, repeated)).nonzero()[0]
        equal = order[places]
        order[places] = equal[np.lexsort((weights[equal], hashes[equal]))]
    return order, repeated


def _hash_order(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


def even_steps(n: int, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """At most ``size`` of the positions below n; with weights, some more than once."""
    if weights is not None:
        reached = np.cumsum(weights)
        return np.searchsorted(reached, (np.arange(size) + 0.5) * (reached[-1] / size))
    return np.arange(n) if n <= size else (2 * np.arange(size) + 1) * n // (2 * size)


def importance_sample(importance: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` distinct positions, drawn by importance, and the chance that each had."""
    chances = np.minimum(importance * (size / importance.sum()), 1)
    reached = chances.cumsum()
    drawn = reached.searchsorted(np.arange(0.5, reached[-1]))
    return drawn, chances[drawn]


def sample_rows(
    X: np.ndarray,
    size: int,
    seed: int,
    n_threads: Threads = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The indices of at most ``size`` rows of a matrix, drawn in proportion to any weights."""
    order = hash_order(row_hashes(X, seed, n_threads))[0]
    return order[even_steps(len(order), size, None if weights is None else weights[order])]
