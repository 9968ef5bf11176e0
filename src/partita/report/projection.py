"""A sample of the rows in a plane, for the map."""

from typing import NamedTuple

import numpy as np

from partita.engines.axes import principal_axes
from partita.kernels import even_steps, group_means
from partita.metrics import directions
from partita.pipeline import Result
from partita.report.wording import abridged

_MAP_POINTS, _ROWS_A_CLUSTER = 2_000, 10
_MOST_CORRELATED = 300  # of more columns than this, only the variances count
_RIDGE = 0.05  # of a column's variance, so that a flag which no cluster mixes is not infinitely far


class Projection(NamedTuple):
    points: np.ndarray
    #: The position of each point's cluster, or -1.
    codes: np.ndarray
    axis_names: tuple[str, str]
    #: Whether the axes are columns of the table, in their own units.
    in_units: bool
    #: Each point's row in ``result.table``.
    rows: np.ndarray


def projection(result: Result) -> Projection:
    """Two number columns as they are, or else the two axes that best separate the clusters."""
    table = result.table
    each = max(min(_ROWS_A_CLUSTER, _MAP_POINTS // (4 * result.k + 1)), 1)
    rows = table.sample(min(_MAP_POINTS, table.sample_size(1)), result.codes, each=each)
    rows = np.arange(len(table)) if len(table) <= _MAP_POINTS // 4 else np.unique(rows)
    rows = rows if table.blank is None else rows[~table.blank[rows]]
    rows = rows[table.hashes[rows].argsort(kind="stable")][even_steps(len(rows), 2 * _MAP_POINTS)]
    plain = not (
        result.outliers
        or any(getattr(c, "is_skewed", 0) for c in result.statistics.columns if c.column.used)
    )
    if plain and [(c.kind, c.unit) for c in table.used] == [("number", None)] * 2:
        across, up = table.used
        points = np.column_stack([across.values[rows], up.values[rows]]).astype(float)
        rows, points = (part[~np.isnan(points).any(axis=1)] for part in (rows, points))
        return Projection(points, result.codes[rows], (across.name, up.name), True, rows)

    X, codes = table.drawn(rows).matrix.astype(np.float64), result.codes[rows]
    X /= np.abs(X).max() or 1
    X = directions(X) if result.data.by_cosine else X
    X -= X.mean(axis=0)
    X /= np.where(deviations := X.std(axis=0), deviations, 1)
    points = discriminants(X, codes)
    first, second = (_named(axis, X, result) for axis in points.T)
    return Projection(points, codes, (first, second), False, rows)


def discriminants(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Standardised rows on Fisher's two leading discriminants.

    Two clusters have only one, and then the other axis is the widest that is left.
    """
    (n, d), rng = X.shape, np.random.default_rng(0)
    groups = np.unique(codes, return_inverse=True)[1]
    means, sizes = group_means(X, groups, int(groups.max()) + 1)
    residuals, shrinkage = X - means[groups], d / (d + n)
    variances = (residuals**2).mean(axis=0)
    if d <= _MOST_CORRELATED:
        within = (1 - shrinkage) * (residuals.T @ residuals) / n
        spreads, vectors = np.linalg.eigh(within + np.diag(shrinkage * variances + _RIDGE))
        whitener = (vectors / np.sqrt(spreads)) @ vectors.T
        white, means = X @ whitener, means @ whitener
    else:
        white, means = (part / np.sqrt(variances + _RIDGE) for part in (X, means))
    # The root of a size lets a small cluster show, and keeps a stray one from taking an axis.
    means = (means - np.average(means, axis=0, weights=np.sqrt(sizes))) * sizes[:, None] ** 0.25
    axes = principal_axes(means, 2, rng)[0][: len(sizes) - 1]
    found = white @ axes.T
    if len(axes) < 2:
        rest = X - found @ np.linalg.lstsq(found, X)[0] if len(axes) else X
        more = (
            principal_axes(rest, 2 - len(axes), rng)[0] if rest.std() > 1e-9 else np.empty((0, d))
        )
        found = np.hstack([found, rest @ more.T])
    return np.hstack([found, np.zeros((n, 2 - found.shape[1]))])


def _named(axis: np.ndarray, X: np.ndarray, result: Result) -> str:
    """By the columns that follow it most closely."""
    if not axis.std():
        return ""
    correlations = (axis - axis.mean()) @ X / (len(X) * axis.std())
    names, words = result.table.encoder.names, dict[str, str]()
    for at in np.argsort(-np.abs(correlations).round(6), kind="stable")[:20].tolist():
        if len(words) < 2 and abs(correlations[at]) >= 0.6 * np.abs(correlations).max():
            column = result.table.column(names[at])
            has_order = column.kind in ("number", "date") or column.ordered
            way = ("higher " if correlations[at] > 0 else "lower ") * has_order
            words.setdefault(column.name, way + abridged(column.name.rpartition("… ")[2], 36))
    both = ", ".join(words.values())
    return (both if len(both) <= 50 else next(iter(words.values()))) + " →"
