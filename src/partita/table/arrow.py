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

Array = Any  # a pyarrow Array or ChunkedArray
#: Cells that each have a type, as in a workbook: the text of each, and the value of a number.
MIXED = pa.struct([("text of the cell", pa.string()), ("number in the cell", pa.float64())])
_PIECE = 1 << 16  # bytes that stay in the cache
_MASKS = np.array([256**length - 1 for length in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C16)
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
    starts = _offsets(chunk)
    return starts - starts[0], _text_bytes(chunk)


def _offsets(chunk: Array) -> np.ndarray:
    return np.frombuffer(chunk.buffers()[1], np.int32, len(chunk) + 1, 4 * chunk.offset)


def _text_bytes(chunk: Array) -> np.ndarray:
    starts = _offsets(chunk)
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)[starts[0] : starts[-1]]


def holds_empty(array: Array) -> bool:
    """Whether any text has no bytes, as a null may have too."""
    offsets = (_offsets(chunk) for chunk in chunks(array) if len(chunk))
    return any(np.count_nonzero(starts[1:] == starts[:-1]) for starts in offsets)


def holds_any(array: Array, characters: str) -> bool:
    """Whether any text holds one of these ASCII characters; far quicker than a match per cell."""
    contents = (_text_bytes(chunk) for chunk in chunks(array) if len(chunk))
    pieces = (c[i : i + _PIECE].tobytes() for c in contents for i in range(0, len(c), _PIECE))
    return any(byte in piece for piece in pieces for byte in characters.encode())


def count(array: Array, character: str) -> np.ndarray:
    """How often each text holds an ASCII character."""
    counts = [np.empty(0, np.intp)]
    for starts, content in map(text_buffers, filter(len, chunks(array))):
        counts.append(np.diff(np.flatnonzero(content == ord(character)).searchsorted(starts)))
    return np.concatenate(counts)


def encoded(array: Array) -> tuple[Array, np.ndarray]:
    """The distinct values in the order that they first occur, and each cell's index; -1 if null."""
    # Hashing millions of distinct texts misses the cache, and is several times slower than a sort.
    may_be_keys = array.type == pa.string() and len(array) > 4 * _PIECE and not array.null_count
    if may_be_keys and _ends_differ(array[:_PIECE]) and _ends_differ(array):
        return pa.concat_arrays(chunks(array)), np.arange(len(array), dtype=np.int32)
    coded = pc.dictionary_encode(array)
    parts = chunks(coded) or [coded.combine_chunks()]  # each has the whole dictionary
    return parts[-1].dictionary, to_numpy(pa.chunked_array([part.indices for part in parts]), -1)


def _ends_differ(array: Array) -> bool:
    """True only if no two texts are equal, which their first and last eight bytes may show."""
    keys = []
    for starts, content in map(text_buffers, filter(len, chunks(array))):
        padded = np.concatenate([content, np.zeros(8, np.uint8)])
        words = np.ndarray(len(content) + 1, "<u8", padded, strides=(1,))
        lengths = np.minimum(np.diff(starts), 8)
        first, last = (words[at] & _MASKS[lengths] for at in (starts[:-1], starts[1:] - lengths))
        keys.append(first * _MIXER + last)
    (ordered := np.concatenate(keys)).sort()
    return not (ordered[1:] == ordered[:-1]).any()


def matches(array: Array, pattern: str) -> np.ndarray:
    """True for each text that matches the RE2 pattern as a whole."""
    return to_numpy(pc.match_substring_regex(array, f"^(?:{pattern})$"))


def blanked(array: Array, mask: Array) -> Array:
    """The texts, with null where the Arrow mask is true."""
    return pc.if_else(mask, _NULL, array) if pc.any(mask).as_py() else array


def replaced(array: Array, old: str, new: str) -> Array:
    """The texts with one ASCII character for another, far quicker than cell by cell."""
    parts = []
    for chunk in filter(len, chunks(array)):
        starts, content = text_buffers(chunk)
        content = content + (content == ord(old)) * np.uint8((ord(new) - ord(old)) % 256)
        valid = _bits(to_numpy(chunk.is_valid())) if chunk.null_count else None
        buffers = [valid, pa.py_buffer(starts), pa.py_buffer(content)]
        parts.append(pa.Array.from_buffers(pa.string(), len(chunk), buffers))
    return pa.chunked_array(parts, array.type)


def _bits(flags: np.ndarray) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
