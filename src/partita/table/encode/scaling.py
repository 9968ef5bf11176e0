"""The scale of a column of numbers, and the cells that lie far outside it."""

from typing import Any, NamedTuple

import numpy as np

from partita.checks import parsed
from partita.table.columns import Column, Table, extremes

SCALES = ("robust", "standard", "none")

#: Robust scaling clips at this many standard deviations, which spares 99.7 % of a normal column.
_CLIP = 3.0
#: A cell is outlying if it lies beyond the middle 98 % by _FAR times their range. A long tail
#: seldom reaches that far. If it lies _WILD times out, nearly alone, it is taken for a mistake.
_FAR, _WILD, _MOST_MISTAKES = 5.0, 25.0, 3
_FEWEST_TO_JUDGE = 20
_LARGEST = float(np.finfo(np.float64).max)


class Scaling(NamedTuple):
    """x becomes (clip(x, low, high) - center) * stretch; ``fill`` stands in for a missing x.

    So it does for an x beyond ``least`` or ``most``, which is taken for a slip of the hand.
    """

    low: float
    high: float
    center: float
    stretch: float
    fill: float
    least: float = -_LARGEST
    most: float = _LARGEST

    @classmethod
    def unchanged(cls, fill: float, weight: float) -> "Scaling":
        return cls(-_LARGEST, _LARGEST, 0.0, weight**0.5, fill)

    def to_json(self) -> dict[str, float]:
        """The bounds are left out where there are none."""
        return {key: value for key, value in self._asdict().items() if abs(value) < _LARGEST}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Scaling":
        entry = {"low": -_LARGEST, "high": _LARGEST, **cls._field_defaults} | entry
        return parsed("a scaling", [entry.get(key) for key in cls._fields], cls)


def fit_scaling(values: np.ndarray, scale: str, weight: float = 1.0) -> Scaling:
    """A weight counts the column that many times in a squared distance."""
    ordered = _sorted(values)
    if not len(ordered):
        return Scaling.unchanged(0.0, weight if scale == "none" else 0.0)
    median = float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)
    if scale == "none":
        return Scaling.unchanged(median, weight)
    body = _body(ordered, _FAR) if scale == "robust" else ordered
    mean, deviation = _moments(body)
    stretch = weight**0.5 / deviation if deviation > 1e-300 else 0.0
    if scale == "standard":
        return Scaling(-_LARGEST, _LARGEST, mean, stretch, median)
    low, high = max(mean - _CLIP * deviation, -_LARGEST), min(mean + _CLIP * deviation, _LARGEST)
    scaling = Scaling(low, high, mean, stretch, min(max(median, low), high))
    if 0 < len(ordered) - len(_body(ordered, _WILD)) == len(ordered) - len(body) <= _MOST_MISTAKES:
        least, most = _fences(ordered, _WILD)
        return scaling._replace(least=least, most=most)
    return scaling


def _sorted(values: np.ndarray) -> np.ndarray:
    """The cells that are not missing, in order, so that sums do not depend on the rows' order."""
    ordered = np.sort(values)
    return ordered[: np.searchsorted(ordered, np.nan)].astype(np.float64, copy=False)


def _moments(ordered: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation, taken in units of the range so that no square overflows."""
    middle, reach = ordered[len(ordered) // 2], ordered[-1] / 2 - ordered[0] / 2
    if not reach:
        return float(middle), 0.0
    units = ordered / 2
    units -= middle / 2
    units /= reach
    return float(middle + units.mean() * reach * 2), float(units.std() * 2 * reach)


def _fences(ordered: np.ndarray, ranges: float) -> tuple[float, float]:
    """The bounds that lie so many times the range of the middle 98 % beyond them."""
    if len(ordered) >= _FEWEST_TO_JUDGE:
        ends = -(-len(ordered) // 100)
        low, high = float(ordered[ends]), float(ordered[-1 - ends])
        if reach := ranges * (high - low):  # if not, the few other cells are all there is to tell
            return max(low - reach, -_LARGEST), min(high + reach, _LARGEST)
    return -_LARGEST, _LARGEST


def _body(ordered: np.ndarray, ranges: float) -> np.ndarray:
    low, high = _fences(ordered, ranges)
    return ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]


class OutlyingCell(NamedTuple):
    #: Counted from 0.
    row: int
    column: str
    value: float


def outlying_cells(table: Table, limit: int = 20) -> list[OutlyingCell]:
    """The cells that robust scaling leaves out of a column's scale, the farthest first."""
    found = []
    for column in _with_long_tails(table):
        ordered = _sorted(column.values)
        if len(body := _body(ordered, _FAR)) == len(ordered):
            continue
        rows = np.flatnonzero((column.values < body[0]) | (column.values > body[-1]))
        values = column.values[rows]
        with np.errstate(over="ignore"):
            distances = np.abs(values - body[len(body) // 2]) / (body[-1] - body[0])
        for i in np.argsort(-distances, kind="stable")[:limit]:
            found.append((-distances[i], OutlyingCell(int(rows[i]), column.name, float(values[i]))))
    return [cell for _, cell in sorted(found)[:limit]]


def _with_long_tails(table: Table) -> list[Column]:
    """Rule out, without a sort, the columns whose whole range is near that of their middle."""
    columns = [column for column in table.used if column.kind != "category"]
    if not columns or (step := len(table) // 500) < 2:
        return columns
    if (matrix := table.as_array(columns)) is not None:
        (lows, highs), some = extremes(matrix), matrix[::step]
    else:
        lows, highs = (np.array([f.reduce(c.values) for c in columns]) for f in (np.fmin, np.fmax))
        some = np.stack([column.values[::step] for column in columns], axis=1)
    low, high = np.sort(some, axis=0)[[len(some) // 10, -len(some) // 10]]
    with np.errstate(over="ignore"):
        reach = _FAR * (high - low)
        plain = (lows >= low - reach) & (highs <= high + reach)
    return [column for column, is_plain in zip(columns, plain, strict=True) if not is_plain]
