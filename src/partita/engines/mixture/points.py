"""The rows as points, for the steps that need a geometry: starts, splits and valleys."""

from functools import cached_property

import numpy as np

from partita.engines.axes import principal_axes
from partita.engines.mixture.columns import Columns, Encoded
from partita.kernels import product

_AXES = 40


class Points:
    """``X`` has the centred numbers, then a centred indicator for each value; 0 if missing."""

    def __init__(self, columns: Columns, encoded: Encoded, independent: np.ndarray) -> None:
        #: False for each row that is only a copy of another, and so no further evidence.
        self.independent = independent
        (numbers, values), sizes = encoded, [category.size for category in columns.categories]
        self.d = d = numbers.shape[1]
        #: The column of the mixture behind each column of ``X``.
        self.owners = np.arange(d + len(sizes)).repeat([1] * d + sizes)
        indicators = [values[:, [j]] == np.arange(size) for j, size in enumerate(sizes)]
        self.missing = np.hstack([np.isnan(numbers), values < 0])[:, self.owners]
        X = np.where(self.missing, 0, np.hstack([numbers, *indicators], dtype=np.float32))
        X -= X.sum(axis=0) / (~self.missing).sum(axis=0).clip(1)
        self.X = np.ascontiguousarray(np.where(self.missing, 0, X))
        self.floors = np.array([number.floor for number in columns.numbers])
        weights = np.array(
            [n.weight for n in columns.numbers] + [c.weight for c in columns.categories]
        )
        self._units = np.append(1 / (1 + self.floors), [2.0] * len(sizes)) * weights / weights.max()

    @cached_property
    def scores(self) -> np.ndarray:
        """The rows on their leading principal axes."""
        scaled = self.X * np.sqrt(self._units[self.owners], dtype=np.float32)
        axes, _ = principal_axes(scaled, _AXES, np.random.default_rng(0))
        return np.ascontiguousarray(product(scaled, axes.T)) if len(axes) else scaled


def means_of(X: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    members = np.eye(k, dtype=np.float32)[labels]
    return product(members.T, X) / members.sum(axis=0).clip(1)[:, None]


def bimodal(
    X: np.ndarray, present: np.ndarray, floors: np.ndarray, labels: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut every cluster in two along each column alone, by 2-means.

    Returns the log-likelihood that each cut gains (k, columns), and each cell's side.
    """
    members = np.eye(k, dtype=np.float32)[labels].T

    def sums(cells: np.ndarray) -> np.ndarray:
        return product(members, cells) + 1e-6

    n = sums(present)
    X = (X - (sums(X) / n)[labels]) * present
    before = sums(X * X) / n
    cuts = 0.25 * np.sqrt(before)  # the mean itself lies within the second of three groups
    for _ in range(3):
        sides = (cuts[labels] < X) & present
        upper, total = sums(sides).clip(0.5, np.maximum(n - 0.5, 0.5)), sums(X * sides)
        lower = np.maximum(n - upper, 0.5)
        cuts = total * (1 / upper - 1 / lower) / 2
    after = (before - total**2 / (upper * lower)).clip(0)
    cost = (upper + lower) * np.log(upper + lower) - upper * np.log(upper) - lower * np.log(lower)
    return n / 2 * np.log((before + floors) / (after + floors)) - cost, sides
