"""Guessing what a column is from its name and the cells that it holds, in any order."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from partita.table import arrow
from partita.table.categories import fold
from partita.table.columns import Kind, format_number
from partita.table.infer.cells import Cells
from partita.table.limits import MAX_CATEGORIES

#: Up to this many distinct values are categories even if most of them occur once.
_FEW = 20
_NO_ANSWER = [-9999, -999, -99, -98, -88, -77, -9, -8, -7, -2, -1, 8, 9, 77, 88, 97, 98, 99]
_NO_ANSWER += [777, 888, 997, 998, 999, 9998, 9999]
# A name is split into lower-case words. The first pattern makes whole numbers codes; the second
# does so only if they also look like serial numbers.
_ID_NAME = re.compile(r"(.* )?(id|uuid|guid|identifier|zip|zipcode|postcode|ssn|isbn|sku)|id .*")
_SERIAL_NAME = re.compile(
    r"(.* )?(number|num|nbr|no|nr|code|key|\w+id|phone)"
    r"|(index|idx|row|rownames|obs|record|case|subject|sample|serial)"
)
_INDEX_NAME = re.compile(r"(unnamed|index level) \d+|")  # as pandas and R save row names
_DATE_NAME = re.compile(r"(.* )?(?<!to )date|(date|dt) .*")
_PROSE_NAME = re.compile(r"(.* )?(comment|note|remark|description|text|review|feedback)s?")


class Guess(NamedTuple):
    kind: Kind
    #: Why the column is left out, if it is.
    reason: str | None = None


def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_named_as_date(name: str) -> bool:
    return _DATE_NAME.fullmatch(_words_of(name)) is not None


def guess_numbers(cells: Cells, values: np.ndarray, name: str) -> Guess:
    """The kind of a column whose cells are all numbers or missing."""
    present = values[~np.isnan(values)] if np.isnan(values).any() else values
    if not len(present):
        return Guess("constant", "every cell is missing")
    low, high = present.min(), present.max()
    if low == high and abs(high) < 2**53:
        return Guess("constant", f"every value is {format_number(low)}")
    if any((part != np.rint(part)).any() for part in (present[:64], present)) or np.isinf(high):
        return Guess("number")
    is_flag = (low, high) == (0, 1) or (low >= -1 and high <= 9 and len(present) >= _FEW)
    if is_flag and ((present == low) | (present == high)).all():
        return Guess("category")
    words = _words_of(name)
    if _ID_NAME.fullmatch(words) or (low >= 0 and _written_as_codes(cells)):
        return guess_words(cells, name)
    if _INDEX_NAME.fullmatch(words) and low >= 0 and len(np.unique(present)) == len(values) > 2:
        return Guess("identifier", "row numbers with no name")
    if _SERIAL_NAME.fullmatch(words) and low >= 0:
        distinct = len(np.unique(present))
        dense = distinct > 0.9 * (high - low) and distinct > _FEW
        long = low >= 10_000 and distinct > 0.9 * len(present) and not _mostly_round(present)
        if (dense and 4 * distinct > len(present)) or (long and distinct > _FEW):
            return Guess("identifier", f"serial numbers ({distinct:,} distinct)")
    return Guess("number")


def no_answer_codes(values: np.ndarray) -> tuple[float, ...]:
    """The customary codes for "no answer" that lie off a short scale, as 99 does off 1 to 5."""
    if len(np.unique(values[:256])) > _FEW:
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    scale = distinct[~np.isin(distinct, _NO_ANSWER)]
    if not len(scale) or not np.isin(scale, range(11)).all():
        return ()
    low, high = scale[0], scale[-1]
    while high + 1 in distinct:
        high += 1
    while low - 1 in distinct:
        low -= 1
    if low not in (0, 1) or not 1 <= high - low < 2 * len(scale) or (high == 2 and -2 in distinct):
        return ()
    codes = distinct[(distinct > high) | (distinct < low)].tolist()
    # The tail of a count has gaps too, but it thins out, and its cells are few.
    is_rating = counts[distinct == high] >= max(0.03 * counts.sum(), 4) and len(scale) > high - low
    if {8, 9} & set(codes) and not (is_rating and 9 in codes):
        codes = [code for code in codes if code not in (8, 9)]
    return tuple(codes)


def may_be_codes(cells: Cells) -> bool:
    """Whether a column of numbers could be a category with many values."""
    named = _ID_NAME.fullmatch(_words_of(cells.name))
    return bool(named or cells.categorical or _written_as_codes(cells))


def _written_as_codes(cells: Cells) -> bool:
    """Whether there are leading zeros, as in 007: nobody pads a quantity beyond two digits."""
    if not cells.is_text:
        return False
    padded = cells.text.filter(pc.starts_with(cells.text, "0"))
    return bool(arrow.matches(padded, r"0\d\d+").any())


def _mostly_round(values: np.ndarray) -> bool:
    return bool((values % 10 == 0).mean() > 0.3)


def is_record_key(first: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether the first column of a file with no header numbers its records.

    With no name to go by, it takes long whole numbers that are nearly all distinct and not
    rounded, beside columns that are all a thousand times smaller.
    """
    if len(first) <= _FEW or not others or (first != np.rint(first)).any():
        return False
    typical = np.median(first)
    return bool(
        typical >= 100_000
        and all(1000 * np.nanmax(np.abs(other), initial=0) < typical for other in others)
        and len(np.unique(first)) > 0.8 * len(first)
        and not _mostly_round(first)
    )


def has_strays(cells: Cells, strays: np.ndarray, name: str) -> bool:
    """Whether this is a column of numbers or dates with a few cells of something else.

    The alternative is a category or an identifier with some values made of digits, as the
    rooms of a flat are (1, 2, 3, 4+) or ticket numbers.
    """
    words = cells.words
    odd = np.zeros(len(words.texts), bool)
    odd[words.codes[strays]] = True
    odd_cells, good_cells = int(strays.sum()), int(words.counts[~odd].sum())
    odd_texts, good_texts = int(odd.sum()), int((~odd).sum())
    if _ID_NAME.fullmatch(_words_of(name)):
        return False
    if odd_cells <= 2 and good_texts >= 2 and good_cells >= 4 * odd_cells:
        return True
    if odd_texts <= 5:
        return good_texts >= 10 + 2 * odd_texts
    return 10 * odd_cells < good_cells and 10 * odd_texts < good_texts and not _is_serial(name)


def _is_serial(name: str) -> bool:
    return _SERIAL_NAME.fullmatch(_words_of(name)) is not None


def guess_words(cells: Cells, name: str) -> Guess:
    """The kind of a column of texts, or of numbers that are only codes."""
    words = cells.words
    counts = words.counts
    if len(counts) <= 4 * MAX_CATEGORIES:  # beyond that, merging spellings changes nothing
        keys: dict[str, int] = {}
        merged = [keys.setdefault(fold(text), len(keys)) for text in words.texts.to_pylist()]
        counts = np.bincount(np.array(merged, np.intp), counts)
    distinct, present = len(counts), int(counts.sum())
    if distinct == 0:
        return Guess("constant", "every cell is missing")
    if distinct == 1:
        if 0.05 <= present / len(cells) <= 0.95:  # ticked or left blank
            return Guess("category")
        return Guess("constant", f"every value is {min(words.texts.to_pylist())[:40]!r}")
    if cells.categorical and distinct <= MAX_CATEGORIES:
        return Guess("category")

    named = _words_of(name)
    is_id = _ID_NAME.fullmatch(named) is not None
    spaces = float(arrow.to_numpy(pc.count_substring(words.texts, " ")).mean())
    one_offs = float((counts == 1).mean())
    too_many = (
        distinct > MAX_CATEGORIES
        or (distinct > _FEW and distinct > present / (5 if is_id else 2))
        or (distinct == present and present >= (3 if is_id else 8))
    )
    prose = spaces >= (1.5 if _PROSE_NAME.fullmatch(named) else 3)
    if prose and (too_many or (distinct >= 5 and one_offs >= 0.3)):
        return Guess("text", f"free text ({distinct:,} distinct values)")
    if too_many:
        return Guess("identifier", f"{distinct:,} distinct values in {present:,} cells")
    return Guess("category")
