"""The estimator of the ``rules`` algorithm."""

from typing import Any, Self

from partita.algorithms.base.rules import RuleEstimator
from partita.algorithms.base.tables import GroupEstimator
from partita.algorithms.rules.search import RuleSearch
from partita.checks import whole
from partita.concepts import LEF, RuleSet
from partita.concepts.evidence import Evidence
from partita.engines.mixture import Groups, MixtureModel, Sample
from partita.engines.mixture.groups import ENLARGED
from partita.engines.mixture.search import Fit
from partita.engines.sizes import sizes_of, too_small
from partita.table import Dataset

MAX_COMPLEXES = 8_000
DEFAULT_LEF = "fit:0.005,complexity,fit"


class RuleClustering(RuleEstimator, GroupEstimator):
    """Clusters that are short rules in the table's own columns and units.

    The groups of ``Mixture`` are found in a sample, trees of tests imitate them, and the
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
        lef: Any = DEFAULT_LEF,
        max_complexes: int | None = None,
        schema: Any = None,
        *,
        scale: str = "robust",
        max_clusters: int = 30,
        k_criterion: Any = None,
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
        LEF(self.lef)  # a mistake in it shows before the search
        data = self._read(X, self.scale)
        return self.fit_groups(data, *self._groups(data))

    def fit_groups(self, data: Dataset, groups: Groups, k: int) -> Self:
        """Fit to groups that were already found."""
        lef, budget = LEF(self.lef), self._budget(k)
        sample = groups.sample.data.take(groups.sample.larger(k))
        evidence = Evidence(sample, data, groups.sample.columns)
        best = RuleSearch(evidence, lef, k, budget).run(groups.labels_of(sample, k))
        self.scores_, self.verdict_, self.k_choice_ = (
            lef.scores(best),
            groups.verdict,
            groups.choice,
        )
        return self._finish(data, *best[0].fitted_to(data))

    def enlarge(self, data: Dataset, least: float) -> None:
        """Rules miss some rows of the groups that they aim at, so aim at ever more even ones."""
        k, lef = self.n_clusters_, LEF(self.lef)
        table, labels = data.counted(self.rules_.predict(data).clip(0))
        sample = Sample(table, k, labels=labels, rows=table.sample_size(k))
        components = Fit.of_labels(sample.rows, labels[sample.index]).components
        model, rows = MixtureModel(sample.columns, components), sample.table
        share = least / data.total_weight
        aims = (share + step * (1 / k - share) for step in (0.02, 0.15, 0.5, 0.95))
        targets = (model.enlarged(rows, aim * len(rows)).labels(rows, 1) for aim in aims)

        def suits(rules: RuleSet) -> bool:
            return not too_small(sizes_of(rules.predict(data), data.weights, k), least).any()

        search = RuleSearch(Evidence(rows, data, sample.columns), lef, k, self._budget(k))
        if (best := search.first_to_suit(targets, suits)) is not None:
            self.scores_, self.verdict_ = lef.scores(best), ENLARGED
            self._finish(data, *best[0].fitted_to(data))

    def _budget(self, k: int) -> int:
        budget = 2 * k if self.max_complexes is None else self.max_complexes
        return whole(f"max_complexes for {k:,} clusters", budget, k, MAX_COMPLEXES)
