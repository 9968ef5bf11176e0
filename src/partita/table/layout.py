"""How a table's columns were understood, kept so that new rows are read the same way."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, field, structs

from partita.checks import parsed
from partita.errors import InputError
from partita.table.categories import fold, leaves
from partita.table.columns import DEFAULT_NA, Column, Kind, Table
from partita.table.limits import MAX_CATEGORIES, check_width
from partita.table.schema import parse_entry

_NOTATIONS = {"number": (".", ","), "date": ("dmy", "mdy")}


@dataclass(frozen=True, eq=False)
class Layout:
    """A table's columns without their rows, and its markers of a missing cell."""

    columns: tuple[Column, ...]
    na: tuple[str, ...] = DEFAULT_NA

    @classmethod
    def of(cls, table: Table) -> "Layout":
        return cls(tuple(replace(c, values=c.values[:0].copy()) for c in table.columns), table.na)

    @property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    def to_json(self) -> dict[str, Any]:
        """Plain values. Of a column that is left out, no cell's text is kept."""
        return {"na": list(self.na), "columns": [_to_json(column) for column in self.columns]}

    @classmethod
    def from_json(cls, value: object) -> "Layout":
        saved = parsed("the layout", value, _Saved)
        check_width(len(saved.columns))
        if len({column.name for column in saved.columns}) < len(saved.columns):
            raise InputError("the layout names a column twice")
        return cls(tuple(map(_from_json, saved.columns)), saved.na)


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


class _Saved(Struct):
    na: tuple[str, ...]
    columns: list[_SavedColumn]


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
    }
    return entry | {key: value for key, value in optional.items() if value}


def _from_json(saved: _SavedColumn) -> Column:
    declared = {"weight": saved.weight, "meta": saved.meta}
    tree = parse_entry(declared | ({} if saved.tree is None else {"tree": saved.tree})).tree
    known = set(saved.categories)
    if (
        saved.notation not in (None, *_NOTATIONS.get(saved.kind, ()))
        or len(set(map(fold, known))) < len(saved.categories)
        or (saved.markers and saved.kind != "number")
        or not saved.spellings.keys() <= known
        or (saved.kind != "category" and (known or saved.ordered))
        or (tree and (saved.ordered or set(leaves(tree)) - known or tree.keys() & known))
    ):
        raise InputError(f"column {saved.name!r} of the layout contradicts itself")
    values = np.empty(0, np.float64 if saved.kind in _NOTATIONS else np.int32)
    return replace(Column(values=values, **structs.asdict(saved)), tree=tree)
