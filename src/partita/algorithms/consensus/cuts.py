"""Finding the partition that cuts an ensemble's links least, in memory linear in the rows.

A weighted sample of the rows is split into many small groups. Merging those two at a time
gives a start for every k at once, and then single groups and single rows move while that helps.
"""

from collections.abc import Iterator

import numpy as np

from partita import events
from partita.algorithms.consensus.tally import Tally
from partita.errors import InputError
from partita.kernels import BlockPool, _votes, row_hashes

MAX_CLUSTERS = 3000
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 8192, 32
GROUPS, GROUPS_PER_CLUSTER, MOST_GROUPS = 160, 3, 6400
RESEEDINGS, ROUNDS = 4, 20


class Cuts:
    """The cuts of one ensemble into up to ``most`` clusters."""

    def __init__(self, ballots: np.ndarray, most: int, seed: int, pool: BlockPool) -> None:
        check_clusters(most)
        self.ballots, self.pool, rng = ballots, pool, np.random.default_rng(seed)
        events.progress("combining", 0, 3)
        importance = _importance(ballots)
        if not importance.any():
            raise InputError("no member puts any row in a cluster: every label is -1")
        size = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * most)
        rows, weights = _drawn(importance, size, rng)
        self.complete = len(rows) == np.count_nonzero(importance)
        # Rows on which every member votes alike are one row.
        hashes = row_hashes(ballots[:, rows].T, 0, pool)
        _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
        order = first.argsort()
        rows, self.weights = rows[first[order]], np.bincount(inverse, weights)[order]
        self.sample = np.ascontiguousarray(ballots[:, rows])
        delays = rng.exponential(size=len(rows)) / (importance[rows] * self.weights)
        count = min(len(rows), GROUPS + GROUPS_PER_CLUSTER * most, MOST_GROUPS)
        self.groups = self._small_groups(delays.argsort(), count)
        self.links, self.sizes = self._links()
        # Ward's method suits groups that overlap, but now and then joins two across a gap.
        self.trees = [_votes.agglomerate(self.links, self.sizes, ward) for ward in (True, False)]

    def of_sample(self, k: int) -> Tally:
        """A tally of the sample in at most k clusters."""
        cuts = [_cut(tree, k) for tree in self.trees]
        first, second = (_votes.regroup(self.links, self.sizes, cut, ROUNDS) for cut in cuts)
        labels = cuts[second > first * (1 + 1e-9)]
        return self._settled(labels[self.groups])

    def tally(self, k: int) -> Tally:
        """The tally whose vote gives the consensus of all rows."""
        tally = self.of_sample(k)
        if self.complete:
            return tally
        events.progress("combining", 1, 3)
        labels = tally.pruned().vote(self.ballots, self.pool)
        events.progress("combining", 2, 3)
        full = Tally.of(self.ballots, labels, tally.k).pruned()
        return full if _fills(full.vote(self.sample, self.pool), tally.k) else tally

    def sweep(self, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        for k in ks:
            yield k, self.of_sample(k).vote(self.ballots, self.pool)

    def _settled(self, labels: np.ndarray) -> Tally:
        """Vote and count until no row moves. A tally whose vote empties a cluster is not taken."""
        k, settled = int(labels.max()) + 1, None
        for _ in range(ROUNDS):
            tally = Tally.of(self.sample, labels, k, self.weights)
            moved = tally.vote(self.sample, self.pool)
            if not _fills(moved, k):
                return settled or tally
            if np.array_equal(moved, labels):
                break
            settled, labels = tally, moved
        return tally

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
        groups = Tally.of(self.sample[:, seeds], own, len(seeds)).vote(self.sample, self.pool)
        groups[groups < 0], groups[seeds] = 0, own
        return groups

    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        k = int(self.groups.max()) + 1
        tally = Tally.of(self.sample, self.groups, k, self.weights)
        unit = tally.counts.sum() * 2.0**-50
        links = _votes.affinities(tally.starts, tally.targets, tally.counts, k, unit)
        return links, np.bincount(tally.targets, tally.counts) / tally.counts.sum()


def check_clusters(k: int) -> None:
    if k > MAX_CLUSTERS:
        raise InputError(f"a consensus has at most {MAX_CLUSTERS:,} clusters, not {k:,}")


def _fills(labels: np.ndarray, k: int) -> bool:
    return bool(np.bincount(labels + 1, minlength=k + 1)[1:].all())


def _cut(merges: np.ndarray, k: int) -> np.ndarray:
    """Each group's cluster when merging stops at k."""
    roots = np.arange(len(merges) + 1)
    for kept, absorbed in merges[: max(0, len(roots) - k)][::-1].tolist():
        roots[absorbed] = roots[kept]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)


def _importance(ballots: np.ndarray) -> np.ndarray:
    """Whole numbers that give every member's every cluster the same total, however small it is."""
    importance = np.zeros(ballots.shape[1])
    for ballot in ballots:
        shifted = ballot + np.intp(1)
        shares = np.ceil(2.0**40 / np.bincount(shifted).clip(1))
        shares[0] = 0
        importance += shares[shifted]
    return importance


def _drawn(
    importance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` of the rows that have a vote, with whole weights to stand for all."""
    rows = importance.nonzero()[0]
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    chances = (importance / importance.sum() + (importance > 0) / len(rows)) * (size / 2)
    rows = (rng.random(len(chances)) < chances).nonzero()[0]
    return rows, np.rint(1 / chances[rows].clip(max=1))
