"""The sheets that a workbook has before its rows."""

from typing import Any

from partita.pipeline import Prediction, Result
from partita.report import findings, grid, palette, wording
from partita.table.write.sheets import HEADING, Cell, Sheet

_MOST_CLUSTERS, _MOST_COLUMNS = 200, 2_000
_BOLD, _WRAPPED = {"bold": True}, {"text_wrap": True}
_SHARE, _WHOLE = {"num_format": "0.0%"}, {"num_format": "#,##0"}
_LEGEND = (
    "Bold figures differ from the other rows beyond chance. An index of 100 is the overall figure."
)


def sheets(view: Result | Prediction) -> list[Sheet]:
    if isinstance(view, Prediction):
        return [_shares(view)]
    return [_summary(view), *([_profile(view)] if view.described and view.k else [])]


def _heading(*titles: str) -> list[Cell]:
    return [Cell(title, HEADING | _WRAPPED | {"align": "center"}) for title in titles]


def _summary(result: Result) -> Sheet:
    weighted = result.table.weights is not None
    titles = ["cluster", "rows", *["weighted"] * weighted, "share", "stability", "in words"]
    widths = [22.0, *[11.0] * (len(titles) - 1)]
    if result.described:
        titles += ["rule", "precision", "coverage", "also typical", "examples", "SQL"]
        widths += [44, 11, 11, 44, 30, 50]
    rows = [[Cell(findings.headline(result), _BOLD)], [], _heading(*titles)]
    for code, label in enumerate(result.sizes):
        stability = result.stability[code]
        word = None if stability is None else wording.steadiness(stability, result.slices[code])
        row = [
            Cell(result.name(label), _BOLD | {"font_color": palette.color(code)}),
            Cell(result.row_counts[label], _WHOLE),
            *[Cell(result.sizes[label], {"num_format": "#,##0.0"})] * weighted,
            Cell(result.shares[label], _SHARE),
            Cell(stability, {"num_format": "0.00"}),
            Cell(word, {"align": "center"}),
        ]
        if result.described:
            cluster = result.clusters[code]
            row += [
                Cell(str(cluster.rule), _WRAPPED),
                Cell(cluster.precision, _SHARE),
                Cell(cluster.coverage, _SHARE),
                Cell("\n".join(cluster.typical), _WRAPPED),
                Cell(findings.examples(cluster), _WRAPPED),
                Cell(cluster.rule.sql, _WRAPPED),
            ]
        rows.append(row)
    told = findings.quality(result) + findings.outliers_of(result) + findings.reading(result)
    rows += [[], *([Cell(topic, _BOLD), Cell(words)] for topic, words in told)]
    return Sheet("Summary", rows, widths, (0, 0))


def _profile(result: Result) -> Sheet:
    names = [findings.title(result, label) for label in result.sizes][:_MOST_CLUSTERS]
    rows = [_heading("column", "figure", "all", *names, *(f"index: {name}" for name in names))]
    shares = [Cell(share, _SHARE) for share in [1, *result.shares.values()][: len(names) + 1]]
    rows.append([Cell("rows", _BOLD), Cell("share"), *shares])
    for line in grid.lines(result, _MOST_COLUMNS, _MOST_CLUSTERS, "full"):
        size = abs(line.overall.value or 0)
        digits = "#,##0" if size >= 100 else "#,##0.00" if size >= 0.1 else "General"
        form = _SHARE if line.is_share else {"num_format": digits}
        figures = [
            Cell(each.text if each.value is None else each.value, form | _style(each))
            for each in (line.overall, *line.clusters)
        ]
        indices = [
            Cell(each.relative, {} if each.relative is None else _WHOLE | _style(each))
            for each in line.clusters
        ]
        rows.append(
            [Cell(line.column, {"bold": line.is_leading}), Cell(line.measure), *figures, *indices]
        )
    width = min(max(len(str(row[0].value)) for row in rows) + 2, 70)
    return Sheet(
        "Profile", [*rows, [], [Cell(_LEGEND)]], [width, 24, *[13] * (2 * len(names) + 1)], (1, 3)
    )


def _style(figure: grid.Figure) -> dict[str, Any]:
    shade = round(8 * figure.shade) / 8  # a workbook holds a limited number of formats
    return {"bold": bool(figure.sign), "align": "right"} | (
        {"bg_color": palette.shade(shade)} if shade else {}
    )


def _shares(prediction: Prediction) -> Sheet:
    rows = [_heading("cluster", "rows", "share then", "share now", "beyond chance")]
    for each in prediction.shares:
        shares = Cell(each.then, _SHARE), Cell(each.now, _SHARE)
        moved = Cell("yes" if each.beyond_chance else None)
        rows.append([Cell(each.name, _BOLD), Cell(each.rows, _WHOLE), *shares, moved])
    return Sheet("Summary", rows, [22, *[14] * 4])
