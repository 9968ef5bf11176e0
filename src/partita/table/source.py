"""A table where it lies, to be read whole, sampled or streamed."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from partita.errors import InputError, unknown, warn
from partita.events import progress
from partita.table.categories import lookalikes
from partita.table.columns import (
    DEFAULT_NA,
    Column,
    Table,
    all_finite,
    as_floats,
    format_number,
    placed,
    without_markers,
)
from partita.table.infer.plans import ColumnPlan, plan_by_layout, plan_by_options
from partita.table.infer.retype import retype
from partita.table.layout import Layout
from partita.table.options import ReadOptions
from partita.table.read import open_reader
from partita.table.read.reader import Block, Reader
from partita.table.read.spool import Spool
from partita.table.schema import Schema
from partita.table.write.added import Added
from partita.table.write.paths import check_outputs

SAMPLE_ROWS = 200_000


class Source:
    """Made by ``open_source``. A small table is parsed once, however often it is asked for."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        #: Those that it will read by. They can be changed until then.
        self.options = options
        self.path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
        self._title = {None: "the table", "-": "standard input"}.get(self.path, self.path)
        with self._reading():
            self._reader = open_reader(data, options)
        if not self._reader.header:
            raise InputError(f"{self._title} has no columns")
        #: Known after ``read`` or ``sample``.
        self.n_rows: int | None = None
        self._missing: Callable[[], dict[str, int]] = dict
        self._spool: tuple[Layout, Spool] | None = None

    @property
    def missing(self) -> dict[str, int]:
        """Each column's missing cells in the whole table; known after ``read`` or ``sample``."""
        return self._missing()

    @property
    def is_large(self) -> bool:
        """Whether it should be sampled and streamed, not read whole."""
        return self._reader.is_large

    @property
    def names(self) -> list[str]:
        return self._reader.names

    @property
    def header(self) -> list[str]:
        """The names as they came."""
        return self._reader.header

    def read(self, layout: Layout | None = None) -> Table:
        """Every row, with its columns understood afresh or as ``layout`` says."""
        plans = self._plans(layout)
        with self._reading():
            progress("reading", 0)
            table = self._typed(self._reader.whole(), plans, layout, self._reader.where)
        self.n_rows, self._missing = len(table), table.count_missing
        return table

    def sample(self, rows: int = SAMPLE_ROWS, seed: int = 0) -> Table:
        """About this many rows, fewer of a wide table, chosen by content and not by place.

        A few more are added so that the sample holds every category, and of each column a
        missing cell and the farthest outlying ones: its layout holds for the whole table.
        """
        from partita.table.read.sampling import draw_sample

        plans, threads = self._plans(None), self.options.n_threads
        with self._reading():
            sample = draw_sample(self._reader, plans, self._na(None), rows, seed, threads)
            plans = [replace(plan, census=sample.censuses[plan.index]) for plan in plans]
            table = self._typed(
                sample.block, plans, None, lambda row: self._reader.where(int(sample.rows[row]))
            )
        self.n_rows = sample.n_rows
        self._missing = {
            p.name: sample.n_rows - sample.censuses[p.index].present for p in plans
        }.copy
        return replace(sample.trimmed(table), is_sample=sample.n_rows > int(sample.drawn.sum()))

    def blocks(self, layout: Layout) -> Iterator[Table]:
        """Every row in order, a block at a time."""
        if self._spool and self._spool[0] is layout and self._spool[1].is_complete:
            return self._spool[1].replay()
        # A fit reads the file again after sampling, so cache the parsed columns.
        if self.is_large and self.n_rows is not None and not self._is_array:
            self._spool = (layout, Spool())
            return self._spool[1].record(self._parsed_blocks(layout))
        return self._parsed_blocks(layout)

    def _parsed_blocks(self, layout: Layout) -> Iterator[Table]:
        plans, rows = self._plans(layout), None
        with self._reading():
            for rows, block in placed(self._reader.blocks()):
                yield self._typed(block, plans, layout, partial(self._where, rows.start))
        if rows is None:
            raise InputError(f"{self._title} has no rows")

    def write_labelled(self, path: str | os.PathLike[str], labels: np.ndarray | Added) -> None:
        """Write the rows as they came, with their labels after them, as CSV or Parquet."""
        from partita.table.write.labelled import write_labelled

        check_outputs([path], [self.path])
        added = labels if isinstance(labels, Added) else Added(np.asarray(labels))
        if n := write_labelled(path, self.header, self.raw_blocks(), added, self.options.n_threads):
            warn(
                f"{n:,} cell{'s' * (n > 1)} in {os.fspath(path)} got a leading apostrophe, "
                "so that no spreadsheet runs the text as a formula"
            )

    def raw_blocks(self) -> Iterator[Block]:
        """The cells as they came."""
        with self._reading():
            yield from self._reader.blocks()

    def texts_at(self, name: str, rows: np.ndarray) -> dict[int, str]:
        """One column's cells in these rows, less the blank ones. Reading stops after the last."""
        from partita.table import arrow
        from partita.table.infer.typed import as_text

        index, found = self.names.index(name), dict[int, str]()
        for held, block in placed(self.raw_blocks() if len(rows) else ()):
            own = rows[(held.start <= rows) & (rows < held.stop)]
            cells = (
                arrow.from_numpy(block[:, index]) if isinstance(block, np.ndarray) else block[index]
            )
            texts = as_text(cells.take(arrow.from_numpy(own - held.start))).to_pylist()
            found |= {row: t.strip() for row, t in zip(own.tolist(), texts, strict=True) if t}
            if held.stop > rows.max():
                break
        return found

    def _where(self, start: int, row: int) -> str:
        return self._reader.where(start + row)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            damaged = type(error).__module__.startswith(("pyarrow", "zipfile"))
            if damaged or isinstance(error, OSError | EOFError | zlib.error):
                problem = getattr(error, "strerror", None) or error
                raise InputError(f"cannot read {self._title}: {problem}") from error
            raise

    def _na(self, layout: Layout | None) -> tuple[str, ...]:
        if self.options.na is not None:
            return self.options.na
        return layout.na if layout else DEFAULT_NA

    def _plans(self, layout: Layout | None) -> list[ColumnPlan]:
        if layout is None:
            return plan_by_options(self.names, self.options, self._reader.index)
        return plan_by_layout(self.names, self.options, layout, by_place=self._is_array)

    @property
    def _is_array(self) -> bool:
        return not self._reader.named and not self._reader.may_lead_with_key

    def _typed(
        self,
        block: Block,
        plans: list[ColumnPlan],
        layout: Layout | None,
        where: Callable[[int], str],
    ) -> Table:
        if not len(block):
            raise InputError(f"{self._title} has no rows")
        na, columns, array = self._na(layout), dict[int, Column](), None
        if isinstance(block, np.ndarray):
            columns = _pass_numbers(array := without_markers(as_floats(block), na), plans, where)
        if array is not None and [
            index for index, column in columns.items() if not column.markers
        ] != list(range(array.shape[1])):
            array = None
        if rest := [plan for plan in plans if plan.index not in columns]:
            from partita.table.infer.interpret import Hints, interpret

            reader = self._reader
            fitted = layout.semicolons if layout else None
            hints = Hints(reader.semicolons, fitted, reader.may_lead_with_key)
            typed = interpret(block, rest, self.options, na, where, hints)
            columns |= {plan.index: column for plan, column in zip(rest, typed, strict=True)}
        ordered = tuple(self._headed(columns[plan.index], plan.index) for plan in plans)
        notes = [*self._reader.notes.values()]
        if layout is None:
            notes += filter(None, (lookalikes(column) for column in ordered if column.used))
            guessed = [c for c, plan in zip(ordered, plans, strict=True) if plan.kind is None]
            notes += _markers_note([column for column in guessed if column.used and column.markers])
        return Table(
            ordered, len(block), tuple(notes), na, array=array, semicolons=self._reader.semicolons
        )

    def _headed(self, column: Column, index: int) -> Column:
        """With the name that a database would know it by, where that is another."""
        header = self._reader.header[index] if self._reader.named else column.name
        if header == column.name or column.form is None:
            return column
        header = header if header.strip() == column.name else ""
        return replace(column, form=replace(column.form, header=header))


class _TypedSource(Source):
    """A table that is already typed, for callers that take any source."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self.options = table, options
        self._reader = Reader([column.name for column in table.columns])
        self.path, self.n_rows, self._missing = None, len(table), table.count_missing

    def read(self, layout: Layout | None = None) -> Table:
        return retype(self._table, self.options, layout)

    def raw_blocks(self) -> Iterator[Block]:
        raise InputError("a Table does not keep its cells as they came; pass the file or frame")


def _markers_note(columns: list[Column]) -> list[str]:
    codes = [format_number(code) for code in sorted({m for c in columns for m in c.markers})]
    if not codes:
        return []
    where = repr(columns[0].name) + f" and {len(columns) - 1:,} more columns" * (len(columns) > 1)
    return [
        f"{' and '.join(codes)} in {where}, far off the scale, read as no answer. "
        f'--na {codes[0]} does so in every column; kind = "number" in --schema keeps the value.'
    ]


def _pass_numbers(
    matrix: np.ndarray, plans: list[ColumnPlan], where: Callable[[int], str]
) -> dict[int, Column]:
    """An array's columns are numbers unless declared otherwise, and stay views of it."""
    finite = all_finite(matrix)
    columns = {}
    for plan in plans:
        if plan.kind not in (None, "number", "linear"):
            continue
        values, declared = matrix[:, plan.index], plan.declared
        if not finite and not plan.left_out and (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            raise InputError(
                f"column {plan.name!r}, {where(row)}: {values[row]} is not a finite number"
            )
        columns[plan.index] = (
            replace(plan.known, values=values)
            if plan.known
            else Column(
                plan.name,
                "number",
                values,
                weight=declared.weight,
                meta=declared.meta,
                left_out=plan.left_out,
            )
        ).marked(plan.known.markers if plan.known else declared.missing)
    return columns


def open_source(data: Any, **options: Any) -> Source:
    """Open a path ("-" for standard input), frame or array. ``ReadOptions`` lists the options."""
    known = ReadOptions.__dataclass_fields__
    for name in options.keys() - known.keys():
        raise unknown("option", name, known)
    return (_TypedSource if isinstance(data, Table) else Source)(data, ReadOptions(**options))


def as_table(
    data: Any, schema: Schema = None, *, layout: Layout | None = None, **options: Any
) -> Table:
    """Typed columns from a Table, path, data frame, 2-D array, dict of columns or list of rows.

    With ``layout``, nothing is guessed: columns are matched by name (an array's by place), known
    categories keep their codes, and unseen ones get the codes after them.
    """
    return open_source(data, schema=schema, **options).read(layout)
