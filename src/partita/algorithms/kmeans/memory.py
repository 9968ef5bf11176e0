"""A whole fit of rows that are in memory."""

from typing import NamedTuple

import numpy as np

from partita.algorithms.centers import (
    Search,
    Summariser,
    missed_importance,
    summary_size,
    total_error,
)
from partita.algorithms.kmeans.blocks import InMemory
from partita.algorithms.kmeans.driver import iterate
from partita.algorithms.kmeans.trimming import Trimmed, trimmed_centers
from partita.kernels import Partition, Rows, group_means, nearest


class Fit(NamedTuple):
    centers: np.ndarray
    masses: np.ndarray
    error: float
    steps: int
    reach: float  # the squared distance past which a row is in no cluster
    labels: np.ndarray | None = None
    tied: bool = False  # whether any label depends on how the centres are numbered

    def by_size(self) -> "tuple[Fit, np.ndarray]":
        """Numbered by falling weight, then by centre, without the empty clusters; and the order."""
        order = (-self.masses).argsort()
        if (self.masses[order[1:]] == self.masses[order[:-1]]).any():
            order = np.lexsort((*self.centers.T[::-1], -self.masses))
        order = order[: np.count_nonzero(self.masses)]
        return self._replace(centers=self.centers[order], masses=self.masses[order]), order


def fit_from(
    data: InMemory,
    start: np.ndarray,
    max_iter: int,
    tol: float,
    trim: float,
    partition: Partition | None = None,
    variance: float | None = None,
) -> Fit:
    """Plain iterations from these centres, which keep their numbers."""
    rows, partition = data.rows, partition or data.partition(len(start))
    trimmed = Trimmed(rows, partition, trim, data.pool) if trim else None
    source = trimmed or partition
    centers, steps = iterate(data, source, start, max_iter, tol, variance)
    labels, masses = source.labels, source.sums.means()[1]
    if trimmed is not None:
        return Fit(centers, masses, trimmed.error, steps, trimmed.reach, labels, partition.tied)
    error = total_error(rows, centers, labels, data.pool)
    return Fit(centers, masses, error, steps, np.inf, labels, partition.tied)


def fit_by_search(data: InMemory, k: int, search: Search, tol: float, trim: float) -> Fit:
    """Search a summary for centres, then iterate on all rows."""
    summariser, size = Summariser(data.rows, search.seed, data.pool), summary_size(k, data.rows.d)

    def start_from(importance: np.ndarray | None) -> tuple[np.ndarray, float]:
        summary = summariser.draw(size, importance)
        found = trimmed_centers(search, summary, k, trim) if trim else search.best(summary, k)
        # Spare centres start empty, and take rows that the summary lacks if there are any.
        start = found[np.arange(k) % len(found)].astype(data.rows.X.dtype).astype(np.float64)
        return start, 0.0 if len(summariser.index) <= size else stopping_variance(summary, start)

    start, variance = start_from(None)
    partition = data.partition(k)
    if len(summariser.index) > size and not trim:
        partition.assign(start)
        importance = missed_importance(data.rows, partition, start, size, data.pool)
        if importance is not None:
            start, variance = start_from(importance)
    fit = fit_from(data, start, search.max_iter, tol, trim, partition, variance)
    return _renumbered(fit, data)


def stopping_variance(summary: Rows, centers: np.ndarray) -> float:
    """The columns' mean variance, or less if an outlier or tight clusters make that too lax."""
    zeros = np.zeros(summary.n, np.int32)
    mean, mass = group_means(summary.X, zeros, 1, summary.weights, 1)
    within = total_error(summary, centers, nearest(summary.X, centers, 1))
    return min(total_error(summary, mean, zeros), len(centers) * within) / mass[0] / summary.d


def _renumbered(fit: Fit, data: InMemory) -> Fit:
    assert fit.labels is not None
    ordered, order = fit.by_size()
    if fit.tied or len(order) < len(fit.centers):
        labels = nearest(data.rows.X, ordered.centers, data.pool)
        labels[fit.labels < 0] = -1
        return ordered._replace(labels=labels)
    numbers = np.full(len(order) + 1, -1, np.int32)  # the last is for label -1
    numbers[order] = np.arange(len(order))
    return ordered._replace(labels=numbers.take(fit.labels))
