"""Fitting any registered algorithm to a table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from partita import events, registry
from partita.errors import InputError
from partita.pipeline.data import Data, split_options
from partita.pipeline.model import counted
from partita.pipeline.outliers import OutlierWatch
from partita.pipeline.outputs import warn
from partita.pipeline.predictors import ByEstimator, ByNearestMean
from partita.pipeline.result import Fit, Result

#: The parameters of the search for k, by their names in choose_k.
_SEARCH = {"max_clusters": "max_clusters", "k_criterion": "criterion"}


def cluster(
    table: Any,
    algorithm: str = registry.DEFAULT_ALGORITHM,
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
    algorithm : str
        A built-in algorithm or a plugin's, as ``partita plugins`` lists them.
    k : int or "auto"
        The number of clusters.
    ignore : names of columns
        Kept out of the fit.
    truth : name of a column, or one label for each row
        Kept out of the fit; the result is scored against it.
    scale : "robust", "standard" or "none"
        How numbers are made comparable. "robust" lets no single cell dominate.
    seed : int
        The same table and seed give the same result.
    progress : callable
        Called as ``progress(stage, done, total)``; ``total`` is None where it is not known.
    **params
        Options of the reader (``schema``, ``na``, ``encoding``, ``sheet``, ``separator``,
        ``header``, ``decimal``, ``dates``), ``n_threads``, and the algorithm's own parameters.
    """
    reading, params = split_options(params)
    plan = Plan(algorithm, k, seed, reading.get("n_threads"), params)
    with events.listening(progress):
        return plan.run(Data(table, ignore=ignore, truth=truth, scale=scale, **reading))


def check_k(k: Any) -> None:
    whole = isinstance(k, int | np.integer) and not isinstance(k, bool)
    if not (whole and k >= 1) and not (isinstance(k, str) and k == "auto"):
        raise InputError(f"k must be a whole number from 1, or 'auto', not {k!r}")


class _Trials:
    """What ``choose_k`` fits in a plugin's place: built anew for each k, its labels checked."""

    def __init__(self, algorithm: registry.Algorithm, params: dict[str, Any]) -> None:
        self._algorithm, self._params = algorithm, params
        self.n_clusters = params["n_clusters"]
        self.random_state, self.n_threads = params["random_state"], params["n_threads"]

    def fit(self, data: Any) -> None:
        estimator = self._algorithm.build(**self._params | {"n_clusters": self.n_clusters})
        self.labels_ = self._algorithm.fit(estimator, data)


class Plan:
    """An algorithm and its parameters, checked before any data is read."""

    def __init__(
        self, name: str, k: int | str, seed: int, n_threads: int | None, params: dict[str, Any]
    ) -> None:
        check_k(k)
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
        self.algorithm = algorithm = registry.entry(name)
        self.n_threads = n_threads
        #: As the caller would have to give them to get this result again.
        self.arguments = {"algorithm": name, "k": k, "seed": seed, **params}
        shared = {"n_clusters": k, "random_state": seed, "n_threads": n_threads}
        self.params = shared | params
        #: For an estimator that leaves the choice of k to us, how to search; else None.
        self.search: dict[str, Any] | None = None
        if "n_clusters" not in algorithm.parameters:
            if k != "auto":
                warn(f"{name!r} finds its own number of clusters, so k = {k} has no effect")
        elif "max_clusters" not in algorithm.parameters and self.params["n_clusters"] == "auto":
            self.search = {_SEARCH[key]: self.params.pop(key) for key in _SEARCH if key in params}
            self.params["n_clusters"] = 2
        algorithm.build(**self.params)  # a mistyped parameter shows now, not after the reading

    def run(self, data: Data) -> Result:
        data.check_usable()
        algorithm, params = self.algorithm, self.params
        if algorithm.takes == "table" and "scale" in algorithm.parameters:
            params = {"scale": data.scale} | params
        estimator = algorithm.build(**params)
        k = params["n_clusters"]
        if "n_clusters" in algorithm.parameters and isinstance(k, int) and k > data.n_rows:
            raise InputError(f"cannot make {k:,} clusters of {data.n_rows:,} rows")
        encoder = data.encoder if algorithm.takes == "matrix" else None
        given: Any = data.table if encoder is None else data.matrix(data.table)

        choice = None
        if self.search is not None:
            from partita.algorithms.choose_k import choose_k

            matrix = None if encoder else lambda: data.matrix(data.table)
            trials = estimator if hasattr(estimator, "sweep") else _Trials(algorithm, params)
            with algorithm.blamed():
                choice = choose_k(trials, given, matrix, **self.search)
            params = params | {"n_clusters": choice.k}
            estimator = algorithm.build(**params)
        events.progress(f"fitting {algorithm.name}", 0)
        labels = algorithm.fit(estimator, given)
        del given

        predictor = ByEstimator(algorithm, estimator, params, encoder)
        choice = choice or getattr(estimator, "k_choice_", None)
        fit = Fit(algorithm, estimator, predictor)
        if not data.streamed:
            return Result(data, labels, self.arguments, fit, k_choice=choice)
        return self._streamed(data, labels, fit, choice)

    def _streamed(self, data: Data, sample_labels: np.ndarray, fit: Fit, choice: Any) -> Result:
        """Carry a fit on the sample over to the whole file."""
        refines = fit.predictor.encoder is not None and hasattr(fit.estimator, "refine")
        notes = [
            f"The file is large: a sample of {len(data.table):,} rows gave the "
            f"{'start of the fit' if refines else 'fit'}, the descriptions and the criteria."
        ]
        if refines:
            with fit.algorithm.blamed():
                fit.estimator.refine(data.matrices)
        if not registry.can_predict(fit.estimator):
            means = ByNearestMean.fit(data.encoder, data.table, sample_labels, self.n_threads)
            fit = replace(fit, predictor=means)
            notes.append(f"{fit.algorithm.name!r} cannot predict: rows went to the nearest mean.")
        labels, start = np.empty(data.n_rows, np.int32), 0
        watch = OutlierWatch(data.table)
        for block in counted(data.blocks(), data.n_rows):
            labels[start : start + len(block)] = fit.predictor(block)
            watch.scan(block, start)
            start += len(block)
        sample_labels = fit.predictor(data.table)
        result = Result(
            data,
            labels,
            self.arguments,
            fit,
            k_choice=choice,
            table_labels=sample_labels,
            notes=notes,
        )
        result.outliers = watch.found
        return result
