"""What a fitted k-means does with its centres."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from partita.algorithms.base.estimator import MatrixEstimator
from partita.algorithms.base.sklearn import FrameOutput
from partita.checks import MAX_CLUSTERS, choice, numbers, real, whole
from partita.engines.kmeans.blocks import converted
from partita.engines.kmeans.distributed import by_rows, is_dask
from partita.engines.kmeans.passes import weighted_sum
from partita.errors import InputError
from partita.kernels import (
    BlockPool,
    Rows,
    as_matrix,
    as_rows,
    as_weights,
    distances_from,
    labelled,
    measured,
    ranked,
)

METRICS = ("euclidean", "cosine")
Answer = Callable[[Any, Rows, BlockPool], np.ndarray]  # one line of results for each row


class Centers(FrameOutput, MatrixEstimator):
    takes_sparse = takes_compact = True
    metric: str
    n_threads: int | None
    cluster_centers_: np.ndarray

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """A fitted model with these centres, in their order. ``params`` are the constructor's."""
        matrix = as_matrix(centers, "centers")
        whole("the number of centers", len(matrix), 1, MAX_CLUSTERS)
        model = cls(**{"n_clusters": len(matrix)} | params)
        choice("metric", model.metric, METRICS)
        model._fit_input(centers)
        start = as_rows(storable(matrix, matrix.dtype, "centers"), model.compares_directions).X
        model._hold(start.astype(matrix.dtype), np.ones(len(matrix)), np.inf, 0.0, 0)
        return model

    def predict(self, X: Any) -> np.ndarray:
        """The nearest centre of each row, or -1 past the distance at which ``trim`` cut."""
        return self._answer(X, Centers._labels)

    def nearest(self, X: Any, n: int = 1) -> np.ndarray:
        """The indices of each row's ``n`` nearest centres, nearest first; the lower on a tie."""
        self._check_fitted()
        n = whole("n", n, 1, len(self.cluster_centers_))
        return self._answer(X, partial(Centers._nearest, n=n))

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance to every centre: Euclidean, or one less the cosine."""
        result = self._answer(X, Centers._distances)
        return result if is_dask(X) else self._framed(result, X)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The inertia of these rows, negated so that higher is better."""
        errors = self._answer(X, Centers._errors)
        if is_dask(X):
            return -float((errors if sample_weight is None else errors * sample_weight).sum())
        return -weighted_sum(errors, as_weights(sample_weight, len(errors)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._check_fitted()
        if input_features is not None:
            fitted = getattr(self, "feature_names_in_", input_features)
            if len(input_features) != self.n_features_in_:
                raise InputError("input_features should have length equal to that of the fit's")
            if list(fitted) != list(input_features):
                raise InputError("input_features is not equal to feature_names_in_")
        return np.array([f"kmeans{label}" for label in range(len(self.cluster_centers_))], object)

    def get_state(self) -> dict[str, Any]:
        centers = self._centers()
        return {
            "centers": centers.tolist(),
            "dtype": centers.dtype.name,
            "weights": self._weights().tolist(),
            "inertia": self.inertia_,
            "iterations": self.n_iter_,
            "squared_reach": None if self.squared_reach_ == np.inf else self.squared_reach_,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        choice("metric", self.metric, METRICS)
        dtype = np.dtype(choice("dtype", state.get("dtype"), ("float32", "float64")))
        centers = storable(numbers("centers", state.get("centers"), (None, None)), dtype, "centers")
        masses = numbers("weights", state.get("weights"), (len(centers),))
        if masses.min() < 0:
            raise InputError("weights must not be negative")
        reach = state.get("squared_reach")
        self._hold(
            centers.astype(dtype),
            masses,
            np.inf if reach is None else real("squared_reach", reach, 0, 1e300),
            real("inertia", state.get("inertia"), 0, 1e308),
            whole("iterations", state.get("iterations"), 0),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without lazy labels, whose graph holds the rows."""
        return {name: value for name, value in vars(self).items() if not is_dask(value)}

    @property
    def compares_directions(self) -> bool:
        return self.metric == "cosine"

    def _hold(
        self, centers: np.ndarray, masses: np.ndarray, reach: float, inertia: float, steps: int
    ) -> None:
        self.cluster_centers_, self._masses, self.squared_reach_ = centers, masses, reach
        self.n_clusters_, self.n_features_in_ = centers.shape
        self.inertia_, self.n_iter_ = inertia, steps

    def _centers(self) -> np.ndarray:
        """``cluster_centers_``, which the user may have edited or assigned."""
        self._check_fitted()
        centers = as_matrix(self.cluster_centers_, "cluster_centers_")
        if not np.isfinite(centers.sum(dtype=np.float64)):
            raise InputError("cluster_centers_ has a value that is not finite")
        if self.compares_directions:
            squares = np.einsum("ij,ij->i", centers, centers, dtype=np.float64)
            if np.abs(squares[squares > 0] - 1).max(initial=0) > 1e-6:
                return as_rows(centers, True).X
        return centers

    def _weights(self) -> np.ndarray:
        """Each centre's weight, unless centres were added or taken out by hand."""
        k, masses = len(self.cluster_centers_), getattr(self, "_masses", ())
        return np.array(masses) if len(masses) == k else np.ones(k)

    def _answer(self, X: Any, answer: Answer) -> np.ndarray:
        """Work through the rows a block at a time; lazily, if they are Dask's."""
        centers = self._centers()
        self.n_features_in_ = centers.shape[1]
        frozen = Centers()  # without the labels, since Dask sends it to every worker
        frozen.metric, frozen.n_threads = self.metric, self.n_threads
        frozen._hold(centers, centers[:, 0], getattr(self, "squared_reach_", np.inf), 0, 0)
        if not is_dask(X):
            return frozen._of_matrix(answer, self._predict_input(X))
        X, frozen.n_threads = by_rows(self._matched(X)), self.n_threads or 1
        self._check_width(X.shape[1])
        function = partial(frozen._of_chunk, answer)
        like = function(np.empty((0, X.shape[1]), X.dtype))
        if like.ndim == 1:
            return X.map_blocks(function, drop_axis=1, meta=like)
        return X.map_blocks(function, chunks=(X.chunks[0], like.shape[1:]), meta=like)

    def _of_matrix(self, answer: Answer, X: Any) -> np.ndarray:
        with BlockPool(self.n_threads) as pool:
            for held, rows in converted(X, None, self.compares_directions, pool):
                part = answer(self, rows, pool)
                if rows.n == X.shape[0]:
                    return part
                if not held.start:
                    result = np.empty((X.shape[0], *part.shape[1:]), part.dtype)
                result[held] = part
        return result

    def _of_chunk(self, answer: Answer, chunk: Any) -> np.ndarray:
        if not (count := chunk.shape[0]):
            chunk = np.ones((1, chunk.shape[1]), chunk.dtype)
        return self._of_matrix(answer, self._matrix(chunk))[:count]

    def _labels(self, rows: Rows, pool: BlockPool) -> np.ndarray:
        if self.squared_reach_ == np.inf:
            labels = labelled(rows, self.cluster_centers_, pool)
        else:
            labels, errors, _ = measured(rows, self.cluster_centers_, pool)
            labels[errors > self.squared_reach_] = -1
        if rows.weights is not None:
            labels[rows.weights == 0] = -1
        return labels

    def _errors(self, rows: Rows, pool: BlockPool) -> np.ndarray:
        errors = measured(rows, self.cluster_centers_, pool)[1]
        errors[errors > self.squared_reach_] = 0
        if rows.weights is not None:
            errors[rows.weights == 0] = 0
        return errors / 2 if self.compares_directions else errors

    def _nearest(self, rows: Rows, pool: BlockPool, n: int) -> np.ndarray:
        labels = ranked(rows, self.cluster_centers_, n, pool)[0]
        if rows.weights is not None:
            labels[rows.weights == 0] = -1
        return labels

    def _distances(self, rows: Rows, pool: BlockPool) -> np.ndarray:
        result = distances_from(rows, self.cluster_centers_, pool)
        if self.compares_directions:
            result *= result / 2
            if rows.weights is not None:
                result[rows.weights == 0] = 1
        return result

    def _matrix(self, X: Any) -> Any:
        return as_matrix(X, compact=True, sparse=True)


def storable(centers: np.ndarray, dtype: np.dtype, name: str) -> np.ndarray:
    """Float64 centres rounded to values that the data's type holds."""
    if not np.abs(centers).max() <= min(np.finfo(dtype).max, np.float64(1e140)):
        raise InputError(f"{name} has values too large for {dtype}, or NaN")
    return centers.astype(dtype).astype(np.float64)
