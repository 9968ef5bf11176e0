"""The recursive self-organising map estimator."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.base.ensemble import Ensemble
from partita.algorithms.base.estimator import MatrixEstimator
from partita.algorithms.rsom.metric import Metric
from partita.algorithms.rsom.recursion import learnt_metric, recurse
from partita.checks import flag, numbers, real, seed_of, whole
from partita.engines.kmeans.search import CenterSearch
from partita.engines.voting.cuts import Cuts, check_clusters, member_rows
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Rows, nearest, sample_rows

MAX_LEVELS = 20
_BLOCK_CELLS = 1 << 19


class RecursiveSOM(Ensemble, MatrixEstimator):
    """Clusters the clear rows first, then the doubtful ones, and combines what each level finds.

    At each level a genetic search clusters the rows that remain, a small map learns the core of
    those clusters, and the rest go on to the next level. It suits clusters that are stretched or
    differ in size.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters.
    max_levels : int
        The deepest recursion. It also ends when under two rows a cluster remain.
    core : float
        The share of each cluster's rows, the nearest to its centre, that a level keeps.
    learn_metric : bool
        Measure distance so that the clusters are round. False keeps Euclidean distance.
    {shared}

    Attributes
    ----------
    partitions_ : array (members, rows)
        The ensemble: two partitions from the first level, and three from each other.
    labels_, n_clusters_, agreement_, confidence_, stability_
        As in ``Combiner``.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        max_levels: int = 4,
        core: float = 0.5,
        learn_metric: bool = True,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_levels = max_levels
        self.core = core
        self.learn_metric = learn_metric
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        X, seed = self._fit_input(X), seed_of(self.random_state)
        with BlockPool(self.n_threads) as pool:
            Extent.of(Rows(X), pool)
            check_clusters(k := self._resolve_k(X))
            sample = X[sample_rows(X, member_rows(k), seed, pool)]
            self._metric, self._centers = self._ensemble(sample, k, CenterSearch(pool, seed))
            self.partitions_ = _partitions(X, self._metric, self._centers, pool)
            self._combine(Cuts(self.partitions_, k, seed, pool), k)
        return self

    def sweep(self, X: np.ndarray, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k, all from one ensemble."""
        seed = seed_of(self.random_state)
        with BlockPool(self.n_threads) as pool:
            partitions = _partitions(
                X, *self._ensemble(X, (ks[-1] + 2) // 2, CenterSearch(pool, seed)), pool
            )
            yield from Cuts(partitions, ks[-1], seed, pool).sweep(ks)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that the ensemble's votes give each row."""
        X = self._predict_input(X)
        with BlockPool(self.n_threads) as pool:
            Extent.of(Rows(X), pool)
            return self._vote.labels(_partitions(X, self._metric, self._centers, pool), pool)

    def details(self) -> dict[str, Any]:
        details = super().details()
        names = [f"level {(at + 4) // 3}, k = {len(each)}" for at, each in enumerate(self._centers)]
        return details | {"members": names}

    def get_state(self) -> dict[str, Any]:
        return super().details() | {
            "metric": self._metric and self._metric.to_json(),
            "centers": [centers.tolist() for centers in self._centers],
            "vote": self._vote.to_json(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        saved = state.get("centers")
        if not isinstance(saved, list) or not 1 <= len(saved) <= 3 * MAX_LEVELS:
            raise InputError(f"centers must list those of 1 to {3 * MAX_LEVELS} partitions")
        width = numbers("centers", saved[0], (None, None)).shape[1]
        centers = [numbers("centers", each, (None, width)) for each in saved]
        metric = None if state.get("metric") is None else Metric.from_json(state["metric"], width)
        self._restore(state, len(centers))
        self._metric, self._centers, self.n_features_in_ = metric, centers, width

    def _ensemble(
        self, sample: np.ndarray, k: int, search: CenterSearch
    ) -> tuple[Metric | None, list[np.ndarray]]:
        levels = whole("max_levels", self.max_levels, 1, MAX_LEVELS)
        core = real("core", self.core, 0.01, 1)
        metric = None
        if flag("learn_metric", self.learn_metric):
            metric = learnt_metric(sample, k, search)
        points = sample if metric is None else metric.apply(sample)
        return metric, recurse(points, k, levels, core, search)


def _partitions(
    X: np.ndarray, metric: Metric | None, ensemble: list[np.ndarray], pool: BlockPool
) -> np.ndarray:
    partitions = np.empty((len(ensemble), len(X)), np.int32)
    step = max(1024, _BLOCK_CELLS // X.shape[1])
    for start in range(0, len(X), step):
        events.progress("labelling", start, len(X))
        block = X[start : start + step]
        points = block if metric is None else metric.apply(block)
        for partition, centers in zip(partitions, ensemble, strict=True):
            partition[start : start + step] = nearest(points, centers, pool)
    return partitions
