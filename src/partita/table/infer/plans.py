"""What is settled about each column before its cells are read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from partita.errors import InputError, unknown
from partita.table.columns import Column
from partita.table.layout import Layout
from partita.table.options import ReadOptions
from partita.table.schema import Declared, read_schema

_HOLDS_LABELS = "holds the labels"


class Census(NamedTuple):
    """Counts over a whole column, of which the cells at hand are a sample."""

    rows: int
    present: int
    distinct: int


@dataclass(frozen=True)
class ColumnPlan:
    #: The column's place in the input.
    index: int
    name: str
    declared: Declared = Declared()  # noqa: RUF009
    left_out: str | None = None
    #: The column as a layout has it, which leaves nothing to guess.
    known: Column | None = None
    census: Census | None = None

    @property
    def kind(self) -> str | None:
        return self.known.kind if self.known else self.declared.kind


def plan_by_options(
    names: list[str], options: ReadOptions, unread: Collection[str] = ()
) -> list[ColumnPlan]:
    """A plan for every column, from the options. One of ``unread`` needs an option to name it."""
    schema, labels = read_schema(options.schema), options.label_names(names)
    _require(names, [*schema, *options.ignore, *labels])
    plans = []
    for index, name in enumerate(names):
        if name in unread and name not in (*schema, *options.ignore, *labels):
            continue
        plan = ColumnPlan(index, name, schema[name]) if name in schema else ColumnPlan(index, name)
        if name in labels:
            plan = ColumnPlan(index, name, Declared("category"), _HOLDS_LABELS)
        elif name in options.ignore:
            plan = replace(plan, left_out="ignored")
        elif plan.declared.weight == 0:
            plan = replace(plan, left_out="its weight is 0")
        plans.append(plan)
    return plans


def plan_by_layout(
    names: list[str], options: ReadOptions, layout: Layout, by_place: bool = False
) -> list[ColumnPlan]:
    """A plan for each column of the layout that the input has, and for its labels."""
    if by_place and len(names) == len(layout.columns):
        names = [column.name for column in layout.columns]
    elif by_place and len(names) == len(layout.used):
        names = [column.name for column in layout.used]
    elif by_place:
        raise InputError(f"the array has {len(names)} columns; {len(layout.used)} are needed")
    places = {name: index for index, name in enumerate(names)}
    if absent := [column.name for column in layout.used if column.name not in places]:
        raise InputError(_lacking(absent, places.keys() - {c.name for c in layout.columns}))
    _require(names, labels := options.label_names(names))
    plans = {
        column.name: ColumnPlan(
            places[column.name], column.name, left_out=column.left_out, known=column
        )
        for column in layout.columns
        if column.name in places
    }
    for name in labels:
        if name not in plans or (plans[name].left_out and plans[name].kind != "category"):
            plans[name] = ColumnPlan(places[name], name, Declared("category"), _HOLDS_LABELS)
    return list(plans.values())


def _require(names: list[str], wanted: Iterable[str]) -> None:
    present = set(names)
    for name in wanted:
        if name not in present:
            raise unknown("column", name, names)


def _lacking(absent: list[str], spare: Iterable[str]) -> str:
    from difflib import get_close_matches

    listed = ", ".join(map(repr, absent[:8])) + (", ..." if len(absent) > 8 else "")
    message = f"missing column{'s' * (len(absent) > 1)} {listed}, which the model needs"
    by_fold = {name.casefold(): name for name in sorted(spare)}
    if close := get_close_matches(absent[0].casefold(), by_fold, n=1):
        message += f"; the nearest name in the table is {by_fold[close[0]]!r}"
    return message
