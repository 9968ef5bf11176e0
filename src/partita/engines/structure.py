"""Whether rows fall into k groups any better than featureless noise does.

The noise is uniform with the rows' own variance along each principal axis, as in the gap
statistic. Uniform noise splits more cleanly than Gaussian noise, so beating it rules out both.
"""

import numpy as np

from partita import events
from partita.engines.axes import principal_axes
from partita.engines.kmeans.search import CenterSearch, total_error
from partita.kernels import BlockPool, Rows

ROWS, ROWS_PER_CLUSTER = 2000, 40
REFERENCES = 3


def has_structure(X: np.ndarray, k: int, seed: int) -> bool:
    """``X`` is in an order that has nothing to do with its values, so its start is a sample."""
    rng = np.random.default_rng(seed)
    X = X[: max(ROWS, ROWS_PER_CLUSTER * k)]
    X = X - X.mean(axis=0, dtype=np.float64)
    # k centres span under k dimensions; further ones would only drown the difference.
    axes, spreads = principal_axes(X, k, rng)
    if not len(axes) or len(X) <= k:
        return False
    points = np.einsum("nd,rd->nr", X, axes / spreads[0])
    with BlockPool(1) as pool, events.muted():
        search = CenterSearch(pool, seed)
        noises = (rng.random(points.shape) * points.std(axis=0) for _ in range(REFERENCES))
        expected = np.mean([_unexplained(noise, k, search) for noise in noises])
        # On noise, the logarithm of this ratio has a standard deviation of about 1 / sqrt(n).
        margin = 0.03 + 2.5 / np.sqrt(len(points) - k) + k / len(points)
        return bool(_unexplained(points, k, search) < expected * np.exp(-margin))


def _unexplained(points: np.ndarray, k: int, search: CenterSearch) -> float:
    rows = Rows(np.ascontiguousarray(points), np.ones(len(points)))
    start = search.improved(rows, search.seeds(rows, k, search.seed), search.seed, 3).centers
    return total_error(rows, *search.converged(rows, start)) / points.var(axis=0).sum()
