"""Arrays, .npy files, data frames, dicts of columns and lists of rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from partita import frames
from partita.errors import InputError
from partita.table import limits
from partita.table.read.reader import Reader

_SHAPES = "a path, a data frame, a 2-D array, a dict of columns or a list of rows"


class MatrixReader(Reader):
    """Numbers, which are handed on as views."""

    def __init__(self, matrix: np.ndarray) -> None:
        super().__init__(matrix.shape[1], matrix)

    def blocks(self) -> Iterator[np.ndarray]:
        step = limits.BLOCK_BYTES // (max(4, self._block.itemsize) * len(self.header)) + 1
        for start in range(0, len(self._block), step):
            yield self._block[start : start + step]


def read_npy(path: str) -> Reader:
    is_large = os.path.getsize(path) > limits.LARGE_BYTES
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"cannot read the .npy file: {error}") from None
    reader = from_memory(np.asarray(array) if is_large else np.array(array))
    reader.is_large = is_large and isinstance(reader, MatrixReader)
    return reader


def from_memory(data: Any) -> Reader:
    if hasattr(data, "tocsr"):
        raise InputError("sparse matrices are not supported; make it dense with .toarray()")
    if hasattr(data, "to_frame"):  # a series
        data = data.to_frame()
    if hasattr(data, "iloc") or isinstance(data, Mapping):
        return _from_columns(frames.column_names(data) or [], frames.columns_of(data))
    if hasattr(data, "__arrow_c_stream__"):
        import pyarrow as pa

        table = data if isinstance(data, pa.Table) else pa.table(data)
        # Arrow cannot yet decode a dictionary of string views, which polars hands over.
        plain = pa.schema(
            field.with_type(pa.dictionary(pa.int32(), pa.string(), field.type.ordered))
            if pa.types.is_dictionary(field.type) and field.type.value_type == pa.string_view()
            else field
            for field in table.schema
        )
        return Reader(table.column_names, table.cast(plain))
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        return from_records(data)
    return _from_array(data)


def from_records(records: Sequence[Mapping[Any, Any]]) -> Reader:
    names = list({name: None for record in records for name in record})
    limits.check_width(len(names))
    return _from_columns(names, [[record.get(name) for record in records] for name in names])


def _from_array(data: Any) -> Reader:
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("the rows are not all of one length") from None
    if array.dtype.names:
        return _from_columns(array.dtype.names, [array[name] for name in array.dtype.names])
    if array.ndim not in (1, 2):
        got = f"an array of shape {array.shape}" if array.ndim else type(data).__name__
        raise InputError(f"expected {_SHAPES}; got {got}")
    if array.dtype.kind == "c":
        raise InputError("complex numbers are not supported")
    if isinstance(data, list | tuple) and array.dtype.kind == "U":
        array = np.array(data, object)  # or NaN would become a text
    if hasattr(data, "mask") and hasattr(data, "filled"):
        array = np.where(data.mask, np.nan if array.dtype.kind in "biuf" else None, array)  # type: ignore[arg-type]
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "biuf":
        return MatrixReader(array)
    return _from_columns(array.shape[1], list(array.T))


def _from_columns(names: Sequence[Any] | int, columns: list[Any]) -> Reader:
    import pyarrow as pa

    header = names if isinstance(names, int) else [str(name) for name in names]
    reader = Reader(header)
    for name, column in zip(reader.header, columns, strict=True):
        if isinstance(column, str | Mapping) or not hasattr(column, "__len__"):
            raise InputError(f"column {name!r} is not a list of cells")
        if getattr(column, "ndim", 1) != 1 or len(column) != len(columns[0]):
            raise InputError(f"column {name!r} is not as long as column {reader.header[0]!r}")
    reader._block = pa.Table.from_arrays([_to_arrow(c) for c in columns], names=reader.header)
    return reader


def _to_arrow(column: Any) -> Any:
    import pyarrow as pa

    from partita.table import arrow
    from partita.table.infer.cells import cell_text

    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return arrow.from_numpy(np.asarray(column))
    if dtype is not None and dtype != np.dtype(object):
        try:
            return pa.array(column, from_pandas=True)
        except pa.ArrowException:
            pass  # such as categories that mix texts and numbers
    values = list(column.where(column.notna(), None) if hasattr(column, "iloc") else column)
    types = set(map(type, values))
    if types == {int} and min(values) >= -(2**63) and max(values) < 2**63:
        return arrow.from_numpy(np.array(values, np.int64))
    if types <= {float, type(None)}:
        return arrow.from_numpy(np.array(values, np.float64))
    return arrow.texts(values if types <= {str, type(None)} else list(map(cell_text, values)))
