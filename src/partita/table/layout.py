"""How a table's columns were understood, kept so that new rows are read the same way."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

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
        if not isinstance(value, dict) or not isinstance(value.get("columns"), list):
            raise InputError("the layout has no list of columns")
        check_width(len(value["columns"]))
        columns = []
        for position, entry in enumerate(value["columns"], 1):
            try:
                columns.append(_from_json(entry))
            except InputError as error:
                raise InputError(f"column {position} of the layout: {error}") from None
        if len({column.name for column in columns}) < len(columns):
            raise InputError("the layout names a column twice")
        return cls(tuple(columns), _texts(value.get("na"), "the layout's na"))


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
    }
    return entry | {key: value for key, value in optional.items() if value}


def _from_json(entry: object) -> Column:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        raise InputError("it has no name")
    kind, left_out, notation = entry.get("kind"), entry.get("left_out"), entry.get("notation")
    if kind not in get_args(Kind) or not isinstance(left_out, str | None):
        raise InputError("its kind is not known")
    assert kind is not None
    if notation not in (None, *_NOTATIONS.get(kind, ())):
        raise InputError("its notation is not known")
    categories = _texts(entry.get("categories", []), "categories")
    if len(categories) > MAX_CATEGORIES or len(set(map(fold, categories))) < len(categories):
        raise InputError(f"its categories must be distinct, and at most {MAX_CATEGORIES:,}")
    spellings, ordered = entry.get("spellings", {}), entry.get("ordered", False)
    if not isinstance(spellings, dict) or not spellings.keys() <= set(categories):
        raise InputError("its spellings are not of its categories")
    if not isinstance(ordered, bool) or (kind != "category" and (categories or ordered)):
        raise InputError("only a category has categories and an order")
    declared = parse_entry({key: entry[key] for key in ("tree", "weight", "meta") if key in entry})
    tree = declared.tree
    if tree and (ordered or set(leaves(tree)) - set(categories) or tree.keys() & set(categories)):
        raise InputError("its tree does not fit its categories")
    return Column(
        entry["name"],
        kind,
        np.empty(0, np.float64 if kind in _NOTATIONS else np.int32),
        categories,
        ordered,
        tree,
        declared.weight,
        declared.meta,
        left_out,
        {name: _texts(texts, "spellings") for name, texts in spellings.items()},
        notation,
    )


def _texts(value: object, what: str) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise InputError(f"{what} must be a list of texts")
    return tuple(value)
