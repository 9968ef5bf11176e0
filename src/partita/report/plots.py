"""Matplotlib plots of a result. Each draws on the axes given, or on a new pyplot figure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from partita.errors import InputError
from partita.pipeline import Result
from partita.profile import CategoryProfile
from partita.report.palette import GREY, INK, MUTED, color
from partita.report.projection import projection
from partita.report.wording import criterion_name, number, printable, shortened
from partita.table import Column

# Apart from the clusters' colours, so that a category is never taken for a cluster.
_CATEGORY_COLORS = ("#27496d", "#7fb7be", "#f2c57c", "#b5656b", "#c9b8dd", "#6b8f4e")
_MISSING_COLOR = "#eceef1"
_FARTHEST = 1e300  # Matplotlib overflows on an axis that is much longer
_MOST_CLUSTERS = 30


def shown_clusters(result: Result) -> list[int]:
    """The positions of the largest clusters, in order."""
    sizes = np.array(list(result.sizes.values()))
    return np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]).tolist()


def plot_map(result: Result, ax: Axes | None = None) -> Axes:
    """A sample of the rows in two dimensions, coloured by cluster."""
    ax = _axes(ax)
    points, codes, names, in_units = projection(result)
    points = points.astype(float).clip(-_FARTHEST, _FARTHEST)
    size = float(np.clip(7000 / max(len(points), 1), 7, 36))
    colors = [color(code) for code in codes]
    ax.scatter(
        points[:, 0], points[:, 1], s=size, c=colors, alpha=0.7, linewidths=0, rasterized=True
    )
    clusters = result.clusters
    for code in shown_clusters(result):
        if len(own := points[codes == code]):
            box = {"boxstyle": "round,pad=0.25", "fc": "white", "ec": color(code), "alpha": 0.92}
            name = _label(clusters[code].name, 14)
            x, y = np.median(own, axis=0)
            ax.text(x, y, name, ha="center", va="center", weight="bold", size=9, bbox=box)
    ax.set(xlabel=_label(names[0], 50), ylabel=_label(names[1], 50))
    if not in_units:
        ax.set(xticks=[], yticks=[])
    return ax


def plot_column(result: Result, column: str, ax: Axes | None = None) -> Axes:
    """One column's distribution in each cluster.

    Numbers and dates show the median, the middle half and the 5th to 95th percentile.
    Categories show their shares.
    """
    chosen = result.table.column(column)
    if chosen.kind not in ("number", "date", "category"):
        raise InputError(f"column {column!r} is of the kind {chosen.kind}, which has no plot")
    ax = _axes(ax)
    shown, profile = shown_clusters(result), result.statistics.of(chosen)
    if isinstance(profile, CategoryProfile):
        _shares(ax, chosen, profile.shares(shown))
    else:
        marks = profile.percentiles[shown][:, [0, 2, 3, 4, 6]].astype(float)
        _ranges(ax, chosen, marks, [color(code) for code in shown])
    labels = list(result.sizes)
    ax.set_yticks(range(len(shown)), [_label(result.name(labels[code]), 14) for code in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines["left"].set_visible(False)
    return ax


def _ranges(ax: Axes, column: Column, marks: np.ndarray, colors: list[str]) -> None:
    y, marks = np.arange(len(marks)), marks.clip(-_FARTHEST, _FARTHEST)
    ax.hlines(y, marks[:, 0], marks[:, 4], colors, lw=1.4)
    ax.hlines(y, marks[:, 1], marks[:, 3], colors, lw=9)
    ax.scatter(marks[:, 2], y, s=24, c="white", edgecolors=colors, linewidths=1.3, zorder=3)
    ax.grid(axis="x", color=_MISSING_COLOR)
    ax.set_axisbelow(True)
    if column.kind == "date":
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        # Matplotlib counts days from 1970 too, but only within the years 1 to 9999.
        ax.set_xlim(*np.clip(ax.get_xlim(), -719_000, 2_932_000))
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    else:
        long_labels = max(map(abs, ax.get_xlim())) >= 1e7
        ax.xaxis.set_major_locator(MaxNLocator(2 if long_labels else 4, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(float(x), 10)))


def _shares(ax: Axes, column: Column, shares: np.ndarray) -> None:
    missing = (1 - shares.sum(axis=1)).round(9)
    top = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[: len(_CATEGORY_COLORS)])
    parts = [
        (_label(column.categories[code], 20), shares[:, code], fill)
        for code, fill in zip(top, _CATEGORY_COLORS, strict=False)
    ]
    parts += [("others", np.delete(shares, top, axis=1).sum(axis=1), GREY)]
    parts = [part for part in [*parts, ("missing", missing, _MISSING_COLOR)] if part[1].any()]
    left = np.zeros(len(shares))
    for _, widths, fill in parts:
        corners = [
            [(x, y - 0.36), (x + width, y - 0.36), (x + width, y + 0.36), (x, y + 0.36)]
            for y, (x, width) in enumerate(zip(left, widths, strict=True))
            if width
        ]
        ax.add_collection(PolyCollection(corners, facecolors=fill, linewidths=0))
        left = left + widths
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    names = [name for name, _, _ in parts]
    ax.legend(
        [Patch(facecolor=fill) for _, _, fill in parts],
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=legend_columns(names),
        frameon=False,
        fontsize=8,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1,
        borderaxespad=0,
    )


def legend_columns(names: Iterable[str]) -> int:
    return max(2, 50 // (max(map(len, names), default=0) + 5))


def plot_k_curve(result: Result, ax: Axes | None = None) -> Axes:
    """The criterion at each k that was tried, with the choice and the runner-up."""
    if (choice := result.k_choice) is None:
        raise InputError("k was given, so there is no curve; cluster with k='auto'")
    ax = _axes(ax)
    ks = sorted(choice.curve)
    ax.plot(ks, [choice.curve[k] for k in ks], "o-", color=GREY, mfc=MUTED, mew=0, ms=4)
    for k, words, fill in [
        (choice.k, "chosen", color(0)),
        (choice.runner_up, "runner-up", "white"),
    ]:
        if k is not None and k in choice.curve:
            style: dict[str, Any] = {"ms": 9, "mfc": fill, "mec": color(0), "mew": 1.5}
            ax.plot(k, choice.curve[k], "o", label=f"{words}: k = {k}", **style)
            ax.legend(frameon=False, fontsize=9)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of clusters", ylabel=_label(criterion_name(choice), 60))
    ax.grid(axis="y", color=_MISSING_COLOR)
    return ax


def has_u_matrix(result: Result) -> bool:
    return _grid(result, "u_matrix") is not None


def plot_u_matrix(result: Result, ax: Axes | None = None) -> Axes:
    """A map's units, darker where they lie far from their neighbours. Dots grow with the hits."""
    if (distances := _grid(result, "u_matrix")) is None:
        raise InputError(f"{result.algorithm!r} has no U-matrix; a self-organising map has one")
    ax = _axes(ax)
    row, column = np.indices(distances.shape).reshape(2, -1)
    if str(result.details.get("topology")).startswith("hex"):
        middles = np.column_stack([column + row % 2 / 2, row * np.sqrt(0.75)])
        angles, radius = np.pi * (np.arange(6) + 0.5) / 3, np.sqrt(1 / 3)
    else:
        middles = np.column_stack([column, row])
        angles, radius = np.pi * (np.arange(4) + 0.5) / 2, np.sqrt(1 / 2)

    def ring(angles: np.ndarray) -> np.ndarray:
        return np.column_stack([np.cos(angles), np.sin(angles)])

    corners: Any = middles[:, None] + radius * ring(angles)
    cells = PolyCollection(corners, array=distances.ravel(), cmap="Greys", rasterized=True)
    cells.set(edgecolor="white", linewidth=0.4)
    cells.set_clim(
        distances.min() - 0.1 * np.ptp(distances), distances.max() + 0.15 * np.ptp(distances)
    )
    ax.add_collection(cells)
    hits, owners = _grid(result, "hits"), _grid(result, "unit_labels")
    if hits is not None and hits.shape == distances.shape and hits.max() > 0:
        positions = {label: code for code, label in enumerate(result.sizes)}
        known = owners is not None and owners.shape == hits.shape
        codes = (
            [positions.get(int(o), -1) for o in owners.ravel()]
            if known and owners is not None
            else [0]
        )
        radii = 0.36 * np.sqrt(hits.reshape(-1, 1, 1).clip(0) / hits.max())
        dots: Any = middles[:, None] + radii * ring(np.arange(24) * np.pi / 12)
        fills = [color(code) for code in codes]
        ax.add_collection(PolyCollection(dots, facecolors=fills, linewidths=0, rasterized=True))
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.invert_yaxis()
    ax.set_axis_off()
    bar = ax.figure.colorbar(cells, ax=ax, shrink=0.6, label="distance to neighbours")
    bar.ax.set_frame_on(False)
    return ax


def _grid(result: Result, name: str) -> np.ndarray | None:
    """One of the details, if it is a number for each unit of a map."""
    try:
        values = np.array(result.details[name], float)
    except (KeyError, TypeError, ValueError):
        return None
    return values if values.ndim == 2 and values.size and np.isfinite(values).all() else None


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=MUTED)
    return ax


def _label(text: str, length: int) -> str:
    """Users' text, which Matplotlib must not take for a formula."""
    return shortened(printable(text), length).replace("$", r"\$")
