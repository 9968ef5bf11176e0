"""A column as it came, and the ways to look at it: as numbers, as dates, as distinct texts."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.errors import InputError
from partita.kernels import Texts
from partita.table import arrow
from partita.table.columns import DEFAULT_NA, without_markers
from partita.table.infer.plans import Census, ColumnPlan
from partita.table.infer.typed import as_text, is_period, seconds, ticks
from partita.table.infer.words import Words, is_marker, markers
from partita.table.limits import MAX_SPELLINGS
from partita.table.parallel import lazy

#: Every number, date and time passes this. It spares most texts the patterns that tell, each of
#: which takes Arrow longer to compile than a small column takes to read.
MAY_BE_VALUE = re.compile(
    r"(?i)(?:\W|[a-z]{0,2}\$)*+\d|.{0,5}(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d"
)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_HEAD = 32
_ODD = bytes(set(range(256)) - set(b"0123456789-."))  # to start a number or a date with


class Cells:
    """One column of a block, from a NumPy array of numbers or from any Arrow array.

    Each view is computed once, on first use. ``where`` words a row's place for an error.
    """

    census: Census | None = None
    #: The unit of measure that has been taken off each cell.
    measure: str | None = None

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
        self.is_text = kind == pa.string() or not (
            _is_number(kind) or pa.types.is_temporal(kind) or is_period(kind)
        )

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

    def measured(self, numbers: arrow.Array, unit: str) -> "Cells":
        """The same column with each of its distinct texts as a bare number of this unit."""
        codes = arrow.from_numpy(self.words.spread(np.arange(len(numbers)), len(numbers)))
        bare = pa.concat_arrays([numbers, arrow.texts([""])]).take(codes)
        cells = Cells(self.name, bare, self._na, self.where)
        cells.census, cells.measure = self.census, unit
        return cells

    def __len__(self) -> int:
        return len(self._data)

    @property
    def untyped(self) -> "Cells":
        """The cells whose text has to be interpreted."""
        return self.typed[1] if self.typed else self

    @lazy
    def text(self) -> arrow.Array:
        return as_text(self._data)

    @lazy
    def in_place(self) -> Texts:
        return arrow.in_place(self.text)

    @lazy
    def numbers(self) -> np.ndarray | None:
        """The cells as float64, if every one is missing or a number written the plain way."""
        if not self.is_text:
            return self._typed_numbers()
        return self._decimals(".") if _are_floats(self._present_head) else None

    def _typed_numbers(self) -> np.ndarray | None:
        if pa.types.is_decimal(self.type):  # by way of its digits, which rounds correctly
            return self._floats(self.text.cast(pa.float64()))
        is_number = _is_number(self.type)
        return self._floats(self._data.cast(pa.float64(), safe=False)) if is_number else None

    @lazy
    def comma_numbers(self) -> np.ndarray | None:
        """The same for numbers that differ from the plain way only by a decimal comma."""
        if (
            "," not in "".join(self.head)
            or not _are_floats(text.replace(",", ".") for text in self._present_head)
            or self.in_place.holds_any(b".")
        ):
            return None
        return self._decimals(",")

    def _decimals(self, mark: str) -> np.ndarray | None:
        """The kernel reads the short ones, and Arrow any others."""
        numbers, others = self.in_place.decimals(ord(mark)) or (None, np.arange(len(self)))
        if numbers is None or len(others):
            text = self.text if numbers is None else arrow.picked(self.text, others)
            text = text if mark == "." else pc.replace_substring(text, mark, ".")
            if (parsed := self._parsed(text, pa.float64())) is None:
                return None
            if numbers is None:
                return self._floats(parsed)
            numbers[others] = arrow.to_numpy(parsed, np.nan)
        return numbers if self._na == DEFAULT_NA else without_markers(numbers, self._na)

    @lazy
    def timestamps(self) -> np.ndarray | None:
        """Days since 1970 in UTC, if the cells are real timestamps or plain ISO 8601."""
        if self.numbers is not None:
            return None
        stamps = self._data
        if self.is_text:
            if not all(map(_ISO_DAY.match, self._present_head)):
                return None
            naive, zoned = pa.timestamp("us"), pa.timestamp("us", "UTC")
            stamps = self._parsed(self.text, naive) or self._parsed(self.text, zoned)
        elif is_period(self.type):
            stamps = pa.array(stamps.to_pandas().array.start_time)
        elif pa.types.is_date(self.type):
            stamps = stamps.cast(pa.timestamp("ms"))
        is_stamp = stamps is not None and pa.types.is_timestamp(stamps.type)
        return seconds(stamps, 86_400) if is_stamp else None

    @property
    def is_plain(self) -> bool:
        """Whether Arrow reads all the cells at once, so that their texts need no patterns."""
        return not (self.numbers is None and self.timestamps is None and self.comma_numbers is None)

    @lazy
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

    @lazy
    def head(self) -> list[str]:
        """The first few texts. They choose among ways to one same result, and decide nothing."""
        return [text or "" for text in self.text[:_HEAD].to_pylist()]

    @lazy
    def _present_head(self) -> list[str]:
        absent = markers(self._na)
        return [text for text in self.head if text.strip() not in absent]

    def _parsed(self, text: arrow.Array, kind: Any) -> arrow.Array:
        """Texts cast to an Arrow type, with null where missing; None if any will not go."""

        def without_missing(text: arrow.Array) -> arrow.Array:
            text = pc.utf8_trim_whitespace(text)
            return arrow.blanked(text, is_marker(text, self._na))

        # A cast is slow for each cell that fails, so try the first few before all.
        with suppress(pa.ArrowInvalid):
            # Each default marker fails, or is NaN, so a column need not be searched for them.
            if self._na == DEFAULT_NA and not len(arrow.in_place(text).starting_with(_ODD, 0)):
                with suppress(pa.ArrowInvalid):
                    text[:_HEAD].cast(kind)
                    return text.cast(kind)
            without_missing(text[:_HEAD]).cast(kind)
            return without_missing(text).cast(kind)
        return None

    def _floats(self, array: arrow.Array) -> np.ndarray:
        numbers = arrow.to_numpy(array, np.nan)
        return numbers if self._na == DEFAULT_NA else without_markers(numbers, self._na)

    @lazy
    def words(self) -> Words:
        if self.is_text or is_period(self.type):
            return Words.of(self.text, self._na)
        distinct, codes = arrow.encoded(self._data)
        words = Words.of(as_text(distinct), self._na)
        codes = np.append(words.codes, np.int32(-1))[codes]
        return replace(words, codes=codes, counts=np.bincount(codes + 1, None, len(words) + 1)[1:])

    @lazy
    def some_words(self) -> Words:
        """``words``, or those of evenly spread rows if even they are too many to be categories."""
        step = 4 * len(self) // (5 * MAX_SPELLINGS)
        if (
            step > 1
            and self.is_text
            and 8 * len(set(self._present_head)) > 7 * len(self._present_head)
        ):
            some = Words.of(arrow.picked(self.text, np.arange(0, len(self), step)), self._na)
            if len(some) > MAX_SPELLINGS:
                return some
        return self.words

    def may_match(self, pattern: str) -> bool:
        """Whether any of a thousand texts spread over the column matches; if none does, few can.

        The pattern is one of numbers, dates or times.
        """
        return self._candidates is not None and bool(arrow.matches(self._candidates, pattern).any())

    @lazy
    def _candidates(self) -> arrow.Array:
        texts = self.some_words.some(1000)
        # Python's own patterns are quicker on a few texts, and Arrow's on many.
        return (
            texts if len(texts) > 200 or any(map(MAY_BE_VALUE.match, texts.to_pylist())) else None
        )

    @lazy
    def missing(self) -> np.ndarray:
        if self.numbers is not None:
            return np.isnan(self.numbers)
        if not self.is_text:
            return arrow.to_numpy(self._data.is_null())
        if "words" in vars(self):
            return self.words.codes < 0
        initials = {marker.encode()[0] for marker in markers(self._na) if marker}
        rows = self.in_place.starting_with(bytes([*initials, *arrow.SPACE_INITIALS]), 0)
        missing = np.zeros(len(self), bool)
        missing[rows] = Words.of(arrow.picked(self.text, rows), self._na).codes < 0
        return missing

    def fault(self, rows: np.ndarray, problem: str) -> InputError:
        """The error that points at the first of the flagged rows."""
        row, more = int(rows.argmax()), int(rows.sum()) - 1
        cell = as_text(self._data[row : row + 1])[0].as_py()
        shown = repr(cell if len(cell) <= 60 else cell[:57] + "...")
        others = f" (and {more:,} more)" if more else ""
        return InputError(f"column {self.name!r}, {self.where(row)}: {shown}{others} {problem}")


def per_row(words: Words, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each text's value, each row's, and the rows whose text has none."""
    strays = np.isnan(values)
    strays = words.spread(strays, False) if strays.any() else np.zeros(len(words.codes), bool)
    return words.spread(values, np.nan), strays


def _are_floats(texts: Iterable[str]) -> bool:
    """Python reads every number that Arrow does, and is quicker to refuse a few texts."""
    try:
        list(map(float, texts))
    except ValueError:
        return False
    return True


def _is_number(kind: Any) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
    return any(test(kind) for test in tests)
