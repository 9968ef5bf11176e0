"""A source's cells as they came: to name rows by, and to write back."""

from collections.abc import Iterator

import numpy as np

from partita.table.columns import Block
from partita.table.options import ReadOptions
from partita.table.source import Source


def options_of(source: Source) -> ReadOptions:
    """Those that it will read by. They can be changed until then."""
    return source._options


def header_of(source: Source) -> list[str]:
    return source._reader.header


def blocks_of(source: Source) -> Iterator[Block]:
    return source._raw_blocks()


def texts_at(source: Source, name: str, rows: np.ndarray) -> dict[int, str]:
    """The cells of one column in these rows, less the blank ones. Reading stops after the last."""
    from partita.table import arrow
    from partita.table.infer.typed import as_text

    index, found, start = source.names.index(name), dict[int, str](), 0
    for block in blocks_of(source) if len(rows) else ():
        own = rows[(start <= rows) & (rows < start + len(block))]
        cells = arrow.from_numpy(block[:, index]) if isinstance(block, np.ndarray) else block[index]
        texts = as_text(cells.take(arrow.from_numpy(own - start))).to_pylist()
        found |= {row: t.strip() for row, t in zip(own.tolist(), texts, strict=True) if t}
        if (start := start + len(block)) > rows.max():
            break
    return found
