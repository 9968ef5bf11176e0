"""Finding the table in a grid of texts: past titles and blank rows, with its header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise
from textwrap import shorten
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.errors import InputError
from partita.table import arrow
from partita.table.columns import DEFAULT_NA
from partita.table.infer.cells import MAY_BE_VALUE
from partita.table.infer.dates import DATE_LIKE
from partita.table.infer.numbers import NUMBER, PLACEHOLDER
from partita.table.options import ReadOptions

Row = Sequence[str]

_FILLERS = ("Response", "Open-Ended Response")  # SurveyMonkey's, below a question
_LONGEST_HEADING = 44
_PLAIN_VALUE = re.compile(r"(?a)-?\d+([.,]\d+)?|\d+[-/.]\d+[-/.]\d.*")


class Top(NamedTuple):
    #: The index of the first row of data, and the columns' names if they have any.
    first: int
    header: list[str] | None
    notes: dict[str, str]


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def is_filled(row: Row) -> bool:
    return any(map(str.strip, row))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells; among equals, that of the earliest row with several."""
    widths = Counter(len(row) for row in rows if is_filled(row))
    return max(widths, key=lambda width: (widths[width], width > 1), default=1)


def find_table(rows: Sequence[Row], options: ReadOptions) -> Top:
    markers = {"", *(DEFAULT_NA if options.na is None else options.na)}
    start, has_header = _first_row(rows, markers, options)
    first, header, notes = start + has_header, list(rows[start]) if has_header else None, {}
    body = [row for row in rows[start + 1 :] if len(row) == len(rows[start]) and is_filled(row)]
    if header and start and _heads(rows[start - 1], header):
        header, start = _joined(rows[start - 1], header), start - 1
    elif header and len(body) > 2 and body[0] is rows[first] and _subheads(header, body, markers):
        header, first = _joined(header, body[0]), first + 1
    if first - start > 1:
        notes["header"] = "Two rows name the columns."
    elif not header:
        notes["header"] = (
            "The first row is read as data and the columns are called x1, x2 and so on; "
            "if it holds their names, use --header."
        )
    if titles := [row for row in rows[:start] if is_filled(row)]:
        count = f"{len(titles)} rows" if len(titles) > 1 else "1 row"
        notes["titles"] = f"Skipped {count} above the table, from {filled(titles[0])[0][:40]!r}."
    return Top(first, header, notes)


def _heads(upper: Row, header: Row) -> bool:
    """Whether the row above a header supplies the names that it lacks or repeats."""
    if (
        len(upper) != len(header)
        or len(filled(upper)) < 2
        or len(set(filled(header))) == len(header)
    ):
        return False
    return len(set(filled(_joined(upper, header)))) == len(header)


def _subheads(header: Row, body: Sequence[Row], markers: set[str]) -> bool:
    """Whether the first row of the body gives units, or names parts of what the header names."""
    stripped = (list(map(str.strip, row)) for row in body[:50])
    if is_value(second := next(stripped)).any():
        return False
    if all(re.fullmatch(r"(:?[-–=]+:?)?", cell) for cell in second):  # a rule, or no units at all
        return len(second) > 1
    signs, words = 0, set()
    for name, cell, column in zip(header, second, zip(*stripped, strict=True), strict=True):
        present = [each for each in column if each not in markers]
        if cell in (*markers, "-", name.strip()):  # blank, or merged with the cell above
            signs += len(present) == len(column)
        elif cell in _FILLERS or (not name.strip() and cell not in present):
            signs += 1
            words.add(cell)
        elif cell in present and (len(set(present)) > 1 or len(present) == len(column)):
            return False  # it is a value like any other, and not the one of a tick box
        elif present and is_value(present).mean() > 0.5 and not re.fullmatch(PLACEHOLDER, cell):
            signs += cell not in words or len(cell) <= 3
            words.add(cell)
    return bool(words) and signs >= 2


def _joined(upper: Row, lower: Row) -> list[str]:
    """A heading reaches over the blanks to its right, as far as the row below is filled."""
    names, heading = [], ""
    for above, below in zip(map(str.strip, upper), map(str.strip, lower), strict=True):
        heading = above or (heading if below else "")
        if not below.strip(":-–=") or below in (heading, *_FILLERS):
            names.append(above or (below if below in _FILLERS else ""))
        else:
            names.append(f"{shorten(heading, _LONGEST_HEADING, placeholder='…')} {below}".strip())
        heading = heading if below else ""
    return names


def _first_row(rows: Sequence[Row], markers: set[str], options: ReadOptions) -> tuple[int, bool]:
    """The index of the table's first row among these rows, and whether it is a header.

    Rows above are passed over only if they cannot be data: a lone text, or anything before a
    row that is plainly a header. Whatever else is there counts as the start of the table.
    """
    width = usual_width(rows)
    candidates = [i for i, row in enumerate(rows) if is_filled(row)]
    body, span = [i for i in candidates if len(rows[i]) == width], 0
    for i in body:
        if (span := max(span, len(filled(rows[i])))) == width:
            break
    start, full = candidates[0], next(i for i in body if 2 * len(filled(rows[i])) > span)
    if span == 2 and len(rows[start]) == 2 and not rows[start][0].strip():
        full = start  # the header that pandas gives one column and its index
    if full != start and _is_preamble(rows[:full], rows[full:], markers, options.header):
        start = full
    if width == 1 and options.header is not False:
        start = candidates[_titles_of_one_column([rows[i] for i in candidates], markers)]
    if options.header is not None:
        return start, options.header
    below = [row for row in rows[start + 1 :] if len(row) == len(rows[start])]
    return start, _vote(rows[start], below, markers) is not False


def _titles_of_one_column(rows: Sequence[Row], markers: set[str]) -> int:
    """The number of phrases or comments that stand above the name of a column of numbers."""
    texts = [" ".join(row).strip() for row in rows]
    values = is_value(texts) | np.isin(texts, list(markers))
    name = int(values.argmax()) - 1
    if name < 1 or values[name + 1 :].mean() < 0.9 or re.fullmatch(PLACEHOLDER, texts[name]):
        return 0
    return name * all(re.match(r"[#%]|sep=|\S+ ", text) for text in texts[:name])


def _is_preamble(
    rows: Sequence[Row], table: Sequence[Row], markers: set[str], header: bool | None
) -> bool:
    first, width = table[0], len(table[0])
    above = [row for row in rows if is_filled(row)]
    texts = [filled(row)[0] for row in above]
    below = [row for row in table[1:] if len(row) == width]
    named = header is not False and _vote(first, below, markers)
    narrow = all(len(row) < width for row in above)
    if named or (header and narrow) or all(text[0] in "#%" for text in texts):
        return True
    if any(len(filled(row)) > 1 for row in above) or is_value(texts).any():
        return False
    if named is None or not is_filled(rows[-1]):
        return True
    # Lone texts stand right above data.
    if narrow:
        return width > 2 or header is False  # else one column, whose texts hold the separator?
    return bool(is_value(first[:1])[0]) and all(row[0] for row in above)


def is_value(texts: Sequence[str]) -> np.ndarray:
    """True for each number or date."""
    distinct = set(texts)
    values = set(filter(_PLAIN_VALUE.fullmatch, distinct))
    if unsure := list(filter(MAY_BE_VALUE.match, distinct - values)):
        values.update(compress(unsure, arrow.matches(arrow.texts(unsure), f"{NUMBER}|{DATE_LIKE}")))
    return np.array([text in values for text in texts], bool)


def _holds_values(column: Iterable[str], markers: set[str]) -> bool:
    present = [text for cell in column if (text := cell.strip()) not in markers]
    return 2 * is_value(present).sum() > len(present)


def _vote(first: Row, below: Sequence[Row], markers: set[str]) -> bool | None:
    """Whether ``first`` is a header for the rows below it; None if nothing tells."""
    # The usual case, words alone with numbers below one of them, needs no look at every cell.
    if not is_value(names := list(map(str.strip, first))).any():
        columns = zip(names, zip(*below[:50], strict=True), strict=False)
        if any(name not in markers and _holds_values(cells, markers) for name, cells in columns):
            return True
    grid = np.array([[cell.strip() for cell in row] for row in [first, *below[:50]]], object)
    present = np.array([cell not in markers for cell in grid.flat]).reshape(grid.shape)
    values = is_value(grid.ravel().tolist()).reshape(grid.shape)
    numeric = 2 * values[1:].sum(axis=0) > present[1:].sum(axis=0) if below else values[0]
    words, numbers = numeric & present[0] & ~values[0], numeric & values[0]
    if numbers.any() and _are_headings(grid[:, numbers].tolist()):
        return True
    if words.any() and words.sum() >= numbers.sum():
        return True
    # Below a header, no column holds its name again.
    texts = np.flatnonzero(~numeric & present[0]).tolist()
    recurring = sum(any(row[j].strip() == grid[0, j] for row in below) for j in texts)
    if not numbers.any():
        return False if recurring >= 2 and 2 * recurring > len(texts) else None
    repetitive = any(0 < 4 * len(set(grid[1:, j])) <= len(grid) - 1 for j in texts)
    if words.any() or (repetitive and not recurring and len(below) < 150):
        raise InputError(
            f"cannot tell whether the row that starts {', '.join(first[:4])[:60]!r} names the "
            "columns or is data; say which with --header or --no-header"
        )
    return False


def _are_headings(grid: list[list[str]]) -> bool:
    """Whether the first row's numbers head their columns: 0, 1, 2; years; dates; wavelengths."""
    first, rest = grid[0], [cell for row in grid[1:] for cell in row]
    if len(first) >= 3 and first == [str(i) for i in range(len(first))]:
        return True
    if len(first) < 2 or len(set(first)) < len(first) or not rest:
        return False
    for form in (r"(19|20)\d\d", DATE_LIKE):
        if arrow.matches(arrow.texts(first), form).all():
            return bool(arrow.matches(arrow.texts(rest), form).mean() < 0.2)
    if not all(cell.isdecimal() and len(cell) < 10 for cell in first):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(first)}
    fractions = 2 * sum(not cell.lstrip("-").isdecimal() for cell in rest) > len(rest)
    return fractions and len(steps) == 1 and (len(first) >= 4 or first[:2] == ["0", "1"])


def to_block(rows: Sequence[Sequence[str | None]], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.Table.from_arrays([arrow.texts(cells) for cells in columns], names=[""] * width)


def without_blank_rows(block: pa.Table) -> pa.Table:
    """Drop empty lines and rows of bare separators."""
    blank = arrow.in_place(block.column(0)).starting_with(arrow.SPACE_INITIALS, 0)
    for index in range(block.num_columns):
        if len(blank):
            blank = blank[_is_blank(arrow.picked(block.column(index), blank))]
    if not len(blank):
        return block
    kept = np.ones(len(block), bool)
    kept[blank] = False
    return block.filter(arrow.from_numpy(kept))


def _is_blank(texts: arrow.Array) -> np.ndarray:
    is_empty = pc.invert(pc.binary_length(texts).cast(pa.bool_()))
    return arrow.to_numpy(pc.or_(is_empty, pc.utf8_is_space(texts)))


def blank_note(count: int) -> dict[str, str]:
    return {"blank": f"Skipped {count:,} blank row{'s' * (count > 1)}."} if count else {}
