"""Lloyd's iterations to their end, wherever the rows are."""

from functools import partial
from operator import add
from typing import Any

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import BlockFunction, Blocks, InMemory, Resummed
from partita.engines.kmeans.search import total_error
from partita.engines.kmeans.trace import Tracer
from partita.kernels import Assignment, BlockPool, Lloyd, Rows, row_hashes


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
        tracer = Tracer(blocks.rows.X if isinstance(blocks, InMemory) else None, lloyd.centers)

    def threshold() -> float:
        return tol and tol * (_variance(blocks, assignment) if variance is None else variance)

    def observe(lloyd: Lloyd, steps: int) -> None:
        events.progress("iterating", steps)
        if tracer is not None:
            tracer.step(steps, lloyd.centers)

    steps = lloyd.run(max_iter, threshold, partial(_refill, blocks), observe)
    return lloyd.centers, steps


def _variance(blocks: Blocks, assignment: Assignment) -> float:
    means, masses = assignment.sums.means()
    mean = (means * (masses / masses.sum())[:, None]).sum(axis=0, keepdims=True)
    return blocks.fold(partial(_scatter, mean), add) / masses.sum() / mean.size


def _scatter(mean: np.ndarray, rows: Rows, pool: BlockPool) -> float:
    return total_error(rows, mean, None, pool)


def _refill(blocks: Blocks, lloyd: Lloyd) -> bool:
    """Put each empty cluster's centre on one of the rows farthest from its own cluster's mean.

    Such a row is never a cluster's only value, so no refill empties another cluster.
    """
    assignment: Any = lloyd.assignment
    empty = assignment.sums.means()[1] <= 0
    count, reach = int(empty.sum()), getattr(assignment, "reach", np.inf)
    label = (
        assignment.labeller() if isinstance(assignment, Resummed) else lambda *_: assignment.labels
    )
    rows, _ = blocks.fold(
        partial(_farthest, label, lloyd.centers, count, reach), partial(_merge_farthest, count)
    )
    lloyd.centers[empty.nonzero()[0][: len(rows)]] = rows
    return len(rows) > 0


Candidates = tuple[np.ndarray, np.ndarray]  # rows, and their squared distances


def _farthest(
    label: BlockFunction[np.ndarray],
    centers: np.ndarray,
    count: int,
    reach: float,
    rows: Rows,
    pool: BlockPool,
) -> Candidates:
    labels = label(rows, pool)
    errors = rows.errors(centers, labels, pool)
    # The mean of equal rows may miss them in its last digit.
    rounding = ((4 * np.finfo(np.float64).eps * centers) ** 2).sum(axis=1)
    eligible = (errors > rounding[labels]) & (errors <= reach)
    if rows.weights is not None:
        eligible &= rows.weights > 0
    ranked = np.sort(errors[eligible])
    least = ranked[np.diff(ranked, prepend=-1) > 0][-count:].min(initial=np.inf)
    chosen = eligible & (errors >= least)
    return _merge_farthest(count, (rows.X[chosen], errors[chosen]))


def _merge_farthest(count: int, *candidates: Candidates) -> Candidates:
    rows, errors = (np.concatenate(parts) for parts in zip(*candidates, strict=True))
    if not len(rows):
        return rows, errors
    distinct = np.unique(row_hashes(rows, 0, 1), return_index=True)[1]  # ties fall by hash
    top = distinct[np.argsort(-errors[distinct], kind="stable")[:count]]
    return rows[top], errors[top]
