"""Broader and finer levels around any clustering, which all nest."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from partita import events
from partita.checks import indices, parsed
from partita.engines.codebook import Codebook, by_size
from partita.engines.kmeans.search import CenterSearch
from partita.engines.mixture.groups import APART, Groups, Sample
from partita.engines.mixture.model import MixtureModel
from partita.engines.mixture.points import means_of
from partita.errors import InputError
from partita.kernels import BlockPool, as_rows, group_means, squared_errors
from partita.registry import MAX_LABEL
from partita.table import Dataset, Table

MAX_CLUSTERS = 256
_ROWS, _LOOKED_AT = 2000, 20_000  # that a cluster is divided on, and searched in for far groups


@dataclass(frozen=True)
class TwoMeans:
    """What divides a cluster of vectors, where a mixture would divide one of other columns."""

    codebook: Codebook
    names = ()

    @property
    def k(self) -> int:
        return len(self.codebook.labels)

    def labels(self, table: Table, n_threads: int | None) -> np.ndarray:
        if not len(table):
            return np.empty(0, np.int32)
        return self.codebook.predict(Dataset.of(table).matrix, n_threads)

    def probabilities(self, table: Table, n_threads: int | None) -> np.ndarray:
        return np.eye(2)[self.labels(table, n_threads)]

    def to_json(self) -> dict[str, Any]:
        return self.codebook.to_json()


class Division(NamedTuple):
    """Of one cluster in two. The rows of the second component get a new label."""

    label: int
    model: MixtureModel | TwoMeans
    #: Whether a valley parts the two, and the gain in BIC; the greater goes first.
    merit: tuple[bool, float] = (False, 0.0)


@dataclass(frozen=True)
class Level:
    """From the labels of a model to those of another level."""

    divisions: tuple[Division, ...]
    #: The final label for each of the model's, and then for each division's new one.
    numbers: np.ndarray

    def labels(self, labels: np.ndarray, table: Table, n_threads: int | None) -> np.ndarray:
        first = len(self.numbers) - len(self.divisions)
        labels = np.where(labels < first, labels, -1)
        for new, (label, model, _) in enumerate(self.divisions, first):
            rows = np.flatnonzero(labels == label)
            labels[rows[model.labels(table.take(rows), n_threads) == 1]] = new
        return np.append(self.numbers, -1).astype(np.int32)[labels]

    def probabilities(self, chances: np.ndarray, table: Table, n_threads: int | None) -> np.ndarray:
        parts = list(chances.T)
        for label, model, _ in self.divisions:
            parts[label], second = parts[label] * model.probabilities(table, n_threads).T
            parts.append(second)
        result = np.zeros((self.numbers.max() + 1, len(table)))
        np.add.at(result, self.numbers[: len(parts)], parts)
        return result.T

    def to_json(self) -> dict[str, Any]:
        divisions = [{"label": each.label} | each.model.to_json() for each in self.divisions]
        return {"divisions": divisions, "labels": self.numbers.tolist()}

    @classmethod
    def from_json(cls, value: dict[str, Any], table: Table, width: int) -> "Level":
        def model(each: dict[str, Any]) -> MixtureModel | TwoMeans:
            if table.vectors:
                return TwoMeans(Codebook.from_json(each, width))
            return MixtureModel.from_json(each, table)

        saved = parsed("the divisions", value.get("divisions"), list[dict[str, Any]])
        numbers = indices("the level's labels", value.get("labels"), (None,), -1, MAX_LABEL - 1)
        divisions = tuple(
            Division(parsed("a label", each.get("label"), int), model(each)) for each in saved
        )
        for new, each in enumerate(divisions, len(numbers) - len(divisions)):
            if each.model.k != 2 or not 0 <= each.label < new:
                raise InputError("a division must part an earlier cluster in two")
        return cls(divisions, numbers)


class Hierarchy:
    """Ward's method merges clusters, and mixtures of two components divide them."""

    def __init__(self, data: Dataset, labels: np.ndarray, seed: int) -> None:
        self.data, self.labels, self.seed = data, labels, seed
        self.present = np.flatnonzero(np.bincount(labels + 1)[1:]).tolist()
        if len(self.present) > MAX_CLUSTERS:
            raise InputError(f"levels are worked out for at most {MAX_CLUSTERS} clusters")
        self._first = max(self.present, default=-1) + 1
        self._divisions: list[Division] = []
        self._finest = labels
        #: By label, and by the number of divisions that the cluster has been through.
        self._known: dict[tuple[int, int], Division | None] = {}

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self.data, len(self.present), labels=self.labels + 1)

    @cached_property
    def merges(self) -> list[tuple[int, int]]:
        """In order. The pair goes on under its first label."""
        if len(self.present) < 2:
            return []
        (means, sizes), names, merges = self._means(), list(self.present), []
        while len(names) > 1:
            products = np.einsum("ad,bd->ab", means, means)
            apart = products.diagonal() + products.diagonal()[:, None] - 2 * products
            losses = apart / (1 / sizes + 1 / sizes[:, None]) + np.diag(sizes + np.inf)
            a, b = sorted(divmod(int(losses.argmin()), len(names)))
            means[a] = np.average(means[[a, b]], axis=0, weights=sizes[[a, b]])
            sizes[a] += sizes[b]
            merges.append((names[a], names.pop(b)))
            means, sizes = np.delete(means, b, axis=0), np.delete(sizes, b)
        return merges

    def _means(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each cluster in a sample, and its rows there."""
        labels = self.labels[self._sample.index]
        codes = np.searchsorted(self.present, labels[labels >= 0])
        X = self._sample.points.X[labels >= 0]
        means, sizes = means_of(X, codes, len(self.present)), np.bincount(codes).astype(float)
        # In units of the spread within clusters, or a column that parts two sharply counts little.
        return means / np.sqrt((X - means[codes]).var(axis=0) + 0.1), sizes

    def division(self, label: int, times: int = 0) -> Division | None:
        """The best way to part a cluster in two, if its rows differ at all."""
        if (key := (label, times)) not in self._known:
            labels = self._finest if times or label >= self._first else self.labels
            rows = self.data.take(self.data.among(members := labels == label, _LOOKED_AT))
            with BlockPool(rows.search_threads) as pool, events.muted():
                self._known[key] = self._halved(label, rows, int(members.sum()), pool)
        return self._known[key]

    def _halved(self, label: int, rows: Dataset, n: int, pool: BlockPool) -> Division | None:
        sample = Sample(Dataset.of(rows, "robust"), 2, self._sample.columns, rows=_ROWS)
        groups = Groups.of(sample, 2, self.seed, pool, beyond=0)
        if (fit := groups.fit).k != 2 or not fit.sizes.all():
            return None
        gain = sample.information(fit.labels) * n
        model = MixtureModel(sample.columns, fit.components).reordered((-fit.sizes).argsort())
        return Division(label, model.pruned(), (groups.verdict == APART, gain))

    def level(self, k: int) -> Level:
        """With k clusters, which are not yet numbered by size."""
        numbers, extra = np.arange(self._first), k - len(self.present)
        for kept, gone in self.merges[:-extra] if extra < 0 else ():
            numbers[numbers == gone] = kept
        while len(self._divisions) < extra:
            self._divide()
        divisions = tuple(self._divisions[: max(extra, 0)])
        return Level(divisions, np.append(numbers, self._first + np.arange(len(divisions))))

    def _divide(self) -> None:
        new = self._first + len(self._divisions)
        leaves = [*self.present, *range(self._first, new)]
        events.progress("dividing the clusters", len(self._divisions))
        times = Counter(each.label for each in self._divisions)
        if not (options := [each for at in leaves if (each := self.division(at, times[at]))]):
            raise InputError(f"these rows make at most {len(leaves):,} clusters")
        self._divisions.append(best := max(options, key=lambda each: each.merit))
        step = Level((best,), np.arange(new + 1))
        self._finest = step.labels(self._finest, self.data, self.data.n_threads)


class VectorHierarchy(Hierarchy):
    """The same in the vectors' own geometry, with 2-means to divide."""

    def __init__(self, data: Dataset, labels: np.ndarray, seed: int, by_cosine: bool) -> None:
        super().__init__(data, labels, seed)
        self.by_cosine = by_cosine

    def _points(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        return as_rows(data.drawn(rows).matrix, self.by_cosine).X

    def _means(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.data.sample(self.data.sample_size(k := len(self.present)), self.labels, each=30)
        rows = rows[self.labels[rows] >= 0]
        codes = np.searchsorted(self.present, self.labels[rows])
        return group_means(self._points(self.data, rows), codes, k)

    def _halved(self, label: int, rows: Dataset, n: int, pool: BlockPool) -> Division | None:
        X, search = self._points(rows, rows.sample(_ROWS)), CenterSearch(pool, self.seed)
        if (distinct := search.distinct(X)).n < 2:
            return None
        start = search.improved(distinct, search.seeds(distinct, 2, self.seed), self.seed, 3)
        centers = as_rows(search.converged(distinct, start.centers)[0], self.by_cosine).X
        sides = Codebook(centers, np.arange(2)).predict(X, pool)
        if not (sizes := np.bincount(sides, minlength=2)).all():
            return None
        gain = X.var(axis=0, dtype=float).sum() - squared_errors(X, centers, sides, pool).mean()
        model = TwoMeans(Codebook(centers[by_size(sizes)], np.arange(2, dtype=np.int32)))
        return Division(label, model, (False, float(gain) * n))


def hierarchy_of(data: Dataset, labels: np.ndarray, seed: int, by_cosine: bool) -> Hierarchy:
    if data.vectors:
        return VectorHierarchy(data, labels, seed, by_cosine)
    return Hierarchy(data, labels, seed)
