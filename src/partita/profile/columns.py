"""Each column's statistics in each cluster. Counts and means use every row, and ranks a sample."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.kernels import group_means
from partita.table import Column, Dataset, OutlyingCell, format_value
from partita.table.columns import all_finite

Center = dict[str, float | str | None]
PERCENTILES = np.array([5, 10, 25, 50, 75, 90, 95])


class Profile:
    """``codes`` give each row's cluster, from 0 to k - 1, or -1. Arrays have a row a cluster."""

    def __init__(self, table: Dataset, codes: np.ndarray, k: int) -> None:
        self.table, self.codes, self.k = table, codes, k
        #: The codes, with k for a row in no cluster.
        self.groups = np.where(codes < 0, k, codes).astype(np.intp)
        self.sizes = np.bincount(self.groups, minlength=k + 1)
        self.columns = [self.of(column) for column in table.used]

    def of(self, column: Column) -> "NumberProfile | CategoryProfile":
        return (CategoryProfile if column.kind == "category" else NumberProfile)(self, column)

    def centers(self, skip: Iterable[OutlyingCell] = ()) -> list[Center]:
        """Each column's mean, without the cells in ``skip``, or its most frequent category."""
        skipped: dict[str, list[int]] = {}
        for cell in skip:
            skipped.setdefault(cell.column, []).append(cell.row)
        values = {c.column.name: c.centers(skipped.get(c.column.name, [])) for c in self.columns}
        return [{name: each[code] for name, each in values.items()} for code in range(self.k)]

    @cached_property
    def sample(self) -> np.ndarray:
        return self.table.sample(self.table.sample_size(self.k), self.codes)

    @cached_property
    def array_means(self) -> dict[str, np.ndarray]:
        """If the columns are those of one complete array, their means from one pass over it."""
        matrix = self.table.as_array(used := self.table.used)
        if (
            matrix is None
            or len(used) < 2
            or not (matrix.flags.c_contiguous and all_finite(matrix))
        ):
            return {}
        means, sizes = group_means(matrix, self.groups, self.k + 1)
        means[sizes == 0] = np.nan
        return {column.name: own for column, own in zip(used, means.T, strict=True)}


@dataclass(frozen=True)
class ColumnProfile:
    whole: Profile
    column: Column

    @cached_property
    def missing(self) -> np.ndarray:
        """The number of missing cells."""
        return np.bincount(self.whole.groups[self.column.missing], minlength=self.whole.k + 1)

    @property
    def association(self) -> tuple[float, int]:
        """The share of the column's variation between the clusters, and the cells it has."""
        raise NotImplementedError

    @property
    def importance(self) -> float:
        """The association beyond what random clusters would show."""
        share, n = self.association
        chance = (np.count_nonzero(self.whole.sizes) - 1) / max(n - 1, 1)
        return round(max((share - chance) / (1 - chance), 0.0) if chance < 1 else share, 6)


class NumberProfile(ColumnProfile):
    def means(self, skipped: list[int]) -> np.ndarray:
        if not skipped and self.column.name in self.whole.array_means:
            return self.whole.array_means[self.column.name]
        unused, values, size = self.column.missing, self.column.values, self.whole.k + 1
        unused[skipped] = True
        groups = np.where(unused, size, self.whole.groups) if unused.any() else self.whole.groups
        counts, sums = np.bincount(groups, minlength=size), np.bincount(groups, values, size)
        if np.isinf(sums[:size]).any():  # near the largest float, divide before adding
            counts, sums = np.sign(counts), np.bincount(groups, values / counts[groups], size)
        return sums[:size] / np.where(counts[:size], counts[:size], np.nan)

    def centers(self, skipped: list[int]) -> list[float | str | None]:
        """The means; of dates, times and durations, as text."""
        column, means = self.column, self.means(skipped).tolist()
        if column.kind == "date":
            steps = 86_400 if np.any(column.values[:1000] % 1 > 0) else 1  # seconds, or whole days
            return [
                format_value(column, round(m * steps) / steps) if m == m else None for m in means
            ]
        if column.unit:
            return [format_value(column, self.brief(m)) if m == m else None for m in means]
        return [None if math.isnan(mean) else mean for mean in means]

    @cached_property
    def _ranked(self) -> tuple[np.ndarray, ...]:
        """The sample's distinct values and their counts; each cell's value among them and group."""
        values, groups = self.column.values[self.whole.sample], self.whole.groups[self.whole.sample]
        present = ~np.isnan(values)
        distinct, ranks, counts = np.unique(
            values[present], return_inverse=True, return_counts=True
        )
        return distinct, counts, ranks, groups[present]

    @cached_property
    def sampled(self) -> np.ndarray:
        """The number of cells behind the figures below."""
        return np.bincount(self._ranked[3], minlength=self.whole.k + 1)

    @cached_property
    def percentiles(self) -> np.ndarray:
        """The cells at ``PERCENTILES``."""
        (distinct, _, ranks, groups), sizes = self._ranked, self.sampled[:, None]
        ordered = np.sort(groups * len(distinct) + ranks) % max(len(distinct), 1)
        places = sizes.cumsum(axis=0) - sizes + PERCENTILES * (sizes - 1) // 100
        cells = np.append(distinct[ordered], distinct.dtype.type(np.nan))
        return cells[np.where(sizes, places, -1)]

    @property
    def median(self) -> float:
        """Of all the rows."""
        distinct, counts, ranks, _ = self._ranked
        return distinct[counts.cumsum().searchsorted((len(ranks) - 1) // 2, "right")]

    @property
    def spread(self) -> float:
        """The range of the middle half of the distinct values."""
        distinct = self._ranked[0]
        return float(distinct[-1 - len(distinct) // 4]) - float(distinct[len(distinct) // 4])

    def brief(self, value: float) -> float:
        """A value with no more digits than the spread of its column calls for."""
        if self.column.kind == "date":
            return np.floor(value) if self.spread > 10 else value
        if not 0 < self.spread < np.inf:
            return value
        steps = [s for s in (1, 60, 3600, 86_400) if self.column.unit and 30 * s < self.spread]
        if steps:
            return float(round(value / steps[-1]) * steps[-1])
        return round(float(str(value)), max(2 - int(np.floor(np.log10(self.spread))), 0))

    @cached_property
    def shift(self) -> np.ndarray:
        """Cliff's delta: the chance that a member is above another row, less that it is below."""
        _, counts, ranks, groups = self._ranked
        balance = 2 * counts.cumsum() - counts - len(ranks)
        pairs = self.sampled * (len(ranks) - self.sampled)
        return np.bincount(groups, balance[ranks], len(pairs)) / pairs.clip(1)

    @property
    def narrowness(self) -> np.ndarray:
        """The middle 80 % of a cluster, less the share of all rows that lie in the same range."""
        distinct, counts, ranks, _ = self._ranked
        below, (low, high) = np.append(0, counts.cumsum()), self.percentiles.T[[1, 5]]
        inside = below[distinct.searchsorted(high, "right")] - below[distinct.searchsorted(low)]
        return 0.8 - inside / max(len(ranks), 1)

    @property
    def association(self) -> tuple[float, int]:
        """The share of the variance of the ranks that lies between the clusters."""
        counts, n = self._ranked[1], self.sampled.sum()
        total = np.sum(counts * (2 * counts.cumsum() - counts - n) ** 2.0)
        return float(
            np.sum(self.sampled * (self.shift * (n - self.sampled)) ** 2) / (total or 1)
        ), int(n)


class CategoryProfile(ColumnProfile):
    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cluster, the category and the count of each pair that occurs."""
        width = len(self.column.categories) + 1
        pairs = self.whole.groups * width + (self.column.values + 1)
        if (self.whole.k + 1) * width <= 4 * len(pairs):
            counts = np.bincount(pairs)
            pairs, counts = counts.nonzero()[0], counts[counts > 0]
        else:
            pairs, counts = np.unique(pairs, return_counts=True)
        groups, values = np.divmod(pairs, width)
        return groups[values > 0], values[values > 0] - 1, counts[values > 0]

    def centers(self, skipped: list[int]) -> list[float | str | None]:
        """The most frequent categories."""
        groups, values, counts = self.cells
        order = np.lexsort((-values, counts))
        modes = dict(zip(groups[order].tolist(), values[order].tolist(), strict=True))
        names = self.column.categories
        return [names[modes[code]] if code in modes else None for code in range(self.whole.k)]

    def shares(self, clusters: list[int]) -> np.ndarray:
        """These clusters x the categories."""
        groups, values, counts = self.cells
        table = np.zeros((len(clusters), len(self.column.categories)))
        for row, code in zip(table, clusters, strict=True):
            row[values[groups == code]] = counts[groups == code] / self.whole.sizes[code]
        return table

    @property
    def association(self) -> tuple[float, int]:
        """Goodman and Kruskal's tau: how much knowing the cluster helps to guess the category."""
        groups, values, counts = self.cells
        n = counts.sum()
        chance = np.sum(np.bincount(values, counts) ** 2) / max(n, 1)
        matched = np.sum(counts**2.0 / np.bincount(groups, counts)[groups])
        return float((matched - chance) / (n - chance)) if n > chance else 0.0, int(n)
