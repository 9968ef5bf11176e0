"""Single tests on the rows of a table, and the search for the best one."""

from dataclasses import dataclass

import numpy as np

from partita.kernels import splits
from partita.table.columns import Table

#: The most categories that one test names, if the rule is to be read at a glance.
MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Split:
    """A test that sends some ranks of one column left: those up to ``cut``, or those listed."""

    column: int
    cut: int = 0
    missing_left: bool = True
    listed: np.ndarray | None = None

    def runs(self) -> list[int]:
        """The first rank and the length of each run of ranks that goes left."""
        if self.listed is not None:
            return [number for rank in self.listed.tolist() for number in (rank, 1)]
        return [0, self.cut + 1] if self.missing_left else [1, self.cut]


class RankedTable:
    """The used columns of under 65,536 rows, each cell as its rank in its column, 0 if missing.

    The rows are a sample of ``whole``.
    """

    def __init__(self, table: Table, whole: Table, most_listed: int = MOST_LISTED) -> None:
        self.columns, self.most_listed = table.used, most_listed
        #: For each column, whether a cell of the whole table is missing.
        self.gaps = [bool(column.missing.any()) for column in whole.used]
        self.ranks = np.zeros((len(self.columns), len(table)), np.uint16)
        #: For each column, the value that has rank 1, 2, and so on.
        self.values = []
        for ranks, column in zip(self.ranks, self.columns, strict=True):
            present = ~column.missing
            values, codes = np.unique(column.magnitudes[present], return_inverse=True)
            ranks[present] = codes + 1
            self.values.append(values)
        nominal = [column.kind == "category" and not column.ordered for column in self.columns]
        self.nominal = np.array(nominal, np.uint8)
        self.all_rows = np.arange(len(table))
        counts = np.arange(len(table) + 1.0)
        self._xlogx = counts * np.log(np.maximum(counts, 1))

    def goes_left(self, split: Split, rows: np.ndarray) -> np.ndarray:
        ranks = self.ranks[split.column].take(rows)
        if split.listed is not None:
            left = np.zeros(len(self.values[split.column]) + 1, bool)
            left[split.listed] = True
            return left.take(ranks)
        if split.missing_left:
            return ranks <= split.cut
        return ranks - np.uint16(1) < split.cut  # rank 0 wraps around to the largest

    def best(
        self, rows: np.ndarray, classes: np.ndarray, columns: np.ndarray, count: int = 1
    ) -> list[tuple[float, Split]]:
        """The ``count`` most telling tests of the rows' classes, one a column, with their gains."""
        total = np.bincount(classes)
        if np.count_nonzero(total) < 2:
            return []
        classes = (np.cumsum(total > 0, dtype=np.int32) - 1).take(classes)
        total = total[total > 0].astype(np.int32)
        gains, tests = splits.best_splits(
            self.ranks, self.nominal, columns, rows, classes, total, self._xlogx, self.most_listed
        )
        order = np.argsort(-gains.round(6), kind="stable")[:count]
        return [(gains[i], self._split(columns[i], tests[i])) for i in order if gains[i] > -np.inf]

    def _split(self, column: int, test: np.ndarray) -> Split:
        if self.nominal[column]:
            return Split(int(column), listed=test[1 : test[0] + 1].copy())
        return Split(int(column), int(test[0]), bool(test[1]))
