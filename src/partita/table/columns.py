"""A table as typed columns: what every reader produces and every method on tables takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from partita.errors import unknown

Kind = Literal["number", "category", "date", "identifier", "text", "constant"]
USED_KINDS = ("number", "category", "date")


@dataclass(frozen=True, eq=False)
class Column:
    """One column, understood.

    ``values`` has one entry a row. Numbers are floats, NaN where missing. Dates are float64 days
    since 1970-01-01, NaN where missing. Categories are int32 indices into ``categories``, -1
    where missing. The values of the other kinds are not used.
    """

    name: str
    kind: Kind
    values: np.ndarray
    #: In the declared order if ``ordered``, else sorted, so that row order does not matter.
    categories: tuple[str, ...] = ()
    ordered: bool = False
    #: For a structured category, each inner node's children, which are nodes or categories.
    tree: Mapping[str, tuple[str, ...]] | None = None
    weight: float = 1.0
    #: Free-form values from the schema, for plugins.
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: Why the column is left out of the fit; None if it takes part.
    left_out: str | None = None

    @property
    def used(self) -> bool:
        return self.kind in USED_KINDS and self.left_out is None

    @property
    def missing(self) -> np.ndarray:
        """True for each missing cell."""
        return np.isnan(self.values) if self.values.dtype.kind == "f" else self.values < 0


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, in the input's order."""

    columns: tuple[Column, ...]
    n_rows: int
    #: What the reader did that the user should know, one sentence each.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.n_rows

    @property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise unknown("column", name, (column.name for column in self.columns))

    def take(self, rows: np.ndarray) -> "Table":
        """The rows with these indices. Kinds and categories stay as they are."""
        columns = tuple(replace(column, values=column.values[rows]) for column in self.columns)
        return replace(self, columns=columns, n_rows=len(rows))
