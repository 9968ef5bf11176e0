"""Matplotlib plots of a result. Each draws on the axes given, or on a new pyplot figure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from partita.errors import InputError
from partita.pipeline import Result
from partita.report import charts
from partita.report.palette import GREY, INK, MUTED, color
from partita.report.projection import projection
from partita.report.wording import criterion_name, printable, shortened

_GRID = "#eceef1"


def plot_map(result: Result, ax: Axes | None = None) -> Axes:
    """A sample of the rows in two dimensions, coloured by cluster."""
    ax = _axes(ax)
    points, codes, names, in_units, _ = projection(result)
    points = points.astype(float).clip(-charts.FARTHEST, charts.FARTHEST)
    size = float(np.clip(7000 / max(len(points), 1), 7, 36))
    colors = [color(code) for code in codes]
    ax.scatter(
        points[:, 0], points[:, 1], s=size, c=colors, alpha=0.7, linewidths=0, rasterized=True
    )
    clusters = result.clusters
    for code in charts.shown_clusters(result):
        if len(own := points[codes == code]):
            box = {"boxstyle": "round,pad=0.25", "fc": "white", "ec": color(code), "alpha": 0.92}
            name = _label(clusters[code].name, 14)
            x, y = np.median(own, axis=0)
            ax.text(x, y, name, ha="center", va="center", weight="bold", size=9, bbox=box)
    ax.set(xlabel=_label(names[0], 72), ylabel=_label(names[1], 60))
    if not in_units:
        ax.set(xticks=[], yticks=[])
    return ax


def plot_column(result: Result, column: str, ax: Axes | None = None) -> Axes:
    """One column's distribution in each cluster.

    Numbers and dates show the median, the middle half and the 5th to 95th percentile.
    Categories and ratings show their shares.
    """
    chosen = result.table.column(column)
    if chosen.kind not in ("number", "date", "category"):
        raise InputError(f"column {column!r} is of the kind {chosen.kind}, which has no plot")
    ax = _axes(ax)
    shown = charts.shown_clusters(result)
    chart = charts.column_chart(result.statistics.of(chosen), shown)
    if isinstance(chart, charts.Stack):
        _shares(ax, chart)
    else:
        _ranges(ax, chart, [color(code) for code in shown])
    labels = list(result.sizes)
    ax.set_yticks(range(len(shown)), [_label(result.name(labels[code]), 14) for code in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines["left"].set_visible(False)
    return ax


def _ranges(ax: Axes, chart: charts.Ranges, colors: list[str]) -> None:
    y, marks, axis = np.arange(len(colors)), chart.marks, chart.axis
    ax.hlines(y, marks[:, 0], marks[:, 4], colors, lw=1.4)
    ax.hlines(y, marks[:, 1], marks[:, 3], colors, lw=9)
    ax.scatter(marks[:, 2], y, s=24, c="white", edgecolors=colors, linewidths=1.3, zorder=3)
    if axis.knee:
        ax.set_xscale("asinh", linear_width=axis.knee)
        ax.minorticks_off()
    ax.set_xticks([value for value, _ in axis.ticks], [text for _, text in axis.ticks])
    ax.set(xlim=(axis.low, axis.high), axisbelow=True)
    ax.grid(axis="x", color=_GRID)


def _shares(ax: Axes, chart: charts.Stack) -> None:
    left = np.zeros(1)
    for _, fill, widths in chart.parts:
        ax.barh(np.arange(len(widths)), widths, 0.72, left, color=fill)
        left = left + widths
    ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    names = [_label(name, 20) for name, _, _ in chart.parts]
    ax.legend(
        [Patch(facecolor=fill) for _, fill, _ in chart.parts],
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(2, 50 // (max(map(len, names), default=0) + 5)),
        frameon=False,
        fontsize=8,
        handlelength=1,
        borderaxespad=0,
    )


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
    ax.grid(axis="y", color=_GRID)
    return ax


def plot_u_matrix(result: Result, ax: Axes | None = None) -> Axes:
    """A map's units, darker where they lie far from their neighbours. Dots grow with the hits."""
    units, ax = charts.u_matrix(result), _axes(ax)
    corners: Any = units.corners
    cells = PolyCollection(corners, array=units.distances, cmap="Greys", rasterized=True)
    cells.set(edgecolor="white", linewidth=0.4)
    spread = np.ptp(units.distances)
    cells.set_clim(units.distances.min() - 0.1 * spread, units.distances.max() + 0.15 * spread)
    ax.add_collection(cells)
    angles = np.arange(24) * np.pi / 12
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    dots: Any = units.middles[:, None] + units.radii[:, None, None] * ring
    ax.add_collection(PolyCollection(dots, facecolors=units.colors, linewidths=0, rasterized=True))
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.invert_yaxis()
    ax.set_axis_off()
    bar = ax.figure.colorbar(cells, ax=ax, shrink=0.6, label="distance to neighbours")
    bar.ax.set_frame_on(False)
    return ax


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
