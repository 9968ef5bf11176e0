"""What each chart shows, as numbers and labels. The report and Matplotlib both draw from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partita.errors import InputError
from partita.pipeline import Result
from partita.profile import AnyProfile, CategoryProfile
from partita.report import palette
from partita.report.wording import number
from partita.table import Column, format_value

MOST_CLUSTERS = 30
_MOST_COLUMNS = 24
FARTHEST = 1e300  # an axis that is much longer overflows


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]
    #: If set, the axis is logarithmic, and about linear below this value so that it can hold 0.
    knee: float | None = None

    def place(self, values: np.ndarray | float) -> np.ndarray:
        """From 0 at ``low`` to 1 at ``high``."""
        low, high, x = (np.asarray(v, float) for v in (self.low, self.high, values))
        if self.knee:
            low, high, x = (np.arcsinh(v / self.knee) for v in (low, high, x))
        return (x - low) / ((high - low) or 1)


class Ranges(NamedTuple):
    """For each cluster, its 5th, 25th, 50th, 75th and 95th percentiles."""

    column: str
    axis: Axis
    marks: np.ndarray


class Stack(NamedTuple):
    """For each value: its name, its colour and its share of each cluster."""

    column: str
    parts: list[tuple[str, str, np.ndarray]]


def shown_clusters(result: Result) -> list[int]:
    """The positions of the largest clusters, in order."""
    sizes = np.array(list(result.sizes.values()))
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLUSTERS]).tolist()


def telling_columns(result: Result) -> list[AnyProfile]:
    """The leading columns, and those in which the clusters differ by more than chance."""
    profile = result.statistics
    return [
        each
        for each in profile.telling[: len(profile.leading) + _MOST_COLUMNS]
        if each.is_leading or each.beyond_chance.any() or each.interest >= 0.25
    ]


def column_chart(each: AnyProfile, shown: list[int]) -> Ranges | Stack:
    column = each.column
    if isinstance(each, CategoryProfile):
        names = [column.categories[code] for code in each.listed]
        shares = each.table[shown]
        if column.is_tick_box:
            return Stack(column.name, [("ticked", palette.CATEGORIES[0], shares.sum(axis=1))])
        return _stack(column, names, shares, column.ordered)
    if each.is_rating and not column.unit:
        values, shares = each.ratings(shown)
        return _stack(column, [format_value(column, value) for value in values], shares, True)
    marks = each.percentiles[shown][:, [0, 2, 3, 4, 6]].astype(float).clip(-FARTHEST, FARTHEST)
    cells = marks[~np.isnan(marks)] if not np.isnan(marks).all() else np.zeros(1)
    if each.is_skewed and cells.max() > 0:
        return Ranges(column.name, _log_axis(cells), marks)
    return Ranges(column.name, axis_over(cells.min(), cells.max(), column), marks)


def _stack(column: Column, names: Sequence[str], shares: np.ndarray, ordered: bool) -> Stack:
    if ordered and len(names) <= 14:
        return Stack(column.name, list(zip(names, palette.ramp(len(names)), shares.T, strict=True)))
    top = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[: len(palette.CATEGORIES)])
    parts = [
        (names[at], fill, shares[:, at]) for at, fill in zip(top, palette.CATEGORIES, strict=False)
    ]
    others = (1 - shares[:, top].sum(axis=1)).round(9) * shares.any(axis=1)
    return Stack(column.name, parts + [("others", palette.GREY, others)] * bool(others.any()))


def axis_over(low: float, high: float, column: Column | None = None, most: int = 5) -> Axis:
    """With round ticks, in the units of the column."""
    low, high, unit = float(low), float(high), column and column.unit
    margin = 0.04 * (high - low) or abs(low) * 0.04 or 1
    if unit == "date" and high - low > 3 * 365:
        years = axis_over(1970 + low / 365.2425, 1970 + high / 365.2425).ticks
        ticks = [((year - 1970) * 365.2425, text) for year, text in years if year % 1 == 0]
        return Axis(low - margin, high + margin, ticks)
    most = 3 if unit or max(-low, high) >= 1e6 else most
    scale = next(
        (s for s in (86_400, 3600, 60) if unit != "date" and unit and high - low > 2 * s), 1
    )
    least = max((high - low + 2 * margin) / most / scale, 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = scale * next(
        power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999
    )
    first = math.ceil((low - margin) / step)
    values = [i * step for i in range(first, first + most + 1) if i * step <= high + margin]
    texts = [format_value(column, v) if column and unit else number(v, 10) for v in values]
    return Axis(low - margin, high + margin, list(zip(values, texts, strict=True)))


def _log_axis(cells: np.ndarray) -> Axis:
    low, high = float(cells.min()), float(cells.max())
    last = math.floor(math.log10(high))
    first = max(math.floor(math.log10(cells[cells > 0].min())), last - 3 if low <= 0 else last - 12)
    factors = (1, 3) if last - first < 3 else (1,)
    values = [f * 10.0**e for e in range(first, last + 1, (last - first) // 5 + 1) for f in factors]
    knee = 10.0**first / (2 if low <= 0 else 100)
    values = [0.0] * (low <= 0) + [value for value in values if low / 1.2 <= value <= 1.2 * high]
    ticks = [(value, _compact(value)) for value in values]
    return Axis(low / 1.2 if low > 0 else -knee / 4, 1.2 * high, ticks, knee)


def _compact(power: float) -> str:
    units = ((1e9, "bn"), (1e6, "m"), (1e3, "k"))
    return next((number(power / u) + text for u, text in units if u <= power < 1e12), number(power))


class Units(NamedTuple):
    """A self-organising map: each unit's middle, its corners and its distance to its neighbours."""

    middles: np.ndarray
    corners: np.ndarray
    distances: np.ndarray
    #: Of a dot whose area is the unit's rows, and its cluster's colour.
    radii: np.ndarray
    colors: list[str]


def has_u_matrix(result: Result) -> bool:
    return _grid(result, "u_matrix") is not None


def u_matrix(result: Result) -> Units:
    if (distances := _grid(result, "u_matrix")) is None:
        raise InputError(f"{result.algorithm!r} has no U-matrix; a self-organising map has one")
    row, column = np.indices(distances.shape).reshape(2, -1)
    if str(result.details.get("topology")).startswith("hex"):
        middles = np.column_stack([column + row % 2 / 2, row * np.sqrt(0.75)])
        angles, radius = np.pi * (np.arange(6) + 0.5) / 3, np.sqrt(1 / 3)
    else:
        middles = np.column_stack([column, row])
        angles, radius = np.pi * (np.arange(4) + 0.5) / 2, np.sqrt(1 / 2)
    corners = middles[:, None] + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    hits, owners = _grid(result, "hits"), _grid(result, "unit_labels")
    radii, codes = np.zeros(len(row)), [0] * len(row)
    if hits is not None and hits.shape == distances.shape and hits.max() > 0:
        radii = 0.36 * np.sqrt(hits.ravel().clip(0) / hits.max())
    if owners is not None and owners.shape == distances.shape:
        positions = {label: code for code, label in enumerate(result.sizes)}
        codes = [positions.get(int(owner), -1) for owner in owners.ravel()]
    return Units(middles, corners, distances.ravel(), radii, list(map(palette.color, codes)))


def _grid(result: Result, name: str) -> np.ndarray | None:
    """One of the details, if it is a number for each unit of a map."""
    try:
        values = np.array(result.details[name], float)
    except (KeyError, TypeError, ValueError):
        return None
    return values if values.ndim == 2 and values.size and np.isfinite(values).all() else None
