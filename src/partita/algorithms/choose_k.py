"""Choosing the number of clusters, for any algorithm."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from partita import events, registry
from partita.algorithms.parameters import seed_of, whole
from partita.algorithms.structure import has_structure
from partita.errors import InputError
from partita.kernels import row_hashes, sample_rows

MAX_CANDIDATES = 1000
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 4096, 160
# Where few clusters are wanted, each from the sixth to the tenth must raise the score by this.
EASY_TO_READ, LONG_TO_READ, TOLL = 5, 10, 0.05


@dataclass(frozen=True)
class KChoice:
    """The k chosen, and the evidence."""

    k: int
    criterion: str
    #: The criterion at each k tried. Infinite where every cluster holds only equal rows.
    curve: dict[int, float]
    runner_up: int | None
    #: False if the rows split no better than featureless noise of the same shape would.
    structured: bool


def choose_k(
    estimator: Any,
    data: Any,
    matrix: Callable[[], np.ndarray] | None = None,
    max_clusters: int = 10,
    criterion: str = "distinctness",
    weights: np.ndarray | None = None,
) -> KChoice:
    """Score k from 2 to ``max_clusters`` on a sample, and take the best; the smaller on a tie.

    ``data`` is what the estimator fits, and ``matrix`` gives its numbers if that is a table.
    """
    max_clusters = whole("max_clusters", max_clusters, 2, MAX_CANDIDATES)
    X = data if matrix is None else matrix()
    judge = registry.criterion(criterion)
    if judge.judges != "partition":
        options = ", ".join(registry.criteria("partition"))
        raise InputError(f"{criterion!r} judges rules, so it cannot choose k; use one of {options}")
    seed = seed_of(getattr(estimator, "random_state", 0))
    threads = getattr(estimator, "n_threads", None)
    size = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * max_clusters)
    index = sample_rows(X, size, seed, threads, weights)
    X, sample = X[index], data[index] if isinstance(data, np.ndarray) else data.take(index)
    distinct = len(np.unique(row_hashes(X, seed, threads)))
    if distinct < 2 and len(index) == len(data):
        raise InputError(f"all {len(data)} rows are the same, so there is nothing to cluster")

    # With under three rows a cluster, every criterion only rewards the splitting itself.
    ks = range(2, max(2, min(max_clusters, distinct, len(X) // 3)) + 1)
    sign = 1 if judge.higher_is_better else -1
    curve: dict[int, float] = {}
    for k, labels in _trials(estimator, sample, ks):
        events.progress("choosing k", k - 1, len(ks))
        if len(np.unique(labels[labels >= 0])) == k:
            perfect = k == distinct or k == np.count_nonzero(labels >= 0)
            score = sign * np.inf if perfect else float(judge.function(X, labels))
            if not np.isnan(score):
                curve[k] = score
    best, *others = _ranked(curve, sign, 0)
    # Categories part rows into ever purer cells, so on tables a curve often just keeps rising.
    if matrix is not None or best == ks[-1] <= LONG_TO_READ:
        best, *others = _ranked(curve, sign, TOLL)
    if best == distinct:
        structured = distinct < len(X)
    else:  # structure may lie in more groups than were chosen
        structured = any(has_structure(X, k, seed) for k in sorted({best, *others[:1], ks[-1]}))
    return KChoice(best, criterion, curve, others[0] if others else None, structured)


def _ranked(curve: dict[int, float], sign: int, toll: float) -> list[int]:
    def merit(k: int) -> float:
        score = sign * curve[k]
        charged = toll * (min(max(k, EASY_TO_READ), LONG_TO_READ) - EASY_TO_READ)
        return score * (1 + charged) if score < 0 else score / (1 + charged)

    return sorted(curve, key=lambda k: (-merit(k), k)) or [2]


def refits(estimator: Any, data: Any, ks: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
    """The sweep of an estimator that has none of its own: fit a copy for each k."""
    for k in ks:
        candidate = copy.copy(estimator)
        candidate.n_clusters = k
        try:
            candidate.fit(data)
        except InputError:
            if k == 2:
                raise
            return  # the method cannot make this many clusters of these rows
        yield k, np.asarray(candidate.labels_)


def _trials(estimator: Any, data: Any, ks: range) -> Iterator[tuple[int, np.ndarray]]:
    """Trial fits, without their traces and progress."""
    fits = iter(
        estimator.sweep(data, ks) if hasattr(estimator, "sweep") else refits(estimator, data, ks)
    )
    while True:
        with events.muted():
            fit = next(fits, None)
        if fit is None:
            return
        yield fit
