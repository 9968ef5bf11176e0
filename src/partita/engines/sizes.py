"""Moving the borders between clusters until none is too small."""

import numpy as np

from partita.engines.codebook import Codebook
from partita.kernels import distances, group_means
from partita.metrics import directions
from partita.table import Dataset

_ROUNDS, _LLOYD_STEPS = 400, 12
_SLACK = 1 - 1e-12  # for sums of weights


def sizes_of(labels: np.ndarray, weights: np.ndarray | None, k: int = 0) -> np.ndarray:
    """The rows, or their weight, with each label from 0."""
    return np.bincount(labels + 1, weights, k + 1)[1:]


def too_small(sizes: np.ndarray, least: float) -> np.ndarray:
    return sizes < least * _SLACK


def discounts(costs: np.ndarray, weights: np.ndarray | None, least: float) -> np.ndarray:
    """What to take off each cluster's costs so that it is the cheapest for ``least`` rows.

    In turn, the smallest cluster outbids the others for the rows that it lacks, as in an auction.
    Equal rows move together, so the caller has to check the outcome.
    """
    costs, k = costs.astype(np.float64), costs.shape[1]
    weights = np.ones(len(costs)) if weights is None else weights
    # Bidding for a little more than is needed saves many rounds of small bids.
    wanted = least + 0.02 * (weights.sum() / k - least)
    found, labels, best = np.zeros(k), costs.argmin(axis=1), costs.min(axis=1)
    for _ in range(_ROUNDS * k):
        sizes = sizes_of(labels, weights, k)
        if not too_small(sizes, least).any():
            break
        others = np.flatnonzero(labels != (small := int(sizes.argmin())))
        gaps = costs[others, small] - found[small] - best[others]
        order = gaps.argsort()
        last = weights[others[order]].cumsum().searchsorted((wanted - sizes[small]) * _SLACK)
        gap = gaps[order[min(last, len(order) - 1)]]
        if not len(beyond := gaps[gaps > gap]):
            break
        found[small] += (gap + beyond.min()) / 2
        labels[others[gaps <= gap]] = small
        best[labels == small] = costs[labels == small, small] - found[small]
    return found


def enlarged_means(data: Dataset, labels: np.ndarray, least: float, by_cosine: bool) -> Codebook:
    """Lloyd's iterations from these labels, with borders that leave no cluster too small."""
    rows = np.flatnonzero(labels >= 0)
    X, codes = data.matrix[rows], np.unique(labels[rows], return_inverse=True)[1]
    X = directions(X) if by_cosine else X
    weights = None if data.weights is None else data.weights[rows]
    k, copies = int(codes.max()) + 1, data.take(rows).copies
    means = group_means(X, codes, k)[0]
    for _ in range(_LLOYD_STEPS):
        own, sizes = group_means(X[copies], codes[copies], k)
        means = np.where(sizes[:, None] > 0, own, means)
        means = directions(means) if by_cosine else means
        costs = distances(X, means, data.n_threads).astype(np.float64) ** 2
        found = discounts(costs, weights, least)
        if np.array_equal(codes, codes := (costs - found).argmin(axis=1)):
            break
    order = np.argsort(-sizes_of(codes, weights, k), kind="stable")
    offsets = (found.max() - found)[order]
    return Codebook(means[order], np.arange(k, dtype=np.int32), offsets, by_cosine)
