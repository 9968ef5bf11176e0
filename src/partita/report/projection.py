"""A sample of the rows in a plane, for the map."""

from typing import NamedTuple

import numpy as np

from partita.engines.axes import principal_axes
from partita.kernels import even_steps
from partita.pipeline import Result

_MAP_POINTS = 2_000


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
    chosen = even_steps(len(rows), _MAP_POINTS)
    rows, matrix = rows[chosen], matrix[chosen].astype(np.float64)
    table = result.table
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
