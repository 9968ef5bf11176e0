"""Fitting any registered algorithm to a table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from partita import events, registry
from partita.contract import ComparesDirections, Predicts, Refines, Renumbers
from partita.engines.codebook import by_size, renumbered
from partita.engines.predictor import input_for
from partita.engines.recipe import Recipe
from partita.errors import InputError, warn
from partita.pipeline.input import Input, split_options
from partita.pipeline.method import Fitted, Method
from partita.pipeline.model import by_means, counted, without_blank
from partita.pipeline.names import check_count, checked_names
from partita.pipeline.outliers import OutlierWatch
from partita.pipeline.result import Result
from partita.pipeline.shares import Sizes
from partita.pipeline.sizes import checked_size, fit_at_least
from partita.pipeline.stability import Refit
from partita.pipeline.vectors import kmeans_for, takes_vectors, widened
from partita.table import Dataset
from partita.table.columns import placed
from partita.table.outliers import Outliers


def cluster(
    table: Any,
    algorithm: Any = registry.DEFAULT_ALGORITHM,
    k: int | str = "auto",
    ignore: Iterable[str] = (),
    truth: Any = None,
    scale: str = "robust",
    seed: int = 0,
    *,
    columns: Iterable[str] | None = None,
    profile: Iterable[str] = (),
    weight: Any = None,
    names: Sequence[str] | None = None,
    min_size: float | None = None,
    progress: events.ProgressListener | None = None,
    **params: Any,
) -> Result:
    """Group the rows of a table, and say what each group is.

    Parameters
    ----------
    table : path, data frame, 2-D array or dict of lists
        A file too large to hold is fitted on a sample and labelled block by block. A column of
        lists of numbers is a vector: it is clustered on, and the other columns describe.
    algorithm : str, class or estimator
        A name that ``partita plugins`` lists, or any class that has ``fit`` and ``labels_``.
    k : int or "auto"
        The number of clusters.
    ignore : patterns
        Columns to keep out of the fit. A pattern is a name, or else a shell-style glob.
    truth : name of a column, or one label for each row
        Kept out of the fit; the result is scored against it.
    scale : "robust", "standard" or "none"
        How numbers are made comparable. "robust" evens out skew and lets no single cell dominate.
    seed : int
        The same table and seed give the same result.
    columns : patterns or None
        The only columns to cluster on.
    profile : patterns
        Columns to keep out of the fit and to lead the profile with, such as an outcome.
    weight : name of a column, or one number for each row
        How many rows each row stands for. A whole weight equals that many copies.
    names : texts
        One for each cluster, from the largest; ``Result.rename`` gives them afterwards.
    min_size : number
        The fewest rows in a cluster, or their least weight; below 1, their least share.
    progress : callable
        Called as ``progress(stage, done, total)``; ``total`` is None where it is not known.
    **params
        Options of the reader (``schema``, ``na``, ``encoding``, ``sheet``, ``separator``,
        ``header``, ``decimal``, ``dates``), ``n_threads``, and the algorithm's own parameters.
    """
    reading, params = split_options(params)
    recipe = Recipe.of(algorithm).having(**params)
    if min_size is not None and "min_size" in recipe.algorithm.parameters:  # a plugin's own
        recipe, min_size = recipe.having(min_size=min_size), None
    job = Job(recipe, k, seed, min_size, names)
    reading |= {"columns": columns, "profile": profile, "weight": weight}
    with events.listening(progress):
        return job.run(Input(table, ignore=ignore, truth=truth, scale=scale, **reading))


def check_k(k: Any) -> None:
    whole = isinstance(k, int | np.integer) and not isinstance(k, bool)
    if not (whole and k >= 1) and not (isinstance(k, str) and k == "auto"):
        raise InputError(f"k must be a whole number from 1, or 'auto', not {k!r}")


class Job:
    """An algorithm and its parameters, checked before any data is read."""

    def __init__(
        self,
        recipe: Recipe,
        k: int | str,
        seed: int,
        min_size: float | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        check_k(k)
        self.min_size = checked_size(min_size)
        self.names = None if names is None else checked_names(names)
        if self.names is not None and not isinstance(k, str):
            check_count(self.names, k)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
        name, takes, given = recipe.algorithm.name, recipe.algorithm.parameters, recipe.parameters
        #: As the caller would have to give them to get this result again.
        self.arguments = {"algorithm": name, "k": k, "seed": seed, "min_size": min_size, **given}
        recipe = recipe.defaulting(n_clusters=k, random_state=seed)
        if k != "auto" and "n_clusters" not in takes:
            warn(f"{name!r} finds its own number of clusters, so k = {k} has no effect")
        elif k != "auto":
            recipe = recipe.having(n_clusters=k)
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
        self.recipe.build()  # a mistyped parameter shows now, not after the reading

    def run(self, data: Input) -> Result:
        data.table.usable()
        recipe = self.recipe.defaulting(n_threads=data.n_threads)
        may_widen = False
        if data.table.vectors and Method(recipe).is_open:
            may_widen = "max_clusters" not in recipe.parameters
            recipe = kmeans_for(recipe, data.table)
        elif data.table.vectors and not takes_vectors(recipe):
            data = data.without_vectors(recipe.algorithm.name)
        algorithm, trial = recipe.algorithm, recipe.build()
        if isinstance(trial, ComparesDirections) and trial.compares_directions:
            data = data.for_cosine()
        if algorithm.takes == "table" and "scale" in algorithm.parameters:
            recipe = recipe.defaulting(scale=data.scale)
        elif algorithm.takes == "table" and data.scale != "robust":
            warn(f"{algorithm.name!r} has no scale of its own, so only the scores use that one")
        method, least = Method(recipe, self.search), self._least(data)
        if isinstance(method.k, int) and method.k > data.n_rows:
            raise InputError(f"cannot make {method.k:,} clusters of {data.n_rows:,} rows")
        fitted = fit_at_least(method, data.table, least)
        if may_widen and (wider := widened(recipe, fitted.choice)):
            fitted = fit_at_least(method := Method(wider), data.table, least)
        share = least and least / data.table.total_weight
        refit = Refit.of(method, fitted, share)
        if data.streamed:
            result = self._streamed(data, fitted, refit)
        else:
            labels = fitted.labels
            if least or not data.table.is_copied:
                self._renumber(fitted, Sizes.of(labels, data.weights, None), labels)
            result = Result(
                data, labels, self.arguments, fitted.predictor, fitted.choice, refit=refit
            )
        return result if self.names is None else result.rename(self.names)

    def _least(self, data: Input) -> float | None:
        """The least size in ``data.table``. A sample gets a margin of three standard errors."""
        if self.min_size is None:
            return None
        total = data.n_rows if data.weights is None else float(data.weights.sum())
        least = self.min_size * total if self.min_size < 1 else self.min_size
        if not data.streamed:
            return least
        share = least / total + 3 * (least / total / len(data.table)) ** 0.5
        return share * data.table.total_weight

    def _renumber(self, fitted: Fitted, sizes: Sizes, *labellings: np.ndarray) -> None:
        """By falling size, where the fit saw only some rows. The labels change in place."""
        predictor, estimator = fitted.predictor, fitted.predictor.estimator
        numbered = self.recipe.parameters.get("n_clusters") and not predictor.codebook
        if numbered and isinstance(estimator, Renumbers):
            amounts = np.zeros(max(len(sizes.rows) - 1, fitted.labels.max() + 1))
            amounts[: len(sizes.rows) - 1] = (sizes.weights or sizes.rows)[:-1]
            with (predictor.recipe or self.recipe).algorithm.blamed():
                estimator.renumber(order := by_size(amounts))
            for labels in labellings:
                for part in np.split(labels, range(1 << 20, len(labels), 1 << 20)):
                    part[:] = renumbered(part, order)

    def _streamed(self, data: Input, fitted: Fitted, refit: Refit) -> Result:
        """Carry a fit on the sample over to the whole file."""
        predictor, sample_labels, choice = fitted
        algorithm, estimator = (predictor.recipe or self.recipe).algorithm, predictor.estimator
        # Passes over the file would know nothing of weights or of a least size.
        refines = isinstance(estimator, Refines) and not (self.min_size or data.roles.weight)
        notes = [
            f"The file is large: a sample of {len(data.table):,} rows gave the "
            f"{'start of the fit' if refines else 'fit'}, the descriptions and the criteria."
        ]
        if refines:
            with algorithm.blamed():
                estimator.refine(lambda: (input_for(algorithm, b.filled) for b in data.blocks()))
        if not (predictor.codebook or isinstance(estimator, Predicts)):
            predictor = by_means(predictor, data.table, sample_labels)
            notes.append(f"{algorithm.name!r} cannot predict: rows went to the nearest mean.")
        labels, watch = np.empty(data.n_rows, np.int32), OutlierWatch(data.table)
        for rows, block in placed(counted(data.blocks(), data.n_rows)):
            labels[rows] = without_blank(predictor.labels(block), block.blank)
            watch.scan(block, rows.start)
        sample = Dataset.encoded(data.table, data.table, data.n_threads)
        sample_labels = without_blank(predictor.labels(sample), data.table.blank)
        sizes = Sizes.of(labels, data.weights, None)
        self._renumber(fitted._replace(predictor=predictor), sizes, sample_labels, labels)
        if (least := self.min_size) and least >= 1 and min(sizes.by_label.values()) < least:
            raise InputError(
                "a cluster is smaller in the file than in its sample; raise --min-size"
            )
        result = Result(
            data, labels, self.arguments, predictor, choice, sample_labels, notes=notes, refit=refit
        )
        result.all_outliers = Outliers(watch.found, watch.n_rows)
        return result
