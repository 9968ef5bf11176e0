"""Conformance checks for a plugin's own tests. The built-ins pass them too.

    def test_conformance():
        partita.testing.check_algorithm("kmedoids")

A check that fails raises AssertionError, which says what the contract asks for.
"""

import json
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from partita import metrics, registry
from partita.contract import Predicts, PredictsProbabilities, Saves
from partita.errors import InputError, PartitaWarning, PluginError
from partita.pipeline import Result, cluster, load
from partita.table import as_table

__all__ = ["check_algorithm", "check_criterion", "example_table"]

Fitter = Callable[..., Result]


def example_table(n_rows: int = 150, seed: int = 0) -> tuple[dict[str, Any], np.ndarray]:
    """Three plain groups in numbers and a category, a few cells missing; and the true labels."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n_rows) % 3
    points = np.array([[0, 0, 9], [9, 0, 0], [0, 9, 0]])[truth] + rng.normal(size=(n_rows, 3))
    points[::40, 0] = np.nan
    colour = np.array(["red", "green", "blue"], object)[truth]
    colour[7::50] = None
    return dict(zip("xyz", points.T.round(2), strict=True)) | {"colour": colour.tolist()}, truth


def check_algorithm(algorithm: str | type, **params: Any) -> None:
    """Check an algorithm, by its registered name or its class, built with ``params``."""
    entry = registry.entry(algorithm)
    k = 3 if "n_clusters" in entry.parameters else "auto"
    for check in _ALGORITHM_CHECKS:
        with _checking(entry.name, check.__doc__):
            check(partial(cluster, algorithm=algorithm, k=k, **params))


def _finds_plain_groups(fit: Fitter) -> None:
    """must find plain groups in a mixed table with missing cells"""
    table, truth = example_table()
    agreement = metrics.adjusted_rand(truth, fit(table).labels)
    _require(agreement > 0.5, f"the adjusted Rand index is {agreement:.2f}")


def _repeats_itself(fit: Fitter) -> None:
    """must give the same labels for the same seed, on any number of threads"""
    noise = np.random.default_rng(0).random((120, 3))
    first, *others = (fit(noise, seed=7, n_threads=n).labels for n in (1, 1, 2))
    _require(all(np.array_equal(first, labels) for labels in others), "the labels differ")


def _leaves_its_input_alone(fit: Fitter) -> None:
    """must not write to the data that it is given"""
    matrix = np.random.default_rng(0).random((120, 3))
    before = matrix.copy()
    fit(as_table(matrix), scale="none")
    _require(np.array_equal(matrix, before), "the data changed")


def _works_without_k(fit: Fitter) -> None:
    """must work with k = "auto", and give a result that JSON can hold"""
    json.dumps(fit(example_table()[0], k="auto").to_json(), allow_nan=False)


def _predicts_its_own_labels(fit: Fitter) -> None:
    """must predict the training rows' own labels, one row at a time too"""
    table = example_table()[0]
    result = fit(table)
    if isinstance(result.estimator, Predicts):
        _require(np.array_equal(result.predict(table), result.labels), "the labels differ")
        alone = result.predict({name: values[1:2] for name, values in table.items()})
        _require(alone[0] == result.labels[1], "a row alone gets another label")
    if isinstance(result.estimator, PredictsProbabilities):
        _require(np.allclose(result.predict_proba(table).sum(axis=1), 1), "chances do not add to 1")


def _survives_saving(fit: Fitter) -> None:
    """must predict the same after saving and loading, from a state that holds no rows"""
    results = [fit(example_table(n_rows)[0]) for n_rows in (1000, 4000)]
    if not isinstance(results[0].estimator, Saves):
        return
    new = example_table(seed=1)[0]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("small.json", "large.json")]
        for result, path in zip(results, paths, strict=True):
            result.save(path)
            loaded = load(path, algorithm=type(result.estimator))
            _require(np.array_equal(loaded.predict(new), result.predict(new)), "labels differ")
        small, large = (path.stat().st_size for path in paths)
    _require(large < 1.5 * small + 1000, f"the file grew from {small:,} to {large:,} bytes")


def _refuses_a_damaged_state(fit: Fitter) -> None:
    """must raise partita.InputError from set_state for a state that is damaged"""
    estimator = fit(example_table()[0]).estimator
    if not isinstance(estimator, Saves):
        return
    for state in ({}, dict.fromkeys(estimator.get_state(), "damaged")):
        try:
            estimator.set_state(state)
        except InputError:
            continue
        _require(False, f"it accepted {state}")


_ALGORITHM_CHECKS = [
    _finds_plain_groups,
    _repeats_itself,
    _leaves_its_input_alone,
    _works_without_k,
    _predicts_its_own_labels,
    _survives_saving,
    _refuses_a_damaged_state,
]


def check_criterion(name: str) -> None:
    """Check a registered criterion, of partitions or of rules."""
    criterion = registry.criterion(name)
    table, truth = example_table()
    if criterion.judges == "rules":
        with _checking(name, "must give each candidate one finite number, in any LEF"):
            for each in registry.algorithms().values():
                if each.source == registry.BUILT_IN and "lef" in each.parameters:
                    scores = cluster(table, each.name, k=3, lef=name).scores
                    _require(name in scores, f"{each.name} gave no score by it")
        return
    matrix = np.column_stack([table["y"], table["z"]])
    judge = partial(criterion.function, matrix)
    with _checking(name, "must give one finite number, whatever the clusters are called"):
        right, renamed = float(judge(truth)), float(judge(2 - truth))
        _require(
            np.isfinite(right) and np.isclose(right, renamed), f"it gave {right} and {renamed}"
        )
    with _checking(name, "must prefer plain groups to random ones, as higher_is_better says"):
        random = float(judge(np.arange(len(truth)) % 3))
        better = right > random if criterion.higher_is_better else right < random
        _require(better, f"it gave {right} for the groups and {random} at random")


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise AssertionError(otherwise)


@contextmanager
def _checking(name: str, demand: str | None) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PartitaWarning)
            yield
    except (AssertionError, PluginError, ValueError, TypeError, LookupError) as error:
        raise AssertionError(f"{name!r} {demand}: {error}") from error
