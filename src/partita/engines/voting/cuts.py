"""Finding the partition that cuts an ensemble's links least, in memory linear in the rows.

A weighted sample of the rows is split into many small groups. Merging those two at a time
gives a start for every k at once, and then single groups and single rows move while that helps.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from partita import events
from partita.engines.codebook import fills
from partita.engines.voting.overlap import Overlap
from partita.errors import InputError
from partita.kernels import BlockPool, hash_order, importance_sample, row_hashes, votes

MAX_CLUSTERS = 3000
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 8192, 32
GROUPS, GROUPS_PER_CLUSTER, MOST_GROUPS = 160, 3, 6400
RESEEDINGS, ROUNDS = 4, 20


class Cuts:
    """The cuts of one ensemble into up to ``most`` clusters."""

    def __init__(self, partitions: np.ndarray, most: int, seed: int, pool: BlockPool) -> None:
        check_clusters(most)
        self.partitions, self.pool, rng = partitions, pool, np.random.default_rng(seed)
        events.progress("combining", 0, 3)
        importance = _importance(partitions)
        if not importance.any():
            raise InputError("no member puts any row in a cluster: every label is -1")
        size = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * most)
        # Unlike the labels, importance depends on neither their names nor the members' order.
        self.order = hash_order(row_hashes(importance[:, None], seed, pool))[0]
        rows, weights = _drawn(importance, self.order[importance[self.order] > 0], size)
        self.complete = len(rows) == np.count_nonzero(importance)
        # Rows on which every member votes alike are one row.
        hashes = row_hashes(partitions[:, rows].T, 0, pool)
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        order = first.argsort()
        rows, self.weights = rows[first[order]], np.bincount(inverse, weights)[order]
        self.sample = np.ascontiguousarray(partitions[:, rows])
        delays = rng.exponential(size=len(rows)) / (importance[rows] * self.weights)
        count = min(len(rows), GROUPS + GROUPS_PER_CLUSTER * most, MOST_GROUPS)
        self.groups = self._small_groups(delays.argsort(), count)
        self.links, self.sizes = self._links()
        # Ward's method suits groups that overlap, but now and then joins two across a gap.
        self.trees = pool.map(partial(votes.agglomerate, self.links, self.sizes), (True, False))

    def of_sample(self, k: int) -> Overlap:
        """An overlap of the sample in at most k clusters."""
        cuts = [_cut(tree, k) for tree in self.trees]
        first, second = (votes.regroup(self.links, self.sizes, cut, ROUNDS) for cut in cuts)
        labels = cuts[second > first * (1 + 1e-9)]
        return self._settled(labels[self.groups])

    def overlap(self, k: int) -> Overlap:
        """The overlap whose vote gives the consensus of all rows."""
        overlap = self.of_sample(k)
        if self.complete:
            return overlap
        events.progress("combining", 1, 3)
        labels = overlap.pruned().vote(self.partitions, self.pool)
        events.progress("combining", 2, 3)
        full = Overlap.of(self.partitions, labels, overlap.k).pruned()
        return full if fills(full.vote(self.sample, self.pool), overlap.k) else overlap

    def sweep(self, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        for k in ks:
            yield k, self.of_sample(k).vote(self.partitions, self.pool)

    def _settled(self, labels: np.ndarray) -> Overlap:
        """Vote and count until no row moves. A vote that empties a cluster is not taken."""
        k, settled = int(labels.max()) + 1, None
        for _ in range(ROUNDS):
            overlap = Overlap.of(self.sample, labels, k, self.weights)
            moved = overlap.vote(self.sample, self.pool)
            if not fills(moved, k):
                return settled or overlap
            if np.array_equal(moved, labels):
                break
            settled, labels = overlap, moved
        return overlap

    def _small_groups(self, order: np.ndarray, count: int) -> np.ndarray:
        """Each row of the sample joins the one of ``count`` seeds with which it shares most.

        Half the seeds come in this order. The others are the rows that share least with theirs:
        left as they are, those would link groups that have a gap between them.
        """
        if count == len(order):
            return np.arange(count, dtype=np.int32)
        seeds, voters = order[: count // 2], np.count_nonzero(self.sample >= 0, axis=0)
        for _ in range(RESEEDINGS):
            theirs = self.sample.take(seeds[self._joined(seeds)], axis=1)
            shared = np.count_nonzero((self.sample == theirs) & (theirs >= 0), axis=0) / voters
            shared[seeds] = np.inf
            farthest = shared[order].argsort(kind="stable")[: count // (2 * RESEEDINGS)]
            seeds = np.append(seeds, order[farthest])
        return self._joined(seeds)

    def _joined(self, seeds: np.ndarray) -> np.ndarray:
        own = np.arange(len(seeds), dtype=np.int32)
        groups = Overlap.of(self.sample[:, seeds], own, len(seeds)).vote(self.sample, self.pool)
        groups[groups < 0], groups[seeds] = 0, own
        return groups

    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        k = int(self.groups.max()) + 1
        overlap = Overlap.of(self.sample, self.groups, k, self.weights)
        unit = overlap.counts.sum() * 2.0**-50
        links = votes.affinities(overlap.starts, overlap.targets, overlap.counts, k, unit)
        return links, np.bincount(overlap.targets, overlap.counts) / overlap.counts.sum()


def member_rows(k: int) -> int:
    """The rows that the members of a consensus of k clusters are fitted on."""
    return max(4096, 16 * k)


def check_clusters(k: int) -> None:
    if k > MAX_CLUSTERS:
        raise InputError(f"a consensus has at most {MAX_CLUSTERS:,} clusters, not {k:,}")


def _cut(merges: np.ndarray, k: int) -> np.ndarray:
    """Each group's cluster when merging stops at k."""
    roots = np.arange(len(merges) + 1)
    for kept, absorbed in merges[: max(0, len(roots) - k)][::-1].tolist():
        roots[absorbed] = roots[kept]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)


def _importance(partitions: np.ndarray) -> np.ndarray:
    """Whole numbers that give every member's every cluster the same total, however small it is."""
    importance = np.zeros(partitions.shape[1])
    for partition in partitions:
        shifted = partition + np.intp(1)
        shares = np.ceil(2.0**40 / np.bincount(shifted).clip(1))
        shares[0] = 0
        importance += shares[shifted]
    return importance


def _drawn(importance: np.ndarray, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` of these rows, with whole weights to stand for all."""
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    drawn, chances = importance_sample(importance[rows] / importance.sum() + 1 / len(rows), size)
    return rows[drawn], np.rint(1 / chances)
