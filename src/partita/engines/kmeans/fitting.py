"""A whole fit of rows that are in memory."""

from typing import NamedTuple

import numpy as np

from partita.engines.codebook import renumbered
from partita.engines.kmeans.blocks import InMemory
from partita.engines.kmeans.driver import iterate
from partita.engines.kmeans.search import (
    CenterSearch,
    Coreset,
    coreset_size,
    missed_importance,
    total_error,
)
from partita.engines.kmeans.trimming import Trimmed, trimmed_centers
from partita.kernels import Partition, Rows, group_means, nearest


class Solution(NamedTuple):
    centers: np.ndarray
    masses: np.ndarray
    error: float
    steps: int
    reach: float  # the squared distance past which a row is in no cluster
    labels: np.ndarray | None = None
    tied: bool = False  # whether any label depends on how the centres are numbered

    def by_size(self) -> "tuple[Solution, np.ndarray]":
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
) -> Solution:
    """Plain iterations from these centres, which keep their numbers."""
    rows, partition = data.rows, partition or data.partition(len(start))
    trimmed = Trimmed(rows, partition, trim, data.pool) if trim else None
    assignment = trimmed or partition
    centers, steps = iterate(data, assignment, start, max_iter, tol, variance)
    labels, masses = assignment.labels, assignment.sums.means()[1]
    if trimmed is not None:
        return Solution(
            centers, masses, trimmed.error, steps, trimmed.reach, labels, partition.tied
        )
    error = total_error(rows, centers, labels, data.pool)
    return Solution(centers, masses, error, steps, np.inf, labels, partition.tied)


def fit_by_search(
    data: InMemory, k: int, search: CenterSearch, tol: float, trim: float
) -> Solution:
    """Search a sample for centres, then iterate on all rows."""
    coreset, size = Coreset(data.rows, search.seed, data.pool), coreset_size(k, data.rows.d)

    def start_from(importance: np.ndarray | None) -> tuple[np.ndarray, float]:
        sample = coreset.draw(size, importance)
        found = trimmed_centers(search, sample, k, trim) if trim else search.best(sample, k)
        # Spare centres start empty, and take rows that the sample lacks if there are any.
        start = found[np.arange(k) % len(found)].astype(data.rows.X.dtype).astype(np.float64)
        return start, 0.0 if len(coreset.index) <= size else stopping_variance(sample, start)

    start, variance = start_from(None)
    partition = data.partition(k)
    if len(coreset.index) > size and not trim:
        partition.assign(start)
        importance = missed_importance(data.rows, partition, start, size, data.pool)
        if importance is not None:
            start, variance = start_from(importance)
    fit = fit_from(data, start, search.max_iter, tol, trim, partition, variance)
    return _renumbered(fit, data)


def stopping_variance(sample: Rows, centers: np.ndarray) -> float:
    """The columns' mean variance, or less if an outlier or tight clusters make that too lax."""
    zeros = np.zeros(sample.n, np.int32)
    mean, mass = group_means(sample.X, zeros, 1, sample.weights, 1)
    within = total_error(sample, centers, nearest(sample.X, centers, 1))
    return min(total_error(sample, mean, zeros), len(centers) * within) / mass[0] / sample.d


def _renumbered(fit: Solution, data: InMemory) -> Solution:
    assert fit.labels is not None
    ordered, order = fit.by_size()
    if fit.tied or len(order) < len(fit.centers):
        labels = nearest(data.rows.X, ordered.centers, data.pool)
        labels[fit.labels < 0] = -1
        return ordered._replace(labels=labels)
    return ordered._replace(labels=renumbered(fit.labels, order))
