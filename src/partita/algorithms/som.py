"""The self-organising map estimator."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.base.estimator import MatrixEstimator
from partita.checks import indices, numbers, real, seed_of, whole
from partita.engines.codebook import by_size, renumbered, warn_if_fewer
from partita.engines.kmeans.search import CenterSearch
from partita.engines.som import training
from partita.engines.som.lattice import MAX_SIDE, Lattice
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Partition, Rows, nearest, sample_rows

SIDE, UNITS_PER_CLUSTER = 10, 4
SAMPLE_ROWS = 4096  # for the principal axes and the topographic error
MAX_EPOCHS = 10_000


class SOM(MatrixEstimator):
    """A self-organising map: a grid of prototypes on which similar rows land close together.

    Batch training starts from the plane of the first two principal components. With
    ``n_clusters``, k-means then groups the units, and a row takes the cluster of its unit.

    Parameters
    ----------
    shape : (rows, columns) or None
        The grid. None is 10 x 10, or larger where that gives under four units a cluster.
    n_clusters : int, "auto" or None
        None labels each row with its unit, numbered row by row.
    epochs : int
        Passes over the rows. More give a better ordered map; 0 leaves the start.
    topology : "rectangular" or "hexagonal"
        On a hexagonal grid, odd rows are shifted right by half a unit.
    radius : float
        The neighbourhood's standard deviation in the last epoch, in units. Try 1 for a
        smoother map that fits the rows less closely.
    {shared}

    Attributes
    ----------
    weights_ : array (rows, columns, d)
    hits_, u_matrix_, unit_labels_ : arrays (rows, columns)
        Each unit's rows, its mean distance from its neighbours, and its label.
    quantisation_error_, topographic_error_ : float
        As the methods of these names give; the second from at most 4,096 training rows.
    labels_, n_clusters_
    """

    unit_labels_: np.ndarray

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        n_clusters: int | str | None = None,
        epochs: int = 10,
        topology: str = "rectangular",
        radius: float = training.FINAL_RADIUS,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.shape = shape
        self.n_clusters = n_clusters
        self.epochs = epochs
        self.topology = topology
        self.radius = radius
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        X, seed = self._fit_input(X), seed_of(self.random_state)
        self.k_choice_ = None
        with BlockPool(self.n_threads) as pool:
            Extent.of(Rows(X), pool)
            k = None if self.n_clusters is None else self._resolve_k(X)
            lattice = self._lattice_for(k or 1, X.shape[1])
            if k is not None and k > lattice.size:
                raise InputError(
                    f"cannot make {k} clusters of {lattice.size} units; give a larger shape"
                )
            sample = X[sample_rows(X, SAMPLE_ROWS, seed, pool)]
            units, partition = self._train(X, sample, lattice, seed, pool)
            winners, (means, hits) = partition.labels, partition.sums.means()
            groups = np.arange(lattice.size, dtype=np.int32)
            if k is not None:
                groups = _grouped(units, means, hits, k, CenterSearch(pool, seed))
                warn_if_fewer(groups.max() + 1, k, "too few units of the map have any")
            self._keep(lattice, units, hits, groups)
            self.quantisation_error_ = training.quantisation_error(Rows(X), units, winners, pool)
            self.topographic_error_ = training.topographic_error(sample, units, lattice, pool)
        self.labels_ = groups[winners]
        return self

    def sweep(self, X: np.ndarray, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k, all from one map."""
        lattice, seed = self._lattice_for(ks[-1], X.shape[1]), seed_of(self.random_state)
        with BlockPool(self.n_threads) as pool:
            partition = self._train(X, X[:SAMPLE_ROWS], lattice, seed, pool)[1]
            winners, (means, hits) = partition.labels, partition.sums.means()
            used = Rows(means[hits > 0], hits[hits > 0])
            for k, centers in CenterSearch(pool, seed).sweep(used, ks):
                yield k, nearest(means, centers, pool)[winners]

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row's nearest unit."""
        winners = self.winners(X)
        return self.unit_labels_.ravel()[winners]

    def renumber(self, order: np.ndarray) -> None:
        self.unit_labels_ = renumbered(self.unit_labels_, order)
        self.labels_ = renumbered(self.labels_, order)

    def winners(self, X: Any) -> np.ndarray:
        """Each row's nearest unit; ``divmod`` by the number of columns gives its place."""
        return nearest(self._predict_input(X), self._units, self.n_threads)

    def quantisation_error(self, X: Any) -> float:
        """The mean distance from a row to its nearest unit."""
        X = self._predict_input(X)
        with BlockPool(self.n_threads) as pool:
            winners = nearest(X, self._units, pool)
            return training.quantisation_error(Rows(X), self._units, winners, pool)

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest units do not touch, even at a corner."""
        X = self._predict_input(X)
        with BlockPool(self.n_threads) as pool:
            Extent.of(Rows(X), pool)
            return training.topographic_error(X, self._units, self._lattice, pool)

    def score(self, X: Any, y: object = None) -> float:
        """The quantisation error, negated so that higher is better."""
        return -self.quantisation_error(X)

    @property
    def scores_(self) -> dict[str, float]:
        self._check_fitted()
        return {
            "quantisation_error": self.quantisation_error_,
            "topographic_error": self.topographic_error_,
        }

    def details(self) -> dict[str, Any]:
        self._check_fitted()
        return {
            "topology": self._lattice.topology,
            "u_matrix": self.u_matrix_.tolist(),
            "hits": self.hits_.tolist(),
            "unit_labels": self.unit_labels_.tolist(),
        }

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return self.scores_ | {
            "topology": self._lattice.topology,
            "weights": self.weights_.tolist(),
            "hits": self.hits_.tolist(),
            "unit_labels": self.unit_labels_.tolist(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        weights = numbers("weights", state.get("weights"), (None, None, None))
        shape, width = weights.shape[:2], weights.shape[2]
        lattice = Lattice.checked(shape, state.get("topology"), width)
        hits = indices("hits", state.get("hits"), shape, 0, 2**31 - 1)
        groups = indices("unit_labels", state.get("unit_labels"), shape, 0, lattice.size - 1)
        self.quantisation_error_, self.topographic_error_ = (
            real("quantisation_error", state.get("quantisation_error"), 0),
            real("topographic_error", state.get("topographic_error"), 0, 1),
        )
        self._keep(lattice, weights.reshape(-1, width), hits, groups)

    @property
    def _units(self) -> np.ndarray:
        return np.ascontiguousarray(self.weights_, np.float64).reshape(self._lattice.size, -1)

    def _lattice_for(self, k: int, width: int) -> Lattice:
        side = max(SIDE, math.ceil(math.sqrt(UNITS_PER_CLUSTER * k)))
        shape = (side, side) if self.shape is None else self.shape
        return Lattice.checked(shape, self.topology, width)

    def _train(
        self, X: np.ndarray, sample: np.ndarray, lattice: Lattice, seed: int, pool: BlockPool
    ) -> tuple[np.ndarray, Partition]:
        epochs = whole("epochs", self.epochs, 0, MAX_EPOCHS)
        radius = real("radius", self.radius, 0.01, MAX_SIDE)
        start = training.principal_start(sample, lattice, seed)
        return training.train(Rows(X), start, lattice, epochs, radius, pool)

    def _keep(
        self, lattice: Lattice, units: np.ndarray, hits: np.ndarray, groups: np.ndarray
    ) -> None:
        shape = lattice.rows, lattice.columns
        self._lattice, self.weights_ = lattice, units.reshape(*shape, -1)
        self.hits_, self.unit_labels_ = hits.reshape(shape).astype(int), groups.reshape(shape)
        self.u_matrix_ = training.u_matrix(units, lattice).reshape(shape)
        self.n_clusters_, self.n_features_in_ = int(groups.max()) + 1, units.shape[1]


def _grouped(
    units: np.ndarray, means: np.ndarray, hits: np.ndarray, k: int, search: CenterSearch
) -> np.ndarray:
    """Each unit's cluster, by k-means on the means of the units' rows, weighted by their hits."""
    used = hits > 0
    summary = Rows(means[used], hits[used])
    with events.muted():
        centers, labels = search.converged(summary, search.best(summary, k))
    sizes = np.bincount(labels, summary.weights, len(centers))
    centers, sizes = centers[sizes > 0], sizes[sizes > 0]
    groups = nearest(np.where(used[:, None], means, units), centers, search.pool)
    return renumbered(groups, by_size(np.bincount(groups, hits, len(centers))))
