"""The built-in LEF criteria. Each gives one number for each candidate of a batch."""

import math

import numpy as np

from partita.concepts import Candidates


def sparseness(candidates: Candidates) -> list[int]:
    """The possible events that the clusters span, less the distinct observed ones."""
    evidence, hulls, widths = candidates.evidence, candidates.hulls, candidates.widths
    _, observed = evidence.geometry.reduce(
        hulls.reshape(-1, hulls.shape[-1]), evidence.distinct_events
    )
    observed = observed.reshape(len(candidates), -1).sum(axis=1)
    # Multiply in machine words as far as is safe, and those products as Python's exact integers.
    step = int(62 / math.log2(max(widths.max(), 2)))
    parts = np.multiply.reduceat(widths, np.arange(0, widths.shape[2], step), axis=2)
    return (parts.astype(object).prod(axis=2).sum(axis=1) - observed.astype(object)).tolist()


def complexity(candidates: Candidates) -> np.ndarray:
    """The number of selectors in all the rules."""
    return candidates.selectors.sum(axis=1)


def commonality(candidates: Candidates) -> np.ndarray:
    """The properties that all rows of a cluster share: columns that they do not span."""
    return (candidates.widths < np.diff(candidates.evidence.space.offsets)).sum(axis=(1, 2))


def disjointness(candidates: Candidates) -> list[int]:
    """The columns in which two clusters share no value, summed over all pairs of clusters."""
    return [int(candidates.evidence.geometry.separations(h).sum()) for h in candidates.hulls]


def discrimination(candidates: Candidates) -> list[int]:
    """The columns that alone tell every cluster from every other."""
    geometry, n_pairs = candidates.evidence.geometry, math.comb(candidates.n_rules, 2)
    return [int((geometry.separations(h) == max(n_pairs, 1)).sum()) for h in candidates.hulls]


def balance(candidates: Candidates) -> np.ndarray:
    """How even the sizes of the clusters are: 1 if all are equal, 1/k if one has every row."""
    sizes = candidates.sizes
    if candidates.n_rules == 1:  # a lone rule parts its rows from the rest
        sizes = np.hstack([sizes, len(candidates.table) - sizes])
    return sizes.sum(axis=1) ** 2 / (sizes**2).sum(axis=1) / sizes.shape[1]


def fit(candidates: Candidates) -> list[float]:
    """How much a row's cluster tells about its cells, in nats a row."""
    sample = candidates.evidence.mixture
    return [sample.information(labels[sample.index]) for labels in candidates.labels]
