"""Candidate rule sets for given groups, and the LEF's choice among them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from partita import events
from partita.concepts import LEF, RuleSet
from partita.concepts.candidates import Partitions
from partita.concepts.evidence import Evidence
from partita.concepts.imitation import imitate, shrink
from partita.concepts.phrasing import phrase
from partita.concepts.splits import RankedTable, Split
from partita.concepts.tree import Tree

Candidate = tuple[RuleSet, np.ndarray]

_ROOTS = 3  # first tests; the greedy one alone costs 0.01 of adjusted Rand
_SMALL = 30_000  # cells × clusters: up to here, twice as many first tests cost next to nothing
_SIZES = 5  # of each tree; with only the largest and the smallest, rules have 3 % more tests
_SEVERAL = 12  # with more clusters than this, the first test matters little
_MANY = 64  # with more clusters than this, two sizes of one tree are work enough
_DETOURS = 24  # the most column sets that are tried for a LEF of the user's own


class RuleSearch:
    def __init__(self, evidence: Evidence, lef: LEF, k: int, max_complexes: int) -> None:
        self.evidence, self.lef, self.k, self.max_complexes = evidence, lef, k, max_complexes
        self.data = RankedTable(evidence.table, evidence.whole)
        self.columns = np.arange(len(self.data.columns))
        self.pool: list[Candidate] = []

    def run(self, target: np.ndarray) -> Partitions:
        """The best candidate, as a batch of one. ``target`` are the groups to aim at."""
        small = self.data.ranks.size * self.k <= _SMALL
        n_roots = 1 if self.k > _SEVERAL else 2 * _ROOTS if small else _ROOTS
        self._add(target, self.columns, n_roots)
        self._drop_fussy(target)
        # The groups were found by fit, and the trees were cut back by complexity. Any other
        # criterion needs candidates that differ in more ways.
        if not set(self.lef.names) <= {"fit", "complexity"} and 1 < self.k <= _MANY:
            for slices in self._slicings(target):
                self._add(slices, self.columns, 1)
            self._avoid_columns(target)
        batch = Partitions(self.evidence, self.pool)
        best = self.lef.best(batch)
        if events.tracing():
            for index, rules in enumerate(batch):
                scores = self.lef.summary(batch, index)
                count = sum(len(rule.alternatives) for rule in rules)
                mark = "  <- chosen" if index == best else ""
                events.trace(f"candidate {index + 1}: {count} complexes, {scores}{mark}")
        return batch.take([best])

    def first_to_suit(
        self, targets: Iterable[np.ndarray], suits: Callable[[RuleSet], bool]
    ) -> Partitions | None:
        """The best candidate that suits, for the first target to give any; at last, even slices."""
        first = next(targets := iter(targets))
        for target in chain([first], targets, self._slicings(first)):
            self._add(target, self.columns, 1 if self.k > _SEVERAL else _ROOTS)
            self.pool = [each for each in self.pool if suits(each[0])]
            if self.pool:
                batch = Partitions(self.evidence, self.pool)
                return batch.take([self.lef.best(batch)])
        return None

    def _add(self, target: np.ndarray, columns: np.ndarray, n_roots: int) -> None:
        """Add trees that imitate the target, each at several sizes."""
        roots = self.data.best(self.data.all_rows, target, columns, n_roots)
        sizes = np.linspace(self.max_complexes, self.k, _SIZES if self.k <= _MANY else 2)
        firsts: list[Split | None] = [split for _, split in roots]
        for first in firsts or [None]:
            tree = imitate(self.data, target, columns, self.max_complexes, first)
            self._offer(tree)
            for size in sizes[1:].round():
                if size < tree.n_leaves:
                    shrink(tree, columns, int(size))
                    self._offer(tree)

    def _offer(self, tree: Tree) -> None:
        """Add a tree's rules, unless it failed to give each cluster rows within the budget."""
        rules, labels = phrase(tree, self.k)
        if np.bincount(labels, minlength=self.k).all() and tree.n_leaves <= self.max_complexes:
            self.pool.append((rules, labels))

    def _drop_fussy(self, target: np.ndarray) -> None:
        """Drop each candidate whose extra selectors put fewer rows right than their own number."""
        lengths = Partitions(self.evidence, self.pool).selectors.sum(axis=1)
        costs = lengths + [np.count_nonzero(labels != target) for _, labels in self.pool]
        fussy = ((lengths[:, None] > lengths) & (costs[:, None] > costs)).any(axis=1)
        self.pool = [each for each, drop in zip(self.pool, fussy, strict=True) if not drop]

    def _slicings(self, target: np.ndarray) -> Iterator[np.ndarray]:
        """Groups of even size along each of the columns that say most about the target."""
        for _, split in self.data.best(self.data.all_rows, target, self.columns, _ROOTS):
            ranks = self.data.ranks[split.column]
            counts = np.bincount(ranks)
            middles = (counts.cumsum() - counts / 2) / len(ranks)
            yield (middles * self.k).astype(np.int32).clip(max=self.k - 1)[ranks]

    def _avoid_columns(self, target: np.ndarray) -> None:
        """Do without one column after another: each time the one whose loss the LEF likes best."""
        columns, batch, tries = self.columns, Partitions(self.evidence, self.pool), 0
        while len(columns) > 1 and tries < _DETOURS:
            tested = np.flatnonzero(batch.selectors[self.lef.best(batch)])
            start, origins = len(self.pool), list[np.ndarray]()
            for avoided in [*tested[:, None][:_DETOURS], tested]:
                if len(rest := np.setdiff1d(columns, avoided)):
                    self._add(target, rest, 1)
                    origins += [rest] * (len(self.pool) - start - len(origins))
                    tries += 1
            if not origins:
                return
            batch = Partitions(self.evidence, self.pool[start:])
            columns = origins[self.lef.best(batch)]
