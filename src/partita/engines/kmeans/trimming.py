"""Trimmed k-means: the farthest share of the weight belongs to no cluster and moves no centre."""

from dataclasses import replace

import numpy as np

from partita.engines.kmeans.passes import reach_of, weighted_sum
from partita.engines.kmeans.search import CenterSearch
from partita.kernels import Assignment, BlockPool, Extent, Lloyd, Partition, Rows, Sums, nearest

ROUNDS = 3  # of searching without the rows that the last round trimmed


class Trimmed(Assignment):
    """A partition's sums, less the rows that are out of reach."""

    def __init__(self, rows: Rows, partition: Partition, share: float, pool: BlockPool) -> None:
        super().__init__(Sums(partition.sums.grid, partition.sums.k, rows.d))
        self.rows, self.partition, self.share, self.pool = rows, partition, share, pool

    def assign(self, centers: np.ndarray) -> None:
        self.partition.assign(centers)
        labels, self.tied = self.partition.labels, self.partition.tied
        errors = self.rows.errors(centers, labels, self.pool)
        self.reach = reach_of(errors, self.rows.weights, self.share)
        self.far = errors > self.reach
        self.labels = np.where(self.far, -1, labels)
        self.error = weighted_sum(np.where(self.far, 0, errors), self.rows.weights)
        self.sums.parts = self.partition.sums.parts
        self.sums.add_rows(self.rows, np.where(self.far, labels, -1), -1, self.pool)


def trimmed_centers(search: CenterSearch, sample: Rows, k: int, share: float) -> np.ndarray:
    """Centres for the rows that are not outliers. Seeds are never drawn from the suspects."""
    assert sample.weights is not None
    far, best, lowest = _suspects(search, sample, k, share), None, np.inf
    grid = Extent.of(sample).grid()
    for _ in range(ROUNDS):
        centers = search.best(Rows(sample.X[~far], sample.weights[~far]), k)
        assignment = Trimmed(sample, Partition(sample, len(centers), grid), share, search.pool)
        lloyd = Lloyd(assignment, centers, False, search.spherical)
        lloyd.run(search.max_iter, 0)
        if not assignment.error < lowest * (1 - 1e-6):
            break
        far, best, lowest = assignment.far, lloyd.centers, assignment.error
    assert best is not None
    return best


def _suspects(search: CenterSearch, sample: Rows, k: int, share: float) -> np.ndarray:
    """The rows farthest from many random rows, not counting those that attract few others."""
    assert sample.weights is not None
    probes = replace(search, greedy=False).seeds(sample, min(8 * k, sample.n // 4 + 1), search.seed)
    masses = np.bincount(nearest(sample.X, probes, search.pool), sample.weights, len(probes))
    probes = probes[masses >= masses.mean() / 3].astype(np.float64)
    errors = sample.errors(probes, nearest(sample.X, probes, search.pool))
    # A probe lies at distance 0 from itself, which says nothing about it.
    suspects = (errors > reach_of(errors, sample.weights, share)) | (errors == 0)
    return suspects if (~suspects).sum() >= k else np.zeros(sample.n, bool)
