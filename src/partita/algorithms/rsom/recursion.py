"""The levels of a recursive SOM, on a sample of the rows."""

import math
from dataclasses import replace

import numpy as np

from partita import events
from partita.algorithms.rsom.metric import Metric
from partita.engines.evolution import Evolution
from partita.engines.kmeans.search import CenterSearch, total_error
from partita.engines.som.lattice import Lattice
from partita.engines.som.training import principal_start, train
from partita.kernels import BlockPool, Rows, nearest, ranked
from partita.metrics import adjusted_rand

METRIC_ROUNDS, SETTLED, ROWS_PER_FIRST_CLUSTER = 6, 0.99, 10
UNITS_PER_CLUSTER, EPOCHS, RADIUS = 2, 8, 0.3
SETTLING_STEPS = 10
POPULATION, GENERATIONS = 4, 2
# Breeding lowered the error by at most 1.3 % for k from 10 to 300. Matching two parents takes up to
# k ** 3 steps, so beyond this many clusters the first founder is taken as it is.
MOST_BRED = 500


def learnt_metric(X: np.ndarray, k: int, search: CenterSearch) -> Metric | None:
    """Cluster, make those clusters round, and cluster again, until few rows change cluster."""
    metric, last = None, None
    for done in range(METRIC_ROUNDS):
        events.progress("learning the distance", done, METRIC_ROUNDS)
        points = X if metric is None else metric.apply(X)
        # A cluster that straddles two groups would hide the direction that parts them, and
        # smaller clusters do that less often.
        count = k if done else max(k, min(2 * k, len(X) // ROWS_PER_FIRST_CLUSTER))
        with events.muted():
            labels = nearest(points, search.best(search.distinct(points), count), search.pool)
        if last is not None and adjusted_rand(last, labels) > SETTLED:
            break
        if (rounder := Metric.fit(X, labels, search.seed)) is None:
            break
        metric, last = rounder, labels
    return metric


def recurse(
    X: np.ndarray, k: int, levels: int, core: float, search: CenterSearch
) -> list[np.ndarray]:
    """The centres of each partition of the ensemble.

    A level adds the best k centres so far, the units of its core's map, and its own centres
    joined to the last level's units; each settles on all rows. Every level takes at least one row,
    so the recursion ends on any input.
    """
    everything, rest, last = search.distinct(X), X, X[:0]
    ensemble: list[np.ndarray] = []
    best, lowest = X[:0], np.inf
    for level in range(levels):
        events.progress("recursing", level, levels)
        search = replace(search, seed=search.seed + level)
        with events.muted():
            centers = _evolved(rest, k, search)
            firm = core_patterns(rest, centers, core, search.pool)
            units = _mapped(rest[firm], k, search)
            # Centres found among the doubtful rows must be free to move before they serve all.
            moved = search.best(everything, len(centers), centers) if level else centers
        if (
            error := total_error(everything, moved, nearest(everything.X, moved, search.pool))
        ) < lowest:
            best, lowest = moved, error
        starts = [best, units] + ([np.concatenate([last, centers])] if level else [])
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


def core_patterns(X: np.ndarray, centers: np.ndarray, share: float, pool: BlockPool) -> np.ndarray:
    """True for the firmest share of each cluster, ties included.

    A row sits the more firmly the nearer it is to its own centre than to the next.
    """
    if len(centers) < 2:
        return np.ones(len(X), bool)
    winners, squares, _ = ranked(Rows(X), centers, 2, pool)
    labels, (own, other) = winners[:, 0], squares.T
    doubts = np.divide(own, other, out=np.zeros(len(X)), where=other > 0)
    sizes = np.bincount(labels)
    places = sizes.cumsum() - sizes + np.ceil(share * sizes).astype(int) - 1
    return doubts <= doubts[np.lexsort((doubts, labels))][places][labels]


def _evolved(X: np.ndarray, k: int, search: CenterSearch) -> np.ndarray:
    if k > MOST_BRED:
        return search.converged(rows := search.distinct(X), search.best(rows, k))[0]
    evolution = Evolution(search.pool, search.seed, population=POPULATION, max_epochs=GENERATIONS)
    return evolution.best(search.distinct(X), k)


def _mapped(X: np.ndarray, k: int, search: CenterSearch) -> np.ndarray:
    """The units of a small map of these rows that win any."""
    rows = math.isqrt(count := math.ceil(UNITS_PER_CLUSTER * k))
    lattice = Lattice(rows, math.ceil(count / rows), "rectangular")
    start = principal_start(X, lattice, search.seed)
    units, partition = train(Rows(X), start, lattice, EPOCHS, RADIUS, search.pool)
    return units[partition.sums.means()[1] > 0]
