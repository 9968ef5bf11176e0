"""A finished consensus: what labels rows, and how well the members bear it out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from partita.algorithms.codebook import indices, mapping, numbers_by_size
from partita.algorithms.consensus.cuts import MAX_CLUSTERS
from partita.algorithms.consensus.tally import Tally
from partita.errors import InputError
from partita.kernels import BlockPool
from partita.metrics import adjusted_rand
from partita.registry import MAX_LABEL


@dataclass(frozen=True)
class Verdict:
    tally: Tally
    #: The label of each of the tally's clusters. Renumbering the tally would change its ties.
    numbers: np.ndarray

    @classmethod
    def reached(
        cls, tally: Tally, ballots: np.ndarray, pool: BlockPool
    ) -> "tuple[Verdict, np.ndarray]":
        """The verdict that numbers these rows' clusters by falling size, and their labels."""
        votes = tally.vote(ballots, pool)
        sizes = np.bincount(votes + 1, minlength=tally.k + 1)[1:]
        verdict = cls(tally, np.where(sizes > 0, numbers_by_size(sizes), np.int32(-1)))
        return verdict, verdict._numbered(votes)

    @property
    def k(self) -> int:
        return int(self.numbers.max()) + 1

    def labels(self, ballots: np.ndarray, pool: BlockPool) -> np.ndarray:
        return self._numbered(self.tally.vote(ballots, pool))

    def _numbered(self, votes: np.ndarray) -> np.ndarray:
        return np.append(self.numbers, np.int32(-1))[votes]

    def to_json(self) -> dict[str, Any]:
        tally = self.tally
        own = tally.sources - tally.firsts[tally.members]
        cells = np.column_stack([tally.members, own, tally.targets, tally.counts.astype(int)])
        return {"labels": self.numbers.tolist(), "cells": cells.tolist()}

    @classmethod
    def from_json(cls, value: Any, n_members: int) -> "Verdict":
        """A cell is a member, one of its clusters, a cluster of the consensus and their rows."""
        value = mapping("the vote", value)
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
        tally = Tally(firsts, firsts[members] + own, targets, counts.astype(float), len(numbers))
        return cls(tally, numbers)


class Support(NamedTuple):
    agreement: np.ndarray  # for each member
    confidence: np.ndarray  # for each row
    stability: np.ndarray  # for each cluster

    @classmethod
    def of(cls, ballots: np.ndarray, labels: np.ndarray, pool: BlockPool) -> "Support":
        tally = Tally.of(ballots, labels, int(labels.max()) + 1)
        agreement = pool.map(lambda ballot: agreement_of(ballot, labels), ballots)
        return cls(np.array(agreement), tally.confidence(ballots, labels), tally.stability())


def agreement_of(ballot: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index over the rows on which the member votes; 0 if there are none."""
    if ballot.min() < 0:
        ballot, labels = ballot[ballot >= 0], labels[ballot >= 0]
    return adjusted_rand(ballot, labels) if len(ballot) else 0.0
