"""A statistical view of a table, and how much a partition tells about its cells.

Within a cluster, categories are independent and numbers are Gaussian with one covariance for all
clusters. Sharing the covariance lets correlated columns count once, and leaves no cluster a way
to shrink onto a few stray rows.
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
_SMOOTHING = 0.05  # of each cluster's shares toward those of the whole table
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

    The rarest categories of a column, past ``max_categories``, share one indicator.
    """

    def __init__(self, table: Table, max_categories: int = 32) -> None:
        numbers, blocks = [], []
        # Heaviest first: each number is weighted for what it adds to those before it.
        for column in sorted(table.used, key=lambda column: -column.weight):
            missing = column.missing
            values, codes = np.unique(column.values[~missing], return_inverse=True)
            levels = np.full(len(table), len(values) if missing.mean() > _COMMON else -1)
            if len(values) > 2 and (column.kind != "category" or column.ordered):
                numbers.append((*_standardised(column, values, codes), column.weight))
                codes = np.zeros_like(codes)
            levels[~missing] = codes
            if (block := _indicators(levels, max_categories)).shape[1] > 1:
                blocks.append((block, column.weight))
        self.n_numbers = len(numbers)
        self.matrix = np.empty((len(table), len(numbers) + sum(b.shape[1] for b, _ in blocks)))
        if numbers or blocks:
            self.matrix[:] = np.column_stack([part[0] for part in (*numbers, *blocks)])
        self._rounding = np.array([rounding for _, rounding, _ in numbers])
        self._widths = np.array([block.shape[1] for block, _ in blocks], np.intp)
        self._starts = np.cumsum(self._widths) - self._widths
        self._shares = self.indicators.mean(axis=0)
        self.number_weights = np.array([weight for _, _, weight in numbers])
        self.indicator_weights = np.repeat([weight for _, weight in blocks], self._widths)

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
        means, sizes = group_means(self.matrix, labels.astype(np.int32), int(labels.max()) + 1)
        return sizes[sizes > 0], (means * sizes[:, None])[sizes > 0]

    @cached_property
    def _scatter(self) -> np.ndarray:
        numbers = self.numbers
        if self.n_numbers > _MAX_CORRELATED:
            return np.einsum("ij,ij->j", numbers, numbers)
        return numbers.T @ numbers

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
    """A column with mean 0, variance 1 and its tails drawn in; and the variance of its rounding.

    ``values`` are its distinct values and ``codes`` index them. A missing cell gets the mean.
    """
    values = values.astype(np.float64) / np.abs(values).max()  # no overflow from here on
    counts = np.bincount(codes)
    low, middle, high = values[counts.cumsum().searchsorted(np.array([1, 2, 3]) * len(codes) / 4)]
    scale = (high - low) / 1.349 or values[codes].std()
    values = np.arcsinh((values - middle) / max(2 * scale, 1e-300))
    values -= counts @ values / len(codes)
    values /= np.sqrt(counts @ values**2 / len(codes)) or 1
    cells = np.zeros(len(column.values))
    cells[~column.missing] = values[codes]
    steps = np.diff(values)
    nearest = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    return cells, float(counts @ nearest**2 / len(codes) / 12)


def _indicators(levels: np.ndarray, limit: int) -> np.ndarray:
    """One column for each level that occurs, the rarest sharing one. A level of -1 has none."""
    counts = np.bincount(levels[levels >= 0])
    slots = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), limit)
    width = min(np.count_nonzero(counts), limit + 1)
    return np.append(slots, -1)[levels][:, None] == np.arange(width)
