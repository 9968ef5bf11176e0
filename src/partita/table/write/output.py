"""A source's rows written back with what a clustering adds, in the format that the name asks."""

import os
from collections.abc import Callable, Sequence

from partita.errors import InputError
from partita.table.layout import Layout
from partita.table.source import Source
from partita.table.write.added import Added
from partita.table.write.paths import check_outputs, output_format
from partita.table.write.sheets import Sheet

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_382


def check_capacity(path: str | os.PathLike[str], n_rows: int, n_columns: int) -> None:
    if output_format(path) == "xlsx" and (n_rows > _SHEET_ROWS or n_columns > _SHEET_COLUMNS):
        raise InputError(
            f"cannot write {os.fspath(path)}: a worksheet holds {_SHEET_ROWS:,} rows of "
            f"{_SHEET_COLUMNS:,} columns, and there are {n_rows:,} of {n_columns:,}; "
            "use .csv or .parquet"
        )


def write_rows(
    source: Source,
    path: str | os.PathLike[str],
    added: Added,
    layout: Layout,
    sheets: Callable[[], Sequence[Sheet]],
) -> None:
    """A workbook starts with ``sheets``, and ``layout`` says which of its cells are numbers."""
    check_capacity(path, len(added.labels), len(source.header))
    if output_format(path) != "xlsx":
        return source.write_labelled(path, added)
    from partita.table.write.labelled import labelled
    from partita.table.write.xlsx import write_workbook

    check_outputs([path], [source.path])
    known = {column.name: column for column in layout.columns}
    tables = labelled(source.raw_blocks(), source.header, added)
    write_workbook(path, sheets(), tables, [known.get(name) for name in source.names], layout.na)
