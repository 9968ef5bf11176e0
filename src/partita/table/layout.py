"""How a table's columns were understood, kept so that new rows are read the same way."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field, structs, to_builtins

from partita.checks import parsed
from partita.errors import InputError
from partita.table.categories import fold, leaves
from partita.table.columns import DEFAULT_NA, Column, Form, Kind, Table, extremes
from partita.table.limits import MAX_CATEGORIES, MAX_LENGTH, check_width
from partita.table.schema import parse_entry

_NOTATIONS = {"number": (".", ","), "date": ("dmy", "mdy", "ymd")}


class Seen(Struct, frozen=True, omit_defaults=True):
    """What the fitted rows held in a column."""

    gaps: bool = False
    #: The range of a number or a date, rounded outwards so that it gives away no cell.
    span: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    """A table's columns without their rows, and its markers of a missing cell."""

    columns: tuple[Column, ...]
    na: tuple[str, ...] = DEFAULT_NA
    semicolons: bool | None = None
    seen: Mapping[str, Seen] | None = None

    @classmethod
    def of(cls, table: Table) -> "Layout":
        columns = tuple(c.holding(c.values[:0].copy()) for c in table.columns)
        return cls(columns, table.na, table.semicolons)

    @classmethod
    def fitted(cls, table: Table) -> "Layout":
        """With what new rows are compared with."""
        return replace(cls.of(table), seen=_seen(table))

    @property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    def listing(self, needed: Collection[str]) -> "Layout":
        """With the categories of these columns alone, since a model should hold no more."""
        columns = (
            replace(c, categories=(), spellings={}, tree=None, ordered=False, listed=False)
            if c.kind == "category" and c.name not in needed and not c.is_tick_box
            else c
            for c in self.columns
        )
        return replace(self, columns=tuple(columns))

    def to_json(self) -> dict[str, Any]:
        """Plain values. Of a column that is left out, no cell's text is kept."""
        value = {"na": list(self.na), "columns": [_to_json(column) for column in self.columns]}
        more = {"semicolons": self.semicolons, "seen": to_builtins(self.seen)}
        return value | {key: part for key, part in more.items() if part is not None}

    @classmethod
    def from_json(cls, value: object) -> "Layout":
        saved = parsed("the layout", value, _Saved)
        check_width(len(saved.columns))
        if len({column.name for column in saved.columns}) < len(saved.columns):
            raise InputError("the layout names a column twice")
        return cls(tuple(map(_from_json, saved.columns)), saved.na, saved.semicolons, saved.seen)


def _seen(table: Table) -> dict[str, Seen]:
    used, seen = table.used, {}
    matrix = table.as_array(used)
    ends = zip(*extremes(matrix), strict=True) if matrix is not None else [(np.nan,)] * len(used)
    for column, span in zip(used, ends, strict=True):
        gaps = bool(np.isnan(span[0]) and column.missing.any())
        if column.kind in _NOTATIONS and np.isnan(span[0]):
            span = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
        seen[column.name] = Seen(gaps, None if np.isnan(span[0]) else _rounded(*map(float, span)))
    return seen


def _rounded(low: float, high: float) -> tuple[float, float] | None:
    if not 1e-300 < high - low < 1e300:
        return None
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    return round(math.floor(low / step) * step, digits), round(
        math.ceil(high / step) * step, digits
    )


class _SavedColumn(Struct):
    name: str
    kind: Kind
    left_out: str | None = None
    categories: Annotated[tuple[str, ...], Meta(max_length=MAX_CATEGORIES)] = ()
    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ordered: bool = False
    tree: Any = None
    weight: float = 1.0
    meta: dict[str, Any] = field(default_factory=dict)
    notation: str | None = None
    markers: tuple[float, ...] = ()
    no_answers: tuple[str, ...] = ()
    form: Form | None = None
    listed: bool = True
    length: Annotated[int, Meta(ge=1, le=MAX_LENGTH)] | None = None


class _Saved(Struct):
    na: tuple[str, ...]
    columns: list[_SavedColumn]
    semicolons: bool | None = None
    seen: dict[str, Seen] | None = None


def _to_json(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if not column.used:
        return entry | {"left_out": column.left_out or column.kind}
    optional = {
        "categories": list(column.categories),
        "spellings": {name: list(texts) for name, texts in column.spellings.items()},
        "ordered": column.ordered,
        "tree": {node: list(children) for node, children in (column.tree or {}).items()},
        "weight": column.weight != 1 and column.weight,
        "meta": dict(column.meta),
        "notation": column.notation,
        "markers": list(column.markers),
        "no_answers": list(column.no_answers),
        "length": column.kind == "vector" and column.width,
    }
    entry |= {key: value for key, value in optional.items() if value}
    if column.form is not None:
        usual = vars(Form())
        entry["form"] = {key: v for key, v in vars(column.form).items() if v != usual[key]}
    return entry | ({} if column.listed else {"listed": False})


def _from_json(saved: _SavedColumn) -> Column:
    declared = {"weight": saved.weight, "meta": saved.meta}
    tree = parse_entry(declared | ({} if saved.tree is None else {"tree": saved.tree})).tree
    known = set(saved.categories)
    if (
        saved.notation not in (None, *_NOTATIONS.get(saved.kind, ()))
        or len(set(map(fold, known))) < len(saved.categories)
        or (saved.markers and saved.kind != "number")
        or (saved.length is None) == (saved.kind == "vector" and saved.left_out is None)
        or not saved.spellings.keys() <= known
        or (saved.kind != "category" and (known or saved.ordered))
        or (tree and (saved.ordered or set(leaves(tree)) - known or tree.keys() & known))
    ):
        raise InputError(f"column {saved.name!r} of the layout contradicts itself")
    given = structs.asdict(saved)
    values = np.empty(0, np.float64 if saved.kind in _NOTATIONS else np.int32)
    if length := given.pop("length"):
        values = np.empty((0, length), np.float32)
    return replace(Column(values=values, **given), tree=tree)
