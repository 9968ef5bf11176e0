"""A column as it came, and the ways to look at it: as numbers, as dates, as distinct texts."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.errors import InputError
from partita.table import arrow
from partita.table.categories import Words
from partita.table.columns import DEFAULT_NA, without_markers
from partita.table.infer.plans import Census, ColumnPlan
from partita.table.infer.typed import as_text, is_period, seconds, ticks

_HEAD = 32
_SHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!")


class Cells:
    """One column of a block, from a NumPy array of numbers or from any Arrow array.

    Each view is computed once, on first use. ``where`` words a row's place for an error.
    """

    census: Census | None = None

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
        #: Where each cell has a type of its own: the numbers among them, and the other cells.
        self.typed: tuple[np.ndarray, Cells] | None = None
        if data.type == arrow.MIXED:
            numbers, data = pc.struct_field(data, 1), as_text(data)
            others = Cells(name, arrow.blanked(data, numbers.is_valid()), na, where)
            self.typed = without_markers(arrow.to_numpy(numbers, np.nan), na), others
        self._data = data.cast(data.type.value_type) if self.categorical else data
        self.type = kind = self._data.type
        self.is_text = not (_is_number(kind) or pa.types.is_temporal(kind) or is_period(kind))

    @classmethod
    def planned(
        cls, block: Any, plan: ColumnPlan, na: tuple[str, ...], where: Callable[[int], str] = str
    ) -> "Cells":
        """A category that the input or the model lists is a value, even if it is called NA."""
        data = block[:, plan.index] if isinstance(block, np.ndarray) else block.column(plan.index)
        if plan.known and plan.known.listed:
            na = tuple(marker for marker in na if marker not in plan.known.categories)
        elif na == DEFAULT_NA and plan.kind in (None, "category"):
            na = () if str(getattr(data, "type", "")).startswith("dictionary") else na
        cells = cls(plan.name, data, na, where)
        cells.census = plan.census
        return cells

    def __len__(self) -> int:
        return len(self._data)

    @property
    def untyped(self) -> "Cells":
        """The cells whose text has to be interpreted."""
        return self.typed[1] if self.typed else self

    @cached_property
    def text(self) -> arrow.Array:
        return as_text(self._data)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The cells as float64, if every one is missing or a number written the plain way."""
        if pa.types.is_decimal(self.type):  # by way of its digits, which rounds correctly
            return self._floats(self.text.cast(pa.float64()))
        if _is_number(self.type):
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
        stamps = self._data
        if self.is_text:
            stamps = self._parsed("timestamp[us]") or self._parsed(pa.timestamp("us", "UTC"))
        elif is_period(self.type):
            stamps = pa.array(stamps.to_pandas().array.start_time)
        elif pa.types.is_date(self.type):
            stamps = stamps.cast(pa.timestamp("ms"))
        is_stamp = stamps is not None and pa.types.is_timestamp(stamps.type)
        return seconds(stamps, 86_400) if is_stamp else None

    @cached_property
    def seconds(self) -> np.ndarray | None:
        """Real times of day, since midnight, or real durations."""
        is_clock = pa.types.is_time(self.type) or pa.types.is_duration(self.type)
        return seconds(self._data) if is_clock else None

    @property
    def ticks(self) -> np.ndarray | None:
        """Durations and periods as they are stored, which models of format version 1 read."""
        if not (pa.types.is_duration(self.type) or is_period(self.type)):
            return None
        return self._floats(ticks(self._data).cast(pa.float64(), safe=False))

    @cached_property
    def head(self) -> list[str]:
        """The first few texts. They choose among ways to one same result, and decide nothing."""
        return [text or "" for text in self.text[:_HEAD].to_pylist()]

    def _parsed(self, kind: Any, prepare: Callable[[Any], Any] = lambda text: text) -> arrow.Array:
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
        encoded = pc.dictionary_encode(
            self.text if self.is_text or is_period(self.type) else self._data
        )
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


@lru_cache(8)
def _markers(na: tuple[str, ...]) -> Any:
    return pc.SetLookupOptions(arrow.texts(["", *_SHEET_ERRORS, *na]))


def _is_number(kind: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
    return any(test(kind) for test in tests)
