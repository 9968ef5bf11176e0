"""Whether a cluster differs from the other rows by more than chance."""

from statistics import NormalDist

import numpy as np

#: The chance that a column which has nothing to do with the clusters gets any mark.
LEVEL = 0.01


def _signs(z: np.ndarray, comparisons: int) -> np.ndarray:
    """1, -1 or 0, by a two-sided test with Bonferroni's correction."""
    bound = -NormalDist().inv_cdf(LEVEL / 2 / max(comparisons, 1))
    return np.where(np.abs(z) > bound, np.sign(z), 0).astype(int)


def of_means(counts: np.ndarray, shifts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """``shifts`` are the groups' means less the overall one, all in any one unit.

    The variance is that of all rows, or the group's own if greater: one wild cell proves nothing.
    """
    n = counts.sum()
    with np.errstate(all="ignore"):
        overall = np.nansum(counts * (variances + shifts**2)) / n
        z = shifts / np.sqrt(np.fmax(overall, variances) * (1 / counts - 1 / n))
    groups = int(np.count_nonzero(counts))
    return _signs(np.where((counts > 1) & (counts < n), z, 0), groups if groups > 2 else 1)


def of_shares(counts: np.ndarray, shares: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """For groups x values, by the likelihood ratio, which also holds for rare values."""
    counts, n = counts[:, None], counts.sum()
    with np.errstate(all="ignore"):
        excess = shares - overall
        own = overall + np.sign(excess) * (np.abs(excess) - 0.5 / counts).clip(0)  # continuity
        rest = ((n * overall - counts * own) / (n - counts)).clip(0, 1)
        ratio = counts * _divergence(own, overall) + (n - counts) * _divergence(rest, overall)
        z = np.nan_to_num(np.sign(excess) * np.sqrt(2 * ratio), posinf=0, neginf=0)
    groups, values = int(np.count_nonzero(counts)), len(overall)
    return _signs(z, (groups if groups > 2 else 1) * (values if values > 2 else 1))


def _divergence(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    return np.nansum([p * np.log(p / q), (1 - p) * np.log((1 - p) / (1 - q))], axis=0)
