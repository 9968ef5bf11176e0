"""The groups of a table: how many there are, whether they are real, and their model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from partita import events
from partita.contract import KChoice
from partita.engines.choose_k import select
from partita.engines.kmeans.search import CenterSearch
from partita.engines.mixture.columns import Columns, entropy
from partita.engines.mixture.crossing import leading
from partita.engines.mixture.model import MixtureModel
from partita.engines.mixture.points import Points
from partita.engines.mixture.search import STEPS, Fit, MixtureSearch, peak_of
from partita.engines.mixture.valleys import Valleys
from partita.errors import InputError
from partita.kernels import EM, BlockPool, nearest
from partita.table import Dataset
from partita.table.encode.scaling import LONE_CELLS

MAX_SEARCHED = 40  # more clusters than this start from k-means alone
_ROWS, _CELLS, _FEWEST_ROWS, _ROWS_A_CLUSTER = 4000, 500_000, 400, 25
_FAR, _FAR_GAP, _FAR_ROWS = 4.0, 1.5, 12  # in standard deviations; and the rows that a group keeps
_FAR_CLUSTER = 8.0  # standard deviations within clusters
FAR_SHARE = 0.1  # of the rows, which a far cluster stays under
_FEWEST_COPIED = 30  # distinct rows, for repeats to be taken for copies
# Of the rows, in one segment of a cloud. The likeliest fit of heavy tails leaves 90 % in one.
_LEAST_SHARE, _MOST_SHARE = 0.04, 0.7
# Two groups that have under the first share of the information in 8 are divided until the second.
_TOO_LITTLE, _ENOUGH = 0.5, 0.6

APART = "Between every two clusters the rows thin out."
ONE_CLOUD = "Found no real structure: the rows form one cloud, which these segments divide."
FAR = "A few rows lie far off. The rest form one cloud, which the other segments divide."
DIVIDED = "Two kinds of row stand apart, and divide further without clear valleys."
MORE = "The rows hold more groups than the limit on k allows."
OVERLAP = "Some of these clusters run into each other, with no valley between them."
ENLARGED = "Borders were moved to give every cluster the least size, so they follow no valley."


class Sample:
    """The rows that a search sees, in each form that it needs."""

    def __init__(
        self,
        data: Dataset,
        k: int,
        columns: Columns | None = None,
        labels: np.ndarray | None = None,
        rows: int = _ROWS,
    ) -> None:
        """``k`` is the most clusters expected, and ``columns`` may be those of a larger table.

        Each of the ``labels``, or else each far group, keeps a few rows in the sample.
        """
        self.data, fitted = data, columns or Columns.fit(data, k, data.n_threads)
        size = max(min(rows, _CELLS // max(len(data.used), 1)), _FEWEST_ROWS)
        size = max(size, min(_ROWS_A_CLUSTER * k, data.sample_size(k)))
        self.far = _far_groups(data, fitted) if labels is None and len(data) > size else labels
        self.index = _by_gaps(data, data.sample(size, self.far, k, _FAR_ROWS))
        self.table = data.take(self.index)
        self.encoded = fitted.encode(self.table)
        self.columns = columns or fitted.stratified(self.encoded)
        self.rows = self.columns.training_rows(self.encoded)
        #: How many rows the mixture can tell apart.
        self.distinct = len(np.unique(self.table.hashes)) if self.rows.d + self.rows.c else 1

    def larger(self, k: int) -> np.ndarray:
        """The indices of enough rows to place the borders of k clusters well."""
        return self.data.sample(self.data.sample_size(k), self.far, k, _FAR_ROWS)

    @cached_property
    def points(self) -> Points:
        return Points(self.columns, self.encoded, self._independent())

    def _independent(self) -> np.ndarray:
        """All rows, unless many repeat although their columns leave room for all to differ.

        Such repeats are copies, as weights make them, and a pile of copies is no peak in the
        density. A row that repeats far more often than most, as one of zeros may, still is.
        """
        _, firsts, identities, counts = np.unique(self.table.hashes, True, True, True)
        usual, n = int(np.sort(counts)[len(counts) * 3 // 4]), len(self.table)
        if usual > 1 and len(firsts) >= _FEWEST_COPIED:
            values = (np.unique(c.values[firsts], return_inverse=True)[1] for c in self.table.used)
            room = np.array(list(map(entropy, values))) / np.log(len(firsts))
            # Correlated categories repeat by themselves, so it takes more of them than of numbers.
            if room.sum() > (1.8 if room.max() > 0.8 else 3):
                places = np.empty(n, np.intp)  # of each row among its copies
                places[identities.argsort(kind="stable")] = np.arange(n) - (
                    counts.cumsum() - counts
                ).repeat(counts)
                return places < np.maximum(counts // usual, 1)[identities]
        return np.ones(n, bool)

    def information(self, labels: np.ndarray) -> float:
        """The nats that knowing a row's label saves in describing its cells, on average."""
        if not self.rows.d + self.rows.c:
            return 0.0
        labels = np.unique(labels, return_inverse=True)[1]
        return max(self._baseline - self._cost(labels), 0.0)

    @cached_property
    def _baseline(self) -> float:
        return self._cost(np.zeros(self.rows.n, np.int32))

    def _cost(self, labels: np.ndarray) -> float:
        fit = Fit.of_labels(self.rows, labels)
        own = fit.costs[np.arange(len(labels)), labels] + fit.components.log_shares[labels]
        return float(own.mean(dtype=np.float64))


@dataclass(frozen=True)
class Groups:
    sample: Sample
    fit: Fit
    verdict: str
    #: Whether EM found the fit, and so may refine it on more rows.
    likeliest: bool = True
    choice: KChoice | None = None

    @classmethod
    def of(cls, sample: Sample, k: int, seed: int, pool: BlockPool, beyond: int = 2) -> "Groups":
        """The best k groups; fewer only if the rows do not tell so many apart."""
        return next(cls.sweep(sample, range(k, k + 1), seed, pool, beyond))

    @classmethod
    def sweep(
        cls, sample: Sample, ks: range, seed: int, pool: BlockPool, beyond: int = 2
    ) -> "Iterator[Groups]":
        """The search goes on to ``beyond`` more groups, whose merges are good starts."""
        if ks[-1] == 1 or sample.distinct == 1:
            yield cls(sample, Fit.of_labels(sample.rows, np.zeros(sample.rows.n, int)), "")
            return
        levels = _Levels(sample, seed, pool)
        if ks[0] <= MAX_SEARCHED:
            top = min(ks[-1], MAX_SEARCHED) + beyond
            levels.search(top, top, max(ks[0] - 1, 2))
        for k in ks:
            fit = levels.fits.get(k)
            if fit and levels.are_apart(fit):
                yield cls(sample, fit, APART, levels.searched)
            elif fit and (fit.sizes.max() <= 0.8 * sample.rows.n or levels.has_a_valley(fit)):
                yield cls(sample, fit, OVERLAP, levels.searched)
            else:
                yield cls(sample, levels.segments(k), OVERLAP * (k <= MAX_SEARCHED), False)

    @classmethod
    def chosen(cls, sample: Sample, most: int, seed: int, pool: BlockPool) -> "Groups":
        """The most groups, within what BIC allows, that all have valleys between them."""
        if sample.distinct == 1:
            raise InputError(
                f"all {len(sample.data)} rows are the same, so there is nothing to cluster"
            )
        levels = _Levels(sample, seed, pool)
        levels.search(min(most, 4), most + 2)
        fits = {k: fit for k, fit in levels.fits.items() if 1 < k <= min(most, levels.peak)}
        apart = dict(compress(fits.items(), pool.map(levels.are_apart, list(fits.values()))))
        real = {k: fit for k, fit in apart.items() if k == levels.peak or k > 1 + levels.far(fit)}
        groups = levels.real(real, fits) if real else levels.cloud(most)
        beyond = (fit for k, fit in levels.fits.items() if most < k <= levels.peak)
        if real and any(map(levels.are_apart, beyond)):
            groups = replace(groups, verdict=f"{groups.verdict} {MORE}")
        # A level is a candidate if its clusters are apart, and none finer than the one chosen is.
        candidates = {k: fit for k, fit in apart.items() if k < groups.fit.k}
        curve = dict.fromkeys(sorted(k for k in {*levels.fits, groups.fit.k} if 1 < k <= most), 0.0)
        curve[groups.fit.k] = best = sample.information(groups.fit.labels) + 1e-9
        for k, fit in candidates.items():
            curve[k] = value if (value := sample.information(fit.labels)) < best else 0.0
        choice = select(curve, "information")
        runner_up = choice.runner_up if curve.get(choice.runner_up or 0) else None
        structured = groups.verdict != ONE_CLOUD
        return replace(groups, choice=replace(choice, runner_up=runner_up, structured=structured))

    def judged(self, choice: KChoice | None) -> "Groups":
        """With the choice that a criterion made, whose verdict then stands."""
        verdict = self.verdict if choice is None or choice.structured else ONE_CLOUD
        return replace(self, choice=choice, verdict=verdict)

    def labels_of(self, table: Dataset, k: int) -> np.ndarray:
        """Exactly k groups that part no equal rows, halving the largest if the model has fewer."""
        _, firsts, identities, counts = np.unique(table.hashes, True, True, True)
        if len(firsts) < k:
            raise InputError(f"cannot make {k:,} clusters of {len(firsts):,} distinct rows")
        groups = np.unique(self.model.labels(table, 1)[firsts], return_inverse=True)[1]
        for new in range(groups.max() + 1, k):
            divisible = np.bincount(groups) > 1
            members = np.flatnonzero(groups == (np.bincount(groups, counts) * divisible).argmax())
            groups[members[: len(members) // 2]] = new
        return groups[identities].astype(np.int32)

    @cached_property
    def model(self) -> MixtureModel:
        """The components, fitted once more to a larger sample if the table has one."""
        sample, model = self.sample, MixtureModel(self.sample.columns, self.fit.components)
        if not self.likeliest or len(index := sample.larger(model.k)) < 1.2 * len(sample.table):
            return model
        table = sample.data.take(index)
        rows = sample.columns.training_rows(sample.columns.encode(table))
        fit = Fit(EM(rows, model.labels(table, 1), model.k).run(STEPS // 4), rows)
        return replace(model, components=fit.components) if fit.sizes.all() else model


class _Levels:
    """A fit for each number of groups, and the ways to pick among them."""

    def __init__(self, sample: Sample, seed: int, pool: BlockPool) -> None:
        self.sample, self.seed, self.pool = sample, seed, pool
        #: A scale other than "robust" fixes the distance, and the groups are those of k-means.
        self.searched = sample.data.scale == "robust"
        self.fits: dict[int, Fit] = {}

    @cached_property
    def valleys(self) -> Valleys:
        return Valleys(self.sample.points)

    @property
    def peak(self) -> int:
        return peak_of(self.fits)

    def search(self, least: int, most: int, first: int = 2) -> None:
        most = min(most, self.sample.distinct, max(least, self.sample.rows.n // 3))
        search = MixtureSearch(self.sample.rows, self.sample.points, self.seed, self.pool)
        self.fits = search.best
        if self.searched:
            return search.run(min(least, most), most, first)
        for k in range(2, most + 1):
            if (fit := self.segments(k)).sizes.all() and fit.k == k:
                self.fits[k] = fit
            if k >= max(least, self.peak + 8):
                break

    def segments(self, k: int) -> Fit:
        """Components that describe the clusters of k-means, which are compact and of like size."""
        X = self.sample.points.scores if self.searched else self.sample.table.matrix
        search = CenterSearch(self.pool, self.seed, n_init=1 + 9 * (k <= 8))
        with events.muted():
            labels = nearest(X, search.best(search.distinct(X), k), self.pool)
        return Fit.of_labels(self.sample.rows, np.unique(labels, return_inverse=True)[1])

    def are_apart(self, fit: Fit) -> bool:
        """Whether valleys part the clusters that uniform noise would not show too."""
        if not self.valleys.are_apart(fit.labels):
            return False
        parts = fit.components
        telling = self.sample.encoded[0][:, np.ptp(parts.means, axis=1) > 0]
        return bool(parts.log_chances.any()) or not self.valleys.may_be_uniform(fit.labels, telling)

    def has_a_valley(self, fit: Fit) -> bool:
        """Whether the largest cluster stands apart from the rest."""
        largest = fit.labels == fit.sizes.argmax()
        return self.valleys.between(largest, ~largest).parts

    def real(self, apart: dict[int, Fit], fits: dict[int, Fit]) -> Groups:
        fit, verdict, base = apart[max(apart)], APART, self.fits[1].em.likelihood
        gains = {k: each.em.likelihood - base for k, each in sorted(fits.items()) if k <= 8}
        if (
            fit.k == 2
            and gains[2] < _TOO_LITTLE * max(gains.values())
            and fit.sizes.min() > 0.2 * fit.rows.n
        ):
            k = min(k for k, gain in gains.items() if gain >= _ENOUGH * max(gains.values()))
            if (finer := fits[k].without_smaller(_LEAST_SHARE)).k > 2:
                return Groups(self.sample, finer, DIVIDED, self.searched and finer is fits[k])
        crossed: list[str] = []
        while found := leading(self.sample.points, fit.labels):
            if not (major := Fit.of_labels(self.sample.rows, found[0])).sizes.all():
                break
            fit, crossed = major, [*crossed, self.sample.columns.names[found[1]]]
            verdict = f"{APART} Each also divides by {' and by '.join(crossed)}, which tells less."
        return Groups(self.sample, fit, verdict, self.searched and not crossed)

    def far(self, fit: Fit) -> int:
        """The number of small clusters that lie far from all other rows."""
        parts, labels = fit.components, fit.labels
        gaps = (parts.means - parts.means[:, [fit.sizes.argmax()]]) ** 2 / parts.spreads[:, None]
        far = (gaps.max(axis=0, initial=0) > _FAR_CLUSTER**2) & (
            fit.sizes < FAR_SHARE * len(labels)
        )
        rest = ~far[labels]
        return sum(self.valleys.between(labels == c, rest).depth < 0.1 for c in np.flatnonzero(far))

    def cloud(self, most: int) -> Groups:
        """Three segments, unless the likelihood has a clear preference for two; and far groups."""
        far = max(self.far(fit) for k, fit in self.fits.items() if k <= min(self.peak, 6))
        two = max(self.fits, key=lambda k: self.fits[k].icl) == 2 + far or self.sample.rows.n < 9
        k = min(far + (2 if two else 3), most, self.sample.distinct)
        fit, n = self.fits.get(k), self.sample.rows.n
        likeliest = bool(
            fit
            and k <= self.peak
            and fit.sizes.max() <= (0.8 if two else _MOST_SHARE) * n
            and np.count_nonzero(fit.sizes < _LEAST_SHARE * n) <= self.far(fit)
        )
        fit = fit if fit and likeliest else self.segments(k)
        verdict = FAR if self.far(fit) else ONE_CLOUD
        return Groups(self.sample, fit, verdict, likeliest and self.searched)


def _by_gaps(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Rows that lack the same numbers side by side, where they share most of their work."""
    gaps = (np.isnan(column.values[rows]) for column in data.used if column.kind != "category")
    keys = [each for each in gaps if each.any()]
    return rows[np.lexsort(keys)] if keys else rows


def _far_groups(data: Dataset, columns: Columns) -> np.ndarray | None:
    """A label for the rows beyond a gap in each tail, which a sample could miss; else 0."""
    labels = None
    for at, number in enumerate(columns.numbers):
        column, shape = data.column(number.name), number.scaling
        for side, sign in enumerate((-1, 1)):
            if number.size or sign * shape.scaled(shape.high if side else shape.low) < _FAR:
                continue
            tail = np.flatnonzero(
                sign * column.values > sign * shape.unscaled(sign * (_FAR - _FAR_GAP))
            )
            places = sign * shape.scaled(column.values[tail].astype(float))
            ordered = np.sort(np.append(places, _FAR - _FAR_GAP))
            if len(gaps := np.flatnonzero(np.diff(ordered[:-LONE_CELLS]) > _FAR_GAP)):
                labels = np.zeros(len(data), np.int32) if labels is None else labels
                labels[tail[places > ordered[gaps[0]]]] = 1 + 2 * at + side
    return labels
