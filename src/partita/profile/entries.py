"""The profile as plain values: an entry for each column, overall and in each cluster."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from partita.profile.columns import AnyProfile, CategoryProfile, NumberProfile, Profile

_DIRECTIONS = {1: "higher", -1: "lower", 0: None}


def entries(profile: Profile, labels: Sequence[int]) -> list[dict[str, Any]]:
    return [entry(each, labels) for each in profile.ranked(profile.columns)]


def entry(each: AnyProfile, labels: Sequence[int]) -> dict[str, Any]:
    overall, clusters = _numbers(each) if isinstance(each, NumberProfile) else _categories(each)
    sizes, column = each.whole.sizes, each.column
    gaps = (each.missing / np.where(sizes, sizes, 1)).tolist()
    return {
        "column": column.name,
        "kind": column.kind,
        "used": column.used,
        "importance": each.importance,
        "overall": overall | {"missing": float(each.missing.sum() / sizes.sum())},
        "clusters": [
            {"label": label, **own, "missing": gap}
            for label, own, gap in zip(labels, clusters, gaps, strict=False)
        ],
    }


def _numbers(each: NumberProfile) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    figures = {
        "mean": each.worded(each.plain_means),
        "index": _finite(100 * each.plain_means / each.mean if each.adds_up else None, each),
        "share_of_total": _finite(each.shares_of_total, each),
        "effect": _finite(each.effects, each),
        "beyond_chance": [_DIRECTIONS[sign] for sign in each.beyond_chance.tolist()],
    }
    clusters = [dict(zip(figures, own, strict=True)) for own in zip(*figures.values(), strict=True)]
    return {"mean": each.worded(np.array([each.mean]))[0]}, clusters


def _finite(values: np.ndarray | None, each: NumberProfile) -> list[float | None]:
    if values is None:
        return [None] * (each.whole.k + 1)
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _categories(each: CategoryProfile) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    names = [each.column.categories[code] for code in each.listed]
    overall, clusters = each.overall.tolist(), []
    for shares, signs in zip(each.table.tolist(), each.beyond_chance.tolist(), strict=True):
        cells = list(zip(names, shares, overall, signs, strict=True))
        clusters.append(
            {
                "shares": {name: share for name, share, _, _ in cells},
                "index": {name: 100 * share / whole for name, share, whole, _ in cells},
                "beyond_chance": {name: _DIRECTIONS[sign] for name, _, _, sign in cells if sign},
            }
        )
    return {"shares": dict(zip(names, overall, strict=True))}, clusters
