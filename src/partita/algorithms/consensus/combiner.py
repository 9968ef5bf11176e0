"""One labelling from many that were made elsewhere."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from partita import events, frames
from partita.algorithms.base.ensemble import Ensemble
from partita.checks import seed_of, whole
from partita.contract import KChoice
from partita.engines.choose_k import MAX_CANDIDATES, select
from partita.engines.voting.cuts import Cuts
from partita.engines.voting.vote import agreement_of
from partita.errors import InputError
from partita.kernels import BlockPool, even_steps
from partita.metrics import label_codes

MAX_MEMBERS = 1000
SCORED_ROWS = 20_000  # for each k that "auto" tries


class Combiner(Ensemble):
    """``combine`` with its evidence. ``fit`` takes the labellings.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the k whose consensus agrees best with the members.
    max_clusters : int
        The largest k that "auto" tries.
    random_state : int, generator or None
        The seed.
    n_threads : int or None
        None uses every CPU available, or ``OMP_NUM_THREADS``.

    Attributes
    ----------
    labels_, n_clusters_, k_choice_
    agreement_ : array
        Each member's adjusted Rand index with the consensus, over the rows on which it votes.
    confidence_ : array
        For each row, the share of the members voting on it that back its cluster.
    stability_ : array
        For each cluster, how well the members reproduce it, from 0 to 1.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        max_clusters: int = 10,
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        seed, self._names = seed_of(self.random_state), frames.column_names(X)
        with BlockPool(self.n_threads) as pool:
            partitions, self._label_names = _partitions(X, pool)
            if isinstance(self.n_clusters, str) and self.n_clusters == "auto":
                most = whole("max_clusters", self.max_clusters, 2, MAX_CANDIDATES)
                cuts = Cuts(partitions, most, seed, pool)
                self.k_choice_ = _most_agreeable(cuts, most)
                k = self.k_choice_.k
            else:
                k = self._resolve_k(partitions[0])
                cuts = Cuts(partitions, k, seed, pool)
            self._combine(cuts, k)
        return self

    def score(self, X: Any, y: object = None) -> float:
        """The consensus's mean adjusted Rand index with these labellings. Higher is better.

        A frame with the fit's columns holds further rows, which get their clusters by the vote.
        Anything else holds further labellings of the fitted rows.
        """
        self._check_fitted()
        with BlockPool(self.n_threads) as pool:
            (partitions, names), labels = _partitions(X, pool), self.labels_
            if self._names is not None and frames.column_names(X) == self._names:
                votes = np.stack(list(map(_recoded, partitions, names, self._label_names)))
                labels = self._vote.labels(votes, pool)
        if partitions.shape[1] != len(labels):
            raise InputError(
                f"the labellings have {partitions.shape[1]:,} rows, and the fit had {len(labels):,}"
            )
        return _mean_agreement(partitions, labels)

    def details(self) -> dict[str, Any]:
        return super().details() | ({"members": list(map(str, self._names))} if self._names else {})


def combine(
    partitions: Any,
    n_clusters: int | str = "auto",
    *,
    max_clusters: int = 10,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> np.ndarray:
    """The labels of the one partition that agrees best with many.

    ``partitions`` is a list of labellings of the same rows, or a dict or a data frame with one in
    each column. They may have any numbers of clusters and any label names; -1, None and NaN are
    no vote. A row with no vote at all gets -1. ``Combiner`` also reports the evidence.
    """
    return Combiner(n_clusters, max_clusters, random_state, n_threads).fit(partitions).labels_


def _partitions(given: Any, pool: BlockPool) -> tuple[np.ndarray, list[np.ndarray]]:
    """Members x rows, as codes; and for each member, the name behind each code."""
    if frames.column_names(given) is not None:
        given = frames.columns_of(given)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError("partitions must be a list of labellings, each with a label for every row")
    members = given if isinstance(given, np.ndarray) else list(given)
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(
            f"there must be 1 to {MAX_MEMBERS:,} labellings, not {len(members):,}; "
            "an array holds one in each row"
        )
    first, first_names = _partition(members[0])
    partitions = np.empty((len(members), len(first)), np.int32)

    def read(number: int) -> np.ndarray:
        partition, names = _partition(members[number]) if number else (first, first_names)
        if len(partition) != len(first):
            raise InputError(
                f"labelling {number} (counting from 0) has {len(partition):,} labels, "
                f"but the first has {len(first):,}"
            )
        partitions[number] = partition
        return names

    return partitions, pool.map(read, range(len(members)))


def _partition(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(labels)
    if values.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        values = np.array(labels, object)  # NumPy would make text of a -1 or a NaN among names
    codes, sizes, _ = label_codes(values)
    examples = np.empty(len(sizes), np.intp)
    examples[codes] = np.arange(len(codes))
    silent = np.array([_is_silent(name) for name in values[examples].tolist()])
    codes = np.where(silent, -1, (~silent).cumsum() - 1).astype(np.int32)[codes]
    return codes, values[examples[~silent]]


def _recoded(partition: np.ndarray, names: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """With the codes that the fit gave these names. One that it did not see is no vote."""
    codes = {name: code for code, name in enumerate(fitted.tolist())}
    return np.array([*(codes.get(name, -1) for name in names.tolist()), -1], np.int32)[partition]


def _mean_agreement(partitions: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(sorted(agreement_of(each, labels) for each in partitions)))


def _is_silent(name: Any) -> bool:
    try:
        return bool(name is None or name != name or name in (-1, "-1"))
    except TypeError:  # pandas' NA, which is neither true nor false
        return True


def _most_agreeable(cuts: Cuts, most: int) -> KChoice:
    rows = cuts.order[even_steps(len(cuts.order), SCORED_ROWS)]
    partitions, scores = np.ascontiguousarray(cuts.partitions[:, rows]), {}
    for k in range(2, min(most, len(cuts.sizes)) + 1):
        events.progress("choosing k", k - 1, most - 1)
        with events.muted():
            labels = cuts.of_sample(k).vote(partitions, cuts.pool)
        scores[k] = _mean_agreement(partitions, labels)
    choice = select(scores, "agreement")
    # Members that have nothing in common still agree this well with one of themselves.
    chance = min(1 / len(partitions), 0.5) + 0.05
    return replace(choice, k=choice.k if scores else 1, structured=scores.get(choice.k, 0) > chance)
