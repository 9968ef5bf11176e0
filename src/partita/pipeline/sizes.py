"""A least size for every cluster, whatever the algorithm."""

import heapq
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from partita.contract import ComparesDirections, Enlarges
from partita.engines.sizes import enlarged_means, sizes_of, too_small
from partita.errors import InputError
from partita.pipeline.method import Fitted, Method
from partita.table import Dataset

_MOST_ASIDE, _ROUNDS_ASIDE = 0.2, 4  # the share of the rows, and how often more are added


def checked_size(size: Any) -> float | None:
    if size is not None and (
        isinstance(size, bool) or not isinstance(size, Real) or not 0 <= float(size) < 1e300
    ):
        raise InputError(f"min_size must be a number of rows, or a share below 1, not {size!r}")
    return float(size) if size else None


def fit_at_least(method: Method, data: Dataset, least: float | None) -> Fitted:
    """A fit in which every cluster has ``least`` rows, or that much weight.

    The rows of small clusters are set aside and join others. If they are many, a k that was
    left open is lowered. Only then are borders moved, which cuts through the larger groups.
    """
    if least is None:
        return method.fit(data)
    total = data.total_weight
    most, fewest = int(total / least + 1e-9), method.k if isinstance(method.k, int) else 2
    if fewest > most:
        raise InputError(
            f"cannot make {fewest:,} clusters that each hold {least / total:.1%} of the rows; "
            "lower --min-size" + " or k" * (fewest > 2)
        )
    aside, rounds = np.zeros(len(data), bool), 0
    while True:
        fitted = method.fit(data, aside if rounds else None)
        sizes = sizes_of(fitted.labels, data.weights)
        small = too_small(sizes, least) & (present := sizes_of(fitted.labels, None) > 0)
        if not small.any():
            return fitted
        more = aside | np.append(small, False)[fitted.labels]
        if rounds < _ROUNDS_ASIDE and (more != aside).any() and _can_spare(data, more, fewest):
            aside, rounds = more, rounds + 1
        elif method.k == "auto" and present.sum() > 2:
            method = method.at_most(max(_merged_count(sizes[present], least), 2))
        else:
            return _enlarged(fitted, data, least)


def _merged_count(sizes: np.ndarray, least: float) -> int:
    """The clusters that are left once the two smallest have merged until none is too small."""
    heap = sorted(sizes.tolist())
    while len(heap) > 1 and too_small(heap[0], least):
        heapq.heappush(heap, heapq.heappop(heap) + heapq.heappop(heap))
    return len(heap)


def _can_spare(data: Dataset, rows: np.ndarray, k: int) -> bool:
    is_minor = np.average(rows, weights=data.weights) <= _MOST_ASIDE
    return bool(is_minor and len(np.unique(data.hashes[~rows])) >= 3 * k)


def _enlarged(fitted: Fitted, data: Dataset, least: float) -> Fitted:
    predictor, labels = fitted.predictor, fitted.labels
    estimator, k = predictor.estimator, len(np.unique(labels[labels >= 0]))
    by_cosine = isinstance(estimator, ComparesDirections) and estimator.compares_directions
    rows = data.filled
    own = labels if data.blank is None else labels[~data.blank]
    if isinstance(estimator, Enlarges) and predictor.recipe:
        with predictor.recipe.algorithm.blamed():
            estimator.enlarge(rows, least)
    elif predictor.takes_matrix and (
        own.min() >= 0 or (by_cosine and not rows.matrix[own < 0].any())
    ):
        predictor = replace(predictor, codebook=enlarged_means(rows, own, least, by_cosine))
    else:
        raise _failure(predictor.name, k, least / data.total_weight)
    labels = data.spread(predictor.labels(rows), -1)
    if too_small(sizes_of(labels, data.weights, k), least).any():
        raise _failure(predictor.name, k, least / data.total_weight)
    return Fitted(predictor, labels, fitted.choice)


def _failure(name: str, k: int, share: float) -> InputError:
    return InputError(
        f"{name} found no {k:,} clusters that each hold {share:.1%} of the rows; lower --min-size"
    )
