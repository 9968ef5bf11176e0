"""A binary tree of tests over the rows of a table: the frame on which disjoint rules are built."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from partita.concepts.splits import RankedTable, Split
from partita.kernels import splits

Rows = np.ndarray


class Tree:
    """Nodes are numbers. An inner one has a split and two children, and a leaf has a label.

    ``target`` is the label that each row of ``data`` should get.
    """

    def __init__(self, data: RankedTable, target: np.ndarray) -> None:
        self.data, self.target = data, target
        self.root = 0
        #: The columns that were among the best at some node; only these are tried again.
        self.shortlist: set[int] = set()
        #: To be changed only through the methods, which keep the kernel's copy in step.
        self.splits: dict[int, tuple[Split, int, int]] = {}
        self.labels = np.array([self.majority(data.all_rows)], np.int32)
        self._nodes = np.full((1, 4 + 2 * (splits.MAX_LISTED + 1)), -1, np.int32)
        self._n_nodes = 1

    @property
    def n_leaves(self) -> int:
        return len(self.splits) + 1

    def copy(self) -> "Tree":
        twin = copy(self)
        twin.splits, twin.labels = dict(self.splits), self.labels.copy()
        twin._nodes = self._nodes.copy()
        return twin

    def set_split(self, node: int, split: Split, left: int, right: int) -> None:
        self.splits[node] = split, left, right
        runs = split.runs()
        self._nodes[node, : 4 + len(runs)] = split.column, left, right, len(runs) // 2, *runs

    def divide(self, leaf: int, split: Split, rows: Rows) -> list[tuple[int, Rows]]:
        """Split a leaf that holds these rows. Returns the two new leaves with theirs."""
        left, right = self._n_nodes, self._n_nodes + 1
        self._n_nodes += 2
        if self._n_nodes > len(self.labels):
            self.labels = np.pad(self.labels, (0, self._n_nodes))
            self._nodes = np.pad(self._nodes, ((0, self._n_nodes), (0, 0)), constant_values=-1)
        self.set_split(leaf, split, left, right)
        goes_left = self.data.goes_left(split, rows)
        children = [(left, rows[goes_left]), (right, rows[~goes_left])]
        for child, here in children:
            self.labels[child] = self.majority(here)
        return children

    def bypass(self, node: int, child: int, parent: int | None) -> None:
        """Put a child in its node's place, dropping the other child, which is a leaf."""
        del self.splits[node]
        if parent is None:
            self.root = child
        else:
            split, left, right = self.splits[parent]
            self.set_split(parent, split, *((child, right) if left == node else (left, child)))

    def walk(self) -> Iterator[tuple[int, Rows]]:
        """Each node with the rows that reach it, parents first.

        A split that is changed when its node is yielded takes effect for the nodes below.
        """
        stack = [(self.root, self.data.all_rows)]
        while stack:
            node, rows = stack.pop()
            yield node, rows
            if node in self.splits:
                split, left, right = self.splits[node]
                goes_left = self.data.goes_left(split, rows)
                stack += (right, rows.compress(~goes_left)), (left, rows.compress(goes_left))

    def leaves(self) -> dict[int, Rows]:
        return {node: rows for node, rows in self.walk() if node not in self.splits}

    def reached(self, node: int, rows: Rows) -> np.ndarray:
        """The leaf that each row reaches from a node."""
        return splits.descend(self.data.ranks, self._nodes, node, rows)

    def predict(self) -> np.ndarray:
        return self.labels.take(self.reached(self.root, self.data.all_rows))

    def majority(self, rows: Rows) -> int:
        return int(np.bincount(self.target.take(rows)).argmax())

    def preference(self, node: int, rows: Rows) -> np.ndarray:
        """For each row: 1 if only the node's left side labels it rightly, -1 if only the right."""
        wanted = self.target.take(rows)
        left, right = (
            (self.labels.take(self.reached(child, rows)) == wanted).view(np.int8)
            for child in self.splits[node][1:]
        )
        return left - right
