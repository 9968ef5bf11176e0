"""A table as typed columns: what every reader produces and every method on tables takes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np

from partita.errors import InputError, unknown

Kind = Literal["number", "category", "date", "vector", "identifier", "text", "constant"]
#: Cells as they came: a 2-D NumPy array of numbers, or a pyarrow Table.
Block = Any
Part = TypeVar("Part", bound=Sized)
#: The kinds that rules and profiles can speak of, and those that can be clustered on.
SCALAR_KINDS = ("number", "category", "date")
USED_KINDS = (*SCALAR_KINDS, "vector")
#: Why a column takes no part in the fit of a table that has a vector.
DESCRIBES = "describes the clusters of the vector"
CLOCK_UNITS = ("time", "duration")
DEFAULT_NA = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")


@dataclass(frozen=True)
class Form:
    """How the input writes a column, which new rows are compared with and SQL must follow."""

    #: Of a number: "%", a currency's sign, or "time" (of day) or "duration", both in seconds.
    unit: str | None = None
    #: "plain" for typed cells, bare numbers and ISO 8601; "text" for 1,234 or 31/01/2024;
    #: "serial" for dates as numbers.
    style: Literal["plain", "text", "serial"] = "plain"
    #: Of dates: whether they name a zone, and whether a T stands before the time.
    zoned: bool = False
    with_t: bool = False
    #: Whether years of two digits all lie in the past, as birthdays do.
    past: bool = False
    #: The name as the input has it, if that differs; "" if no database could have it.
    header: str | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """One column, understood.

    ``values`` has one entry a row. Numbers are floats, NaN where missing. Dates are float64 days
    since 1970-01-01, NaN where missing. Categories are int32 indices into ``categories``, -1
    where missing. Vectors are the rows of a matrix of floats or bytes, all NaN where missing. The
    other kinds, and vectors that were not read, hold only 0, or -1 where missing.
    """

    name: str
    kind: Kind
    values: np.ndarray
    #: In the declared order if ``ordered``, else sorted, so that row order does not matter.
    categories: tuple[str, ...] = ()
    ordered: bool = False
    #: For a structured category, each inner node's children, which are nodes or categories.
    tree: Mapping[str, tuple[str, ...]] | None = None
    weight: float = 1.0
    #: Free-form values from the schema, for plugins.
    meta: Mapping[str, Any] = field(default_factory=dict)
    #: Why the column is left out of the fit; None if it takes part.
    left_out: str | None = None
    #: How the input spells a category, where that is not just its name (other case, spaces).
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: What settled the reading of the text: the decimal mark, or an order such as "dmy".
    notation: str | None = None
    #: Numbers that stand for a missing cell in this column, as 99 may on a scale of 1 to 5.
    markers: tuple[float, ...] = ()
    #: Answers off an ordered scale, such as "Don't know", which count as missing cells.
    no_answers: tuple[str, ...] = ()
    #: None in a model of format version 1.
    form: Form | None = Form()
    #: False in a model that needs no list of the categories, and so keeps none.
    listed: bool = True

    @property
    def unit(self) -> str | None:
        """What the magnitudes are, if not bare numbers: "date", "time" or "duration"."""
        unit = "date" if self.kind == "date" else self.form and self.form.unit
        return unit if unit in ("date", *CLOCK_UNITS) else None

    @property
    def is_tick_box(self) -> bool:
        """Whether it has one value, so that a blank is an answer too."""
        return self.listed and len(self.categories) == 1

    @property
    def used(self) -> bool:
        return self.kind in USED_KINDS and self.left_out is None

    @property
    def width(self) -> int:
        """The numbers in a cell."""
        return self.values.shape[1] if self.values.ndim == 2 else 1

    @property
    def missing(self) -> np.ndarray:
        """True for each missing cell."""
        if self.values.ndim == 2:
            return np.isnan(self.values[:, 0])
        return np.isnan(self.values) if self.values.dtype.kind == "f" else self.values < 0

    @property
    def magnitudes(self) -> np.ndarray:
        """The values that rules test: numbers as they are, dates in whole milliseconds."""
        return np.rint(self.values * 86_400_000) if self.kind == "date" else self.values

    def holding(self, values: np.ndarray) -> "Column":
        """The same column with other cells. ``replace`` takes five times as long."""
        other = object.__new__(Column)
        vars(other).update(vars(self), values=values)
        return other

    def marked(self, markers: tuple[float, ...]) -> "Column":
        """A column of numbers with these markers, and a missing cell wherever it held one."""
        return replace(self, values=without_markers(self.values, markers), markers=markers)

    def spelled(self, category: str) -> tuple[str, ...]:
        """Every text in the input that stands for this category."""
        return self.spellings.get(category, (category,))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, in the input's order."""

    columns: tuple[Column, ...]
    n_rows: int
    #: What the reader did that the user should know, one sentence each.
    notes: tuple[str, ...] = ()
    #: The texts, besides a blank, that were read as a missing cell.
    na: tuple[str, ...] = DEFAULT_NA
    #: Whether the rows stand for a larger table, which may combine their values in other ways.
    is_sample: bool = False
    #: The matrix of floats whose columns these are, in order, if they came as one.
    array: np.ndarray | None = None
    #: Whether they came with semicolons between them, where 1.234 may well be a thousand.
    semicolons: bool | None = None

    def __len__(self) -> int:
        return self.n_rows

    @cached_property
    def used(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.used)

    @cached_property
    def vectors(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.kind == "vector" and column.used)

    @cached_property
    def describing(self) -> tuple[Column, ...]:
        """The columns that clusters are put into words by."""
        return tuple(
            column
            for column in self.columns
            if column.kind in SCALAR_KINDS and column.left_out in (None, DESCRIBES)
        )

    @property
    def width(self) -> int:
        """The numbers in a row's used cells."""
        return sum(column.width for column in self.used)

    def without_vectors(self, reason: str) -> Self:
        """With the vectors left out, and the columns that describe them used in their place."""
        if not (vectors := self.vectors):
            return self
        return self.with_columns(
            replace(c, left_out=reason if c in vectors else None)
            if c in vectors or c.left_out == DESCRIBES
            else c
            for c in self.columns
        )

    def usable(self) -> tuple[Column, ...]:
        """The used columns, or an error that says why there are none."""
        if used := self.used:
            return used
        reasons = [f"{c.name!r} ({c.left_out or c.kind})" for c in self.columns[:5]]
        raise InputError(
            f"no column is left to cluster on: {', '.join(reasons)}"
            f"{', ...' * (len(self.columns) > 5)}; --schema can set a column's kind"
        )

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            raise unknown("column", name, self._by_name)
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def as_array(self, columns: Sequence[Column]) -> np.ndarray | None:
        """A read-only view of some columns, if they lie side by side in ``array``."""
        if self.array is None or not columns:
            return None
        span = slice(first := self.columns.index(columns[0]), first + len(columns))
        if self.columns[span] != tuple(columns):
            return None
        view = self.array[:, span]
        view.flags.writeable = False
        return view

    def blank_rows(self, known: Sequence[Column]) -> np.ndarray | None:
        """True for each row whose cells in these columns are all missing or unseen, if any is."""
        if any(column.is_tick_box for column in known):
            return None
        rows = None
        for column in known:
            values = self.column(column.name).values[slice(None) if rows is None else rows]
            absent = column.holding(values).missing
            if column.kind == "category" and column.listed:
                absent |= values >= len(column.categories)
            if not len(rows := np.flatnonzero(absent) if rows is None else rows[absent]):
                return None
        return None if rows is None else np.isin(np.arange(len(self)), rows)

    def count_missing(self) -> dict[str, int]:
        if self.array is not None and all_finite(self.array):
            return {column.name: 0 for column in self.columns}
        return {column.name: int(np.count_nonzero(column.missing)) for column in self.columns}

    def take(self, rows: np.ndarray) -> Self:
        """The rows with these indices. Kinds and categories stay as they are."""
        array = None if self.array is None else self.array[rows]
        taken = (c.values[rows] for c in self.columns) if array is None else array.T
        columns = tuple(c.holding(v) for c, v in zip(self.columns, taken, strict=True))
        return replace(self, columns=columns, n_rows=len(rows), array=array)

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """The same rows, understood otherwise."""
        columns = tuple(columns)
        same = [id(c.values) for c in columns] == [id(c.values) for c in self.columns]
        return replace(self, columns=columns, array=self.array if same else None)


def placed(blocks: Iterable[Part]) -> Iterator[tuple[slice, Part]]:
    """Each of a table's consecutive blocks, after the rows that it holds."""
    end = 0
    for block in blocks:
        yield slice(end, end := end + len(block)), block


def free_name(name: str, taken: set[str]) -> str:
    """The first of name, name_2, name_3 and so on that is not taken."""
    free, count = name, 1
    while free in taken:
        count += 1
        free = f"{name}_{count}"
    return free


def as_floats(numbers: np.ndarray) -> np.ndarray:
    """As float32 where that holds every value of the type, else float64; no copy if it is one."""
    small = numbers.itemsize <= (4 if numbers.dtype.kind == "f" else 2)
    return numbers.astype(np.float32 if small else np.float64, copy=False)


def numeric_markers(na: Iterable[str | float]) -> list[float]:
    return [float(mark) for mark in na if re.fullmatch(r"[-+]?(\d+\.?\d*|inf)", str(mark))]


def without_markers(numbers: np.ndarray, na: Iterable[str | float]) -> np.ndarray:
    """NaN in the place of each number that marks a missing cell, such as -999."""
    marks = np.array(numeric_markers(na), numbers.dtype)
    return np.where(np.isin(numbers, marks), np.nan, numbers) if len(marks) else numbers


def extremes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value; NaN if it has a missing cell."""
    n_rows, width = matrix.shape
    # NumPy is slow down short rows, so lay many side by side, in pieces that stay in the cache.
    side_by_side = 1024 // width + 1
    step = side_by_side * 128
    lows, highs = [], []
    for start in range(0, n_rows, step):
        piece = matrix[start : start + step]
        if len(piece) == step:
            piece = piece.reshape(-1, side_by_side * width)
        lows.append(piece.min(axis=0).reshape(-1, width))
        highs.append(piece.max(axis=0).reshape(-1, width))
    return np.concatenate(lows).min(axis=0), np.concatenate(highs).max(axis=0)


def all_finite(values: np.ndarray) -> bool:
    """Whether there is no NaN and no infinity, found without a temporary of the same size."""
    if values.dtype.kind != "f":
        return True
    step = (1 << 17) * len(values) // max(values.size, 1) + 1
    if values.flags.f_contiguous:
        values, step = values.ravel("F"), 1 << 17
    return all(np.isfinite(values[i : i + step]).all() for i in range(0, len(values), step))


def format_number(value: float | np.number) -> str:
    """The shortest text that reads back as this number."""
    return str(value + 0).removesuffix(".0")  # adding zero turns -0.0 into 0.0


def format_magnitude(value: float, unit: str | None) -> str:
    if unit == "date":
        moment = str(np.datetime64(round(value), "ms"))
        return moment.removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    if unit is None or not abs(value) < 1e15:
        return format_number(value) + " s" * (unit is not None)
    whole, seconds = divmod(Decimal(str(abs(value))), 60)
    (hours, minutes), rest = divmod(int(whole), 60), f"{seconds.normalize():f}"
    if unit == "time" and value >= 0:
        return f"{hours:02}:{minutes:02}" + f":{'0' * (seconds < 10)}{rest}" * bool(seconds)
    counts = zip((*divmod(hours, 24), minutes, rest), ("d", "h", "min", "s"), strict=True)
    words = " ".join(f"{count} {name}" for count, name in counts if count not in (0, "0"))
    return ("-" if value < 0 else "") + (words or "0 s")


def format_value(column: Column, value: float) -> str:
    """A value of a number or date column as text, exactly. Round it first for fewer digits."""
    if np.isnan(value):
        return "missing"
    value = float(value) * 86_400_000 if column.kind == "date" else value
    return format_magnitude(value, column.unit)
