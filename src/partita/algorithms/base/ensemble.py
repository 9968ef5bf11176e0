"""What the estimators that end in a vote of several partitions have in common."""

from typing import Any

import numpy as np

from partita.algorithms.base.estimator import Estimator
from partita.checks import numbers
from partita.engines.codebook import renumbered, warn_if_fewer
from partita.engines.voting.cuts import Cuts
from partita.engines.voting.vote import Support, Vote


class Ensemble(Estimator):
    _vote: Vote
    stability_: np.ndarray

    def details(self) -> dict[str, Any]:
        self._check_fitted()
        return {"agreement": self.agreement_.tolist(), "stability": self.stability_.tolist()}

    def renumber(self, order: np.ndarray) -> None:
        self._vote = Vote(self._vote.overlap, renumbered(self._vote.numbers, order))
        self.labels_, self.stability_ = renumbered(self.labels_, order), self.stability_[order]

    def _combine(self, cuts: Cuts, k: int, predicted: np.ndarray | None = None) -> None:
        """``predicted`` are the members' labels as ``predict`` gets them, if those may differ."""
        voters = cuts.partitions if predicted is None else predicted
        self._vote, self.labels_ = Vote.reached(cuts.overlap(k), voters, cuts.pool)
        support = Support.of(cuts.partitions, self.labels_, cuts.pool)
        self.agreement_, self.confidence_, self.stability_ = support
        self.n_clusters_ = len(self.stability_)
        warn_if_fewer(self.n_clusters_, k, "the members tell too few groups of rows apart")

    def _restore(self, state: dict[str, Any], n_members: int) -> None:
        vote = Vote.from_json(state.get("vote"), n_members)
        self.agreement_, self.stability_ = (
            numbers("agreement", state.get("agreement"), (n_members,)),
            numbers("stability", state.get("stability"), (vote.k,)),
        )
        self._vote, self.n_clusters_ = vote, vote.k
