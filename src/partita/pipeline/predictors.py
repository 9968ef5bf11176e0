"""The two ways that new rows get labels: by the estimator, or by the nearest cluster mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita import registry
from partita.errors import InputError
from partita.pipeline.plain import plain, plain_items
from partita.table import Encoder, Table

#: What concerns one run on one machine, and so has no place in a model file.
_NOT_SAVED = ("n_threads",)


def rules_of(estimator: Any) -> Any:
    """The RuleSet of an estimator whose rules are its clusters; else None."""
    if (rules := getattr(estimator, "rules_", None)) is None:
        return None
    from partita.concepts import RuleSet

    return rules if isinstance(rules, RuleSet) else None


@dataclass(frozen=True)
class ByEstimator:
    algorithm: registry.Algorithm
    estimator: Any
    parameters: dict[str, Any]
    #: None for an algorithm that takes the table.
    encoder: Encoder | None

    def __call__(self, table: Table) -> np.ndarray:
        data = (
            table
            if self.encoder is None
            else self.encoder.transform(table, self.parameters.get("n_threads"))
        )
        with self.algorithm.blamed():
            labels = self.estimator.predict(data)
        return self.algorithm.checked_labels(labels, len(table))

    def to_json(self) -> dict[str, Any]:
        with self.algorithm.blamed():
            state = self.estimator.get_state()
        try:
            state = plain(state)
        except TypeError as error:
            raise self.algorithm.fault(f"has a state that cannot be saved: {error}") from None
        if not isinstance(state, dict):
            raise self.algorithm.fault("has a state that is not a dict")
        parameters = {k: v for k, v in plain_items(self.parameters).items() if k not in _NOT_SAVED}
        return {"parameters": parameters, "state": state}

    @classmethod
    def from_json(
        cls, name: str, value: dict[str, Any], encoder: Encoder | None, n_threads: int | None
    ) -> "ByEstimator":
        algorithm = registry.entry(name)
        parameters, state = value.get("parameters"), value.get("state")
        if not isinstance(parameters, dict) or not isinstance(state, dict):
            raise InputError("its parameters and state must be objects")
        if (algorithm.takes == "matrix") != (encoder is not None):
            raise InputError(f"its encoder does not suit the algorithm {name!r}")
        parameters = parameters | {"n_threads": n_threads}
        estimator = algorithm.build(**parameters)
        if not registry.can_be_saved(estimator):
            raise algorithm.fault("has no predict, get_state and set_state to load a model with")
        with algorithm.blamed():
            estimator.set_state(state)
        return cls(algorithm, estimator, parameters, encoder)


@dataclass(frozen=True)
class ByNearestMean:
    encoder: Encoder
    #: The label that each of the means stands for.
    labels: np.ndarray
    means: np.ndarray
    n_threads: int | None = None

    @classmethod
    def fit(
        cls, encoder: Encoder, table: Table, labels: np.ndarray, n_threads: int | None
    ) -> "ByNearestMean":
        from partita.kernels import group_means

        rows = np.flatnonzero(labels >= 0)
        if not len(rows):
            raise InputError("no row is in a cluster, so there is nothing to label new rows by")
        present, codes = np.unique(labels[rows], return_inverse=True)
        matrix = encoder.transform(table if len(rows) == len(table) else table.take(rows))
        means, _ = group_means(matrix, codes.astype(np.int32), len(present))
        return cls(encoder, present, np.asarray(means, np.float64), n_threads)

    def __call__(self, table: Table) -> np.ndarray:
        from partita.kernels import nearest

        matrix = self.encoder.transform(table).astype(np.float64, copy=False)
        return self.labels[nearest(matrix, self.means, self.n_threads)]

    def to_json(self) -> dict[str, Any]:
        return {"means": {"labels": self.labels.tolist(), "centers": self.means.tolist()}}

    @classmethod
    def from_json(
        cls, value: Any, encoder: Encoder | None, n_threads: int | None
    ) -> "ByNearestMean":
        if encoder is None or not isinstance(value, dict):
            raise InputError("its cluster means must be an object, beside an encoder")
        labels, means = np.array(value.get("labels")), np.array(value.get("centers"))
        if (
            labels.ndim != 1
            or labels.dtype.kind != "i"
            or not 0 <= labels.min() <= labels.max() < registry.MAX_LABEL
        ):
            raise InputError("the labels of its cluster means must be whole numbers from 0")
        shape = (len(labels), encoder.width)
        if means.shape != shape or means.dtype.kind not in "if" or not np.isfinite(means).all():
            raise InputError(f"its cluster means must be {shape[0]} x {shape[1]} finite numbers")
        return cls(encoder, labels.astype(np.int32), means.astype(np.float64), n_threads)
