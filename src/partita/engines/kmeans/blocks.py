"""Where the rows are. The driver sees memory, a stream and Dask alike, as blocks to fold."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from partita.engines.kmeans.search import weighted_sum
from partita.errors import InputError
from partita.kernels import Assignment, BlockPool, Extent, Partition, Rows, Sums, as_matrix, nearest

Value = TypeVar("Value")
BlockFunction = Callable[[Rows, BlockPool], Value]


def as_rows(X: np.ndarray, spherical: bool, weights: np.ndarray | None = None) -> Rows:
    """For the cosine, rows are scaled to unit length; one of zeros has no direction or weight."""
    if not spherical:
        return Rows(X, weights)
    rows = Rows(X)
    Extent.of(rows)
    lengths = np.sqrt(rows.errors(np.zeros((1, rows.d))))
    if not lengths.all():
        weights = (lengths > 0) * (1.0 if weights is None else weights)
        lengths[lengths == 0] = 1
    return Rows(np.divide(X, lengths[:, None], out=np.empty_like(X), casting="same_kind"), weights)


class Blocks:
    """Rows in one or more blocks, each of which fits in memory."""

    extent: Extent
    single: bool  # whether they are float32
    spherical: bool

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        """Merge ``function`` of every block, in any grouping."""
        raise NotImplementedError


class InMemory(Blocks):
    def __init__(self, rows: Rows, spherical: bool, pool: BlockPool) -> None:
        self.rows, self.spherical, self.pool = rows, spherical, pool
        self.extent = Extent.of(rows, pool)
        self.single = rows.X.itemsize == 4

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        return function(self.rows, self.pool)

    def partition(self, k: int) -> Partition:
        return Partition(self.rows, k, self.extent.grid(), self.pool)


class Stream(Blocks):
    """Blocks that are read again for every pass."""

    def __init__(
        self,
        read: Callable[[], Iterable[Any]],
        centers: np.ndarray,
        spherical: bool,
        pool: BlockPool,
    ) -> None:
        self.read, self.spherical, self.pool = read, spherical, pool
        self.width, self.single = centers.shape[1], centers.itemsize == 4
        # A guess, which saves a pass. Where it is wrong, sums round as plain float64 sums do.
        guess = Extent.of(Rows(centers))
        self.extent = guess._replace(n=2**32, largest=16 * guess.largest)

    def fold(self, function: BlockFunction[Value], merge: Callable[[Value, Value], Value]) -> Value:
        values = (function(self._rows(block), self.pool) for block in self.read() if len(block))
        if (first := next(values, None)) is None:
            raise InputError("the stream has no rows; it must start afresh each time it is called")
        return reduce(merge, values, first)

    def _rows(self, block: Any) -> Rows:
        X = as_matrix(block, "a block")
        if X.shape[1] != self.width:
            raise InputError(f"a block has {X.shape[1]} columns, but the fit had {self.width}")
        return as_rows(X, self.spherical)


class Resummed(Assignment):
    """Sums made afresh from every block, so nothing is kept for a row and any block can be redone.

    Rows whose squared distance passes ``reach`` count for nothing.
    """

    def __init__(self, blocks: Blocks, shape: tuple[int, ...], reach: float) -> None:
        super().__init__(Sums(blocks.extent.grid(), *shape))
        self.blocks, self.reach = blocks, reach
        self.error = 0.0

    def assign(self, centers: np.ndarray) -> None:
        self.sums.parts, self.error = self.blocks.fold(
            partial(_block_sums, centers, self.blocks.extent, self.reach),
            _add_sums,
        )
        self._centers = centers.copy()

    def labeller(self) -> BlockFunction[np.ndarray]:
        """What gives a block its labels as of the last ``assign``."""
        return partial(_block_labels, self._centers)


def _block_labels(centers: np.ndarray, rows: Rows, pool: BlockPool) -> np.ndarray:
    return nearest(rows.X, centers, pool)


def _block_sums(
    centers: np.ndarray, extent: Extent, reach: float, rows: Rows, pool: BlockPool
) -> tuple[np.ndarray, float]:
    labels = nearest(rows.X, centers, pool)
    errors = rows.errors(centers, labels, pool)
    if reach < np.inf:
        far = errors > reach
        labels[far], errors[far] = -1, 0
    sums = Sums(extent.grid(), *centers.shape)
    sums.add_rows(rows, labels, 1, pool)
    return sums.parts, weighted_sum(errors, rows.weights)


def _add_sums(a: tuple[np.ndarray, float], b: tuple[np.ndarray, float]) -> tuple[np.ndarray, float]:
    return a[0] + b[0], a[1] + b[1]
