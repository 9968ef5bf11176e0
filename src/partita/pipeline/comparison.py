"""The registered algorithms side by side on one table."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import partita
from partita import events, registry
from partita.errors import InputError, PluginError, unknown
from partita.pipeline.data import READ_OPTIONS, Data, split_options
from partita.pipeline.fitting import Plan, check_k
from partita.pipeline.plain import plain_score
from partita.pipeline.result import Result
from partita.pipeline.scoring import criterion_scores, truth_scores


@dataclass(frozen=True)
class Run:
    """One algorithm's row: a result with its time and scores, or an error."""

    algorithm: str
    result: Result | None = None
    seconds: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "algorithm": self.algorithm,
            "k": self.result and self.result.k,
            "seconds": self.seconds,
            "scores": {name: plain_score(value) for name, value in self.scores.items()},
            "error": self.error,
        }


@dataclass(frozen=True)
class Comparison:
    data: Data = field(repr=False)
    runs: tuple[Run, ...]

    def to_json(self) -> dict[str, Any]:
        return {**self.data.to_json(), "algorithms": [run.to_json() for run in self.runs]}

    def __str__(self) -> str:
        return partita.report.text(self)

    def _repr_html_(self) -> str:
        return partita.report.notebook(self)


def compare(
    table: Any,
    algorithms: Iterable[str] | None = None,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: Any = None,
    scale: str = "robust",
    seed: int = 0,
    *,
    progress: events.ProgressListener | None = None,
    **options: Any,
) -> Comparison:
    """Run every registered algorithm, or those named, and score them all the same way.

    The arguments are those of ``cluster``, without any algorithm's own. An algorithm that fails
    has its error in its row, and the others go on.
    """
    reading, others = split_options(options)
    for name in others:
        raise unknown("option", name, READ_OPTIONS)
    check_k(k)
    names = [algorithms] if isinstance(algorithms, str) else algorithms or registry.algorithms()
    entries = [registry.entry(name) for name in dict.fromkeys(names)]
    with events.listening(progress):
        data = Data(table, ignore=ignore, truth=truth, scale=scale, **reading)
        data.check_usable()
        runs = []
        for done, entry in enumerate(entries):
            events.progress(f"running {entry.name}", done, len(entries))
            with events.muted():
                runs.append(_run(entry, data, k, seed, reading.get("n_threads")))
    return Comparison(data, tuple(runs))


def _run(
    entry: registry.Algorithm, data: Data, k: int | str, seed: int, n_threads: int | None
) -> Run:
    try:
        plan = Plan(
            entry.name, k if "n_clusters" in entry.parameters else "auto", seed, n_threads, {}
        )
        start = time.perf_counter()
        result = plan.run(data)
        seconds = time.perf_counter() - start
        scores = criterion_scores(data, result.codes) | truth_scores(data.truth, result.labels)
    except (InputError, PluginError) as error:
        return Run(entry.name, error=str(error))
    except Exception as error:
        return Run(entry.name, error=f"{type(error).__name__}: {error}")
    return Run(entry.name, result, seconds, scores)
