"""Tables of text that the terminal and HTML both show."""

from partita import registry
from partita.pipeline import Comparison
from partita.report.wording import score

_SHORT_NAMES = {"normalized_mutual_info": "NMI"}


def comparison(comparison: Comparison) -> tuple[list[str], list[list[str]], set[tuple[int, int]]]:
    """The header, a row for each algorithm, and the (row, column) of each best score."""
    runs, criteria = comparison.runs, registry.criteria("partition")
    names = list(dict.fromkeys(name for run in runs for name in run.scores))
    rows = [
        [
            run.algorithm,
            *([str(run.result.k), f"{run.seconds:.3f}"] if run.result else ["–", "failed"]),
        ]
        + [score(run.scores[name]) if name in run.scores else "–" for name in names]
        for run in runs
    ]
    best = set()
    for column, name in enumerate(names, 3):
        choose = max if name not in criteria or criteria[name].higher_is_better else min
        top = score(choose(run.scores[name] for run in runs if name in run.scores))
        best |= {(index, column) for index, row in enumerate(rows) if row[column] == top}
    return ["algorithm", "k", "seconds", *(_SHORT_NAMES.get(n, n) for n in names)], rows, best
