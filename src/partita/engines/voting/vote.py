"""A finished consensus: what labels rows, and how well the members bear it out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from partita.checks import indices, parsed
from partita.engines.codebook import by_size, renumbered
from partita.engines.voting.cuts import MAX_CLUSTERS
from partita.engines.voting.overlap import Overlap
from partita.errors import InputError
from partita.kernels import BlockPool
from partita.metrics import adjusted_rand
from partita.registry import MAX_LABEL


@dataclass(frozen=True)
class Vote:
    overlap: Overlap
    #: The label of each of the overlap's clusters. Renumbering the overlap would change its ties.
    numbers: np.ndarray

    @classmethod
    def reached(
        cls, overlap: Overlap, partitions: np.ndarray, pool: BlockPool
    ) -> "tuple[Vote, np.ndarray]":
        """The vote that numbers these rows' clusters by falling size, and their labels."""
        votes = overlap.vote(partitions, pool)
        sizes = np.bincount(votes + 1, minlength=overlap.k + 1)[1:]
        vote = cls(overlap, renumbered(np.where(sizes, np.arange(overlap.k), -1), by_size(sizes)))
        return vote, vote._numbered(votes)

    @property
    def k(self) -> int:
        return int(self.numbers.max()) + 1

    def labels(self, partitions: np.ndarray, pool: BlockPool) -> np.ndarray:
        return self._numbered(self.overlap.vote(partitions, pool))

    def _numbered(self, votes: np.ndarray) -> np.ndarray:
        return np.append(self.numbers, np.int32(-1))[votes]

    def to_json(self) -> dict[str, Any]:
        overlap = self.overlap
        own = overlap.sources - overlap.firsts[overlap.members]
        cells = np.column_stack([overlap.members, own, overlap.targets, overlap.counts.astype(int)])
        return {"labels": self.numbers.tolist(), "cells": cells.tolist()}

    @classmethod
    def from_json(cls, value: Any, n_members: int) -> "Vote":
        """A cell is a member, one of its clusters, a cluster of the consensus and their rows."""
        value = parsed("the vote", value, dict[str, Any])
        numbers = indices("the vote's labels", value.get("labels"), (None,), -1, MAX_CLUSTERS - 1)
        cells = indices("the vote's cells", value.get("cells"), (None, 4), 0, 2**31 - 1)
        cells = cells[np.lexsort(cells.T[::-1])]
        members, own, targets, counts = np.ascontiguousarray(cells.T)
        if members.max() >= n_members or targets.max() >= len(numbers) or not counts.all():
            raise InputError("a cell of the vote is empty, or names no member or no cluster")
        widths = np.zeros(n_members, np.intp)
        np.maximum.at(widths, members, own.astype(np.intp) + 1)
        if widths.sum() > MAX_LABEL or len(numbers) > MAX_CLUSTERS:
            raise InputError("the vote has too many clusters")
        firsts = np.append(0, widths.cumsum())
        overlap = Overlap(
            firsts, firsts[members] + own, targets, counts.astype(float), len(numbers)
        )
        return cls(overlap, numbers)


class Support(NamedTuple):
    agreement: np.ndarray  # for each member
    confidence: np.ndarray  # for each row
    stability: np.ndarray  # for each cluster

    @classmethod
    def of(cls, partitions: np.ndarray, labels: np.ndarray, pool: BlockPool) -> "Support":
        overlap = Overlap.of(partitions, labels, int(labels.max()) + 1)
        agreement = pool.map(lambda partition: agreement_of(partition, labels), partitions)
        return cls(np.array(agreement), overlap.confidence(partitions, labels), overlap.stability())


def agreement_of(partition: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index over the rows on which the member votes; 0 if there are none."""
    if partition.min() < 0:
        partition, labels = partition[partition >= 0], labels[partition >= 0]
    return adjusted_rand(partition, labels) if len(partition) else 0.0
