"""The k-means estimator."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from partita.algorithms.base.estimator import MatrixEstimator
from partita.checks import MAX_CLUSTERS, choice, flag, numbers, real, seed_of, whole
from partita.engines.codebook import warn_if_fewer
from partita.engines.kmeans.blocks import Blocks, InMemory, Resummed, Stream, as_rows
from partita.engines.kmeans.distributed import Distributed, by_rows, is_dask_array
from partita.engines.kmeans.driver import iterate
from partita.engines.kmeans.fitting import Solution, fit_by_search, fit_from
from partita.engines.kmeans.search import CenterSearch, coreset_size, weighted_sum
from partita.engines.kmeans.trimming import reach_of
from partita.errors import InputError
from partita.kernels import BlockPool, Rows, as_weights, distances, nearest, squared_errors

STREAM_PASSES, STREAM_GAIN = 10, 1e-3  # refine stops once a pass gains under this share of error


class KMeans(MatrixEstimator):
    """k-means: round groups of similar size, each summed up by its mean.

    Greedy k-means++ gives a start. Centres then move from where they help least to where error
    is highest, and Lloyd's iterations finish on all rows. Labels are exact, and the result
    depends neither on the order of the rows nor on the number of threads.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters. With an array as ``init``, its length.
    init : "k-means++", "random" or array
        How to start. From an array of centres, plain iterations run and keep its numbering.
    max_iter : int
        The most iterations in any one run.
    tol : float
        Stop once the centres' squared moves add up to this share of the columns' mean variance.
    n_init : int
        Searches from different starts, of which the best is kept. One is usually enough.
    metric : "euclidean" or "cosine"
        With the cosine only directions count, as suits embeddings; a row of zeros gets -1.
    trim : float
        The share of rows, the farthest from any centre, to leave at -1. Try 0.01 to 0.1.
    relocate : bool
        Move centres out of local optima. False gives the classic algorithm.
    {shared}

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_, n_iter_
    inertia_ : float
        The weighted sum of squared distances, or of one less the cosine, over clustered rows.
    """

    cluster_centers_: np.ndarray

    def __init__(
        self,
        n_clusters: int | str = 8,
        init: Any = "k-means++",
        max_iter: int = 300,
        tol: float = 1e-4,
        n_init: int | str = 1,
        metric: str = "euclidean",
        trim: float = 0.0,
        relocate: bool = True,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_init = n_init
        self.metric = metric
        self.trim = trim
        self.relocate = relocate
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster an array, a numeric frame or a Dask array, whose ``labels_`` are then lazy."""
        with BlockPool(self.n_threads) as pool:
            search = self._search(pool)
            if is_dask_array(X):
                return self._fit_distributed(X, sample_weight, search)
            X = self._fit_input(X)
            fit = self._fit_rows(X, as_weights(sample_weight, len(X)), search)
        return self._keep(fit, X.dtype)

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch; ``labels_`` and ``inertia_`` then describe that batch.

        Earlier rows take part as their centres, with their weights. Centres can still merge and
        move, so a sorted stream does nearly as well as a shuffled one.
        """
        if hasattr(self, "cluster_centers_"):
            X = self._predict_input(X)
            dtype = self.cluster_centers_.dtype
        elif self.n_clusters == "auto" or self.trim or not isinstance(self.init, str):
            return self.fit(X, sample_weight=sample_weight)
        else:  # a first batch may have fewer rows than there will be clusters
            X = self._fit_input(X)
            dtype, self._k = X.dtype, whole("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
            self._centers, self._masses, self.squared_reach_ = (
                X[:0].astype(float),
                np.empty(0),
                np.inf,
            )
            self.k_choice_ = None
        weights = as_weights(sample_weight, len(X))
        batch = as_rows(X, self.compares_directions, weights)
        if self.squared_reach_ < np.inf:
            batch = self._trimmed_batch(batch)
        weights = np.ones(len(X)) if batch.weights is None else batch.weights
        rows = Rows(np.concatenate([batch.X, self._centers]), np.append(weights, self._masses))
        with BlockPool(self.n_threads) as pool:
            search, data = self._search(pool), InMemory(rows, self.compares_directions, pool)
            start = self._centers
            if isinstance(self.init, str):
                summary = search.distinct(rows, coreset_size(self._k, rows.d))
                start = search.best(summary, self._k, start if len(start) == self._k else None)
            fit = fit_from(data, start, search.max_iter, self.tol, 0)
        self._keep(fit._replace(reach=self.squared_reach_), dtype, complete=False)
        self.labels_, self.inertia_ = self._labels_and_inertia(X, sample_weight)
        return self

    def refine(self, blocks: Callable[[], Iterable[Any]]) -> Self:
        """After a fit on a sample, iterate on all rows. ``blocks()`` yields them, afresh each time.

        Afterwards there is no ``labels_``: call ``predict`` on each block.
        """
        self._check_fitted()
        k, squared = len(self._centers), self.inertia_ * (2 if self.compares_directions else 1)
        with BlockPool(self.n_threads) as pool:
            stream = Stream(blocks, self.cluster_centers_, self.compares_directions, pool)
            passes = min(self._search(pool).max_iter, STREAM_PASSES)
            variance = k * squared / self._masses.sum()
            fit = self._fit_blocks(
                stream, self._centers, self.squared_reach_, passes, STREAM_GAIN, variance
            )
        vars(self).pop("labels_", None)
        return self._keep(fit, self.cluster_centers_.dtype)

    def sweep(self, X: np.ndarray, ks: range) -> Iterator[tuple[Any, ...]]:
        """Labels for each k, each fit starting from the last with one cluster split."""
        if self.trim:
            from partita.engines.choose_k import refits
            from partita.engines.recipe import Recipe

            yield from refits(Recipe.of(self), X, ks)
            return
        with BlockPool(self.n_threads) as pool:
            search = self._search(pool)
            for k, centers in search.sweep(
                search.distinct(as_rows(X, self.compares_directions)), ks
            ):
                yield k, nearest(X, centers, pool)

    def predict(self, X: Any) -> np.ndarray:
        """The nearest centre of each row, or -1 past the distance at which ``trim`` cut."""
        if is_dask_array(X):
            return self._predict_distributed(X)
        return self._labels(as_rows(self._predict_input(X), self.compares_directions))

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance to every centre: Euclidean, or one less the cosine."""
        rows = as_rows(self._predict_input(X), self.compares_directions)
        result = distances(rows.X, self.cluster_centers_, self.n_threads)
        if self.compares_directions:
            result *= result / 2
            if rows.weights is not None:
                result[rows.weights == 0] = 1
        return result

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The inertia of these rows, negated so that higher is better."""
        return -self._labels_and_inertia(self._predict_input(X), sample_weight)[1]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        self._check_fitted()
        return np.array([f"kmeans{label}" for label in range(self.n_clusters_)], object)

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return {
            "centers": self.cluster_centers_.tolist(),
            "dtype": self.cluster_centers_.dtype.name,
            "weights": self._masses.tolist(),
            "inertia": self.inertia_,
            "iterations": self.n_iter_,
            "squared_reach": None if self.squared_reach_ == np.inf else self.squared_reach_,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        choice("metric", self.metric, ("euclidean", "cosine"))
        dtype = np.dtype(choice("dtype", state.get("dtype"), ("float32", "float64")))
        centers = _fitting(numbers("centers", state.get("centers"), (None, None)), dtype, "centers")
        self._masses = numbers("weights", state.get("weights"), (len(centers),))
        if self._masses.min() < 0:
            raise InputError("weights must not be negative")
        reach = state.get("squared_reach")
        self.squared_reach_ = np.inf if reach is None else real("squared_reach", reach, 0, 1e300)
        self.inertia_ = real("inertia", state.get("inertia"), 0, 1e308)
        self.n_iter_ = whole("iterations", state.get("iterations"), 0)
        self._centers, self.cluster_centers_ = centers, centers.astype(dtype)
        self.n_clusters_, self.n_features_in_ = centers.shape
        self._k = len(centers)

    @property
    def compares_directions(self) -> bool:
        return self.metric == "cosine"

    def _search(self, pool: BlockPool) -> CenterSearch:
        """Checks every parameter that does not depend on the data."""
        choice("metric", self.metric, ("euclidean", "cosine"))
        real("tol", self.tol, 0)
        real("trim", self.trim, 0, 0.5)
        named = isinstance(self.init, str)
        return CenterSearch(
            pool,
            seed_of(self.random_state),
            whole("max_iter", self.max_iter, 1),
            1 if self.n_init == "auto" else whole("n_init", self.n_init, 1, 100_000),
            named and choice("init", self.init, ("k-means++", "random")) == "k-means++",
            flag("relocate", self.relocate),
            self.compares_directions,
        )

    def _given_start(self, n: int, dtype: np.dtype) -> np.ndarray:
        start = _fitting(numbers("init", self.init, (None, self.n_features_in_)), dtype, "init")
        if self.n_clusters not in ("auto", 8, len(start)):  # 8 is the default, so may be unset
            raise InputError(f"init has {len(start)} centres, but n_clusters is {self.n_clusters}")
        self.k_choice_, self._k = None, whole("the length of init", len(start), 1, MAX_CLUSTERS)
        if self._k > n:
            raise InputError(f"cannot make {self._k} clusters of {n} rows (n_samples={n})")
        return as_rows(start, self.compares_directions).X

    def _fit_rows(
        self, X: np.ndarray, weights: np.ndarray | None, search: CenterSearch
    ) -> Solution:
        rows = as_rows(X, self.compares_directions, weights)
        if rows.weights is not None and not rows.weights.any():
            raise InputError("every row is all zeros, which has no direction for the cosine")
        data = InMemory(rows, self.compares_directions, search.pool)
        if isinstance(self.init, str):
            self._k = self._resolve_k(rows.X, rows.weights)
            fit = fit_by_search(data, self._k, search, self.tol, self.trim)
        else:
            start = self._given_start(len(X), X.dtype)
            fit = fit_from(data, start, search.max_iter, self.tol, self.trim)
        if self.compares_directions and rows.weights is not None and fit.labels is not None:
            fit.labels[~rows.X.any(axis=1)] = -1
        return fit

    def _fit_blocks(
        self,
        blocks: Blocks,
        start: np.ndarray,
        reach: float,
        max_iter: int,
        tol: float,
        variance: float | None = None,
    ) -> Solution:
        assignment = Resummed(blocks, start.shape, reach)
        centers, steps = iterate(blocks, assignment, start, max_iter, tol, variance)
        fit = Solution(centers, assignment.sums.means()[1], assignment.error, steps, reach)
        return fit.by_size()[0] if isinstance(self.init, str) else fit

    def _fit_distributed(self, X: Any, sample_weight: Any, search: CenterSearch) -> Self:
        if sample_weight is not None:
            raise InputError("sample_weight cannot be used with a Dask array")
        blocks = Distributed(X, self.compares_directions, self.n_threads)
        dtype, reach = np.dtype(np.float32 if blocks.single else np.float64), np.inf
        self.n_features_in_ = X.shape[1]
        if isinstance(self.init, str) or self.trim:
            k = self.n_clusters if isinstance(self.n_clusters, int) else 1
            sample = blocks.sample(8 * coreset_size(k, X.shape[1]), search.seed)
            first = self._fit_rows(self._fit_input(sample), None, search)
            start, reach = first.centers, first.reach
        else:
            start = self._given_start(blocks.extent.n, dtype)
        self._keep(self._fit_blocks(blocks, start, reach, search.max_iter, self.tol), dtype)
        self.labels_ = self._predict_distributed(blocks.array)
        return self

    def _predict_distributed(self, X: Any) -> Any:
        self._check_fitted()
        X = by_rows(X)
        self._check_width(X.shape[1])
        frozen = KMeans(metric=self.metric, n_threads=self.n_threads or 1)
        frozen.set_state(self.get_state())
        return X.map_blocks(frozen._chunk_labels, drop_axis=1, meta=np.empty(0, np.int32))

    def _chunk_labels(self, chunk: np.ndarray) -> np.ndarray:
        return self.predict(chunk) if len(chunk) else np.empty(0, np.int32)

    def _trimmed_batch(self, batch: Rows) -> Rows:
        """The batch, with no weight on its farthest share of rows."""
        errors = batch.errors(self._centers, nearest(batch.X, self._centers, self.n_threads))
        kept = errors <= reach_of(errors, batch.weights, self.trim)
        return Rows(batch.X, kept * (1.0 if batch.weights is None else batch.weights))

    def _labels(self, rows: Rows) -> np.ndarray:
        labels = nearest(rows.X, self.cluster_centers_, self.n_threads)
        if self.squared_reach_ < np.inf:
            errors = squared_errors(rows.X, self.cluster_centers_, labels, self.n_threads)
            labels[errors > self.squared_reach_] = -1
        if rows.weights is not None:
            labels[rows.weights == 0] = -1
        return labels

    def _labels_and_inertia(self, X: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, float]:
        rows = as_rows(X, self.compares_directions)
        labels = self._labels(rows)
        errors = squared_errors(rows.X, self.cluster_centers_, labels, self.n_threads)
        total = weighted_sum(errors, as_weights(sample_weight, rows.n))
        return labels, total / (2 if self.compares_directions else 1)

    def _keep(self, fit: Solution, dtype: np.dtype, complete: bool = True) -> Self:
        if complete:
            cause = "there are too few distinct rows, or too few iterations"
            warn_if_fewer(int(np.count_nonzero(fit.masses)), self._k, cause)
        self._centers, self._masses, self.squared_reach_ = fit.centers, fit.masses, fit.reach
        self.cluster_centers_, self.n_clusters_ = fit.centers.astype(dtype), len(fit.centers)
        self.inertia_, self.n_iter_ = fit.error / (2 if self.compares_directions else 1), fit.steps
        if fit.labels is not None:
            self.labels_ = fit.labels
        return self


def _fitting(centers: np.ndarray, dtype: np.dtype, name: str) -> np.ndarray:
    """Float64 centres rounded to values that the data's type holds."""
    if np.abs(centers).max() > np.finfo(dtype).max:
        raise InputError(f"{name} has values too large for {dtype}")
    return centers.astype(dtype).astype(np.float64)
