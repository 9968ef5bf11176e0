"""Parquet files, whole or a few row groups' worth at a time."""

from collections.abc import Iterator

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from partita.table import limits
from partita.table.read.reader import Reader


class ParquetReader(Reader):
    def __init__(self, path: str) -> None:
        self._file = ParquetFile(pa.OSFile(path), pre_buffer=False, buffer_size=1 << 16)
        # pandas stores an index that has no name as a column; it is not part of the table.
        fields = self._file.schema_arrow.names
        self._kept = [i for i, name in enumerate(fields) if not name.startswith("__index_level_")]
        super().__init__([fields[i] for i in self._kept])
        metadata = self._file.metadata
        stored = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        size = max(stored, 8 * metadata.num_rows * len(fields), 1)
        self.is_large = size > limits.LARGE_BYTES
        self._block_rows = limits.BLOCK_BYTES * metadata.num_rows // size + 1

    def whole(self) -> pa.Table:
        if self._block is None:
            self._block = self._file.read().select(self._kept)
        return self._block

    def blocks(self) -> Iterator[pa.Table]:
        if not self.is_large:
            yield self.whole()
            return
        for batch in self._file.iter_batches(self._block_rows):
            yield pa.Table.from_batches([batch]).select(self._kept)
