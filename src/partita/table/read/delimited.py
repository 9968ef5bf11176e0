"""CSV and its kin. The first lines tell the form; Arrow then splits the whole file into texts."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, product, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from partita.errors import InputError
from partita.table import arrow, limits
from partita.table.columns import DEFAULT_NA
from partita.table.options import ReadOptions
from partita.table.read import grid
from partita.table.read.footer import FOOTNOTE, Blocks, footer_note, without_footer
from partita.table.read.reader import Reader
from partita.table.read.scan import Scan
from partita.table.read.separators import BLANKS, Record, evened, split, split_head
from partita.table.read.textfile import TextFile

_GUARD = r"^'(\s*[-+=@])"
_GAPS = ("", *DEFAULT_NA)
_FEW_BYTES = 1 << 18  # which one thread splits before a second has woken


class DelimitedReader(Reader):
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self._text, self._threads = text, options.n_threads != 1
        self._separator, head = split_head(text, options)
        rows = [cells for _, cells in head]
        if not any(map(grid.is_filled, rows)):
            raise InputError(f"{text.title} is empty")
        limits.check_width(grid.usual_width(rows))
        spare = evened(rows)
        top = grid.find_table(rows, options)
        #: The cells on a line, of which the last may be a blank after a trailing separator.
        self._width = len(top.header or rows[top.first])
        header = top.header and [re.sub(_GUARD, r"\1", name) for name in top.header]
        super().__init__(header[: self._width - spare] if header else self._width)
        self.notes |= top.notes
        self.is_large = text.size > limits.LARGE_BYTES
        self.semicolons, self.may_lead_with_key = self._separator == ";", not header
        self._sample = [row for row in rows[top.first :] if len(row) == self._width]
        self._first_line = head[top.first][0] if rows[top.first :] else 0
        if self._width == 1 and header and self._first_line:  # an empty line is a missing cell
            self._first_line = head[top.first - 1][0] + 1 + header[0].count("\n")
        self._checked = False
        self._scan = Scan(text, self._first_line, self._separator)

    def whole(self) -> pa.Table:
        if self._block is None:
            blocks = list(self._filled(stream=False))
            self._block = pa.concat_tables(self._tidy(iter(blocks), blocks.__iter__))
        return self._block

    def blocks(self) -> Iterator[pa.Table]:
        if not self.is_large:
            return iter([self.whole()])
        return self._tidy(self._filled(stream=True), lambda: self._filled(stream=True))

    def where(self, row: int) -> str:
        lines = (line for line, row in self._records() if self._width == 1 or grid.is_filled(row))
        return f"line {next(islice(lines, row, None), '?')}"

    def _tidy(self, blocks: Iterator[pa.Table], again: Blocks) -> Iterator[pa.Table]:
        last = next(blocks, None) or grid.to_block([], len(self.header))
        for block in blocks:
            if len(block) < 16:  # a footer must not lie across two blocks
                block = pa.concat_tables([last, block])
            else:
                yield last
            last = block
        yield without_footer(last, self.notes, again)

    def _filled(self, stream: bool) -> Iterator[pa.Table]:
        """The blocks without their blank rows, which are counted."""
        skipped = 0
        for block in self._parsed(stream):
            if self._width > len(self.header):
                if not arrow.matches(block.columns[-1], r"\s*").all():
                    self._check()
                block = block.remove_column(self._width - 1)
            kept = block if self._width == 1 else grid.without_blank_rows(block)
            skipped += len(block) - len(kept)
            if len(kept):
                yield _unguarded(kept)
        self.notes |= grid.blank_note(skipped + self._spaces)

    def _parsed(self, stream: bool) -> Iterator[pa.Table]:
        done, self._spaces = 0, 0
        if not self._first_line:
            return
        head, separator = self._text.head, self._separator
        # Arrow knows neither runs of blanks nor a space between a separator and a quote.
        if separator != BLANKS and not self._has_padded_quotes():
            try:
                for block in _but_last(self._arrow_blocks(stream), self._final_empty_lines()):
                    broken = self._broken_columns(block)
                    # On the border of its buffers, Arrow takes the LF out of a quoted CRLF.
                    returns = (column for column in broken if arrow.holds_any(column, "\r"))
                    if any(arrow.matches(c, r"(?s).*\r([^\n].*)?").any() for c in returns):
                        break
                    yield block
                    done += len(block)
                else:
                    return
            except (pa.ArrowInvalid, UnicodeError):
                self._check()
                raise
        if any('"' in line for line in head):
            self._check(strict=separator != BLANKS)
        rows = islice((cells for _, cells in self._records()), done, None)
        size = limits.BLOCK_BYTES // 64 // self._width + 1
        batches = iter(lambda: list(islice(rows, size)), [])
        blocks = (grid.to_block(batch, self._width) for batch in batches)
        yield from _but_last(blocks, self._final_empty_lines())

    def _broken_columns(self, block: pa.Table) -> list[arrow.Array]:
        """Those with line breaks in their cells, once it is clear that no stray quote made them."""
        columns = block.columns if self._scan.has_quotes else []
        broken = [column for column in columns if arrow.holds_any(column, "\r\n")]
        if not broken or self._checked:
            return broken
        if self._scan.quotes_are_paired:
            # Cells that have swallowed a line hold its separators.
            suspects = _holding(_holding(block, self._separator, self._width - 1), "\r\n", 1)
            rows = zip(*(column.to_pylist() for column in suspects.columns), strict=True)
            if not any(map(self._swallowed, rows)):
                return broken
        self._check()
        return broken

    def _has_padded_quotes(self) -> bool:
        """Whether a space stands between a separator and a quote that opens a cell."""
        head, padded = "".join(self._text.head), f'{self._separator} "'
        if padded not in head:
            return False
        start = re.escape(self._separator)
        return padded in re.sub(rf'(?<![^{start}\r\n])"(?:[^"]|"")*+"', "", head)

    def _final_empty_lines(self) -> int:
        """They end a file, and are no rows even of a single column."""
        if self._text.file.codec or self._text.encoding.startswith(("utf-16", "utf-32")):
            lines = reversed(deque(self._text.lines(), 1000)) if self._width == 1 else []
        else:
            lines = self._text.file.mapped()[-4096:].decode("latin-1").splitlines(True)[::-1]
        return sum(1 for _ in takewhile(lambda line: not line.strip("\r\n"), lines))

    def _arrow_blocks(self, stream: bool) -> Iterator[pa.Table]:
        text, names = self._text, [str(i) for i in range(self._width)]
        settings: dict[str, Any] = {
            "read_options": csv.ReadOptions(
                use_threads=self._threads and text.size > _FEW_BYTES,
                block_size=self._chunk_bytes(stream),
                skip_rows=self._first_line - 1,
                column_names=names,
                encoding=text.encoding,
            ),
            "parse_options": csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=self._scan.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=self._on_ragged,
            ),
            "convert_options": csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=not self._scan.is_ascii
            ),
        }
        file, blank = text.file.native(), [""] * self._width
        if not stream:
            yield csv.read_csv(file, **settings).rename_columns(blank)
            return
        batches, size = [], 0
        for batch in csv.open_csv(file, **settings):
            batches.append(batch)
            if (size := size + batch.nbytes) >= limits.BLOCK_BYTES:
                yield pa.Table.from_batches(batches).rename_columns(blank)
                batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches).rename_columns(blank)

    def _chunk_bytes(self, stream: bool) -> int:
        """What one thread splits at a time. No line may cross two borders between chunks."""
        text, line = self._text, max(map(len, self._text.head))
        # Every column pays a fixed cost for each chunk, so a wide table needs larger ones.
        size = max(
            limits.BLOCK_BYTES // 8, min((200 if stream else 2000) * line, 1 << 26), 2 * line
        )
        if stream or text.file.codec or text.encoding != "utf-8":
            return size
        return min(size, max(text.size // 2 + 1, _FEW_BYTES))

    def _skips_footnote(self, text: str) -> bool:
        """Whether a line of one cell in a wider table is a footnote, which is then noted."""
        if found := FOOTNOTE.fullmatch(text.strip()):
            self.notes |= footer_note(found[0])
        return bool(found)

    def _on_ragged(self, row: Any) -> str:
        if row.actual_columns == 1 and self._skips_footnote(row.text.strip().strip('"')):
            return "skip"
        if re.sub(r'"\s*"', "", row.text).strip(f" \t\x1a{self._separator}"):
            return "error"
        self._spaces += 1
        return "skip"

    def _check(self, strict: bool = True) -> None:
        """Go through the file once, slowly, to name the line of any fault."""
        if self._checked:
            return
        for line, cells in self._records(strict):
            if grid.is_filled(cells[len(self.header) :]):
                raise self._text.ragged(line, len(cells), len(self.header))
            if count := self._swallowed(cells):
                raise InputError(
                    f"{self._text.title}, line {line}: a stray quote makes one cell of the {count} "
                    'lines from there; remove it, or write it as """"'
                )
        self._checked = True

    def _swallowed(self, cells: Sequence[str]) -> int:
        """The number of lines in a record, if each of them would be a row but for the quotes."""
        if "\n" not in (text := self._separator.join(cells)) and "\r" not in text:
            return 0
        lines = re.split(r"[\r\n]+", text)
        rows = [line.split(self._separator) if self._width > 1 else [line] for line in lines]
        if any(len(row) != self._width for row in rows):
            return 0
        quoted = next(j for j, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
        rows[0][quoted] = rows[0][quoted].strip()
        numeric = [j for j in self._numeric if j != quoted or self._width == 1]
        values = [row[j].strip() for row in rows for j in numeric if row[j].strip() not in _GAPS]
        is_ditto = not rows[0][quoted] and (self._width > 1 or not rows[-1][0])
        plain = grid.is_value(values).all() if values else len(rows) > 2 and self._width > 2
        return len(rows) * bool(plain or is_ditto)

    @cached_property
    def _numeric(self) -> list[int]:
        columns = enumerate(map(grid.filled, zip(*self._sample, strict=True)))
        return [j for j, cells in columns if cells and grid.is_value(cells).mean() > 0.5]

    def _records(self, strict: bool = False) -> Iterator[Record]:
        before = self._first_line - 1
        lines = islice(self._text.lines(), before, None)
        for line, cells in split(
            self._text, chain(["\n"] * before, lines), self._separator, strict
        ):
            if len(cells) == self._width:
                yield line, cells
            elif grid.is_filled(cells) and not (len(cells) == 1 and self._skips_footnote(cells[0])):
                raise self._text.ragged(line, len(cells), len(self.header))
            elif not cells and line > before:
                yield line, [""] * self._width


def _but_last(blocks: Iterator[pa.Table], count: int) -> Iterator[pa.Table]:
    last = None
    for block in blocks:
        if last is not None:
            yield last
        last = block
    if last is not None:
        yield last[: max(len(last) - count, 0)]


def _holding(block: pa.Table, characters: str, least: int) -> pa.Table:
    """The rows whose cells hold these characters at least so many times in all."""
    counts = np.zeros(len(block), np.intp)
    for column, character in product(block.columns, characters):
        if arrow.holds_any(column, character):
            counts += arrow.in_place(column).counts(ord(character))
    return block.filter(arrow.from_numpy(counts >= least))


def _unguarded(block: pa.Table) -> pa.Table:
    """Without the apostrophe that keeps a spreadsheet from running a cell, as ``--out`` adds."""
    for index, column in enumerate(block.columns):
        if (texts := arrow.in_place(column)).holds_any(b"'") and len(texts.starting_with(b"'", 2)):
            block = block.set_column(index, "", pc.replace_substring_regex(column, _GUARD, r"\1"))
    return block
