"""The estimator of the ``mixture`` algorithm."""

from typing import Any, Self

import numpy as np

from partita.algorithms.base.tables import GroupEstimator
from partita.engines.codebook import by_size, renumbered, warn_if_fewer
from partita.engines.mixture import Groups, MixtureModel
from partita.engines.mixture.groups import ENLARGED
from partita.engines.sizes import sizes_of
from partita.table import Dataset, Layout, Table


class Mixture(GroupEstimator):
    """A probability model of a mixed table, whose components are the clusters.

    Numbers are Gaussian once their skew is evened out, with correlations that all clusters share.
    Categories have their own chances in each cluster. Missing cells are left out, and so are
    columns that do not tell the clusters apart. It needs no cleaning, scaling or k.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the most clusters that all have a valley in the density between them.
    schema : dict, path or None
        The kind, order, tree or weight of any column.
    scale : "robust", "standard" or "none"
        With the last two, the groups are those that lie close together in that scale.
    {shared}

    Attributes
    ----------
    labels_ : ndarray
        Each row's most probable cluster, numbered by falling size; -1 if all its cells are missing.
    verdict_ : str
        Whether the clusters are real, and why.
    n_clusters_, k_choice_
    """

    model_: MixtureModel

    def __init__(
        self,
        n_clusters: int | str = "auto",
        schema: Any = None,
        *,
        scale: str = "robust",
        max_clusters: int = 30,
        k_criterion: Any = None,
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.schema = schema
        self.scale = scale
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit a Table, file, data frame or array."""
        data = self._read(X, self.scale)
        return self.fit_groups(data, *self._groups(data))

    def fit_groups(self, data: Dataset, groups: Groups, k: int) -> Self:
        """Fit to groups that were already found."""
        self.model_ = groups.model.pruned()
        self.layout_ = data.layout.listing(self.model_.columns.names)
        self.verdict_, self.k_choice_ = groups.verdict, groups.choice
        self.labels_ = self._labels(data)
        sizes = sizes_of(self.labels_, None, self.model_.k)
        order = np.lexsort((*self.model_.components.means[::-1].round(6), -sizes))
        self.renumber(order)
        self.n_clusters_ = max(int(np.count_nonzero(sizes)), 1)
        self.model_ = self.model_.reordered(np.arange(self.n_clusters_))
        warn_if_fewer(self.n_clusters_, k, "the mixture tells no more groups of rows apart")
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable cluster; -1 if all its cells are missing."""
        return self._labels(self._read_new(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows x clusters: the chance that each row belongs to each."""
        table = self._read_new(X)
        return self.model_.probabilities(table, self.n_threads)

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of these rows, but for a term that no parameter changes."""
        table = self._read_new(X)
        return float(self.model_.log_likelihoods(table, self.n_threads).mean())

    def enlarge(self, data: Dataset, least: float) -> None:
        self.model_ = self.model_.enlarged(data, least)
        self.labels_, self.verdict_ = self._labels(data), ENLARGED
        self.renumber(by_size(sizes_of(self.labels_, data.weights, self.n_clusters_)))
        vars(self).pop("scores_", None)

    def renumber(self, order: np.ndarray) -> None:
        self.model_, self.labels_ = self.model_.reordered(order), renumbered(self.labels_, order)

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return {"layout": self.layout_.to_json(), "mixture": self.model_.to_json()}

    def set_state(self, state: dict[str, Any]) -> Self:
        layout = Layout.from_json(state.get("layout"))
        self.model_ = MixtureModel.from_json(state.get("mixture"), Table(layout.columns, 0))
        self.layout_, self.n_clusters_ = layout, self.model_.k
        return self

    def _labels(self, data: Dataset) -> np.ndarray:
        labels = self.model_.labels(data, self.n_threads)
        if (blank := data.blank_rows(self.layout_.used)) is not None:
            labels[blank] = -1
        return labels
