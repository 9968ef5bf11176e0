"""Trimmed k-means: the farthest share of the weight belongs to no cluster and moves no centre."""

from dataclasses import replace

import numpy as np

from partita.algorithms.centers import Search, weighted_sum
from partita.kernels import BlockPool, Extent, Lloyd, Partition, Rows, Source, Sums, nearest

ROUNDS = 3  # of searching without the rows that the last round trimmed


def reach_of(errors: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """The least squared distance that leaves at most ``share`` of the weight beyond it."""
    if weights is None:
        kept = len(errors) - int(share * len(errors) + 1e-9) - 1
        return float(np.partition(errors, kept)[kept])
    order = errors.argsort()[::-1]
    beyond = weights[order].cumsum()
    return float(errors[order[beyond.searchsorted(share * beyond[-1] * (1 + 1e-12), "right")]])


class Trimmed(Source):
    """A partition's sums, less the rows that are out of reach."""

    def __init__(self, rows: Rows, partition: Partition, share: float, pool: BlockPool) -> None:
        super().__init__(Sums(partition.sums.grid, partition.sums.k, rows.d))
        self.rows, self.partition, self.share, self.pool = rows, partition, share, pool
        self.reach, self.error = np.inf, 0.0

    def assign(self, centers: np.ndarray) -> None:
        self.partition.assign(centers)
        labels = self.partition.labels
        errors = self.rows.errors(centers, labels, self.pool)
        self.reach = reach_of(errors, self.rows.weights, self.share)
        self.far = errors > self.reach
        self.labels = np.where(self.far, -1, labels)
        self.error = weighted_sum(np.where(self.far, 0, errors), self.rows.weights)
        self.sums.parts = self.partition.sums.parts
        self.sums.add_rows(self.rows, np.where(self.far, labels, -1), -1, self.pool)


def trimmed_centers(search: Search, summary: Rows, k: int, share: float) -> np.ndarray:
    """Centres for the rows that are not outliers. Seeds are never drawn from the suspects."""
    assert summary.weights is not None
    far, best, lowest = _suspects(search, summary, k, share), None, np.inf
    grid = Extent.of(summary).grid()
    for _ in range(ROUNDS):
        centers = search.best(Rows(summary.X[~far], summary.weights[~far]), k)
        source = Trimmed(summary, Partition(summary, len(centers), grid), share, search.pool)
        lloyd = Lloyd(source, centers, False, search.spherical)
        lloyd.run(search.max_iter, 0)
        if not source.error < lowest * (1 - 1e-6):
            break
        far, best, lowest = source.far, lloyd.centers, source.error
    assert best is not None
    return best


def _suspects(search: Search, summary: Rows, k: int, share: float) -> np.ndarray:
    """The rows farthest from many random rows, not counting those that attract few others."""
    assert summary.weights is not None
    probes = replace(search, greedy=False).seeds(
        summary, min(8 * k, summary.n // 4 + 1), search.seed
    )
    masses = np.bincount(nearest(summary.X, probes, search.pool), summary.weights, len(probes))
    probes = probes[masses >= masses.mean() / 3].astype(np.float64)
    errors = summary.errors(probes, nearest(summary.X, probes, search.pool))
    # A probe is no witness for itself.
    suspects = (errors > reach_of(errors, summary.weights, share)) | (errors == 0)
    return suspects if (~suspects).sum() >= k else np.zeros(summary.n, bool)
