"""Results as text. Users' text is only ever handed to Rich as plain ``Text``."""

import io
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from itertools import islice
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from partita.concepts import Rule
from partita.pipeline import Comparison, Result
from partita.pipeline.catalogue import Catalogue
from partita.pipeline.input import Input
from partita.report import findings, tables, tree
from partita.report.wording import apart, count, listing, percent, printable, shortened
from partita.table import Column, format_value, outlying_cells

_MOST_CLUSTERS = 100
_MOST_CENTERS = 12
_MOST_COLUMNS = 20
_BESIDE_RULE = 24
_UNWRAPPED = 1 << 20

Blocks = Iterator[RenderableType]


def text(view: Any, width: int | None = None, styled: bool = False) -> str:
    """A result or a comparison as the command line prints it. With no width, nothing wraps."""
    rendered, width = [], width or _UNWRAPPED
    for block in _blocks(view, width):
        buffer = io.StringIO()
        Console(
            file=buffer,
            width=width,
            height=25,
            force_terminal=styled,
            force_jupyter=False,
            color_system="auto" if styled else None,
        ).print(block)
        rendered.append("\n".join(line.rstrip() for line in buffer.getvalue().splitlines()))
    return "\n\n".join(filter(None, rendered))


def _plain(value: object, style: str = "") -> Text:
    cell = Text()
    cell.append(printable(value), style)
    return cell


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> Table:
    """``align`` has a letter a column: left, right, or "w" for left and wrapped when short."""
    table = Table(box=None, pad_edge=False, show_header=any(header), header_style="")
    for name, letter in zip(header, align, strict=True):
        justify: Any = "right" if letter == "r" else "left"
        title = _plain(name, "bold")
        table.add_column(title, justify=justify, no_wrap=letter != "w", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else _plain(cell) for cell in row))
    return table


def _side_by_side(rows: Sequence[Sequence[str]], width: int) -> list[list[int]]:
    """The columns in groups that fit the width, each led by the first, so that none is cut."""
    sizes = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
    groups = [[0, 1]]
    for column in range(2, len(sizes)):
        if sum(sizes[c] for c in groups[-1]) + sizes[column] - 2 > width:
            groups.append([0])
        groups[-1].append(column)
    return groups


def _findings(found: Iterable[findings.Finding]) -> Table:
    return _table(["", ""], ((_plain(topic, "bold"), words) for topic, words in found), "lw")


def _title(data: Input, words: str) -> Text:
    return _plain(f"{data.name}: {words}" if data.name else words, "bold")


@singledispatch
def _blocks(view: object, width: int) -> Blocks:
    yield _plain(view)


@_blocks.register
def _result(result: Result, width: int) -> Blocks:
    yield _title(result.data, findings.headline(result))
    yield _clusters(result, width)
    if result.k > _MOST_CLUSTERS:
        yield _plain(f"... and {result.k - _MOST_CLUSTERS:,} more, which --json lists.")
    if result.described and not result.rule_based and result.estimator is not None and result.k:
        yield from _centers(result, width)
    if result.shows_nesting:
        rows = ([f"{ln.branches} {ln.rule}", ln.share, ln.holds] for ln in tree.lines(result))
        yield _table(["how they nest", "share", ""], rows, "wrl")
    if (choice := result.k_choice) and len(choice.curve) > 1 and choice.criterion != "information":
        yield _curve(choice)
    yield _findings(
        findings.quality(result)
        + findings.other_scores(result)
        + findings.outliers(result.table, result.outliers)
        + findings.reading(result)
    )


def _clusters(result: Result, width: int) -> Table:
    stability = findings.stability(result.details, result.k)
    header = ["cluster", "rows", "share"] + ["stability"] * bool(stability)
    rows = []
    for code, (label, size) in enumerate(islice(result.sizes.items(), _MOST_CLUSTERS)):
        cells = [shortened(result.name(label), 40), f"{size:,}", percent(size / len(result.labels))]
        about = [_about(result, code, width)] if result.described else []
        rows.append([*cells, *(f"{s:.2f}" for s in stability[code : code + 1]), *about])
    last = int(result.described)
    return _table(header + ["rule"] * last, rows, "r" * len(header) + "w" * last)


def _about(result: Result, code: int, width: int) -> Text:
    cluster = result.clusters[code]
    text = _rule(cluster.rule, width)
    if not result.rule_based:
        text.append(
            f"\nprecision {percent(cluster.precision)}, coverage {percent(cluster.coverage)}"
        )
    if cluster.typical:
        text.append("\ntypical: " + printable("; ".join(cluster.typical)), "dim")
    return text


def _rule(rule: Rule, width: int) -> Text:
    """A rule that would wrap anyway gets a line for each alternative."""
    if len(str(rule)) <= width - _BESIDE_RULE or len(rule.alternatives) < 2:
        return _plain(rule, "cyan")
    lines = (_plain(f"({Rule((each,))})", "cyan") for each in rule.alternatives)
    return Text("\nor ").join(lines)


def _centers(result: Result, width: int) -> Blocks:
    """As many clusters side by side as the width holds."""
    shown, names = result.clusters[:_MOST_CENTERS], list(result.centers[0])
    rows = [["centre", *(cluster.name for cluster in shown)]] + [
        [shortened(name, 32), *(shortened(t, 24) for t in apart([c.center[name] for c in shown]))]
        for name in names[:_MOST_COLUMNS]
    ]
    fitting = len(_side_by_side(rows, width)[0]) - 1
    header, *body = (row[: fitting + 1] for row in rows)
    yield _table(header, body, "w" + "r" * fitting)
    if result.k > fitting or len(names) > len(body):
        whole = f"{count(result.k, 'centre')} in {count(len(names), 'column')}"
        yield _plain(f"... --json has all {whole}.", "dim")


def _curve(choice: Any) -> Table:
    """The criterion at each k; of a long curve, the part around the choice."""
    values = dict(zip(choice.curve, apart(list(choice.curve.values())), strict=True))
    near = sorted(values, key=lambda k: (k != choice.runner_up, abs(k - choice.k)))[:12]
    finite = [value for k in near if math.isfinite(value := choice.curve[k])]
    low, high = min([0, *finite]), max([0, *finite])
    rows = []
    for k in sorted(near):
        share = np.nan_to_num((choice.curve[k] - low) / ((high - low) or 1)).clip(0, 1)
        mark = {choice.runner_up: "runner-up", choice.k: "chosen"}.get(k, "")
        rows.append([str(k), values[k], _plain("■" * round(24 * share), "cyan"), mark])
    return _table(["k", choice.criterion, "", ""], rows, "rrll")


@_blocks.register
def _comparison(comparison: Comparison, width: int) -> Blocks:
    yield _title(comparison.data, count(comparison.data.n_rows, "row"))
    header, rows, best = tables.comparison(comparison)
    marked = [
        [_plain(cell, "bold green" * ((r, c) in best)) for c, cell in enumerate(row)]
        for r, row in enumerate(rows)
    ]
    for group in _side_by_side([header, *rows], width):
        part = ([row[c] for c in group] for row in marked)
        yield _table([header[c] for c in group], part, "l" + "r" * (len(group) - 1))
    failed = [(run.algorithm, run.error) for run in comparison.runs if run.error]
    notes = [("Note", note) for note in comparison.data.table.notes]
    yield _findings(failed + findings.left_out(comparison.data) + notes)


@_blocks.register
def _inspection(data: Input, width: int) -> Blocks:
    table, missing = data.table, data.source.missing
    size = f"{count(data.n_rows, 'row')}, {count(len(table.columns), 'column')}"
    yield _title(data, f"{size}, {len(table.used):,} of them used")
    rows = ([c.name, c.kind, f"{missing[c.name]:,}", _contents(c)] for c in table.columns)
    yield _table(["column", "kind", "missing", "values"], rows, "wlrw")
    outliers = [] if data.streamed else findings.outliers(table, outlying_cells(table))
    yield _findings(outliers + [("Note", note) for note in table.notes])


def _contents(column: Column) -> Text:
    if not column.used:
        return _plain(f"left out: {column.left_out or column.kind}", "yellow")
    if column.kind == "category":
        names = (shortened(name, 30) for name in column.categories)
        words = listing(names, 6, " < " if column.ordered else ", ")
    else:
        ends = (np.fmin.reduce(column.values), np.fmax.reduce(column.values))
        words = " to ".join(format_value(column, end) for end in ends)
    return _plain(words + f" (weight {column.weight:g})" * (column.weight != 1))


@_blocks.register
def _catalogue(found: Catalogue, width: int) -> Blocks:
    def setting(parameter: dict[str, Any]) -> str:
        return f"{parameter['name']}={json.dumps(parameter['default'], separators=(',', ':'))}"

    rows = []
    for each in found.algorithms:
        about = _plain(each["summary"])
        about.append(
            "\n" * bool(about) + printable(" ".join(map(setting, each["parameters"]))), "dim"
        )
        rows.append([each["name"], each["source"], about])
    yield _table(["algorithm", "source", "summary and parameters"], rows, "llw")
    if len(found.algorithms) == 1:
        helps = [[setting(each), each["help"]] for each in found.algorithms[0]["parameters"]]
        yield _table(["parameter", "meaning"], helps, "ww")
    if found.criteria:
        rows = [
            [
                c["name"],
                c["source"],
                c["judges"],
                "higher" if c["higher_is_better"] else "lower",
                c["summary"],
            ]
            for c in found.criteria
        ]
        yield _table(["criterion", "source", "judges", "better", "summary"], rows, "llllw")
    yield _findings(("Failed", failure["error"]) for failure in found.failures)
