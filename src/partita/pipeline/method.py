"""One fit of any algorithm to rows that may be weighted, blank or set aside."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from partita import events
from partita.contract import ChoosesK, KChoice, Predicts
from partita.engines.predictor import Predictor, input_for
from partita.engines.recipe import Recipe
from partita.errors import InputError
from partita.pipeline.model import by_means
from partita.table import Dataset


class Fitted(NamedTuple):
    predictor: Predictor
    labels: np.ndarray
    choice: KChoice | None


@dataclass(frozen=True)
class Method:
    recipe: Recipe
    #: For an estimator that leaves the choice of k to us, how to search; else None.
    search: dict[str, Any] | None = None

    @property
    def k(self) -> Any:
        """A number, "auto", or None for an algorithm that finds its own."""
        if "n_clusters" not in self.recipe.algorithm.parameters:
            return None
        return "auto" if self.search is not None else self.recipe.parameters.get("n_clusters")

    @property
    def is_open(self) -> bool:
        """Whether it is "auto", with nothing that ties it to rules."""
        name, given = self.recipe.algorithm.name, self.recipe.parameters
        return name == "auto" and not (given.get("lef") or given.get("max_complexes"))

    def with_k(self, k: int) -> "Method":
        return self if self.k is None else Method(self.recipe.having(n_clusters=k))

    def at_most(self, k: int) -> "Method":
        """With the choice of k, if there is one, ending here."""
        if self.search is not None:
            return replace(self, search=self.search | {"max_clusters": k})
        return Method(self.recipe.having(max_clusters=k)) if self.k == "auto" else self

    def fit(self, data: Dataset, aside: np.ndarray | None = None) -> Fitted:
        """Rows that are ``aside`` take no part, and are labelled as new rows would be."""
        out = data.blank if aside is None else aside if data.blank is None else aside | data.blank
        if out is None and data.weights is None:
            takes_matrix = self.recipe.algorithm.takes == "matrix"
            # A dataset of its own, so that the result does not hold on to the matrix.
            return self._fit(Dataset.encoded(data, data, data.n_threads) if takes_matrix else data)
        index = np.arange(len(data)) if out is None else np.flatnonzero(~out)
        rows = data.take(index)
        if rows.weights is not None and not rows.weights.any():
            raise InputError("every row that has a cell has the weight 0")
        predictor, own, choice = self._fit(rows.unweighted)
        if not rows.is_copied and self._takes_weights:
            recipe = (self.with_k(choice.k) if choice else self).recipe
            predictor, own = Predictor.fit(recipe, rows, sample_weight=rows.weights)
        else:
            index = index[rows.copies]
        labels = np.full(len(data), -1, np.int32)
        labels[index] = own
        rest = np.ones(len(data), bool) if data.blank is None else ~data.blank
        rest[index] = False
        if rest.any():
            predicts = isinstance(predictor.estimator, Predicts)
            labeller = predictor if predicts else by_means(predictor, data, labels)
            labels[rest] = labeller.labels(data.drawn(np.flatnonzero(rest)))
        return Fitted(predictor, labels, choice)

    @property
    def _takes_weights(self) -> bool:
        algorithm = self.recipe.algorithm
        takes = inspect.signature(algorithm.loaded.fit).parameters
        return algorithm.takes == "matrix" and "sample_weight" in takes

    def _fit(self, rows: Dataset) -> Fitted:
        recipe, choice = self.recipe, None
        if self.search is not None:
            from partita.engines.choose_k import choose_k

            choice = choose_k(recipe, input_for(recipe.algorithm, rows), **self.search)
            recipe = recipe.having(n_clusters=choice.k)
        events.progress(f"fitting {recipe.algorithm.name}", 0)
        predictor, labels = Predictor.fit(recipe, rows)
        if choice is None and isinstance(predictor.estimator, ChoosesK):
            choice = predictor.estimator.k_choice_
        return Fitted(predictor, labels, choice)
