"""The estimator of the ``rules`` algorithm."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from partita.algorithms.base.rules import RuleEstimator
from partita.algorithms.rules.search import RuleSearch
from partita.checks import seed_of, whole
from partita.concepts import LEF
from partita.concepts.evidence import Evidence
from partita.engines.mixture.fitting import Mixture
from partita.errors import InputError
from partita.table import Dataset, outlying_cells

MAX_CLUSTERS = 2_000
MAX_COMPLEXES = 8_000


class RuleClustering(RuleEstimator):
    """Clusters that are short rules in the table's own columns and units.

    A mixture model finds groups in a sample of the rows, trees of tests imitate them, and the
    LEF picks among the rule sets that the trees give. The rules are the clusters: every row of
    the table satisfies exactly one, and no new row can satisfy two.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters, at most 2,000.
    lef : str or list
        The criteria that rank rule sets, in order, each as name or name:tolerance. The default
        takes the fewest tests that fit within 0.5 % of the best.
    max_complexes : int or None
        The most alternatives in all the rules together; None means twice the clusters.
    schema : dict, path or None
        The kind, order, tree or weight of any column.
    scale : "robust", "standard" or "none"
        With the last two, the groups are those that lie close together in that scale.
    {shared}

    Attributes
    ----------
    rules_ : RuleSet
        One rule for each cluster.
    labels_ : ndarray
        The cluster of each row, numbered by falling size.
    scores_ : dict
        The value of each criterion of the LEF.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        lef: Any = "fit:0.005,complexity,fit",
        max_complexes: int | None = None,
        schema: Any = None,
        *,
        scale: str = "robust",
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: int | None = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.lef = lef
        self.max_complexes = max_complexes
        self.schema = schema
        self.scale = scale
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the rules of a Table, file, data frame or array."""
        lef, table = LEF(self.lef), self._read(X, self.scale)
        k = whole("n_clusters", self._resolve_k(table), 1, MAX_CLUSTERS)
        budget = 2 * k if self.max_complexes is None else self.max_complexes
        budget = whole(f"max_complexes for {k:,} clusters", budget, k, MAX_COMPLEXES)
        sample, identities = _learning_rows(table, k)
        evidence = Evidence(sample, table, k)
        targets = Mixture(sample, k, seed_of(self.random_state)).partitions(k, identities)
        best = RuleSearch(evidence, lef, k, budget).run(targets)
        self.scores_ = lef.scores(best)
        return self._finish(table, *best[0].fitted_to(table))

    def sweep(self, data: Dataset, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """For each k, the groups that the rules aim at."""
        return Mixture(data, ks[-1], seed_of(self.random_state)).sweep(ks)


def _learning_rows(table: Dataset, k: int) -> tuple[Dataset, np.ndarray]:
    """A sample in an order of its own, and for each row a number that only equal rows share.

    The few rows with a cell that looks mistyped are not learnt from. The rules label them too.
    """
    hashes, rows = table.hashes, table.sample(table.sample_size(k), distinct=k)
    if (n_distinct := len(np.unique(hashes[rows]))) < k:
        raise InputError(f"cannot make {k:,} clusters of {n_distinct:,} distinct rows")
    sample = table.take(rows)
    most = max(len(rows) // 200, 3)
    stray = [cell.row for cell in outlying_cells(sample, limit=most + 1)]
    if 0 < len(stray) <= most and len(np.unique(hashes[kept := np.delete(rows, stray)])) >= k:
        sample, rows = table.take(kept), kept
    return sample, np.unique(hashes[rows], return_inverse=True)[1]
