"""Cells become typed columns: by the schema and by guesses, or by a layout fitted earlier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from partita.errors import InputError
from partita.table import arrow
from partita.table.categories import categorize, leaves, with_tree
from partita.table.columns import Block, Column, Kind
from partita.table.infer import kinds
from partita.table.infer.cells import Cells, column_of
from partita.table.infer.dates import DATE_LIKE, read_dates
from partita.table.infer.numbers import (
    EITHER,
    NUMBER,
    decimal_mark,
    may_match,
    read_numbers,
    shared_mark,
)
from partita.table.infer.plans import ColumnPlan
from partita.table.limits import MAX_CATEGORIES
from partita.table.options import ReadOptions
from partita.table.parallel import map_parts
from partita.table.schema import Declared

_FIX = "correct it, name it as a missing cell with --na, or set the column's kind with --schema"


def interpret(
    block: Block,
    plans: Sequence[ColumnPlan],
    options: ReadOptions,
    na: tuple[str, ...],
    where: Callable[[int], str],
    point_is_usual: bool,
    may_lead_with_key: bool,
) -> list[Column]:
    """Type the columns of a block that these plans are for."""
    cells = [Cells(plan.name, column_of(block, plan.index), na, where) for plan in plans]
    marks: list[str | None] = [options.decimal] * len(cells)
    if options.decimal is None:
        marks = map_parts(decimal_mark, cells, len(block), options.n_threads)
    shared, point_is_likely = shared_mark(marks), point_is_usual and "," not in marks

    def read(index: int) -> Column:
        plan, mark = plans[index], marks[index]
        if mark == EITHER:
            mark = shared or (plan.known.notation if plan.known else None) or EITHER
        if mark == EITHER and point_is_likely and not arrow.holds_any(cells[index].text, ","):
            mark = "."
        return read_column(cells[index], plan, mark, options.dates)

    columns = map_parts(read, range(len(cells)), len(block), options.n_threads)
    first, *others = columns
    if may_lead_with_key and plans[0].kind is None and first.kind == "number":
        numbers = [column.values for column in others if column.kind == "number"]
        if kinds.is_record_key(first.values, numbers):
            values = np.zeros(len(block), np.int32)
            reason = first.left_out or "long serial numbers in the first column"
            columns[0] = Column(first.name, "identifier", values, left_out=reason)
    return columns


def read_column(
    cells: Cells, plan: ColumnPlan, mark: str | None = None, date_order: str | None = None
) -> Column:
    return _ColumnReader(cells, plan, mark, date_order).read()


@dataclass
class _ColumnReader:
    cells: Cells
    plan: ColumnPlan
    mark: str | None
    date_order: str | None

    def read(self) -> Column:
        plan = self.plan
        try:
            column = self._as_known(plan.known) if plan.known else self._as_declared(plan.declared)
        except InputError:
            if plan.left_out is None:
                raise
            column = self._unused("text")  # nobody need mend a column that is left out
        return replace(column, left_out=plan.left_out or column.left_out)

    def _as_known(self, known: Column) -> Column:
        if known.kind == "category":
            return categorize(known, self.cells.words)
        readers: dict[str, Callable[[], Column]] = {"number": self._number, "date": self._date}
        self.date_order = self.date_order or known.notation
        read = readers.get(known.kind, lambda: self._unused(known.kind))
        return replace(known, values=read().values).marked(known.markers)

    def _as_declared(self, declared: Declared) -> Column:
        if declared.kind is None:
            column = self._guessed()
        elif declared.kind == "category":
            column = self._category(declared)
        elif declared.kind == "date" or (declared.kind == "linear" and self._looks_dated()):
            column = self._date()
        elif declared.kind == "number":
            column = self._number()
        elif declared.kind == "linear":
            ranked = self.cells.order
            column = self._category(declared) if ranked else self._number("or give their order")
        else:
            column = self._unused(cast(Kind, declared.kind), "declared in the schema")
        if column.kind == "number" and declared.missing:
            column = column.marked(declared.missing)
        return replace(column, weight=declared.weight, meta=declared.meta)

    def _guessed(self) -> Column:
        cells = self.cells
        name = cells.name
        if cells.order:
            return self._category(Declared())
        guess = None
        if not cells.categorical and self._looks_dated():
            days, strays = self._dates()
            if not strays.any() or kinds.has_strays(cells, strays, name):
                column = self._date((days, strays))
                constant = not np.nanmax(days, initial=-np.inf) > np.nanmin(days, initial=np.inf)
                return self._unused("constant", "it holds one date") if constant else column
        plain = cells.numbers is not None or cells.comma_numbers is not None
        if not cells.categorical and (plain or may_match(cells.words.texts, NUMBER)):
            values, strays = read_numbers(cells, "." if self.mark == EITHER else self.mark)
            if not strays.any():
                guess = kinds.guess_numbers(cells, values, name)
            if guess.kind == "number" if guess else kinds.has_strays(cells, strays, name):
                return self._number(read=(values, strays)).marked(kinds.no_answer_codes(values))
        guess = guess or kinds.guess_words(cells, name)
        return self._category(Declared()) if guess.kind == "category" else self._unused(*guess)

    def _number(self, hint: str = "", read: tuple[np.ndarray, np.ndarray] | None = None) -> Column:
        cells = self.cells
        if self.mark == EITHER:
            raise cells.fault(
                arrow.matches(cells.text, r".*\d[.,]\d.*"),
                "may have a decimal mark or a thousands separator; "
                "name the decimal mark with --decimal . or --decimal ,",
            )
        values, strays = read or read_numbers(cells, self.mark)
        if strays.any():
            fix = f"a linear column needs numbers, {hint} in the schema" if hint else _FIX
            raise cells.fault(strays, f"is not a number; {fix}")
        if np.isinf(values).any():
            raise cells.fault(np.isinf(values), f"is not a finite number; {_FIX}")
        return Column(cells.name, "number", values, notation=self.mark)

    def _looks_dated(self) -> bool:
        cells = self.cells
        if cells.timestamps is not None:
            return True
        if cells.numbers is not None:
            return kinds.is_named_as_date(cells.name) and not read_dates(cells, "dmy")[1].any()
        return cells.comma_numbers is None and may_match(cells.words.texts, DATE_LIKE)

    def _dates(self) -> tuple[np.ndarray, np.ndarray]:
        """Read the dates, and leave in ``date_order`` the order that they need: EITHER if open."""
        cells = self.cells
        if self.date_order:
            return read_dates(cells, self.date_order)
        day_first = read_dates(cells, "dmy")
        if (
            cells.timestamps is not None
            or not arrow.matches(cells.words.texts, r"\d\d?[-/]\d.*").any()
        ):
            return day_first
        month_first = read_dates(cells, "mdy")
        if np.array_equal(day_first[0], month_first[0], equal_nan=True):
            return day_first
        lead = int(month_first[1].sum()) - int(day_first[1].sum())
        self.date_order = "dmy" if lead > 0 else "mdy" if lead < 0 else EITHER
        return day_first if lead >= 0 else month_first

    def _date(self, read: tuple[np.ndarray, np.ndarray] | None = None) -> Column:
        cells = self.cells
        days, strays = read or self._dates()
        if strays.any():
            raise cells.fault(strays, f"is not a date; {_FIX}")
        if self.date_order == EITHER:
            raise cells.fault(
                (days != read_dates(cells, "mdy")[0]) & ~np.isnan(days),
                "may have the day or the month first; say which with --dates dmy or --dates mdy",
            )
        return Column(cells.name, "date", days, notation=self.date_order)

    def _category(self, declared: Declared) -> Column:
        cells = self.cells
        order = declared.order or (() if declared.tree else cells.order)
        column = Column(cells.name, "category", np.empty(0), order, ordered=bool(order))
        limit: Any = np.inf if self.plan.left_out else MAX_CATEGORIES
        if len(cells.words.texts) <= 4 * limit:
            column = categorize(column, cells.words, leaves(declared.tree or {}))
        if len(column.categories) > limit or len(cells.words.texts) > 4 * limit:
            raise InputError(
                f"column {cells.name!r} has more than {MAX_CATEGORIES:,} categories, which is "
                "the limit; leave it out with --ignore"
            )
        if order and len(column.categories) > len(order):
            raise cells.fault(column.values >= len(order), "is not in the order that is declared")
        return with_tree(column, declared.tree) if declared.tree else column

    def _unused(self, kind: Kind, reason: str | None = None) -> Column:
        return Column(self.cells.name, kind, -self.cells.missing.astype(np.int32), left_out=reason)
