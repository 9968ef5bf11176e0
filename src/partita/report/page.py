"""Results as HTML: the self-contained report, and the short form for notebooks."""

import os
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from partita import __version__
from partita.pipeline import Comparison, Result
from partita.plain import plain_items
from partita.report import findings, palette, tables, tree, wording
from partita.table import atomic_write

_MOST_CARDS = 60
_MOST_ROWS = 60


def html(result: Result, *, command: str | None = None) -> str:
    """One page that works offline. ``command`` is shown as how it was made."""
    from partita.report import figures

    shown = result.clusters[:_MOST_CARDS]
    names = list(shown[0].center)[:_MOST_ROWS] if shown else []
    return _render(
        "report.html",
        **_summary(result),
        nesting=tree.lines(result) if result.shows_nesting else [],
        overview=figures.overview(result),
        distributions=figures.distributions(result) if result.k else [],
        centers={name: wording.apart([c.center[name] for c in shown]) for name in names},
        outliers=[
            (cell, findings.cell_text(result.table, cell), int(result.labels[cell.row]))
            for cell in result.outliers[:20]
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
    more = findings.outliers(view.table, view.outliers) + findings.reading(view)
    return _render("notebook.html", **_summary(view), more=more)


def _summary(result: Result) -> dict[str, Any]:
    return {
        "result": result,
        "headline": findings.headline(result),
        "clusters": result.clusters[:_MOST_CARDS],
        "stability": findings.stability(result.details, result.k),
        "quality": findings.quality(result),
    }


def _call(result: Result) -> str:
    """The Python call that gives this result, with files by name and not by path."""
    data, arguments = result.data, dict(result.arguments)
    function = "cluster" if result.estimator is not None else arguments.pop("algorithm")
    options = {name: value for name, value in data.options.items() if name != "labels"}
    if isinstance(schema := options.get("schema"), str | os.PathLike):
        options["schema"] = os.path.basename(schema)
    arguments |= options | {"truth": data.truth_name, "scale": data.scale}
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
        "percent": wording.percent,
        "score": wording.score,
        "counted": wording.count,
        "shortened": wording.shortened,
    }
    return environment
