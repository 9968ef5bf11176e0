"""Prototypes that each stand for a cluster, and how clusters come by their numbers."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.algorithms.parameters import numbers
from partita.errors import InputError, PartitaWarning
from partita.kernels import BlockPool, distances, nearest

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Codebook:
    """A row takes the label of its nearest prototype."""

    prototypes: np.ndarray
    labels: np.ndarray

    def predict(self, X: np.ndarray, threads: BlockPool | int | None) -> np.ndarray:
        return self.labels[nearest(X, self.prototypes, threads)]

    def to_json(self) -> dict[str, Any]:
        return {"prototypes": self.prototypes.tolist(), "labels": self.labels.tolist()}

    @classmethod
    def from_json(cls, value: Any, width: int, k: int) -> "Codebook":
        value = mapping("a codebook", value)
        prototypes = numbers("prototypes", value.get("prototypes"), (None, width))
        labels = indices("their labels", value.get("labels"), (len(prototypes),), -1, k - 1)
        return cls(prototypes, labels)


def two_nearest(
    X: np.ndarray, prototypes: np.ndarray, pool: BlockPool
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each row's nearest and next prototypes, and their distances; both (2, n)."""
    winners, lengths = np.empty((2, len(X)), np.intp), np.empty((2, len(X)))
    step = max(64, _BLOCK_CELLS // len(prototypes))
    for start in range(0, len(X), step):
        apart = distances(X[start : start + step], prototypes, pool)
        for rank in (0, 1):
            cells = np.arange(len(apart)), apart.argmin(axis=1)
            winners[rank, start : start + step] = cells[1]
            lengths[rank, start : start + step] = apart[cells]
            apart[cells] = np.inf
    return winners, lengths


def numbers_by_size(sizes: np.ndarray) -> np.ndarray:
    """Each cluster's number when they are numbered by falling size, the earlier first on a tie."""
    return np.argsort(np.argsort(-sizes, kind="stable")).astype(np.int32)


def warn_if_fewer(found: int, asked: int, cause: str) -> None:
    if found < asked:
        message = f"only {found} of the {asked} clusters asked for have rows: {cause}"
        warnings.warn(message, PartitaWarning, stacklevel=3)


def indices(
    name: str, value: Any, shape: tuple[int | None, ...], low: int, high: int
) -> np.ndarray:
    """Saved whole numbers within these bounds, as int32."""
    array = numbers(name, value, shape)
    if array.min() < low or array.max() > high or (array != array.round()).any():
        raise InputError(f"{name} must be whole numbers from {low} to {high:,}")
    return array.astype(np.int32)


def mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be an object, not a {type(value).__name__}")
    return value
