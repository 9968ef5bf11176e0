"""The grid on which a map's units lie. Units are numbered row by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.checks import choice, whole
from partita.errors import InputError

TOPOLOGIES = ("rectangular", "hexagonal")
MAX_SIDE, MAX_UNITS, MAX_WEIGHTS = 1000, 40_000, 40_000_000


@dataclass(frozen=True)
class Lattice:
    """Neighbours lie 1 apart. On a hexagonal grid, odd rows are shifted right by a half."""

    rows: int
    columns: int
    topology: str

    @classmethod
    def checked(cls, shape: Any, topology: Any, width: int) -> "Lattice":
        """A lattice within the limits, for units of ``width`` numbers."""
        sides = shape.tolist() if isinstance(shape, np.ndarray) else shape
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise InputError(f"shape must be rows and columns, such as [10, 10], not {shape!r}")
        rows, columns = (whole("each side of the map", side, 1, MAX_SIDE) for side in sides)
        if rows * columns > (most := min(MAX_UNITS, MAX_WEIGHTS // width)):
            raise InputError(
                f"a map of {rows} x {columns} is too large: "
                f"with {width:,} columns of data the limit is {most:,} units"
            )
        return cls(rows, columns, choice("topology", topology, TOPOLOGIES))

    @property
    def size(self) -> int:
        return self.rows * self.columns

    def positions(self) -> np.ndarray:
        """Each unit's place in the plane, as (down, across)."""
        down, across = np.divmod(np.arange(self.size), self.columns)
        return np.column_stack([down * self._row_gap, across + down % 2 * self._shift])

    def adjacent(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether units touch: eight surround a rectangular unit, and six a hexagonal one."""
        places = self.positions()
        return np.hypot(*(places[first] - places[second]).T) < 1.5

    def pairs(self) -> np.ndarray:
        """Every two units that share a side, the lower first."""
        steps = np.unique([1, max(self.columns - 1, 1), self.columns, self.columns + 1])
        first = np.repeat(np.arange(self.size), len(steps))
        pairs = np.column_stack([first, first + np.tile(steps, self.size)])
        pairs = pairs[pairs[:, 1] < self.size]
        places = self.positions()
        return pairs[np.hypot(*(places[pairs[:, 0]] - places[pairs[:, 1]]).T) < 1.01]

    def blur(self, values: np.ndarray, radius: float) -> np.ndarray:
        """For each unit, the sum of all units' ``values`` weighted by a Gaussian of their distance.

        The Gaussian factors into one along the rows and one down the columns, so no units x units
        matrix is needed. ``einsum`` adds in one order, where BLAS's depends on its threads.
        """
        grid = values.reshape(self.rows, self.columns, -1)
        gaps = np.subtract.outer(np.arange(self.columns), np.arange(self.columns))
        down = np.subtract.outer(np.arange(self.rows), np.arange(self.rows)) * self._row_gap
        down = _gaussian(down, radius)
        result, across = np.empty_like(grid), np.empty_like(grid)
        period = 2 if self._shift else 1
        for parity in range(period):
            along = [_gaussian(gaps + (parity - odd) * self._shift, radius) for odd in (0, 1)]
            for row in range(self.rows):
                np.einsum("ab,bd->ad", along[row % 2], grid[row], out=across[row])
            for row in range(parity, self.rows, period):
                np.einsum("r,rcd->cd", down[row], across, out=result[row])
        return result.reshape(values.shape)

    @property
    def _shift(self) -> float:
        return 0.5 if self.topology == "hexagonal" else 0.0

    @property
    def _row_gap(self) -> float:
        return (1 - self._shift**2) ** 0.5


def _gaussian(gaps: np.ndarray, radius: float) -> np.ndarray:
    exponents = (gaps / radius) ** 2 / 2
    return np.exp(-exponents.clip(max=150)) * (exponents < 150)  # subnormal numbers are slow
