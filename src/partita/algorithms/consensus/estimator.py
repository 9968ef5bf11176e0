"""The consensus estimator."""

import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.base import MatrixEstimator
from partita.algorithms.centers import Search
from partita.algorithms.codebook import Codebook, warn_if_fewer
from partita.algorithms.consensus import defaults
from partita.algorithms.consensus.combiner import MAX_MEMBERS, TOO_ALIKE, Combined
from partita.algorithms.consensus.cuts import Cuts, check_clusters
from partita.algorithms.consensus.members import (
    ByPrototypes,
    Member,
    Recipe,
    Views,
    member_from_json,
    recipes,
)
from partita.algorithms.consensus.verdict import Verdict
from partita.algorithms.parameters import seed_of, whole
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Rows, as_matrix
from partita.table import Encoder, Layout, Table, as_table

SWEPT_KS = 4  # at which each member is fitted while k is chosen


class Consensus(Combined, MatrixEstimator):
    """One partition from many: steadier than any of them, and able to follow curved groups.

    Each member clusters the rows, and the consensus parts as few as it can of the rows that they
    put together. A new row is labelled by the members' votes.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters, also for each member that is not given its own.
    members : list or None
        Registered algorithms, as "kmeans,som,rules" or a list of names, estimators, or dicts such
        as {"algorithm": "kmeans", "n_clusters": 12}. None is 20 k-means fits of assorted sizes.
    scale : "robust", "standard" or "none"
        How a Table or a file becomes numbers. Arrays and numeric frames are never rescaled.
    max_clusters : int
        The largest k that "auto" tries.
    k_criterion : str
        The registered criterion by which "auto" chooses.
    random_state : int, generator or None
        The seed.
    n_threads : int or None
        None uses every CPU available, or ``OMP_NUM_THREADS``.

    Attributes
    ----------
    partitions_ : array (members, rows)
        Each member's labels.
    labels_, n_clusters_, agreement_, confidence_, stability_
        As in ``Combiner``.
    """

    takes = "table"
    _layout: Layout | None
    _encoder: Encoder | None

    def __init__(
        self,
        n_clusters: int | str = 8,
        members: Any = None,
        scale: str = "robust",
        max_clusters: int = 10,
        k_criterion: str = "distinctness",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.members = members
        self.scale = scale
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster an array or a numeric frame as it is, or a Table or a file of any columns."""
        wanted = None if self.members is None else recipes(self.members)
        views = self._fit_views(X)
        with BlockPool(self.n_threads) as pool:
            search = self._search(pool)
            Extent.of(Rows(views.matrix), pool)
            data = views.matrix if views.given_table is None else views.given_table
            check_clusters(k := self._resolve_k(data, lambda: views.matrix))
            members, partitions, ballots = _ensemble(wanted, views, k, search)
            tally = Cuts(partitions, k, search.seed, pool).tally(k)
            self._verdict, labels = Verdict.reached(tally, ballots, pool)
            self._members, self.partitions_ = members, partitions
            self._report(partitions, labels, pool)
        for member, agreement in zip(members, self.agreement_, strict=True):
            events.trace(f"{member.name}: agreement with the consensus {agreement:.2f}")
        warn_if_fewer(self.n_clusters_, k, TOO_ALIKE)
        return self

    def sweep(self, data: Any, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k, all from one ensemble whose members have assorted sizes."""
        if isinstance(data, Table):
            encoder = Encoder.fit(data, self.scale, self.n_threads)
            views = Views(encoder.transform(data, self.n_threads), data)
        else:
            views = Views(as_matrix(data))
        with BlockPool(self.n_threads) as pool:
            search = self._search(pool)
            if self.members is None:
                fits = defaults.coarse_members(views.matrix, ks[0], ks[-1], search)
                ballots = defaults.ballots_of(views.matrix, fits, search)
            else:
                ballots = _assorted(recipes(self.members), views, ks, search)
            yield from Cuts(ballots, ks[-1], search.seed, pool).sweep(ks)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that the members' votes give each row; -1 where none of them votes."""
        self._check_fitted()
        if self._layout is None or self._encoder is None:
            views = Views(self._predict_input(X))
        else:
            table = as_table(X, layout=self._layout)
            views = Views(self._encoder.transform(table, self.n_threads), table)
        with BlockPool(self.n_threads) as pool:
            return self._verdict.labels(_ballots(self._members, views, pool), pool)

    def details(self) -> dict[str, Any]:
        return super().details() | {"members": [member.name for member in self._members]}

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return super().details() | {
            "width": self.n_features_in_,
            "layout": self._layout and self._layout.to_json(),
            "encoder": self._encoder and self._encoder.to_json(),
            "members": [member.to_json() for member in self._members],
            "vote": self._verdict.to_json(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        width, saved = whole("width", state.get("width"), 1), state.get("members")
        layout = encoder = None
        if state.get("layout") is not None:
            layout = Layout.from_json(state["layout"])
            encoder = Encoder.from_json(state.get("encoder"))
            if encoder.width != width:
                raise InputError(f"the encoder makes {encoder.width} columns, not {width}")
        if not isinstance(saved, list) or not 1 <= len(saved) <= MAX_MEMBERS:
            raise InputError(f"members must be a list of 1 to {MAX_MEMBERS:,}")
        members = [member_from_json(member, width, self.n_threads) for member in saved]
        self._restore(state, len(members))
        self._layout, self._encoder, self._members = layout, encoder, members
        self.n_features_in_ = width

    def _search(self, pool: BlockPool) -> Search:
        return Search(pool, seed_of(self.random_state))

    def _fit_views(self, X: Any) -> Views:
        self._layout, self._encoder = None, None
        if not isinstance(X, Table | str | os.PathLike):
            return Views(self._fit_input(X))
        table = as_table(X)
        self._layout = Layout.of(table)
        self._encoder = Encoder.fit(table, self.scale, self.n_threads)
        return Views(self._fit_input(self._encoder.transform(table, self.n_threads)), table)


def _ensemble(
    wanted: list[Recipe] | None, views: Views, k: int, search: Search
) -> tuple[list[Member], np.ndarray, np.ndarray]:
    """The members, their own labels, and their votes as ``predict`` will get them."""
    members: list[Member] = []
    if wanted is None:
        for centers in defaults.default_members(views.matrix, k, search):
            codebook = Codebook(centers, np.arange(len(centers), dtype=np.int32))
            members.append(ByPrototypes(f"kmeans, k = {len(centers)}", codebook))
        ballots = _ballots(members, views, search.pool)
        return members, ballots, ballots
    partitions = np.empty((len(wanted), len(views.matrix)), np.int32)
    for at, recipe in enumerate(wanted):
        events.progress("fitting members", at, len(wanted))
        partitions[at], member = recipe.fitted(views, k, search)
        members.append(member)
    return members, partitions, _ballots(members, views, search.pool)


def _ballots(members: list[Member], views: Views, pool: BlockPool) -> np.ndarray:
    ballots = np.empty((len(members), len(views.matrix)), np.int32)
    for at, member in enumerate(members):
        events.progress("polling members", at, len(members))
        ballots[at] = member.predict(views, pool)
    return ballots


def _assorted(wanted: list[Recipe], views: Views, ks: range, search: Search) -> np.ndarray:
    sizes = sorted({round(k) for k in np.geomspace(ks[0], ks[-1], SWEPT_KS).tolist()})
    ballots = []
    for recipe in wanted:
        fits = [recipe.labels(views, k, search)[0] for k in (sizes if recipe.takes_k else [2])]
        ballots += fits * (len(sizes) // len(fits))  # every member has the same say
    return np.stack(ballots)
