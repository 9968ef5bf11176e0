"""Which complex covers each row of a table."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from partita.concepts.selectors import Interval, Selector, Values
from partita.errors import InputError
from partita.table.columns import Column, Table

Complex = tuple[Selector, ...]

_BLOCK_WORDS = 1 << 15
_FEW_EDGES = 12  # up to here, comparing with each edge beats a binary search


class Matcher:
    """A table on which selectors are tested one at a time."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._read: dict[str, tuple[Column, np.ndarray]] = {}

    def passing(self, test: Selector) -> np.ndarray:
        if test.column not in self._read:
            column = self._table.column(test.column)
            self._read[test.column] = column, np.ascontiguousarray(column.magnitudes)
        column, values = self._read[test.column]
        _check_kind(column, test)
        if isinstance(test, Values):
            if not test.values:
                return column.missing
            wanted = set(test.values)
            return np.array([*(c in wanted for c in column.categories), test.missing]).take(values)
        low, high = map(np.float64, test.span)
        passed = values <= high if test.low is None else values > low
        if test.low is not None and test.high is not None:
            passed &= values <= high
        return passed | np.isnan(values) if test.missing else passed

    def covered(self, complexes: Sequence[Complex]) -> np.ndarray:
        """True for each row that any of the complexes covers."""
        covered = np.zeros(len(self._table), bool)
        for complex_ in complexes:
            passed = np.ones(len(self._table), bool)
            for test in complex_:
                passed &= self.passing(test)
            covered |= passed
        return covered


def first_match(complexes: Sequence[Complex], table: Table) -> np.ndarray:
    """For each row, the index of the first complex that covers it, or -1.

    A cell is looked up once, as the bitset of the complexes that it passes, and a row is the AND
    of its cells: the cost is rows × tested columns × complexes / 64, however long the rules are.
    """
    first = np.full(len(table), -1, np.int32)
    if not complexes:
        return first
    tests: dict[str, list[tuple[int, Selector]]] = defaultdict(list)
    for index, complex_ in enumerate(complexes):
        for selector in complex_:
            tests[selector.column].append((index, selector))
    by_name = {column.name: column for column in table.columns}
    lookups = [
        _lookup(by_name.get(name) or table.column(name), on_column, len(complexes))
        for name, on_column in tests.items()
    ]
    everything = _packed(np.ones((1, len(complexes)), bool))
    step = max(_BLOCK_WORDS // everything.size, 1)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        alive = everything.repeat(len(first[rows]), axis=0)
        for lookup in lookups:
            alive &= lookup(rows)
        word = (alive != 0).argmax(axis=1)
        bits = alive[np.arange(len(alive)), word]
        first[rows] = np.where(bits != 0, 64 * word + np.bitwise_count(~bits & (bits - 1)), -1)
    return first


def _lookup(
    column: Column, tests: list[tuple[int, Selector]], n_complexes: int
) -> Callable[[slice], np.ndarray]:
    """A function from rows to the bitsets of the complexes that their cells in one column pass."""
    numeric = column.kind in ("number", "date")
    spans = [bound for _, test in tests if isinstance(test, Interval) for bound in test.span]
    edges = np.unique([*spans, -np.inf, np.inf])
    codes = {category: code for code, category in enumerate(column.categories)}
    # One row for each level of the column, and a last one for a missing cell.
    passes = np.ones((len(edges) + 1 if numeric else max(len(codes), 1) + 1, n_complexes), bool)
    for index, test in tests:
        _check_kind(column, test)
        passed = np.zeros(len(passes), bool)
        if isinstance(test, Interval):
            low, high = edges.searchsorted(test.span)
            passed[low + 1 : high + 1] = True
        else:
            passed[[codes[value] for value in test.values if value in codes]] = True
        passed[-1] = test.missing
        passes[:, index] &= passed
    bitsets = _packed(passes)
    if not numeric:
        return lambda rows: bitsets.take(column.values[rows], axis=0)
    values = column.magnitudes
    return lambda rows: bitsets.take(_levels(edges, values[rows]), axis=0)


def _levels(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many edges lie below each value; all of them for NaN."""
    if len(edges) > _FEW_EDGES:
        return edges.searchsorted(values)
    values, levels = np.ascontiguousarray(values), np.full(len(values), len(edges), np.uint8)
    for edge in edges[1:]:
        levels -= (values <= edge).view(np.uint8)
    return levels


def _check_kind(column: Column, test: Selector) -> None:
    if isinstance(test, Values):
        kind = "category" if test.values else column.kind
    else:
        kind = "date" if test.date else "number"
    if column.kind != kind:
        raise InputError(
            f"the rules test column {column.name!r} as a {kind}, but here it is a {column.kind}"
        )


def _packed(flags: np.ndarray) -> np.ndarray:
    padded = np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")
