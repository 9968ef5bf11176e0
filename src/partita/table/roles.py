"""What each column is for: clustered on, only profiled, the rows' weight, or the rows' name."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TypeVar

import numpy as np

from partita.errors import InputError, unknown
from partita.table.columns import DESCRIBES, SCALAR_KINDS, Column, Table, format_number
from partita.table.infer.names import is_named
from partita.table.options import ReadOptions, texts_of
from partita.table.schema import declaring, read_schema

T = TypeVar("T", bound=Table)
IGNORED, NOT_CHOSEN, PROFILED = "ignored", "not among the columns chosen", "only profiled"
WEIGHS = "the rows' weight"
CONFIDENCE = "cluster_confidence"
_LIKE_A_WEIGHT = "it looks like a survey weight, which --weight would apply"


def matching(patterns: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    """The columns that these stand for. A pattern is a name, or else a shell-style glob."""
    found, known = dict[str, None](), set(names)
    for pattern in patterns:
        own = [pattern] if pattern in known else [n for n in names if fnmatchcase(n, pattern)]
        if not own and re.search(r"[*?[]", pattern):
            start = ", ".join(map(repr, names[:6])) + ", ..." * (len(names) > 6)
            raise InputError(f"no column matches the pattern {pattern!r}; the columns are {start}")
        if not own:
            raise unknown("column", pattern, names)
        found |= dict.fromkeys(own)
    return tuple(found)


@dataclass(frozen=True)
class Roles:
    """The user's choices, by name."""

    #: The columns that may be clustered on; None for all.
    chosen: frozenset[str] | None = None
    ignored: tuple[str, ...] = ()
    profiled: tuple[str, ...] = ()
    weight: str | None = None
    #: The columns that the user named one by one, and so knows of.
    named: frozenset[str] = frozenset()

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        options: ReadOptions,
        columns: Iterable[str] | None = None,
        profile: Iterable[str] = (),
        weight: str | None = None,
    ) -> "Roles":
        """Resolves the patterns, and sets ``options`` to read the columns as their roles need."""
        columns, profile = None if columns is None else texts_of(columns), texts_of(profile)
        if weight is not None and (weight := weight.strip()) not in names:
            raise unknown("column", weight, names)
        chosen = None if columns is None else frozenset(matching(columns, names))
        ignored = matching(options.ignore, names)
        # A name outranks a pattern, so that 'q*' can be ignored but for one column to profile.
        profiled = tuple(
            name
            for name in matching(profile, names)
            if name in profile or name not in (*ignored, weight)
        )
        ignored = tuple(name for name in ignored if name not in (*profiled, weight))
        named = frozenset([*(columns or ()), *profile, *read_schema(options.schema)])
        read = {*(names if chosen is None else chosen), *profiled, weight}
        options.ignore = (*ignored, *(name for name in names if name not in read))
        if weight is not None:
            options.schema = declaring(options.schema, weight, "number")
        return cls(chosen, ignored, profiled, weight, named)

    def applied(self, table: T) -> T:
        """With each column that is not to be clustered on left out, and the reason."""
        reasons = [self._reason(column, table) for column in table.columns]
        if any(c.kind == "vector" and not r for c, r in zip(table.columns, reasons, strict=True)):
            reasons = list(map(self._beside_vector, table.columns, reasons))
        if reasons == [column.left_out for column in table.columns]:
            return table
        pairs = zip(table.columns, reasons, strict=True)
        return table.with_columns(replace(column, left_out=reason) for column, reason in pairs)

    def _beside_vector(self, column: Column, reason: str | None) -> str | None:
        """Other columns only describe a vector's clusters, unless they were chosen with it."""
        is_free = reason == NOT_CHOSEN or (reason is None and self.chosen is None)
        return DESCRIBES if is_free and column.kind in SCALAR_KINDS else reason

    def _reason(self, column: Column, table: Table) -> str | None:
        name = column.name
        if name == self.weight:
            return WEIGHS
        if name in self.profiled and column.kind in SCALAR_KINDS:
            return PROFILED
        if name in self.profiled and column.kind == "vector":
            if name in self.named:
                raise InputError(f"cannot profile the column {name!r}, which is a vector")
            return column.left_out
        if name in self.profiled and name in self.named:
            raise InputError(
                f"cannot profile the column {name!r} ({column.kind}: {column.left_out}); "
                "--schema can set its kind"
            )
        if column.left_out == IGNORED and self.chosen is not None and name not in self.ignored:
            return NOT_CHOSEN
        if column.left_out == DESCRIBES:
            return None
        return column.left_out or (None if name in self.named else _unasked(column, table))


def _unasked(column: Column, table: Table) -> str | None:
    """Why a column is left out unless it is named: mostly, that it tells of the file's making."""
    if column.kind == "vector" and table.describing:  # whose place it would take
        if column.width == 1:
            return "lists of only one number"
        return "a vector that most rows lack" if column.missing.mean() > 0.5 else None
    if column.kind != "number" or table.array is not None:
        return None
    if re.fullmatch(rf"{CONFIDENCE}(_\d+)?", column.name):
        return "the confidence of an earlier clustering"
    surely = is_named(column.name, "survey weight")
    if not (surely or is_named(column.name, "weight")) or np.fmin.reduce(column.values) < 0:
        return None
    # Survey weights are scaled to a mean of 1. Things that are weighed are mostly measured too.
    measured = any(is_named(other.name, "measure") for other in table.columns)
    likely = not measured and 0.5 <= np.nanmean(column.values) <= 2
    return _LIKE_A_WEIGHT if surely or likely else None


def row_weights(values: np.ndarray, what: str, first_row: int | None = 0) -> np.ndarray:
    """As float64, checked. ``first_row`` is None where the rows' places are not known."""
    values = np.asarray(values, np.float64)
    if len(bad := np.flatnonzero(~((values >= 0) & (values <= 1e15)))):
        place = "" if first_row is None else f", row {first_row + bad[0] + 1:,}"
        cell = "a missing cell" if np.isnan(values[bad[0]]) else format_number(values[bad[0]])
        raise InputError(f"{what}{place}: {cell} is not a weight, which is a number from 0 to 1e15")
    return values


def weights_in(table: Table, name: str, first_row: int | None) -> np.ndarray:
    return row_weights(table.column(name).values, f"column {name!r}", first_row)


def identifiers(table: Table, ignored: Collection[str]) -> list[str]:
    """The columns that could name the rows, the best first. None holds a person's contacts.

    Free text will do beside a vector, which is often made from it.
    """
    kinds = ("identifier", "text") if table.vectors else ("identifier",)
    columns = [
        column
        for column in table.columns
        if column.kind in kinds
        and column.name not in ignored
        and not is_named(column.name, "private")
        and 2 * np.count_nonzero(column.missing) < len(table)
    ]
    ranks = {
        c.name: (c.kind == "text", not is_named(c.name, "name"), is_named(c.name, "index"))
        for c in columns
    }
    return sorted(ranks, key=ranks.__getitem__)
