"""What a result means, in plain sentences that the terminal and the report both show."""

from itertools import islice
from typing import Any

from partita.pipeline import Result
from partita.pipeline.input import Input
from partita.pipeline.scoring import TRUTH_SCORES
from partita.report.wording import count, criterion_name, listing, percent, score
from partita.table import OutlyingCell, Table, format_value

Finding = tuple[str, str]

_MOST_LEFT_OUT = 25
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
    return f"{rows} in {count(result.k, 'cluster')}, {how}"


def quality(result: Result) -> list[Finding]:
    """How far the clusters can be trusted."""
    scores = result.scores
    found = verdict(result) + truth(result.data, scores) + choice_of_k(result)
    if "rules_agreement" in scores:
        same = percent(scores["rules_agreement"])
        found.append(("Rules", f"They only describe: -a rules would put {same} of the rows alike."))
    if result.described and result.k > 1:
        telling = [
            f"{name} {share:.2f}" for name, share in result.importance.items() if share >= 0.05
        ]
        found += [("Importance", listing(telling, 6))] * bool(telling)
    if result.unassigned:
        rows = count(result.unassigned, "row")
        why = "No rule covers" if result.rule_based else "No cluster takes"
        found.append(("Unassigned", f"{why} {rows}, labelled -1."))
    return found + ensemble(result.details, result.confidence)


def verdict(result: Result) -> list[Finding]:
    """The algorithm's own, or else that of the search for k, or else by the silhouette."""
    if result.verdict:
        return [("Verdict", result.verdict)]
    if result.k_choice and not result.k_choice.structured:
        return [("Verdict", "Found no real structure: these clusters divide one cloud of rows.")]
    if not (silhouette := result.scores.get("silhouette", -3)) >= -1:
        return []
    words = next(words for lowest, words in _SEPARATION if silhouette >= lowest)
    scored = len(result.data.scored[0])
    sample = f", on a sample of {scored:,} rows" if scored < len(result.labels) else ""
    return [("Verdict", f"{words} (silhouette {silhouette:.2f}{sample}).")]


def truth(data: Input, scores: dict[str, float]) -> list[Finding]:
    if data.truth is None:
        return []
    rand, information, accuracy = (scores[name] for name in TRUTH_SCORES)
    name = data.truth_name or "the true labels"
    how = next((words for lowest, words in _AGREEMENT if rand >= lowest), None)
    verdict = f"The clusters match {name} {how}" if how else f"The clusters do not follow {name}"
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


def stability(details: dict[str, Any], k: int) -> list[float]:
    values = numbers_in(details.get("stability"))
    return values if len(values) == k else []


def other_scores(result: Result) -> list[Finding]:
    told = ("rules_agreement", *TRUTH_SCORES)
    scores = [f"{name} {score(value)}" for name, value in result.scores.items() if name not in told]
    return [("Scores", ", ".join(scores))] if scores else []


def outliers(table: Table, cells: list[OutlyingCell]) -> list[Finding]:
    if not cells:
        return []
    each = (f"{cell.column} = {cell_text(table, cell)} in row {cell.row + 1:,}" for cell in cells)
    named = "; ".join([*islice(each, 5), *["and others"] * (len(cells) > 5)])
    return [("Outliers", f"Far from the rest of their column: {named}.")]


def cell_text(table: Table, cell: OutlyingCell) -> str:
    column = table.column(cell.column)
    return format_value(column, column.values.dtype.type(cell.value))


def left_out(data: Input) -> list[Finding]:
    """A line for each column that took no part, under one heading."""
    lines = []
    for column in data.table.columns:
        if not column.used:
            kind = f" ({column.kind})" * (column.kind in ("identifier", "constant"))
            lines.append(f"{column.name}{kind}: {column.left_out or column.kind}")
    if len(lines) > _MOST_LEFT_OUT:
        lines[_MOST_LEFT_OUT - 1 :] = [
            f"and {len(lines) - _MOST_LEFT_OUT + 1:,} more, which partita inspect lists"
        ]
    return [("" if index else "Left out", line) for index, line in enumerate(lines)]


def reading(result: Result) -> list[Finding]:
    """What was left out, and what the reader and the fit had to do."""
    return left_out(result.data) + [("Note", note) for note in result.notes]
