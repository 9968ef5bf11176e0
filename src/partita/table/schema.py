"""The schema: what the user declares about columns, as TOML or as a dict of the same shape."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, get_args

from partita.checks import parsed
from partita.errors import InputError, unknown
from partita.table.categories import fold
from partita.table.columns import DESCRIBES, USED_KINDS, Kind, Table
from partita.table.limits import MAX_CATEGORIES, MAX_SCHEMA_BYTES, MAX_TREE_DEPTH

Schema = Mapping[Any, Any] | str | os.PathLike[str] | None
Tree = dict[str, tuple[str, ...]]

_KINDS = (*get_args(Kind), "linear", "nominal", "structured")
_KEYS = ("kind", "order", "tree", "missing", "weight", "meta")
_MAX_WEIGHT = 1e12


@dataclass(frozen=True)
class Declared:
    """One column's entry. ``kind`` is a Kind, "linear" (number or date), or None to guess."""

    kind: str | None = None
    order: tuple[str, ...] = ()
    tree: Tree | None = None
    weight: float = 1.0
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: Numbers that stand for a missing cell.
    missing: tuple[float, ...] = ()


def read_schema(schema: Schema) -> dict[str, Declared]:
    if schema is None:
        return {}
    entries = _load(schema) if isinstance(schema, str | os.PathLike) else schema
    if not isinstance(entries, Mapping):
        raise InputError("a schema is the path of a TOML file, or a dict by column name")
    declared = {}
    for name, entry in entries.items():
        try:
            declared[str(name).strip()] = parse_entry(entry)
        except InputError as error:
            raise InputError(f"schema, column {name!r}: {error}") from None
    return declared


def declaring(schema: Schema, name: str, kind: str) -> Schema:
    """The schema with this kind for one column."""
    entries = _load(schema) if isinstance(schema, str | os.PathLike) else schema or {}
    return {**entries, name: kind}


def _load(path: str | os.PathLike[str]) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, "rb") as file:
            content = file.read(MAX_SCHEMA_BYTES + 1)
        if len(content) > MAX_SCHEMA_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_SCHEMA_BYTES >> 20} MB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        problem = error.strerror
    except UnicodeError:
        problem = "it is not UTF-8"
    except RecursionError:
        problem = f"it is nested deeper than the limit of {MAX_TREE_DEPTH}"
    except ValueError as error:
        problem = str(error)
    raise InputError(f"cannot read the schema {os.fspath(path)}: {problem}")


def parse_entry(entry: object) -> Declared:
    if isinstance(entry, str):
        entry = {"kind": entry}
    if not isinstance(entry, Mapping):
        raise InputError('expected a table of settings, such as kind = "nominal"')
    for key in entry:
        if key not in _KEYS:
            raise unknown("setting", key, _KEYS)
    kind = entry.get("kind")
    if kind is not None and (not isinstance(kind, str) or kind not in _KINDS):
        raise unknown("kind", kind, _KINDS)
    order = _values(entry["order"], "order") if "order" in entry else ()
    tree = _tree(entry["tree"]) if "tree" in entry else None
    if order and (tree or kind not in (None, "linear", "category")):
        raise InputError('an order goes with kind = "linear", and without a tree')
    if tree and kind not in (None, "structured", "category"):
        raise InputError('a tree goes with kind = "structured"')
    if kind == "structured" and not tree:
        raise InputError('kind = "structured" needs a tree, such as tree = { f = ["b", "c"] }')
    if order or tree or kind == "nominal":
        kind = "category"
    weight = entry.get("weight", 1.0)
    if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight <= _MAX_WEIGHT:  # type: ignore[operator]
        raise InputError(f"the weight must be a number from 0 to {_MAX_WEIGHT:g}")
    missing = parsed("missing", entry.get("missing", ()), tuple[float, ...])
    if missing and kind not in (None, "number", "linear"):
        raise InputError('missing goes with kind = "number"')
    kind = "number" if missing else kind
    return Declared(kind, order, tree, float(weight), _meta(entry.get("meta", {})), missing)


def _values(values: object, what: str) -> tuple[str, ...]:
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{what} must be a list of values")
    if len(values) > MAX_CATEGORIES:
        raise InputError(f"{what} has {len(values):,} values; the limit is {MAX_CATEGORIES:,}")
    texts: dict[str, str] = {}
    for value in values:
        if not isinstance(value, str | Real):
            raise InputError(f"the values of {what} must be texts or numbers")
        if fold(str(value)) in texts:
            raise InputError(f"{what} holds {value!r} twice")
        texts[fold(str(value))] = str(value)
    return tuple(texts.values())


def _tree(groups: object) -> Tree:
    """Each group's members. A group nests by naming another, or by being a table of groups."""
    if not isinstance(groups, Mapping) or not groups:
        raise InputError('the tree must be a table of groups, such as { f = ["b", "c"] }')
    tree: Tree = {}
    pending = list(groups.items())
    for node, members in pending:
        if str(node) in tree:
            raise InputError(f"the tree has two groups {node!r}")
        if isinstance(members, Mapping):
            pending.extend(members.items())
            members = list(members)
        tree[str(node)] = _values(members, f"group {node!r}")
    children = set(_values([child for group in tree.values() for child in group], "the tree"))
    level, reached = [node for node in tree if node not in children], 0
    for _ in range(MAX_TREE_DEPTH):
        reached += len(level)
        level = [child for node in level for child in tree[node] if child in tree]
    if level:
        raise InputError(f"the tree is deeper than the limit of {MAX_TREE_DEPTH}")
    if reached < len(tree):
        raise InputError("a group of the tree contains itself")
    return tree


def _meta(meta: object) -> dict[str, Any]:
    """A copy made of JSON values, since it goes into model files."""
    if not isinstance(meta, Mapping):
        raise InputError("meta must be a table, such as meta = { cost = 5 }")
    level = [dict(meta)]
    for _ in range(MAX_TREE_DEPTH):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [v for values in inner for v in values if isinstance(v, dict | list | tuple)]  # type: ignore[misc]
    if level:
        raise InputError(f"meta is nested deeper than the limit of {MAX_TREE_DEPTH}")
    try:
        return json.loads(json.dumps(dict(meta), allow_nan=False))
    except (TypeError, ValueError):
        raise InputError("meta may hold texts, finite numbers, lists and tables") from None


def schema_text(table: Table) -> str:
    """A schema file that declares what was understood of each column, for the user to edit."""
    lines = [
        "# kind: number, category, date or vector; identifier, text or constant leave it out.",
        '# A category may have order = ["low", "high"] or tree = { group = ["a", "b"] }.',
        "# missing = [99] takes a number for a missing cell, and weight = 2 counts a column twice.",
    ]
    for column in table.columns:
        lines += ["", f"[{_toml(column.name)}]", f"kind = {_toml(column.kind)}"]
        if column.ordered:
            lines.append(f"order = {_toml(column.categories)}")
        elif column.tree:
            lines.append(f"tree = {_toml(column.tree)}")
        elif 0 < len(column.categories) <= 12:
            lines.append(f"# order = {_toml(column.categories)}")
        if column.markers:
            lines.append(f"missing = {_toml(column.markers)}")
        if column.kind in USED_KINDS and column.left_out not in (None, "ignored", DESCRIBES):
            lines.append(f"weight = 0  # left out: {column.left_out}")
        elif column.weight != 1:
            lines.append(f"weight = {column.weight}")
        if column.meta:
            lines.append(f"meta = {_toml(column.meta)}")
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_toml(key)} = {_toml(v)}" for key, v in value.items() if v is not None)
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
