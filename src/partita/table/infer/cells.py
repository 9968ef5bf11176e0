"""A column as it came, and the ways to look at it: as numbers, as dates, as distinct texts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.errors import InputError
from partita.table import arrow
from partita.table.columns import format_number, without_markers

_HEAD = 32


@dataclass(frozen=True)
class Words:
    """A column's distinct texts."""

    #: Each row's index into the texts; -1 where the cell is missing.
    codes: np.ndarray
    spellings: arrow.Array
    #: The spellings without surrounding spaces.
    texts: arrow.Array

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: np.ndarray, missing: float) -> np.ndarray:
        """One value per text becomes one per row."""
        return np.append(values, np.array(missing, values.dtype))[self.codes]


class Cells:
    """One column of a block, from a NumPy array of numbers or from any Arrow array.

    Each view is computed once, on first use. ``where`` words a row's place for an error.
    """

    def __init__(
        self, name: str, data: Any, na: tuple[str, ...], where: Callable[[int], str] = str
    ) -> None:
        self.name, self.where, self._na = name, where, na
        data = arrow.from_numpy(data) if isinstance(data, np.ndarray) else data
        #: Whether the input itself calls this column a category, and the order that it gives.
        self.categorical = pa.types.is_dictionary(data.type)
        self.order: tuple[str, ...] = ()
        if self.categorical and data.type.ordered:
            levels = pa.chunked_array(arrow.chunks(data), data.type).combine_chunks().dictionary
            self.order = tuple(as_text(levels).to_pylist())
        self._data = data.cast(data.type.value_type) if self.categorical else data
        kind = self._data.type
        self.is_text = not (_is_number(kind) or pa.types.is_timestamp(kind))

    def __len__(self) -> int:
        return len(self._data)

    @cached_property
    def text(self) -> arrow.Array:
        return as_text(self._data)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The cells as float64, if every one is missing or a number written the plain way."""
        if _is_number(self._data.type):
            return self._floats(self._data.cast(pa.float64(), safe=False))
        if not self.is_text:
            return None
        numbers = self._parsed("float64")
        if numbers is None and " " in "".join(self.head):
            numbers = self._parsed("float64", self._trimmed)
        return self._floats(numbers)

    @cached_property
    def comma_numbers(self) -> np.ndarray | None:
        """The same for numbers that differ from the plain way only by a decimal comma."""
        if "," not in "".join(self.head) or arrow.holds_any(self.text, "."):
            return None
        numbers = self._parsed("float64", lambda text: pc.replace_substring(text, ",", "."))
        return self._floats(numbers)

    @cached_property
    def timestamps(self) -> np.ndarray | None:
        """Days since 1970 in UTC, if the cells are real timestamps or plain ISO 8601."""
        if self.numbers is not None:
            return None
        stamps = self._parsed("timestamp[us]") if self.is_text else self._data
        if stamps is None:
            return None
        per_day = 86_400 * 1000 ** ["s", "ms", "us", "ns"].index(stamps.type.unit)
        days, rest = np.divmod(arrow.to_numpy(stamps.cast(pa.int64())), per_day)
        return np.where(arrow.to_numpy(stamps.is_null()), np.nan, days + rest / per_day)

    @cached_property
    def head(self) -> list[str]:
        """The first few texts. They choose among ways to one same result, and decide nothing."""
        return [text or "" for text in self.text[:_HEAD].to_pylist()]

    def _parsed(self, kind: str, prepare: Callable[[Any], Any] = lambda text: text) -> arrow.Array:
        """The texts cast to an Arrow type, with null where missing; None if any will not go."""
        try:
            for text in (self.text[:_HEAD], self.text):  # a cast that fails is slow: fail early
                missing = self._is_marker(text)
                text = prepare(arrow.blanked(text, missing) if pc.any(missing).as_py() else text)
                parsed = text.cast(kind)
        except pa.ArrowInvalid:
            return None
        return parsed

    def _floats(self, array: arrow.Array) -> np.ndarray | None:
        return None if array is None else without_markers(arrow.to_numpy(array, np.nan), self._na)

    def _trimmed(self, text: arrow.Array) -> arrow.Array:
        text = pc.utf8_trim_whitespace(text)
        return arrow.blanked(text, self._is_marker(text))

    def _is_marker(self, text: arrow.Array) -> arrow.Array:
        return pc.is_in(text, options=_markers(self._na))

    @cached_property
    def words(self) -> Words:
        encoded = pc.dictionary_encode(self.text if self.is_text else self._data)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        spellings = as_text(encoded.dictionary)
        texts = pc.utf8_trim_whitespace(spellings)
        kept = ~arrow.to_numpy(self._is_marker(texts)) & arrow.to_numpy(texts.is_valid())
        codes = arrow.to_numpy(encoded.indices, -1)
        if not kept.all():
            codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)[codes]
            spellings, texts = (a.filter(arrow.from_numpy(kept)) for a in (spellings, texts))
        return Words(codes, spellings, texts)

    @cached_property
    def missing(self) -> np.ndarray:
        if self.numbers is not None:
            return np.isnan(self.numbers)
        if not self.is_text:
            return arrow.to_numpy(self._data.is_null())
        return arrow.to_numpy(self._is_marker(pc.utf8_trim_whitespace(self.text))) | (
            arrow.to_numpy(self.text.is_null())
        )

    def fault(self, rows: np.ndarray, problem: str) -> InputError:
        """The error that points at the first of the flagged rows."""
        row, more = int(rows.argmax()), int(rows.sum()) - 1
        cell = as_text(self._data[row : row + 1])[0].as_py()
        shown = repr(cell if len(cell) <= 60 else cell[:57] + "...")
        others = f" (and {more:,} more)" if more else ""
        return InputError(f"column {self.name!r}, {self.where(row)}: {shown}{others} {problem}")


def column_of(block: Any, index: int) -> Any:
    """One column of a matrix or of an Arrow table."""
    return block[:, index] if isinstance(block, np.ndarray) else block.column(index)


def as_text(data: arrow.Array) -> arrow.Array:
    """Any Arrow array as strings, spelled as a CSV file would."""
    if pa.types.is_dictionary(data.type):
        return as_text(data.cast(data.type.value_type))
    if pa.types.is_floating(data.type):
        data = arrow.from_numpy(arrow.to_numpy(data, np.nan))  # NaN is a missing cell too
    try:
        return data.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records, raw bytes
        return arrow.texts([cell_text(value) for value in data.to_pylist()])


def cell_text(value: object) -> str | None:
    """A Python value as the text of a cell."""
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else format_number(value)
    return None if value is None else str(value)


@lru_cache(8)
def _markers(na: tuple[str, ...]) -> Any:
    return pc.SetLookupOptions(arrow.texts(["", *na]))


def _is_number(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind)
