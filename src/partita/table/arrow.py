"""Arrow arrays to and from NumPy and Python, by way of their buffers.

pyarrow's own converters (``array``, ``scalar``, ``to_numpy``) import pandas wherever it is
installed, which takes longer than clustering a small table. A Python value passed as an operand
of a compute function does the same, so wrap it in ``scalar``.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.kernels import Texts

Array = Any  # a pyarrow Array or ChunkedArray
#: Cells that each have a type, as in a workbook: the text of each, and the value of a number.
MIXED = pa.struct([("text of the cell", pa.string()), ("number in the cell", pa.float64())])
#: The bytes that white space starts with, in UTF-8.
SPACE_INITIALS = bytes([*range(0x21), 0xC2, 0xE1, 0xE2, 0xE3])
_NULL = pa.nulls(1, pa.string())[0]


def chunks(array: Array) -> list[Array]:
    return array.chunks if isinstance(array, pa.ChunkedArray) else [array]


def texts(values: Sequence[str | None]) -> Array:
    encoded = [value.encode(errors="replace") if value else b"" for value in values]
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    valid = _bits(np.array([value is not None for value in values])) if None in values else None
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())


def mixed(cells: Sequence[str | None], numbers: np.ndarray) -> Array:
    return pa.StructArray.from_arrays([texts(cells), from_numpy(numbers)], fields=list(MIXED))


def scalar(text: str) -> Any:
    return texts([text])[0]


def from_numpy(values: np.ndarray) -> Array:
    """Booleans or numbers; NaN becomes null."""
    if values.dtype == bool:
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, _bits(values)])
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    valid = _bits(~np.isnan(values)) if values.dtype.kind == "f" else None
    buffers = [valid, pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: Array, null: float = 0) -> np.ndarray:
    """A writable copy of booleans or numbers, with ``null`` in the place of each null."""
    is_bool = array.type == pa.bool_()
    dtype = np.dtype(bool) if is_bool else _dtype(array.type)
    values, end = np.empty(len(array), dtype), 0
    for chunk in filter(len, chunks(array)):
        part, (valid, data) = values[end : (end := end + len(chunk))], chunk.buffers()
        if is_bool:
            part[:] = _flags(data, chunk)
        else:
            part[:] = np.frombuffer(data, dtype, len(chunk), chunk.offset * dtype.itemsize)
        if chunk.null_count:
            np.putmask(part, ~_flags(valid, chunk), dtype.type(null))
    return values


@cache
def _dtype(kind: Any) -> np.dtype:
    return np.dtype(f"{'f' if pa.types.is_floating(kind) else str(kind)[0]}{kind.byte_width}")


def _flags(bits: Any, chunk: Array) -> np.ndarray:
    first, skipped = divmod(chunk.offset, 8)
    packed = np.frombuffer(bits, np.uint8, offset=first)
    return np.unpackbits(packed, count=skipped + len(chunk), bitorder="little")[skipped:].view(bool)


def text_buffers(chunk: Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each text of a string array starts (and the last one ends), and their bytes."""
    _, offsets, content = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts - starts[0], np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]]


def in_place(array: Array) -> Texts:
    """Strings as the kernels read them."""
    return Texts(chunks(array))


def holds_any(array: Array, characters: str) -> bool:
    """Whether any text holds one of these ASCII characters; far quicker than a match per cell."""
    return in_place(array).holds_any(characters.encode())


def picked(array: Array, rows: np.ndarray) -> Array:
    """These rows, which rise, as one array. ``take`` would first join all the chunks."""
    if len(rows) < len(array):
        mask = np.zeros(rows[-1] + 1 if len(rows) else 0, bool)
        mask[rows] = True
        array = array[: len(mask)].filter(from_numpy(mask))
    return parts[0] if len(parts := chunks(array)) == 1 else array.combine_chunks()


def encoded(array: Array) -> tuple[Array, np.ndarray]:
    """The distinct values in the order that they first occur, and each cell's index; -1 if null."""
    coded = pc.dictionary_encode(array)
    parts = chunks(coded) or [coded.combine_chunks()]  # each has the whole dictionary
    return parts[-1].dictionary, to_numpy(pa.chunked_array([part.indices for part in parts]), -1)


def matches(array: Array, pattern: str) -> np.ndarray:
    """True for each text that matches the RE2 pattern as a whole."""
    return to_numpy(pc.match_substring_regex(array, f"^(?:{pattern})$"))


def blanked(array: Array, mask: Array) -> Array:
    """The texts, with null where the Arrow mask is true."""
    return pc.if_else(mask, _NULL, array) if pc.any(mask).as_py() else array


def _bits(flags: np.ndarray) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
