"""How well each cluster returns when the rows are resampled and clustered afresh.

This is Hennig's clusterwise stability: over bootstrap samples, the mean Jaccard index between a
cluster's rows in the sample and the most similar cluster that is found there.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partita import events, registry
from partita.engines.recipe import Recipe
from partita.errors import InputError, PluginError
from partita.kernels import BlockPool
from partita.pipeline.method import Fitted, Method
from partita.pipeline.sizes import fit_at_least
from partita.table import Dataset

MOST_CLUSTERS = 100
_ROWS, _CELLS, _FEWEST_ROWS, _ROWS_A_CLUSTER = 1000, 60_000, 400, 30
# Samples come in batches, until every cluster's mean has this standard error. A fit takes longer
# with more clusters or columns, so the samples times each of those are limited too.
_BATCH, _MOST, _ERROR = 4, 20, 0.035
_FITTED_CLUSTERS, _FITTED_COLUMNS = 100, 4000
_LEEWAY = 0.75  # of the least size, since a cluster that just has it may not in a sample
_CERTAIN = 0.99  # the first batch is enough if no index in it is lower


@dataclass(frozen=True)
class Refit:
    """The method that found some clusters, to be run on other rows."""

    method: Method
    #: The least share of the rows in a cluster.
    least: float | None = None
    #: The number of clusters to merge or divide the fit's into.
    level: int | None = None

    @classmethod
    def of(cls, method: Method, fitted: Fitted, least: float | None) -> "Refit":
        """With the k that was chosen."""
        given = method.recipe.parameters
        if method.is_open:
            method = Method(_with(Recipe.of("mixture"), given))  # which any rules only reproduce
        least = least and _LEEWAY * least
        return cls(method.with_k(fitted.choice.k) if fitted.choice else method, least)

    def labels(self, rows: Dataset, seed: int) -> np.ndarray | None:
        """None if the algorithm cannot cluster these rows."""
        recipe = _with(self.method.recipe, {"random_state": seed, "n_threads": 1})
        method = replace(self.method, recipe=recipe)
        try:
            with events.muted():
                labels = fit_at_least(method, rows, self.least and self.least * len(rows)).labels
                if self.level is None:
                    return labels
                from partita.engines.mixture.hierarchy import hierarchy_of

                by_cosine = recipe.parameters.get("metric") == "cosine"
                level = hierarchy_of(rows, labels, seed, by_cosine).level(self.level)
                return level.labels(labels, rows, 1)
        except (InputError, PluginError):
            return None


def _with(recipe: Recipe, parameters: dict[str, Any]) -> Recipe:
    """Those of them that it takes."""
    takes = recipe.algorithm.parameters
    return recipe.having(**{name: value for name, value in parameters.items() if name in takes})


def stability(data: Dataset, codes: np.ndarray, refit: Refit, seed: int) -> list[float | None]:
    """For each code from 0; None where the algorithm cannot cluster a part of these rows."""
    k, rng = int(codes.max()) + 1, np.random.default_rng(seed)
    size = max(min(_ROWS, _CELLS // len(data.used)), _FEWEST_ROWS, _ROWS_A_CLUSTER * k)
    index = data.sample(_MOST * size, codes, each=_ROWS_A_CLUSTER)
    data.encoder  # noqa: B018 - fitted once, before the threads need it

    def indices(draw: tuple[np.ndarray, int]) -> np.ndarray:
        rows, own_seed = draw
        sample = replace(data.drawn(rows), n_threads=1, origin=data.unweighted)
        labels = refit.labels(sample, own_seed) if len(rows) else None
        return np.full(k, np.nan) if labels is None else best_jaccard(codes[rows], labels, k)

    found: list[np.ndarray] = []
    most = min(_MOST, _FITTED_CLUSTERS // k, _FITTED_COLUMNS // len(data.used))
    is_thread_safe = refit.method.recipe.algorithm.source == registry.BUILT_IN
    with BlockPool(data.search_threads if is_thread_safe else 1) as pool, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(found) < max(most // _BATCH, 1) * _BATCH:
            events.progress("resampling", len(found))
            draws = [
                (index[_resampled(codes[index], size, rng)], int(rng.integers(2**31)))
                for _ in range(_BATCH)
            ]
            found += pool.map(indices, draws)
            errors = np.nanstd(found, axis=0) / np.sqrt(np.isfinite(found).sum(axis=0) - 1)
            if (
                np.isnan(found).all()
                or np.min(found) >= _CERTAIN
                or (len(found) > _BATCH and errors.max() < _ERROR)
            ):
                break
        means = np.nanmean(found, axis=0).round(3).tolist()
    return [mean if mean == mean else None for mean in means]


def _resampled(codes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn with replacement, each then kept once.

    There are half as many draws as rows, so that a sample does not just repeat the accidents of
    the table, and at most ``size``. A small cluster gets more, up to one for each of its rows.
    """
    sizes = np.bincount(codes + 1).clip(1)
    rates = np.maximum(min(size / len(codes), 0.5), _ROWS_A_CLUSTER / sizes).clip(max=1)
    return np.flatnonzero(rng.poisson(rates[codes + 1]))


def best_jaccard(codes: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """For each code, its greatest Jaccard index with any label; NaN if no row has the code."""
    names, labels = np.unique(labels, return_inverse=True)
    both = np.bincount((codes + 1) * len(names) + labels, minlength=(k + 1) * len(names))
    both = both.reshape(k + 1, len(names))
    sizes = both.sum(axis=1, keepdims=True)
    indices = both / (sizes + both.sum(axis=0) - both).clip(1)
    return np.where(sizes[1:, 0], indices[1:, names >= 0].max(axis=1, initial=0), np.nan)
