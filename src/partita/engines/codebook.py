"""Prototypes that each stand for a cluster, and how clusters come by their numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.checks import indices, numbers
from partita.errors import warn
from partita.kernels import BlockPool, distances, group_means, nearest
from partita.registry import MAX_LABEL

_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class Codebook:
    """A row takes the label of its nearest prototype."""

    prototypes: np.ndarray
    labels: np.ndarray

    @classmethod
    def of_means(cls, X: np.ndarray, labels: np.ndarray) -> "Codebook":
        names, codes = np.unique(labels, return_inverse=True)
        return cls(group_means(X, codes, len(names))[0], names)

    def predict(self, X: np.ndarray, threads: BlockPool | int | None) -> np.ndarray:
        return self.labels[nearest(X, self.prototypes, threads)]

    def to_json(self) -> dict[str, Any]:
        return {"prototypes": self.prototypes.tolist(), "labels": self.labels.tolist()}

    @classmethod
    def from_json(cls, value: dict[str, Any], width: int) -> "Codebook":
        prototypes = numbers("prototypes", value.get("prototypes"), (None, width))
        labels = indices("their labels", value.get("labels"), (len(prototypes),), -1, MAX_LABEL - 1)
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


def by_size(sizes: np.ndarray) -> np.ndarray:
    """The clusters in order of falling size, the earlier first on a tie."""
    return np.argsort(-sizes, kind="stable")


def renumbered(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The labels once cluster ``order[i]`` is called i; -1 stays."""
    numbers = np.full(len(order) + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(labels)


def warn_if_fewer(found: int, asked: int, cause: str) -> None:
    if found < asked:
        warn(f"only {found} of the {asked} clusters asked for have rows: {cause}")
