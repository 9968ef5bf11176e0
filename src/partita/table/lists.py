"""Arrow columns of lists of numbers, handled by way of their buffers and never cell by cell."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.kernels import COMPACT
from partita.table import arrow
from partita.table.columns import all_finite

_NUMBERS = (int, float, np.integer, np.floating, type(None))


def holds_numbers(kind: Any) -> bool:
    """Whether the type is a list of numbers."""
    kind = getattr(kind, "storage_type", kind)  # as a tensor has
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(kind) for test in tests) and (
        pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type)
    )


def _chunks(array: arrow.Array) -> list[arrow.Array]:
    return [getattr(chunk, "storage", chunk) for chunk in arrow.chunks(array) if len(chunk)]


def lengths(array: arrow.Array) -> np.ndarray:
    """Of each list; -1 for a null."""
    return np.concatenate([arrow.to_numpy(pc.list_value_length(c), -1) for c in _chunks(array)])


def mean_length(array: arrow.Array) -> int:
    """Rounded down; 0 for a column of any other type."""
    return int(lengths(array).clip(0).mean()) if len(array) and holds_numbers(array.type) else 0


def _flat(chunk: arrow.Array) -> np.ndarray:
    """The numbers of all the lists, with NaN for a null. Without nulls, a read-only view."""
    flat = chunk.flatten()
    dtype = arrow.to_numpy(flat[:0]).dtype
    if flat.null_count:
        return arrow.to_numpy(flat if dtype.kind == "f" else flat.cast("float64", False), np.nan)
    view = np.frombuffer(flat.buffers()[1] or b"", dtype, len(flat), flat.offset * dtype.itemsize)
    view.flags.writeable = False
    return view


def as_vectors(array: arrow.Array, width: int) -> np.ndarray:
    """Lists that all have this length as the rows of a matrix; where it can be, a view.

    Floats and bytes keep their type. A null, or a list with a gap in it, is a row of NaN.
    """
    chunks = _chunks(array)
    parts = [_flat(chunk).reshape(-1, width) for chunk in chunks]
    dtype = np.result_type(*{part.dtype for part in parts})
    has_gaps = array.null_count or not all(map(all_finite, parts))
    if has_gaps or dtype not in COMPACT:
        dtype = np.result_type(dtype, np.float16)  # the least float that holds every value
    if len(parts) == 1 and parts[0].dtype == dtype and not has_gaps:
        return parts[0]
    matrix, end = np.empty((len(array), width), dtype), 0
    for chunk, part in zip(chunks, parts, strict=True):
        own = matrix[end : (end := end + len(chunk))]
        if has_gaps:
            own[valid := arrow.to_numpy(chunk.is_valid())] = part
            own[~valid | np.isnan(own).any(axis=1)] = np.nan
        else:
            own[:] = part
    return matrix


def from_matrix(matrix: np.ndarray, kind: Any = None) -> arrow.Array:
    """Its rows as lists of this type, or else of a fixed size. They share its memory."""
    flat, (n_rows, width) = _numbers(matrix.reshape(-1)), matrix.shape
    if kind is None or pa.types.is_fixed_size_list(kind):
        kind = kind or pa.list_(flat.type, width)
        return pa.Array.from_buffers(kind, n_rows, [None], children=[flat])
    return joined(flat, np.full(n_rows, width), kind)


def _numbers(flat: np.ndarray) -> arrow.Array:
    flat = np.ascontiguousarray(flat, flat.dtype.newbyteorder("="))
    kind = pa.from_numpy_dtype(flat.dtype)
    return pa.Array.from_buffers(kind, len(flat), [None, pa.py_buffer(flat)])


def packed(cell: Any) -> np.ndarray | None:
    """A list of numbers as an array, with NaN for None. None for any other value."""
    if isinstance(cell, list | tuple):
        kinds = set(map(type, cell))
        if bool in kinds or not all(issubclass(kind, _NUMBERS) for kind in kinds):
            return None
        try:
            cell = np.array(cell, float if type(None) in kinds else None)
        except OverflowError:
            return None
    is_list = isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind in "iuf"
    return cell if is_list else None


def from_cells(cells: Sequence[Any]) -> arrow.Array | None:
    """Python values as a column of lists, if each is a list of numbers, None or NaN."""
    rows, sizes = [], np.full(len(cells), -1)
    for at, cell in enumerate(cells):
        if cell is None or (isinstance(cell, float) and cell != cell):
            continue
        if (row := packed(cell)) is None:
            return None
        sizes[at] = len(row)
        rows += [row] * bool(len(row))
    return joined(_numbers(np.concatenate(rows)), sizes) if rows else None


def joined(flat: arrow.Array, sizes: np.ndarray, kind: Any = None) -> arrow.Array:
    """The values as lists of these lengths, of which -1 is a null."""
    kind = kind or (pa.list_ if len(flat) < 2**31 else pa.large_list)(flat.type)
    offsets = np.zeros(len(sizes) + 1, np.int32 if pa.types.is_list(kind) else np.int64)
    np.cumsum(sizes.clip(0), out=offsets[1:])
    valid = arrow.from_numpy(sizes >= 0).buffers()[1] if sizes.min() < 0 else None
    buffers = [valid, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(kind, len(sizes), buffers, children=[flat])


def as_json(array: arrow.Array) -> arrow.Array:
    """Each list as text, such as [1, 2.5]."""
    texts = []
    for chunk in _chunks(array):
        flat = chunk.flatten()
        if pa.types.is_floating(flat.type):
            values = _flat(chunk)
            flat = arrow.from_numpy(values.astype(np.result_type(values, np.float32), copy=False))
        words = joined(pc.coalesce(flat.cast(pa.string()), arrow.scalar("null")), lengths(chunk))
        inner = pc.binary_join(words, arrow.scalar(", "))
        opening, closing, nothing = map(arrow.scalar, ("[", "]", ""))
        texts.append(pc.binary_join_element_wise(opening, inner, closing, nothing))
    return pa.concat_arrays(texts)


def gathered(batches: Iterable[pa.RecordBatch], schema: pa.Schema, n_rows: int) -> pa.Table:
    """The batches as a table in which each column of full, even lists is one buffer.

    Vectors are then views of it, and no batch is held once it has been copied.
    """
    chunks: list[list[arrow.Array]] = [[] for _ in schema]
    matrices, end = dict[int, np.ndarray](), 0
    for batch in filter(len, batches):
        start, end = end, end + len(batch)
        for at, chunk in enumerate(batch.columns):
            if (at in matrices or not start) and (part := _full(chunk)) is not None:
                if not start:
                    matrices[at] = np.empty((n_rows, part.shape[1]), part.dtype)
                if part.shape[1] == matrices[at].shape[1]:
                    matrices[at][start:end] = part
                    chunks[at] = [from_matrix(matrices[at][:end], chunk.type)]
                    continue
            matrices.pop(at, None)
            chunks[at].append(chunk)
    return pa.Table.from_arrays(list(map(pa.chunked_array, chunks, schema.types)), schema=schema)


def _full(chunk: arrow.Array) -> np.ndarray | None:
    if not holds_numbers(chunk.type) or hasattr(chunk, "storage") or chunk.flatten().null_count:
        return None
    sizes = lengths(chunk)
    return _flat(chunk).reshape(len(chunk), -1) if 0 < sizes.min() == sizes.max() else None
