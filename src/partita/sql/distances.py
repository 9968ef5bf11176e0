"""The encoder's matrix, and distances within it, in SQL."""

from collections.abc import Callable, Sequence

import numpy as np

from partita.sql.cells import Cells
from partita.sql.terms import case, joined, number
from partita.table import Encoder
from partita.table.encode.encoder import CategoryCoding, NumberCoding
from partita.table.encode.scaling import Scaling


def scaled(cells: Cells, value: str, scaling: Scaling, factor: float = 1, less: float = 0) -> str:
    """``factor`` times the scaled value less ``less``; NULL for a missing cell."""
    if scaling.least > -1e300 or scaling.most < 1e300:
        within = f"{value} BETWEEN {number(scaling.least)} AND {number(scaling.most)}"
        value = case([(within, value)], "NULL")
    value = cells.clipped(value, scaling.low, scaling.high)
    if scaling.is_logarithmic:
        value = f"{cells.dialect.log}({value} - {number(scaling.origin)})"
    if not scaling.stretch:
        return f"0 * {value} - {number(factor * less)}"
    center, factor = scaling.center + less / scaling.stretch, factor * scaling.stretch
    return f"({value} - {number(center)}) * {number(factor)}"


def argmin(cells: Cells, terms: Sequence[str], outcomes: Sequence[str], between: str = " ") -> str:
    """The outcome of the least term, and of the first on a tie."""
    return case(zip(terms[:-1], outcomes, strict=False), outcomes[-1], cells.least(terms), between)


class Coordinates:
    def __init__(self, encoder: Encoder, cells: Cells) -> None:
        self.encoder, self.cells = encoder, cells

    def squared_distances(self, points: np.ndarray) -> list[str]:
        return self._sums(
            points,
            lambda z, at: f"POWER({z(1, at)}, 2)",
            lambda rows, at: ((rows - at) ** 2).sum(axis=1),
        )

    def products(self, points: np.ndarray) -> list[str]:
        return self._sums(points, lambda z, at: z(at, 0), lambda rows, at: rows @ at)

    def _sums(
        self,
        points: np.ndarray,
        of_number: Callable[[Callable[[float, float], str], float], str],
        of_categories: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> list[str]:
        sums: list[str] = []
        for point in points:
            terms, start = [], 0
            for part in self.encoder.parts:
                column, at = (
                    self.cells.columns[part.name],
                    point[start : (start := start + part.width)],
                )
                if isinstance(part, NumberCoding):
                    terms.append(of_number(self._filled(part), at[0]))
                elif isinstance(part, CategoryCoding):
                    *values, fill = map(number, of_categories(part.lookup, at))
                    terms.append(self.cells.lookup(column, values, fill))
            sums.append(joined(terms, "+"))
            self.cells.check_length(len(points) * len(sums[0]))
        return sums

    def _filled(self, part: NumberCoding) -> Callable[[float, float], str]:
        value = self.cells.number(self.cells.columns[part.name])

        def coordinate(factor: float, less: float) -> str:
            fill = factor * (part.scaling.scaled(part.scaling.fill) - less)
            return (
                f"COALESCE({scaled(self.cells, value, part.scaling, factor, less)}, {number(fill)})"
            )

        return coordinate
