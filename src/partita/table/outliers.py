"""Cells that lie far from the rest of their column."""

from typing import NamedTuple

import numpy as np

from partita.table.columns import Column, Table, extremes

#: A cell is outlying if it lies beyond the middle 98 % by this many times their range. A long
#: tail seldom reaches that far.
_FAR = 5.0
FEWEST_TO_JUDGE = 20


def sorted_cells(values: np.ndarray) -> np.ndarray:
    """The cells that are not missing, in order, so that sums do not depend on the rows' order."""
    ordered = np.sort(values)
    return ordered[: np.searchsorted(ordered, np.nan)].astype(np.float64, copy=False)


def without_outliers(ordered: np.ndarray) -> np.ndarray:
    if len(ordered) < FEWEST_TO_JUDGE:
        return ordered
    ends = -(-len(ordered) // 100)
    low, high = float(ordered[ends]), float(ordered[-1 - ends])
    reach = _FAR * (high - low) or np.inf  # if all these are equal, the others are all there is
    return ordered[ordered.searchsorted(low - reach) : ordered.searchsorted(high + reach, "right")]


class OutlyingCell(NamedTuple):
    #: Counted from 0.
    row: int
    column: str
    value: float


class Outliers(NamedTuple):
    #: The farthest first; not all, if there are many.
    cells: list[OutlyingCell]
    #: The number of rows that have such a cell.
    n_rows: int


def outlying_cells(table: Table, limit: int = 20) -> list[OutlyingCell]:
    return find_outliers(table, limit).cells


def find_outliers(table: Table, limit: int = 20) -> Outliers:
    found, every = [], set[int]()
    for column in _with_long_tails(table):
        ordered = sorted_cells(column.values)
        if len(body := without_outliers(ordered)) == len(ordered):
            continue
        rows = np.flatnonzero((column.values < body[0]) | (column.values > body[-1]))
        values = column.values[rows]
        every.update(rows.tolist())
        with np.errstate(over="ignore"):
            distances = np.abs(values - body[len(body) // 2]) / (body[-1] - body[0])
        for i in np.argsort(-distances, kind="stable")[:limit]:
            found.append((-distances[i], OutlyingCell(int(rows[i]), column.name, float(values[i]))))
    return Outliers([cell for _, cell in sorted(found)[:limit]], len(every))


def _with_long_tails(table: Table) -> list[Column]:
    """Rule out, without a sort, the columns whose whole range is near that of their middle."""
    columns = [column for column in table.used if column.kind in ("number", "date")]
    if not columns or (step := len(table) // 500) < 2:
        return columns
    if (matrix := table.as_array(columns)) is not None:
        (lows, highs), some = extremes(matrix), matrix[::step]
    else:
        lows, highs = (np.array([f.reduce(c.values) for c in columns]) for f in (np.fmin, np.fmax))
        some = np.stack([column.values[::step] for column in columns], axis=1)
    low, high = np.sort(some, axis=0)[[len(some) // 10, -len(some) // 10]]
    with np.errstate(over="ignore"):
        reach = _FAR * (high - low)
        plain = (lows >= low - reach) & (highs <= high + reach)
    return [column for column, is_plain in zip(columns, plain, strict=True) if not is_plain]
