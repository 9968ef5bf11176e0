"""CSV and its kin. The first lines tell the form; Arrow then splits the whole file into texts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import csv

from partita.errors import InputError
from partita.table import arrow, limits
from partita.table.options import ReadOptions
from partita.table.read import grid
from partita.table.read.reader import Reader
from partita.table.read.textfile import TextFile

# In the order that wins a tie: commas also stand within numbers, and spaces within texts.
_SEPARATORS = "\t;|,"
_BLANKS = " "

Record = tuple[int, list[str]]


class DelimitedReader(Reader):
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self._text, self._threads = text, options.n_threads != 1
        self._separator = options.separator or _find_separator(text, options)
        head = list(_split(text, text.head, self._separator))
        rows = [cells for _, cells in head]
        if not any(map(grid.filled, rows)):
            raise InputError(f"{text.title} is empty")
        limits.check_width(grid.usual_width(rows))
        start, has_header = grid.find_table(rows, options)
        self._width = len(rows[start])
        super().__init__(rows[start] if has_header else self._width)
        self.notes |= grid.opening_notes(rows[:start], has_header)
        self.is_large = text.size > limits.LARGE_BYTES
        self.point_is_usual = self._separator != ";"
        self.may_lead_with_key = not has_header
        data = head[start + has_header :]
        self._first_line = data[0][0] if data else len(text.head) + 1
        self._checked = False

    def whole(self) -> pa.Table:
        if self._block is None:
            self._block = pa.concat_tables(self._tidy(self._parsed(stream=False)))
        return self._block

    def blocks(self) -> Iterator[pa.Table]:
        return self._tidy(self._parsed(stream=True)) if self.is_large else iter([self.whole()])

    def where(self, row: int) -> str:
        lines = (line for line, cells in self._records() if self._width == 1 or grid.filled(cells))
        return f"line {next(islice(lines, row, None), '?')}"

    def _tidy(self, blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
        last, blank_rows = grid.to_block([], self._width), 0
        for block in blocks:
            kept = grid.without_blank_rows(block)
            blank_rows += len(block) - len(kept)
            if len(kept):
                if len(last):
                    yield last
                last = kept
        self.notes |= grid.blank_note(blank_rows)
        yield grid.without_footer(last, self.notes)

    def _parsed(self, stream: bool) -> Iterator[pa.Table]:
        if self._first_line > len(self._text.head):
            return
        try:
            for block in self._split_blocks(stream):
                # A quote that is never closed makes one cell of all the lines after it.
                if any(arrow.holds_any(column, "\r\n") for column in block.columns):
                    self._check()
                yield block
        except (pa.ArrowInvalid, UnicodeError):
            self._check()
            raise

    def _split_blocks(self, stream: bool) -> Iterator[pa.Table]:
        head = self._text.head
        # Arrow knows neither runs of blanks nor a space between a separator and a quote.
        if self._separator == _BLANKS or any(f'{self._separator} "' in line for line in head):
            rows = (cells for _, cells in self._records())
            while batch := list(islice(rows, limits.BLOCK_BYTES // 64 // self._width + 1)):
                yield grid.to_block(batch, self._width)
        else:
            yield from self._arrow_blocks(stream)

    def _arrow_blocks(self, stream: bool) -> Iterator[pa.Table]:
        text, names = self._text, [str(i) for i in range(self._width)]
        line, rows = max(map(len, text.head)), 200 if stream else 2000  # the least in a chunk
        settings: dict[str, Any] = {
            "read_options": csv.ReadOptions(
                use_threads=self._threads,
                block_size=max(limits.BLOCK_BYTES // 8, min(rows * line, 1 << 26), 2 * line),
                skip_rows=self._first_line - 1,
                column_names=names,
                encoding=text.encoding,
            ),
            "parse_options": csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=True,
                invalid_row_handler=self._on_ragged,
            ),
            "convert_options": csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        }
        file = pa.input_stream(pa.OSFile(text.path), compression="gzip" if text.gzipped else None)
        if not stream:
            yield csv.read_csv(file, **settings).rename_columns([""] * self._width)
            return
        batches, size = [], 0
        for batch in csv.open_csv(file, **settings):
            batches.append(batch)
            if (size := size + batch.nbytes) >= limits.BLOCK_BYTES:
                yield pa.Table.from_batches(batches)
                batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches)

    def _on_ragged(self, row: Any) -> str:
        return "error" if row.text.strip(f" \t\x1a{self._separator}") else "skip"

    def _check(self) -> None:
        """Go through the file once, slowly, to name the line of any fault."""
        if not self._checked:
            for _ in self._records(strict=True):
                pass
            self._checked = True

    def _records(self, strict: bool = False) -> Iterator[Record]:
        before = self._first_line - 1
        lines = ("" if i < before else line for i, line in enumerate(self._text.lines()))
        for line, cells in _split(self._text, lines, self._separator, strict):
            if len(cells) == self._width:
                yield line, cells
            elif grid.filled(cells):
                raise self._text.ragged(line, len(cells), self._width)


def _split(
    text: TextFile, lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[Record]:
    if separator == _BLANKS:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return text.records(lines, delimiter=separator, strict=strict)


def _find_separator(text: TextFile, options: ReadOptions) -> str:
    """The separator that gives the most lines one same number of cells."""

    def evenness(separator: str) -> float:
        with suppress(InputError):
            rows = [cells for _, cells in _split(text, text.head, separator) if grid.filled(cells)]
            if (width := grid.usual_width(rows)) > 1:
                return sum(len(row) == width for row in rows) / len(rows)
        return 0

    lines = grid.filled(text.head)
    best = max(_SEPARATORS, key=evenness)
    if best == "," and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]):
        if options.decimal == ",":
            return ";"
        if "," not in lines[0] and any("," in line for line in lines):
            raise InputError(
                f"{text.title} may hold one column with decimal commas, or two with no header; "
                "say which with --decimal , or --separator ,"
            )
    if evenness(best) > 0.5:
        return best
    if evenness(_BLANKS) > 0.5 and _is_aligned(lines):
        return _BLANKS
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
