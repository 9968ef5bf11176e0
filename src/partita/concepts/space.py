"""The event space: each column as a few levels, and a set of levels as the bits of an int."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from partita.concepts.rules import Rule, RuleSet
from partita.concepts.selectors import Interval, Selector, Values, is_missing
from partita.table.columns import Column

#: A complex: for each variable that it tests, by index, the bits of the levels that pass.
Box = dict[int, int]


def bits_of(levels: Iterable[int]) -> int:
    return sum(1 << int(level) for level in levels)


def levels_of(bits: int) -> list[int]:
    return [level for level, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as levels: its categories, or the intervals between ``cuts``.

    If ``exact``, each cut is instead a level of its own: the column takes no other values.
    If ``gaps``, one more level, the last, stands for a missing cell.
    """

    column: Column
    gaps: bool
    cuts: tuple[float, ...] = ()
    exact: bool = False

    @property
    def linear(self) -> bool:
        return self.column.kind != "category" or self.column.ordered

    @cached_property
    def n_values(self) -> int:
        if self.column.kind == "category":
            return len(self.column.categories)
        return len(self.cuts) + (not self.exact)

    @property
    def size(self) -> int:
        return self.n_values + self.gaps

    @cached_property
    def everything(self) -> int:
        return (1 << self.size) - 1

    @cached_property
    def nodes(self) -> dict[str, int]:
        """The levels under each inner node of the column's tree, the largest node first."""
        tree = self.column.tree or {}
        codes = {category: code for code, category in enumerate(self.column.categories)}

        def under(name: str) -> int:
            own = 1 << codes[name] if name in codes else 0
            return own | sum(map(under, tree.get(name, ())))

        return dict(sorted(((n, under(n)) for n in tree), key=lambda node: -node[1].bit_count()))

    def levels(self, column: Column) -> np.ndarray:
        """The level of each cell, of this column or of other rows of it."""
        if column.kind == "category":
            levels = column.values
        else:
            starts_level = column.kind == "date" and not self.exact
            levels = np.searchsorted(
                self.cuts, column.magnitudes, "right" if starts_level else "left"
            )
        return np.where(column.missing, self.n_values, levels).astype(np.int32)

    def selector(self, bits: int) -> Selector:
        """The test that these levels pass. Those of a number or date must be one run."""
        missing, bits = bool(bits >> self.n_values), bits & ((1 << self.n_values) - 1)
        if not bits:
            return is_missing(self.column.name)
        if self.column.kind == "category":
            return self._values(bits, missing)
        first, last = (bits & -bits).bit_length() - 1, bits.bit_length() - 1
        name, date, top = self.column.name, self.column.kind == "date", self.n_values - 1
        if self.exact and first == last and not date:
            return Interval(
                name, self.cuts[first], self.cuts[first], True, True, missing, self.column.unit
            )
        low = self.cuts[first - (not self.exact)] if first > 0 else None
        high = self.cuts[last] if last < top else None
        low_closed = low is not None and (self.exact or date)
        high_closed = high is None or self.exact or not date
        return Interval(name, low, high, low_closed, high_closed, missing, self.column.unit)

    def _values(self, bits: int, missing: bool) -> Values:
        column, levels = self.column, levels_of(bits)
        values = tuple(column.categories[level] for level in levels)
        relation, named = "in", self.names(bits)
        others = self.names(bits ^ ((1 << self.n_values) - 1))
        if others and column.ordered and 1 < len(levels) == levels[-1] - levels[0] + 1:
            if levels[0] == 0:
                relation, named = "up to", values[-1:]
            elif levels[-1] == self.n_values - 1:
                relation, named = "from", values[:1]
            else:
                relation, named = "between", (values[0], values[-1])
        elif not others or len(named) > len(others) + 1:  # a denial costs the reader a word
            relation, named = "not in", others
        spellings = tuple(text for value in values for text in column.spelled(value))
        return Values(column.name, values, missing, relation, named, spellings)

    def names(self, bits: int) -> tuple[str, ...]:
        """The fewest nodes and categories that make up these levels."""
        names = []
        for name, under in self.nodes.items():
            if under.bit_count() > 1 and under & bits == under:
                names.append(name)
                bits ^= under
        return (*names, *(self.column.categories[level] for level in levels_of(bits)))


class Space:
    """Variables side by side, so that an event or a complex is one bitset of ``n_words`` words."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = tuple(variables)
        self.starts = list(accumulate((variable.size for variable in variables), initial=0))
        self.offsets = np.array(self.starts, np.intp)
        self.n_words = max(-(-self.starts[-1] // 64), 1)

    def pack(self, boxes: Sequence[Box]) -> np.ndarray:
        packed = bytearray()
        for box in boxes:
            bits = (1 << self.starts[-1]) - 1
            for index, passing in box.items():
                bits ^= (self.variables[index].everything ^ passing) << self.starts[index]
            packed += bits.to_bytes(8 * self.n_words, "little")
        return np.frombuffer(packed, "<u8").reshape(len(boxes), self.n_words)

    def unpack(self, words: np.ndarray) -> Box:
        bits = int.from_bytes(words.tobytes(), "little")
        fields = (
            (index, (bits >> self.starts[index]) & variable.everything)
            for index, variable in enumerate(self.variables)
        )
        return {i: passing for i, passing in fields if passing != self.variables[i].everything}

    def events(self, levels: np.ndarray) -> np.ndarray:
        """Rows of levels as bitsets with one bit set for each variable."""
        events, rows = np.zeros((len(levels), self.n_words), np.uint64), np.arange(len(levels))
        for start, column in zip(self.starts, levels.T, strict=False):
            position = column.astype(np.uint64) + np.uint64(start)
            events[rows, position >> 6] |= np.uint64(1) << (position & 63)
        return events

    def levels(self, columns: Sequence[Column], n_rows: int) -> np.ndarray:
        """The level of each row in each variable, from the columns of those names."""
        by_name = {column.name: column for column in columns}
        levels = np.empty((len(self.variables), n_rows), np.int32)
        for row, variable in zip(levels, self.variables, strict=True):
            row[:] = variable.levels(by_name[variable.column.name])
        return levels.T

    def rules(self, clusters: Iterable[Iterable[Box]]) -> RuleSet:
        def selectors(box: Box) -> tuple[Selector, ...]:
            return tuple(self.variables[i].selector(bits) for i, bits in box.items())

        return RuleSet(Rule(tuple(map(selectors, boxes))) for boxes in clusters)
