"""The plots as images that a page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from matplotlib import style
from matplotlib.figure import Figure

from partita import events
from partita.pipeline import Result
from partita.report import plots
from partita.report.palette import INK, MUTED
from partita.table import Column

MOST_COLUMNS = 36
_STYLE = {
    # Text stays text, so the browser's fonts show whatever script the table is written in.
    "svg.fonttype": "none",
    "svg.hashsalt": "partita",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


@dataclass(frozen=True)
class Image:
    title: str
    caption: str
    #: A data URI. As an image, SVG can neither run a script nor disturb the page.
    source: str


def overview(result: Result) -> list[Image]:
    drawn = [
        ("Map of the rows", "Each point is a row; of a large table, a sample.", plots.plot_map)
    ]
    if plots.has_u_matrix(result):
        caption = "Dark units lie far from their neighbours. A dot's area is its number of rows."
        drawn.append(("U-matrix", caption, plots.plot_u_matrix))
    if result.k_choice is not None and result.k_choice.curve:
        drawn.append(("Choice of k", "The criterion at each k that was tried.", plots.plot_k_curve))
    return [
        Image(title, caption, _svg(partial(plot, result), 5, 3.8)) for title, caption, plot in drawn
    ]


def distributions(result: Result) -> list[Image]:
    ranked = sorted(result.statistics.columns, key=lambda each: -each.importance)
    columns = [each.column for each in ranked[:MOST_COLUMNS]]
    images = []
    for done, column in enumerate(columns):
        events.progress("drawing the report", done, len(columns))
        images.append(Image(column.name, column.kind, _distribution(result, column)))
    return images


def _distribution(result: Result, column: Column) -> str:
    """Margins are fixed, as working them out would take most of the time of the report."""
    clusters = [result.clusters[code] for code in plots.shown_clusters(result)]
    width, bottom = 3.6, 0.3
    left = 0.2 + 0.075 * min(max(len(cluster.name) for cluster in clusters), 14)
    body = len(clusters) * (0.26 if len(clusters) <= 8 else 0.18) + 0.1

    def draw(figure: Figure) -> None:
        ax = plots.plot_column(result, column.name, figure.add_subplot())
        top = 0.05
        if legend := ax.get_legend():
            names = [text.get_text() for text in legend.get_texts()]
            top += 0.05 + 0.17 * -(-len(names) // plots.legend_columns(names))
            legend.set_bbox_to_anchor(
                (0.03, (bottom + body) / (bottom + body + top)), figure.transFigure
            )
        figure.set_size_inches(width, height := bottom + body + top)
        ax.set_position((left / width, bottom / height, 0.92 - left / width, body / height))

    return _rendered(draw)


def _svg(plot: Callable[..., object], width: float, height: float) -> str:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(width, height)
        figure.set_layout_engine("constrained")
        plot(ax=figure.add_subplot())

    return _rendered(draw)


def _rendered(draw: Callable[[Figure], None]) -> str:
    buffer = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure := Figure())
        figure.savefig(buffer, format="svg", dpi=180, transparent=True, metadata=_NO_METADATA)
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
