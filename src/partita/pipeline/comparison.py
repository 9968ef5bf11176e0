"""The registered algorithms side by side on one table."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import partita
from partita import events, registry
from partita.engines.recipe import Recipe
from partita.errors import InputError, PluginError, unknown
from partita.pipeline.fitting import Job, check_k
from partita.pipeline.input import READ_OPTIONS, Input, split_options
from partita.pipeline.result import Result
from partita.pipeline.scoring import criterion_scores, truth_scores
from partita.plain import plain_score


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
    data: Input = field(repr=False)
    runs: tuple[Run, ...]

    def to_json(self) -> dict[str, Any]:
        return {**self.data.to_json(), "algorithms": [run.to_json() for run in self.runs]}

    def __str__(self) -> str:
        return partita.report.text(self)

    def _repr_html_(self) -> str:
        return partita.report.notebook(self)


def compare(
    table: Any,
    algorithms: Iterable[Any] | None = None,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: Any = None,
    scale: str = "robust",
    seed: int = 0,
    *,
    columns: Iterable[str] | None = None,
    weight: Any = None,
    progress: events.ProgressListener | None = None,
    **options: Any,
) -> Comparison:
    """Run every registered algorithm, or those named, and score them all the same way.

    ``algorithms`` lists names, classes, estimators or pairs (name, parameters), or maps names to
    parameters. The other arguments are those of ``cluster``; an algorithm's parameter among them
    goes to each algorithm that has it. One that fails has its error in its row.
    """
    reading, shared = split_options(options)
    reading |= {"columns": columns, "weight": weight}
    check_k(k)
    recipes = _recipes(algorithms, shared)
    with events.listening(progress):
        data = Input(table, ignore=ignore, truth=truth, scale=scale, **reading)
        data.table.usable()
        runs = []
        for done, recipe in enumerate(recipes):
            events.progress(f"running {recipe.algorithm.name}", done, len(recipes))
            with events.muted():
                runs.append(_run(recipe, data, k, seed))
    return Comparison(data, tuple(runs))


def _recipes(algorithms: Any, shared: dict[str, Any]) -> list[Recipe]:
    """A shared parameter may name its algorithm, as "kmeans.n_init" does."""
    if isinstance(algorithms, Mapping):
        algorithms = [(name, given or {}) for name, given in algorithms.items()]
    wanted = [algorithms] if isinstance(algorithms, str) else algorithms or registry.algorithms()
    recipes, known = list[Recipe](), set[str]()
    for recipe in map(Recipe.of, wanted):
        for name in recipe.algorithm.parameters if shared else ():
            known.update(keys := (name, f"{recipe.algorithm.name}.{name}"))
            for key in filter(shared.__contains__, keys):
                recipe = recipe.having(**{name: shared[key]})
        if recipe.parameters or recipe not in recipes:
            recipes.append(recipe)
    for name in shared.keys() - known:
        raise unknown("option", name, [*sorted(known), *READ_OPTIONS])
    return recipes


def _run(recipe: Recipe, data: Input, k: int | str, seed: int) -> Run:
    name = recipe.algorithm.name
    try:
        free = "n_clusters" in recipe.algorithm.parameters.keys() - recipe.parameters.keys()
        job = Job(recipe, k if free else "auto", seed)
        start = time.perf_counter()
        result = job.run(data)
        seconds = time.perf_counter() - start
        scores = criterion_scores(data, result.codes) | truth_scores(data, result.labels)
    except (InputError, PluginError) as error:
        return Run(name, error=str(error))
    except Exception as error:
        return Run(name, error=f"{type(error).__name__}: {error}")
    return Run(name, result, seconds, scores)
