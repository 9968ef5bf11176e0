"""A sample of rows that depends on what the rows hold and not on their order."""

import numpy as np

from partita.kernels import row_hashes
from partita.table.columns import Table

_BLOCK_CELLS = 1 << 17
_ROWS, _CELLS = 12_000, 2_000_000
_ROWS_A_CLUSTER = 25


def sample_size(table: Table, k: int) -> int:
    """Enough rows to place thresholds well and to see each cluster; fewer if the table is wide."""
    wanted = min(_ROWS, max(_CELLS // max(len(table.used), 1), 500))
    return max(wanted, min(_ROWS_A_CLUSTER * k, 50_000))


def fingerprints(table: Table) -> np.ndarray:
    """One hash a row, of its cells in the columns that take part."""
    hashes, columns = np.empty(len(table), np.uint64), table.used
    step = max(_BLOCK_CELLS // len(columns), 256)
    for start in range(0, len(table), step):
        cells = [column.values[start : start + step] for column in columns]
        hashes[start : start + step] = row_hashes(np.stack(cells, axis=1, dtype=np.float64), 0, 1)
    return hashes


def sample_rows(hashes: np.ndarray, size: int, distinct: int = 0) -> np.ndarray:
    """About ``size`` rows, sorted by hash, with ``distinct`` different ones if there are so many.

    Even steps through the sorted hashes keep each repeated row at its share of the table.
    """
    order = np.argsort(hashes)
    if len(order) <= size:
        return order
    picks = np.arange(size) * len(order) // size
    if len(np.unique(hashes[order[picks]])) < 2 * distinct:
        firsts = np.unique(hashes[order], return_index=True)[1]
        picks = np.union1d(picks, firsts[: 2 * distinct])
    return order[picks]


def labelled_sample(table: Table, labels: np.ndarray) -> np.ndarray:
    """Rows in which each label has its share, and one row at least."""
    size = sample_size(table, int(labels.max()) + 1)
    if len(table) <= size:
        return np.arange(len(table))
    rows = np.random.default_rng(0).choice(len(table), size, replace=False)
    one_each = np.full(labels.max() + 2, rows[0])
    one_each[labels + 1] = np.arange(len(table))
    return np.union1d(rows, one_each[np.bincount(labels[rows] + 1, minlength=len(one_each)) == 0])
