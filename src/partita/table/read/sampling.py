"""A sample of a table that is too large to hold, drawn in two passes over its blocks.

The first pass hashes each row's content and notes example rows: one for each value of a
column that may be a category, its extremes and a missing cell. The second fetches the rows.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from partita.events import progress
from partita.kernels import even_steps, row_hashes
from partita.table.columns import Table, as_floats, extremes, placed, without_markers
from partita.table.infer.plans import Census, ColumnPlan
from partita.table.limits import MAX_SPELLINGS
from partita.table.outliers import outlying_cells
from partita.table.parallel import map_parts
from partita.table.read.reader import Block, Reader

#: A column of numbers with no more distinct values than this in a block may be a category.
_FEW_NUMBERS = 64
_CELLS, _FEWEST_ROWS = 8_000_000, 2_000  # of a sample
_SKETCH = 16_384  # which estimates a count to within about 1 %
_MISSING, _LEAST, _GREATEST, _AT_AN_END, _BETWEEN = (object() for _ in range(5))


@dataclass(frozen=True)
class Sample:
    block: Block
    #: The place of each of its rows in the table, and True for those that the draw itself gave.
    rows: np.ndarray
    drawn: np.ndarray
    hashes: np.ndarray
    n_rows: int
    censuses: dict[int, Census]

    def trimmed(self, table: Table) -> Table:
        """The typed sample less the examples that it turns out not to need."""
        kept, by_hash = self.drawn.copy(), np.argsort(self.hashes, kind="stable")
        if kept.all():
            return table
        for column in table.used:
            codes = column.values if column.kind == "category" else -column.missing.astype(int)
            unseen = by_hash[~np.isin(codes, codes[self.drawn])[by_hash]]
            kept[unseen[np.unique(codes[unseen], return_index=True)[1]]] = True
        kept[[cell.row for cell in outlying_cells(table)]] = True
        return table.take(np.flatnonzero(kept))


@dataclass
class _ColumnScan:
    """What one column has shown so far."""

    plan: ColumnPlan
    missing: int = 0
    #: The most numbers in a cell.
    width: int = 1
    #: For each value, the hash and place of the row with the least hash that holds it.
    examples: dict[Any, tuple[int, int]] = field(default_factory=dict)
    least: float = np.inf
    greatest: float = -np.inf
    #: The least hashes of its values, whose spacing tells how many are distinct.
    sketch: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @property
    def is_crowded(self) -> bool:
        """Whether it has too many values to be a category."""
        return len(self.examples) > MAX_SPELLINGS

    @property
    def is_vector(self) -> bool:
        lengths = self.examples.keys() - {_MISSING, _LEAST, _GREATEST}
        return self.width > 1 and len(lengths) == 1 and not self.plan.left_out

    def wanted(self, most: float) -> list[tuple[int, int]]:
        """The examples; of more than ``most``, only that of a missing cell."""
        is_few = len(self.examples) <= most
        return [row for value, row in self.examples.items() if is_few or value is _MISSING]

    def census(self, n_rows: int) -> Census:
        present, distinct = n_rows - self.missing, len(self.sketch)
        if distinct == _SKETCH:
            distinct = round((_SKETCH - 1) * 2**64 / float(self.sketch[-1]))
        return Census(n_rows, present, min(distinct, present))

    def note_values(self, content: np.ndarray) -> None:
        hashes = row_hashes(content[:, None], 0, 1)
        wanted = hashes < self.sketch[-1] if len(self.sketch) == _SKETCH else True
        self.sketch = np.union1d(self.sketch, hashes[wanted & (content == content)])[:_SKETCH]

    def note_extremes(
        self, numbers: np.ndarray, low: float, high: float, hashes: np.ndarray, start: int
    ) -> None:
        for key, value, is_record in (
            (_LEAST, low, low < self.least),
            (_GREATEST, high, high > self.greatest),
        ):
            if is_record:
                row = int((numbers == value).argmax())
                self.examples[key] = (int(hashes[row]), start + row)
        self.least, self.greatest = min(self.least, low), max(self.greatest, high)

    def note(self, view: "_View", hashes: np.ndarray, start: int) -> None:
        self.missing += int(np.count_nonzero(view.codes < 0))
        values, codes = [*(view.values or ()), _MISSING], view.codes
        if self.is_crowded or view.values is None:
            values, codes = [_BETWEEN, _MISSING], np.minimum(codes, 0)
        least = np.full(len(values), np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(least, codes, hashes)
        rows = np.flatnonzero(least[codes] == hashes)
        rows = rows[np.unique(codes[rows], return_index=True)[1][: MAX_SPELLINGS + 2]]
        found = zip(codes[rows].tolist(), hashes[rows].tolist(), rows.tolist(), strict=True)
        for code, row_hash, row in found:
            example = (row_hash, start + row)
            self.examples[values[code]] = min(example, self.examples.get(values[code], example))


@dataclass(frozen=True)
class _View:
    """A block's column: a number a cell to hash, and codes (-1 if missing) into some values."""

    content: np.ndarray
    codes: np.ndarray
    values: Sequence[Any] | None


def draw_sample(
    reader: Reader,
    plans: list[ColumnPlan],
    na: tuple[str, ...],
    size: int,
    seed: int,
    threads: int | None,
) -> Sample:
    scans, hashes, n_rows = [_ColumnScan(plan) for plan in plans], [], 0
    for block in reader.blocks():
        if len(block):
            hashes.append(_scan(block, scans, na, seed, n_rows, threads))
        progress("sampling", n_rows := n_rows + len(block))
    size = min(size, max(_CELLS // sum(scan.width for scan in scans), _FEWEST_ROWS))
    # Beside a vector, other columns only describe, so a long row for each text is not worth it.
    most = size if any(scan.is_vector for scan in scans) else np.inf
    examples = dict(w[::-1] for scan in scans for w in scan.wanted(most))
    drawn = _evenly_by_hash(hashes, n_rows, size)
    rows = np.union1d(drawn, np.array(list(examples), np.int64))
    row_hash = np.array([examples.get(row, 0) for row in rows.tolist()], np.uint64)
    censuses = {scan.plan.index: scan.census(n_rows) for scan in scans}
    return Sample(_fetch(reader, rows), rows, np.isin(rows, drawn), row_hash, n_rows, censuses)


def _scan(
    block: Block,
    scans: list[_ColumnScan],
    na: tuple[str, ...],
    seed: int,
    start: int,
    threads: int | None,
) -> np.ndarray:
    """Hash the block's rows and add its columns to their scans."""
    if isinstance(block, np.ndarray):
        matrix = np.ascontiguousarray(without_markers(as_floats(block), na))
        hashes, (low, high) = row_hashes(matrix, seed, threads), extremes(matrix)
        for scan, *column in zip(scans, matrix.T, low.tolist(), high.tolist(), strict=True):
            scan.note_extremes(column[0], column[1], column[2], hashes, start)
        gaps = np.isnan(low)
        scans = [w for w in scans if gaps[w.plan.index] or w.plan.kind == "category"]
    views = map_parts(lambda w: _view(block, w, na), scans, len(block), threads)
    if not isinstance(block, np.ndarray):
        fitted = [v.content for v, w in zip(views, scans, strict=True) if not w.plan.left_out]
        hashes = row_hashes(np.stack(fitted or [np.zeros(len(block))], axis=1), seed, threads)
    for scan, view in zip(scans, views, strict=True):
        scan.note(view, hashes, start)
        if not isinstance(block, np.ndarray):
            scan.note_values(view.content)
        low, high = np.fmin.reduce(view.content), np.fmax.reduce(view.content)
        scan.note_extremes(view.content, low, high, hashes, start)
    return hashes


def _view(block: Block, scan: _ColumnScan, na: tuple[str, ...]) -> _View:
    from partita.table.infer.cells import Cells
    from partita.table.infer.kinds import may_be_codes
    from partita.table.infer.numbers import EITHER, decimal_mark, read_numbers
    from partita.table.infer.vectors import is_listed

    if not isinstance(block, np.ndarray) and is_listed(block, scan.plan):
        return _of_lists(block[scan.plan.index], scan)
    cells = Cells.planned(block, scan.plan, na)
    numbers = cells.numbers if cells.timestamps is None else cells.timestamps
    numbers = cells.seconds if numbers is None else numbers
    if numbers is None and (mark := decimal_mark(cells)):
        numbers, strays = read_numbers(cells, "." if mark == EITHER else mark)
        numbers = None if strays.any() else numbers
    if numbers is not None and scan.is_crowded:
        return _View(numbers, -np.isnan(numbers).astype(np.int8), None)
    if numbers is None or scan.plan.kind == "category" or may_be_codes(cells, numbers):
        texts = cells.words.spellings.to_pylist()
        checksums = np.array([zlib.crc32(text.encode()) for text in texts], float)
        content = cells.words.spread(checksums, np.nan) if numbers is None else numbers
        return _View(content, cells.words.codes, texts)
    missing = np.isnan(numbers)
    if len(np.unique(numbers[:1000])) <= _FEW_NUMBERS:
        values = np.unique(numbers[~missing])
        if len(values) <= _FEW_NUMBERS:
            codes = np.where(missing, -1, np.searchsorted(values, numbers))
            return _View(numbers, codes, values.tolist())
    # With the extremes, a value between them shows that it is neither a constant nor a flag.
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    codes = ((numbers > low) & (numbers < high)).astype(np.int8) - missing
    return _View(numbers, codes, [_AT_AN_END, _BETWEEN])


def _of_lists(cells: Any, scan: _ColumnScan) -> _View:
    """Their lengths are the values, so that the sample shows it if those differ."""
    from partita.table import lists

    if not lists.holds_numbers(cells.type):  # typing the sample will say so
        return _View(np.zeros(len(cells)), np.zeros(len(cells), int), None)
    sizes = lists.lengths(cells)
    distinct, content = np.unique(sizes[sizes >= 0]), sizes.astype(float)
    if len(distinct) == 1 and distinct[0] and not scan.plan.left_out:
        vectors = lists.as_vectors(cells, int(distinct[0]))
        sizes[np.isnan(vectors[:, 0])] = -1
        content = (row_hashes(as_floats(vectors), 0, 1) >> np.uint64(11)).astype(float)
    scan.width = max(scan.width, int(sizes.max()))
    codes = np.where(sizes < 0, -1, distinct.searchsorted(sizes))
    return _View(np.where(sizes < 0, np.nan, content), codes, distinct.tolist())


def _evenly_by_hash(hashes: list[np.ndarray], n_rows: int, size: int) -> np.ndarray:
    """The places of evenly spaced rows in order of hash, which gives duplicates their due share.

    Each hash's low bits give way to the row's place, so that one array is sorted in place.
    """
    place = np.uint64((1 << n_rows.bit_length()) - 1)
    keys, end = np.empty(n_rows, np.uint64), n_rows
    while hashes:
        part = hashes.pop()
        keys[end - len(part) : end] = part & ~place | np.arange(end - len(part), end, dtype="u8")
        end -= len(part)
    keys.sort()
    return (keys[even_steps(n_rows, size)] & place).astype(np.int64)


def _fetch(reader: Reader, rows: np.ndarray) -> Block:
    parts = []
    for held, block in placed(reader.blocks()):
        first, last = np.searchsorted(rows, [held.start, held.stop])
        parts.append(_take(block, rows[first:last] - held.start))
        progress("sampling", int(last), len(rows))
    if not parts or isinstance(parts[0], np.ndarray):
        return np.concatenate(parts or [np.empty(0)])
    import pyarrow as pa

    return pa.concat_tables(parts)


def _take(block: Block, rows: np.ndarray) -> Block:
    if isinstance(block, np.ndarray):
        return block[rows]
    from partita.table import arrow

    return block.take(arrow.from_numpy(rows))
