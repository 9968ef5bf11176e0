"""Results as text. Users' text is only ever handed to Rich as plain ``Text``."""

import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import singledispatch
from itertools import islice
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from partita.concepts import Rule
from partita.pipeline import Comparison, Prediction, Result
from partita.pipeline.catalogue import Catalogue
from partita.pipeline.examples import ALL_UP_TO
from partita.pipeline.input import Input
from partita.report import findings, grid, palette, tables, tree
from partita.report.wording import (
    abbreviator,
    abridged,
    apart,
    count,
    listing,
    number,
    percent,
    printable,
    shortened,
    steadiness,
)
from partita.table import Column, format_value
from partita.table.columns import DESCRIBES
from partita.table.outliers import find_outliers

_MOST_CLUSTERS = 100
_MOST_PROFILED, _MOST_INDEXED = 12, 5  # clusters
_MOST_COLUMNS = 8
_BESIDE_RULE = 36
_FEW_ROWS = 8  # with no identifier, only so few members are worth their row numbers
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
    if result.described and result.k and result.statistics.columns:
        yield from _profile(result, width)
    if result.shows_nesting and len(nesting := tree.lines(result)) > 2:
        rows = ([f"{ln.branches} {ln.rule}", ln.share, ln.holds] for ln in nesting)
        yield _table(["how they nest", "share", ""], rows, "wrl")
    if (choice := result.k_choice) and len(choice.curve) > 1 and choice.criterion != "information":
        yield _curve(choice)
    yield _findings(
        findings.quality(result)
        + findings.other_scores(result)
        + findings.outliers_of(result)
        + findings.reading(result)
    )


def _clusters(result: Result, width: int) -> Table:
    weighted, known = result.table.weights is not None, any(s is not None for s in result.stability)
    header = ["cluster", "rows", *["weighted"] * weighted, "share", *["stability"] * known]
    rows, short = [], abbreviator(result.table)
    for code, (label, size) in enumerate(islice(result.sizes.items(), _MOST_CLUSTERS)):
        cells: list[object] = [shortened(result.name(label), 40), f"{result.row_counts[label]:,}"]
        cells += [*[number(size, 3)] * weighted, percent(result.shares[label])]
        if known:
            value = result.stability[code]
            cells.append(
                "–" if value is None else f"{value:.2f} {steadiness(value, result.slices[code])}"
            )
        rows.append(cells + ([_about(result, code, width, short)] if result.described else []))
    last = int(result.described)
    align = "r" * (len(header) - known) + "l" * known + "w" * last
    return _table(header + ["rule" if result.table.describing else "examples"] * last, rows, align)


def _about(result: Result, code: int, width: int, short: Callable[[object], str]) -> Text:
    cluster = result.clusters[code]
    if not result.table.describing:
        return _plain(findings.examples(cluster, 4))
    text = _rule(cluster.rule, width, short)
    if not result.rule_based:
        text.append(
            f"\nprecision {percent(cluster.precision)}, coverage {percent(cluster.coverage)}"
        )
    if cluster.typical:
        text.append("\ntypical: " + printable(short("; ".join(cluster.typical))), "dim")
    if result.data.identifier or cluster.rows <= _FEW_ROWS < len(result.labels) / 5:
        lead = "members" if cluster.rows <= ALL_UP_TO else "such as"
        text.append(f"\n{lead}: {printable(findings.examples(cluster, 4))}", "dim")
    return text


def _rule(rule: Rule, width: int, short: Callable[[object], str]) -> Text:
    """A rule that would wrap anyway gets a line for each alternative."""
    if len(short(rule)) <= width - _BESIDE_RULE or len(rule.alternatives) < 2:
        return _plain(short(rule), "cyan")
    lines = (_plain(f"({short(Rule((each,)))})", "cyan") for each in rule.alternatives)
    return Text("\nor ").join(lines)


def _profile(result: Result, width: int) -> Blocks:
    """The columns that differ most, for as many clusters as the width holds."""
    lines = grid.lines(result, _MOST_COLUMNS, _MOST_PROFILED, "brief")
    names = [shortened(name, 16) for name in result.names[:_MOST_PROFILED]]
    titles = [_measure(line, min(max(width // 3, 16), 60)) for line in lines]
    for indexed in (True, False)[result.k > _MOST_INDEXED :]:
        rows = [[Text("profile"), Text("all"), *map(_plain, names)]] + [
            [title, _plain(line.overall.text), *(_figure(each, indexed) for each in line.clusters)]
            for title, line in zip(titles, lines, strict=True)
        ]
        fitting = len(_side_by_side([[cell.plain for cell in row] for row in rows], width)[0])
        if fitting == len(rows[0]):
            break
    header, *body = (row[:fitting] for row in rows)
    table = _table([cell.plain for cell in header], body, "w" + "r" * (fitting - 1))
    legend = "▲▼ beyond chance" + "; then an index, with all rows at 100" * indexed
    if result.k > fitting - 2 or len(result.table.describing) > _MOST_COLUMNS:
        whole = f"{count(len(result.statistics.columns), 'column')}, {count(result.k, 'cluster')}"
        legend += f". --json and --out FILE.xlsx have all {whole}"
    yield Group(table, _plain(legend + ".", "dim"))


def _measure(line: grid.Line, length: int) -> Text:
    measure = shortened(line.measure, length // 2)
    if line.measure == "share of total":
        return _plain("  share of total", "bold" * line.is_leading)
    tail = "" if not line.is_share else f" {measure}" if measure[:2] == "≥ " else f": {measure}"
    return _plain(abridged(line.column, length - len(tail)) + tail, "bold" * line.is_leading)


def _figure(figure: grid.Figure, indexed: bool) -> Text:
    shaded = f"{palette.INK} on {palette.shade(figure.shade)}" * (abs(figure.shade) > 0.15)
    cell = _plain(f"{figure.text} {grid.MARKS[figure.sign] or ' '}", shaded)
    if indexed:
        cell.append(f"{'' if figure.relative is None else round(figure.relative):>4}", "dim")
    return cell


@_blocks.register
def _prediction(prediction: Prediction, width: int) -> Blocks:
    rows = []
    for each in prediction.shares[:_MOST_CLUSTERS]:
        change = "" if each.then is None else f"{100 * (each.now - each.then):+z.1f}"
        then = "–" if each.then is None else f"{each.then:.1%}"
        mark = grid.MARKS[each.beyond_chance * (1 if each.now > (each.then or 0) else -1)]
        rows.append(
            [shortened(each.name, 40), f"{each.rows:,}", then, f"{each.now:.1%}", change, mark]
        )
    notes = [f"Shares are weighted by {prediction.weight}."] * bool(prediction.weight)
    notes += ["▲▼ beyond chance."] * any(each.beyond_chance for each in prediction.shares)
    notes += ["--json has every cluster."] * (len(prediction.shares) > len(rows))
    table = _table(["cluster", "rows", "then", "now", "change", ""], rows, "rrrrrl")
    yield Group(table, _plain(" ".join(notes), "dim")) if notes else table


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
    outliers = [] if data.streamed else _outliers(data)
    yield _findings(outliers + [("Note", note) for note in table.notes])


def _outliers(data: Input) -> list[findings.Finding]:
    found = find_outliers(data.table)
    return findings.outliers(data.table, found, data.row_names(cell.row for cell in found.cells))


def _contents(column: Column) -> Text:
    if not column.used and column.left_out != DESCRIBES:
        return _plain(f"left out: {column.left_out or column.kind}", "yellow")
    if column.kind == "vector":
        words = f"{count(column.width, 'number')} each"
    elif column.kind == "category":
        names = (shortened(name, 30) for name in column.categories)
        words = listing(names, 6, " < " if column.ordered else ", ")
    else:
        ends = (np.fmin.reduce(column.values), np.fmax.reduce(column.values))
        words = " to ".join(format_value(column, end) for end in ends)
    words += " (only describes)" * (column.left_out == DESCRIBES)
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
