"""Lloyd's iterations to their end, wherever the rows are."""

from functools import partial
from operator import add

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import Blocks, InMemory, holds_sparse, weights_of
from partita.engines.kmeans.passes import Measure, measure_of
from partita.engines.kmeans.search import total_error
from partita.engines.kmeans.trace import Tracer
from partita.kernels import Assignment, BlockPool, Lloyd, Rows


def iterate(
    blocks: Blocks,
    assignment: Assignment,
    centers: np.ndarray,
    max_iter: int,
    tol: float,
    variance: float | None = None,
) -> tuple[np.ndarray, int]:
    """Step until the centres' squared moves add up to at most ``tol`` times ``variance``.

    That is the columns' mean variance unless it is given. Returns the centres, to which
    ``assignment`` is then assigned, and the number of steps.
    """
    lloyd = Lloyd(assignment, centers, blocks.single, blocks.spherical)
    tracer = None
    if events.tracing():
        X = blocks.rows.X if isinstance(blocks, InMemory) and not holds_sparse(blocks) else None
        tracer = Tracer(X, lloyd.centers)

    def threshold() -> float:
        return tol and tol * (_variance(blocks, assignment) if variance is None else variance)

    def observe(lloyd: Lloyd, steps: int) -> None:
        events.progress("iterating", steps)
        if tracer is not None:
            tracer.step(steps, lloyd.centers)

    steps = lloyd.run(max_iter, threshold, partial(_refill, blocks), observe)
    return lloyd.centers, steps


def _variance(blocks: Blocks, assignment: Assignment) -> float:
    scatter = blocks.fold(partial(_scatter, assignment.mean()), add)
    return scatter / assignment.masses().sum() / blocks.d


def _scatter(mean: np.ndarray, rows: Rows, pool: BlockPool) -> float:
    return total_error(rows, mean, None, pool)


def _refill(blocks: Blocks, lloyd: Lloyd) -> bool:
    """Put each empty cluster's centre on one of the rows farthest from its own cluster's mean.

    The row leaves that mean. It is never a cluster's only value.
    """
    empty = (lloyd.assignment.masses() <= 0).nonzero()[0]
    # The mean of equal rows may miss them in its last digit.
    rounding = np.einsum("ij,ij->i", lloyd.centers, lloyd.centers)
    rounding *= 2.0 ** (-40 if holds_sparse(blocks) else -100)
    measure = measure_of(lloyd.assignment, lloyd.centers.copy())
    rows, _, labels = farthest(blocks, measure, len(empty), rounding, lloyd.assignment.reach)
    masses = lloyd.assignment.masses()
    for row, weight, label in zip(rows.X, weights_of(rows), labels, strict=True):
        masses[label] -= weight
        if masses[label] > 1e-9 * weight and not blocks.spherical:
            center = lloyd.centers[label] + (lloyd.centers[label] - row) * (weight / masses[label])
            lloyd.centers[label] = center.astype(np.float32) if blocks.single else center
    lloyd.centers[empty[: rows.n]] = rows.X
    return rows.n > 0


Candidates = tuple[np.ndarray, ...]  # rows, their weights, squared distances, labels, hashes


def farthest(
    blocks: Blocks, measure: Measure, count: int, floor: np.ndarray | float, reach: float
) -> tuple[Rows, np.ndarray, np.ndarray]:
    """At most ``count`` distinct rows, by falling error, those errors, and their labels.

    Each lies above ``floor``, which may differ by cluster, and within ``reach``.
    """
    X, weights, errors, labels, _ = blocks.fold(
        partial(_farthest, measure, count, np.atleast_1d(floor), reach),
        partial(_merge_farthest, count),
    )
    return Rows(X, weights), errors, labels


def _farthest(
    measure: Measure, count: int, floor: np.ndarray, reach: float, rows: Rows, pool: BlockPool
) -> Candidates:
    labels, errors = measure(rows, pool)
    weights = weights_of(rows)
    eligible = (errors > floor.take(labels, mode="clip")) & (errors <= reach) & (weights > 0)
    ranked = np.sort(errors[eligible])
    least = ranked[np.diff(ranked, prepend=-1) > 0][-count:].min(initial=np.inf)
    chosen = (eligible & (errors >= least)).nonzero()[0]
    hashes = rows.hashes(0, pool)[chosen] if len(chosen) else np.empty(0, np.uint64)
    chosen, *rest = _merge_farthest(
        count, (chosen, weights[chosen], errors[chosen], labels[chosen], hashes)
    )
    return rows.dense(chosen), *rest


def _merge_farthest(count: int, *candidates: Candidates) -> Candidates:
    rows, weights, errors, labels, hashes = map(np.concatenate, zip(*candidates, strict=True))
    hashes, distinct, groups = np.unique(hashes, return_index=True, return_inverse=True)
    top = np.argsort(-errors[distinct], kind="stable")[:count]  # ties fall by hash
    kept, weights = distinct[top], np.bincount(groups, weights)[top] + 0.0
    return rows[kept], weights, errors[kept], labels[kept], hashes[top]
