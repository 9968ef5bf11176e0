"""Selectors: tests on one column, each with its wording, its SQL and its JSON."""

import json
import math
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from partita.checks import parsed
from partita.errors import InputError
from partita.table.columns import format_magnitude

_AMBIGUOUS = re.compile(r'[,{}"=≠<>≤≥]|\b(and|or)\b|^missing$|^\s|\s$|^$')
_Relation = Literal["in", "not in", "up to", "from", "between"]


def plain(name: str) -> str:
    """A name or value, quoted only if it could be misread as part of a rule's grammar."""
    if name.isprintable() and not _AMBIGUOUS.search(name):
        return name
    return json.dumps(name, ensure_ascii=False)


@dataclass(frozen=True)
class Interval:
    """A number or date between two bounds. A bound of None is no bound."""

    column: str
    low: float | None = None
    high: float | None = None
    low_closed: bool = False
    high_closed: bool = True
    #: Whether a missing cell passes.
    missing: bool = False
    #: "date" for bounds in milliseconds since 1970; "time" or "duration" for seconds.
    unit: str | None = None

    @property
    def date(self) -> bool:
        return self.unit == "date"

    @property
    def span(self) -> tuple[float, float]:
        """The a and b for which this test is a < x ≤ b."""
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return (
            math.nextafter(low, -math.inf) if self.low_closed else low,
            high if self.high_closed or self.high is None else math.nextafter(high, -math.inf),
        )

    @property
    def comparisons(self) -> list[tuple[str, float]]:
        if self.low is not None and self.low == self.high:
            return [("=", self.low)]
        low = ("≥" if self.low_closed else ">", self.low)
        high = ("≤" if self.high_closed else "<", self.high)
        return [(sign, bound) for sign, bound in (low, high) if bound is not None]

    def __str__(self) -> str:
        name = plain(self.column)
        parts = [(sign, format_magnitude(bound, self.unit)) for sign, bound in self.comparisons]
        if not parts:
            return f"{name} is not missing"
        text = " ".join([name, *parts[-1]])
        if len(parts) == 2:
            text = f"{parts[0][1]} {'≤' if self.low_closed else '<'} {text}"
        return f"({text} or missing)" if self.missing else text

    def to_json(self) -> dict[str, Any]:
        value: dict[str, Any] = {"column": self.column, "kind": "date" if self.date else "number"}
        for key, bound in [
            ("at_least" if self.low_closed else "above", self.low),
            ("at_most" if self.high_closed else "below", self.high),
        ]:
            if bound is not None:
                value[key] = format_magnitude(bound, self.unit) if self.date else bound
        value |= {"unit": self.unit} if self.unit and not self.date else {}
        return value | {"missing": self.missing}


@dataclass(frozen=True)
class Values:
    """A category among ``values``. With none, the test is that a cell of any kind is missing."""

    column: str
    values: tuple[str, ...]
    #: Whether a missing cell passes.
    missing: bool
    #: How to say the values: "in" or "not in" the ``named`` ones, which may be nodes of the
    #: column's tree, or "up to", "from" or "between" them in the column's order.
    relation: str
    named: tuple[str, ...]
    #: Every spelling of the values in the input, for SQL.
    spellings: tuple[str, ...]

    def __str__(self) -> str:
        name, named = plain(self.column), [plain(value) for value in self.named]
        if not named:
            return f"{name} is not missing" if self.values else f"{name} is missing"
        if self.relation == "between":
            text = f"{named[0]} ≤ {name} ≤ {named[-1]}"
        elif len(named) == 1:
            sign = {"in": "=", "not in": "≠", "up to": "≤", "from": "≥"}[self.relation]
            text = f"{name} {sign} {named[0]}"
        else:
            text = f"{name} {self.relation} {{{', '.join(named)}}}"
        comma = "," if self.relation == "not in" else ""  # else it reads "neither x nor missing"
        return f"({text}{comma} or missing)" if self.missing else text

    def to_json(self) -> dict[str, Any]:
        if not self.values:
            return {"column": self.column, "kind": "missing"}
        value = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        if self.spellings == self.values:
            del value["spellings"]
        return {"column": self.column, "kind": "category"} | value


Selector = Interval | Values


def is_missing(column: str) -> Values:
    return Values(column, (), True, "in", (), ())


class _Saved(Struct):
    column: str
    kind: Literal["number", "date", "category", "missing"]
    missing: bool | None = None
    values: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    relation: _Relation = "in"
    unit: Literal["time", "duration"] | None = None
    above: float | str | None = None
    at_least: float | str | None = None
    below: float | str | None = None
    at_most: float | str | None = None


def selector_from_json(value: Any) -> Selector:
    s = parsed("a rule's selector", value, _Saved)
    if s.kind == "missing":
        return is_missing(s.column)
    if s.missing is None:
        raise InputError(f"the selector on {s.column!r} does not say whether a missing cell passes")
    if s.kind == "category" and s.values:
        return Values(s.column, s.values, s.missing, s.relation, s.named, s.spellings or s.values)
    with suppress(ValueError):
        date = s.kind == "date"
        low, high = _bound(date, s.above, s.at_least), _bound(date, s.below, s.at_most)
        closed = s.at_least is not None, s.below is None
        interval = Interval(s.column, low, high, *closed, s.missing, "date" if date else s.unit)
        if s.kind != "category" and interval.span[0] < interval.span[1]:
            return interval
    raise InputError(f"the selector on {s.column!r} is damaged: it has no sound bounds or values")


def _bound(date: bool, *given: float | str | None) -> float | None:
    match [bound for bound in given if bound is not None]:
        case []:
            return None
        case [float(bound)] if not date and math.isfinite(bound):
            return bound
        case [str(bound)] if date and re.fullmatch(r"\d{4}-\d\d-\d\d( [\d:.]{8,12})?", bound):
            return float(np.datetime64(bound, "ms").astype(np.int64))
    raise ValueError
