"""The profile as one table, which the terminal, the report and the workbook all show."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from partita.pipeline import Result
from partita.profile import AnyProfile, CategoryProfile, NumberProfile, chance
from partita.report.wording import abbreviator, apart, percent
from partita.table import format_value
from partita.table.infer.names import is_named

#: "brief" has about a line a column, "usual" a few, and "full" every figure.
Detail = Literal["brief", "usual", "full"]
_VALUES = {"brief": 1, "usual": 6, "full": 1 << 30}
_LEADING_VALUES, _UNEVEN_GAPS = 3, 0.25
MARKS = {1: "▲", -1: "▼", 0: ""}


class Figure(NamedTuple):
    text: str
    #: As a number, unless it is a date or a time, or there is none.
    value: float | None
    #: 100 times the figure over the overall one.
    relative: float | None = None
    #: From -1 to 1, how far it is from the overall one.
    shade: float = 0.0
    #: 1 or -1 where that is beyond chance.
    sign: int = 0


class Line(NamedTuple):
    column: str
    #: What the figures are, such as "mean" or a category.
    measure: str
    is_share: bool
    is_leading: bool
    overall: Figure
    clusters: list[Figure]


def lines(result: Result, n_columns: int, n_clusters: int, detail: Detail) -> list[Line]:
    """For the leading columns, and the first so many others and clusters."""
    profile, found = result.statistics, list[Line]()
    short = abbreviator(result.table)
    ranked = profile.telling if detail == "brief" and result.k > 1 else []
    ranked = ranked or profile.ranked(profile.columns if detail == "full" else profile.shortlist)
    for each in ranked[: len(profile.leading) + n_columns]:
        name = each.column.name if detail == "full" else short(each.column.name)
        own = _numbers(each, detail) if isinstance(each, NumberProfile) else _values(each, detail)
        for measure, is_share, (overall, *figures) in (*own, *_gaps(each, detail)):
            shown = figures[: min(n_clusters, result.k)]
            found.append(Line(name, measure, is_share, each.is_leading, overall, shown))
    return found


_Part = tuple[str, bool, list[Figure]]


def _numbers(each: NumberProfile, detail: Detail) -> Iterator[_Part]:
    if each.as_flag and detail != "full":
        pair, shares = each.as_flag
        name = format_value(each.column, pair[1])
        yield _shares(name, shares[1:], shares[0], each.beyond_chance, each.tally[0])
        return
    means = each.worded(np.append(each.mean, each.plain_means[:-1]))
    texts = apart(means, 3)
    values = [mean if isinstance(mean, float) else None for mean in means]
    indices = each.plain_means / each.mean * 100 if each.adds_up else each.plain_means * np.nan
    effects = np.nan_to_num(each.effects)
    shades = np.where(each.concentration, np.maximum(effects, 2 * each.concentration), effects)
    own = zip(texts[1:], values[1:], indices, shades, each.beyond_chance, strict=False)
    yield "mean", False, [Figure(texts[0], values[0]), *(_figure(*cell) for cell in own)]
    held = each.concentration.max() > (0.6 if detail == "brief" else 0)
    held |= detail == "usual" and each.is_amount and is_named(each.column.name, "amount")
    leads = (
        each.is_leading
        and each.is_amount
        and (each.is_skewed or is_named(each.column.name, "amount"))
    )
    if each.shares_of_total is not None and (
        held or leads or (detail == "full" and each.is_amount)
    ):
        pairs = zip(each.shares_of_total.tolist(), shades, strict=True)
        figures = [_figure(percent(share), share, np.nan, shade, 0) for share, shade in pairs]
        yield "share of total", True, [Figure("100%", 1.0), *figures]


def _figure(text: str, value: float | None, index: float, shade: float, sign: int) -> Figure:
    relative = float(index) if np.isfinite(index) else None
    return Figure(text, value, relative, float(np.clip(shade / 1.2, -1, 1)), int(sign))


def _values(each: CategoryProfile, detail: Detail) -> Iterator[_Part]:
    column, table, overall = each.column, each.table, each.overall
    names = ["ticked" if column.is_tick_box else column.categories[code] for code in each.listed]
    if column.ordered and not each.is_leading and len(names) > 3 and detail != "full":
        upper = slice((len(names) + 1) // 2, None)  # as the top two boxes of five
        shares, whole = table[:, upper].sum(axis=1), overall[upper].sum()
        signs = chance.of_shares(each.answered * each.whole.worth, shares[:, None], whole[None])
        yield _shares(f"≥ {names[upper.start]}", shares, whole, signs[:, 0], each.answered)
        return
    most = _VALUES[detail]
    if each.is_leading:
        most = max(most, min(int(each.beyond_chance.any(axis=0).sum()), _LEADING_VALUES))
    telling = (each.answered[:, None] * (table - overall) ** 2).sum(axis=0)
    places = np.sort(np.argsort(-telling.round(9), kind="stable")[:most]).tolist()
    for at in [1] if len(names) == 2 and detail != "full" else places:
        yield _shares(
            names[at], table[:, at], overall[at], each.beyond_chance[:, at], each.answered
        )


def _gaps(each: AnyProfile, detail: Detail) -> Iterator[_Part]:
    sizes = each.whole.sizes
    shares, whole = each.missing / np.where(sizes, sizes, 1), each.missing.sum() / sizes.sum()
    is_uneven = detail == "usual" and np.ptp(shares[:-1]) >= _UNEVEN_GAPS
    if whole and not each.column.is_tick_box and (is_uneven or detail == "full"):
        signs = chance.of_shares(sizes * each.whole.worth, shares[:, None], np.array([whole]))
        yield _shares("(missing)", shares, whole, signs[:, 0], sizes)


def _shares(
    name: str, shares: np.ndarray, whole: float, signs: np.ndarray, sizes: np.ndarray
) -> _Part:
    deviation = max(whole * (1 - whole), 0.02) ** 0.5
    figures = [
        _figure(
            percent(round(share, 9)), share, 100 * share / whole, (share - whole) / deviation, sign
        )
        if size
        else Figure("–", None)
        for share, sign, size in zip(shares.tolist(), signs, sizes, strict=True)
    ]
    return name, True, [Figure(percent(round(whole, 9)), float(whole)), *figures]
