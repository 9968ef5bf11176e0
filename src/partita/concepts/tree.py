"""A tree of tests that imitates a labelling: the frame on which disjoint rules are built."""

import heapq
from collections import Counter
from collections.abc import Iterator
from copy import copy

import numpy as np

from partita import events
from partita.concepts.splits import RankedTable, Split

Rows = np.ndarray
_OVERGROWTH = 3  # a split that pays only through later ones must be grown to be seen
_PASSES = 3


class Tree:
    """Nodes are numbers: an inner one has a split and two children, a leaf has a label.

    ``target`` gives each row of ``data`` a class from 0 up. Only ``columns`` are tested.
    """

    def __init__(self, data: RankedTable, target: np.ndarray, columns: np.ndarray) -> None:
        self.data, self.target, self.columns = data, target, columns
        self.root = 0
        self.splits: dict[int, tuple[Split, int, int]] = {}
        self.labels = {0: self._majority(data.all_rows)}
        self._n_nodes = 1

    def copy(self) -> "Tree":
        twin = copy(self)
        twin.splits, twin.labels = dict(self.splits), dict(self.labels)
        return twin

    def walk(self, node: int | None = None, rows: Rows | None = None) -> Iterator[tuple[int, Rows]]:
        """Each node with the rows that reach it, parents first.

        A split that is changed when its node is yielded takes effect for the nodes below. Given
        ``rows``, nodes that none of them reach are passed over.
        """
        stack = [
            (self.root if node is None else node, self.data.all_rows if rows is None else rows)
        ]
        while stack:
            node, here = stack.pop()
            if rows is not None and not len(here):
                continue
            yield node, here
            if node in self.splits:
                split, left, right = self.splits[node]
                goes_left = self.data.goes_left(split, here)
                stack += (right, here[~goes_left]), (left, here[goes_left])

    def predict(self, node: int | None = None, rows: Rows | None = None) -> np.ndarray:
        labels = np.empty(len(self.target), np.int32)
        for leaf, here in self.walk(node, rows):
            if leaf in self.labels:
                labels[here] = self.labels[leaf]
        return labels if rows is None else labels[rows]

    def preference(self, node: int, rows: Rows) -> np.ndarray:
        """For each row: 1 if only the node's left side labels it rightly, -1 if only the right."""
        _, left, right = self.splits[node]
        wanted = self.target[rows]
        left_is_right = self.predict(left, rows) == wanted
        return left_is_right.astype(np.int8) - (self.predict(right, rows) == wanted)

    def search(self, max_leaves: int, first: Split | None = None) -> "Tree":
        """Grow past ``max_leaves``, cut back, and improve each test in the light of the others."""
        self._grow(_OVERGROWTH * max_leaves, first)
        for size in (3 * max_leaves // 2, max_leaves):
            self.shrink(size)
        return self

    def shrink(self, max_leaves: int) -> None:
        """Cut back to ``max_leaves``, or fewer at no loss, with a leaf for each class."""
        self._settle(max_leaves)
        for _ in range(_PASSES):
            if not self._refine():
                break
        self._settle(max_leaves)

    def _settle(self, max_leaves: int) -> None:
        self._complete()
        self._prune(max_leaves)

    def _majority(self, rows: Rows) -> int:
        return int(np.bincount(self.target[rows]).argmax())

    def _divide(self, leaf: int, split: Split, rows: Rows) -> list[tuple[int, Rows]]:
        goes_left = self.data.goes_left(split, rows)
        children = [(self._n_nodes, rows[goes_left]), (self._n_nodes + 1, rows[~goes_left])]
        self.splits[leaf] = split, self._n_nodes, self._n_nodes + 1
        self._n_nodes += 2
        del self.labels[leaf]
        self.labels.update((child, self._majority(here)) for child, here in children)
        return children

    def _grow(self, max_leaves: int, first: Split | None) -> None:
        """Split the leaf that gains most, again and again."""
        waiting: list[tuple[float, int, Split, Rows]] = []
        fresh = [(self.root, self.data.all_rows)]
        if first is not None:
            fresh = self._divide(self.root, first, self.data.all_rows)
        while len(self.labels) < max_leaves:
            events.progress("finding rules", len(self.labels), max_leaves)
            for leaf, rows in fresh:
                for gain, split in self.data.best(rows, self.target[rows], self.columns):
                    heapq.heappush(waiting, (-gain, leaf, split, rows))
            if not waiting:
                break
            fresh = self._divide(*heapq.heappop(waiting)[1:])

    def _refine(self) -> bool:
        """Give each node the test that best serves the subtrees below it, as they stand."""
        changed = False
        for node, rows in self.walk(rows=self.data.all_rows):
            if node in self.labels:
                self.labels[node] = self._majority(rows)
                continue
            split, left, right = self.splits[node]
            preference = self.preference(node, rows)
            rows, wants_left = rows[preference != 0], preference[preference != 0] > 0
            fewest = np.count_nonzero(self.data.goes_left(split, rows) != wants_left)
            for _, rival in self.data.best(rows, wants_left, self.columns, 3) if fewest else ():
                errors = np.count_nonzero(self.data.goes_left(rival, rows) != wants_left)
                for count, sides in (errors, (left, right)), (len(rows) - errors, (right, left)):
                    if count < fewest:
                        fewest, self.splits[node], changed = count, (rival, *sides), True
        return changed

    def _complete(self) -> None:
        """Give each class a leaf with rows, by cutting it out of the leaf that has most of it.

        That fails only for a class whose rows equal, in the columns at hand, rows of another.
        """
        reached = {node: rows for node, rows in self.walk() if node in self.labels and len(rows)}
        leaf_of = np.empty(len(self.target), np.intp)
        for leaf, rows in reached.items():
            leaf_of[rows] = leaf
        n_leaves = Counter(self.labels[leaf] for leaf in reached)
        lacking = [label for label in np.unique(self.target).tolist() if not n_leaves[label]]
        while lacking:
            label = lacking.pop()
            leaf = int(np.bincount(leaf_of[self.target == label]).argmax())
            rows, old = reached[leaf], self.labels[leaf]
            own = self.target[rows] == label
            if own.all():
                self.labels[leaf] = label
                n_leaves[old] -= 1
                lacking += [old] * (not n_leaves[old])
            elif found := self.data.best(rows, own, self.columns):
                children = self._divide(leaf, found[0][1], rows)
                children.sort(key=lambda child: np.mean(self.target[child[1]] == label))
                for (child, here), name in zip(children, (old, label), strict=True):
                    self.labels[child], reached[child], leaf_of[here] = name, here, child
            n_leaves[label] += 1

    def _prune(self, max_leaves: int) -> None:
        """Remove the leaves that get fewest rows right for the selectors that they cost.

        A leaf goes with its parent's test, and its rows flow down its sibling. No class loses
        its last leaf. Costs are brought up to date only when they come first in line.
        """
        reached = {node: rows for node, rows in self.walk() if node in self.labels}
        parents = {child: node for node, (_, *pair) in self.splits.items() for child in pair}
        n_leaves = Counter(self.labels[leaf] for leaf, rows in reached.items() if len(rows))
        waiting = [(-np.inf, leaf) for leaf in sorted(reached)]
        while waiting and self.splits:
            _, leaf = heapq.heappop(waiting)
            rows, label = reached[leaf], self.labels[leaf]
            if len(rows) and n_leaves[label] == 1:
                continue
            parent = parents[leaf]
            sibling = sum(self.splits[parent][1:]) - leaf
            flow = [(to, here) for to, here in self.walk(sibling, rows) if to in self.labels]
            lost = np.count_nonzero(self.target[rows] == label) - sum(
                np.count_nonzero(self.target[here] == self.labels[to]) for to, here in flow
            )
            cost = lost / self._selectors_saved(leaf, sibling, parents) if len(rows) else -1e300
            if waiting and cost > waiting[0][0]:
                heapq.heappush(waiting, (cost, leaf))
                continue
            if cost > 0 and len(self.labels) <= max_leaves:
                break
            for to, here in flow:
                reached[to] = np.concatenate([reached[to], here])
            n_leaves[label] -= bool(len(rows))
            del self.labels[leaf], self.splits[parent]
            self._replace(parent, sibling, parents)

    def _selectors_saved(self, leaf: int, sibling: int, parents: dict[int, int]) -> int:
        """One for each test on the way to the leaf, and one for each leaf under its sibling."""
        saved, below = 0, [sibling]
        while leaf != self.root:
            leaf, saved = parents[leaf], saved + 1
        for node in below:
            below += self.splits[node][1:] if node in self.splits else ()
        return saved + (len(below) + 1) // 2

    def _replace(self, old: int, new: int, parents: dict[int, int]) -> None:
        if old == self.root:
            self.root = new
            return
        above = parents[new] = parents[old]
        split, left, right = self.splits[above]
        self.splits[above] = (split, new, right) if left == old else (split, left, new)
