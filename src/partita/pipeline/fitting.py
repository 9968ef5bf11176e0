"""Fitting any registered algorithm to a table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from partita import events, registry
from partita.contract import ChoosesK, ComparesDirections, KChoice, Predicts, Refines, Renumbers
from partita.engines.codebook import by_size, renumbered
from partita.engines.predictor import Predictor, input_for
from partita.engines.recipe import Recipe
from partita.errors import InputError, warn
from partita.pipeline.input import Input, split_options
from partita.pipeline.model import by_means, counted, without_blank
from partita.pipeline.outliers import OutlierWatch
from partita.pipeline.result import Result, cluster_sizes
from partita.table import Dataset


def cluster(
    table: Any,
    algorithm: Any = registry.DEFAULT_ALGORITHM,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: Any = None,
    scale: str = "robust",
    seed: int = 0,
    *,
    progress: events.ProgressListener | None = None,
    **params: Any,
) -> Result:
    """Group the rows of a table, and say what each group is.

    Parameters
    ----------
    table : path, data frame, 2-D array or dict of lists
        A file too large to hold is fitted on a sample and labelled block by block.
    algorithm : str, class or estimator
        A name that ``partita plugins`` lists, or any class that has ``fit`` and ``labels_``.
    k : int or "auto"
        The number of clusters.
    ignore : names of columns
        Kept out of the fit.
    truth : name of a column, or one label for each row
        Kept out of the fit; the result is scored against it.
    scale : "robust", "standard" or "none"
        How numbers are made comparable. "robust" evens out skew and lets no single cell dominate.
    seed : int
        The same table and seed give the same result.
    progress : callable
        Called as ``progress(stage, done, total)``; ``total`` is None where it is not known.
    **params
        Options of the reader (``schema``, ``na``, ``encoding``, ``sheet``, ``separator``,
        ``header``, ``decimal``, ``dates``), ``n_threads``, and the algorithm's own parameters.
    """
    reading, params = split_options(params)
    job = Job(Recipe.of(algorithm).having(**params), k, seed)
    with events.listening(progress):
        return job.run(Input(table, ignore=ignore, truth=truth, scale=scale, **reading))


def check_k(k: Any) -> None:
    whole = isinstance(k, int | np.integer) and not isinstance(k, bool)
    if not (whole and k >= 1) and not (isinstance(k, str) and k == "auto"):
        raise InputError(f"k must be a whole number from 1, or 'auto', not {k!r}")


class Job:
    """An algorithm and its parameters, checked before any data is read."""

    def __init__(self, recipe: Recipe, k: int | str, seed: int) -> None:
        check_k(k)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
        name, takes, given = recipe.algorithm.name, recipe.algorithm.parameters, recipe.parameters
        #: As the caller would have to give them to get this result again.
        self.arguments = {"algorithm": name, "k": k, "seed": seed, **given}
        recipe = recipe.defaulting(n_clusters=k, random_state=seed)
        if k != "auto" and "n_clusters" not in takes:
            warn(f"{name!r} finds its own number of clusters, so k = {k} has no effect")
        elif k != "auto":
            recipe = recipe.having(n_clusters=k)
        #: For an estimator that leaves the choice of k to us, how to search; else None.
        self.search: dict[str, Any] | None = None
        settings = dict(recipe.parameters)
        if (
            "n_clusters" in takes
            and "max_clusters" not in takes
            and settings.get("n_clusters") == "auto"
        ):
            keys = settings.keys() & {"max_clusters", "k_criterion"}
            self.search = {key: settings.pop(key) for key in keys}
            settings["n_clusters"] = 2
        self.recipe = replace(recipe, parameters=settings)
        trial = self.recipe.build()  # a mistyped parameter shows now, not after the reading
        self.by_cosine = isinstance(trial, ComparesDirections) and trial.compares_directions

    def run(self, data: Input) -> Result:
        data.table.usable()
        data = data.for_cosine() if self.by_cosine else data
        algorithm, recipe = self.recipe.algorithm, self.recipe.defaulting(n_threads=data.n_threads)
        if algorithm.takes == "table" and "scale" in algorithm.parameters:
            recipe = recipe.defaulting(scale=data.scale)
        elif algorithm.takes == "table" and data.scale != "robust":
            warn(f"{algorithm.name!r} has no scale of its own, so only the scores use that one")
        k = recipe.parameters.get("n_clusters")
        if "n_clusters" in algorithm.parameters and isinstance(k, int) and k > data.n_rows:
            raise InputError(f"cannot make {k:,} clusters of {data.n_rows:,} rows")
        rows, blank = data.table, data.table.blank
        if blank is not None:
            rows = rows.take(np.flatnonzero(~blank))
        elif algorithm.takes == "matrix":  # so that the result does not hold on to the matrix
            rows = Dataset.encoded(rows, rows, data.n_threads)

        choice = None
        if self.search is not None:
            from partita.engines.choose_k import choose_k

            choice = choose_k(recipe, input_for(algorithm, rows), **self.search)
            recipe = recipe.having(n_clusters=choice.k)
        events.progress(f"fitting {algorithm.name}", 0)
        predictor, labels = Predictor.fit(recipe, rows)
        if choice is None and isinstance(predictor.estimator, ChoosesK):
            choice = predictor.estimator.k_choice_
        del rows
        labels = data.table.spread(labels, -1)
        if data.streamed:
            return self._streamed(data, labels, predictor, choice)
        return Result(data, labels, self.arguments, predictor, choice)

    def _streamed(
        self, data: Input, sample_labels: np.ndarray, predictor: Predictor, choice: KChoice | None
    ) -> Result:
        """Carry a fit on the sample over to the whole file."""
        algorithm, estimator = (predictor.recipe or self.recipe).algorithm, predictor.estimator
        fitted_k, refines = sample_labels.max() + 1, isinstance(estimator, Refines)
        notes = [
            f"The file is large: a sample of {len(data.table):,} rows gave the "
            f"{'start of the fit' if refines else 'fit'}, the descriptions and the criteria."
        ]
        if refines:
            with algorithm.blamed():
                estimator.refine(lambda: (input_for(algorithm, block) for block in data.blocks()))
        if not isinstance(estimator, Predicts):
            predictor = by_means(predictor, data.table, sample_labels)
            notes.append(f"{algorithm.name!r} cannot predict: rows went to the nearest mean.")
        labels, start = np.empty(data.n_rows, np.int32), 0
        watch = OutlierWatch(data.table)
        for block in counted(data.blocks(), data.n_rows):
            labels[start : start + len(block)] = without_blank(predictor.labels(block), block.blank)
            watch.scan(block, start)
            start += len(block)
        sample = Dataset.encoded(data.table, data.table, data.n_threads)
        sample_labels = without_blank(predictor.labels(sample), data.table.blank)
        if isinstance(estimator, Renumbers) and self.recipe.parameters.get("n_clusters"):
            sizes = np.zeros(max(labels.max() + 1, fitted_k))
            found = cluster_sizes(labels)
            sizes[list(found)] = list(found.values())
            with algorithm.blamed():
                estimator.renumber(order := by_size(sizes))
            for part in (sample_labels, *np.split(labels, range(1 << 20, len(labels), 1 << 20))):
                part[:] = renumbered(part, order)
        result = Result(data, labels, self.arguments, predictor, choice, sample_labels, notes=notes)
        result.outliers = watch.found
        return result
