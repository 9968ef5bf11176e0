"""What a fit leaves behind: it labels new rows, and is saved and loaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita import registry
from partita.checks import parsed
from partita.contract import Delegates, PredictsProbabilities, Saves, TakesCompact
from partita.engines.codebook import Codebook
from partita.engines.recipe import Recipe
from partita.errors import InputError
from partita.plain import plain, plain_items
from partita.table import Dataset


def input_for(algorithm: registry.Algorithm, data: Dataset) -> Any:
    if algorithm.takes != "matrix":
        return data
    loaded = algorithm.loaded
    return (
        data.compact if isinstance(loaded, TakesCompact) and loaded.takes_compact else data.matrix
    )


@dataclass(frozen=True)
class Predictor:
    """A fitted estimator with its recipe, or else prototypes that stand in for one."""

    name: str
    recipe: Recipe | None = None
    estimator: Any = None
    codebook: Codebook | None = None

    @classmethod
    def fit(cls, recipe: Recipe, data: Dataset, **given: Any) -> "tuple[Predictor, np.ndarray]":
        """The predictor, and the labels of the fitted rows. ``fit`` also gets ``given``."""
        algorithm, estimator = recipe.algorithm, recipe.build()
        labels = algorithm.fit(estimator, input_for(algorithm, data), **given)
        if isinstance(estimator, Delegates):
            recipe = Recipe.of(estimator := estimator.chosen_)
        return cls(recipe.algorithm.name, recipe, estimator), labels

    @property
    def takes_matrix(self) -> bool:
        return bool(self.codebook) or not self.recipe or self.recipe.algorithm.takes == "matrix"

    def labels(self, data: Dataset) -> np.ndarray:
        if self.codebook is not None:
            return self.codebook.predict(data.matrix, data.n_threads)
        assert self.recipe is not None
        with (algorithm := self.recipe.algorithm).blamed():
            labels = self.estimator.predict(input_for(algorithm, data))
        return algorithm.checked_labels(labels, len(data))

    def probabilities(self, data: Dataset) -> np.ndarray:
        if (
            self.codebook
            or not self.recipe
            or not isinstance(self.estimator, PredictsProbabilities)
        ):
            raise InputError(f"this model of {self.name!r} gives labels, but no probabilities")
        with (algorithm := self.recipe.algorithm).blamed():
            chances = np.asarray(self.estimator.predict_proba(input_for(algorithm, data)), float)
        if chances.ndim != 2 or len(chances) != len(data) or not (chances >= 0).all():
            raise algorithm.fault(f"did not give a row of probabilities for each of {len(data)}")
        return chances

    def to_json(self) -> dict[str, Any]:
        if self.codebook is not None:
            return self.codebook.to_json()
        assert self.recipe is not None
        with (algorithm := self.recipe.algorithm).blamed():
            state = self.estimator.get_state()
        try:
            state = plain(dict(state))
        except (TypeError, ValueError) as error:
            raise algorithm.fault(f"has a state that cannot be saved: {error}") from None
        # The number of threads concerns one run on one machine.
        kept = algorithm.parameters.keys() - {"n_threads"}
        parameters = {k: v for k, v in plain_items(self.recipe.parameters).items() if k in kept}
        return {"parameters": parameters, "state": state}

    @classmethod
    def from_json(
        cls, name: str, value: dict[str, Any], width: int, n_threads: int | None, given: Any = None
    ) -> "Predictor":
        """``given`` is the class to use, in place of the algorithm that is registered by name."""
        if "state" not in value:
            return cls(name, codebook=Codebook.from_json(value, width))
        parameters = parsed("its parameters", value.get("parameters"), dict[str, Any])
        recipe = Recipe(registry.entry(given or name), parameters | {"n_threads": n_threads})
        if not isinstance(estimator := recipe.build(), Saves):
            raise InputError(f"it holds a state, but {name!r} has no set_state to load that with")
        with recipe.algorithm.blamed():
            estimator.set_state(parsed("its state", value["state"], dict[str, Any]))
        return cls(name, recipe, estimator)
