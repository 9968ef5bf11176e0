"""Typed blocks kept in a temporary file, since a fit passes over a large file many times."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from partita.table.columns import Column, Table
from partita.table.layout import Layout


class Spool:
    """The file has no name, so nobody else can open it and nothing is left behind."""

    def __init__(self) -> None:
        self.is_complete = False
        #: Each block without its values, and where those start in the file.
        self._blocks: list[tuple[Table, int]] = []
        self._close: Callable[[], object] = lambda: None

    def record(self, blocks: Iterable[Table]) -> Iterator[Table]:
        """Pass the blocks on. If the disk has no room for them, the spool stays incomplete."""
        has_room = True
        for block in blocks:
            try:
                if has_room:
                    self._write(block)
            except OSError:
                has_room = False
                self._close()
            yield block
        self.is_complete = has_room

    def replay(self) -> Iterator[Table]:
        for block, start in self._blocks:
            self._file.seek(start)
            yield replace(block, columns=tuple(self._read(c, len(block)) for c in block.columns))

    def _read(self, column: Column, n_rows: int) -> Column:
        values = np.fromfile(self._file, column.values.dtype, n_rows * column.width)
        return replace(column, values=values.reshape(n_rows, *column.values.shape[1:]))

    def _write(self, block: Table) -> None:
        if not self._blocks:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._close = weakref.finalize(self, self._file.close)
        self._blocks.append((replace(block, columns=Layout.of(block).columns), self._file.tell()))
        for column in block.columns:
            column.values.tofile(self._file)
