"""Recognising data frames without importing their libraries."""

from collections.abc import Mapping
from typing import Any


def column_names(data: Any) -> list[Any] | None:
    """The names in a pandas, polars or Arrow frame, or in a dict of columns; else None."""
    if isinstance(data, Mapping) and not hasattr(data, "tocsr"):  # SciPy's dok_array is one
        return list(data)
    if hasattr(data, "num_columns"):
        return list(data.schema.names)
    return list(data.columns) if hasattr(data, "columns") and hasattr(data, "dtypes") else None


def columns_of(data: Any) -> list[Any]:
    """The columns of anything that has ``column_names``, in order. Names may repeat."""
    if hasattr(data, "items"):
        return [column for _, column in data.items()]
    return list(data.get_columns() if hasattr(data, "get_columns") else data.columns)


def selected(frame: Any, names: list[str]) -> Any:
    return frame[names] if hasattr(frame, "iloc") else frame.select(names)
