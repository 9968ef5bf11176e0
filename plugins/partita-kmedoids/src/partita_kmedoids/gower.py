"""Gower's distance between the rows of a mixed table."""

from dataclasses import dataclass

import numpy as np

from partita import Column, InputError, Table


@dataclass(frozen=True)
class Feature:
    """How one column counts. Differences are divided by ``span``; with no span, they are 0 or 1."""

    name: str
    kind: str
    weight: float
    span: float | None
    categories: list[str]

    @classmethod
    def of(cls, column: Column) -> "Feature":
        span = None
        if column.ordered:
            span = float(len(column.categories) - 1) or 1.0
        elif column.kind != "category":
            present = column.values[~column.missing]
            span = (float(present.max()) - float(present.min()) if len(present) else 0) or 1.0
            if span == np.inf:
                raise InputError(f"the range of column {column.name!r} overflows; rescale it")
        return cls(column.name, column.kind, column.weight, span, list(column.categories))

    def read(self, table: Table) -> np.ndarray:
        """The cells as floats, NaN where missing. An unseen category differs from every other."""
        column = table.column(self.name)
        if column.kind != self.kind:
            raise InputError(f"column {self.name!r} was a {self.kind} in the fit")
        if self.kind != "category":
            return column.values
        known = {name: code for code, name in enumerate(self.categories)}
        codes = [known.get(name, np.inf) for name in column.categories]
        return np.array([*codes, np.nan])[column.values]


def cells(features: list[Feature], table: Table) -> np.ndarray:
    return np.column_stack([feature.read(table) for feature in features]).astype(float, copy=False)


def distances(features: list[Feature], rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The weighted mean difference over the columns that both rows have; 1 if they share none."""
    total = np.zeros((len(rows), len(others)))
    for feature, mine, theirs in zip(features, rows.T, others.T, strict=True):
        gaps = np.abs(mine[:, None] - theirs)
        if feature.span is not None:
            gaps /= feature.span
        np.minimum(gaps, 1, out=gaps)
        total += feature.weight * np.fmax(gaps, 0, out=gaps)  # fmax turns NaN into 0
    weights = np.array([feature.weight for feature in features])
    shared = (~np.isnan(rows) * weights) @ ~np.isnan(others).T
    return np.divide(total, shared, out=np.ones_like(total), where=shared > 0)
