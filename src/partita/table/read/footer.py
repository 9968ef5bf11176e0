"""Rows below a table that are not data: footnotes, and summaries such as a total."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from partita.table import arrow
from partita.table.columns import DEFAULT_NA
from partita.table.infer.cells import Cells
from partita.table.infer.numbers import EITHER, decimal_mark, read_numbers
from partita.table.infer.typed import as_text
from partita.table.read.grid import filled, is_value

_MOST_ROWS = 8
FOOTNOTE = re.compile(r"(?i)(sources?|notes?):.*|[*©].* .*|(generated|exported) (on|by|at) .*|```")
_NAMES = {
    "sum": r"(grand )?(total[se]?|suma?)|all|summe|gesamt\w*|insgesamt|totaal|somme|合計",
    "mean": r"(overall )?(average|avg|mean|median)|mittelwert|durchschnitt|moyenne|media|promedio",
    "least": r"min|minimum",
    "most": r"max|maximum",
    "spread": r"sd|std|st(andard|d)?\.? ?dev(iation)?",
    "count": r"count|n",
}
_NAME = re.compile("(?i)(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _NAMES.items()) + r")[:.]?")
Blocks = Callable[[], Iterator[pa.Table]]


def without_footer(block: pa.Table, notes: dict[str, str], blocks: Blocks) -> pa.Table:
    """``block`` is the last of ``blocks()``, which are read only if a row may be a summary."""
    if block.num_columns == 1:
        return block
    suspects: list[tuple[str, str]] = []
    for index in range(len(block) - 1, max(len(block) - 1 - _MOST_ROWS, 1), -1):
        row = [_text_at(column, index) for column in block.columns]
        if (kind := _suspected(row, block, len(suspects) + 1)) is None:
            break
        suspects.append((kind, (filled(row) or [""])[0]))
    # The longest run of these that sums up the rows above it.
    for count in range(len(suspects), 0, -1):
        if all(kind == "footnote" for kind, _ in suspects[:count]) or _sum_up(
            [kind for kind, _ in suspects[:count]][::-1], block, blocks
        ):
            for _, label in suspects[:count]:
                notes |= footer_note(label)
            return block[:-count]
    return block


def footer_note(label: str) -> dict[str, str]:
    return {label: f"The row {label[:40]!r} below the table was not read as data."}


def _text_at(column: arrow.Array, index: int) -> str:
    cell = column[index] if column.type == pa.string() else as_text(column[index : index + 1])[0]
    return cell.as_py() or ""


def _suspected(row: list[str], block: pa.Table, from_end: int) -> str | None:
    """What the row would be, going by its words: "footnote", a key of ``_NAMES``, or "unnamed"."""
    if len(cells := filled(row)) == 1 and FOOTNOTE.fullmatch(cells[0]):
        return "footnote"
    if not cells or not (named := _NAME.fullmatch(cells[0])):
        # With no name, only a blank first cell under full ones gives a total away.
        is_bare = bool(cells) and not row[0].strip() and len(block) > 4 and is_value(cells).all()
        return "unnamed" if is_bare and _text_at(block.column(0), -from_end - 1) else None
    labels = as_text(block.column([cell.strip() for cell in row].index(cells[0])))
    is_first = labels.index(labels[-from_end]).as_py() == len(block) - from_end
    others = [cell for cell in cells[1:] if cell not in ("-", cells[0])]
    return named.lastgroup if is_first and others and is_value(others).all() else None


def _sum_up(kinds: list[str], last: pa.Table, blocks: Blocks) -> bool:
    """Whether the last rows' numbers are what their names say of the rows above."""
    count = len(kinds)
    figures = np.array([_numbers(column)[-count:] for column in last.columns]).T
    n, total, squares = np.zeros((3, last.num_columns))
    least, most = np.full((2, last.num_columns), np.nan)
    pending = np.empty((0, last.num_columns))
    with np.errstate(all="ignore"):
        for block in blocks():
            X = np.vstack([pending, np.array(list(map(_numbers, block.columns))).T])
            X, pending = X[:-count], X[-count:]
            n, total = n + np.isfinite(X).sum(axis=0), total + np.nansum(X, axis=0)
            squares += np.nansum(X * X, axis=0)
            least = np.fmin(least, np.fmin.reduce(X, initial=np.inf))
            most = np.fmax(most, np.fmax.reduce(X, initial=-np.inf))
        mean = total / n
        spread = np.sqrt(np.maximum(squares / n - mean**2, 0))
        for kind, row in zip(kinds, figures, strict=True):
            is_sum = np.abs(row - total) <= 0.25 * np.abs(total) + 1e-9 * spread
            is_mean = np.abs(row - mean) <= 0.5 * spread
            fits = {
                "sum": is_sum | (is_mean & is_sum.any()),  # a row of totals averages its rates
                "unnamed": np.isclose(row, total, 1e-3) & (row > most),
                "mean": is_mean,
                "least": np.isclose(row, least, 1e-2),
                "most": np.isclose(row, most, 1e-2),
                "spread": np.isclose(row, spread, 0.15),
                "count": row == n,
            }.get(kind)
            given = np.isfinite(row) & (n > 0)
            needed = 0.5 if kind == "sum" else 1 if kind == "unnamed" else 0.75
            if fits is not None and not (given.any() and fits[given].mean() >= needed):
                return False
    return True


def _numbers(column: arrow.Array) -> np.ndarray:
    mark = decimal_mark(cells := Cells("", column, DEFAULT_NA))
    return read_numbers(cells, "." if mark == EITHER else mark)[0]
