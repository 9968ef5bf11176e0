"""What parts the cells of a text file, as its first lines show."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from partita.errors import InputError
from partita.table.options import ReadOptions
from partita.table.read import grid
from partita.table.read.textfile import TextFile

# In the order that wins a tie: commas also stand within numbers, and spaces within texts.
_SEPARATORS = "\t;|,"
BLANKS = " "

Record = tuple[int, list[str]]


def split(
    text: TextFile, lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[Record]:
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return text.records(lines, delimiter=separator, strict=strict)


def split_head(text: TextFile, options: ReadOptions) -> tuple[str, list[Record]]:
    """The separator, and the first records but for empty lines."""

    @cache
    def records(separator: str) -> list[Record]:
        return [record for record in split(text, text.head, separator) if record[1]]

    separator = options.separator or _find_separator(text, records, options.decimal)
    return separator, records(separator)


def _find_separator(
    text: TextFile, records: Callable[[str], list[Record]], decimal: str | None
) -> str:
    """The separator that gives the most lines one same number of cells."""
    head = "".join(text.head)

    @cache
    def evenness(separator: str) -> float:
        if separator == BLANKS or separator in head:
            with suppress(InputError):
                rows = [cells for _, cells in records(separator) if grid.is_filled(cells)]
                if (width := grid.usual_width(rows)) > 1:
                    return sum(len(row) == width for row in rows) / len(rows)
        return 0

    lines = grid.filled(text.head)
    best = max(_SEPARATORS, key=evenness)
    if best == "," and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]):
        if decimal == ",":
            return ";"
        if "," not in lines[0] and any("," in line for line in lines):
            raise InputError(
                f"{text.title} may hold one column with decimal commas, or two with no header; "
                "say which with --decimal , or --separator ,"
            )
    if evenness(best) > 0.5:
        return best
    if evenness(BLANKS) > 0.5 and _is_aligned(lines):
        return BLANKS
    return best if evenness(best) else ","


def _is_aligned(lines: list[str]) -> bool:
    """Whether blanks set columns apart, and do not just stand in "New York", "5 kg" or "1 234"."""
    lines = lines[1:] or lines
    if grid.is_value(lines).all():
        return False
    values = grid.is_value([cell for line in lines for cell in line.split()])
    if any("  " in line for line in lines):
        return bool(values.any())
    return bool(values.mean() > (0.6 if len(lines[-1].split()) > 2 else 0.9))


def evened(rows: list[list[str]]) -> bool:
    """Mend a header that differs from its rows by a trailing separator. True if they have one."""
    width = grid.usual_width(rows[1:])
    full = (i for i, row in enumerate(rows) if len(row) == width and grid.is_filled(row))
    start = next(full, 0)
    above, body = rows[start - 1], [row for row in rows[start:] if len(row) == width]
    if start and len(above) == width + 1 and len(grid.filled(above)) == width and not above[-1]:
        above.pop()
        return False
    is_short = start and len(grid.filled(above)) == len(above) == width - 1 > 1
    if is_short and not any(row[-1].strip() for row in body):
        above.append("")
        return True
    return False
