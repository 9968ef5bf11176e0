"""Each column's statistics in each cluster. Counts and means use every row, and ranks a sample."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from partita.kernels import group_means
from partita.profile import chance
from partita.table import Column, Dataset, OutlyingCell, format_value
from partita.table.columns import all_finite
from partita.table.infer.names import is_named

Center = dict[str, float | str | None]
PERCENTILES = np.array([5, 10, 25, 50, 75, 90, 95])
_MOST_LISTED, _LISTED_CELLS = 200, 20_000  # of a column's categories; and those times the clusters
_SHORTLISTED, _SHORTLISTED_EACH = 150, 10  # well above the 30 columns and 3 traits that are shown
_TELLING = 0.03  # the least importance
# A cluster holds much of a total if its share of that passes its share of the rows by the first,
# or by the second and is three times as large.
_FAR_MORE, _CONCENTRATED = 0.45, 0.25


class Profile:
    """``codes`` give each row's cluster, from 0 to k - 1, or -1.

    Arrays have a row for each cluster, and a last one for the rows in none. The ``leading``
    columns are profiled beside the describing ones.
    """

    def __init__(
        self, table: Dataset, codes: np.ndarray, k: int, leading: Sequence[str] = ()
    ) -> None:
        self.table, self.codes, self.k, self.leading = table, codes, k, leading
        #: The codes, with k for a row in no cluster.
        self.groups = np.where(codes < 0, k, codes).astype(np.intp)
        self.weights = table.weights
        self.sizes = np.bincount(self.groups, self.weights, k + 1)
        self.columns = [self.of(c) for c in (*map(table.column, leading), *table.describing)]

    def of(self, column: Column) -> "AnyProfile":
        return (CategoryProfile if column.kind == "category" else NumberProfile)(self, column)

    def count(self, blocks: Iterable[tuple[Dataset, np.ndarray]]) -> None:
        """Where ``table`` is a sample, take the counts and the means from all rows and codes."""
        for done, (block, codes) in enumerate(blocks):
            part = Profile(block, codes, self.k, self.leading)
            self.sizes = part.sizes + (self.sizes if done else 0)
            for own, theirs in zip(self.columns, part.columns, strict=True):
                own.add(theirs, afresh=not done)
            part.columns.clear()  # they refer back to it, which would keep the block in memory

    @cached_property
    def worth(self) -> float:
        """The rows that a unit of weight is worth as evidence: Kish's, unless all are whole."""
        if self.weights is None or self.table.has_whole_weights:
            return 1.0
        relative = self.weights / (top := self.weights.max())
        return float(relative.sum() / np.sum(relative**2) / top)

    @cached_property
    def shortlist(self) -> "list[AnyProfile]":
        """``columns``; of very many numbers, those that tell most of all clusters or of one."""
        numbers = [c for c in self.columns[len(self.leading) :] if isinstance(c, NumberProfile)]
        if len(numbers) <= 2 * _SHORTLISTED:
            return self.columns
        figures = np.abs([[each.importance, *each.shift] for each in numbers]).T
        overall, *own = np.argsort(-figures.round(9), kind="stable")
        kept = {*overall[:_SHORTLISTED], *np.array(own)[:, :_SHORTLISTED_EACH].ravel()}
        dropped = {id(each) for at, each in enumerate(numbers) if at not in kept}
        return [each for each in self.columns if id(each) not in dropped]

    def ranked(self, columns: "list[AnyProfile]") -> "list[AnyProfile]":
        """The leading columns, and then the others by how much the clusters differ in them."""
        first = len(self.leading)
        return columns[:first] + sorted(columns[first:], key=lambda each: -each.interest)

    @cached_property
    def telling(self) -> "list[AnyProfile]":
        """Those of ``shortlist`` that lead, or that differ by enough to matter; ranked."""
        ranked = self.ranked(self.shortlist)
        return [each for each in ranked if each.is_leading or each.interest >= _TELLING]

    def centers(self, skip: Iterable[OutlyingCell] = ()) -> list[Center]:
        """Each column's mean, without the cells in ``skip``, or its most frequent category."""
        skipped: dict[str, list[int]] = {}
        for cell in skip:
            skipped.setdefault(cell.column, []).append(cell.row)
        used = self.columns[len(self.leading) :]
        values = {c.column.name: c.centers(skipped.get(c.column.name, [])) for c in used}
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
            or self.weights is not None
            or len(used) < 2
            or not (matrix.flags.c_contiguous and all_finite(matrix))
        ):
            return {}
        means, sizes = group_means(matrix, self.groups, self.k + 1)
        means[sizes == 0] = np.nan
        return {column.name: own for column, own in zip(used, means.T, strict=True)}


@dataclass
class ColumnProfile:
    whole: Profile
    column: Column

    @property
    def is_leading(self) -> bool:
        return self.column.name in self.whole.leading

    @cached_property
    def missing(self) -> np.ndarray:
        """The number of missing cells."""
        whole = self.whole
        rows = np.arange(0) if self.column.name in whole.array_means else self.column.missing
        weights = None if whole.weights is None else whole.weights[rows]
        return np.bincount(whole.groups[rows], weights, whole.k + 1)

    def add(self, other: Any, afresh: bool) -> None:
        """Count the rows of another profile of this column too, or instead."""
        self.missing = other.missing + (0 if afresh else self.missing)

    @property
    def interest(self) -> float:
        return self.importance

    @property
    def association(self) -> tuple[float, int]:
        """The share of the column's variation between the clusters, and the cells it has."""
        raise NotImplementedError

    @cached_property
    def importance(self) -> float:
        """The association beyond what random clusters would show."""
        share, n = self.association
        random = (np.count_nonzero(self.whole.sizes) - 1) / max(n - 1, 1)
        return round(max((share - random) / (1 - random), 0.0) if random < 1 else share, 6)


class NumberProfile(ColumnProfile):
    def _tally(self, skipped: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the cells, and their mean."""
        whole, values, size = self.whole, self.column.values, self.whole.k + 1
        if not skipped and self.column.name in whole.array_means:
            return whole.sizes, whole.array_means[self.column.name]
        unused = self.column.missing
        unused[skipped] = True
        groups = np.where(unused, size, whole.groups) if unused.any() else whole.groups
        counts = np.bincount(groups, whole.weights, size)
        with np.errstate(all="ignore"):
            weights = 1 if whole.weights is None else whole.weights
            means: np.ndarray = (
                np.bincount(groups, values if whole.weights is None else values * weights, size)
                / counts
            )
            if not np.isfinite(means[:size][counts[:size] > 0]).all():  # near the largest float
                means = np.bincount(groups, values * (weights / counts[groups]), size)
        return counts[:size], np.where(counts[:size], means[:size], np.nan)

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        return self._tally([])

    def add(self, other: Any, afresh: bool) -> None:
        super().add(other, afresh)
        counts, means = map(
            np.array, zip(other.tally, *[] if afresh else [self.tally], strict=True)
        )
        self.tally = counts.sum(axis=0), _average(means, counts)

    @property
    def plain_means(self) -> np.ndarray:
        """Of every cell, so that they add up to the overall ``mean``."""
        return self.tally[1]

    @cached_property
    def mean(self) -> float:
        return float(_average(self.tally[1], self.tally[0]))

    @cached_property
    def _spreads(self) -> tuple[np.ndarray, np.ndarray]:
        """The means less the overall one, and the variances, in one unit that cannot overflow."""
        whole, cells = self.whole, self.column.values
        rows = np.arange(len(cells)) if len(cells) <= len(whole.sample) else whole.sample
        weights = None if whole.weights is None or rows is whole.sample else whole.weights
        rows = rows[present := ~np.isnan(cells[rows])]
        weights, groups = weights if weights is None else weights[present], whole.groups[rows]
        shifts = self.plain_means / 2 - self.mean / 2
        residuals = cells[rows] / 2 - self.plain_means[groups] / 2
        unit = np.nanmax(np.abs(np.concatenate([residuals, shifts, [1e-300]])))
        squares = np.nan_to_num(residuals / unit) ** 2 * (1 if weights is None else weights)
        counts = np.bincount(groups, weights, whole.k + 1)
        return shifts / unit, np.bincount(groups, squares, whole.k + 1) / np.where(
            counts, counts, 1
        )

    @cached_property
    def effects(self) -> np.ndarray:
        """The means less the overall one, in standard deviations of the column."""
        shifts, variances = self._spreads
        return shifts / (float(_average(variances + shifts**2, self.tally[0])) ** 0.5 or 1)

    @cached_property
    def beyond_chance(self) -> np.ndarray:
        """1 where a mean is higher than chance explains, -1 where lower, and else 0."""
        return chance.of_means(self.tally[0] * self.whole.worth, *self._spreads)

    @cached_property
    def adds_up(self) -> bool:
        """Whether the total means something: it is no date, and losses do not cancel the gains."""
        distinct, counts = self._ranked[:2]
        if self.column.unit in ("date", "time") or not self.mean > 0 or not len(distinct):
            return False
        return bool(self.mean >= 0.1 * _average(np.abs(distinct), counts))

    @cached_property
    def is_rating(self) -> bool:
        """Whether it takes only a few whole values from 0 or 1, as a scale does."""
        distinct = self._ranked[0]
        return 2 <= len(distinct) <= 11 and bool(
            np.isin(distinct, range(11)).all() and distinct[0] <= 1
        )

    @cached_property
    def as_flag(self) -> tuple[np.ndarray, np.ndarray] | None:
        """If it has two values: those, and the share of the greater, overall and by cluster."""
        if not (self.is_rating and len(values := self._ranked[0]) == 2) or self.column.unit:
            return None
        if not (np.isin(self.column.values, values) | self.column.missing).all():
            return None
        means = np.append(self.mean, self.plain_means)
        return values, ((means - values[0]) / (values[1] - values[0])).round(9).clip(0, 1)

    @cached_property
    def is_skewed(self) -> bool:
        """Whether it is an amount whose long tail would squeeze most rows to one end of an axis."""
        distinct, counts = self._ranked[:2]
        if self.column.unit or self.is_rating or len(distinct) < 8 or distinct[0] < 0:
            return False
        ends = counts.cumsum().searchsorted(counts.sum() * np.array([0.05, 0.5, 0.95]))
        low, middle, high = distinct[ends].tolist()
        return high / 3 - middle / 3 > middle - low and high > 8 * low and high > 1

    @cached_property
    def is_amount(self) -> bool:
        """Whether its total is worth showing: it is no rating, proportion or coordinate."""
        if not self.adds_up or self.is_rating:
            return False
        distinct, counts = self._ranked[:2]
        signed = counts[distinct < 0].sum() > 0.1 * counts.sum()
        is_proportion = distinct[len(distinct) * 3 // 4] <= 1
        return not is_proportion and (is_named(self.column.name, "amount") or not signed)

    @cached_property
    def shares_of_total(self) -> np.ndarray | None:
        counts, means = self.tally
        return counts / counts.sum() * np.nan_to_num(means) / self.mean if self.adds_up else None

    @cached_property
    def concentration(self) -> np.ndarray:
        """A cluster's share of the total less that of the rows, where large and beyond chance."""
        (counts, means), none = self.tally, np.zeros(self.whole.k + 1)
        shares = counts / counts.sum() if counts.any() else none
        # The mean alone rules out most columns, which spares a look at their cells.
        if not (self.mean > 0 and (shares * (means / self.mean - 1) >= _CONCENTRATED).any()):
            return none
        if self.shares_of_total is None or not self.is_amount:
            return none
        excess = (self.shares_of_total - shares).clip(max=1)
        held = excess >= (2 * shares).clip(_CONCENTRATED, _FAR_MORE)
        return np.where(held & (self.beyond_chance > 0), excess, 0)

    @property
    def interest(self) -> float:
        """Ranks hide how much of a total a few rows hold."""
        return max(self.importance, float(self.concentration.max()))

    def centers(self, skipped: list[int]) -> list[float | str | None]:
        return self.worded(self._tally(skipped)[1] if skipped else self.plain_means)

    def worded(self, values: np.ndarray) -> list[float | str | None]:
        """Means as they are; of dates, times and durations, as text."""
        column, means = self.column, values.tolist()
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
        if not len(distinct := self._ranked[0]):
            return 0.0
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

    def ratings(self, clusters: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values, and for these clusters each one's share of the sample's cells."""
        distinct, _, ranks, groups = self._ranked
        counts = np.array(
            [np.bincount(ranks[groups == c], minlength=len(distinct)) for c in clusters]
        )
        return distinct, counts / counts.sum(axis=1, keepdims=True).clip(1)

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
        return self._summed(self.whole.groups, self.column.values, self.whole.weights)

    def _summed(
        self, groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        width = len(self.column.categories) + 1
        pairs, distinct = groups * width + np.where(values + 1 < width, values + 1, 0), None
        if (self.whole.k + 1) * width > 4 * len(pairs):
            distinct, pairs = np.unique(pairs, return_inverse=True)
        held = np.flatnonzero(counts := np.bincount(pairs, weights))
        groups, values = np.divmod(held if distinct is None else distinct[held], width)
        return groups[values > 0], values[values > 0] - 1, counts[held][values > 0]

    def add(self, other: Any, afresh: bool) -> None:
        super().add(other, afresh)
        parts = zip(other.cells, *[] if afresh else [self.cells], strict=True)
        self.cells = self._summed(*map(np.concatenate, parts))

    @cached_property
    def answered(self) -> np.ndarray:
        """The rows that shares are taken of. A tick box that is left blank is an answer."""
        if self.column.is_tick_box:
            return self.whole.sizes
        return np.bincount(self.cells[0], self.cells[2], self.whole.k + 1)

    @cached_property
    def _totals(self) -> np.ndarray:
        return np.bincount(self.cells[1], self.cells[2], len(self.column.categories))

    @cached_property
    def listed(self) -> np.ndarray:
        """The codes of the categories that rows have, in order; of very many, the commonest."""
        most = min(_MOST_LISTED, max(_LISTED_CELLS // (self.whole.k + 1), 10))
        commonest = np.argsort(-self._totals, kind="stable")[:most]
        return np.sort(commonest[self._totals[commonest] > 0])

    @property
    def overall(self) -> np.ndarray:
        """The share of each listed category."""
        return self._totals[self.listed] / (self.answered.sum() or 1)

    @cached_property
    def table(self) -> np.ndarray:
        """Clusters x listed categories: the shares."""
        groups, values, counts = (part[np.isin(self.cells[1], self.listed)] for part in self.cells)
        shares = np.zeros((self.whole.k + 1, len(self.listed)))
        shares[groups, self.listed.searchsorted(values)] = counts / self.answered[groups]
        return shares

    @cached_property
    def beyond_chance(self) -> np.ndarray:
        """For ``table``: 1 where higher than chance explains, -1 where lower, and else 0."""
        return chance.of_shares(self.answered * self.whole.worth, self.table, self.overall)

    def centers(self, skipped: list[int]) -> list[float | str | None]:
        """The most frequent categories."""
        groups, values, counts = self.cells
        order = np.lexsort((-values, counts))
        modes = dict(zip(groups[order].tolist(), values[order].tolist(), strict=True))
        names = self.column.categories
        return [names[modes[code]] if code in modes else None for code in range(self.whole.k)]

    @property
    def association(self) -> tuple[float, int]:
        """Goodman and Kruskal's tau: how much knowing the cluster helps to guess the category.

        An ordered one is judged by its ranks, as a number is.
        """
        groups, values, counts = self.cells
        if self.column.ordered and len(self.listed) > 2:
            ranks = (self._totals.cumsum() - self._totals / 2) / self._totals.sum() - 0.5
            sums = np.bincount(groups, counts * ranks[values], self.whole.k + 1)
            between = np.sum(sums**2 / np.where(self.answered, self.answered, 1))
            return float(between / (self._totals @ ranks**2)), round(
                counts.sum() * self.whole.worth
            )
        if self.column.is_tick_box:
            groups = np.append(groups, blank := np.flatnonzero(self.missing))
            values, counts = (
                np.append(values, blank * 0 + 1),
                np.append(counts, self.missing[blank]),
            )
        n = (counts := counts * self.whole.worth).sum()
        guessed = np.sum(np.bincount(values, counts) ** 2) / (n or 1)
        matched = np.sum(counts**2 / np.bincount(groups, counts)[groups])
        return float((matched - guessed) / (n - guessed)) if n > guessed + 1e-9 * n else 0.0, round(
            n
        )


AnyProfile = NumberProfile | CategoryProfile


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the first axis, without overflow; NaN where there is no weight."""
    total = weights.sum(axis=0)
    return np.sum(np.nan_to_num(values) * (weights / np.where(total, total, np.nan)), axis=0)
