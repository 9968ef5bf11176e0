"""What sets each cluster apart from the other rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from partita.concepts.selectors import plain
from partita.profile.columns import CategoryProfile, ColumnProfile, NumberProfile, Profile
from partita.table import Column, format_value

_MOST = 3
_NOTABLE = 0.25  # the least strength worth a phrase


@dataclass(frozen=True)
class Trait:
    column: Column
    kind: Literal["category", "missing", "high", "low", "range"]
    #: From 0 to 1: a difference in shares, or in the chance of having the higher value.
    strength: float
    #: A category's code, a median, or the ends of a range.
    values: tuple[float, ...] = ()
    #: The share of the cluster that has the category, or lacks the cell.
    share: float = 0.0
    figure: Literal["median", "mean"] = "median"

    def __str__(self) -> str:
        name, column = plain(self.column.name), self.column
        share = f"{self.share if self.share == 1 else min(self.share, 0.99):.0%}"
        if self.kind == "category":
            return f"{name} = {plain(column.categories[int(self.values[0])])} ({share})"
        if self.kind == "missing":
            return f"{name} is missing ({share})"
        shown = " to ".join(dict.fromkeys(format_value(column, value) for value in self.values))
        if self.kind == "range":
            return f"{name} is mostly {shown}"
        is_moment = column.unit in ("date", "time")
        word = {"high": "late", "low": "early"}[self.kind] if is_moment else self.kind
        return f"{name} is {word} ({self.figure} {shown})"


def traits(profile: Profile, said: Sequence[Collection[str]]) -> list[list[Trait]]:
    """Each cluster's strongest traits. The columns in ``said`` serve only if no other does."""
    found: list[list[Trait]] = [[] for _ in range(profile.k + 1)]
    for each in profile.columns:
        own = _of_numbers(each) if isinstance(each, NumberProfile) else _of_categories(each)
        for code, trait in (*own, *_of_gaps(each)):
            found[code].append(trait)
    chosen = []
    for own_traits, names in zip(found, said, strict=False):
        fresh = [trait for trait in own_traits if trait.column.name not in names]
        fresh = fresh or [trait for trait in own_traits if trait.column.kind != "category"]
        chosen.append(sorted(fresh, key=lambda trait: -round(trait.strength, 9))[:_MOST])
    return chosen


def _notable(strength: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Where a strength is large, and in a small cluster more than chance would often give."""
    smaller = np.minimum(sizes, n_rows - sizes)
    return (smaller > 0) & (strength >= np.clip(1.5 / np.sqrt(smaller.clip(1)), _NOTABLE, 0.9))


def _excess(counts: np.ndarray, totals: np.ndarray, sizes: np.ndarray, n: int) -> np.ndarray:
    """A share within a cluster less that among the other rows, where that is notable; else 0."""
    excess = counts / sizes.clip(1) - (totals - counts) / (n - sizes).clip(1)
    return np.where(_notable(excess, sizes, n), excess, 0)


def _of_categories(each: CategoryProfile) -> Iterator[tuple[int, Trait]]:
    groups, values, counts = each.cells
    sizes = each.whole.sizes[groups]
    excess = _excess(counts, np.bincount(values, counts)[values], sizes, len(each.column.values))
    notable = np.flatnonzero(excess)
    for code, i in {groups[i]: i for i in notable[excess[notable].argsort(kind="stable")]}.items():
        yield code, Trait(each.column, "category", excess[i], (values[i],), counts[i] / sizes[i])


def _of_gaps(each: ColumnProfile) -> Iterator[tuple[int, Trait]]:
    counts, sizes = each.missing, each.whole.sizes
    excess = _excess(counts, counts.sum(), sizes, len(each.column.values))
    for code in np.flatnonzero(excess).tolist():
        yield code, Trait(each.column, "missing", excess[code], (), counts[code] / sizes[code])


def _of_numbers(each: NumberProfile) -> Iterator[tuple[int, Trait]]:
    sizes, shift, narrowness = each.sampled, each.shift, each.narrowness
    shifted, means = _notable(np.abs(shift), sizes, sizes.sum()), None
    for code in np.flatnonzero(shifted).tolist():
        kind: Literal["high", "low"] = "high" if shift[code] > 0 else "low"
        trait = Trait(each.column, kind, abs(shift[code]), (each.brief(each.percentiles[code, 3]),))
        if (trait.values[0] - each.brief(each.median)) * shift[code] <= 0:  # ties hide the shift
            means = each.means([]) if means is None else means
            trait = replace(trait, values=(each.brief(means[code]),), figure="mean")
        yield code, trait
    narrow = ~shifted & (sizes >= 20) & _notable(narrowness, sizes, sizes.sum())
    for code in np.flatnonzero(narrow).tolist():
        ends = tuple(each.brief(end) for end in each.percentiles[code, [1, 5]])
        yield code, Trait(each.column, "range", narrowness[code], ends)
