"""One labelling from many that were made elsewhere."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.base import Estimator
from partita.algorithms.choose_k import MAX_CANDIDATES, KChoice
from partita.algorithms.codebook import warn_if_fewer
from partita.algorithms.consensus.cuts import Cuts
from partita.algorithms.consensus.verdict import Support, Verdict, agreement_of
from partita.algorithms.parameters import numbers, seed_of, whole
from partita.errors import InputError
from partita.kernels import BlockPool
from partita.metrics import label_codes

MAX_MEMBERS = 1000
SCORED_ROWS = 20_000  # for each k that "auto" tries
TOO_ALIKE = "the members tell too few groups of rows apart"


class Combined(Estimator):
    """What every consensus reports."""

    def details(self) -> dict[str, Any]:
        self._check_fitted()
        return {"agreement": self.agreement_.tolist(), "stability": self.stability_.tolist()}

    def _report(self, ballots: np.ndarray, labels: np.ndarray, pool: BlockPool) -> None:
        self.agreement_, self.confidence_, self.stability_ = Support.of(ballots, labels, pool)
        self.labels_, self.n_clusters_ = labels, len(self.stability_)

    def _restore(self, state: dict[str, Any], n_members: int) -> None:
        verdict = Verdict.from_json(state.get("vote"), n_members)
        self.agreement_, self.stability_ = (
            numbers("agreement", state.get("agreement"), (n_members,)),
            numbers("stability", state.get("stability"), (verdict.k,)),
        )
        self._verdict, self.n_clusters_ = verdict, verdict.k


class Combiner(Combined):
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
        seed = seed_of(self.random_state)
        with BlockPool(self.n_threads) as pool:
            ballots = _ballots(X, pool)
            if isinstance(self.n_clusters, str) and self.n_clusters == "auto":
                most = whole("max_clusters", self.max_clusters, 2, MAX_CANDIDATES)
                cuts = Cuts(ballots, most, seed, pool)
                self.k_choice_ = _most_agreeable(cuts, most, seed)
                k = self.k_choice_.k
            else:
                k = self._resolve_k(ballots[0])
                cuts = Cuts(ballots, k, seed, pool)
            self._report(ballots, Verdict.reached(cuts.tally(k), ballots, pool)[1], pool)
        warn_if_fewer(self.n_clusters_, k, TOO_ALIKE)
        return self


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


def _ballots(partitions: Any, pool: BlockPool) -> np.ndarray:
    if isinstance(partitions, Mapping):
        partitions = partitions.values()
    elif hasattr(partitions, "columns"):
        partitions = [
            partitions[name]
            for name in getattr(partitions, "column_names", None) or partitions.columns
        ]
    if isinstance(partitions, str) or not isinstance(partitions, Iterable):
        raise InputError("partitions must be a list of labellings, each with a label for every row")
    members = partitions if isinstance(partitions, np.ndarray) else list(partitions)
    if not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(
            f"there must be 1 to {MAX_MEMBERS:,} labellings, not {len(members):,}; "
            "an array holds one in each row"
        )
    first = _ballot(members[0])
    ballots = np.empty((len(members), len(first)), np.int32)

    def read(number: int) -> None:
        ballot = _ballot(members[number]) if number else first
        if len(ballot) != len(first):
            raise InputError(
                f"labelling {number} (counting from 0) has {len(ballot):,} labels, "
                f"but the first has {len(first):,}"
            )
        ballots[number] = ballot

    pool.map(read, range(len(members)))
    return ballots


def _ballot(labels: Any) -> np.ndarray:
    values = np.asarray(labels)
    if values.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        values = np.array(labels, object)  # NumPy would make text of a -1 or a NaN among names
    codes, sizes, _ = label_codes(values)
    examples = np.empty(len(sizes), np.intp)
    examples[codes] = np.arange(len(codes))
    silent = np.array([_is_silent(name) for name in values[examples].tolist()])
    return np.where(silent, -1, (~silent).cumsum() - 1).astype(np.int32)[codes]


def _is_silent(name: Any) -> bool:
    try:
        return bool(name is None or name != name or name in (-1, "-1"))
    except TypeError:  # pandas' NA, which is neither true nor false
        return True


def _most_agreeable(cuts: Cuts, most: int, seed: int) -> KChoice:
    n = cuts.ballots.shape[1]
    rows = np.random.default_rng(seed).choice(n, min(n, SCORED_ROWS), replace=False)
    ballots, curve = np.ascontiguousarray(cuts.ballots[:, rows]), {}
    for k in range(2, min(most, len(cuts.sizes)) + 1):
        events.progress("choosing k", k - 1, most - 1)
        with events.muted():
            labels = cuts.of_sample(k).vote(ballots, cuts.pool)
        curve[k] = float(np.mean(sorted(agreement_of(ballot, labels) for ballot in ballots)))
    best, *others = sorted(curve, key=lambda k: (-curve[k], k)) or [1]
    # Members that have nothing in common still agree this well with one of themselves.
    chance = min(1 / len(ballots), 0.5) + 0.05
    return KChoice(
        best, "agreement", curve, others[0] if others else None, curve.get(best, 0) > chance
    )
