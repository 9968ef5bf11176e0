"""Parquet and Arrow (Feather) files, and folders of Parquet parts; whole or in batches."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from partita.errors import InputError
from partita.table import limits, lists
from partita.table.infer.typed import workable
from partita.table.read.files import File
from partita.table.read.reader import Reader


class ColumnarReader(Reader):
    def __init__(
        self,
        schema: pa.Schema,
        n_rows: int,
        stored: int,
        read: Callable[[], pa.Table],
        batches: Callable[[int], Iterator[pa.RecordBatch]],
        is_encoded: bool = True,
    ) -> None:
        """``stored`` is the size in bytes, and ``batches`` takes a number of rows."""
        # pandas stores its index as columns. One with a name is written back, but not clustered.
        self._kept = [i for i, n in enumerate(schema.names) if not n.startswith("__index_level_")]
        super().__init__([schema.names[i] for i in self._kept])
        with suppress(ValueError, LookupError, TypeError):
            index = json.loads(schema.metadata[b"pandas"])["index_columns"]
            self.index = {name.strip() for name in index if isinstance(name, str)}
        size = max(stored, 8 * n_rows * len(schema), 1)
        self.is_large = size > limits.LARGE_BYTES
        self._read, self._batches = read, batches
        self._block_rows = limits.BLOCK_BYTES * n_rows // size + 1
        if is_encoded and any(map(lists.holds_numbers, schema.types)):
            self._block_rows = self._block_rows // 4 + 1  # decoding takes several times their size
            self._read = lambda: lists.gathered(batches(self._block_rows), schema, n_rows)

    def whole(self) -> pa.Table:
        if self._block is None:
            self._block = workable(self._read().select(self._kept))
        return self._block

    def blocks(self) -> Iterator[pa.Table]:
        if not self.is_large:
            yield self.whole()
            return
        for batch in self._batches(self._block_rows):
            if len(batch):
                yield workable(pa.Table.from_batches([batch]).select(self._kept))


def read_columnar(file: File) -> Reader:
    if file.magic.startswith(b"PAR1"):
        parquet = _parquet(file)
        size = _stored(parquet.metadata)
        return ColumnarReader(
            parquet.schema_arrow,
            parquet.metadata.num_rows,
            size,
            parquet.read,
            parquet.iter_batches,
        )
    from pyarrow import feather

    # Where it is not compressed, the table is a view of the mapped file.
    buffer, is_stream = pa.BufferReader(file.mapped()), file.magic[0] == 0xFF
    table = pa.ipc.open_stream(buffer).read_all() if is_stream else feather.read_table(buffer)
    return ColumnarReader(
        table.schema, len(table), table.nbytes, lambda: table, table.to_batches, is_encoded=False
    )


def read_folder(path: str) -> Reader:
    """The parts in the order of their numbers. Folders such as ``year=2024`` become columns."""
    from pyarrow import dataset

    parts = [
        str(part)
        for part in Path(path).rglob("*")
        if part.is_file()
        and not any(name[0] in "._" for name in part.relative_to(path).parts)
        and File(str(part)).magic.startswith(b"PAR1")
    ]
    if not parts:
        raise InputError(f"{path} is a folder with no Parquet file in it; name a file")
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part))
    settings = {"format": "parquet", "partitioning": "hive", "partition_base_dir": path}
    schemas, n_rows, stored = [dataset.dataset(parts, **settings).schema], 0, 0
    for part in parts:
        parquet = _parquet(File(part))
        schemas.append(parquet.schema_arrow)
        n_rows, stored = n_rows + parquet.metadata.num_rows, stored + _stored(parquet.metadata)
        if set(schemas[-1].names) != set(schemas[1].names):
            raise InputError(f"{part} has other columns than {parts[0]}; they are not one table")
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    found = dataset.dataset(parts, schema, **settings)

    def batches(rows: int) -> Iterator[pa.RecordBatch]:
        return found.to_batches(batch_size=rows, batch_readahead=1, fragment_readahead=1)

    return ColumnarReader(schema, n_rows, stored, found.to_table, batches)


def _parquet(file: File) -> Any:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file.native(), pre_buffer=False, buffer_size=1 << 16)
    if any(b"pandas.period" in (field.metadata or {}).values() for field in parquet.schema_arrow):
        with suppress(ImportError):  # Arrow knows periods only once pandas has taught it
            import pandas as pd

            pa.array(pd.period_range("2000", periods=1))
            return ParquetFile(file.native(), pre_buffer=False, buffer_size=1 << 16)
    return parquet


def _stored(metadata: Any) -> int:
    return sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
