"""What is typical of each cluster, in a few words."""

from collections.abc import Iterator, Sequence

import numpy as np

from partita.concepts.rules import Rule
from partita.concepts.sampling import labelled_sample, sample_size
from partita.concepts.selectors import plain
from partita.table.columns import Column, Table, format_value

_MOST = 3
_NOTABLE = 0.25  # the least strength worth a phrase, on a scale from 0 to 1

#: How strongly something sets a cluster apart, the cluster, and the phrase for it.
Trait = tuple[float, int, str]


def typical(
    table: Table, labels: np.ndarray, rules: Sequence[Rule] | None = None
) -> list[list[str]]:
    """For each cluster, up to three phrases on what sets it apart from the other rows.

    Columns that the cluster's own rule tests are passed over, unless nothing else stands out.
    The strength of a category is its share in the cluster less its share elsewhere; that of a
    number is the chance that a member has the higher value, less the chance that it has the lower.
    """
    k = len(rules) if rules is not None else int(labels.max(initial=-1)) + 1
    found: list[list[tuple[float, str]]] = [[] for _ in range(k)]
    spare: list[list[tuple[float, str]]] = [[] for _ in range(k)]
    if k == 0 or len(table) == 0:
        return [[] for _ in found]
    rows = labelled_sample(labels, sample_size(table, k))
    groups = np.where(labels[rows] < 0, k, labels[rows]).astype(np.int64)
    said = [set(rule.columns) for rule in rules] if rules is not None else [set()] * k
    for column in table.take(rows).used:
        traits = _shares if column.kind == "category" else _levels
        for strength, label, text in (*traits(column, groups), *_gaps(column, groups)):
            if label < k and column.name not in said[label]:
                found[label].append((strength, text))
            elif label < k and column.kind != "category":
                spare[label].append((strength, text))
    either = (traits or others for traits, others in zip(found, spare, strict=True))
    strongest = (sorted(traits, key=lambda trait: -round(trait[0], 9)) for traits in either)
    return [[text for _, text in traits[:_MOST]] for traits in strongest]


def _notable(strength: np.ndarray, sizes: np.ndarray, n_rows: int) -> np.ndarray:
    """Where a strength is large, and in a small cluster more than chance would often give."""
    smaller = np.minimum(sizes, n_rows - sizes)
    return (smaller > 0) & (strength >= np.clip(1.5 / np.sqrt(smaller.clip(1)), _NOTABLE, 0.9))


def _common(codes: np.ndarray, groups: np.ndarray) -> Iterator[tuple[float, int, int, float]]:
    """Strength, cluster, most telling code and its share, for each cluster that has one."""
    width, sizes = codes.max() + 1, np.bincount(groups)
    pairs, counts = np.unique((groups * width + codes)[codes >= 0], return_counts=True)
    labels, values = np.divmod(pairs, max(width, 1))
    inside = counts / sizes[labels]
    outside = (np.bincount(codes + 1)[values + 1] - counts) / (len(codes) - sizes[labels]).clip(1)
    strength = inside - outside
    notable = np.flatnonzero(_notable(strength, sizes[labels], len(codes)))
    best = {labels[i]: i for i in notable[np.argsort(strength[notable], kind="stable")]}
    return ((strength[i], label, values[i], inside[i]) for label, i in best.items())


def _percent(share: float) -> str:
    return f"{share if share == 1 else min(share, 0.99):.0%}"  # 100% only if it is every row


def _shares(column: Column, groups: np.ndarray) -> Iterator[Trait]:
    for strength, label, code, share in _common(column.values, groups):
        text = f"{plain(column.name)} = {plain(column.categories[code])} ({_percent(share)})"
        yield strength, label, text


def _gaps(column: Column, groups: np.ndarray) -> Iterator[Trait]:
    if column.missing.any():
        for strength, label, _, share in _common(column.missing - 1, groups):
            yield strength, label, f"{plain(column.name)} is missing ({_percent(share)})"


def _levels(column: Column, groups: np.ndarray) -> Iterator[Trait]:
    values, groups = column.values[~column.missing], groups[~column.missing]
    if not len(values):
        return
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    balance = 2 * counts.cumsum() - counts - len(values)  # rows below a value less rows above
    sizes = np.bincount(groups)
    strength = np.bincount(groups, balance[codes]) / (sizes * (len(values) - sizes)).clip(1)
    ordered = np.sort(groups * len(distinct) + codes) % len(distinct)
    places = sizes.cumsum() - sizes + np.array([[1], [5], [9]]) * (sizes - 1) // 10
    lows, medians, highs = ordered[places.clip(0, len(ordered) - 1)]
    # The middle 80 % of a cluster, against the share of all rows that lie in the same range.
    narrowness = 0.8 - (counts.cumsum()[highs] - counts.cumsum()[lows] + counts[lows]) / len(values)
    name, date = plain(column.name), column.kind == "date"

    def shown(code: int) -> str:
        return format_value(column, _brief(distinct[code], distinct, date))

    shifted = _notable(np.abs(strength), sizes, len(values))
    for label in np.flatnonzero(shifted).tolist():
        word = (("low", "high"), ("early", "late"))[date][int(strength[label] > 0)]
        yield abs(strength[label]), label, f"{name} is {word} (median {shown(medians[label])})"
    narrow = ~shifted & (sizes >= 20) & _notable(narrowness, sizes, len(values))
    for label in np.flatnonzero(narrow).tolist():
        span = dict.fromkeys([shown(lows[label]), shown(highs[label])])
        yield narrowness[label], label, f"{name} is mostly {' to '.join(span)}"


def _brief(value: float, distinct: np.ndarray, date: bool) -> float:
    """A value with no more digits than the spread of its column calls for."""
    spread = float(distinct[-1 - len(distinct) // 4]) - float(distinct[len(distinct) // 4])
    if date:
        return np.floor(value) if spread > 10 else value
    if not 0 < spread < np.inf:
        return value
    return round(float(str(value)), max(2 - int(np.floor(np.log10(spread))), 0))
