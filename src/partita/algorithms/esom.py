"""The evolutionary self-organising map estimator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from partita.algorithms.base.estimator import MatrixEstimator
from partita.checks import choice, numbers, real, seed_of, whole
from partita.engines.codebook import by_size, renumbered, warn_if_fewer
from partita.engines.evolution import MAX_POPULATION, Evolution
from partita.engines.kmeans.blocks import InMemory
from partita.engines.kmeans.fitting import fit_by_search
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Rows, as_rows, nearest, squared_errors

OBJECTIVES = ("sse", "dot")
MAX_EPOCHS = 100_000
TOLERANCE = 1e-6  # of the last iterations, on all rows


class EvolutionarySOM(MatrixEstimator):
    """A genetic search for the best centres: slower than k-means, and closer to the optimum.

    Each chromosome holds all the centres. Parents are chosen by tournament and their centres
    matched before they are crossed; a mutation moves one centre to a badly served row. Every
    child takes some Lloyd steps, and the best of parents and children survive.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of centres in a chromosome.
    objective : "sse" or "dot"
        "sse" minimises the squared distances. "dot" maximises the sum of each row's product with
        its unit-length centre, so directions decide and a row of zeros gets -1.
    population : int or None
        The chromosomes kept, and the children bred in each generation. None is 20, or as few as
        4 where each is costly.
    max_epochs : int or None
        The most generations. None allows 100, and fewer where each one is costly.
    patience : int
        Stop after this many generations without a gain.
    {shared}

    Attributes
    ----------
    cluster_centers_, labels_, n_clusters_
    history_ : array
        The best value of the objective in each generation, from the first. With many rows
        it is estimated from the sample on which the search runs.
    fitness_ : float
        The objective over all rows.
    inertia_ : float
        The sum of squared distances from the centres.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        objective: str = "sse",
        population: int | None = None,
        max_epochs: int | None = None,
        patience: int = 20,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.population = population
        self.max_epochs = max_epochs
        self.patience = patience
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        X = self._fit_input(X)
        with BlockPool(self.n_threads) as pool:
            search, rows = self._evolution(pool), Rows(X)
            Extent.of(rows, pool)
            if search.spherical:
                rows, longest = _directions(rows)
                search = replace(search, fitness=lambda *fit: longest * _products(*fit))
            k = self._resolve_k(rows.X, rows.weights)
            search.check_size(k, rows.d)
            fit = fit_by_search(InMemory(rows, search.spherical, pool), k, search, TOLERANCE, 0)
            centers, labels = fit.centers, fit.labels
            assert labels is not None
            if search.spherical:  # they are numbered by weight so far, and rows differ in that
                sizes = np.bincount(labels, X.any(axis=1), len(centers))
                centers = centers[by_size(sizes)]
                labels = _winners(rows, centers, pool)
            self.inertia_ = float(squared_errors(X, centers, labels, pool).sum())
        warn_if_fewer(len(centers), k, "there are too few distinct rows")
        self.cluster_centers_, self.n_clusters_ = centers, len(centers)
        self.labels_, self.history_ = labels, np.array(search.history)
        self.fitness_ = search.fitness(rows, fit.error)
        return self

    def sweep(self, X: np.ndarray, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k from the search's first founder, each grown from the last."""
        with BlockPool(self.n_threads) as pool:
            yield from self._evolution(pool).trials(X, ks)

    def renumber(self, order: np.ndarray) -> None:
        self.cluster_centers_ = self.cluster_centers_[order]
        self.labels_ = renumbered(self.labels_, order)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's winning centre."""
        rows = as_rows(self._predict_input(X), self.compares_directions)
        return _winners(rows, self.cluster_centers_, self.n_threads)

    def score(self, X: Any, y: object = None) -> float:
        """The objective on these rows; negated for "sse", so that higher is better."""
        labels, X = self.predict(X), self._predict_input(X)
        if self.compares_directions:
            return float(np.einsum("nd,nd->", X, self.cluster_centers_[labels]))
        return -float(squared_errors(X, self.cluster_centers_, labels, self.n_threads).sum())

    def details(self) -> dict[str, Any]:
        self._check_fitted()
        return {"history": self.history_.tolist()}

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return {
            "centers": self.cluster_centers_.tolist(),
            "fitness": self.fitness_,
            "inertia": self.inertia_,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        choice("objective", self.objective, OBJECTIVES)
        centers = numbers("centers", state.get("centers"), (None, None))
        self.fitness_, self.inertia_ = (
            real("fitness", state.get("fitness"), -1e308, 1e308),
            real("inertia", state.get("inertia"), 0, 1e308),
        )
        self.cluster_centers_, self.history_ = centers, np.empty(0)
        self.n_clusters_, self.n_features_in_ = centers.shape

    @property
    def compares_directions(self) -> bool:
        return choice("objective", self.objective, OBJECTIVES) == "dot"

    def _evolution(self, pool: BlockPool) -> Evolution:
        size, epochs = self.population, self.max_epochs
        return Evolution(
            pool,
            seed_of(self.random_state),
            spherical=self.compares_directions,
            population=None if size is None else whole("population", size, 2, MAX_POPULATION),
            max_epochs=None if epochs is None else whole("max_epochs", epochs, 1, MAX_EPOCHS),
            patience=whole("patience", self.patience, 1),
        )


def _winners(rows: Rows, centers: np.ndarray, threads: BlockPool | int | None) -> np.ndarray:
    labels = nearest(rows.X, centers, threads)
    if rows.weights is not None:
        labels[rows.weights == 0] = -1
    return labels


def _directions(rows: Rows) -> tuple[Rows, float]:
    """Rows of unit length, weighted by their lengths as shares of the longest; and that length."""
    lengths = np.sqrt(rows.errors(np.zeros((1, rows.d))))
    if not (longest := float(lengths.max())):
        raise InputError("every row is all zeros, which has no direction for the objective 'dot'")
    return as_rows(rows.X, True, lengths / longest), longest


def _products(directions: Rows, error: float) -> float:
    """Between unit vectors, the product is 1 less half the squared distance."""
    assert directions.weights is not None
    return float(directions.weights.sum()) - error / 2
