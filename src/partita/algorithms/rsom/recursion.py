"""The levels of a recursive SOM, on a sample of the rows."""

import math
from dataclasses import replace

import numpy as np

from partita import events
from partita.algorithms.centers import Search, Summariser
from partita.algorithms.esom.evolution import Evolution
from partita.algorithms.rsom.metric import Metric
from partita.algorithms.som.lattice import Lattice
from partita.algorithms.som.training import principal_start, train
from partita.kernels import Rows, nearest

METRIC_ROUNDS = 3
UNITS_PER_CLUSTER, EPOCHS, RADIUS = 2, 8, 0.3
SETTLING_STEPS = 10
POPULATION, GENERATIONS = 4, 2


def learnt_metric(X: np.ndarray, k: int, search: Search) -> Metric | None:
    """Cluster, make those clusters round, and cluster again."""
    metric = None
    for done in range(METRIC_ROUNDS):
        events.progress("learning the distance", done, METRIC_ROUNDS)
        points = X if metric is None else metric.apply(X)
        with events.muted():
            centers = search.best(_summary(points, search), k)
        if (better := Metric.fit(X, nearest(points, centers, search.pool), search.seed)) is None:
            break
        metric = better
    return metric


def recurse(X: np.ndarray, k: int, levels: int, core: float, search: Search) -> list[np.ndarray]:
    """The centres of each partition of the ensemble.

    Every level takes at least one row, so the recursion ends on any input.
    """
    everything, rest, last = _summary(X, search), X, X[:0]
    ensemble: list[np.ndarray] = []
    for level in range(levels):
        events.progress("recursing", level, levels)
        search = replace(search, seed=search.seed + level)
        with events.muted():
            centers = _evolved(rest, k, search)
            firm = core_patterns(rest, centers, core, search)
            units = _mapped(rest[firm], k, search)
        starts = [centers, units] + ([np.concatenate([last, centers])] if level else [])
        ensemble += [search.converged(everything, start, SETTLING_STEPS)[0] for start in starts]
        events.trace(
            f"level {level + 1}: {len(rest):,} rows in {len(centers)} clusters; "
            f"{np.count_nonzero(firm):,} core rows on {len(units)} units; "
            f"partitions of {', '.join(str(len(start)) for start in starts)} clusters"
        )
        rest, last = rest[~firm], units
        if len(rest) < 2 * k:
            break
    return ensemble


def core_patterns(X: np.ndarray, centers: np.ndarray, share: float, search: Search) -> np.ndarray:
    """True for the share of each cluster's rows that is nearest to its centre, ties included."""
    labels = nearest(X, centers, search.pool)
    errors = Rows(X).errors(centers, labels, search.pool)
    sizes = np.bincount(labels, minlength=len(centers))
    places = sizes.cumsum() - sizes + np.ceil(share * sizes).astype(int) - 1
    return errors <= errors[np.lexsort((errors, labels))][places][labels]


def _evolved(X: np.ndarray, k: int, search: Search) -> np.ndarray:
    evolution = Evolution(search.pool, search.seed, population=POPULATION, max_epochs=GENERATIONS)
    return evolution.best(_summary(X, search), k)


def _mapped(X: np.ndarray, k: int, search: Search) -> np.ndarray:
    """The units of a small map of these rows that win any."""
    rows = math.isqrt(count := math.ceil(UNITS_PER_CLUSTER * k))
    lattice = Lattice(rows, math.ceil(count / rows), "rectangular")
    start = principal_start(X[:4096], lattice, search.seed)
    units, partition = train(Rows(X), start, lattice, EPOCHS, RADIUS, search.pool)
    return units[partition.sums.means()[1] > 0]


def _summary(X: np.ndarray, search: Search) -> Rows:
    return Summariser(Rows(X), search.seed, search.pool).draw(len(X))
