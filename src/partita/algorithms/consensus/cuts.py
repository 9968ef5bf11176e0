"""Finding the partition that cuts an ensemble's links least, in memory linear in the rows.

A weighted sample of the rows is split into many small groups. Ward's method merges those, which
gives a start for every k at once, and then single groups and single rows move while that helps.
"""

from collections.abc import Iterator

import numpy as np

from partita import events
from partita.algorithms.consensus.tally import Tally
from partita.errors import InputError
from partita.kernels import BlockPool, _votes, row_hashes

MAX_CLUSTERS = 4000
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 8192, 32
GROUPS, GROUPS_PER_CLUSTER, MOST_GROUPS = 128, 4, 5000
SAMPLE_ROUNDS, FULL_ROUNDS = 20, 2


class Cuts:
    """The cuts of one ensemble into up to ``most`` clusters."""

    def __init__(self, ballots: np.ndarray, most: int, seed: int, pool: BlockPool) -> None:
        check_clusters(most)
        self.ballots, self.pool, rng = ballots, pool, np.random.default_rng(seed)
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
        self.groups = self._small_groups(delays.argsort()[:count])
        self.links, self.sizes = self._links()
        self.merges = _votes.ward(self.links.copy(), self.sizes.copy())

    def of_sample(self, k: int) -> tuple[Tally, np.ndarray]:
        """A tally of the sample in at most k clusters, and the labels that it counts."""
        roots = np.arange(len(self.merges) + 1)
        for kept, absorbed in self.merges[: max(0, len(roots) - k)][::-1].tolist():
            roots[absorbed] = roots[kept]
        labels = np.unique(roots, return_inverse=True)[1].astype(np.int32)
        _votes.regroup(self.links, self.sizes, labels, SAMPLE_ROUNDS)
        return self._settled(self.sample, labels[self.groups], self.weights, SAMPLE_ROUNDS)

    def tally(self, k: int) -> Tally:
        """The tally whose vote gives the consensus of all rows."""
        tally = self.of_sample(k)[0]
        if self.complete:
            return tally
        labels = tally.vote(self.ballots, self.pool)
        return self._settled(self.ballots, labels, None, FULL_ROUNDS - 1)[0]

    def sweep(self, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        for k in ks:
            yield k, self.of_sample(k)[0].vote(self.ballots, self.pool)

    def _settled(
        self, ballots: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, rounds: int
    ) -> tuple[Tally, np.ndarray]:
        """Vote and count until no row moves. A vote that would empty a cluster is not taken."""
        k = int(labels.max()) + 1
        tally = safe = Tally.of(ballots, labels, k, weights)
        safe_labels = labels
        for done in range(rounds):
            events.progress("combining", done)
            moved = tally.vote(ballots, self.pool)
            if not np.bincount(moved + 1, minlength=k + 1)[1:].all():
                return safe, safe_labels
            if np.array_equal(moved, labels):
                break
            safe, safe_labels = tally, labels
            tally, labels = Tally.of(ballots, moved, k, weights), moved
        return tally, labels

    def _small_groups(self, seeds: np.ndarray) -> np.ndarray:
        """Each row of the sample joins the seed with which it shares most."""
        own = np.arange(len(seeds), dtype=np.int32)
        groups = np.full(len(self.weights), len(seeds), np.int32)
        groups[seeds] = own
        if len(seeds) < len(groups):
            groups = Tally.of(self.sample[:, seeds], own, len(seeds)).vote(self.sample, self.pool)
            groups[groups < 0], groups[seeds] = 0, own
        return groups

    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        k = int(self.groups.max()) + 1
        tally = Tally.of(self.sample, self.groups, k, self.weights)
        unit = tally.counts.sum() * 2.0**-50
        links = _votes.affinities(tally.starts, tally.targets, tally.counts, k, unit)
        return links, np.bincount(tally.targets, tally.counts) / len(self.sample)


def check_clusters(k: int) -> None:
    if k > MAX_CLUSTERS:
        raise InputError(f"a consensus has at most {MAX_CLUSTERS:,} clusters, not {k:,}")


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
