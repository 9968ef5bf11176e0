"""Files and frames become typed columns, and those a numeric matrix."""

from partita.table.atomic import atomic_write
from partita.table.columns import DEFAULT_NA, Column, Table, format_value
from partita.table.encoder import Encoder
from partita.table.layout import Layout
from partita.table.options import ReadOptions
from partita.table.scaling import SCALES, OutlyingCell, outlying_cells
from partita.table.schema import schema_text
from partita.table.source import Source, as_table, open_source

__all__ = [
    "DEFAULT_NA",
    "SCALES",
    "Column",
    "Encoder",
    "Layout",
    "OutlyingCell",
    "ReadOptions",
    "Source",
    "Table",
    "as_table",
    "atomic_write",
    "format_value",
    "open_source",
    "outlying_cells",
    "schema_text",
]
