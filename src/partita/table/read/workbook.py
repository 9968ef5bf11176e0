"""One sheet of a workbook, read as the CSV file that would be saved from it."""

import datetime

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from partita.errors import InputError, unknown
from partita.table.infer.cells import cell_text
from partita.table.limits import check_width
from partita.table.options import ReadOptions
from partita.table.read import grid
from partita.table.read.reader import Reader

_HEAD_ROWS = 200


class _SheetReader(Reader):
    row_numbers: list[int]

    def where(self, row: int) -> str:
        return f"row {self.row_numbers[row]} of the sheet"


def read_workbook(path: str, title: str, options: ReadOptions) -> Reader:
    try:
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = _pick(book, options.sheet)
        check_width(sheet.width)
        rows = [[_text(value) for value in row] for row in sheet.to_python()]
    except CalamineError as error:
        raise InputError(f"{title} is not a workbook that can be read: {error}") from None
    numbered = [(i, row) for i, row in enumerate(rows) if any(map(str.strip, row))]
    if not numbered:
        raise InputError(f"sheet {sheet.name!r} of {title} is empty")
    rows = [row for _, row in numbered]
    start, has_header = grid.find_table(rows[:_HEAD_ROWS], options)
    first, width = start + has_header, len(rows[0])

    reader = _SheetReader(rows[start] if has_header else width)
    reader.row_numbers = [i + 1 + (sheet.start or (0, 0))[0] for i, _ in numbered[first:]]
    reader.may_lead_with_key = not has_header
    if options.sheet is None and len(book.sheet_names) > 1:
        reader.notes["sheet"] = (
            f"Read sheet {sheet.name!r}, of {len(book.sheet_names)}; choose another with --sheet."
        )
    reader.notes |= grid.opening_notes(rows[:start], has_header)
    reader.notes |= grid.blank_note(numbered[-1][0] - numbered[start][0] + start + 1 - len(rows))
    reader._block = grid.without_footer(grid.to_block(rows[first:], width), reader.notes)
    return reader


def _pick(book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    names = book.sheet_names
    if wanted is None:
        sheets = []
        for name in names:  # pass over a cover sheet
            sheets.append(sheet := _pick(book, name))
            if sheet.height > (2 if sheet.width > 1 else 10):
                return sheet
        return max(sheets, key=lambda sheet: sheet.height)
    if wanted in names:
        return book.get_sheet_by_name(str(wanted), load_merged_cells=False)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return _pick(book, names[int(wanted) - 1])
    raise unknown("sheet", wanted, names)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    return cell_text(value) or ""
