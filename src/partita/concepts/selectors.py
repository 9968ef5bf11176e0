"""Selectors: tests on one column, each with its wording, its SQL and its JSON."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from partita.errors import InputError
from partita.table.columns import Column, format_number

_AMBIGUOUS = re.compile(r'[,{}"=≠<>≤≥]|\b(and|or)\b|^missing$|^\s|\s$|^$')
_RELATIONS = ("in", "not in", "up to", "from", "between")


def magnitudes(column: Column) -> np.ndarray:
    """The values that an interval tests: numbers as they are, dates in whole milliseconds."""
    return np.rint(column.values * 86_400_000) if column.kind == "date" else column.values


def format_magnitude(value: float, date: bool) -> str:
    if not date:
        return format_number(value)
    moment = str(np.datetime64(int(value), "ms"))
    return moment.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")


def plain(name: str) -> str:
    """A name or value, quoted only if it could be misread as part of a rule's grammar."""
    if name.isprintable() and not _AMBIGUOUS.search(name):
        return name
    return json.dumps(name, ensure_ascii=False)


def joined(terms: Sequence[str], word: str) -> str:
    """SQL terms under one operator, in halves if many: engines limit an expression's depth."""
    if len(terms) <= 64:
        return f" {word} ".join(terms)
    half = len(terms) // 2
    return f"({joined(terms[:half], word)}) {word} ({joined(terms[half:], word)})"


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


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
    #: Whether the bounds are milliseconds since 1970.
    date: bool = False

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
        parts = [(sign, format_magnitude(bound, self.date)) for sign, bound in self.comparisons]
        if not parts:
            return f"{name} is not missing"
        text = " ".join([name, *parts[-1]])
        if len(parts) == 2:
            text = f"{parts[0][1]} {'≤' if self.low_closed else '<'} {text}"
        return f"({text} or missing)" if self.missing else text

    def _literal(self, bound: float) -> str:
        text = format_magnitude(bound, self.date)
        if self.date:
            return f"'{text}'"
        # A long decimal literal is read as DECIMAL, whose cast to DOUBLE can be an ulp off.
        return text + "e0" if len(text) > 15 and "e" not in text else text

    @property
    def sql(self) -> str:
        name, signs = _quoted(self.column, '"'), {"≤": "<=", "≥": ">="}
        tests = [f"{name} {signs.get(s, s)} {self._literal(b)}" for s, b in self.comparisons]
        text = " AND ".join(tests) or f"{name} IS NOT NULL"
        return f"({text} OR {name} IS NULL)" if self.missing else text

    def to_json(self) -> dict[str, Any]:
        value: dict[str, Any] = {"column": self.column, "kind": "date" if self.date else "number"}
        for key, bound in [
            ("at_least" if self.low_closed else "above", self.low),
            ("at_most" if self.high_closed else "below", self.high),
        ]:
            if bound is not None:
                value[key] = format_magnitude(bound, True) if self.date else bound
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

    @property
    def sql(self) -> str:
        # Always the list that passes, so that SQL too leaves an unseen category uncovered.
        name = _quoted(self.column, '"')
        texts = [_quoted(spelling, "'") for spelling in self.spellings]
        if not texts:
            return f"{name} IS NULL"
        text = f"{name} = {texts[0]}" if len(texts) == 1 else f"{name} IN ({', '.join(texts)})"
        return f"({text} OR {name} IS NULL)" if self.missing else text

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


def selector_from_json(value: Any) -> Selector:
    if not isinstance(value, dict) or not isinstance(value.get("column"), str):
        raise InputError("a rule's selector must be an object that names a column")
    try:
        if value["kind"] == "missing":
            return is_missing(value["column"])
        if not isinstance(value["missing"], bool):
            raise ValueError("'missing' must be true or false")
        return _values_from(value) if value["kind"] == "category" else _interval_from(value)
    except (KeyError, ValueError, OverflowError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"the selector on {value['column']!r} is damaged: {problem}") from None


def _values_from(value: dict[str, Any]) -> Values:
    lists = value["values"], value["named"], value.get("spellings", value["values"])
    if not all(isinstance(x, list) and all(isinstance(text, str) for text in x) for x in lists):
        raise ValueError("its values must be lists of text")
    values, named, spellings = map(tuple, lists)
    if not values or not spellings or value["relation"] not in _RELATIONS:
        raise ValueError("it needs values and a known relation")
    return Values(value["column"], values, value["missing"], value["relation"], named, spellings)


def _interval_from(value: dict[str, Any]) -> Interval:
    if value["kind"] not in ("number", "date"):
        raise ValueError("its kind is unknown")
    date = value["kind"] == "date"
    bounds = []
    for keys in ("above", "at_least"), ("below", "at_most"):
        given = [_bound_from(value[key], date) for key in keys if key in value]
        if len(given) > 1:
            raise ValueError("it has two bounds on one side")
        bounds.append(given[0] if given else None)
    low, high = bounds
    closed = "at_least" in value, "below" not in value
    interval = Interval(value["column"], low, high, *closed, value["missing"], date)
    if interval.span[0] >= interval.span[1]:
        raise ValueError("its interval is empty")
    return interval


def _bound_from(bound: Any, date: bool) -> float:
    if date and isinstance(bound, str) and re.fullmatch(r"\d{4}-\d\d-\d\d( [\d:.]{8,12})?", bound):
        return float(np.datetime64(bound, "ms").astype(np.int64))
    if not date and type(bound) in (int, float) and math.isfinite(bound):
        return float(bound)
    raise ValueError(f"a bound is not a {'date' if date else 'finite number'}")
