"""Telling two unrelated groupings apart, where the clusters are their product.

Species and year of study give nine clusters. Without the columns that tell the year, those of one
species merge, and what is left is independent of the year.
"""

import numpy as np

from partita.engines.mixture.points import Points, means_of
from partita.engines.mixture.search import without
from partita.engines.mixture.valleys import Valleys
from partita.metrics import normalized_mutual_info

_CANDIDATES = 6
_LEAD = 1.5  # how many times as much the leading grouping must tell about the columns
_INTERACTION = 0.2  # the most that only both together may tell, as a share of what the lesser does
_UNRELATED = 0.1  # the most normalised mutual information


def leading(points: Points, labels: np.ndarray) -> tuple[np.ndarray, int] | None:
    """The labels of the grouping that tells more, and a column that shows the other; or None."""
    k, told = int(labels.max()) + 1, _told(points, labels)
    shown: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
    for column in np.flatnonzero(told > 0.6)[:40] if k >= 4 else ():
        one = _grouping(points, labels, column)[labels]
        if 0 < one.max() < k // 2 and (own := _told(points, one))[column] > 0.9 * told[column]:
            firsts = np.unique(one, return_index=True)[1]
            shown.setdefault(firsts[one].tobytes(), (own, one))
    for own, one in sorted(shown.values(), key=lambda each: each[0].sum())[:_CANDIDATES]:
        if (own > 0.5).all():
            continue
        other = _merged(Valleys(points, own <= 0.5), labels, one)
        if not 2 <= other.max() + 1 <= 0.7 * k or normalized_mutual_info(one, other) > _UNRELATED:
            continue
        pair = (own, one), (_told(points, other), other)
        (less, _), (more, major) = sorted(pair, key=lambda each: each[0].sum())
        interaction = told.sum() - more.sum() - less.sum()
        if more.sum() > _LEAD * less.sum() and interaction < _INTERACTION * less.sum():
            return major.astype(np.int32), len(less) - 1 - int(less.round(2)[::-1].argmax())
    return None


def _told(points: Points, labels: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between the clusters."""
    means = means_of(points.X, labels, int(labels.max()) + 1)
    between = np.einsum("k,kd->d", np.bincount(labels), means**2)
    total = np.einsum("nd,nd->d", points.X, points.X)
    return np.bincount(points.owners, between) / (np.bincount(points.owners, total) + 1e-9)


def _grouping(points: Points, labels: np.ndarray, column: int) -> np.ndarray:
    """The clusters grouped by their commonest value in a column, or by the gaps in their means."""
    X = points.X[:, points.owners == column]
    means = means_of(X, labels, int(labels.max()) + 1)
    if column >= points.d:
        return np.unique((means - X.min(axis=0)).argmax(axis=1), return_inverse=True)[1]
    ordered = np.sort(means[:, 0])
    gaps = np.diff(ordered) > 2 * (X - means[labels]).std()
    return ordered[1:][gaps].searchsorted(means[:, 0], "right")


def _merged(valleys: Valleys, labels: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Merge clusters that differ in the minor grouping, and have no other valley between them."""
    size = int(minor.max()) + 1
    while labels.max() > 0:
        counts = np.bincount(labels * size + minor, minlength=(labels.max() + 1) * size)
        has = counts.reshape(-1, size) > 0
        for a, b in valleys.neighbours(labels):
            if (
                not (has[a] & has[b]).any()
                and valleys.between(labels == a, labels == b).depth > 0.5
            ):
                labels = without(labels, b, a)
                break
        else:
            break
    return labels
