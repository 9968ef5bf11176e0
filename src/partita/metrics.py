"""Scores of a clustering: against true labels, and against the data alone.

Against true labels, every label is a group, -1 included. Against the data, rows labelled -1 are
in no cluster and are left out; otherwise the values are those that scikit-learn gives.
"""

from typing import Any

import numpy as np

from partita.checks import choice
from partita.errors import InputError
from partita.kernels import (
    BlockPool,
    Extent,
    Rows,
    as_matrix,
    cluster_distances,
    distances,
    group_means,
    squared_errors,
)

__all__ = [
    "accuracy",
    "adjusted_rand",
    "calinski_harabasz",
    "davies_bouldin",
    "distinctness",
    "normalized_mutual_info",
    "silhouette",
    "silhouette_samples",
]


def adjusted_rand(truth: Any, labels: Any) -> float:
    """The share of pairs of rows on which two labellings agree: 1 if all, about 0 by chance."""
    table = _Contingency(truth, labels)
    both, first, second = (_pairs(sizes) for sizes in (table.cells, table.rows, table.columns))
    if both == first == second:
        return 1.0
    total = table.n * (table.n - 1) // 2
    return 2 * (both * total - first * second) / ((first + second) * total - 2 * first * second)


def normalized_mutual_info(truth: Any, labels: Any) -> float:
    """Mutual information over the mean of the two entropies: from 0 to 1."""
    table = _Contingency(truth, labels)
    if len(table.cells) == len(table.rows) == len(table.columns):
        return 1.0
    separate = _entropy(table.rows) + _entropy(table.columns)
    return max(0.0, 2 * (separate - _entropy(table.cells)) / separate)


def accuracy(truth: Any, labels: Any) -> float:
    """The share of rows that are right under the best one-to-one match of clusters to classes.

    A row labelled -1 is never right.
    """
    table = _Contingency(truth, labels)
    real = table.cell_columns != table.unassigned
    rows, columns, cells = table.cell_rows[real], table.cell_columns[real], table.cells[real]
    if not len(cells):
        return 0.0
    # If no two clusters have the same commonest class, or the reverse, that is the best match.
    for one, other in ((rows, columns), (columns, rows)):
        order = np.lexsort((-cells, one))
        top = order[np.diff(one[order], prepend=-1) > 0]
        if len(np.unique(other[top])) == len(top):
            return int(cells[top].sum()) / table.n

    from scipy.sparse import coo_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Each class also gets a cluster of its own, worth nothing, so that a full match exists.
    shape = len(table.rows), len(table.columns)
    graph = hstack([coo_array((cells + 1.0, (rows, columns)), shape), eye_array(shape[0])], "csr")
    match = min_weight_full_bipartite_matching(graph, maximize=True)
    return (float(graph[match].sum()) - shape[0]) / table.n


def silhouette(
    X: Any, labels: Any, *, metric: str = "euclidean", n_threads: int | None = None
) -> float:
    """How much nearer rows are to their own cluster than to the next: from -1 to 1.

    Exact. Takes time in proportion to the square of the rows, and memory in proportion to them.
    """
    return float(np.nanmean(silhouette_samples(X, labels, metric=metric, n_threads=n_threads)))


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", n_threads: int | None = None
) -> np.ndarray:
    """Each row's silhouette: 0 if it is alone in its cluster, NaN if it is in none."""
    X, codes, sizes = _clustered(X, labels)
    order = np.argsort(codes, kind="stable")[len(X) - sizes.sum() :]
    with BlockPool(n_threads) as pool:
        Extent.of(Rows(X), pool)
        rows = Rows(X[order].astype(np.float64, copy=False))
        if choice("metric", metric, ("euclidean", "cosine")) == "cosine":
            own, other = _cosine_distances(directions(rows.X), codes[order], sizes)
        else:
            own, other = cluster_distances(rows, codes[order], len(sizes), pool)
    values = np.full(len(X), np.nan)
    values[order] = _contrast(own, other, sizes[codes[order]] > 1)
    return values


def calinski_harabasz(X: Any, labels: Any, *, n_threads: int | None = None) -> float:
    """Variance between clusters over variance within them. Higher is better."""
    X, codes, sizes = _clustered(X, labels)
    ratio = _variance_ratio(sizes, *_fit(X, codes, len(sizes), n_threads))
    return float(ratio * (sizes.sum() - len(sizes))) if ratio < np.inf else 1.0


def distinctness(X: Any, labels: Any, *, n_threads: int | None = None) -> float:
    """How well clusters stand apart and account for the data. Higher is better.

    This is the silhouette with distances to cluster means, times the sixth root of the variance
    between clusters over that within, per cluster after the first. The silhouette alone settles
    for a few far groups that have groups inside; the variance ratio alone picks k = 2 among many
    columns and the largest k on one. Takes time in proportion to rows times clusters.
    """
    X, codes, sizes = _clustered(X, labels)
    means, errors = _fit(X, codes, len(sizes), n_threads)
    total, step = 0.0, 1 + (1 << 18) // len(sizes)
    with BlockPool(n_threads) as pool:
        for start in range(0, len(X), step):
            part, own = codes[start : start + step], np.sqrt(errors[start : start + step])
            apart = distances(X[start : start + step], means, pool)
            apart[np.arange(len(part)), part] = np.inf
            other = apart.min(axis=1)
            counted = (part >= 0) & (sizes[part] > 1)
            total += _contrast(own, other, counted).sum()
    return float(total / sizes.sum() * min(_variance_ratio(sizes, means, errors), 1e30) ** (1 / 6))


def davies_bouldin(X: Any, labels: Any, *, n_threads: int | None = None) -> float:
    """The mean of each cluster's worst ratio of spread to separation. Lower is better."""
    X, codes, sizes = _clustered(X, labels)
    means, errors = _fit(X, codes, len(sizes), n_threads)
    spreads = np.bincount(codes + 1, np.sqrt(errors))[1:] / sizes
    worst = []
    for start in range(0, len(means), 256):
        apart = distances(means[start : start + 256], means, n_threads)
        apart[apart == 0] = np.inf
        worst.append(((spreads[start : start + 256, None] + spreads) / apart).max(axis=1))
    return float(np.concatenate(worst).mean())


def directions(X: np.ndarray) -> np.ndarray:
    """The rows at unit length; one of zeros stays."""
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return X / np.where(lengths, lengths, 1)


def _cosine_distances(
    X: np.ndarray, codes: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each row's mean distance from its own cluster and from the next, by way of their means."""
    apart = 1 - np.einsum("nd,kd->nk", X, group_means(X, codes, len(sizes))[0])
    cells, others = (np.arange(len(X)), codes), (sizes[codes] - 1).clip(1)
    own, apart[cells] = apart[cells] * sizes[codes] / others, np.inf
    return own, apart.min(axis=1)


def _contrast(own: np.ndarray, other: np.ndarray, counted: np.ndarray) -> np.ndarray:
    larger = np.maximum(own, other)
    return np.divide(other - own, larger, out=np.zeros(len(own)), where=counted & (larger > 0))


def _variance_ratio(sizes: np.ndarray, means: np.ndarray, errors: np.ndarray) -> float:
    offsets = means - np.average(means, axis=0, weights=sizes)
    between, within = (sizes * (offsets**2).sum(axis=1)).sum(), errors.sum()
    return between / within / (len(sizes) - 1) if within > 0 else np.inf


def _fit(X: np.ndarray, codes: np.ndarray, k: int, n_threads: int | None) -> tuple[np.ndarray, ...]:
    with BlockPool(n_threads) as pool:
        means = group_means(X, codes, k, n_threads=pool)[0]
        return means, squared_errors(X, means, codes, pool)


def _clustered(X: Any, labels: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix, labels renumbered from 0 with -1 kept, and the clusters' sizes."""
    X, (codes, sizes, unassigned) = as_matrix(X), label_codes(labels)
    if len(codes) != len(X):
        raise InputError(f"there are {len(X)} rows but {len(codes)} labels")
    if unassigned is not None:
        codes = np.where(codes == unassigned, -1, codes - (codes > unassigned))
        sizes = np.delete(sizes, unassigned)
    if not 2 <= len(sizes) < sizes.sum():
        raise InputError(
            "this score needs at least 2 clusters, and fewer clusters than rows, "
            f"not {len(sizes)} of {sizes.sum()} rows"
        )
    return X, codes, sizes


def label_codes(labels: Any) -> tuple[np.ndarray, np.ndarray, int | None]:
    """Labels of any type as int32 codes from 0, each code's count, and the code of -1 if any."""
    values = np.asarray(labels)
    if values.ndim != 1 or not len(values):
        raise InputError(
            f"labels must be a list with one for each row, not of shape {values.shape}"
        )
    if values.dtype.kind == "i" and int(values.max()) - (low := int(values.min())) < 4 * len(
        values
    ):
        offsets = values.astype(np.intp, copy=False) - low
        sizes = np.bincount(offsets)
        codes = ((sizes > 0).cumsum(dtype=np.int32) - 1)[offsets]
        names, sizes = sizes.nonzero()[0] + low, sizes[sizes > 0]
    elif values.dtype.kind in "OUST":  # hashing beats sorting text, and takes mixed types
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(v, len(seen)) for v in values.tolist()], np.int32)
        gaps = [code for name, code in seen.items() if isinstance(name, float) and name != name]
        if len(gaps) > 1:  # no NaN equals another, but they are all one label
            return label_codes([None if v != v else v for v in values.tolist()])
        return codes, np.bincount(codes), seen.get(-1)
    else:
        names, inverse, sizes = np.unique(values, return_inverse=True, return_counts=True)
        codes = inverse.astype(np.int32)
    found = (names == -1).nonzero()[0]
    return codes, sizes, int(found[0]) if len(found) else None


class _Contingency:
    """The cells that are not zero, and the margins, of classes (rows) against clusters."""

    def __init__(self, truth: Any, labels: Any) -> None:
        first, self.rows, _ = label_codes(truth)
        second, self.columns, self.unassigned = label_codes(labels)
        if len(first) != len(second):
            raise InputError(f"there are {len(first)} true labels but {len(second)} labels")
        self.n, width = len(first), len(self.columns)
        keys = first * np.int64(width) + second
        if len(self.rows) * width < 4 * self.n:
            counts = np.bincount(keys)
            keys, self.cells = counts.nonzero()[0], counts[counts > 0]
        else:
            keys, self.cells = np.unique(keys, return_counts=True)
        self.cell_rows, self.cell_columns = np.divmod(keys, width)


def _pairs(sizes: np.ndarray) -> int:
    """As a Python integer, since products of these pass 2**63."""
    return int((sizes * (sizes - 1) // 2).sum())


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes / sizes.sum()
    return float(-(shares * np.log(shares)).sum())
