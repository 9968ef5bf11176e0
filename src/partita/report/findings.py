"""What a result means, in plain sentences that the terminal and the report both show."""

from collections.abc import Mapping
from typing import Any

from partita.pipeline import Result
from partita.pipeline.examples import ALL_UP_TO
from partita.pipeline.input import Input
from partita.pipeline.result import Cluster
from partita.pipeline.scoring import TRUTH_SCORES
from partita.report import grid
from partita.report.wording import (
    abbreviator,
    abridged,
    count,
    criterion_name,
    listing,
    percent,
    score,
    shortened,
)
from partita.table import Column, OutlyingCell, Table, format_value
from partita.table.columns import DESCRIBES
from partita.table.outliers import Outliers
from partita.table.roles import IGNORED, NOT_CHOSEN, PROFILED, WEIGHS

Finding = tuple[str, str]

_MOST_LEFT_OUT, _MOST_OUTCOMES = 6, 4
_MOST_MEMBERS = 8
# The usual reading of a mean silhouette and of an adjusted Rand index: the lowest value of each.
_SEPARATION = [
    (0.7, "The clusters are very well separated"),
    (0.5, "The clusters are well separated"),
    (0.25, "The clusters are distinct, with some overlap"),
    (0.1, "The clusters overlap a good deal"),
    (-2, "The clusters are hardly separated"),
]
_AGREEMENT = [(1, "exactly"), (0.8, "closely"), (0.5, "fairly well"), (0.1, "only in part")]


def headline(result: Result) -> str:
    rows = count(len(result.labels), "row")
    if result.estimator is None:
        column = result.arguments.get("labels")
        return f"{rows} in {count(result.k, 'group')}" + (f" of {column}" if column else "")
    members = count(len(result.table.used), "labelling")
    how = f"found by {result.algorithm}" if result.described else f"from {members}"
    weight = result.data.roles.weight
    weighted = (
        ", weighted" + f" by {weight}" * bool(weight) if result.table.weights is not None else ""
    )
    return f"{rows} in {count(result.k, 'cluster')}, {how}{weighted}"


def title(result: Result, label: int) -> str:
    return result.name(label) if result.is_named else f"cluster {label}"


def examples(cluster: Cluster, most: int = ALL_UP_TO) -> str:
    """By name, or else by row number from 1."""
    shown = cluster.examples[: most if cluster.rows > ALL_UP_TO else None]
    if all(isinstance(each, int) for each in shown):
        return f"row{'s' * (len(shown) > 1)} " + ", ".join(str(int(row) + 1) for row in shown)
    names = [shortened(e, 40) if isinstance(e, str) else f"row {e + 1}" for e in shown]
    return ("; " if any("," in name for name in names) else ", ").join(names)


def outcomes(result: Result) -> list[Finding]:
    """For each leading column, the cluster that stands out most in it."""
    if not result.described or result.k < 2:
        return []
    found, labels = dict[str, tuple[float, str]](), list(result.sizes)
    for line in grid.lines(result, 0, result.k, "usual"):
        name, figures = line.column, line.clusters
        found.setdefault(name, (0, ""))
        code = max(
            range(result.k),
            key=lambda c: (figures[c].sign, abs(figures[c].shade), figures[c].value or 0),
        )
        if not figures[code].sign:
            code = min(range(result.k), key=lambda c: (figures[c].sign, figures[c].shade))
        own, others = figures[code], figures[:code] + figures[code + 1 :]
        strength = abs(own.shade) * (1 if own.sign > 0 else 0.5)
        if not own.sign or strength <= found[name][0] or line.measure == "(missing)":
            continue
        others = sorted(
            (each for each in others if each.text != "–"),
            key=lambda each: (each.value or 0, each.shade),
        )
        rest = " to ".join(dict.fromkeys(each.text for each in others[:1] + others[-1:]))
        is_extreme = all(own.sign * (own.shade - each.shade) >= 0 for each in others)
        rest = f"{rest} elsewhere" if rest and is_extreme else f"{line.overall.text} overall"
        what = f"{name} = {line.measure} for" if line.is_share else f"{name} averages"
        where = f"{'of' if line.is_share else 'in'} {title(result, labels[code])}"
        found[name] = (
            strength,
            f"{what} {own.text} {where}, against {rest}.",
        )
    texts = [text for _, text in sorted(found.values(), key=lambda each: -each[0]) if text]
    if alike := listing((name for name, (_, text) in found.items() if not text), 4):
        texts[_MOST_OUTCOMES:] = [f"The clusters do not differ beyond chance in {alike}."]
    return [
        ("" if at else "Profile", text)
        for at, text in enumerate(texts[: _MOST_OUTCOMES + bool(alike)])
    ]


def quality(result: Result) -> list[Finding]:
    """How far the clusters can be trusted."""
    scores = result.scores
    found = verdict(result) + outcomes(result) + truth(result.data, scores)
    found += choice_of_k(result)
    if "rules_agreement" in scores:
        same = percent(scores["rules_agreement"])
        found.append(("Rules", f"They only describe: -a rules would put {same} of the rows alike."))
    if result.described and result.k > 1:
        short = abbreviator(result.table)
        telling = [
            f"{abridged(short(name), 34)} {share:.2f}"
            for name, share in result.importance.items()
            if share >= 0.05
        ]
        found += [("Importance", listing(telling, 5))] * bool(telling)
    if result.unassigned:
        rows = count(result.unassigned, "row")
        why = "No rule covers" if result.rule_based else "No cluster takes"
        found.append(("Unassigned", f"{why} {rows}, labelled -1."))
    return found + ensemble(result.details, result.scored_confidence if result.k else None)


def verdict(result: Result) -> list[Finding]:
    """The algorithm's own, or else that of the search for k, or else by the silhouette."""
    if result.verdict:
        return [("Verdict", result.verdict)]
    if result.k_choice and not result.k_choice.structured:
        return [("Verdict", "Found no real structure: these clusters divide one cloud of rows.")]
    if not (silhouette := result.scores.get("silhouette", -3)) >= -1:
        return []
    words = next(words for lowest, words in _SEPARATION if silhouette >= lowest)
    if result.is_one_cloud:
        words = "The clusters stand no further apart than slices of one cloud would"
    scored = len(result.data.scored[0])
    sample = f", on a sample of {scored:,} rows" if scored < len(result.labels) else ""
    return [("Verdict", f"{words} (silhouette {silhouette:.2f}{sample}).")]


def truth(data: Input, scores: dict[str, float]) -> list[Finding]:
    if data.truth is None:
        return []
    rand, information, accuracy = (scores[name] for name in TRUTH_SCORES)
    name = data.truth_name or "the true labels"
    how = next((words for lowest, words in _AGREEMENT if rand >= lowest), None)
    verdict = (
        f"The clusters match {name} {how}" if how else f"The clusters are not the classes of {name}"
    )
    figures = f"adjusted Rand {rand:.3f}, NMI {information:.3f}, accuracy {accuracy:.3f}"
    return [("Truth", f"{verdict} ({figures}).")]


def choice_of_k(result: Result) -> list[Finding]:
    if (
        choice := result.k_choice
    ) is None or choice.criterion == "information":  # as in the verdict
        return []
    text = f"k = {choice.k} was chosen by {criterion_name(choice)}"
    text += "." if choice.runner_up is None else f"; the runner-up is k = {choice.runner_up}."
    return [("Choice of k", text)]


def ensemble(details: dict[str, Any], confidence: Any) -> list[Finding]:
    """How well the members of a consensus agree with it, where a method says."""
    found = []
    if agreement := numbers_in(details.get("agreement")):
        names = details.get("members")
        if not isinstance(names, list) or len(names) != len(agreement):
            names = [f"member {index}" for index in range(len(agreement))]
        each = [f"{value:.2f} with {name}" for name, value in zip(names, agreement, strict=True)]
        text = "; ".join(each)
        if len(each) > _MOST_MEMBERS:
            least, most = (each[agreement.index(end(agreement))] for end in (min, max))
            mean = sum(agreement) / len(agreement)
            text = f"{mean:.2f} on average with {len(each)} members; least {least}; most {most}"
        found.append(("Agreement", text + "."))
    if confidence is not None:
        doubtful = percent(float((confidence < 0.5).mean()))
        text = f"{confidence.mean():.2f} on average; below 0.5 for {doubtful} of the rows."
        found.append(("Confidence", text))
    return found


def numbers_in(value: Any) -> list[float]:
    """The value if it is a list of numbers. Details come from plugins too, in any form."""
    sound = isinstance(value, list) and all(isinstance(item, int | float) for item in value)
    return value if sound else []


def other_scores(result: Result) -> list[Finding]:
    told = ("rules_agreement", *TRUTH_SCORES)
    scores = [f"{name} {score(value)}" for name, value in result.scores.items() if name not in told]
    return [("Scores", ", ".join(scores))] if scores else []


def outliers_of(result: Result) -> list[Finding]:
    return outliers(result.table, result.all_outliers, result.row_names if result.outliers else {})


def outliers(table: Table, found: Outliers, names: Mapping[int, str]) -> list[Finding]:
    """Their number, and the farthest by name or else by row."""
    cells: dict[int, OutlyingCell] = {}
    for cell in found.cells:
        cells.setdefault(cell.row, cell)
    each = [
        f"{cell.column} = {cell_text(table, cell)} "
        + (f"for {shortened(names[row], 40)}" if row in names else f"in row {row + 1:,}")
        for row, cell in list(cells.items())[:3]
    ]
    more = f"; and {found.n_rows - len(each):,} more" * (found.n_rows > len(each))
    rows = f"{count(found.n_rows, 'row')} with a cell far from the rest of its column"
    return [("Outliers", f"{rows}: {'; '.join(each)}{more}.")] * bool(each)


def cell_text(table: Table, cell: OutlyingCell) -> str:
    column = table.column(cell.column)
    return format_value(column, column.values.dtype.type(cell.value))


def left_out(data: Input) -> list[Finding]:
    """A line for each reason that columns took no part. Those with a role show elsewhere."""
    by_reason: dict[str, list[Column]] = {}
    for column in data.table.columns:
        if not column.used and column.left_out not in (PROFILED, WEIGHS, DESCRIBES):
            by_reason.setdefault(column.left_out or column.kind, []).append(column)
    lines = []
    for reason, columns in by_reason.items():
        kinds = {column.kind for column in columns}
        shown = (
            len(kinds) == 1
            and kinds <= {"identifier", "constant"}
            and reason not in (IGNORED, NOT_CHOSEN)
        )
        names = listing((abridged(column.name, 32) for column in columns), 4)
        lines.append(f"{names}{f' ({columns[0].kind})' * shown}: {reason}")
    if len(lines) > _MOST_LEFT_OUT:
        rest = sum(map(len, list(by_reason.values())[_MOST_LEFT_OUT - 1 :]))
        lines[_MOST_LEFT_OUT - 1 :] = [f"and {rest:,} more, which partita inspect lists"]
    return [("" if index else "Left out", line) for index, line in enumerate(lines)]


def reading(result: Result) -> list[Finding]:
    """What was left out, and what the reader and the fit had to do."""
    return vectors(result) + left_out(result.data) + [("Note", note) for note in result.notes]


def vectors(result: Result) -> list[Finding]:
    table = result.table
    if not table.vectors or result.estimator is None:
        return []
    names = listing(
        (f"{abridged(c.name, 32)} ({count(c.width, 'number')})" for c in table.vectors), 4
    )
    how = "the cosine" if result.data.by_cosine else "Euclidean distance"
    text = f"Clustered on {names}, by {how}."
    text += " Each column counts as much as any other." * (len(table.used) > 1)
    text += " The other columns only describe." * any(not c.used for c in table.describing)
    return [("Vector", text)]
