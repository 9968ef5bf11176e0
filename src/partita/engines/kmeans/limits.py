"""k-means with limits on the clusters' sizes (Bradley, Bennett and Demiriz, 2000).

Each step assigns the rows by a minimum-cost flow. It is given only each row's few nearest
centres, counting the prices from the last step, and the row's last cluster. So a solution within
the limits is always among them, and the error never rises.
"""

from typing import NamedTuple

import numpy as np

from partita.engines.kmeans.blocks import Local
from partita.errors import InputError
from partita.kernels import assign_within, ranked

CANDIDATES = 3
ROUNDS = 8  # at most, of choosing candidates and solving, in the first step


class Limits(NamedTuple):
    low: int
    high: int

    def check(self, n: int, k: int) -> None:
        if self.low > self.high:
            raise InputError(
                f"size_min is {self.low:,}, which is more than size_max, {self.high:,}"
            )
        if k * self.low > n:
            raise InputError(
                f"{k:,} clusters of at least {self.low:,} rows need {k * self.low:,} rows, but "
                f"there are {n:,}; lower size_min to {n // k:,}, or ask for fewer clusters"
            )
        if k * self.high < n:
            raise InputError(
                f"{k:,} clusters of at most {self.high:,} rows hold {k * self.high:,} rows, but "
                f"there are {n:,}; raise size_max to {-(-n // k):,}, or ask for more clusters"
            )

    def scaled(self, part: int, whole: int) -> "Limits":
        """For a sample, rounded outwards."""
        return Limits(max(self.low * part // whole, 1), -(-self.high * part // whole))


class WithinLimits:
    """Labels for the rows that ``order`` lists. Ties fall by that order; other rows get -1."""

    def __init__(
        self, blocks: Local, order: np.ndarray, prices: np.ndarray, limits: Limits
    ) -> None:
        self.blocks, self.order, self.prices, self.limits = blocks, order, prices, limits
        self.labels = np.full(blocks.extent.n, -1, np.int32)
        self.labels[order] = np.arange(len(order)) % len(prices)
        self.errors, self.rounds = np.zeros(blocks.extent.n), ROUNDS

    def __call__(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label and squared distance."""
        total = np.inf
        for _ in range(self.rounds):
            before, total = total, self._solve(centers)
            if before - total <= 1e-4 * total:
                break
        self.rounds = 1
        return self.labels.copy(), self.errors

    def _solve(self, centers: np.ndarray) -> float:
        m, pool = min(CANDIDATES, len(centers)), self.blocks.pool
        candidates = np.empty((len(self.labels), m + 1), np.int32)
        costs = np.empty(candidates.shape)
        for part, rows in self.blocks.placed():
            nearest, scores, _ = ranked(rows, centers, m, pool, self.prices)
            candidates[part, 1:], costs[part, 1:] = nearest, scores - self.prices.take(nearest)
            candidates[part, 0] = self.labels[part]
            costs[part, 0] = rows.errors(centers, self.labels[part], pool)
        candidates, costs = candidates.take(self.order, axis=0), costs.take(self.order, axis=0)
        slots, self.prices = assign_within(candidates, costs, self.prices, *self.limits)
        cells = np.arange(0, costs.size, m + 1) + slots
        errors = np.maximum(costs.take(cells), 0)
        self.labels[self.order], self.errors[self.order] = candidates.take(cells), errors
        return float(errors.sum())
