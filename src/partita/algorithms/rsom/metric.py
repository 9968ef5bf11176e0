"""A distance in which the clusters found so far are round.

Measurements often vary together within every cluster, as length and weight do. Euclidean distance
then cuts along the clusters, where it should cut between them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.checks import indices, numbers, parsed, real
from partita.engines.axes import principal_axes, thinned
from partita.kernels import group_means

FEWEST_VALUES = 5  # a column with fewer is a flag or a code, and has no spread to even out
MOST_AXES = 32
SHRINKAGE = 0.15  # of the covariance towards a sphere
MOST_STRETCH = 10.0


@dataclass(frozen=True)
class Metric:
    """The measured columns are centred, stretched by ``base``, and by ``extra`` along ``axes``."""

    columns: np.ndarray
    origin: np.ndarray
    base: float
    axes: np.ndarray
    extra: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, labels: np.ndarray, seed: int) -> "Metric | None":
        """Within the clusters, each direction gets about the variance that a whole column has."""
        columns = np.flatnonzero(
            np.diff(np.sort(X[:512], axis=0), axis=0).astype(bool).sum(axis=0) + 1 >= FEWEST_VALUES
        )
        if not len(columns):
            return None
        values = X.take(columns, axis=1).astype(np.float64)
        origin = values.mean(axis=0)
        values -= origin
        values /= np.abs(values).max()
        total = np.einsum("nd,nd->", values, values)
        values -= group_means(values, labels, int(labels.max()) + 1, None, 1)[0][labels]
        within = np.einsum("nd,nd->", values, values)
        if not within > 1e-24 * total:
            return None
        residuals = thinned(values)
        axes, spreads = principal_axes(residuals, MOST_AXES, np.random.default_rng(seed))
        if not len(axes):
            return None
        shares = spreads**2 * len(residuals) / np.einsum("nd,nd->", residuals, residuals)
        rest = max(0.0, 1 - shares.sum()) / max(1, len(columns) - len(shares))
        variances = (1 - SHRINKAGE) * len(columns) * np.append(shares, rest) + SHRINKAGE
        stretch = min(float(np.sqrt(total / within)), MOST_STRETCH) / np.sqrt(variances)
        return cls(columns, origin, float(stretch[-1]), axes, stretch[:-1] - stretch[-1])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """``einsum`` adds in one order, where BLAS's depends on its threads."""
        values = X.take(self.columns, axis=1) - self.origin
        along = np.einsum("nd,rd->nr", values, self.axes) * self.extra
        values *= self.base
        values += np.einsum("nr,rd->nd", along, self.axes)
        if len(self.columns) == X.shape[1]:
            return values
        result = X.astype(np.float64)
        result[:, self.columns] = values
        return result

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, value: Any, width: int) -> "Metric":
        value = parsed("the metric", value, dict[str, Any])
        columns = np.unique(
            indices("the metric's columns", value.get("columns"), (None,), 0, width - 1)
        )
        axes = numbers("the metric's axes", value.get("axes"), (None, len(columns)))
        return cls(
            columns,
            numbers("the metric's origin", value.get("origin"), (len(columns),)),
            real("the metric's base", value.get("base"), 0, 1e6),
            axes,
            numbers("the metric's extra", value.get("extra"), (len(axes),)),
        )
