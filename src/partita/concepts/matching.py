"""Which complex covers each row of a table."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from partita.concepts.selectors import Interval, Selector, Values, magnitudes
from partita.errors import InputError
from partita.table.columns import Column, Table

Complex = tuple[Selector, ...]

_BLOCK_WORDS = 1 << 16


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
    values = magnitudes(column)
    return lambda rows: bitsets.take(edges.searchsorted(values[rows]), axis=0)  # NaN sorts last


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
