"""What the estimators that take a table have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from partita.algorithms.base.estimator import Estimator
from partita.checks import seed_of, whole
from partita.engines.choose_k import MAX_CANDIDATES
from partita.engines.mixture import Groups, Sample
from partita.errors import InputError, warn
from partita.kernels import BlockPool
from partita.table import Dataset, Drift, Layout, Table, as_table
from partita.table.roles import Roles
from partita.table.schema import read_schema

MAX_CLUSTERS = 2_000


class TableEstimator(Estimator):
    takes = "table"
    # Categories part rows into ever purer cells, so on tables a curve often just keeps rising.
    prefers_few_clusters = True
    schema: Any
    random_state: Any
    n_threads: int | None
    layout_: Layout

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: Any, y: object = None) -> float:
        """The distinctness of the clusters that ``predict`` gives these rows. Higher is better.

        The rows are scaled by their own spread, so that all fits are judged in one space.
        """
        data = self._read_new(X)
        return self._distinctness(data.matrix, self.predict(data))

    def _read(self, X: Any, scale: str | None = None) -> Dataset:
        table = as_table(X, self.schema)
        if len(table) == 0:
            raise InputError("the table has no rows")
        if not isinstance(X, Table):
            table = Roles(named=frozenset(read_schema(self.schema))).applied(table)
        for column in table.vectors:
            warn(f"the vector {column.name!r} is left out; partita.cluster would cluster on it")
        table = table.without_vectors(f"{type(self).__name__} takes no vector")
        table.usable()
        data = Dataset.of(table, scale, n_threads=self.n_threads)
        return data if data.weights is None else replace(data, weights=None)

    def _read_new(self, X: Any) -> Dataset:
        self._check_fitted()
        table = as_table(X, layout=self.layout_)
        if not isinstance(X, Dataset):  # which comes from a caller that has compared it already
            table = (drift := Drift(self.layout_)).conformed(table)
            for warning in drift.warnings:
                warn(warning)
        return Dataset.of(table, n_threads=self.n_threads)


class GroupEstimator(TableEstimator):
    """Those whose clusters are, or aim at, the groups that the mixture finds."""

    n_clusters: int | str
    max_clusters: int
    k_criterion: Any
    scale: str

    def sweep(self, data: Any, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """The groups for each k, for a criterion to choose among."""
        data, seed = self._read(data, self.scale), seed_of(self.random_state)
        with BlockPool(self.n_threads) as pool:
            for groups in Groups.sweep(Sample(data, ks[-1]), ks, seed, pool):
                yield groups.fit.k, groups.model.labels(data, 1)

    def _groups(self, data: Dataset) -> tuple[Groups, int]:
        """The groups, and how many were wanted."""
        seed, auto = seed_of(self.random_state), isinstance(self.n_clusters, str)
        with BlockPool(self.n_threads if data.search_threads != 1 else 1) as pool:
            if auto and self.n_clusters == "auto" and self.k_criterion in (None, "information"):
                most = whole("max_clusters", self.max_clusters, 2, MAX_CANDIDATES)
                groups = Groups.chosen(Sample(data, most), most, seed, pool)
                self.k_choice_ = groups.choice
                return groups, groups.fit.k
            k = whole("n_clusters", self._resolve_k(data), 1, MAX_CLUSTERS)
            return Groups.of(Sample(data, k), k, seed, pool).judged(self.k_choice_), k
