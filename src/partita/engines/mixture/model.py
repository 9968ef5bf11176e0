"""A fitted mixture: it labels rows, gives their probabilities, and is saved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from partita.checks import numbers, parsed
from partita.engines.mixture.columns import MAX_CORRELATED, Columns
from partita.engines.sizes import discounts
from partita.errors import InputError
from partita.kernels import Scorer
from partita.table import Dataset, Table
from partita.table.parallel import map_parts

_BLOCK_CELLS = 1 << 18


class Components(NamedTuple):
    """The parameters, in the units of the shaped numbers. ext/core/components.pxi has the model."""

    log_shares: np.ndarray  # (k)
    means: np.ndarray  # (numbers, k)
    variances: np.ndarray  # (numbers, k), of the residuals
    log_chances: np.ndarray  # (levels, k)
    slopes: np.ndarray  # (numbers, numbers), from numbers to residuals; empty if independent
    pooled: np.ndarray  # (numbers), the residuals' variances over all components
    spreads: np.ndarray  # (numbers), the numbers' own variances within components
    rounding: np.ndarray  # (numbers), the part of ``pooled`` that stands for ties
    weights: np.ndarray  # (numbers)


@dataclass(frozen=True)
class MixtureModel:
    columns: Columns
    components: Components

    @property
    def k(self) -> int:
        return len(self.components.log_shares)

    @property
    def names(self) -> list[str]:
        return self.columns.names

    def labels(self, table: Table, n_threads: int | None) -> np.ndarray:
        """The most probable component of each row; the first on a tie."""
        return self._by_blocks(table, n_threads, lambda c: c.argmin(axis=1).astype(np.int32))

    def probabilities(self, table: Table, n_threads: int | None) -> np.ndarray:
        return self._by_blocks(table, n_threads, _posteriors)

    def log_likelihoods(self, table: Table, n_threads: int | None) -> np.ndarray:
        """Of each row's shaped numbers, and of its categories against their overall shares."""
        return self._by_blocks(table, n_threads, lambda c: np.logaddexp.reduce(-c, 1, np.float64))

    def enlarged(self, data: Dataset, least: float) -> "MixtureModel":
        """With the shares raised of the components that have less of the rows' weight."""
        costs = self._by_blocks(data, data.n_threads, lambda costs: costs)
        shares = self.components.log_shares + discounts(costs, data.weights, least)
        return replace(self, components=self.components._replace(log_shares=shares))

    def _by_blocks(
        self, table: Table, n_threads: int | None, reduce: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        step = max(_BLOCK_CELLS // (len(table.used) + self.k), 1024)

        def of_block(start: int) -> np.ndarray:
            rows = self.columns.rows(self.columns.encode(table, slice(start, start + step)))
            return reduce(Scorer(self.components).costs_of(rows))

        starts = range(0, max(len(table), 1), step)
        return np.concatenate(map_parts(of_block, starts, len(table), n_threads))

    @property
    def log_chances(self) -> list[np.ndarray]:
        """For each category: strata x values x components."""
        sizes = [category.slots * category.size for category in self.columns.categories]
        parts = np.split(self.components.log_chances, np.cumsum(sizes, dtype=int))
        pairs = zip(parts, self.columns.categories, strict=False)
        return [part.reshape(category.slots, category.size, -1) for part, category in pairs]

    def pruned(self) -> "MixtureModel":
        """Without the categories that are alike in all components."""
        pairs = zip(self.columns.categories, self.log_chances, strict=True)
        kept = [(category, logs.reshape(-1, self.k)) for category, logs in pairs if logs.any()]
        logs = np.vstack([np.empty((0, self.k)), *(logs for _, logs in kept)])
        columns = replace(self.columns, categories=[category for category, _ in kept])
        return MixtureModel(columns, self.components._replace(log_chances=logs))

    def reordered(self, order: np.ndarray) -> "MixtureModel":
        """With only these components, in this order."""
        taken = [np.ascontiguousarray(part[..., order]) for part in self.components[:4]]
        return replace(self, components=Components._make([*taken, *self.components[4:]]))

    def to_json(self) -> dict[str, Any]:
        arrays = {name: part.tolist() for name, part in self.components._asdict().items()}
        return self.columns.to_json() | arrays

    @classmethod
    def from_json(cls, value: Any, table: Table) -> "MixtureModel":
        value = parsed("the mixture", value, dict[str, Any])
        columns = Columns.from_json(value, table)
        d, k = len(columns.numbers), len(numbers("log_shares", value.get("log_shares"), (None,)))
        side = d * (1 < d <= MAX_CORRELATED)
        shapes = [(k,), (d, k), (d, k), (columns.n_levels, k), (side, side), *[(d,)] * 4]
        parts = Components(
            *(
                numbers(name, value.get(name), shape) if all(shape) else np.empty(shape)
                for name, shape in zip(Components._fields, shapes, strict=True)
            )
        )
        positive = np.concatenate([parts.variances.ravel(), parts.pooled, parts.spreads, [1]])
        if positive.min() < 1e-12 or max(np.abs(part).max(initial=0) for part in parts) > 1e15:
            raise InputError("the mixture's variances must be positive, and no number above 1e15")
        return cls(columns, parts)


def _posteriors(costs: np.ndarray) -> np.ndarray:
    chances = np.exp(costs.min(axis=1, keepdims=True) - costs, dtype=np.float64)
    return chances / chances.sum(axis=1, keepdims=True)
