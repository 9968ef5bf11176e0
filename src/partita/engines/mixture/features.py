"""A statistical view of a table, and how much a partition tells about its cells.

Within a cluster, categories are independent and numbers are Gaussian with one covariance for all
clusters. Sharing the covariance lets correlated columns count once, and leaves no cluster a way
to shrink onto a few stray rows.

Products over the rows use einsum and not BLAS, whose threads stall on a busy machine when given
many small jobs, and whose rounding may depend on their number.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.kernels import group_means
from partita.table.columns import Column, Table

_MAX_CORRELATED = 128  # with more numbers than this, their covariance is taken to be diagonal
_SHRINKAGE = 0.15  # of the covariance toward its diagonal, even with rows to spare
_FLOOR = 0.05  # of the variance that evenly spread data would leave within a cluster
_RIDGE = 0.05  # of the regression that guesses missing numbers
_SMOOTHING = 0.05  # of each cluster's shares toward those of the whole table
_INDICATOR_CELLS = 16_000_000
_COMMON = 0.02  # missing cells more frequent than this are a trait of their rows


@dataclass(frozen=True)
class Spread:
    """The covariance within clusters, as the map that makes it the identity."""

    whitener: np.ndarray
    #: The weighted sum of the logs of the standard deviations.
    log_volume: float

    def whiten(self, points: np.ndarray) -> np.ndarray:
        return points * self.whitener if self.whitener.ndim == 1 else points @ self.whitener.T

    def solve(self, points: np.ndarray) -> np.ndarray:
        """The points times the inverse of the covariance."""
        white = self.whiten(points)
        return white * self.whitener if self.whitener.ndim == 1 else white @ self.whitener


class Features:
    """The rows as ``matrix``: standardised numbers, then a 0/1 indicator for each category.

    The rarest categories of a column share one indicator. ``k`` is the most clusters expected.
    """

    def __init__(self, table: Table, k: int) -> None:
        numbers, blocks = [], []
        n_categories = max(sum(column.kind == "category" for column in table.used), 1)
        limit = min(max(2 * k, 32), max(_INDICATOR_CELLS // (len(table) * n_categories), 4))
        # Heaviest first: each number is weighted for what it adds to those before it.
        for column in sorted(table.used, key=lambda column: -column.weight):
            missing = column.missing
            values, codes = np.unique(column.values[~missing], return_inverse=True)
            levels = np.full(len(table), len(values) if missing.mean() > _COMMON else -1)
            if len(values) > 2 and (column.kind != "category" or column.ordered):
                numbers.append((*_standardised(column, values, codes), column.weight, missing))
                codes = np.zeros_like(codes)
            levels[~missing] = codes
            if (block := _indicators(levels, limit)).shape[1] > 1:
                blocks.append((block, column.weight))
        self.n_numbers = len(numbers)
        self.matrix = np.empty((len(table), len(numbers) + sum(b.shape[1] for b, _ in blocks)))
        if numbers or blocks:
            self.matrix[:] = np.column_stack([part[0] for part in (*numbers, *blocks)])
        self._guess([np.flatnonzero(gaps) for *_, gaps in numbers])
        self._rounding = np.array([rounding for _, rounding, *_ in numbers])
        self._widths = np.array([block.shape[1] for block, _ in blocks], np.intp)
        self._starts = np.cumsum(self._widths) - self._widths
        self._shares = self.indicators.mean(axis=0)
        self.number_weights = np.array([weight for _, _, weight, _ in numbers])
        self.indicator_weights = np.repeat([weight for _, weight in blocks], self._widths)

    def _guess(self, gaps: list[np.ndarray]) -> None:
        """Move each missing number from its column's mean to what the rest of its row suggests."""
        if self.matrix.shape[1] > _MAX_CORRELATED or not any(map(len, gaps)):
            return
        means = self.matrix.mean(axis=0)
        some = self.matrix[:: -(-len(self) // 2_000)] - means
        covariance = np.einsum("ni,nj->ij", some, some) / len(some)
        precision = np.linalg.inv(covariance + _RIDGE * np.eye(len(means)))
        for _ in range(5):
            for j, rows in enumerate(gaps):
                pull = np.einsum("ni,i->n", self.matrix[rows] - means, precision[j])
                self.matrix[rows, j] -= pull / precision[j, j]

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def numbers(self) -> np.ndarray:
        return self.matrix[:, : self.n_numbers]

    @property
    def indicators(self) -> np.ndarray:
        return self.matrix[:, self.n_numbers :]

    def take(self, rows: np.ndarray) -> "Features":
        part = copy(self)
        part.matrix = self.matrix[rows]
        for cached in "_scatter", "_baseline":
            vars(part).pop(cached, None)
        return part

    def totals(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size of each cluster that has rows, and the sum of its rows."""
        means, sizes = group_means(self.matrix, labels, int(labels.max()) + 1, n_threads=1)
        return sizes[sizes > 0], (means * sizes[:, None])[sizes > 0]

    @cached_property
    def _scatter(self) -> np.ndarray:
        numbers = self.numbers
        if self.n_numbers > _MAX_CORRELATED:
            return np.einsum("ij,ij->j", numbers, numbers)
        return np.einsum("ni,nj->ij", numbers, numbers)

    def mean_square(self, spread: Spread) -> float:
        """The mean squared length of the rows' numbers, once whitened."""
        solved = spread.solve(self._scatter)
        return float(solved.sum() if solved.ndim == 1 else solved.trace()) / len(self)

    def spread(self, sizes: np.ndarray, sums: np.ndarray) -> Spread:
        """The covariance of the numbers within clusters of these sizes and sums."""
        d, n, weights = self.n_numbers, len(self), self.number_weights
        sums = sums[:, :d]
        means = sums / sizes[:, None]
        floor = _FLOOR * len(sizes) ** (-2 / max(d, 1)) + self._rounding
        if self._scatter.ndim == 1:
            deviations = np.sqrt((self._scatter - (means * sums).sum(axis=0)) / n + floor)
            return Spread(np.sqrt(weights) / deviations, weights @ np.log(deviations))
        within = (self._scatter - means.T @ sums) / n
        variances = within.diagonal() + floor
        within *= (1 - _SHRINKAGE) * n / (n + d)
        within.flat[:: d + 1] = variances
        root = np.linalg.cholesky(within)
        whitener = np.sqrt(weights)[:, None] * np.linalg.inv(root)
        return Spread(whitener, weights @ np.log(root.diagonal()))

    def log_shares(self, sizes: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """For each cluster, the weighted log of the chance of each category."""
        counts = sums[:, self.n_numbers :] + (1 + _SMOOTHING * sizes[:, None]) * self._shares
        if counts.size:
            counts /= np.add.reduceat(counts, self._starts, axis=1).repeat(self._widths, axis=1)
        return np.log(counts) * self.indicator_weights

    def category_likelihoods(self, sizes: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """For each cluster, the log-likelihood of the categories of its rows."""
        return (sums[:, self.n_numbers :] * self.log_shares(sizes, sums)).sum(axis=1)

    def information(self, labels: np.ndarray) -> float:
        """The nats that knowing a row's label saves in describing its cells, on average."""
        if not self.matrix.size:
            return 0.0
        return max(self._likelihood(*self.totals(labels)) - self._baseline, 0.0)

    @cached_property
    def _baseline(self) -> float:
        return self._likelihood(*self.totals(np.zeros(len(self), np.int32)))

    def _likelihood(self, sizes: np.ndarray, sums: np.ndarray) -> float:
        categories = self.category_likelihoods(sizes, sums).sum() / len(self)
        return float(categories - self.spread(sizes, sums).log_volume)


def _standardised(
    column: Column, values: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, float]:
    """A column with mean 0, variance 1 and its tails drawn in; and its rounding.

    ``values`` are its distinct values and ``codes`` index them. A missing cell gets the mean.
    The rounding is a variance to add so that no partition can gain more from the column than its
    entropy. Without it, a column that is nearly always 0 would give its other rows a cluster.
    """
    values = values.astype(np.float64) / np.abs(values).max()  # no overflow from here on
    counts = np.bincount(codes)
    values = _drawn_in(values, counts)
    shares = counts / len(codes)
    values -= (shares * values).sum()
    values /= np.sqrt((shares * values**2).sum()) or 1
    cells = np.zeros(len(column.values))
    cells[~column.missing] = values[codes]
    return cells, float(1 / np.expm1(-2 * (shares * np.log(shares)).sum()))


def _drawn_in(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Distinct values with a long tail made logarithmic, so that it does not claim the clusters.

    Rows beyond a wide gap are a group and not a tail: they keep their distances.
    """
    passed, n = counts.cumsum(), counts.sum()
    places = np.array([0.005, 0.25, 0.5, 0.75, 0.995]) * n
    least, low, middle, high, most = values[passed.searchsorted(places)]
    knee = 1.5 * (high - low) or 2 * values.repeat(counts).std()  # two standard deviations
    group_beyond = np.minimum(passed, n - passed)[:-1] >= max(n / 100, 5)
    values = values.clip(least - 2 * knee, most + 2 * knee) - middle
    if low < high and (np.diff(values)[group_beyond] > knee).any():
        return values / np.abs(values).max()
    return np.arcsinh(values / max(knee, 1e-300))


def _indicators(levels: np.ndarray, limit: int) -> np.ndarray:
    """One column for each level that occurs, the rarest sharing one. A level of -1 has none."""
    counts = np.bincount(levels[levels >= 0])
    slots = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), limit)
    width = min(int(np.count_nonzero(counts)), limit + 1)
    return np.append(slots, -1)[levels][:, None] == np.arange(width)
