"""Finding good k-means centres on a coreset.

Every random choice is made on it, so the centres do not depend on the order of the rows, and the
search takes the same time however many there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import InMemory
from partita.engines.kmeans.coreset import Coreset
from partita.engines.kmeans.passes import weighted_sum
from partita.kernels import (
    BlockPool,
    Extent,
    Grid,
    Lloyd,
    Partition,
    Relocation,
    Rows,
    as_rows,
    nearest,
    seed_rows,
)

# Rows that seeding reads: at least the first, and the second for each cluster.
SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER = 4096, 8
# Moves that fail in a row before the search ends: one for each pair of clusters, up to this.
MOST_PATIENCE = 30
# Cycles to spend on moving single rows, which only pays where clusters have few.
EXCHANGE_WORK = 3_000_000


@dataclass(frozen=True)
class CenterSearch:
    """The settings of a search for centres."""

    pool: BlockPool
    seed: int = 0
    max_iter: int = 300
    n_init: int = 1
    greedy: bool = True  # k-means++ if set, else random rows
    relocate: bool = True
    spherical: bool = False

    @property
    def allows_minibatches(self) -> bool:
        return self.relocate and self.greedy

    def best(self, sample: Rows, k: int, start: np.ndarray | None = None) -> np.ndarray:
        """The best of ``n_init`` searches; fewer than k centres if the rows are fewer."""
        if sample.n <= k:
            return sample.X.astype(np.float64)
        best, lowest = sample.X[:k], np.inf
        for restart in range(self.n_init):
            events.progress("searching", restart, self.n_init)
            seed = (self.seed + restart * 0x9E3779B97F4A7C15) % 2**64
            centers = self.seeds(sample, k, seed) if start is None else start
            if self.relocate:
                relocation = self.improved(sample, centers, seed)
                sweeps = 0 if self.spherical else EXCHANGE_WORK // (sample.n * k * (sample.d + 8))
                centers = relocation.exchanged(min(sweeps, 5)) if sweeps else relocation.centers
            if self.n_init == 1:
                return centers
            centers, labels = self.converged(sample, centers)
            error = total_error(sample, centers, labels)
            if error < lowest * (1 - 1e-9):
                best, lowest = centers, error
        return best

    def distinct(self, X: np.ndarray | Rows, size: int | None = None) -> Rows:
        """The distinct rows in the order of their hashes, with their counts as weights."""
        rows = X if isinstance(X, Rows) else Rows(X)
        return (
            Coreset(InMemory(rows, False, self.pool), self.seed, self.pool)
            .draw(size or rows.n)
            .rows()
        )

    def seeds(self, sample: Rows, k: int, seed: int) -> np.ndarray:
        assert sample.weights is not None
        if not self.greedy:
            delays = np.random.default_rng(seed).exponential(size=sample.n) / sample.weights
            return sample.X[delays.argsort()[:k]]
        size = max(SEEDING_ROWS, SEEDING_ROWS_PER_CLUSTER * k)
        if self.relocate and sample.n > size:  # moves find what this smaller sample misses
            sample = Rows(sample.X[:size], sample.weights[:size])
        return sample.X[seed_rows(sample, k, seed, self.pool)]

    def converged(
        self, rows: Rows, centers: np.ndarray, max_iter: int | None = None, grid: Grid | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        partition = Partition(rows, len(centers), grid or Extent.of(rows).grid(), self.pool)
        lloyd = Lloyd(partition, centers, False, self.spherical)
        lloyd.run(min(self.max_iter, max_iter or self.max_iter), 0)
        return lloyd.centers, partition.labels

    def improved(
        self, sample: Rows, centers: np.ndarray, seed: int, patience: int | None = None
    ) -> Relocation:
        grid = Extent.of(sample).grid()
        centers, labels = self.converged(sample, centers, 30, grid)
        relocation = Relocation(
            sample, grid, centers, labels, seed, self.max_iter, self.spherical, self.pool
        )
        if patience is None:
            patience = min(max(4, 1 + comb(len(centers), 2)), MOST_PATIENCE)
        # A gain under what one row adds to a cluster's error is as likely to be the sample's.
        relocation.improve(patience, 4 * len(centers) / sample.n)
        return relocation

    def sweep(self, sample: Rows, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Centres for each k in turn, each found by splitting a cluster of the last."""
        centers = self.seeds(sample, min(ks[0], sample.n), self.seed)
        for k in ks[: max(sample.n + 1 - ks[0], 0)]:
            relocation = self.improved(sample, centers, self.seed, min(k, 5))
            yield k, relocation.centers
            centers = relocation.split_neediest()

    def trials(self, X: np.ndarray, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """The labels that the rows get from each k's centres."""
        for k, centers in self.sweep(self.distinct(as_rows(X, self.spherical)), ks):
            yield k, nearest(X, centers, self.pool)


def total_error(
    rows: Rows, centers: np.ndarray, labels: np.ndarray | None, pool: BlockPool | None = None
) -> float:
    return weighted_sum(rows.errors(centers, labels, pool), rows.weights)
