"""Values that come with a type: from Python to Arrow, and from Arrow to text."""

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.table import arrow, lists
from partita.table.columns import format_number

_NUMBERS = (int, float, Decimal, np.integer, np.floating)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def from_values(values: Sequence[Any], texts: Iterable[str | None] | None = None) -> arrow.Array:
    """Python values as a column. A number stays one, even among texts.

    ``texts`` are the cells as they were written, where that is known.
    """
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return arrow.texts(values)
    if kinds == {int} and all(abs(value) < 2**63 for value in values if value):
        whole = arrow.from_numpy(np.array([value or 0 for value in values], np.int64))
        gaps = arrow.from_numpy(np.array([value is None for value in values]))
        return pc.if_else(gaps, pa.nulls(len(values), whole.type), whole)
    if kinds == {float} and texts is None:
        return arrow.from_numpy(np.array(values, np.float64))
    if kinds & {list, tuple, np.ndarray} and (listed := lists.from_cells(values)) is not None:
        return listed
    texts = list(texts or map(cell_text, values))
    numeric = {kind for kind in kinds if issubclass(kind, _NUMBERS)} - {bool, np.timedelta64}
    if not numeric:
        return arrow.texts(texts)
    numbers = [t if type(v) in numeric else "nan" for v, t in zip(values, texts, strict=True)]
    return arrow.mixed(texts, np.array([float(text or "nan") for text in numbers]))


def cell_text(value: object) -> str | None:
    """A Python value as the text of a cell."""
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else format_number(value)
    if isinstance(value, dict | list | tuple | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_plain, skipkeys=True)
    return None if value is None else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def as_text(data: arrow.Array) -> arrow.Array:
    """Any Arrow array as strings, spelled as a CSV file would."""
    if (kind := data.type) == pa.string():
        return data
    if pa.types.is_dictionary(kind):
        return as_text(data.cast(kind.value_type))
    if kind == arrow.MIXED:
        return pc.struct_field(data, 0)
    if is_period(kind):
        return arrow.texts([str(p) if p == p else None for p in data.to_pandas()])
    if pa.types.is_duration(kind):
        spans = seconds(data).tolist()
        return arrow.texts([str(timedelta(seconds=s)) if s == s else None for s in spans])
    if pa.types.is_floating(kind):
        data = arrow.from_numpy(arrow.to_numpy(data, np.nan))  # NaN is a missing cell too
    try:
        return data.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, raw bytes
        return arrow.texts([cell_text(value) for value in data.to_pylist()])


def is_period(kind: Any) -> bool:
    return getattr(kind, "extension_name", "") == "pandas.period"


def ticks(data: arrow.Array) -> arrow.Array:
    """The whole numbers in which times, durations and periods are stored."""
    data = data.cast(data.type.storage_type) if is_period(data.type) else data
    return data.cast(pa.int32() if data.type.byte_width == 4 else pa.int64())


def seconds(data: arrow.Array, per: int = 1) -> np.ndarray:
    """Times, timestamps or durations in units of so many seconds, the same from any resolution."""
    unit = per * _PER_SECOND[data.type.unit]
    count = arrow.to_numpy(ticks(data)).astype(np.int64, copy=False)
    whole = count // unit  # several times as quick as divmod
    values = whole + (count - whole * unit) / unit
    if data.null_count:
        values[arrow.to_numpy(data.is_null())] = np.nan
    return values


def workable(table: pa.Table) -> pa.Table:
    """Without the types that Arrow can store but cannot yet filter or decode."""
    columns = list(map(_workable, table.columns))
    return pa.Table.from_arrays(columns, names=table.column_names)


def _workable(column: arrow.Array) -> arrow.Array:
    kind = column.type
    if pa.types.is_dictionary(kind) and not _is_simple(kind.value_type):
        chunks = [
            pa.DictionaryArray.from_arrays(
                chunk.indices.cast(pa.int32()), as_text(chunk.dictionary), ordered=kind.ordered
            )
            for chunk in column.chunks
        ]
        return pa.chunked_array(chunks, pa.dictionary(pa.int32(), pa.string(), kind.ordered))
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return next((column.cast(plain) for view, plain in views.items() if kind == view), column)


def _is_simple(kind: Any) -> bool:
    return pa.types.is_primitive(kind) or kind in (pa.string(), pa.large_string())
