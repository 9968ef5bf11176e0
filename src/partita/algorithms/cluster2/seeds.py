"""Central and border events, the seeds of the next iteration."""

import numpy as np

from partita.concepts.evidence import Evidence
from partita.concepts.space import Variable, levels_of


class Distances:
    """The distance between two events is the sum over the variables of a number from 0 to 1."""

    def __init__(self, evidence: Evidence) -> None:
        self._rows = evidence.distinct_rows
        self._levels = evidence.levels[self._rows]
        self._tables = [_between_levels(variable) for variable in evidence.space.variables]

    def seeds(self, labels: np.ndarray, central: bool) -> list[int]:
        """The row of each cluster's central or border event, given each distinct event's label.

        Those have the least and the greatest summed distance to the cluster. Ties go to the
        earlier row.
        """
        seeds = []
        for label in range(labels.max() + 1):
            members = np.flatnonzero(labels == label)
            totals = np.zeros(len(members))
            for table, levels in zip(self._tables, self._levels[members].T, strict=True):
                totals += (table @ np.bincount(levels, minlength=len(table)))[levels]
            totals = totals.round(6)
            seeds.append(int(self._rows[members[totals.argmin() if central else totals.argmax()]]))
        return seeds


def _between_levels(variable: Variable) -> np.ndarray:
    n = variable.n_values
    table = np.ones((variable.size, variable.size))
    if variable.nodes:
        heights: dict[int, int] = {}
        for node in reversed(variable.nodes.values()):
            heights[node] = 1 + max((h for n, h in heights.items() if n & node == n), default=0)
        top = heights.get((1 << n) - 1, max(heights.values()) + 1)
        for node in variable.nodes.values():  # lower nodes come later and overwrite
            table[np.ix_(levels_of(node), levels_of(node))] = heights[node] / top
    elif variable.linear and n > 1:
        places = np.array(variable.cuts if variable.exact else range(n))
        places = places / np.abs(places).max()  # so that no difference overflows
        table[:n, :n] = np.abs(places[:, None] - places) / (places[-1] - places[0])
    np.fill_diagonal(table, 0)
    return table
