"""Results as HTML: the self-contained report, and the short form for notebooks."""

import os
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from partita import __version__
from partita.pipeline import Comparison, Result
from partita.plain import plain_items
from partita.report import charts, drawing, findings, grid, palette, tables, tree, wording
from partita.table import atomic_write

_MOST_CARDS = 60
_MOST_COLUMNS, _MOST_PROFILED = 30, 30


def html(result: Result, *, command: str | None = None) -> str:
    """One page that works offline. ``command`` is shown as how it was made."""
    labels, shown = list(result.sizes), charts.shown_clusters(result)
    telling = charts.telling_columns(result) if result.k else []
    return _render(
        "report.html",
        **_summary(result),
        nesting=tree.lines(result) if result.shows_nesting else [],
        profile=grid.lines(result, _MOST_COLUMNS, _MOST_PROFILED, "usual") if result.k else [],
        most_columns=_MOST_COLUMNS,
        map=drawing.row_map(result),
        curve=drawing.k_curve(result),
        units=drawing.u_matrix(result),
        shown=[(code, result.name(labels[code])) for code in shown],
        charts=[charts.column_chart(each, shown) for each in telling],
        outliers=[
            (cell, findings.cell_text(result.table, cell), int(result.labels[cell.row]))
            for cell in result.outliers[:10]
        ],
        reading=findings.reading(result),
        scores=result.scores,
        command=command or _call(result),
        version=__version__,
    )


def write_html(result: Result, path: str | os.PathLike[str], *, command: str | None = None) -> None:
    """Write the report to a file."""
    result.data.check_output(path)
    content = html(result, command=command).encode()
    with atomic_write(path) as file:
        file.write(content)


def notebook(view: Result | Comparison) -> str:
    """A fragment with no plots, for a notebook's output cell."""
    if isinstance(view, Comparison):
        header, rows, best = tables.comparison(view)
        return _render("comparison.html", header=header, rows=rows, best=best, runs=view.runs)
    more = findings.outliers_of(view) + findings.reading(view)
    return _render("notebook.html", **_summary(view), more=more)


def _summary(result: Result) -> dict[str, Any]:
    return {
        "result": result,
        "short": wording.abbreviator(result.table),
        "headline": findings.headline(result),
        "clusters": result.clusters[:_MOST_CARDS],
        "quality": findings.quality(result),
    }


def _call(result: Result) -> str:
    """The Python call that gives this result, with files by name and not by path."""
    data, arguments = result.data, dict(result.arguments)
    function = "cluster" if result.estimator is not None else arguments.pop("algorithm")
    options = {name: value for name, value in data.options.items() if name != "labels"}
    if isinstance(schema := options.get("schema"), str | os.PathLike):
        options["schema"] = os.path.basename(schema)
    arguments |= (
        options
        | data.choices
        | {"names": result.names if result.is_named and result.estimator else None}
    )
    arguments |= {"truth": data.truth_name, "scale": data.scale}
    given = [
        f"{name}={wording.shortened(repr(value), 200)}"
        for name, value in plain_items(arguments).items()
        if value not in (None, [])
    ]
    return f"partita.{function}({', '.join([repr(data.name) if data.name else 'table', *given])})"


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("partita.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else wording.printable(value),
    )
    environment.filters |= {
        "color": palette.color,
        "shade": palette.shade,
        "ink": palette.ink_on,
        "mark": grid.MARKS.get,
        "width": lambda share: f"{100 * float(share):.1f}%",
        "number": wording.number,
        "abridged": wording.abridged,
        "steadiness": wording.steadiness,
        "examples": findings.examples,
        "percent": wording.percent,
        "score": wording.score,
        "counted": wording.count,
        "shortened": wording.shortened,
    }
    return environment
