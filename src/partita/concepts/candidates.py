"""The batch of candidate clusterings that a LEF criterion is asked to score."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from partita.concepts.evidence import Evidence
from partita.concepts.rules import RuleSet
from partita.kernels import bitsets
from partita.table.columns import Column, Table

Indices = Sequence[int] | np.ndarray


class Candidates(ABC):
    """Clusterings of the same rows, each with ``n_rules`` rules. ``candidates[i]`` is a RuleSet.

    The arrays have one row for each candidate, and are worked out on first use.
    """

    def __init__(self, evidence: Evidence, n_rules: int) -> None:
        self.evidence, self.n_rules = evidence, n_rules

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> RuleSet: ...

    def __iter__(self) -> Iterator[RuleSet]:
        return (self[index] for index in range(len(self)))

    @abstractmethod
    def take(self, indices: Indices) -> "Candidates":
        """A batch of some of these candidates."""

    @property
    def table(self) -> Table:
        """The rows that the candidates are judged on: a sample, if the input is large."""
        return self.evidence.table

    @property
    def columns(self) -> tuple[Column, ...]:
        """The columns that a rule may test."""
        return self.table.used

    @property
    @abstractmethod
    def selectors(self) -> np.ndarray:
        """How many selectors each candidate has on each of ``columns``."""

    @property
    @abstractmethod
    def labels(self) -> np.ndarray:
        """The rule of each candidate that covers each row of ``table``, or -1."""

    @property
    @abstractmethod
    def hulls(self) -> np.ndarray:
        """For each rule of each candidate, the least complex over its rows, as a bitset."""

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows each rule of each candidate covers."""
        return np.array(
            [np.bincount(row + 1, minlength=self.n_rules + 1)[1:] for row in self.labels]
        )

    @cached_property
    def widths(self) -> np.ndarray:
        """For each rule of each candidate, how many levels of each column its hull spans."""
        widths = self.evidence.geometry.widths(self.hulls.reshape(-1, self.hulls.shape[-1]))
        return widths.reshape(len(self), self.n_rules, -1)


class Covers(Candidates):
    """Candidates with one complex a rule: bitsets of shape (candidates, rules, words)."""

    def __init__(self, evidence: Evidence, complexes: np.ndarray) -> None:
        super().__init__(evidence, complexes.shape[1])
        self._complexes = complexes

    def __len__(self) -> int:
        return len(self._complexes)

    def __getitem__(self, index: int) -> RuleSet:
        space = self.evidence.space
        return space.rules([space.unpack(words)] for words in self._complexes[index])

    def take(self, indices: Indices) -> "Covers":
        return Covers(self.evidence, self._complexes[np.asarray(indices)])

    @cached_property
    def selectors(self) -> np.ndarray:
        return (self.widths < np.diff(self.evidence.space.offsets)).sum(axis=1)

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array(
            [bitsets.first_covers(cover, self.evidence.events) for cover in self._complexes]
        )

    @property
    def hulls(self) -> np.ndarray:
        return self._complexes


class Partitions(Candidates):
    """Candidates that are each a RuleSet with the labels that it gives, no rule being empty."""

    def __init__(self, evidence: Evidence, members: Sequence[tuple[RuleSet, np.ndarray]]) -> None:
        super().__init__(evidence, len(members[0][0]))
        self._members = members

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: int) -> RuleSet:
        return self._members[index][0]

    def take(self, indices: Indices) -> "Partitions":
        return Partitions(self.evidence, [self._members[index] for index in indices])

    @cached_property
    def selectors(self) -> np.ndarray:
        position = {column.name: index for index, column in enumerate(self.columns)}
        counts = np.zeros((len(self), len(position)), np.int64)
        for row, rules in zip(counts, self, strict=True):
            tested = [position[s.column] for r in rules for c in r.alternatives for s in c]
            np.add.at(row, np.array(tested, np.intp), 1)
        return counts

    @cached_property
    def labels(self) -> np.ndarray:
        return np.array([labels for _, labels in self._members])

    @cached_property
    def hulls(self) -> np.ndarray:
        events = self.evidence.events
        hulls = np.zeros((len(self), self.n_rules, events.shape[1]), np.uint64)
        for hull, labels in zip(hulls, self.labels, strict=True):
            np.bitwise_or.at(hull, labels, events)
            hull[:] = self.evidence.geometry.reduce(hull, self.evidence.distinct_events)[0]
        return hulls
