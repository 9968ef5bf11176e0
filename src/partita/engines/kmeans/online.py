"""Fits that go on from centres: with one more batch, or with a stream of all the rows."""

import numpy as np

from partita.engines.kmeans.blocks import InMemory, Stream, weights_of
from partita.engines.kmeans.coreset import Coreset, coreset_size
from partita.engines.kmeans.driver import farthest
from partita.engines.kmeans.fitting import (
    Solution,
    assignment_for,
    fit_by_search,
    fit_from,
    stored,
    train,
)
from partita.engines.kmeans.minibatch import training_size
from partita.engines.kmeans.passes import Resummed, reach_of
from partita.engines.kmeans.search import CenterSearch
from partita.kernels import Rows, SparseRows, hash_order, measured, move_centers

STREAM_PASSES, STREAM_GAIN = 10, 1e-3  # stop once a pass gains under this share of the error
STREAM_CELLS = 1 << 25  # of a sample that is drawn from a stream


def with_batch(
    past: Solution,
    batch: InMemory,
    k: int,
    search: CenterSearch,
    tol: float | None,
    trim: float,
    relocate: bool,
) -> Solution:
    """Earlier rows take part as their centres, with their weights."""
    rows, pool = batch.rows, batch.pool
    if not len(past.centers):
        return fit_by_search(batch, min(k, rows.n), search, tol, 0)
    weights = weights_of(rows)
    if past.reach < np.inf:
        errors = measured(rows, past.centers, pool)[1]
        weights = weights * (errors <= reach_of(errors, weights, trim))
    if isinstance(rows, SparseRows):
        return _with_sparse_batch(past, batch, weights > 0, k)
    rows = Rows(
        np.concatenate([rows.X, past.centers], dtype=float), np.append(weights, past.masses)
    )
    data, start = InMemory(rows, batch.spherical, pool), past.centers.astype(np.float64)
    if relocate:
        summary = search.distinct(rows, coreset_size(k, rows.d))
        start = search.best(summary, k, start if len(start) == k else None)
    fit = fit_from(data, assignment_for(data, len(start), 0), start, search.max_iter, tol)
    return fit._replace(reach=past.reach)


def _with_sparse_batch(past: Solution, batch: InMemory, kept: np.ndarray, k: int) -> Solution:
    """Each centre becomes the mean of all the rows that have ever chosen it."""
    rows, pool, centers, masses = batch.rows, batch.pool, past.centers.copy(), past.masses.copy()
    assert isinstance(rows, SparseRows)
    if len(centers) < k:
        found = measured(rows, centers, pool)[:2]
        added = farthest(batch, lambda *_: found, k - len(centers), 1e-12, past.reach)[0].X
        centers = np.concatenate([centers, added], dtype=centers.dtype)
        masses = np.append(masses, np.zeros(len(added)))
    order = hash_order(rows.hashes(0, pool), rows.weights)[0]
    labels = np.where(kept, measured(rows, centers, pool)[0], np.int32(-1))[order]
    move_centers(rows, order, labels, centers, masses, False, batch.spherical, pool)
    return past._replace(centers=centers, masses=masses, steps=1)


def with_stream(past: Solution, stream: Stream, search: CenterSearch, retrain: bool) -> Solution:
    """Iterate on all rows, from centres that were found on a sample."""
    k, centers = len(past.centers), past.centers
    size = min(training_size(k, stream), max(STREAM_CELLS // stream.d, 64 * k))
    # Where mini-batches suit, iterations do not make up for a sample that was too small.
    retrain = retrain and past.reach == np.inf and past.masses.sum() < size / 4
    if retrain and (trained := train(Coreset(stream, search.seed, search.pool), k, search, size)):
        centers = stored(stream, trained[0].centers)
    assignment, passes = Resummed(stream, k, past.reach), min(search.max_iter, STREAM_PASSES)
    variance = k * past.error / past.masses.sum()
    return fit_from(stream, assignment, centers, passes, STREAM_GAIN, variance)
