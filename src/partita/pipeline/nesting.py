"""How the clusters nest, with a rule for each split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partita.concepts import Description, contrast
from partita.engines.mixture.hierarchy import Hierarchy

_ROWS = 3000  # that a rule is learnt from
_LEAST_PART = 0.05  # of its cluster, for a finer group to be shown
_MOST_DIVIDED = 12  # of more clusters than this, no finer groups are shown


@dataclass(frozen=True)
class Node:
    """A broader kind, a cluster, or a finer group within a cluster."""

    #: Its share of the rows.
    share: float
    #: The labels of the clusters that it holds; none for a finer group.
    labels: tuple[int, ...] = ()
    children: tuple["Node", ...] = ()
    #: What tells it from its sibling.
    rule: Description | None = None

    def to_json(self) -> dict[str, Any]:
        rule = self.rule and {"rule": str(self.rule.rule), "precision": self.rule.precision}
        children = [child.to_json() for child in self.children]
        return {
            "share": self.share,
            "labels": list(self.labels),
            **(rule or {}),
            "children": children,
        }


def nesting(hierarchy: Hierarchy, shares: dict[int, float]) -> Node:
    """The tree of merges, and under each cluster its two parts if a valley lies between them."""
    index = hierarchy.data.sample(4 * _ROWS, hierarchy.labels, each=50)
    table, labels = hierarchy.data.take(index), hierarchy.labels[index]

    def told_apart(rows: np.ndarray, sides: np.ndarray, pair: list[Node]) -> tuple[Node, ...]:
        side_of = np.full(len(table), -1, np.int32)
        side_of[rows] = sides
        kept = table.sample(_ROWS * len(table) // len(rows), side_of, each=50)
        kept = kept[side_of[kept] >= 0]
        rules = contrast(table.take(kept), side_of[kept])
        named = [replace(node, rule=rule) for node, rule in zip(pair, rules, strict=True)]
        return tuple(sorted(named, key=lambda node: -node.share))

    nodes = {label: Node(shares.get(label, 0), (label,)) for label in hierarchy.present}
    for label, node in nodes.items() if len(nodes) <= _MOST_DIVIDED else ():
        if (division := hierarchy.division(label)) and division.merit[0]:
            rows = np.flatnonzero(labels == label)
            sides = division.model.labels(table.take(rows), 1)
            if _LEAST_PART < (second := float(sides.mean())) < 1 - _LEAST_PART:
                parts = [Node(node.share * (1 - second)), Node(node.share * second)]
                nodes[label] = replace(node, children=told_apart(rows, sides, parts))
    for kept, gone in hierarchy.merges:
        one, other = nodes[kept], nodes.pop(gone)
        rows = np.flatnonzero(np.isin(labels, held := tuple(sorted(one.labels + other.labels))))
        children = told_apart(
            rows, np.isin(labels[rows], other.labels).astype(np.int32), [one, other]
        )
        nodes[kept] = Node(one.share + other.share, held, children)
    return next(iter(nodes.values()), Node(0))
