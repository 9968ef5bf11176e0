"""Finding the outlying cells of a streamed file."""

import numpy as np

from partita.table import OutlyingCell, Table, outlying_cells

_MOST_CELLS = 100


class OutlierWatch:
    """Looks through blocks for cells like the outlying ones of a sample.

    The sample holds each column's extremes, so a column with no such cell in it needs no look.
    """

    def __init__(self, sample: Table) -> None:
        self.found: list[OutlyingCell] = []
        self.n_rows = 0
        self._fences: dict[str, tuple[float, float]] = {}
        cells = outlying_cells(sample)
        for name in dict.fromkeys(cell.column for cell in cells):
            values = sample.column(name).values
            rows = [cell.row for cell in cells if cell.column == name]
            rest, far = np.delete(values, rows), values[rows]
            low, high = np.nanmin(rest), np.nanmax(rest)
            # Halfway across the gap between the rest and the nearest outlying cell.
            self._fences[name] = (
                low / 2 + far[far < low].max(initial=-np.inf) / 2,
                high / 2 + far[far > high].min(initial=np.inf) / 2,
            )

    def scan(self, block: Table, first_row: int) -> None:
        outlying = np.zeros(len(block), bool)
        for name, (low, high) in self._fences.items():
            values = block.column(name).values
            outlying |= (far := (values < low) | (values > high))
            rows = np.flatnonzero(far)[: _MOST_CELLS - len(self.found)]
            self.found += [OutlyingCell(first_row + int(r), name, float(values[r])) for r in rows]
        self.n_rows += int(np.count_nonzero(outlying))
