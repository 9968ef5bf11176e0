"""k-means on sparse rows, such as TF-IDF.

A row is much of its own centre in the few columns that it has, so Lloyd's iterations soon stall.
Hartigan's rule allows for that, and goes on to a lower error. The search starts with spare
clusters and closes those that help least; then it opens and closes them again.
"""

from math import ceil
from typing import Any

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import InMemory
from partita.engines.kmeans.coreset import Coreset, Sample
from partita.engines.kmeans.search import CenterSearch
from partita.kernels import Rows, SparseClusters, SparseRows, move_centers

SEEDING_ROWS, TRIALS = 2048, 8  # trials for each seed
SPARE, CLOSING_SWEEPS = 0.2, 3
REOPENING_WORK = 30_000_000  # entries times clusters: smaller inputs get further rounds
SWEEP_BATCHES, LEAST_BATCH = 32, 8
ENOUGH = 5e-5  # the share of the error that a sweep must gain for another to follow


def search_sparse(sample: Sample, k: int, search: CenterSearch) -> tuple[np.ndarray, int]:
    """Labels for the sample's rows, the best of ``n_init`` searches, and its number of sweeps."""
    if len(sample.weights) <= k:
        return np.arange(len(sample.weights), dtype=np.int32), 1
    runs = (_search(sample, k, search, restart) for restart in range(search.n_init))
    return min(runs, key=lambda run: run[0])[1:]


def _search(
    sample: Sample, k: int, search: CenterSearch, restart: int
) -> tuple[float, np.ndarray, int]:
    rows, n = sample.source.at(sample.positions)[0], len(sample.weights)
    assert isinstance(rows, SparseRows)
    X: Any = rows.X
    entries = int(np.diff(X.indptr)[sample.positions].sum())
    weights = sample.weights / sample.weights.mean()
    total = min(k + ceil(SPARE * k) + 2, n) if search.relocate else k
    clusters = SparseClusters(rows, sample.positions, weights, total, search.spherical, search.pool)
    rng = np.random.default_rng([search.seed, restart])
    seeds = _seeds(clusters, weights, total, rng) if search.greedy else None
    if seeds is None:
        seeds = (rng.exponential(size=n) / weights).argsort(kind="stable")[:total]
    clusters.choices[seeds] = np.arange(total)
    clusters.move(0, n)
    sweeps = _descend(clusters, weights, k, search.max_iter, total, 20 * ENOUGH)
    for _ in range(min(1 + REOPENING_WORK // (entries * total + 1), 6) if total > k else 0):
        if sweeps + CLOSING_SWEEPS >= search.max_iter:
            break
        error, labels, opened = clusters.total_error(), clusters.labels.copy(), clusters.open.copy()
        _reopen(clusters, weights, rng)
        sweeps += _descend(clusters, weights, k, search.max_iter - sweeps, n, 20 * ENOUGH)
        if clusters.total_error() > error:
            clusters.choices[:], clusters.open[:] = labels, opened
            clusters.move(0, n)
    sweeps += _descend(clusters, weights, k, search.max_iter - sweeps, n, ENOUGH)
    numbers = np.append(clusters.open.cumsum() - 1, -1).astype(np.int32)  # without the closed
    return clusters.total_error(), numbers[clusters.labels], sweeps


def _descend(
    clusters: SparseClusters, weights: np.ndarray, k: int, most: int, batch: int, enough: float
) -> int:
    """Sweep, closing clusters until k are left, and then while it pays. Returns how often."""
    error, sweeps = clusters.total_error() or np.inf, 0
    while sweeps < most:
        _sweep(clusters, len(weights) if sweeps else batch)
        sweeps += 1
        events.progress("iterating", sweeps)
        before, error = error, clusters.total_error()
        if spare := int(clusters.open.sum()) - k:
            left = min(CLOSING_SWEEPS, most) + 1 - sweeps
            if sweeps > 1 or left == 1:
                _close(clusters, weights, ceil(spare / left))
            error = np.inf
        elif before - error <= enough * error:
            break
    return sweeps


def _reopen(clusters: SparseClusters, weights: np.ndarray, rng: np.random.Generator) -> None:
    """Seed the closed clusters with rows that had no clear choice, as those of a lost topic do."""
    doubt = clusters.margins / (clusters.errors + 1e-30) * rng.random(len(weights)) ** 0.1
    closed, shared = (~clusters.open).nonzero()[0], clusters.masses[clusters.labels] > 2 * weights
    seeds = np.where(shared, doubt, np.inf).argsort(kind="stable")[: len(closed)]
    clusters.choices[seeds], clusters.open[:] = closed, True
    clusters.move(0, len(weights))


def _seeds(
    clusters: SparseClusters, weights: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """Greedy k-means++ among the first rows, with the trials for several seeds measured at once."""
    count = min(len(weights), max(SEEDING_ROWS, 4 * k))
    weights, closest, seeds = weights[:count], np.full(count, 1e30), list[int]()
    while len(seeds) < k:
        chances = weights * closest + 1e-30  # rows that float32 cannot tell apart still get a turn
        chances[seeds] = 0
        reached = chances.cumsum()
        trials = reached.searchsorted(rng.random(32) * reached[-1], "right").clip(max=count - 1)
        apart = clusters.between(trials, count)
        for group in np.arange(32).reshape(-1, TRIALS)[: min(1 + len(seeds) // 8, k - len(seeds))]:
            nearer = np.minimum(apart[group], closest)
            best = (nearer * weights).sum(axis=1).argmin()
            if (seed := int(trials[group[best]])) not in seeds:
                seeds.append(seed)
                closest = nearer[best]
    return np.array(seeds)


def _sweep(clusters: SparseClusters, first_batch: int) -> None:
    """Offer every row a move. Batches grow from the first, so that seeds become means early."""
    n, start, size = len(clusters.labels), 0, first_batch
    while start < n:
        stop = min(start + max(min(size, n // SWEEP_BATCHES), min(LEAST_BATCH, 1 + n // 256)), n)
        clusters.choose(start, stop)
        clusters.move(start, stop)
        start, size = stop, max(size, stop // 4)


def _close(clusters: SparseClusters, weights: np.ndarray, count: int) -> None:
    """Close the clusters whose rows lose least elsewhere, but not two that lean on each other."""
    labels, k = clusters.labels, len(clusters.open)
    # A row alone in its cluster costs nothing there, so its margin is its whole cost elsewhere.
    costs = np.bincount(labels, weights * clusters.margins, k)
    partners = np.arange(k)
    partners[labels] = clusters.runners_up
    spared = ~clusters.open
    for label in costs.argsort(kind="stable"):
        if count and not spared[label] and clusters.open[partners[label]]:
            clusters.open[label], spared[partners[label]], count = False, True, count - 1
    for label in costs.argsort(kind="stable"):
        if count and clusters.open[label]:
            clusters.open[label], count = False, count - 1
    homeless = ~clusters.open[labels]
    wanted = clusters.runners_up[homeless]
    clusters.choices[homeless] = np.where(clusters.open[wanted], wanted, -1)
    clusters.move(0, len(labels))


def sparse_means(data: InMemory, sample: Sample, labels: np.ndarray, k: int) -> np.ndarray:
    """The means of the sample's clusters, in the type that the model will hold."""
    weights = np.zeros(data.rows.n)
    weights[sample.positions] = sample.weights
    rows = data.rows
    if not (isinstance(rows, SparseRows) and len(labels) == rows.n):
        rows = SparseRows(rows.X, weights, data.spherical)
    centers = np.zeros((k, data.d), np.float32 if data.single else np.float64)
    move_centers(
        rows, sample.positions, labels, centers, np.zeros(k), data.single, data.spherical, data.pool
    )
    return centers


def embedded(coreset: Coreset, most: int) -> Rows:
    """A sample of the rows along their first principal axes, on which k can be chosen."""
    from scipy.sparse.linalg import svds

    sample = coreset.draw(max(4096, 160 * most))
    rows = sample.source.at(sample.positions)[0]
    X: Any = rows.X[sample.positions].astype(np.float64)
    if sample.source.spherical:
        X = X.multiply(1 / np.sqrt(X.power(2).sum(axis=1)).reshape(-1, 1)).tocsr()
    X = X[:, np.unique(X.indices)]
    if min(X.shape) <= 2 * most + 1:
        return Rows(np.transpose(np.linalg.qr(X.T.toarray(), "r")).copy(), sample.weights)
    left, lengths, _ = svds(X, 2 * most, v0=np.ones(min(X.shape)))
    return Rows(np.ascontiguousarray(left * lengths), sample.weights)
