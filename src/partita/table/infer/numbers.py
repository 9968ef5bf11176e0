"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 40%, (7) or 7- for a loss."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from partita.table import arrow
from partita.table.infer.cells import Cells, per_row

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_SIGNS = r"[A-Z]{0,2}\$|[€£¥₹₽₩]"
_CURRENCY = rf"(?:{_SPACE}?(?:{_SIGNS}){_SPACE}?)?"
_SIGN = "[-+−]?"


def _pattern(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d\d)*{group}\d{{3}}|(?:{_SPACE}|['’])\d{{3}})+"
    plain = rf"(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    digits = rf"(?:{plain}|{grouped}(?:{point}\d*)?)"
    amount = rf"{_CURRENCY}{_SIGN}{digits}{_CURRENCY}(?:{_SPACE}?%)?"
    return rf"{_SIGN}{amount}|{_CURRENCY}\({amount}\)|{amount}-"


#: For each decimal mark, the RE2 pattern of a number.
PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}
NUMBER = "|".join(PATTERNS.values())
EITHER = "?"
#: What people type into a column of numbers where they have none.
PLACEHOLDER = (
    r"(?i)[-–—._*/?]+|n[./]? ?[ad]\.?|k\.? ?a\.?|nil|nan|null|missing|unknown|refused|no answer"
    r"|not (available|applicable)|(don['’]?t|do not) know"
)
_NOT_THOUSANDS = re.compile(r"[.,](\d\d?|\d{4,})$|^-?(0|\d{4,})[.,]")


def decimal_mark(cells: Cells) -> str | None:
    """The mark that the column's own cells show.

    EITHER if they read differently with each, as 1.234 does; None if it makes no difference.
    """
    if not (cells := cells.untyped).is_text:
        return None
    plain = "." if cells.numbers is not None else "," if cells.comma_numbers is not None else None
    if plain and any(map(_NOT_THOUSANDS.search, cells.head)):
        return plain
    if not cells.in_place.holds_any(b".,") or cells.timestamps is not None:
        return None
    if not cells.may_match(NUMBER):
        return None
    words = cells.words
    point, comma = (arrow.matches(words.texts, PATTERNS[mark]) for mark in ".,")
    if 2 * words.counts[point | comma].sum() < words.counts.sum():
        return None
    votes = words.counts[point > comma].sum(), words.counts[comma > point].sum()
    if any(votes):
        return "." if votes[0] >= votes[1] else ","
    return EITHER if (point & arrow.matches(words.texts, ".*[.,].*")).any() else None


def shared_mark(marks: Sequence[str | None]) -> str | None:
    """The mark of a table, if the columns that show one agree."""
    shown = set(marks) - {None, EITHER}
    return shown.pop() if len(shown) == 1 else None


def read_numbers(cells: Cells, mark: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number, and the rows that hold something else; NaN for those and the missing."""
    if cells.typed:
        numbers, (values, strays) = cells.typed[0], read_numbers(cells.untyped, mark)
        return np.where(np.isnan(numbers), values, numbers), strays
    if cells.numbers is not None and not (mark == "," and _has_points(cells)):
        return cells.numbers, np.zeros(len(cells), bool)
    if mark == "," and cells.comma_numbers is not None:
        return cells.comma_numbers, np.zeros(len(cells), bool)
    words = cells.words
    good = arrow.matches(words.texts, PATTERNS[mark or "."])
    texts = words.texts.filter(arrow.from_numpy(good))
    texts = pc.replace_substring_regex(texts, "^(.*)-$", r"-\1")
    texts = pc.replace_substring_regex(texts, "[−(]", "-")
    texts = pc.replace_substring_regex(texts, rf"[A-Z]*\$|[^-+0-9eE{mark or '.'}]", "")
    texts = pc.replace_substring(texts, ",", ".")
    single_sign = arrow.matches(texts, r"[-+]?[^-+].*")
    values = np.full(len(good), np.nan)
    values[good] = arrow.to_numpy(
        arrow.blanked(texts, arrow.from_numpy(~single_sign)).cast("float64"), np.nan
    )
    return per_row(words, values)


def unit_of(cells: Cells, values: np.ndarray) -> str | None:
    """The measure, currency or "%" that these numbers are written with. Two are an error."""
    if cells.measure or cells.is_plain:
        return cells.measure
    found = pc.extract_regex(cells.words.texts, rf"(?P<unit>%|{_SIGNS})")
    distinct, codes = arrow.encoded(pc.struct_field(found, 0))
    if not (units := distinct.to_pylist()):
        return None
    codes = cells.words.spread(codes, -1)
    usual = int(np.bincount(codes + 1)[1:].argmax())
    # Beside 12%, a bare 0.12 is in another unit. Beside $12, a bare 12 is not.
    bare = (codes < 0) & (np.abs(values) > 0) & (np.abs(values) < 1) & (units[usual] == "%")
    if (others := ((codes >= 0) & (codes != usual)) | bare).any():
        problem = f"is not in {units[usual]}, as most of the column is; convert them to one unit"
        raise cells.fault(others, problem)
    return units[usual]


def _has_points(cells: Cells) -> bool:
    return cells.is_text and cells.in_place.holds_any(b".")
