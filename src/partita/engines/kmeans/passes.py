"""Assignments that keep nothing between passes, and so suit any blocks."""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from partita.engines.kmeans.blocks import BlockFunction, Blocks, InMemory, Local, joined
from partita.kernels import Assignment, BlockPool, Extent, Rows, Sums, measured

Measure = BlockFunction[tuple[np.ndarray, np.ndarray]]  # a block's labels and squared errors
BIN_BITS = 46  # dropped from a float64 to bin it, which leaves 64 bins to a power of two


def weighted_sum(values: np.ndarray, weights: np.ndarray | None) -> float:
    return float((values if weights is None else values * weights).sum())


def reach_of(errors: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """The least squared distance that leaves at most ``share`` of the weight beyond it."""
    if weights is None:
        kept = len(errors) - int(share * len(errors) * (1 + 1e-12)) - 1
        return float(np.partition(errors, kept)[kept])
    order = errors.argsort()[::-1]
    beyond = weights[order].cumsum()
    return float(errors[order[beyond.searchsorted(share * beyond[-1] * (1 + 1e-12), "right")]])


class Tally(NamedTuple):
    parts: np.ndarray | float  # of the sums
    error: float
    worst: float  # the largest squared distance
    tied: bool
    kept: list[tuple[np.ndarray, np.ndarray]]  # each local block's labels and errors

    def merged(self, other: "Tally") -> "Tally":
        return Tally(
            self.parts + other.parts,
            self.error + other.error,
            max(self.worst, other.worst),
            self.tied or other.tied,
            self.kept + other.kept,
        )


class Resummed(Assignment):
    """Sums made afresh from every block, so any block can be redone.

    Rows whose squared distance passes ``reach`` count for nothing; with ``trim``, each pass sets
    it to leave out that share. Without ``moving``, only the clusters' weights are summed.
    """

    labels: np.ndarray | None  # kept if the blocks are local

    def __init__(
        self, blocks: Blocks, k: int, reach: float = np.inf, trim: float = 0, moving: bool = True
    ) -> None:
        super().__init__(Sums(blocks.extent.grid(), k, blocks.d if moving else 1))
        self.blocks, self.reach, self.trim, self.moving = blocks, reach, trim, moving

    def assign(self, centers: np.ndarray) -> None:
        self.centers, sums = centers.copy() if self.moving else centers, self.sums
        if self.trim:
            self.reach = self._quantile()
        if isinstance(self.blocks, Local):
            sums.clear()
            tally = self.blocks.fold(partial(_tally, self.centers, self.reach, sums), Tally.merged)
            self.labels, self.errors = map(joined, zip(*tally.kept, strict=True))
        else:
            tally_apart = partial(
                _tally_apart, self.centers, self.reach, self.blocks.extent, sums.d
            )
            tally = self.blocks.fold(tally_apart, Tally.merged)
            sums.parts, self.labels = np.asarray(tally.parts), None
        self.error, self.worst, self.tied = tally.error, tally.worst, tally.tied

    def measure(self) -> Measure:
        if isinstance(self.blocks, InMemory) and self.labels is not None and not self.trim:
            found = self.labels, self.errors
            return lambda *_: found
        return partial(_measure, self.centers)

    def fill(self, empty: np.ndarray, rows: np.ndarray) -> None:
        """Put the centres of some empty clusters on these rows, and assign again."""
        self.centers[empty] = rows
        if not isinstance(self.blocks, Local) or self.moving or self.labels is None:
            return self.assign(self.centers)
        found = self.blocks.each(lambda block, pool: np.c_[_measure(rows, block, pool)])
        nearer, weights = found[:, 1] <= self.errors, self.blocks.weights()
        if (found[:, 1] == self.errors).any():
            return self.assign(self.centers)
        self.labels[nearer], self.errors[nearer] = (
            empty[found[nearer, 0].astype(int)],
            found[nearer, 1],
        )
        self.error = weighted_sum(self.errors, weights)
        self.sums.clear()
        self.sums.add_rows(Rows(np.zeros((len(weights), 1)), weights), self.labels)

    def _quantile(self) -> float:
        """``reach_of`` all rows: one pass finds its bin, and another lists that bin."""
        masses = self.blocks.fold(partial(_histogram, self.measure()), add)
        beyond = np.append(0, masses[::-1].cumsum())
        allowed = self.trim * beyond[-1] * (1 + 1e-12)
        above = int(beyond.searchsorted(allowed, "right")) - 1
        listed = partial(_listed, self.measure(), len(masses) - 1 - above)
        errors, weights = np.concatenate(self.blocks.fold(listed, list.__add__), axis=1)
        share = (allowed / (1 + 1e-12) - beyond[above]) / weights.sum()
        return reach_of(errors, weights, min(max(share + 1e-10, 0), 1 - 1e-10))


def _measure(centers: np.ndarray, rows: Rows, pool: BlockPool) -> tuple[np.ndarray, np.ndarray]:
    return measured(rows, centers, pool)[:2]


def summed(rows: Rows, sums: Sums) -> Rows:
    """The rows, or their weights alone if the sums have no room for more."""
    whole = sums.d == rows.d and isinstance(rows, Rows)
    return rows if whole else Rows(np.zeros((rows.n, 1), np.float32), rows.weights)


def _tally(centers: np.ndarray, reach: float, sums: Sums, rows: Rows, pool: BlockPool) -> Tally:
    at_once = reach == np.inf and summed(rows, sums) is rows
    labels, errors, tied = measured(rows, centers, pool, sums if at_once else None)
    if reach < np.inf:
        far = errors > reach
        labels[far], errors[far] = -1, 0
    if not at_once:
        sums.add_rows(summed(rows, sums), labels, 1, pool)
    worst = (errors if rows.weights is None else errors[rows.weights > 0]).max(initial=0)
    return Tally(0.0, weighted_sum(errors, rows.weights), worst, tied, [(labels, errors)])


def _tally_apart(
    centers: np.ndarray, reach: float, extent: Extent, d: int, rows: Rows, pool: BlockPool
) -> Tally:
    sums = Sums(extent.grid(), len(centers), d)
    return _tally(centers, reach, sums, rows, pool)._replace(parts=sums.parts, kept=[])


def _histogram(measure: Measure, rows: Rows, pool: BlockPool) -> np.ndarray:
    bins = measure(rows, pool)[1].view(np.int64) >> BIN_BITS
    return np.bincount(bins, rows.weights, 1 << 63 - BIN_BITS)


def _listed(measure: Measure, chosen: int, rows: Rows, pool: BlockPool) -> list[np.ndarray]:
    errors = measure(rows, pool)[1]
    inside = errors.view(np.int64) >> BIN_BITS == chosen
    weights = np.ones(inside.sum()) if rows.weights is None else rows.weights[inside]
    return [np.array([errors[inside], weights])]


def measure_of(assignment: Assignment, centers: np.ndarray) -> Measure:
    """What gives a block its labels as of the last ``assign``, and its errors from ``centers``."""
    if isinstance(assignment, Resummed):
        return partial(_remeasure, assignment.centers, centers)
    labels: np.ndarray = assignment.labels
    errors: list[np.ndarray] = []

    def remembered(rows: Rows, pool: BlockPool) -> tuple[np.ndarray, np.ndarray]:
        errors[:] = errors or [rows.errors(centers, labels, pool)]
        return labels, errors[0]

    return remembered


def _remeasure(
    assigned: np.ndarray, centers: np.ndarray, rows: Rows, pool: BlockPool
) -> tuple[np.ndarray, np.ndarray]:
    labels = measured(rows, assigned, pool)[0]
    return labels, rows.errors(centers, labels, pool)
