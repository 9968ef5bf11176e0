"""Files and frames become typed columns, and those a numeric matrix."""

from partita.table.columns import Column, Table

__all__ = ["Column", "Table"]
