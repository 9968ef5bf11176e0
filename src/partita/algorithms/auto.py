"""The default algorithm: the mixture's groups, as rules where rules can say them."""

from typing import Any, Self

import numpy as np

from partita import events, registry
from partita.algorithms.base.tables import GroupEstimator
from partita.engines.mixture import Groups
from partita.engines.mixture.groups import MAX_SEARCHED
from partita.metrics import accuracy, adjusted_rand
from partita.table import Dataset

# Rules become the clusters if they agree with the groups by this adjusted Rand index, keep this
# share of every group, and have at most so many tests a cluster.
_AGREEMENT, _KEPT, _TESTS = 0.98, 0.9, 4


class AutoClustering(GroupEstimator):
    """The mixture finds the groups, and short rules become the clusters if they reproduce them.

    Otherwise the mixture defines the clusters, and the rules only describe them.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the most clusters that all have a valley in the density between them.
    lef, max_complexes : as for "rules"
        If either is given, the rules are the clusters.
    schema : dict, path or None
        The kind, order, tree or weight of any column.
    scale : "robust", "standard" or "none"
        With the last two, the groups are those that lie close together in that scale.
    {shared}

    Attributes
    ----------
    chosen_ : Mixture or RuleClustering
        The fitted estimator that defines the clusters.
    labels_, n_clusters_, k_choice_
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        lef: Any = None,
        max_complexes: int | None = None,
        schema: Any = None,
        *,
        scale: str = "robust",
        max_clusters: int = 30,
        k_criterion: Any = None,
        random_state: Any = 0,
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
        """Fit a Table, file, data frame or array."""
        data = self._read(X, self.scale)
        if self.lef is None and self.max_complexes is None:
            self.chosen_ = self._chosen(data, *self._groups(data))
        else:
            self.chosen_ = self._built("rules").fit(data)
        self.labels_, self.n_clusters_ = self.chosen_.labels_, self.chosen_.n_clusters_
        self.k_choice_, self.layout_ = self.chosen_.k_choice_, self.chosen_.layout_
        return self

    def predict(self, X: Any) -> np.ndarray:
        self._check_fitted()
        return self.chosen_.predict(X)

    def _built(self, name: str) -> Any:
        algorithm = registry.entry(name)
        given = {key: value for key, value in self.get_params().items() if value is not None}
        return algorithm.build(**{key: given[key] for key in given if key in algorithm.parameters})

    def _chosen(self, data: Dataset, groups: Groups, k: int) -> Any:
        complete = np.count_nonzero(groups.fit.sizes) == k
        if complete and k > MAX_SEARCHED:  # nobody reads so many rules
            return self._built("mixture").fit_groups(data, groups, k)
        rules = self._built("rules").fit_groups(data, groups, k)
        if not complete:
            return rules
        mixture = self._built("mixture").fit_groups(data, groups, k)
        known = mixture.labels_ >= 0
        own, theirs = mixture.labels_[known], rules.labels_[known]
        agreement, pairs = (
            adjusted_rand(own, theirs),
            np.bincount(own * k + theirs, minlength=k * k),
        )
        kept = pairs.reshape(k, k).max(axis=1) / np.bincount(own, minlength=k).clip(1)
        tests = sum(len(complex_) for rule in rules.rules_ for complex_ in rule.alternatives)
        events.trace(f"rules of {tests} tests agree with the mixture by {agreement:.3f}")
        if agreement >= _AGREEMENT and kept.min() >= _KEPT and tests <= _TESTS * k:
            return rules
        mixture.scores_ = {"rules_agreement": accuracy(own, theirs)}
        return mixture
