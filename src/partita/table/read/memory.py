"""Arrays, .npy files, data frames, dicts of columns and lists of rows."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from partita import frames
from partita.errors import InputError
from partita.table import limits
from partita.table.read.files import File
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


def read_npy(file: File) -> Reader:
    content, is_large = file.mapped(), file.size > limits.LARGE_BYTES
    head, form = io.BytesIO(content[: 1 << 16]), np.lib.format
    try:
        is_first = form.read_magic(head) == (1, 0)
        read = form.read_array_header_1_0 if is_first else form.read_array_header_2_0
        shape, by_columns, dtype = read(head)
        if dtype.hasobject:
            raise ValueError("it holds Python objects, which are never loaded")
        array = np.ndarray(shape, dtype, content, head.tell(), order="F" if by_columns else "C")
    except (ValueError, TypeError, EOFError, SyntaxError) as error:
        raise InputError(f"cannot read the .npy file: {error}") from None
    reader = from_memory(array if is_large else np.array(array))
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

        from partita.table.infer.typed import workable

        table = data if isinstance(data, pa.Table) else pa.table(data)
        return Reader(table.column_names, workable(table))
    if isinstance(data, list | tuple) and data and all(isinstance(r, Mapping) for r in data):
        return from_memory(record_columns(data))
    return _from_array(data)


def record_columns(records: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    names = {name: None for record in records for name in record}
    limits.check_width(len(names))
    return {name: [record.get(name) for record in records] for name in names}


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

    from partita.table.infer.typed import workable

    header = names if isinstance(names, int) else [str(name) for name in names]
    reader = Reader(header)
    for name, column in zip(reader.header, columns, strict=True):
        if isinstance(column, str | Mapping) or not hasattr(column, "__len__"):
            raise InputError(f"column {name!r} is not a list of cells")
        if not (_is_matrix(column) or getattr(column, "ndim", 1) == 1) or len(column) != len(
            columns[0]
        ):
            raise InputError(f"column {name!r} is not as long as column {reader.header[0]!r}")
    table = pa.Table.from_arrays([_to_arrow(c) for c in columns], names=reader.header)
    reader._block = workable(table)
    return reader


def _is_matrix(column: Any) -> bool:
    """Whether it is a vector for each row."""
    is_numbers = isinstance(column, np.ndarray) and column.dtype.kind in "iuf"
    return is_numbers and column.ndim == 2 and column.size > 0


def _to_arrow(column: Any) -> Any:
    import pyarrow as pa

    from partita.table import arrow, lists
    from partita.table.infer.typed import cell_text, from_values

    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if _is_matrix(column):
        return lists.from_matrix(column)
    if hasattr(column, "to_arrow"):  # a polars series
        return column.to_arrow()
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return arrow.from_numpy(np.asarray(column))
    levels: Any = getattr(dtype, "categories", None)
    if getattr(levels, "inferred_type", "") in ("interval", "period", "mixed", "mixed-integer"):
        codes = np.asarray(getattr(column, "cat", column).codes, np.int32)
        names = arrow.texts(list(map(cell_text, levels)))
        return pa.DictionaryArray.from_arrays(codes, names, codes < 0, column.dtype.ordered)
    if isinstance(dtype, np.dtype) and dtype.kind in "mM" and dtype.str[-2] != "s":
        column = np.asarray(column).astype(f"{dtype.kind}8[s]")  # Arrow has no coarser unit
    if dtype is not None and dtype != np.dtype(object) and not str(dtype).startswith("interval"):
        with suppress(pa.ArrowException):
            return pa.array(column, from_pandas=True)
    return from_values(
        list(column.where(column.notna(), None) if hasattr(column, "iloc") else column)
    )
