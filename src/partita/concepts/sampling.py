"""A sample of rows that depends on what the rows hold and not on their order."""

import numpy as np

from partita.concepts.selectors import magnitudes
from partita.kernels import hash_order, row_hashes
from partita.table.columns import Table

_BLOCK_CELLS = 1 << 17
_ROWS, _CELLS = 12_000, 2_000_000
_ROWS_A_CLUSTER = 25
_MOST_ROWS = 50_000  # with the rows added for rare clusters, still within what splits.py ranks


def sample_size(table: Table, k: int) -> int:
    """Enough rows to place thresholds well and to see each cluster; fewer if the table is wide."""
    affordable = _CELLS // max(len(table.used), 1)
    for_clusters = min(_ROWS_A_CLUSTER * k, max(5 * affordable, 2 * k), _MOST_ROWS)
    return max(min(affordable, _ROWS), for_clusters, 500)


def fingerprints(table: Table) -> np.ndarray:
    """One hash a row, of its cells in the columns that take part."""
    hashes, columns = np.empty(len(table), np.uint64), [magnitudes(c) for c in table.used]
    step = max(_BLOCK_CELLS // len(columns), 256)
    for start in range(0, len(table), step):
        cells = [values[start : start + step] for values in columns]
        hashes[start : start + step] = row_hashes(np.stack(cells, axis=1, dtype=np.float64), 0, 1)
    return hashes


def sample_rows(hashes: np.ndarray, size: int, distinct: int = 0) -> np.ndarray:
    """About ``size`` rows, sorted by hash, with ``distinct`` different ones if there are so many.

    Even steps through the sorted hashes keep each repeated row at its share of the table.
    """
    order = hash_order(hashes)[0]
    if len(order) <= size:
        return order
    picks = np.arange(size) * len(order) // size
    if len(np.unique(hashes[order[picks]])) < 2 * distinct:
        firsts = np.unique(hashes[order], return_index=True)[1]
        picks = np.union1d(picks, firsts[: 2 * distinct])
    return order[picks]


def labelled_sample(labels: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """About ``size`` rows in which each label has its share, and one row at least."""
    if len(labels) <= size:
        return np.arange(len(labels))
    rows = np.random.default_rng(seed).choice(len(labels), size, replace=False)
    unseen = np.bincount(labels[rows] + 1, minlength=labels.max() + 2) == 0
    rare = unseen[labels + 1].nonzero()[0]
    return np.sort(np.append(rows, rare[np.unique(labels[rare], return_index=True)[1]]))
