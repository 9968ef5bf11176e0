"""The rows that a search judges its candidates on, in each form that a criterion may ask for."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from partita.concepts.space import Space, Variable
from partita.concepts.thresholds import round_cut
from partita.engines.mixture import Sample
from partita.engines.mixture.columns import Columns
from partita.kernels import bitsets
from partita.table import Column, Dataset, Table

#: A number or date with more distinct values than this is cut into as many intervals.
MAX_LEVELS = 10


class Evidence:
    """``table`` holds the rows. They are a sample of ``whole``, if that is given.

    ``columns`` say how the mixture sees them, if that is settled.
    """

    def __init__(
        self, table: Table, whole: Table | None = None, columns: Columns | None = None
    ) -> None:
        self.table, self.whole, self._columns = table, whole or table, columns

    @cached_property
    def mixture(self) -> Sample:
        return Sample(Dataset.of(self.table), 2, self._columns)

    @cached_property
    def space(self) -> Space:
        pairs = zip(self.table.used, self.whole.used, strict=True)
        return Space([_variable(column, whole, self.whole.is_sample) for column, whole in pairs])

    @cached_property
    def geometry(self) -> bitsets.Geometry:
        space, nodes, owners = self.space, [], []
        for index, variable in enumerate(space.variables):
            if variable.nodes:
                root = (1 << variable.n_values) - 1
                for bits in [*reversed(variable.nodes.values()), root]:
                    nodes.append(
                        (bits << space.starts[index]).to_bytes(8 * space.n_words, "little")
                    )
                    owners.append(index)
        return bitsets.Geometry(
            space.offsets,
            space.offsets[:-1] + [variable.n_values for variable in space.variables],
            np.array(
                [variable.linear and not variable.nodes for variable in space.variables], "u1"
            ),
            np.frombuffer(b"".join(nodes), np.uint64).reshape(len(nodes), space.n_words),
            np.array(owners, np.intp),
        )

    @cached_property
    def levels(self) -> np.ndarray:
        return self.space.levels(self.table.used, len(self.table))

    @cached_property
    def events(self) -> np.ndarray:
        """One bitset a row."""
        return self.space.events(self.levels)

    @cached_property
    def distinct_rows(self) -> np.ndarray:
        """The first row of each distinct event, in order."""
        keys = self.events.view(f"V{8 * self.space.n_words}").ravel()
        return np.sort(np.unique(keys, return_index=True)[1])

    @cached_property
    def distinct_events(self) -> np.ndarray:
        return self.events[self.distinct_rows]


def _variable(column: Column, whole: Column, is_sample: bool) -> Variable:
    gaps = bool(whole.missing.any())
    if column.kind == "category":
        return Variable(column, gaps)
    cells = np.sort(column.magnitudes[~column.missing])
    values = np.unique(cells)
    if len(values) > MAX_LEVELS:
        return Variable(column, gaps, _cuts(cells, column.unit))
    if (
        len(values)
        and not is_sample
        and values.dtype == np.float64  # a float32 does not equal the number that it prints as
        and (np.isin(whole.magnitudes, values) | whole.missing).all()
    ):
        return Variable(column, gaps, tuple(values.tolist()), exact=True)
    spread = float(values[-1]) - float(values[0]) if len(values) else 0.0
    cuts = tuple(round_cut(below, above, spread, column.unit) for below, above in pairwise(values))
    return Variable(column, gaps, cuts)


def _cuts(cells: np.ndarray, unit: str | None) -> tuple[float, ...]:
    """Round cuts at about even steps, each in the widest gap nearby if one stands out.

    Even steps, unlike even shares of the rows, let sparseness see the empty space between groups.
    """
    margin = len(cells) // 100
    low, high = cells[[margin, -1 - margin] if cells[margin] < cells[-1 - margin] else [0, -1]]
    fractions = (np.arange(MAX_LEVELS) + 0.5) / MAX_LEVELS
    ends = (low * (1 - fractions) + high * fractions).astype(cells.dtype)
    cuts = set()
    for start, stop in pairwise(ends):
        run = np.concatenate(
            [[start], cells[cells.searchsorted(start) : cells.searchsorted(stop)], [stop]]
        )
        widest, quarter = int(np.diff(run).argmax()), (stop - start) / 4
        below, above = run[widest : widest + 2]
        if above - below < quarter:
            below, above = start + quarter, stop - quarter
        if (np.ceil(below) < np.floor(above)) if unit == "date" else (below < above):
            cuts.add(round_cut(below, above, np.inf, unit))
    return tuple(sorted(cuts))
