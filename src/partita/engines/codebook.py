"""Prototypes that each stand for a cluster, and how clusters come by their numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partita.checks import flag, indices, numbers
from partita.errors import InputError, warn
from partita.kernels import BlockPool, group_means, nearest
from partita.metrics import directions
from partita.registry import MAX_LABEL


@dataclass(frozen=True)
class Codebook:
    """A row takes the label of its nearest prototype."""

    prototypes: np.ndarray
    labels: np.ndarray
    #: What is added to the squared distance to each, to shift the borders.
    offsets: np.ndarray | None = None
    #: Whether rows are first scaled to unit length. One of zeros then gets -1.
    by_cosine: bool = False

    @classmethod
    def of_means(cls, X: np.ndarray, labels: np.ndarray) -> "Codebook":
        names, codes = np.unique(labels, return_inverse=True)
        return cls(group_means(X, codes, len(names))[0], names)

    def predict(self, X: np.ndarray, threads: BlockPool | int | None) -> np.ndarray:
        prototypes, X = self.prototypes, directions(X) if self.by_cosine else X
        is_void = ~X.any(axis=1) if self.by_cosine else slice(0)
        if self.offsets is not None:  # a step in a further dimension, in which all rows lie at 0
            prototypes = np.column_stack([prototypes, np.sqrt(self.offsets)])
            X = np.column_stack([X, np.zeros(len(X), X.dtype)])
        labels = self.labels[nearest(X, prototypes, threads)]
        labels[is_void] = -1
        return labels

    def to_json(self) -> dict[str, Any]:
        value = {"prototypes": self.prototypes.tolist(), "labels": self.labels.tolist()}
        value |= {} if self.offsets is None else {"offsets": self.offsets.tolist()}
        return value | ({"by_cosine": True} if self.by_cosine else {})

    @classmethod
    def from_json(cls, value: dict[str, Any], width: int) -> "Codebook":
        prototypes = numbers("prototypes", value.get("prototypes"), (None, width))
        labels = indices("their labels", value.get("labels"), (len(prototypes),), -1, MAX_LABEL - 1)
        if value.get("offsets") is None:
            return cls(prototypes, labels)
        if (offsets := numbers("their offsets", value["offsets"], labels.shape)).min() < 0:
            raise InputError("the prototypes' offsets must not be negative")
        return cls(prototypes, labels, offsets, flag("by_cosine", value.get("by_cosine", False)))


def by_size(sizes: np.ndarray) -> np.ndarray:
    """The clusters in order of falling size, the earlier first on a tie."""
    return np.argsort(-sizes, kind="stable")


def renumbered(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The labels once cluster ``order[i]`` is called i; -1 stays."""
    numbers = np.full(len(order) + 1, -1, np.int32)
    numbers[order] = np.arange(len(order))
    return numbers.take(labels)


def fills(labels: np.ndarray, k: int) -> bool:
    """Whether each of k clusters has a row."""
    return bool(np.bincount(labels + 1, minlength=k + 1)[1:].all())


def warn_if_fewer(found: int, asked: int, cause: str) -> None:
    if found < asked:
        warn(f"only {found} of the {asked} clusters asked for have rows: {cause}")
