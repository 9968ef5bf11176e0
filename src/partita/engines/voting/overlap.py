"""How the clusters of an ensemble's members overlap the clusters of a consensus.

Two rows are linked by 1 / n for each cluster of n rows that holds both. The consensus is k-means
on those links, which minimises their normalised cut; an Overlap is its k centres, held as counts.
Partitions are (members, rows) int32 labels, with -1 for no vote.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.kernels import BlockPool, votes

#: Scores are whole multiples of 1 / this, so that they add up alike in any order.
PRECISION = 2.0**50
STRAY = 0.03
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Overlap:
    """The cells that are not zero, sorted by source and then by target."""

    #: Member m's cluster c is source ``firsts[m] + c``; the last entry ends the last member.
    firsts: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    #: Whole numbers, as floats.
    counts: np.ndarray
    k: int

    @classmethod
    def of(
        cls, partitions: np.ndarray, labels: np.ndarray, k: int, weights: np.ndarray | None = None
    ) -> "Overlap":
        """Count the rows, or add up whole ``weights``. Rows labelled -1 are left out."""
        widths = partitions.max(axis=1).astype(np.intp) + 1
        firsts, shifted, parts = np.append(0, widths.cumsum()), labels.astype(np.intp) + 1, []
        for partition, first, width in zip(partitions, firsts, widths, strict=False):
            keys = partition * np.intp(k + 1) + (shifted + (k + 1))  # -1 has a row and a column
            if width * k < 8 * len(labels):
                counts = np.bincount(keys, weights)
                keys, counts = counts.nonzero()[0], counts[counts > 0]
            else:
                keys, inverse = np.unique(keys, return_inverse=True)
                counts = np.bincount(inverse, weights)
            voted = keys > k
            parts.append((keys[voted] + (first - 1) * (k + 1), counts[voted]))
        keys, counts = map(np.concatenate, zip(*parts, strict=True))
        sources, targets = np.divmod(keys, k + 1)
        real = targets > 0
        targets = (targets[real] - 1).astype(np.int32)
        return cls(firsts, sources[real], targets, counts[real].astype(float), k)

    def vote(self, partitions: np.ndarray, pool: BlockPool) -> np.ndarray:
        """The nearest cluster of each row; -1 for one on which no member votes."""
        sizes = self._by_pair(self.counts).ravel()[self._pairs]
        shares = self.counts / self._source_sizes / sizes * PRECISION
        costs = self._by_pair(np.rint(shares * self.counts / sizes))
        gains = np.ceil(2 * shares).astype(np.int64)
        voter = votes.Voter(self.firsts, self.starts, self.targets, gains, costs.astype(np.int64))
        n, labels = partitions.shape[1], np.empty(partitions.shape[1], np.int32)
        cells = len(partitions) * (1 + int(np.diff(self.starts).max(initial=0)))
        step = 1 + _BLOCK_CELLS // cells
        pool.map(
            lambda at: voter.vote(partitions, at, min(at + step, n), labels), range(0, n, step)
        )
        return labels

    def pruned(self) -> "Overlap":
        """Without the cells that only strays fill. With noisy members they are most of the work."""
        kept = self._prominence >= STRAY
        return Overlap(
            self.firsts, self.sources[kept], self.targets[kept], self.counts[kept], self.k
        )

    def association(self) -> np.ndarray:
        """For each cluster, the share of its rows' links that stay inside it."""
        inside = np.rint(self.counts**2 / self._source_sizes * 2**16)
        total = np.bincount(self.targets, self.counts, self.k) * 2**16
        return np.bincount(self.targets, inside, self.k) / total.clip(1)

    def confidence(self, partitions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each row that was counted, the share of its voters that back its cluster."""
        backers, voters = np.zeros((2, len(labels)), np.int16)
        keys = self.sources[self._matched] * self.k + self.targets[self._matched]
        for partition, first in zip(partitions, self.firsts, strict=False):
            voted = (partition >= 0) & (labels >= 0)
            backers += voted & np.isin((partition + first) * self.k + labels, keys)
            voters += voted
        return backers / voters.clip(1)

    def stability(self) -> np.ndarray:
        """For each cluster, its mean Jaccard index with the union of those matched to it."""
        sizes = self._by_pair(self.counts)
        shared = self._by_pair(self.counts * self._matched)
        either = sizes + self._by_pair(self._source_sizes * self._matched) - shared
        return (shared / either.clip(1)).sum(axis=0) / np.count_nonzero(sizes, axis=0).clip(1)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sources.searchsorted(np.arange(self.firsts[-1] + 1))

    @cached_property
    def members(self) -> np.ndarray:
        """The member of each cell."""
        return self.firsts.searchsorted(self.sources, "right") - 1

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self.members * self.k + self.targets

    @cached_property
    def _source_sizes(self) -> np.ndarray:
        return np.bincount(self.sources, self.counts)[self.sources]

    @cached_property
    def _prominence(self) -> np.ndarray:
        """Each cell against the largest of its source, or of its member for its target."""
        prominence = np.zeros(len(self.counts))
        for groups in (self.sources, self._pairs):
            largest = np.zeros(groups.max(initial=0) + 1)
            np.maximum.at(largest, groups, self.counts)
            np.maximum(prominence, self.counts / largest[groups], out=prominence)
        return prominence

    @cached_property
    def _matched(self) -> np.ndarray:
        """The cells that pair a cluster, on either side, with the one that takes most of it."""
        return self._prominence == 1

    def _by_pair(self, values: np.ndarray) -> np.ndarray:
        """The cells' values, added up for each member and target."""
        shape = len(self.firsts) - 1, self.k
        return np.bincount(self._pairs, values, shape[0] * self.k).reshape(shape)
