"""Cells become typed columns: by the schema and by guesses, or by a layout fitted earlier."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from partita.errors import InputError
from partita.table import arrow
from partita.table.categories import categorize, leaves, with_tree
from partita.table.columns import DEFAULT_NA, Block, Column, Form, Kind
from partita.table.infer import kinds
from partita.table.infer.cells import Cells
from partita.table.infer.clocks import looks_like_clock, read_clock
from partita.table.infer.dates import DATE_LIKE, Dates, date_form, latest_year
from partita.table.infer.measures import without_measure
from partita.table.infer.names import is_named
from partita.table.infer.numbers import (
    EITHER,
    NUMBER,
    decimal_mark,
    read_numbers,
    shared_mark,
    unit_of,
)
from partita.table.infer.plans import ColumnPlan
from partita.table.infer.vectors import is_listed, read_vectors
from partita.table.limits import MAX_CATEGORIES, MAX_SPELLINGS
from partita.table.options import ReadOptions
from partita.table.parallel import lazy, map_parts
from partita.table.schema import Declared

# Missing among numbers, whatever --na says. SAS, SPSS and Stata write a full stop.
_NEVER_NUMBERS = (*DEFAULT_NA, ".")
_FIX = "correct it, name it as a missing cell with --na, or set the column's kind with --schema"


@dataclass(frozen=True)
class Hints:
    """What the input as a whole says about its cells."""

    #: Whether semicolons part them, and whether they did in the table that was fitted.
    semicolons: bool = False
    fitted_semicolons: bool | None = None
    #: Whether the first column may be a record key that only its values give away.
    may_lead_with_key: bool = False


def interpret(
    block: Block,
    plans: Sequence[ColumnPlan],
    options: ReadOptions,
    na: tuple[str, ...],
    where: Callable[[int], str],
    hints: Hints,
) -> list[Column]:
    """Type the columns of a block that these plans are for."""

    def cells_of(plan: ColumnPlan) -> Cells:
        cells, is_number = Cells.planned(block, plan, na, where), plan.kind == "number"
        return without_measure(cells, is_number) if is_number or plan.kind is None else cells

    def attempt(plan: ColumnPlan) -> tuple[str | None, Column | None]:
        """The column's decimal mark, and the column unless it has to wait for the others."""
        if is_listed(block, plan):
            return None, read_vectors(block, plan, where)
        cells = cells_of(plan)
        if (mark := options.decimal or decimal_mark(cells)) != EITHER:
            with suppress(InputError):  # it comes again below, where the first column's is raised
                return mark, read_column(cells, plan, mark, options.dates)
        return mark, None

    attempts = map_parts(attempt, plans, len(block), options.n_threads)
    marks = [mark for mark, _ in attempts]
    shared, point_is_likely = shared_mark(marks), not hints.semicolons and "," not in marks

    def settle(plan: ColumnPlan, mark: str | None) -> Column:
        cells = cells_of(plan)
        if mark == EITHER:
            is_point = point_is_likely and not arrow.holds_any(cells.untyped.text, ",")
            mark = shared or _settled(plan, "." if is_point else EITHER, hints)
        return read_column(cells, plan, mark, options.dates)

    columns = [
        column or settle(plan, mark) for plan, (mark, column) in zip(plans, attempts, strict=True)
    ]
    first, *others = columns
    if hints.may_lead_with_key and plans[0].kind is None and first.kind == "number":
        numbers = [column.values for column in others if column.kind == "number"]
        if kinds.is_record_key(cells_of(plans[0]), first.values, numbers):
            values = np.zeros(len(block), np.int32)
            reason = first.left_out or "long serial numbers in the first column"
            columns[0] = Column(first.name, "identifier", values, left_out=reason)
    return columns


def _settled(plan: ColumnPlan, likely: str, hints: Hints) -> str:
    """The decimal mark of a column that leaves it open. The fit's holds for a file like its."""
    if not (plan.known and (fitted := plan.known.notation)):
        return likely
    return (
        fitted
        if hints.fitted_semicolons in (None, hints.semicolons) or fitted == likely
        else EITHER
    )


def _span(read: tuple[np.ndarray, np.ndarray]) -> float:
    return np.fmax.reduce(read[0]) - np.fmin.reduce(read[0])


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
    past: bool = False
    #: The days in each order that fits the cells.
    rivals: dict[str, np.ndarray] = field(default_factory=dict)

    @lazy
    def dates(self) -> Dates:
        return Dates(self.cells)

    def read(self) -> Column:
        plan = self.plan
        try:
            column = self._as_known(plan.known) if plan.known else self._as_declared(plan.declared)
        except InputError:
            if plan.left_out is None:
                raise
            column = self._unused("text")  # nobody need mend a column that is left out
        return replace(column, left_out=plan.left_out) if plan.left_out else column

    def _as_known(self, known: Column) -> Column:
        if known.kind == "category":
            return categorize(known, self.cells.words)
        if known.kind == "number" and known.form is None and self.cells.ticks is not None:
            return replace(known, values=self.cells.ticks)
        if known.kind == "number" and (flags := kinds.as_flags(self.cells)) is not None:
            return replace(known, values=flags)
        readers: dict[str, Callable[[], Column]] = {"number": self._number, "date": self._date}
        self.date_order = self.date_order or known.notation
        read = readers.get(known.kind, lambda: self._unused(known.kind))()
        return replace(known, values=read.values, form=read.form).marked(known.markers)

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
        if declared.weight == 1 and not declared.meta:
            return column
        return replace(column, weight=declared.weight, meta=declared.meta)

    def _guessed(self) -> Column:
        cells = self.cells
        name = cells.name
        if cells.order:
            return self._category(Declared())
        if kinds.holds_earlier_labels(cells, name):
            return replace(self._category(Declared()), left_out="labels from an earlier clustering")
        guess = None
        if not cells.categorical and looks_like_clock(cells):
            values, strays, _ = read_clock(cells)
            if not strays.any() or kinds.has_strays(cells, strays, name):
                return self._varying(self._number())
        elif not cells.categorical and self._looks_dated():
            days, strays = self._dates()
            if not strays.any() or kinds.has_strays(cells, strays, name):
                return self._varying(self._date((days, strays)))
        plain = cells.numbers is not None or cells.comma_numbers is not None
        if not cells.categorical and (plain or cells.may_match(NUMBER)):
            values, strays = read_numbers(cells, "." if self.mark == EITHER else self.mark)
            if not strays.any():
                guess = kinds.guess_numbers(cells, values, name)
            if guess.kind == "number" if guess else kinds.has_strays(cells, strays, name):
                column, codes = self._number(read=(values, strays)), kinds.no_answer_codes(values)
                return column.marked(codes) if codes else column
        guess = guess or kinds.guess_words(cells, name)
        return self._category(Declared()) if guess.kind == "category" else self._unused(*guess)

    def _varying(self, column: Column) -> Column:
        varies = np.fmax.reduce(column.values) > np.fmin.reduce(column.values)
        return column if varies else self._unused(*kinds.CONSTANT)

    def _number(self, hint: str = "", read: tuple[np.ndarray, np.ndarray] | None = None) -> Column:
        cells = self.cells
        if read is None and looks_like_clock(cells):
            values, strays, form = read_clock(cells)
            if strays.any():
                raise cells.fault(strays, f"is not a time or a duration; {_FIX}")
            return Column(cells.name, "number", values, form=form)
        if self.mark == EITHER:
            raise cells.fault(
                arrow.matches(cells.untyped.text, r".*\d[.,]\d.*"),
                "may have a decimal mark or a thousands separator; "
                "name the decimal mark with --decimal . or --decimal ,",
            )
        values, strays = read or read_numbers(cells, self.mark)
        if strays.any():
            strays = strays & ~Cells(cells.name, cells.text, _NEVER_NUMBERS).missing
        if strays.any():
            fix = f"a linear column needs numbers, {hint} in the schema" if hint else _FIX
            raise cells.fault(strays, f"is not a number; {fix}")
        if np.isinf(values).any():
            raise cells.fault(np.isinf(values), f"is not a finite number; {_FIX}")
        is_plain = cells.numbers is not None and self.mark != "," and not cells.measure
        form = Form(unit_of(cells, values), "plain" if is_plain or cells.typed else "text")
        return Column(cells.name, "number", values, notation=self.mark, form=form)

    def _looks_dated(self) -> bool:
        cells = self.cells
        if cells.timestamps is not None:
            return True
        if cells.numbers is not None:
            return is_named(cells.name, "date") and not self.dates.read("dmy")[1].any()
        return cells.comma_numbers is None and cells.may_match(DATE_LIKE)

    def _dates(self) -> tuple[np.ndarray, np.ndarray]:
        """Read the dates, and leave in ``date_order`` the order that they need: EITHER if open."""
        cells = self.cells
        if self.plan.known is None:
            self.past = is_named(cells.name, "birth")
        if self.date_order:
            return self._in_order(self.date_order)
        day_first = self._in_order("dmy")
        if (
            cells.timestamps is not None
            or not arrow.matches(cells.words.texts, r"\d\d?[-/]\d.*").any()
        ):
            return day_first
        readings = {"dmy": day_first, "mdy": self._in_order("mdy"), "ymd": self._in_order("ymd")}
        fewest = min(strays.sum() for _, strays in readings.values())
        fitting = {order: read for order, read in readings.items() if read[1].sum() == fewest}
        first, read = next(iter(fitting.items()))
        # Most days can be read as years too. That is in doubt only if it bunches the dates up.
        if (
            first != "ymd"
            and "ymd" in fitting
            and not _span(read) > 3 * _span(fitting["ymd"]) + 1000
        ):
            del fitting["ymd"]
        self.rivals = {
            order: days
            for order, (days, _) in fitting.items()
            if order == first or not np.array_equal(days, read[0], equal_nan=True)
        }
        if len(self.rivals) > 1:
            self.date_order = EITHER
        elif len(fitting) == 1:
            self.date_order = first
        return read

    def _in_order(self, order: str) -> tuple[np.ndarray, np.ndarray]:
        form = self.plan.known.form if self.plan.known else Form(past=self.past)
        read = self.dates.read(order, latest := latest_year(form))
        if self.plan.known or self.past or self.cells.timestamps is not None:
            return read
        # Years that run on across the end of the century belong together.
        ends = np.array([np.fmin.reduce(read[0]), np.fmax.reduce(read[0])]) / 365.25 + 1970
        if ends[0] < latest - 96 and latest - 2 < ends[1] < latest + 1.1:
            self.past = True
            return self._in_order(order)
        return read

    def _date(self, read: tuple[np.ndarray, np.ndarray] | None = None) -> Column:
        cells = self.cells
        days, strays = read or self._dates()
        if strays.any():
            raise cells.fault(strays, f"is not a date; {_FIX}")
        if self.date_order == EITHER:
            names = [{"d": "day", "m": "month", "y": "year"}[order[0]] for order in self.rivals]
            raise cells.fault(
                (days != [*self.rivals.values()][1]) & ~np.isnan(days),
                f"may have the {' or the '.join(names)} first; say which with "
                + " or ".join(f"--dates {order}" for order in self.rivals),
            )
        form = replace(date_form(cells), past=self.past)
        return Column(cells.name, "date", days, notation=self.date_order, form=form)

    def _category(self, declared: Declared) -> Column:
        cells = self.cells
        order = declared.order or (() if declared.tree else cells.order)
        column = Column(cells.name, "category", np.empty(0), order, ordered=bool(order))
        is_crowded = len(cells.words) > MAX_SPELLINGS and not self.plan.left_out
        if not is_crowded:
            column = categorize(column, cells.words, leaves(declared.tree or {}))
        if is_crowded or (len(column.categories) > MAX_CATEGORIES and not self.plan.left_out):
            raise InputError(
                f"column {cells.name!r} has more than {MAX_CATEGORIES:,} categories, which is "
                "the limit; leave it out with --ignore"
            )
        if order and len(column.categories) > len(order):
            raise cells.fault(column.values >= len(order), "is not in the order that is declared")
        return with_tree(column, declared.tree) if declared.tree else column

    def _unused(self, kind: Kind, reason: str | None = None) -> Column:
        return Column(self.cells.name, kind, -self.cells.missing.astype(np.int32), left_out=reason)
