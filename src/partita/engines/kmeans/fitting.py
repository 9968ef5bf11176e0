"""A whole fit, wherever the rows are."""

from dataclasses import replace
from functools import cmp_to_key, partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from partita.engines.codebook import renumbered
from partita.engines.kmeans.blocks import Blocks, InMemory, Local, holds_sparse
from partita.engines.kmeans.coreset import Coreset, Importance, Sample, coreset_size
from partita.engines.kmeans.driver import farthest, iterate
from partita.engines.kmeans.far import Trained, adopt, far_count
from partita.engines.kmeans.labelled import labelled_by
from partita.engines.kmeans.minibatch import Training, training_size
from partita.engines.kmeans.passes import Measure, Resummed, measure_of, weighted_sum
from partita.engines.kmeans.search import CenterSearch, total_error
from partita.engines.kmeans.sparse import search_sparse, sparse_means
from partita.engines.kmeans.trimming import Trimmed, trimmed_centers
from partita.kernels import Assignment, BlockPool, Rows, as_rows, group_means, labelled, nearest

TOLERANCE = 1e-4
MISSED = 20  # times the mean error: a row past this may be of a group that the sample lacks


class Solution(NamedTuple):
    centers: np.ndarray
    masses: np.ndarray
    error: float
    steps: int
    reach: float  # the squared distance past which a row is in no cluster
    labels: np.ndarray | None = None
    tied: bool = False  # whether any label depends on how the centres are numbered

    def order(self) -> np.ndarray:
        """The clusters by falling weight, then by centre, without the empty ones."""
        order = np.lexsort((*self.centers.T[3::-1], -self.masses))  # four columns settle most ties
        same = self.masses[order[1:]] == self.masses[order[:-1]]
        if same.any() and (same & ~np.diff(self.centers[order, :4], axis=0).any(axis=1)).any():

            def compare(a: int, b: int) -> Any:
                first, second = self.centers[a], self.centers[b]
                if self.masses[a] != self.masses[b]:
                    return self.masses[b] - self.masses[a]
                return first[column := (first != second).argmax()] - second[column]

            order = np.array(sorted(order, key=cmp_to_key(compare)))
        return order[: np.count_nonzero(self.masses)]

    def by_size(self, blocks: Blocks) -> "Solution":
        order = self.order()
        fit = self._replace(centers=_reordered(self.centers, order), masses=self.masses[order])
        if self.labels is None:
            return fit
        if not self.tied and len(order) == len(self.centers):
            return fit._replace(labels=renumbered(self.labels, order))
        assert isinstance(blocks, Local)
        labels = blocks.each(lambda rows, pool: labelled(rows, fit.centers, pool))
        labels[self.labels < 0] = -1
        return fit._replace(labels=labels)


def _reordered(centers: np.ndarray, order: np.ndarray) -> np.ndarray:
    """``centers[order]``, in place if large: for sparse rows they may be most of the memory."""
    if centers.size <= 1 << 18:
        return centers[order]
    for first in range(0, centers.shape[1], step := 1 + (1 << 18) // len(centers)):
        centers[: len(order), first : first + step] = centers[order, first : first + step]
    return centers[: len(order)]


def assignment_for(blocks: Blocks, k: int, trim: float) -> Assignment:
    if not isinstance(blocks, InMemory):
        return Resummed(blocks, k, trim=trim)
    if holds_sparse(blocks):
        return labelled_by(blocks, k, None, trim)
    partition = blocks.partition(k)
    return Trimmed(blocks.rows, partition, trim, blocks.pool) if trim else partition


def fit_from(
    blocks: Blocks,
    assignment: Assignment,
    start: np.ndarray,
    max_iter: int,
    tol: float | None,
    variance: float | None = None,
) -> Solution:
    """Plain iterations from these centres, which keep their numbers."""
    tol = TOLERANCE if tol is None else tol
    centers, steps = iterate(blocks, assignment, start, max_iter, tol, variance)
    return _solution(blocks, assignment, centers, steps)


def _solution(blocks: Blocks, assigned: Assignment, centers: np.ndarray, steps: int) -> Solution:
    labels, error = assigned.labels, assigned.error
    if error is None:
        assert isinstance(blocks, InMemory)
        error = total_error(blocks.rows, centers, labels, blocks.pool)
    return Solution(centers, assigned.masses(), error, steps, assigned.reach, labels, assigned.tied)


def fit_by_search(
    blocks: Blocks, k: int, search: CenterSearch, tol: float | None, trim: float
) -> Solution:
    """Find centres, settle them on all rows, and number them by size."""
    coreset = Coreset(blocks, search.seed, search.pool)
    if holds_sparse(blocks):
        fit = _fit_sparse(coreset, k, search, tol, trim)
    elif trim or not (trained := train(coreset, k, search, training_size(k, blocks))):
        fit = _fit_coreset(coreset, k, search, tol, trim)
    else:
        fit = _settle(blocks, *trained, search.max_iter, tol)
    return fit.by_size(blocks)


def suits_minibatches(n: int, d: int, k: int) -> bool:
    """Where they reach the error of the coreset search much sooner. n counts distinct rows.

    With fewer columns or rows, that search and its iterations end up to 1 % lower.
    """
    wide = d >= 48 or (d >= 12 and k >= 1024)
    return wide and k >= 2 and n >= max(8 * k, 1024) and n * d >= 1 << 19


def train(
    coreset: Coreset, k: int, search: CenterSearch, size: int
) -> tuple[Trained, Sample] | None:
    """The best of ``n_init`` runs of mini-batches, unless the coreset search suits better."""
    blocks = coreset.blocks
    if not (search.allows_minibatches and suits_minibatches(blocks.extent.n, blocks.d, k)):
        return None
    sample = coreset.draw(size)
    n = len(sample.weights)  # an incomplete sample has few rows only if those are very heavy
    if not (suits_minibatches(n, blocks.d, k) if sample.complete else n >= 8 * k):
        return None
    runs = []
    for restart in range(search.n_init):
        if not (training := Training(sample, k, restart)).can_start():
            return None
        runs.append(training.run(blocks.extent.grid()))
        if not training.suited(runs[-1]):
            return None
        runs = [min(runs, key=lambda run: run.error)]
    return runs[0], sample


def _settle(
    blocks: Blocks, trained: Trained, sample: Sample, max_iter: int, tol: float | None
) -> Solution:
    """Make trained centres the means of all rows, if they are not, and label the rows."""
    k, centers = len(trained.centers), stored(blocks, trained.centers)
    if not sample.complete:
        (moving := Resummed(blocks, k)).assign(centers)
        moving.move(centers, blocks.single, blocks.spherical)
        if moving.worst > (limit := MISSED * moving.error / moving.masses().sum()):
            far, errors, _ = farthest(
                blocks, moving.measure(), far_count(k, blocks.d), limit, np.inf
            )
            if (
                adopt(replace(trained, centers=centers), far, errors, sample.source.pool) >= 0
            ).any():
                moving.assign(centers := stored(blocks, centers))
                moving.move(centers, blocks.single, blocks.spherical)
    return _finished(blocks, centers, 1, max_iter, tol)


def _finished(
    blocks: Blocks, centers: np.ndarray, steps: int, max_iter: int, tol: float | None
) -> Solution:
    """Label the rows. Iterations come first only if ``tol`` asks for them."""
    if tol is not None:
        return fit_from(blocks, assignment_for(blocks, len(centers), 0), centers, max_iter, tol)
    (final := Resummed(blocks, len(centers), moving=False)).assign(centers)
    while len(empty := (final.masses() <= 0).nonzero()[0]):
        rows = farthest(blocks, final.measure(), len(empty), 1e-12 * final.worst, np.inf)[0]
        if not rows.n or final.worst < 1e-12 * blocks.extent.largest**2:
            break
        final.fill(empty[: rows.n], stored(blocks, rows.X))
    return _solution(blocks, final, centers, steps)


def _fit_sparse(
    coreset: Coreset, k: int, search: CenterSearch, tol: float | None, trim: float
) -> Solution:
    blocks, sample = coreset.blocks, coreset.draw(coreset.blocks.extent.n)
    assert isinstance(blocks, InMemory)
    labels, sweeps = search_sparse(sample, k, search)
    centers = sparse_means(blocks, sample, labels, min(k, len(labels)))
    if trim:
        return fit_from(
            blocks, assignment_for(blocks, len(centers), trim), centers, search.max_iter, tol
        )
    return _finished(blocks, centers, sweeps, search.max_iter, tol)


def stored(blocks: Blocks, centers: np.ndarray) -> np.ndarray:
    """Float64 centres as the model will hold them."""
    centers = as_rows(np.ascontiguousarray(centers, np.float64), blocks.spherical).X
    return centers.astype(np.float32).astype(np.float64) if blocks.single else centers


def _fit_coreset(
    coreset: Coreset, k: int, search: CenterSearch, tol: float | None, trim: float
) -> Solution:
    """Search a sample for centres, then iterate on all rows."""
    blocks = coreset.blocks
    size = coreset_size(k, blocks.d)

    def start_from(sample: Sample) -> tuple[np.ndarray, float]:
        rows = sample.rows()
        found = trimmed_centers(search, rows, k, trim) if trim else search.best(rows, k)
        # Spare centres start empty, and take rows that the sample lacks if there are any.
        start = stored(blocks, found[np.arange(k) % len(found)])
        return start, 0.0 if sample.complete else stopping_variance(rows, start)

    start, variance = start_from(sample := coreset.draw(size))
    assignment = assignment_for(blocks, k, trim)
    if not sample.complete and not trim:
        assignment.assign(start)
        if (importance := _missed(blocks, assignment, start, size)) is not None:
            start, variance = start_from(coreset.draw(size, importance))
    return fit_from(blocks, assignment, start, search.max_iter, tol, variance)


def stopping_variance(sample: Rows, centers: np.ndarray) -> float:
    """The columns' mean variance, or less if an outlier or tight clusters make that too lax."""
    zeros = np.zeros(sample.n, np.int32)
    mean, mass = group_means(sample.X, zeros, 1, sample.weights, 1)
    within = total_error(sample, centers, nearest(sample.X, centers, 1))
    return min(total_error(sample, mean, zeros), len(centers) * within) / mass[0] / sample.d


def _missed(
    blocks: Blocks, assignment: Assignment, centers: np.ndarray, size: int
) -> Importance | None:
    """Each row's importance for a second sample, if the first passed over rows that matter.

    Those are rows with more error than a whole sampled row stands for, such as a small, far
    group. ``assignment`` is assigned to ``centers``, which were found on the first sample.
    """
    measure, masses = measure_of(assignment, centers), assignment.masses()
    if isinstance(assignment, Resummed):
        total, worst = assignment.error, assignment.worst
    else:
        total, worst = blocks.fold(partial(_error_past, measure, 0), add), np.inf
    limit = total / masses.sum() * max(blocks.extent.n / size, MISSED)
    missed = worst > limit and blocks.fold(partial(_error_past, measure, limit), add)
    if not missed > 0.02 * total / len(centers):
        return None
    shares = 1 / (len(centers) * np.maximum(masses, 1e-300))
    return partial(_importance, measure, float(_coarse(total)), shares)


def _error_past(measure: Measure, limit: float, rows: Rows, pool: BlockPool) -> float:
    errors = measure(rows, pool)[1]
    return weighted_sum(errors * (errors > limit) if limit else errors, rows.weights)


def _importance(
    measure: Measure, total: float, shares: np.ndarray, rows: Rows, pool: BlockPool
) -> np.ndarray:
    labels, errors = measure(rows, pool)
    return _coarse(errors / total + shares[labels])


def _coarse(values: np.ndarray | float) -> np.ndarray:
    """Six significant bits, so that sums of these are exact in any order."""
    return (np.asarray(values).view(np.int64) >> 47 << 47).view(np.float64)
