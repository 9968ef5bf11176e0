"""Where the rows are. The driver sees memory, a stream and Dask alike, as blocks to fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Partition, Rows, as_matrix, as_rows, is_sparse

Value = TypeVar("Value")
BlockFunction = Callable[[Rows, BlockPool], Value]

BLOCK_CELLS = 1 << 20  # converted at a time


class Blocks:
    """Rows in one or more blocks, each of which fits in memory."""

    extent: Extent
    d: int
    single: bool  # whether centres are kept to float32
    spherical: bool

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        """Merge ``function`` of every block, in any grouping."""
        raise NotImplementedError


class Local(Blocks):
    """Rows of one array. Their blocks are folded in order, so results can be kept for each row."""

    pool: BlockPool

    def placed(self) -> Iterator[tuple[slice, Rows]]:
        """Each block in order, after the rows that it holds."""
        raise NotImplementedError

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        return reduce(merge, (function(rows, self.pool) for _, rows in self.placed()))

    def each(self, function: BlockFunction[np.ndarray]) -> np.ndarray:
        """Join what ``function`` gives for the rows of each block."""
        return joined([function(rows, self.pool) for _, rows in self.placed()])

    def weights(self) -> np.ndarray:
        return self.each(weights_of)

    def zero_rows(self) -> np.ndarray:
        """The positions of rows that have no direction."""
        raise NotImplementedError

    def at(self, index: np.ndarray) -> tuple[Rows, np.ndarray | None]:
        """Rows that hold these, and where among them; None if they hold no others."""
        raise NotImplementedError

    def dense(self, index: np.ndarray) -> np.ndarray:
        """A copy of these rows."""
        rows, among = self.at(index)
        return rows.X if among is None else rows.dense(among)


class InMemory(Local):
    def __init__(
        self, rows: Rows, spherical: bool, pool: BlockPool, single: bool | None = None
    ) -> None:
        self.rows, self.d, self.spherical, self.pool = rows, rows.d, spherical, pool
        self.extent = Extent.of(rows, pool)
        self.single = is_single(rows.X.dtype) if single is None else single

    def placed(self) -> Iterator[tuple[slice, Rows]]:
        yield slice(0, self.rows.n), self.rows

    def at(self, index: np.ndarray) -> tuple[Rows, np.ndarray | None]:
        return self.rows, index

    def zero_rows(self) -> np.ndarray:
        return _zero_rows(self.rows)

    def partition(self, k: int) -> Partition:
        return Partition(self.rows, k, self.extent.grid(), self.pool)


class Converted(Local):
    """An array that is made floats, or scaled to unit length, a block at a time."""

    def __init__(
        self, X: np.ndarray, weights: np.ndarray | None, spherical: bool, pool: BlockPool
    ) -> None:
        self.X, self.given, self.spherical, self.pool = X, weights, spherical, pool
        self.d, self.single = X.shape[1], is_single(X.dtype)
        extents, self.zeros, weighted = [], [], []
        for part, rows in self.placed():
            extents.append(Extent.of(rows, pool, "X", part.start))
            self.zeros.append(part.start + _zero_rows(rows))
            weighted.append(weights_of(rows))
        self.extent, self.counted = reduce(Extent.merged, extents), np.concatenate(weighted)

    def weights(self) -> np.ndarray:
        return self.counted

    def zero_rows(self) -> np.ndarray:
        return np.concatenate(self.zeros)

    def placed(self) -> Iterator[tuple[slice, Rows]]:
        return converted(self.X, self.given, self.spherical, self.pool)

    def at(self, index: np.ndarray) -> tuple[Rows, np.ndarray | None]:
        return as_rows(self.X, self.spherical, None, self.pool, index), None


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The blocks' results end to end, without a copy if there is one block."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def weights_of(rows: Rows, pool: BlockPool | None = None) -> np.ndarray:
    return np.ones(rows.n) if rows.weights is None else rows.weights


def _zero_rows(rows: Rows) -> np.ndarray:
    if rows.weights is None or rows.weights.all():
        return np.empty(0, np.intp)
    return (rows.errors(np.zeros((1, rows.d))) == 0).nonzero()[0]


def holds_sparse(blocks: Blocks) -> bool:
    return isinstance(blocks, InMemory) and is_sparse(blocks.rows.X)


def is_single(dtype: np.dtype) -> bool:
    return dtype.kind == "f" and dtype.itemsize <= 4


def _needs_blocks(X: np.ndarray, spherical: bool) -> bool:
    return not is_sparse(X) and (spherical or X.itemsize < 4) and X.size > 4 * BLOCK_CELLS


def converted(
    X: np.ndarray, weights: np.ndarray | None, spherical: bool, pool: BlockPool
) -> Iterator[tuple[slice, Rows]]:
    """As ``Local.placed``. There is one block, unless that would be a large copy."""
    if not _needs_blocks(X, spherical):
        yield slice(0, X.shape[0]), as_rows(X, spherical, weights, pool)
        return
    step = 1 + BLOCK_CELLS // X.shape[1]
    for first in range(0, len(X), step):
        part = slice(first, first + step)
        own = None if weights is None else weights[part]
        yield part, as_rows(X[part], spherical, own, pool, first_row=first)


def local(X: np.ndarray, weights: np.ndarray | None, spherical: bool, pool: BlockPool) -> Local:
    if _needs_blocks(X, spherical):
        return Converted(X, weights, spherical, pool)
    return InMemory(as_rows(X, spherical, weights, pool), spherical, pool, is_single(X.dtype))


class Stream(Blocks):
    """Blocks that are read again for every pass. ``read`` yields checked matrices."""

    def __init__(
        self,
        read: Callable[[], Iterable[Any]],
        centers: np.ndarray,
        spherical: bool,
        pool: BlockPool,
    ) -> None:
        self.read, self.spherical, self.pool = read, spherical, pool
        self.d, self.single = centers.shape[1], centers.itemsize == 4
        # A guess, which saves a pass. Where it is wrong, sums round as plain float64 sums do.
        guess = Extent.of(Rows(as_matrix(centers)))
        self.extent = guess._replace(n=2**32, largest=16 * guess.largest)

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        values = (
            function(as_rows(X, self.spherical, None, self.pool), self.pool) for X in self.read()
        )
        if (first := next(values, None)) is None:
            raise InputError("the stream has no rows; it must start afresh each time it is called")
        return reduce(merge, values, first)
