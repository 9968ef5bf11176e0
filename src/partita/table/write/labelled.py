"""The input's rows written back with their labels, as CSV or Parquet."""

import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from partita.errors import InputError
from partita.events import progress
from partita.table import arrow, lists
from partita.table.columns import Block
from partita.table.infer.numbers import NUMBER
from partita.table.infer.typed import as_text
from partita.table.parallel import map_parts
from partita.table.write.added import Added
from partita.table.write.atomic import atomic_write
from partita.table.write.paths import output_format

_PIECE_CELLS = 1 << 20
_MAY_START_FORMULA = b"=+-@ \t\r\n"


def write_labelled(
    path: str | os.PathLike[str],
    header: list[str],
    blocks: Iterable[Block],
    added: Added,
    n_threads: int | None = None,
) -> int:
    """Returns the number of cells that were guarded against running as a formula."""
    form = output_format(path)
    if form == "xlsx":
        raise InputError(f"cannot write {os.fspath(path)}: a workbook needs a result or a model")
    tables = labelled(map(_unmixed, blocks) if form == "parquet" else blocks, header, added)
    with atomic_write(path) as file:
        if form == "parquet":
            _write_parquet(file, tables)
            return 0
        zipped = os.fspath(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 3, file, 0) if zipped else nullcontext(file) as sink:
            return _write_text(sink, added.header(header), tables, form, n_threads)


def labelled(blocks: Iterable[Block], header: list[str], added: Added) -> Iterator[pa.Table]:
    """The rows with their labels, in pieces small enough to keep Ctrl-C prompt."""
    header, labels = added.header(header), added.labels
    done = 0
    for block in blocks:
        numbers = sum(map(lists.mean_length, getattr(block, "columns", ())))
        step = max(4 * _PIECE_CELLS // (len(header) + 4 * numbers), 1 if numbers else 2000)
        for start in range(0, len(block), step):
            piece = block[start : start + step]
            if done + len(piece) > len(labels):
                raise InputError(f"the table has more rows than the {len(labels):,} labels")
            columns = (
                map(arrow.from_numpy, piece.T) if isinstance(piece, np.ndarray) else piece.columns
            )
            own = added.columns(slice(done, done + len(piece)))
            yield pa.Table.from_arrays([*columns, *own], names=header)
            progress("writing", done := done + len(piece), len(labels))
    if done < len(labels):
        raise InputError(f"the table has {done:,} rows, but there are {len(labels):,} labels")


def _write_parquet(file: Any, tables: Iterator[pa.Table]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _unmixed(block: Block) -> Block:
    """With one type for each column: numbers if its cells all are, and else text."""
    for index, column in enumerate(getattr(block, "columns", ())):
        if column.type == arrow.MIXED:
            text, numbers = column.flatten()
            are_numbers = numbers.null_count == text.null_count
            exact = are_numbers and not arrow.matches(text, r"-?\d{16,}").any()
            block = block.set_column(index, "", numbers if exact else text)
    return block


def _write_text(
    file: Any, header: list[str], tables: Iterator[pa.Table], separator: str, n_threads: int | None
) -> int:
    to_lines = partial(_lines, separator=separator)
    names = pa.Table.from_arrays([arrow.texts([name]) for name in header], names=header)
    lines, guarded = to_lines(names.to_batches()[0])
    file.write(lines)
    for table in tables:
        if table.num_columns * table.column(0).num_chunks > 2000:  # each chunk has a fixed cost
            table = table.combine_chunks()
        batches = table.to_batches(len(table) // 4 + 2000)
        for lines, count in map_parts(to_lines, batches, len(table), n_threads):
            file.write(lines)
            guarded += count
    return guarded


def _lines(batch: pa.RecordBatch, separator: str) -> tuple[np.ndarray, int]:
    """The rows as the bytes of CSV lines, and the number of cells guarded."""
    columns, guarded = [], 0
    for column in batch.columns:
        text = lists.as_json(column) if lists.holds_numbers(column.type) else as_text(column)
        if text.null_count:
            text = pc.coalesce(text, arrow.scalar(""))
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            text, count = _guarded(text)
            text, guarded = _quoted(text, separator), guarded + count
        columns.append(text)
    columns[-1] = _joined(columns[-1], "\n")
    lines = pc.binary_join_element_wise(*columns, arrow.scalar(separator))
    return arrow.text_buffers(lines)[1], guarded


def _guarded(text: arrow.Array) -> tuple[arrow.Array, int]:
    """Put an apostrophe before what a spreadsheet would run: not a number or a lone sign."""
    if not len(rows := arrow.in_place(text).starting_with(_MAY_START_FORMULA, 2)):
        return text, 0
    suspects = arrow.picked(text, rows)
    try:
        for some in (suspects[:16], suspects):  # the usual case, negative numbers, is quickly told
            some.cast("float64")
        return text, 0
    except pa.ArrowInvalid:
        harmless = arrow.matches(suspects, rf"\s*(?:{NUMBER}|[-+=@]|-(?i:inf))\s*")
    suspect = np.zeros(len(text), bool)
    suspect[rows] = arrow.matches(suspects, r"(?s)\s*[-+=@].*") & ~harmless
    return pc.if_else(arrow.from_numpy(suspect), _joined("'", text), text), int(suspect.sum())


def _quoted(text: arrow.Array, separator: str) -> arrow.Array:
    # A spreadsheet may take a semicolon or a tab for the separator, and what follows for a formula.
    special = f'"\r\n;\t{separator}'
    if not arrow.holds_any(text, special):
        return text
    quoted = _joined('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, f"[{special}]"), quoted, text)


def _joined(*parts: arrow.Array | str) -> arrow.Array:
    operands = [arrow.scalar(part) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*operands)
