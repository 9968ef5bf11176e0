"""The middle of each cluster, in the table's own columns and units."""

import math
from collections.abc import Iterable

import numpy as np

from partita.kernels import group_means
from partita.table import Column, OutlyingCell, Table, format_value
from partita.table.columns import all_finite, shared_matrix

Center = dict[str, float | str | None]


def centers(table: Table, codes: np.ndarray, k: int, skip: Iterable[OutlyingCell]) -> list[Center]:
    """For the clusters 0 to k - 1, each column's mean, or its most frequent category.

    Missing cells and those in ``skip`` do not count. Dates are ISO text; None stands for no cell.
    """
    skipped: dict[str, list[int]] = {}
    for cell in skip:
        skipped.setdefault(cell.column, []).append(cell.row)
    slots = codes.astype(np.intp) + 1  # slot 0 takes whatever does not count
    means = _array_means(table, slots, k)
    by_column = {}
    for column in table.used:
        if column.kind == "category":
            by_column[column.name] = _modes(column, slots, k)
        elif column.name in means and column.name not in skipped:
            by_column[column.name] = _shown(column, means[column.name])
        else:
            own = _means(column, slots, k, skipped.get(column.name, []))
            by_column[column.name] = _shown(column, own)
    return [{name: values[code] for name, values in by_column.items()} for code in range(k)]


def _array_means(table: Table, slots: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """If the columns are those of one complete array, their means from one pass along its rows."""
    matrix = shared_matrix([column.values for column in table.used])
    if matrix is None or matrix.shape[1] < 2 or not matrix.flags.c_contiguous:
        return {}
    if matrix.dtype.kind != "f" or not all_finite(matrix):
        return {}
    means, sizes = group_means(matrix, slots, k + 1)
    means[sizes == 0] = np.nan
    return {column.name: own for column, own in zip(table.used, means[1:].T, strict=True)}


def _means(column: Column, slots: np.ndarray, k: int, skipped: list[int]) -> np.ndarray:
    unused = column.missing
    unused[skipped] = True
    if unused.any():
        slots = np.where(unused, 0, slots)
    counts = np.bincount(slots, minlength=k + 1)
    sums = np.bincount(slots, column.values, k + 1)[1:]
    if np.isinf(sums).any():  # near the largest float, divide before adding
        sums = np.bincount(slots, column.values / counts[slots], k + 1)[1:]
        counts = np.sign(counts)
    return sums / np.where(counts[1:], counts[1:], np.nan)


def _shown(column: Column, means: np.ndarray) -> list[float | str | None]:
    if column.kind != "date":
        return [None if math.isnan(mean) else mean for mean in means.tolist()]
    steps = 86_400 if np.any(column.values[:1000] % 1 > 0) else 1  # seconds, or whole days
    return [None if np.isnan(m) else format_value(column, round(m * steps) / steps) for m in means]


def _modes(column: Column, slots: np.ndarray, k: int) -> list[float | str | None]:
    width = len(column.categories) + 1
    pairs = slots * width + (column.values + 1)
    if (k + 1) * width <= 4 * len(pairs):
        counts = np.bincount(pairs)
        pairs = np.flatnonzero(counts)
        counts = counts[pairs]
    else:
        pairs, counts = np.unique(pairs, return_counts=True)
    slot, value = np.divmod(pairs, width)
    order = np.flatnonzero((slot > 0) & (value > 0))
    order = order[np.lexsort((-counts[order], slot[order]))]
    modes: list[float | str | None] = [None] * k
    for best in order[np.unique(slot[order], return_index=True)[1]]:
        modes[slot[best] - 1] = column.categories[value[best] - 1]
    return modes
