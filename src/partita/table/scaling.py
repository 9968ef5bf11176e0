"""The scale of a column of numbers, and the cells that lie far outside it."""

from typing import Any, NamedTuple

import numpy as np

from partita.table.columns import Table

SCALES = ("robust", "standard", "none")

_CLIP = 3.0
_LARGEST = float(np.finfo(np.float64).max)


class Scaling(NamedTuple):
    """x becomes (clip(x, low, high) - center) * stretch; a missing x counts as ``fill``.

    The fields are numbers, or arrays with an entry for each column of a matrix.
    """

    low: Any
    high: Any
    center: Any
    stretch: Any
    fill: Any

    @classmethod
    def unchanged(cls, fill: float, weight: float) -> "Scaling":
        return cls(-_LARGEST, _LARGEST, 0.0, weight**0.5, fill)

    @property
    def is_identity(self) -> bool:
        plain = Scaling.unchanged(self.fill, 1)
        return all(np.all(mine == its) for mine, its in zip(self, plain, strict=True))

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = np.maximum(values, self.low, dtype=np.float64)
        np.minimum(scaled, self.high, out=scaled)
        if (missing := np.isnan(scaled)).any():
            np.copyto(scaled, self.fill, where=missing)
        scaled -= self.center
        scaled *= self.stretch
        return scaled

    def to_json(self) -> dict[str, float]:
        """The bounds are left out where there are none."""
        return {key: value for key, value in self._asdict().items() if abs(value) < _LARGEST}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Scaling":
        given = [({"low": -_LARGEST, "high": _LARGEST} | entry)[key] for key in cls._fields]
        if not all(type(value) in (int, float) and abs(value) <= _LARGEST for value in given):
            raise ValueError("not a finite number")
        return cls(*map(float, given))


def fit_scaling(values: np.ndarray, scale: str, weight: float = 1.0) -> Scaling:
    """A weight counts the column that many times in a squared distance."""
    ordered = _sorted(values)
    if not len(ordered):
        return Scaling.unchanged(0.0, weight if scale == "none" else 0.0)
    median = float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)
    if scale == "none":
        return Scaling.unchanged(median, weight)
    low, high = -_LARGEST, _LARGEST
    if scale == "robust":
        low, high = _fences(ordered)
        mean, deviation = _moments(np.clip(ordered, low, high))
        low, high = mean - _CLIP * deviation, mean + _CLIP * deviation
    else:
        mean, deviation = _moments(ordered)
    return Scaling(low, high, mean, weight**0.5 / deviation if deviation else 0.0, median)


def _sorted(values: np.ndarray) -> np.ndarray:
    """The cells that are not missing, in order, so that sums do not depend on the rows' order."""
    ordered = np.sort(values)
    return ordered[: np.searchsorted(ordered, np.nan)].astype(np.float64, copy=False)


def _moments(ordered: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation, taken in units of the range so that no square overflows."""
    middle, reach = ordered[len(ordered) // 2], ordered[-1] / 2 - ordered[0] / 2
    if not reach:
        return float(middle), 0.0
    units = ordered / reach - middle / reach
    return float(middle + units.mean() * reach), float(units.std() * reach)


def _fences(ordered):
    q = np.quantile(ordered, [0.01, 0.99])
    return q


class OutlyingCell(NamedTuple):
    row: int
    column: str
    value: float


def outlying_cells(table: Table) -> list[OutlyingCell]:
    return []
