"""Guessing what a column is from its name and the cells that it holds, in any order."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from partita.kernels import survey
from partita.table import arrow
from partita.table.categories import fold, tidy
from partita.table.columns import Kind
from partita.table.infer.cells import Cells
from partita.table.infer.names import is_named
from partita.table.infer.numbers import PLACEHOLDER
from partita.table.infer.plans import Census
from partita.table.infer.words import Words
from partita.table.limits import MAX_CATEGORIES, MAX_SPELLINGS
from partita.table.scales import MOST_STEPS, scale_order

#: Up to this many distinct values are categories even if most of them occur once.
_FEW = 20
_NO_ANSWER = [-9999, -999, -99, -98, -88, -77, -9, -8, -7, -2, -1, 8, 9, 77, 88, 97, 98, 99]
_NO_ANSWER += [777, 888, 997, 998, 999, 9998, 9999]
_ON_A_SCALE = frozenset([*range(11), *_NO_ANSWER])


class Guess(NamedTuple):
    kind: Kind
    #: Why the column is left out, if it is.
    reason: str | None = None


CONSTANT = Guess("constant", "it holds one value")


def _counted(cells: Cells, present: int, distinct: int) -> Census:
    """For the whole column, so that streaming a file changes no guess."""
    if cells.census is None:
        return Census(len(cells), present, distinct)
    return cells.census._replace(distinct=max(distinct, cells.census.distinct))


def guess_numbers(cells: Cells, values: np.ndarray, name: str) -> Guess:
    """The kind of a column whose cells are all numbers or missing."""
    count, low, high, are_whole = survey(values)
    if not count:
        return Guess("constant", "every cell is missing")
    if low == high and abs(high) < 2**53:
        return guess_words(cells, name) if low == 1 else CONSTANT
    if not are_whole or np.isinf(high):
        return Guess("number")
    present = values if count == len(values) else values[~np.isnan(values)]
    is_flag = (low, high) == (0, 1) or (low >= -1 and high <= 9 and count >= _FEW)
    if is_flag and all(((x == low) | (x == high)).all() for x in (present[:64], present)):
        return Guess("category")
    if is_named(name, "code") or (low >= 0 and _written_as_codes(cells, low)):
        return guess_words(cells, name)
    if low < 0 or not (is_named(name, "index") or is_named(name, "serial")):
        return Guess("number")
    rows, count, distinct = _counted(cells, len(present), len(np.unique(present)))
    all_differ = count == rows > 2 and distinct >= rows * (0.95 if cells.census else 1)
    if all_differ and is_named(name, "index"):
        return Guess("identifier", "row numbers")
    dense = distinct > 0.9 * (high - low) and 4 * distinct > count
    long = low >= 10_000 and distinct > 0.9 * count and not _mostly_round(present)
    is_run = distinct == rows == high - low + 1 > 3
    is_serial = is_named(name, "serial") and (is_run or (distinct > _FEW and (dense or long)))
    return Guess("identifier", "serial numbers") if is_serial else Guess("number")


def holds_earlier_labels(cells: Cells, name: str) -> bool:
    """Whether this is the column that ``--out`` adds."""
    return re.fullmatch(r"cluster(_\d+)?", name) is not None and bool(
        len(cells.words) <= MAX_CATEGORIES
        and (cells.numbers is None or arrow.matches(cells.words.texts, r"(-1|\d+)(\.0)?").all())
    )


def as_flags(cells: Cells) -> np.ndarray | None:
    """True as 1 and false as 0, if the cells are nothing else."""
    if cells.numbers is not None or not arrow.matches(cells.words.texts, "(?i)true|false").all():
        return None
    return cells.words.spread(arrow.matches(cells.words.texts, "(?i)true") * 1.0, np.nan)


def no_answer_codes(values: np.ndarray) -> tuple[float, ...]:
    """The customary codes for "no answer" that lie off a short scale, as 99 does off 1 to 5."""
    if not _ON_A_SCALE.issuperset(values[:64][~np.isnan(values[:64])].tolist()):
        return ()
    if len(np.unique(values[:256])) > _FEW:
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    scale = [value for value in distinct.tolist() if value not in _NO_ANSWER]
    if not scale or not _ON_A_SCALE.issuperset(scale):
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


def may_be_codes(cells: Cells, values: np.ndarray) -> bool:
    """Whether a column of numbers could be a category with many values."""
    return (
        is_named(cells.name, "code")
        or cells.categorical
        or _written_as_codes(cells, np.fmin.reduce(values))
    )


def _written_as_codes(cells: Cells, least: float) -> bool:
    """Whether there are leading zeros, as in 007, or more digits than anyone measures."""
    if least >= 1e15 and arrow.matches(cells.words.texts, r"\d+").all():
        return bool(arrow.matches(cells.words.texts, r".*000").mean() < 0.3)
    if not (cells.is_text and len(padded := cells.in_place.starting_with(b"0", 3))):
        return False
    return bool(arrow.matches(arrow.picked(cells.text, padded), r"0\d\d+").any())


def _mostly_round(values: np.ndarray) -> bool:
    return bool((values % 10 == 0).mean() > 0.3)


def is_record_key(cells: Cells, first: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether the first column of a file with no header numbers its records.

    With no name to go by, it takes long whole numbers that are nearly all distinct and not
    rounded, beside columns that are all a thousand times smaller.
    """
    if len(first) <= _FEW or not others or (first != np.rint(first)).any():
        return False
    typical, whole = np.median(first), _counted(cells, len(first), len(np.unique(first)))
    return bool(
        typical >= 100_000
        and all(1000 * np.nanmax(np.abs(other), initial=0) < typical for other in others)
        and whole.distinct > 0.8 * whole.present
        and not _mostly_round(first)
    )


def _merged(texts: arrow.Array) -> np.ndarray:
    """A code for each text, which the spellings of one category share."""
    if len(texts) < 200:
        seen: dict[str, int] = {}
        return np.array([seen.setdefault(fold(t), len(seen)) for t in texts.to_pylist()], np.intp)
    # To fold any other text is to lower it, which Arrow does for all at once.
    odd = ~arrow.to_numpy(pc.string_is_ascii(texts))
    if arrow.holds_any(texts, ".\0"):
        odd |= arrow.matches(texts, r"-?\d+\.0*") | arrow.to_numpy(pc.match_substring(texts, "\0"))
    keys = pc.ascii_lower(texts)
    if odd.any():
        folded = list(map(fold, arrow.picked(texts, np.flatnonzero(odd)).to_pylist()))
        keys = pc.replace_with_mask(keys, arrow.from_numpy(odd), arrow.texts(folded))
    codes = arrow.in_place(keys).factorized()[0]
    return np.where(codes < 0, codes.max() + 1, codes)


def has_strays(cells: Cells, strays: np.ndarray, name: str) -> bool:
    """Whether this is a column of numbers or dates with a few cells of something else.

    The alternative is a category or an identifier with some values made of digits, as the
    rooms of a flat are (1, 2, 3, 4+) or ticket numbers.
    """
    words = cells.words
    odd = np.zeros(len(words), bool)
    odd[words.codes[strays]] = True
    odd_cells, good_cells = int(strays.sum()), int(words.counts[~odd].sum())
    odd_texts, good_texts = int(odd.sum()), int((~odd).sum())
    if is_named(name, "code"):
        return False
    if good_texts >= 3 and arrow.matches(words.texts, PLACEHOLDER)[odd].all():
        return True
    if odd_cells <= 2 and good_texts >= 2 and good_cells >= 4 * odd_cells:
        return True
    if odd_texts <= 5:
        return good_texts >= 10 + 2 * odd_texts
    return (
        10 * odd_cells < good_cells and 10 * odd_texts < good_texts and not is_named(name, "serial")
    )


def _commonest_spellings(words: Words) -> list[str]:
    spellings = sorted(zip(-words.counts, map(tidy, words.texts.to_pylist()), strict=True))
    return list({fold(text): text for _, text in reversed(spellings)}.values())


def guess_words(cells: Cells, name: str) -> Guess:
    """The kind of a column of texts or of codes. A worded scale gets its ``cells.order``."""
    words = cells.some_words
    counts = words.counts
    if len(counts) <= MAX_SPELLINGS:
        counts = np.bincount(_merged(words.texts), counts)
    distinct = len(counts)  # a sample has all of them, if they are few enough to be categories
    rows, present, _ = _counted(cells, int(counts.sum()), distinct)
    if distinct == 0:
        return Guess("constant", "every cell is missing")
    if distinct == 1:
        is_tick_box = 0.02 <= present / rows <= 0.95
        return Guess("category") if is_tick_box else CONSTANT
    if distinct <= 2 * MOST_STEPS and (order := scale_order(_commonest_spellings(words))):
        cells.order = order
        return Guess("category")
    if cells.categorical and distinct <= MAX_CATEGORIES:
        return Guess("category")

    is_id = is_named(name, "code")
    spaces = words.spaces.mean()
    one_offs = float((counts == 1).mean())
    too_many = (
        distinct > MAX_CATEGORIES
        or (distinct > _FEW and distinct > present / (5 if is_id else 2))
        or (distinct == present and present >= (3 if is_id or is_named(name, "index") else 8))
    )
    prose = spaces >= (1.5 if is_named(name, "prose") else 3)
    is_counted = distinct <= MAX_CATEGORIES
    many = (
        f"{distinct:,} distinct values"
        if is_counted
        else f"over {MAX_CATEGORIES:,} distinct values"
    )
    if prose and (too_many or (distinct >= 5 and one_offs >= 0.3)):
        return Guess("text", f"free text ({many})")
    if too_many:
        return Guess("identifier", many + f" in {present:,} cells" * is_counted)
    return Guess("category")
