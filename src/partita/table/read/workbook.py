"""One sheet of a workbook. Its cells keep their types."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import python_calamine as calamine

from partita.errors import InputError, unknown
from partita.table.infer.typed import cell_text, from_values
from partita.table.limits import MAX_SHEET_SPAN, check_width
from partita.table.options import ReadOptions
from partita.table.read import grid
from partita.table.read.files import File
from partita.table.read.footer import without_footer
from partita.table.read.reader import Reader
from partita.table.write.sheets import ROWS_SHEET

_HEAD_ROWS = 200
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')


class _SheetReader(Reader):
    row_numbers: list[int]

    def where(self, row: int) -> str:
        return f"row {self.row_numbers[row]} of the sheet"


def read_workbook(file: File, options: ReadOptions) -> Reader:
    try:
        book = _Book(file)
        sheet = book.table() if options.sheet is None else book.named(options.sheet)
        check_width(sheet.width)
        rows = _rows(sheet)
    except calamine.CalamineError as error:
        hint = "; if it is a zip archive, unpack it" * (not file.title.lower().endswith("xlsx"))
        raise InputError(
            f"{file.title} is not a workbook that can be read: {error}{hint}"
        ) from None
    numbered = [(i, row) for i, row in enumerate(rows) if any(map(_is_filled, row))]
    if not numbered:
        raise InputError(f"sheet {sheet.name!r} of {file.title} is empty")
    rows = [row for _, row in numbered]
    head = [[cell_text(value) or "" for value in row] for row in rows[:_HEAD_ROWS]]
    top = grid.find_table(head, options)

    reader = _SheetReader(top.header or len(rows[0]))
    reader.row_numbers = [i + 1 + (sheet.start or (0, 0))[0] for i, _ in numbered[top.first :]]
    reader.may_lead_with_key = not top.header
    if options.sheet is None and len(book.names) > 1:
        reader.notes["sheet"] = (
            f"Read sheet {sheet.name!r}, of {len(book.names)}; choose another with --sheet."
        )
    reader.notes |= top.notes
    body = numbered[max(top.first - 1, 0) :]
    reader.notes |= grid.blank_note(body[-1][0] - body[0][0] + 1 - len(body))
    columns = zip(*rows[top.first :], strict=True) if reader.row_numbers else [()] * len(rows[0])
    block = pa.Table.from_arrays(list(map(from_values, columns)), names=reader.header)
    reader._block = without_footer(block, reader.notes, lambda: iter([block]))
    return reader


def _is_filled(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and not value.strip())


def _rows(sheet: Any) -> list[list[Any]]:
    """With whole numbers as such, errors as their text, and a merged cell on each of its rows."""
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    for row in rows:
        for j, value in enumerate(row):
            if type(value) is float and value.is_integer() and abs(value) < 1e18:
                row[j] = int(value)
            elif type(value) is calamine.CellError:
                row[j] = value.value
    with suppress(calamine.MergedCellsNotSupported, calamine.MergedCellsNotLoaded):
        first_row, first_column = sheet.start or (0, 0)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            i, j = top - first_row, left - first_column
            for row in rows[i + 1 : bottom - first_row + 1] if i >= 0 <= j < sheet.width else ():
                row[j] = rows[i][j]
    return rows


class _Book:
    def __init__(self, file: File) -> None:
        self.file, self.book = file, calamine.CalamineWorkbook.from_filelike(file.open())
        self.names = self.book.sheet_names
        self.parts = _sheet_parts(file)

    def named(self, wanted: str | int) -> Any:
        if wanted not in self.names:
            if not (str(wanted).isdecimal() and 1 <= int(wanted) <= len(self.names)):
                raise unknown("sheet", wanted, self.names)
            wanted = self.names[int(wanted) - 1]
        if wanted in self.parts:
            self._check_span(str(wanted))
        with suppress(calamine.MergedCellsNotSupported):
            return self.book.get_sheet_by_name(str(wanted), load_merged_cells=True)
        return self.book.get_sheet_by_name(str(wanted), load_merged_cells=False)

    def table(self) -> Any:
        """The first visible sheet that is not dwarfed by another, as a cover or a key is."""
        if self.names in (["Summary", ROWS_SHEET], ["Summary", "Profile", ROWS_SHEET]):
            return self.named(ROWS_SHEET)  # as partita writes them
        visible = [
            each.name
            for each in self.book.sheets_metadata
            if each.visible == calamine.SheetVisibleEnum.Visible
            and each.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        sheets = [self.named(name) for name in visible or self.names]
        if not sheets:
            raise InputError(f"{self.file.title} has no sheets")
        longest = max(sheet.height for sheet in sheets)
        tables = [s for s in sheets if s.height > (2 if s.width > 1 else 10) or s.height == longest]
        if len(tables) > 1:  # one of words alone gives way to one with as many rows and numbers
            counted = max((s.height for s in tables if _has_numbers(s)), default=0)
            tables = [s for s in tables if _has_numbers(s) or s.height > max(counted, longest / 3)]
        if 3 * tables[0].height <= max(sheet.height for sheet in tables):
            sizes = ", ".join(f"{sheet.name!r} ({sheet.height:,} rows)" for sheet in tables[:12])
            raise InputError(f"{self.file.title} has tables in {sizes}; choose one with --sheet")
        return tables[0]

    def _check_span(self, name: str) -> None:
        """A sheet is loaded as a full grid, so one stray cell far away could cost gigabytes."""
        with zipfile.ZipFile(self.file.open()) as archive, archive.open(self.parts[name]) as part:
            size, head = archive.getinfo(self.parts[name]).file_size, part.read(1 << 12)
            most = max(MAX_SHEET_SPAN, size)
            declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', head)
            if size > MAX_SHEET_SPAN and declared and _span([declared.groups()])[0] <= most:
                return
            span, corner = _span(_cells_in(head, part))
        if span > most:
            raise InputError(
                f"sheet {name!r} of {self.file.title} reaches to {corner}, far beyond its table; "
                "clear the stray cells there"
            )


def _cells_in(head: bytes, part: Any) -> Iterator[tuple[bytes, bytes]]:
    while head:
        yield from _FILLED_CELL.findall(head)
        head = (more := part.read(1 << 20)) and head[-200:] + more


def _span(cells: Any) -> tuple[int, str]:
    """The number of cells from A1 to the corner that holds all these, and that corner."""
    letters, row = b"A", 1
    for column, digits in cells:
        letters, row = max(letters, column, key=lambda c: (len(c), c)), max(row, int(digits[:12]))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:6]))
    return width * row, f"{letters.decode()}{row}"


def _sheet_parts(file: File) -> dict[str, str]:
    """Where each sheet of an xlsx file lies in its archive; nothing for the other formats."""
    with (
        suppress(zipfile.BadZipFile, KeyError, ElementTree.ParseError),
        zipfile.ZipFile(file.open()) as archive,
    ):
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"].split("xl/")[-1] for link in links}
        return {
            sheet.attrib["name"]: "xl/" + targets[value]
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(
                ".//{*}sheet"
            )
            for key, value in sheet.items()
            if key.endswith("}id") and "xl/" + targets[value] in archive.namelist()
        }
    return {}


def _has_numbers(sheet: Any) -> bool:
    """Whether a column is mostly numbers, other than one that counts the rows."""
    columns = zip(*sheet.to_python(nrows=40), strict=True)
    numbers = ([value for value in column if type(value) in (int, float)] for column in columns)
    least = min(sheet.height, 40) / 2
    return any(len(each) > least and each != list(range(1, len(each) + 1)) for each in numbers)
