"""Choosing the number of clusters, for any algorithm."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from partita import events, registry
from partita.checks import seed_of, whole
from partita.contract import KChoice, PrefersFewClusters, ScoresItself, Sweeps, Trial
from partita.engines.recipe import Recipe
from partita.engines.structure import has_structure
from partita.errors import InputError
from partita.kernels import row_hashes, sample_rows

MAX_CANDIDATES = 1000
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER = 4096, 160
# Where few clusters are wanted, penalise k above 5 by 5 % a cluster, up to 10.
FEW, MANY, PENALTY = 5, 10, 0.05


def select(
    scores: dict[int, float], criterion: str, higher_is_better: bool = True, penalty: float = 0.0
) -> KChoice:
    """The k with the best score after the penalty; the smaller on a tie."""
    sign, curve = 1 if higher_is_better else -1, {}
    for k, score in scores.items():
        factor = 1 + penalty * (min(max(k, FEW), MANY) - FEW)
        curve[k] = score * factor if sign * score < 0 else score / factor
    best, *others = sorted(curve, key=lambda k: (-sign * curve[k], k)) or [2]
    runner_up = others[0] if others else None
    return KChoice(best, criterion, curve, runner_up, True, higher_is_better, penalty)


def choose_k(
    recipe: Recipe,
    data: Any,
    max_clusters: int = 10,
    k_criterion: Any = None,
    weights: np.ndarray | None = None,
) -> KChoice:
    """Score k from 2 to ``max_clusters`` on a sample of a matrix or of a ``Dataset``.

    With no criterion, the estimator's own is used, or else distinctness.
    """
    max_clusters = whole("max_clusters", max_clusters, 2, MAX_CANDIDATES)
    estimator = recipe.having(n_clusters=2).build()
    own = estimator.own_criterion if isinstance(estimator, ScoresItself) else None
    own = own if k_criterion in (None, own) else None
    judge = None if own else _partition_criterion(k_criterion or "distinctness")
    seed = seed_of(recipe.parameters.get("random_state", 0))
    threads = recipe.parameters.get("n_threads")
    size = max(SAMPLE_ROWS, SAMPLE_ROWS_PER_CLUSTER * max_clusters)
    if isinstance(data, np.ndarray):
        X = sample = data[sample_rows(data, size, seed, threads, weights)]
    else:
        X = (sample := data.take(data.sample(size))).matrix
    distinct = len(np.unique(row_hashes(X, seed, threads)))
    if distinct < 2 and len(X) == len(data):
        raise InputError(f"all {len(data)} rows are the same, so there is nothing to cluster")

    # With under three rows a cluster, every criterion only rewards the splitting itself.
    ks = range(2, max(2, min(max_clusters, distinct, len(X) // 3)) + 1)
    if isinstance(estimator, Sweeps):
        trials = _quietly(recipe.algorithm, lambda: estimator.sweep(sample, ks))
    else:
        trials = _quietly(recipe.algorithm, lambda: refits(recipe, sample, ks, own))
    scores: dict[int, float] = {}
    for k, labels, score in trials:
        events.progress("choosing k", k - 1, len(ks))
        labels = recipe.algorithm.checked_labels(labels, len(X))
        if len(np.unique(labels[labels >= 0])) != k:
            continue
        if judge and k in (distinct, np.count_nonzero(labels >= 0)):
            score = np.inf if judge.higher_is_better else -np.inf
        elif judge:
            score = judge.function(X, labels)
        if score is None:
            raise recipe.algorithm.fault(f"gave no score with its trial of k = {k}")
        if not np.isnan(score):
            scores[k] = float(score)

    if judge is None:
        choice = select(scores, str(own), higher_is_better=False)
    else:
        choice = select(scores, judge.name, judge.higher_is_better)
        few = isinstance(estimator, PrefersFewClusters) and estimator.prefers_few_clusters
        if few or choice.k == ks[-1] <= MANY:  # the curve may simply keep rising
            choice = select(scores, judge.name, judge.higher_is_better, PENALTY)
    if choice.k == distinct:
        return replace(choice, structured=distinct < len(X))
    tested = sorted({choice.k, choice.runner_up or choice.k, ks[-1]})
    return replace(choice, structured=any(has_structure(X, k, seed) for k in tested))


def refits(recipe: Recipe, data: Any, ks: Iterable[int], own: str | None = None) -> Iterator[Trial]:
    """The sweep of an estimator that has none: a fit for each k, scored by its method ``own``."""
    for k in ks:
        estimator = recipe.having(n_clusters=k).build()
        try:
            labels = recipe.algorithm.fit(estimator, data)
        except InputError:
            if k == 2:
                raise
            return  # the method cannot make this many clusters of these rows
        yield Trial(k, labels, float(getattr(estimator, own)(data)) if own else None)


def _partition_criterion(wanted: Any) -> registry.Criterion:
    if (judge := registry.criterion(wanted)).judges != "partition":
        options = ", ".join(registry.criteria("partition"))
        raise InputError(f"{wanted!r} judges rules, so it cannot choose k; use one of {options}")
    return judge


def _quietly(algorithm: registry.Algorithm, sweep: Any) -> Iterator[Trial]:
    """The trials of ``sweep()``, without their traces and progress."""
    with algorithm.blamed():
        trials = iter(sweep())
    while True:
        with events.muted(), algorithm.blamed():
            if (found := next(trials, None)) is None:
                return
            trial = Trial(*found)
        yield trial
