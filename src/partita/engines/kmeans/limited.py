"""A whole fit within size limits: several starts on a sample, and the best on ever more rows."""

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import InMemory, Local, holds_sparse
from partita.engines.kmeans.fitting import Solution, fit_by_search, fit_from, stored
from partita.engines.kmeans.labelled import labelled_by
from partita.engines.kmeans.limits import Limits, WithinLimits
from partita.engines.kmeans.search import CenterSearch
from partita.kernels import Rows, even_steps, hash_order

FIRST_ROWS, FIRST_ROWS_PER_CLUSTER, GROWTH = 2000, 48, 6
STARTS, START_WORK = 8, 200_000  # starts, within this many rows times the root of k
ENOUGH = 4e-5  # about the share of the error that a step must gain for another to follow


def fit_within(
    blocks: Local,
    k: int,
    limits: Limits,
    search: CenterSearch,
    tol: float | None,
    start: np.ndarray | None = None,
) -> Solution:
    hashes = blocks.each(lambda rows, pool: rows.hashes(search.seed, pool))
    order = hash_order(hashes, blocks.weights())[0]
    if blocks.spherical:  # a row of zeros is in no cluster
        order = order[~np.isin(order, blocks.zero_rows())]
    limits.check(len(order), k)
    prices = np.zeros(k)
    if start is None:
        free = fit_by_search(blocks, k, search, tol, 0)
        assert free.labels is not None
        sizes = np.bincount(free.labels[order], minlength=k)
        if limits.low <= sizes.min() and sizes.max() <= limits.high:
            return free
        centers = free.centers[np.arange(k) % len(free.centers)]
        if not holds_sparse(blocks):
            centers, prices = _from_samples(blocks, order, centers, limits, search)
    else:
        centers = start
    fit = _descend(blocks, WithinLimits(blocks, order, prices, limits), centers, search, tol)
    return fit if start is not None else fit.by_size(blocks)


def _from_samples(
    blocks: Local, order: np.ndarray, free: np.ndarray, limits: Limits, search: CenterSearch
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and their prices. ``free`` are the best centres without limits."""
    n, k = len(order), len(free)
    weights = blocks.weights()
    size = min(n, max(FIRST_ROWS, FIRST_ROWS_PER_CLUSTER * k))
    count = search.n_init * max(2, min(STARTS, int(START_WORK / size / k**0.5)))
    rng = np.random.default_rng(search.seed)
    runs = [(free, np.zeros(k))]
    while True:
        chosen = order[even_steps(n, size)]
        rows = Rows(blocks.dense(chosen), np.maximum(weights[chosen], 1e-9 * weights.max()))
        sample = InMemory(rows, blocks.spherical, blocks.pool, blocks.single)
        while len(runs) < count:  # random rows lie thickest where most centres are needed
            runs.append((stored(sample, rows.X[rng.choice(size, k, replace=False)]), np.zeros(k)))
        ended: list[tuple[float, np.ndarray, np.ndarray]] = []
        for centers, prices in runs:
            events.progress("searching", len(ended), len(runs))
            within = WithinLimits(sample, np.arange(size), prices, limits.scaled(size, n))
            fit = _descend(sample, within, centers, search, None, 3)
            ended.append((fit.error, fit.centers, within.prices))
        ended.sort(key=lambda run: run[0])
        count, size = max(count // 4, 1), size * GROWTH
        runs = [run[1:] for run in ended[:count]]
        if size > n * 0.75:
            return runs[0]


def _descend(
    blocks: Local,
    within: WithinLimits,
    centers: np.ndarray,
    search: CenterSearch,
    tol: float | None,
    haste: float = 1,
) -> Solution:
    assignment, variance = labelled_by(blocks, len(centers), within), None
    if tol is None:
        # A step gains about the clusters' mean weight times the centres' squared moves.
        assignment.assign(np.asarray(centers, np.float64))
        variance = len(centers) * assignment.error / assignment.masses().sum()
        tol = ENOUGH * haste
    return fit_from(blocks, assignment, centers, search.max_iter, tol, variance)
