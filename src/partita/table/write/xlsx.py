"""Workbooks, by XlsxWriter. Text is only ever written as text, so none can run as a formula."""

import io
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from partita.errors import InputError
from partita.table import arrow, lists
from partita.table.columns import Column, Form
from partita.table.infer.cells import Cells
from partita.table.infer.dates import SPREADSHEET_1970
from partita.table.infer.numbers import read_numbers
from partita.table.write.atomic import atomic_write
from partita.table.write.sheets import HEADING, ROWS_SHEET, Cell, Sheet

_LONGEST_TEXT = 32_767
# A spreadsheet keeps 15 digits and no leading zero, so longer or padded codes stay text.
_PLAIN_NUMBER = r"\s*[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?\s*"
_FIRST_DAY = 61  # the serial number of 1900-03-01, before which spreadsheets disagree


def write_workbook(
    path: str | os.PathLike[str],
    sheets: Sequence[Sheet],
    tables: Iterator[pa.Table],
    columns: Sequence[Column | None],
    na: tuple[str, ...],
) -> None:
    """``tables`` fill a last sheet. ``columns`` say how theirs were understood, where known."""
    with atomic_write(path) as file, tempfile.TemporaryDirectory(prefix="partita-") as folder:
        zipped = io.BytesIO()  # a zip file that fails to be written complains again when collected
        book = Workbook(zipped, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            for sheet in sheets:
                _add_sheet(book, sheet)
            _add_rows(book, tables, columns, na)
            book.close()
            file.write(zipped.getbuffer())
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for page in book.worksheets():  # Windows cannot remove a file that is open
                with suppress(OSError):
                    page.row_data_fh.close()


def _add_sheet(book: Workbook, sheet: Sheet) -> None:
    page, formats = book.add_worksheet(sheet.title), {}
    page.freeze_panes(*sheet.frozen)
    page.set_landscape()
    page.fit_to_pages(1, 0)
    for index, width in enumerate(sheet.widths):
        page.set_column(index, index, width)
    for row, cells in enumerate(sheet.rows):
        if (lines := _lines(cells, sheet.widths)) > 1:
            page.set_row(row, min(15 * lines, 400))
        for index, (value, style) in enumerate(cells):
            if (key := tuple(style.items())) not in formats:
                formats[key] = book.add_format({"valign": "top", **style})
            if isinstance(value, str):
                _write_text(page, row, index, value[:_LONGEST_TEXT], formats[key])
            elif value is not None and math.isfinite(value):
                page.write_number(row, index, value, formats[key])
            else:
                page.write_blank(row, index, None, formats[key])


def _lines(cells: Sequence[Cell], widths: Sequence[float]) -> int:
    """About how many the row needs. Not every spreadsheet fits a row to its wrapped text."""
    wrapped = [
        (str(c.value), w) for c, w in zip(cells, widths, strict=False) if "text_wrap" in c.style
    ]
    counts = (sum(int(1.1 * len(line) / w) + 1 for line in text.split("\n")) for text, w in wrapped)
    return max(counts, default=1)


def _add_rows(
    book: Workbook,
    tables: Iterator[pa.Table],
    columns: Sequence[Column | None],
    na: tuple[str, ...],
) -> None:
    page, first, bold = book.add_worksheet(ROWS_SHEET), next(tables), book.add_format(dict(HEADING))
    days, moments = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
    page.freeze_panes(1, 0)
    for index, name in enumerate(first.column_names):
        page.set_column(index, index, min(max(len(name) + 4, 12), 40))
        _write_text(page, 0, index, name, bold)
    row = 0
    for table in chain([first], tables):
        known = chain(columns, [None] * 2)
        parts = [_values(data, own, na) for data, own in zip(table.columns, known, strict=False)]
        styles = [{"day": days, "moment": moments}.get(kind) for _, kind in parts]
        for cells in zip(*(values for values, _ in parts), strict=True):
            row += 1
            for index, value in enumerate(cells):
                if isinstance(value, float):
                    page.write_number(row, index, value, styles[index])
                elif isinstance(value, bool):
                    page.write_boolean(row, index, value)
                elif value:
                    _write_text(page, row, index, value)
    page.autofilter(0, 0, row, first.num_columns - 1)


def _values(data: arrow.Array, column: Column | None, na: tuple[str, ...]) -> tuple[list[Any], str]:
    """Floats for the cells that are numbers or dates, and else their text; and what floats mean."""
    if data.type == pa.bool_():
        return data.to_pylist(), ""
    if lists.holds_numbers(data.type):
        return lists.as_json(data).to_pylist(), ""
    cells, form = Cells("", data, na), (column and column.form) or Form()
    values, meaning = np.full(len(cells), np.nan), ""
    is_date = pa.types.is_temporal(cells.type) or (column and column.kind == "date")
    if (
        is_date
        and not form.zoned
        and not getattr(cells.type, "tz", None)
        and cells.timestamps is not None
    ):
        serials = cells.timestamps + SPREADSHEET_1970
        values = np.where(serials >= _FIRST_DAY, serials, np.nan)
        meaning = "moment" if (values % 1 > 0).any() else "day"
    elif cells.typed:
        values = np.where(np.abs(cells.typed[0]) < 1e15, cells.typed[0], np.nan)
    elif pa.types.is_floating(cells.type):
        values = arrow.to_numpy(cells.text.cast(pa.float64()), np.nan)  # float32 as it prints
    elif column and column.kind == "number" and form.style == "text" and not form.unit:
        values = read_numbers(cells, column.notation)[0]
    elif cells.numbers is not None and (not cells.is_text or _may_be_numbers(cells, column)):
        values = np.where(arrow.matches(cells.text, _PLAIN_NUMBER), cells.numbers, np.nan)
    pairs = zip(np.isfinite(values).tolist(), values.tolist(), cells.text.to_pylist(), strict=True)
    return [number if is_number else text for is_number, number, text in pairs], meaning


def _may_be_numbers(cells: Cells, column: Column | None) -> bool:
    """Codes stay text: 1.10 is not 1.1, and a column is not to be part text and part numbers."""
    if column is None or column.kind in ("number", "constant"):
        return column is not None
    return bool((arrow.matches(cells.text, r"0|-?[1-9]\d{0,9}") | cells.missing).all())


def _write_text(page: Any, row: int, index: int, text: str, style: Any = None) -> None:
    if len(text) > _LONGEST_TEXT:
        raise InputError(
            f"row {row:,}, column {index + 1:,}: a worksheet's cell holds {_LONGEST_TEXT:,} "
            "characters; use .csv or .parquet"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # which the library would take for markup
        page.write_rich_string(row, index, text[:1], text[1:2], text[2:], *filter(None, [style]))
    else:
        page.write_string(row, index, text, style)
