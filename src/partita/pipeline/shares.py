"""The clusters' sizes: at the fit, and among new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
_BEYOND_CHANCE = 3.0  # standard errors


class Sizes(msgspec.Struct, frozen=True, omit_defaults=True):
    """A list has an item for each label from 0, and a last one for -1."""

    rows: list[Annotated[int, msgspec.Meta(ge=0, le=2**62)]]
    #: The sums of the rows' weights, if they have any; and the column that holds those.
    weights: list[_Amount] | None = None
    weight: str | None = None

    @classmethod
    def of(cls, labels: np.ndarray, weights: np.ndarray | None, name: str | None) -> "Sizes":
        """Counted in steps, since bincount widens all that it is given to 64 bits."""
        size = int(labels.max()) + 2
        rows, sums = np.zeros(size, np.int64), np.zeros(size)
        for start in range(0, len(labels), step := 1 << 20):
            rows += np.bincount(own := labels[start : start + step] + 1, minlength=size)
            if weights is not None:
                sums += np.bincount(own, weights[start : start + step], size)
        if weights is None:
            return cls(np.roll(rows, -1).tolist())
        return cls(np.roll(rows, -1).tolist(), np.roll(sums, -1).tolist(), name)

    @property
    def by_label(self) -> dict[int, Any]:
        """For each cluster that has rows, their number or weight; whole wherever it can be."""
        amounts = self.weights or self.rows
        whole = all(amount == int(amount) for amount in amounts)
        pairs = enumerate(zip(self.rows[:-1], amounts, strict=False))
        return {label: int(amount) if whole else amount for label, (n, amount) in pairs if n}

    def shares(self, weighted: bool) -> dict[int, float]:
        amounts = self.weights if weighted and self.weights else self.rows
        labels, total = [*range(len(amounts) - 1), -1], sum(amounts) or 1
        return {label: amounts[label] / total for label in labels if self.rows[label]}


@dataclass(frozen=True)
class Share:
    """One cluster's part of the rows; the label -1 stands for those in none."""

    label: int
    name: str
    rows: int
    #: None for a model file that does not record it.
    then: float | None
    now: float
    #: Whether the change is more than two samples of one population would show.
    beyond_chance: bool


def compared(then: Sizes | None, now: Sizes, names: Mapping[int, str]) -> list[Share]:
    """By weight if both have weights, and else by rows."""
    weighted = bool(then and then.weights and now.weights)
    old, new = then.shares(weighted) if then else {}, now.shares(weighted)
    found, n = [], sum(now.rows)
    for label in sorted(old.keys() | new.keys(), key=lambda label: (label < 0, label)):
        before, after, moved = old.get(label, 0.0), new.get(label, 0.0), False
        if then and (m := sum(then.rows)):
            pooled = (m * before + n * after) / (m + n)
            error = max(pooled * (1 - pooled) * (1 / m + 1 / n), 0) ** 0.5
            moved = abs(after - before) - (1 / m + 1 / n) / 2 > _BEYOND_CHANCE * error
        name = "none" if label < 0 else names.get(label, str(label))
        rows = now.rows[label] if label in new else 0
        found.append(Share(label, name, rows, before if then else None, after, moved))
    return found
