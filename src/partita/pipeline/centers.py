"""The middle of each cluster, in the table's own columns and units."""

from collections.abc import Iterable

import numpy as np

from partita.table import Column, OutlyingCell, Table, format_value

Center = dict[str, float | str | None]


def centers(table: Table, codes: np.ndarray, k: int, skip: Iterable[OutlyingCell]) -> list[Center]:
    """For the clusters 0 to k - 1, each column's mean, or its most frequent category.

    Missing cells and those in ``skip`` do not count. Dates are ISO text; None stands for no cell.
    """
    skipped: dict[str, list[int]] = {}
    for cell in skip:
        skipped.setdefault(cell.column, []).append(cell.row)
    slots = codes.astype(np.intp) + 1  # slot 0 takes whatever does not count
    sizes = np.bincount(slots, minlength=k + 1)
    by_column = {}
    for column in table.used:
        if column.kind == "category":
            by_column[column.name] = _modes(column, slots, k)
            continue
        unused = column.missing
        unused[skipped.get(column.name, [])] = True
        counts = sizes - np.bincount(slots[unused], minlength=k + 1)
        values = np.where(unused, 0, column.values) if unused.any() else column.values
        means = np.bincount(slots, values, k + 1) / np.maximum(counts, 1)
        if not np.isfinite(means).all():  # near the largest float, divide before adding
            means = np.bincount(slots, values / np.maximum(counts, 1)[slots], k + 1)
        by_column[column.name] = [
            _shown(column, mean) if count else None
            for mean, count in zip(means[1:].tolist(), counts[1:], strict=True)
        ]
    return [{name: values[code] for name, values in by_column.items()} for code in range(k)]


def _shown(column: Column, mean: float) -> float | str:
    if column.kind != "date":
        return mean
    whole_days = not np.any(column.values[:1000] % 1 > 0)
    return format_value(column, round(mean) if whole_days else round(mean * 86_400) / 86_400)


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
