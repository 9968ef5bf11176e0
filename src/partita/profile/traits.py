"""What sets each cluster apart from the other rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from partita.concepts.selectors import plain
from partita.profile.columns import CategoryProfile, ColumnProfile, NumberProfile, Profile
from partita.table import Column, format_value

_MOST, _MOST_LEADING = 3, 2
_NOTABLE = 0.25  # the least strength worth a phrase


@dataclass(frozen=True)
class Trait:
    column: Column
    kind: Literal["category", "≤", "≥", "value", "missing", "high", "low", "range"]
    #: A difference in shares, or in the chance of having the higher value.
    strength: float
    #: A category's code, a median, or the ends of a range.
    values: tuple[float, ...] = ()
    #: The share of the cluster that has the category, or lacks the cell.
    share: float = 0.0
    figure: Literal["median", "mean"] = "median"
    #: The cluster's share of the column's total, where that is far above its share of the rows.
    of_total: float | None = None

    def __str__(self) -> str:
        name, column = plain(self.column.name), self.column
        share = f"{self.share if self.share == 1 else min(self.share, 0.99):.0%}"
        if self.kind in ("category", "missing") and column.is_tick_box:
            return f"{name} is {'ticked' if self.kind == 'category' else 'blank'} ({share})"
        if self.kind in ("category", "≤", "≥"):
            sign = "=" if self.kind == "category" else self.kind
            return f"{name} {sign} {plain(column.categories[int(self.values[0])])} ({share})"
        if self.kind == "value":
            return f"{name} = {format_value(column, self.values[0])} ({share})"
        if self.kind == "missing":
            return f"{name} is missing ({share})"
        shown = " to ".join(dict.fromkeys(format_value(column, value) for value in self.values))
        if self.kind == "range":
            return f"{name} is mostly {shown}"
        is_moment = column.unit in ("date", "time")
        word = {"high": "late", "low": "early"}[self.kind] if is_moment else self.kind
        total = f", {self.of_total:.0%} of the total" if self.of_total else ""
        return f"{name} is {word} ({self.figure} {shown}{total})"


def traits(profile: Profile, said: Sequence[Collection[str]]) -> list[list[Trait]]:
    """Each cluster's strongest traits, after those of the leading columns.

    The columns in ``said`` serve only if no other does, or to tell a share of a total.
    """
    found: list[list[Trait]] = [[] for _ in range(profile.k + 1)]
    for each in profile.shortlist[len(profile.leading) :]:
        own = _of_numbers(each) if isinstance(each, NumberProfile) else _of_categories(each)
        for code, trait in (*own, *_of_gaps(each)):
            found[code].append(trait)
    chosen = []
    for own_traits, first, names in zip(found, _leading(profile), said, strict=False):
        fresh = [t for t in own_traits if t.column.name not in names or (t.of_total or 0) > 0.8]
        fresh = fresh or [trait for trait in own_traits if trait.column.kind != "category"]
        chosen.append((_strongest(first)[:_MOST_LEADING] + _strongest(fresh))[:_MOST])
    return chosen


def _strongest(found: list[Trait]) -> list[Trait]:
    return sorted(found, key=lambda trait: -round(trait.strength, 9))


def _leading(profile: Profile) -> list[list[Trait]]:
    """An outcome is worth a phrase wherever it is beyond chance and a quarter above the usual."""
    found: list[list[Trait]] = [[] for _ in range(profile.k + 1)]
    for each in profile.columns[: len(profile.leading)]:
        if isinstance(each, NumberProfile):
            for code in np.flatnonzero(each.beyond_chance * (abs(each.effects) > 0.1)).tolist():
                found[code].append(_by_mean(each, code, abs(each.effects[code])))
            continue
        raised = (each.beyond_chance > 0) & (each.table >= 1.25 * each.overall)
        excess = (each.table - each.overall) * raised
        for code in np.flatnonzero(raised.any(axis=1)).tolist():
            at = int(excess[code].argmax())
            value, share, usual = (each.listed[at],), each.table[code, at], each.overall[at]
            effect = excess[code, at] / (usual * (1 - usual)) ** 0.5
            found[code].append(Trait(each.column, "category", effect, value, share))
    return found


def _by_mean(each: NumberProfile, code: int, strength: float) -> Trait:
    mean, totals = each.plain_means[code], each.shares_of_total
    if each.as_flag:
        (low, high), share = each.as_flag[0], each.as_flag[1][code + 1]
        value, share = (high, share) if mean > each.mean else (low, 1 - share)
        return Trait(each.column, "value", strength, (value,), share)
    of_total = totals[code] if totals is not None and each.concentration[code] else None
    kind: Literal["high", "low"] = "high" if mean > each.mean else "low"
    return Trait(each.column, kind, strength, (each.brief(mean),), 0, "mean", of_total)


def _notable(strength: np.ndarray, sizes: np.ndarray, n_rows: float) -> np.ndarray:
    """Where a strength is large, and in a small cluster more than chance would often give."""
    smaller = np.minimum(sizes, n_rows - sizes)
    return (smaller > 1e-6) & (strength >= np.clip(1.5 / np.sqrt(smaller.clip(1)), _NOTABLE, 0.9))


def _excess(
    counts: np.ndarray, totals: np.ndarray, sizes: np.ndarray, whole: Profile
) -> np.ndarray:
    """A share within a cluster less that among the other rows, where that is notable; else 0."""
    n = whole.sizes.sum()
    excess = counts / sizes.clip(1e-300) - (totals - counts) / (n - sizes).clip(1e-9 * n)
    return np.where(_notable(excess, sizes * whole.worth, n * whole.worth), excess, 0)


def _of_categories(each: CategoryProfile) -> Iterator[tuple[int, Trait]]:
    if each.column.ordered and len(each.listed) > 3:
        yield from _of_scales(each)
        return
    groups, values, counts = each.cells
    sizes = each.whole.sizes[groups]
    excess = _excess(counts, np.bincount(values, counts)[values], sizes, each.whole)
    notable = np.flatnonzero(excess)
    for code, i in {groups[i]: i for i in notable[excess[notable].argsort(kind="stable")]}.items():
        yield code, Trait(each.column, "category", excess[i], (values[i],), counts[i] / sizes[i])


def _of_scales(each: CategoryProfile) -> Iterator[tuple[int, Trait]]:
    """The end of the scale that sets each cluster apart most."""
    below, n = each.table.cumsum(axis=1)[:, :-1], each.answered.sum()
    sizes, worth = each.answered[:, None], each.whole.worth
    excess = (below - each.overall.cumsum()[:-1]) * n / (n - sizes).clip(1e-9 * n)
    strength = np.abs(excess) * _notable(np.abs(excess), sizes * worth, n * worth)
    for code in np.flatnonzero(strength.any(axis=1)).tolist():
        at = int(strength[code].argmax())
        is_low, share = excess[code, at] > 0, round(below[code, at], 9)
        step, share = (at, share) if is_low else (at + 1, 1 - share)
        kind: Literal["category", "≤", "≥"] = "≤" if is_low else "≥"
        kind = "category" if step == (0 if is_low else below.shape[1]) else kind
        yield code, Trait(each.column, kind, strength[code, at], (each.listed[step],), share)


def _of_gaps(each: ColumnProfile) -> Iterator[tuple[int, Trait]]:
    counts, sizes = each.missing, each.whole.sizes
    excess = _excess(counts, counts.sum(), sizes, each.whole) if counts.any() else counts
    for code in np.flatnonzero(excess).tolist():
        yield code, Trait(each.column, "missing", excess[code], (), counts[code] / sizes[code])


def _of_numbers(each: NumberProfile) -> Iterator[tuple[int, Trait]]:
    # What is true of the few who answered is not typical of their cluster.
    answered = (2 * each.tally[0] / np.where(each.whole.sizes, each.whole.sizes, 1)).clip(max=1)
    sizes, shift, narrowness = each.sampled, each.shift * answered, each.narrowness * answered
    shifted, held = _notable(np.abs(shift), sizes, sizes.sum()), each.concentration
    for code in np.flatnonzero(held).tolist():
        yield code, _by_mean(each, code, max(shift[code], held[code]) + held[code] ** 2)
    for code in np.flatnonzero(shifted & (held == 0)).tolist():
        kind: Literal["high", "low"] = "high" if shift[code] > 0 else "low"
        trait = Trait(each.column, kind, abs(shift[code]), (each.brief(each.percentiles[code, 3]),))
        if (trait.values[0] - each.brief(each.median)) * shift[code] <= 0:  # ties hide the shift
            trait = replace(trait, values=(each.brief(each.plain_means[code]),), figure="mean")
        yield code, _by_mean(each, code, trait.strength) if each.as_flag else trait
    narrow = ~shifted & (held == 0) & (sizes >= 20) & _notable(narrowness, sizes, sizes.sum())
    for code in np.flatnonzero(narrow).tolist():
        ends = tuple(each.brief(end) for end in each.percentiles[code, [1, 5]])
        yield code, Trait(each.column, "range", narrowness[code], ends)
