"""Assignments whose labels come from a function of the centres."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from partita.engines.kmeans.blocks import InMemory, Local, holds_sparse
from partita.engines.kmeans.passes import reach_of, summed
from partita.kernels import (
    Assignment,
    SparseRows,
    Sums,
    hash_order,
    measured,
    move_centers,
)

Labeller = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # labels and squared errors


class Labelled(Assignment):
    """Without a labeller, each row takes its nearest centre. ``trim`` then leaves some out."""

    def __init__(
        self, blocks: Local, k: int, labeller: Labeller | None, trim: float, width: int
    ) -> None:
        super().__init__(Sums(blocks.extent.grid(), k, width))
        self.blocks, self.labeller, self.trim = blocks, labeller, trim
        self.weights, self.tied = blocks.weights(), False

    def assign(self, centers: np.ndarray) -> None:
        if self.labeller is not None:
            self.labels, errors = self.labeller(centers)
        else:
            assert isinstance(self.blocks, InMemory)
            self.labels, errors, self.tied = measured(self.blocks.rows, centers, self.blocks.pool)
        if self.trim:
            self.reach = reach_of(errors, self.weights, self.trim)
            self.labels[errors > self.reach] = -1
        self.error = float((errors * self.weights)[self.labels >= 0].sum())
        self.sums.clear()
        for part, rows in self.blocks.placed():
            self.sums.add_rows(summed(rows, self.sums), self.labels[part], 1, self.blocks.pool)


class SparseLabelled(Labelled):
    """Keeps no sums as large as the centres: each mean is added up in the order of the hashes."""

    blocks: InMemory

    def move(self, centers: np.ndarray, single: bool, spherical: bool) -> float:
        self.n_empty = int((self.masses() <= 0).sum())
        return self._move(self.labels, centers, single, spherical)

    def mean(self) -> np.ndarray:
        self._move(np.minimum(self.labels, 0), mean := np.zeros((1, self.blocks.d)), False, False)
        return mean

    def _move(
        self, labels: np.ndarray, centers: np.ndarray, single: bool, spherical: bool
    ) -> float:
        rows, pool, masses = self.blocks.rows, self.blocks.pool, np.zeros(len(centers))
        assert isinstance(rows, SparseRows)
        order = self.order
        return move_centers(rows, order, labels[order], centers, masses, single, spherical, pool)

    @cached_property
    def order(self) -> np.ndarray:
        return hash_order(self.blocks.rows.hashes(0, self.blocks.pool), self.weights)[0]


def labelled_by(blocks: Local, k: int, labeller: Labeller | None, trim: float = 0) -> Labelled:
    if holds_sparse(blocks):
        return SparseLabelled(blocks, k, labeller, trim, 1)
    return Labelled(blocks, k, labeller, trim, blocks.d)
