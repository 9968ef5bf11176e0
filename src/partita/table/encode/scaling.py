"""The scale of a column of numbers.

Robust scaling takes logarithms where that evens the column out, standardises it, and clips the
few most extreme cells. None of these reverses the order of two values.
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from partita.checks import parsed
from partita.errors import InputError
from partita.kernels import even_steps
from partita.table.columns import Column
from partita.table.outliers import FEWEST_TO_JUDGE, sorted_cells, without_outliers

SCALES = ("robust", "standard", "none")

#: So many extreme cells at one end may be mistakes, and are clipped. More are a group.
LONE_CELLS = 3
#: In standard deviations: nothing is clipped nearer than the first, and all beyond the second.
_NEAREST_CLIP, _FARTHEST_CLIP = 3.0, 30.0
_QUANTILES, _MOMENT_CELLS = 48, 8192
_LOG_MUST_GAIN = 0.02
_LARGEST = float(np.finfo(np.float64).max)
_ROBUST: "WeakKeyDictionary[Column, Scaling]" = WeakKeyDictionary()


class Scaling(NamedTuple):
    """x becomes (f(clip(x, low, high)) - center) * stretch, and ``fill`` stands for a missing x.

    f(x) is log(x - origin) if there is an origin, and else x. Models of format version 1 may
    have the bounds ``least`` and ``most``, beyond which a cell counts as missing.
    """

    low: float
    high: float
    center: float
    stretch: float
    fill: float
    least: float = -_LARGEST
    most: float = _LARGEST
    origin: float = -_LARGEST

    @classmethod
    def unchanged(cls, fill: float, weight: float) -> "Scaling":
        return cls(-_LARGEST, _LARGEST, 0.0, weight**0.5, fill)

    @property
    def is_logarithmic(self) -> bool:
        return self.origin > -_LARGEST

    def scaled(self, values: Any) -> Any:
        shaped = _shaped(np.clip(values, self.low, self.high), self.origin)
        return (shaped - self.center) * self.stretch

    def unscaled(self, value: float) -> float:
        shaped = self.center + value / self.stretch
        return self.origin + math.exp(min(shaped, 709)) if self.is_logarithmic else shaped

    def to_json(self) -> dict[str, float]:
        """The bounds and the origin are left out where there are none."""
        return {key: value for key, value in self._asdict().items() if abs(value) < _LARGEST}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Scaling":
        entry = {"low": -_LARGEST, "high": _LARGEST, **cls._field_defaults} | entry
        scaling = parsed("a scaling", [entry.get(key) for key in cls._fields], cls)
        if scaling.is_logarithmic and not scaling.origin < scaling.low <= scaling.high:
            raise InputError("a scaling takes the logarithm of a number that is not positive")
        return scaling


def fit_scaling(column: Column, scale: str) -> Scaling:
    """A weight counts the column that many times in a squared distance."""
    ordered, weight = sorted_cells(column.values), column.weight
    if not len(ordered):
        return Scaling.unchanged(0.0, weight if scale == "none" else 0.0)
    median = _median(ordered)
    if scale == "none":
        return Scaling.unchanged(median, weight)
    if scale == "standard":
        mean, deviation = _moments(ordered)
        return Scaling(-_LARGEST, _LARGEST, mean, _stretch(deviation, weight), median)
    robust = robust_scaling(column, ordered)
    return robust._replace(fill=median, stretch=robust.stretch * weight**0.5)


def robust_scaling(column: Column, ordered: np.ndarray) -> Scaling:
    """From the column's cells in order. A missing cell stays missing.

    The mixture and the encoder both ask, and on a wide table it is much of their time.
    """
    if (known := _ROBUST.get(column)) is None:
        known = _ROBUST[column] = _robust_scaling(ordered)
    return known


def _robust_scaling(ordered: np.ndarray) -> Scaling:
    lone = LONE_CELLS * (len(ordered) >= FEWEST_TO_JUDGE)
    some = ordered[even_steps(len(ordered), _MOMENT_CELLS)]
    if some[0] == some[-1]:
        some = ordered
    origin = _evenest_origin(ordered, some, lone)
    # A logarithm draws a mistyped cell in, but not so far that it would leave the spread alone.
    body = kept if len(some) - len(kept := without_outliers(some)) <= lone else some
    mean, deviation = _moments(without_outliers(_shaped(body, origin)))
    bounds = []
    for sign, cell in (-1, ordered[lone]), (1, ordered[-1 - lone]):
        reach = sign * (float(_shaped(cell, origin)) - mean)
        bound = mean + sign * min(max(reach, _NEAREST_CLIP * deviation), _FARTHEST_CLIP * deviation)
        if origin > -_LARGEST:
            bound = max(origin + math.exp(min(bound, 709)), math.nextafter(origin, math.inf))
        bounds.append(min(max(bound, -_LARGEST), _LARGEST))
    return Scaling(bounds[0], bounds[1], mean, _stretch(deviation, 1), math.nan, origin=origin)


def _stretch(deviation: float, weight: float) -> float:
    return weight**0.5 / deviation if deviation > 1e-300 else 0.0


def _shaped(values: Any, origin: float) -> Any:
    if origin == -_LARGEST:
        return values
    return np.log(np.maximum(values - origin, 1e-300))


def _evenest_origin(ordered: np.ndarray, some: np.ndarray, lone: int) -> float:
    """The origin of the logarithm that gives the Q-Q plot its most even slope, or none.

    Unlike skewness, that also suits groups whose spreads grow with their means: the gaps between
    them are a few steep steps, which count for little.
    """
    quantiles = some[even_steps(len(some), min(_QUANTILES, len(some) // 2 + 1))]
    quantiles = quantiles[np.append(True, _steps(quantiles / 2) > 0)]
    if len(quantiles) < 4 or not 1e-100 < max(-quantiles[0], quantiles[-1]) < 1e100:
        return -_LARGEST
    ranks = (some.searchsorted(quantiles) + some.searchsorted(quantiles, "right")) / (2 * len(some))
    masses, gaussian = _steps(ranks), _gaussian_steps(tuple(ranks.tolist()))
    masses /= masses.sum()

    def unevenness(origin: float) -> float:
        slopes = _steps(_shaped(quantiles, origin)) / gaussian
        if not slopes.min() > 0:
            return np.inf
        return 2 * math.log((masses * np.sqrt(slopes)).sum()) - (masses * np.log(slopes)).sum()

    least = float(min(ordered[lone], quantiles[0]))
    step = _median(some[some.searchsorted(least, "right") :]) - least
    best, lowest = -_LARGEST, unevenness(-_LARGEST) - _LOG_MUST_GAIN
    for origin in (0.0, least - step, least - 0.4 * step):
        value = unevenness(origin) if origin < least else np.inf
        if value < lowest and not _hides(ordered, _far_group(ordered, lone), origin):
            best, lowest = origin, value
    return best


def _steps(values: np.ndarray) -> np.ndarray:
    return values[1:] - values[:-1]  # a fifth of the time of np.diff, which adds up on wide tables


@lru_cache(4)
def _gaussian_steps(ranks: tuple[float, ...]) -> np.ndarray:
    """Columns without ties all have the same ranks."""
    return _steps(np.array(list(map(NormalDist().inv_cdf, ranks))))


def _median(ordered: np.ndarray) -> float:
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _far_group(ordered: np.ndarray, lone: int) -> int:
    """The number of cells, a small share, beyond a gap that is far wider than all the others."""
    top = ordered[len(ordered) - len(ordered) // 20 - 1 : len(ordered) - lone] / 4
    wide = np.flatnonzero(np.diff(top) / 3 > top[:-1] - ordered[0] / 4)
    wide = wide[top[wide] > ordered[0] / 4]
    return len(top) - int(wide[0]) - 1 + lone if len(wide) else 0


def _hides(ordered: np.ndarray, far: int, origin: float) -> bool:
    """Whether the far cells would add less to the squared error than all the others do."""
    if not far:
        return False
    mean, deviation = _moments(_shaped(ordered[even_steps(len(ordered) - far, 512)], origin))
    needed = min(1.5 * math.sqrt(len(ordered) / far), _FARTHEST_CLIP)
    return bool(_shaped(ordered[-far], origin) - mean < needed * deviation)


def _moments(ordered: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation, taken in units of the range so that no square overflows."""
    middle, reach = ordered[len(ordered) // 2], ordered[-1] / 2 - ordered[0] / 2
    if not reach:
        return float(middle), 0.0
    units = ordered / 2
    units -= middle / 2
    units /= reach
    return float(middle + units.mean() * reach * 2), float(units.std() * 2 * reach)
