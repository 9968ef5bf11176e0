"""The search for a small tree that gives the rows nearly the labels that it should."""

import heapq
from collections import Counter

import numpy as np

from partita import events
from partita.concepts.splits import RankedTable, Split
from partita.concepts.tree import Rows, Tree

_OVERGROWTH = 2  # a split that pays only through later ones must be grown to be seen
_PASSES = 3  # of refinement, which gains 0.01 of adjusted Rand on planted groups
_WIDE, _SHORTLISTED = 64, 8  # of more columns than the first, each node shortlists the second
_NEGLIGIBLE = 0.01  # of a class of mean size: a leaf must get more rows right, and more than 1 or 2


def imitate(
    data: RankedTable,
    target: np.ndarray,
    columns: np.ndarray,
    max_leaves: int,
    first: Split | None = None,
) -> Tree:
    """Grow a tree on these columns past ``max_leaves``, from any given first test; cut it back."""
    tree = Tree(data, target)
    if first is not None:
        tree.divide(tree.root, first, data.all_rows)
    _grow(tree, columns, _OVERGROWTH * max_leaves)
    for size in (3 * max_leaves // 2, max_leaves):
        shrink(tree, columns, size)
    return tree


def shrink(tree: Tree, columns: np.ndarray, max_leaves: int) -> None:
    """Cut back to ``max_leaves``, or fewer at next to no loss, with a leaf for each class."""
    _complete(tree, columns)
    _prune(tree, max_leaves)
    for _ in range(_PASSES):
        if _refine(tree) <= len(tree.target) // 200:
            break
    _complete(tree, columns)
    _prune(tree, max_leaves)


def _grow(tree: Tree, columns: np.ndarray, max_leaves: int) -> None:
    """Split the leaf that gains most, again and again."""
    waiting: list[tuple[float, int, Split, Rows]] = []
    fresh, wide = list(tree.leaves().items()), len(columns) > _WIDE
    if not wide:
        tree.shortlist.update(columns.tolist())
    while tree.n_leaves < max_leaves:
        events.progress("finding rules", tree.n_leaves, max_leaves)
        for leaf, rows in fresh:
            found = tree.data.best(
                rows, tree.target.take(rows), columns, _SHORTLISTED if wide else 1
            )
            tree.shortlist.update(split.column for _, split in found)
            for gain, split in found[:1]:
                heapq.heappush(waiting, (-gain, leaf, split, rows))
        if not waiting:
            break
        fresh = tree.divide(*heapq.heappop(waiting)[1:])


def _refine(tree: Tree) -> int:
    """Give each node the test that best serves the subtrees below it. Returns the rows gained."""
    data, columns, gained = tree.data, np.array(sorted(tree.shortlist), np.intp), 0
    for node, rows in tree.walk():
        if not len(rows):
            continue
        if node not in tree.splits:
            tree.labels[node] = tree.majority(rows)
            continue
        split, left, right = tree.splits[node]
        preference = tree.preference(node, rows)
        rows, wants_left = rows.compress(preference), preference.compress(preference) > 0
        fewest = int(np.count_nonzero(data.goes_left(split, rows) != wants_left))
        for _, rival in data.best(rows, wants_left, columns, 3) if fewest else ():
            errors = int(np.count_nonzero(data.goes_left(rival, rows) != wants_left))
            for count, sides in (errors, (left, right)), (len(rows) - errors, (right, left)):
                if count < fewest:
                    gained, fewest = gained + fewest - count, count
                    tree.set_split(node, rival, *sides)
    return gained


def _complete(tree: Tree, columns: np.ndarray) -> None:
    """Give each class a leaf with rows, by cutting it out of the leaf that has most of it.

    That fails only for a class whose rows equal, in these columns, rows of another.
    """
    target, leaf_of = tree.target, tree.reached(tree.root, tree.data.all_rows)
    n_leaves = Counter(tree.labels[np.flatnonzero(np.bincount(leaf_of))].tolist())
    lacking = [label for label in np.flatnonzero(np.bincount(target)) if not n_leaves[label]]
    while lacking:
        label = lacking.pop()
        leaf = int(np.bincount(leaf_of[target == label]).argmax())
        rows, old = np.flatnonzero(leaf_of == leaf), tree.labels[leaf]
        own = target[rows] == label
        if own.all():
            tree.labels[leaf] = label
            n_leaves[old] -= 1
            lacking += [old] * (not n_leaves[old])
        elif found := tree.data.best(rows, own, columns):
            children = tree.divide(leaf, found[0][1], rows)
            children.sort(key=lambda child: np.mean(target[child[1]] == label))
            for (child, here), name in zip(children, (old, label), strict=True):
                tree.labels[child], leaf_of[here] = name, child
        n_leaves[label] += 1


def _prune(tree: Tree, max_leaves: int) -> None:
    """Remove the leaves that get fewest rows right for the selectors that they cost.

    A leaf goes with its parent's test, and its rows flow down its sibling. No class loses its
    last leaf. Costs are brought up to date only when they come first in line.
    """
    held = tree.leaves()
    parents = {child: node for node, (_, *pair) in tree.splits.items() for child in pair}
    n_leaves = Counter(tree.labels[[leaf for leaf, rows in held.items() if len(rows)]].tolist())
    negligible = max(_NEGLIGIBLE * len(tree.target) / len(n_leaves), 1 + (len(tree.target) >= 100))
    waiting = [(-np.inf, leaf) for leaf in sorted(held)]
    while waiting and tree.splits:
        _, leaf = heapq.heappop(waiting)
        rows, label, parent = held[leaf], tree.labels[leaf], parents[leaf]
        if len(rows) and n_leaves[label] == 1:
            continue
        sibling = sum(tree.splits[parent][1:]) - leaf
        wanted, takers = tree.target.take(rows), tree.reached(sibling, rows)
        lost = np.count_nonzero(wanted == label) - np.count_nonzero(wanted == tree.labels[takers])
        if lost > negligible and tree.n_leaves <= max_leaves:
            continue
        cost = lost / _selectors_saved(tree, leaf, sibling, parents) if len(rows) else -np.inf
        if waiting and cost > waiting[0][0]:
            heapq.heappush(waiting, (cost, leaf))
            continue
        for taker in set(takers.tolist()):
            n_leaves[tree.labels[taker]] += not len(held[taker])
            held[taker] = np.concatenate([held[taker], rows[takers == taker]])
        n_leaves[label] -= bool(len(rows))
        tree.bypass(parent, sibling, parents.get(parent))
        del parents[sibling]
        if parent in parents:
            parents[sibling] = parents[parent]


def _selectors_saved(tree: Tree, leaf: int, sibling: int, parents: dict[int, int]) -> int:
    """One for each test on the way to the leaf, and one for each leaf under its sibling."""
    depth, below = 0, [sibling]
    while leaf in parents:
        leaf, depth = parents[leaf], depth + 1
    for node in below:
        below += tree.splits[node][1:] if node in tree.splits else ()
    return depth + (len(below) + 1) // 2
