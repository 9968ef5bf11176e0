"""The numbers behind the plots. All come from a bounded sample, so a plot's size is bounded."""

from typing import NamedTuple

import numpy as np

from partita.algorithms.axes import principal_axes
from partita.pipeline import Result
from partita.pipeline.data import sample_rows
from partita.table import Column, Table

MOST_CLUSTERS = 30
_SAMPLE_CELLS = 2_000_000
_MAP_POINTS = 2_000


def shown_clusters(result: Result) -> list[int]:
    """The positions of the largest clusters, in order."""
    sizes = np.array(list(result.sizes.values()))
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLUSTERS]).tolist()


def sample(result: Result, width: int = 1) -> np.ndarray:
    return sample_rows(len(result.table), max(min(_SAMPLE_CELLS // width, 200_000), 2_000))


def ranked_columns(result: Result) -> list[Column]:
    """The used columns, those that differ most between the clusters first."""
    used = result.table.used
    rows = sample(result, len(used))
    slots = result.codes[rows].astype(np.intp) + 1
    return sorted(used, key=lambda column: -_association(column, column.values[rows], slots))


def _association(column: Column, values: np.ndarray, slots: np.ndarray) -> float:
    """The share of a column's variation that lies between the clusters; of numbers, by rank."""
    present = values >= 0 if column.kind == "category" else ~np.isnan(values)
    _, values, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return 0.0
    slots = slots[present]
    sizes = np.maximum(np.bincount(slots), 1)
    if column.kind == "category":
        pairs, together = np.unique(slots * len(counts) + values, return_counts=True)
        chance = np.sum(counts**2) / len(values)
        matched = np.sum(together**2 / sizes[pairs // len(counts)])
        return float((matched - chance) / (len(values) - chance))
    ranks = (np.cumsum(counts) - counts / 2)[values] - len(values) / 2
    return float(np.sum(np.bincount(slots, ranks) ** 2 / sizes) / np.sum(ranks**2))


class Projection(NamedTuple):
    points: np.ndarray
    #: The position of each point's cluster, or -1.
    codes: np.ndarray
    axis_names: tuple[str, str]
    #: Whether the axes are columns of the table, in their own units.
    in_units: bool


def projection(result: Result) -> Projection:
    """Rows in a plane: two number columns as they are, or else the two principal components."""
    rows, matrix = result.data.scored
    chosen = sample_rows(len(rows), _MAP_POINTS)
    rows, matrix = rows[chosen], matrix[chosen].astype(np.float64)
    table: Table = result.table
    if [column.kind for column in table.used] == ["number", "number"] and not result.outliers:
        across, up = table.used
        points = np.column_stack([across.values[rows], up.values[rows]])
        whole = ~np.isnan(points).any(axis=1)
        return Projection(points[whole], result.codes[rows][whole], (across.name, up.name), True)

    matrix /= np.abs(matrix).max() or 1
    matrix -= matrix.mean(axis=0)
    axes, spreads = principal_axes(matrix, 2, np.random.default_rng(0))
    points, shares = np.zeros((len(rows), 2)), np.zeros(2)
    points[:, : len(axes)] = matrix @ axes.T
    shares[: len(axes)] = spreads**2 / (matrix.var(axis=0).sum() or 1)
    first, second = (f"component {i} ({s:.0%} of the variance)" for i, s in enumerate(shares, 1))
    return Projection(points, result.codes[rows], (first, second), False)
