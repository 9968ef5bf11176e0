"""From a tree to short rules: round thresholds, merged intervals, no test that is not needed.

Every step keeps the rules a partition of all possible rows, not only of those at hand, so that no
row outside the sample can satisfy two rules or none.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from partita.concepts.rules import RuleSet
from partita.concepts.space import Box, Space, Variable, bits_of
from partita.concepts.splits import Split
from partita.concepts.thresholds import round_cut
from partita.concepts.tree import Rows, Tree

_LEEWAY = 0.05  # the share of its smaller side that a threshold may pass to reach a round value
_SHARING = 0.005  # the share of the rows that two thresholds on a column must put right to differ


def phrase(tree: Tree, n_labels: int) -> tuple[RuleSet, np.ndarray]:
    """A rule for each label, and the labels that those rules give the tree's rows."""
    present = np.bincount(tree.predict(), minlength=n_labels) > 0
    for leeway in _LEEWAY, 0:  # none, if moving the thresholds would leave a cluster no rows
        polished, cuts = tree.copy(), dict[int, float]()
        by_column: dict[int, list[float]] = defaultdict(list)
        for node, rows in polished.walk():
            if node in polished.splits:
                used = by_column[polished.splits[node][0].column]
                if (cut := _polish(polished, node, rows, leeway, used)) is not None:
                    cuts[node] = cut
                    used.append(cut)
        labels = polished.predict()
        if np.bincount(labels, minlength=n_labels)[present].all():
            break
    regions = _Regions(polished, cuts)
    clusters: list[list[Box]] = [[] for _ in range(n_labels)]
    for leaf, box in regions.leaves():
        label = regions.labels[leaf]
        clusters[label].append(regions.widened(box, label))
    return regions.space.rules(map(_without_covered, clusters)), labels


def _polish(tree: Tree, node: int, rows: Rows, leeway: float, used: list[float]) -> float | None:
    """Settle what the rows leave open in a node's test. Returns its threshold, if it has one.

    ``used`` are the thresholds that other nodes have on the same column.
    """
    data, (split, left, right) = tree.data, tree.splits[node]
    ranks, values = data.ranks[split.column][rows], data.values[split.column]
    goes_left = data.goes_left(split, rows)
    if split.listed is not None:
        # List the side with fewer categories; those that did not come here join the other.
        sides = np.unique(ranks[goes_left]), np.unique(ranks[~goes_left])
        lengths = [np.count_nonzero(side) for side in sides]
        swap = (lengths[1], np.count_nonzero(~goes_left)) < (lengths[0], goes_left.sum())
        children = (right, left) if swap else (left, right)
        tree.set_split(node, replace(split, listed=sides[int(swap)]), *children)
        return None
    if split.cut == 0:
        return None  # the test is only whether the cell is missing
    missing_left = split.missing_left if 0 in ranks else 2 * goes_left.sum() > len(rows)
    below, above = _tied_range(tree, node, rows[ranks > 0], leeway)
    column, cut, rank = data.columns[split.column], None, below
    if column.kind != "category" and below < len(values):
        spread, date = float(values[-1]) - float(values[0]), column.kind == "date"
        cut = round_cut(values[below - 1], values[above - 1], spread, column.unit)
        cuts = [cut, *dict.fromkeys(used if leeway else ())]
        places = values.astype(np.float64).searchsorted(cuts, "left" if date else "right").tolist()
        cut, rank = cuts[chosen := _shared(tree, node, rows[ranks > 0], places)], places[chosen]
    tree.set_split(node, Split(split.column, rank, bool(missing_left)), left, right)
    return cut


def _shared(tree: Tree, node: int, rows: Rows, cuts: list[int]) -> int:
    """The index of a cut after the first, which is the node's own, that serves as well; else 0."""
    if len(cuts) == 1:
        return 0
    ranks = tree.data.ranks[tree.splits[node][0].column][rows]
    preference, order = tree.preference(node, rows), ranks.argsort()
    served = np.append(0, preference[order].cumsum())[ranks[order].searchsorted(cuts, "right")]
    wanting = [np.count_nonzero(preference == side) for side in (1, -1)]
    # Up to chance, or few rows both of the table and of the smaller side.
    allowed = max(
        np.sqrt(wanting[0] - served[0]), min(_SHARING * len(tree.target), min(wanting) / 8)
    )
    best = 1 + int(served[1:].argmax())
    return best if served[0] - served[best] <= allowed else 0


def _tied_range(tree: Tree, node: int, rows: Rows, leeway: float) -> tuple[int, int]:
    """Two ranks between which every threshold is as good as the node's own, up to chance."""
    split = tree.splits[node][0]
    ranks, where = np.unique(tree.data.ranks[split.column][rows], return_inverse=True)
    own = int(ranks.searchsorted(split.cut, "right")) - 1  # the cut after ranks[own]
    if not 0 <= own < len(ranks) - 1:
        return split.cut, split.cut + 1
    preference = tree.preference(node, rows)
    served = np.bincount(where, preference).cumsum()[:-1]
    errors = np.count_nonzero(preference > 0) - served[own]
    passed = np.bincount(where).cumsum()[:-1]
    near = np.abs(passed - passed[own]) <= leeway * min(passed[own], len(rows) - passed[own])
    worse = np.flatnonzero(~near | (served < served[own] - np.sqrt(errors) / 2))
    first = worse[worse < own].max(initial=-1) + 1
    last = worse[worse > own].min(initial=len(served)) - 1
    return int(ranks[first]), int(ranks[last + 1])


class _Regions:
    """A tree as regions of an event space whose levels are cut at the tree's thresholds."""

    def __init__(self, tree: Tree, cuts: dict[int, float]) -> None:
        self.tree, self.labels, data = tree, tree.labels.tolist(), tree.data
        by_column: dict[int, set[float]] = defaultdict(set)
        for node, (split, _, _) in tree.splits.items():
            by_column[split.column].update([cuts[node]] if node in cuts else [])
        index = {column: i for i, column in enumerate(by_column)}
        self.space = Space(
            [
                Variable(data.columns[j], data.gaps[j], tuple(sorted(found)))
                for j, found in by_column.items()
            ]
        )
        #: For each inner node, its variable and the levels that go left.
        self.tests = {
            node: (index[split.column], self._left(split, index[split.column], cuts.get(node)))
            for node, (split, _, _) in tree.splits.items()
        }

    def _left(self, split: Split, index: int, cut: float | None) -> int:
        variable, values = self.space.variables[index], self.tree.data.values[split.column]
        missing = variable.gaps << variable.n_values
        if split.listed is not None:
            bits = bits_of(values[split.listed[split.listed > 0] - 1])
            return bits | (missing if 0 in split.listed else 0)
        if split.cut == 0:
            count = 0
        elif variable.column.kind == "category":
            count = int(values[split.cut - 1]) + 1
        else:
            count = variable.n_values if cut is None else variable.cuts.index(cut) + 1
        return (1 << count) - 1 | (missing if split.missing_left else 0)

    def leaves(self) -> list[tuple[int, Box]]:
        """Each leaf that some row could reach, with the tests on the way to it."""
        found, stack = [], [(self.tree.root, Box())]
        while stack:
            node, box = stack.pop()
            if node not in self.tests:
                found.append((node, box))
                continue
            (index, left), children = self.tests[node], self.tree.splits[node][1:]
            here = box.get(index, self.space.variables[index].everything)
            for child, bits in zip(children, (here & left, here & ~left), strict=True):
                if bits:
                    stack.append((child, box if bits == here else box | {index: bits}))
        return found

    def widened(self, box: Box, label: int) -> Box:
        """The box less each test, or end of an interval, that keeps out no other cluster."""
        for index, bits in list(box.items()):
            variable = self.space.variables[index]
            trials = [variable.everything]
            values = bits & ((1 << variable.n_values) - 1)
            if variable.linear and values:
                lowest = values & -values
                trials += bits | lowest - 1, bits | (1 << variable.n_values) - lowest
            for wider in dict.fromkeys(trials):
                if wider != bits and self._only(label, box | {index: wider & ~bits}):
                    box = box | {index: wider}
                    break
        return {i: bits for i, bits in box.items() if bits != self.space.variables[i].everything}

    def _only(self, label: int, box: Box) -> bool:
        """Whether every leaf that the box reaches into has this label."""
        stack = [self.tree.root]
        while stack:
            node = stack.pop()
            if node not in self.tests:
                if self.labels[node] != label:
                    return False
                continue
            (index, left), (_, low, high) = self.tests[node], self.tree.splits[node]
            here = box.get(index) or self.space.variables[index].everything
            if here & left:
                stack.append(low)
            if here & ~left:
                stack.append(high)
        return True


def _without_covered(boxes: list[Box]) -> list[Box]:
    """The boxes that lie inside no other, the shortest first."""
    kept: list[Box] = []
    for box in boxes:
        if not any(_inside(box, other) for other in kept):
            kept = [other for other in kept if not _inside(other, box)] + [box]
    return sorted(kept, key=len)


def _inside(inner: Box, outer: Box) -> bool:
    return all(index in inner and not inner[index] & ~bits for index, bits in outer.items())
