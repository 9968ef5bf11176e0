"""The consensus estimator."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import numpy as np

from partita import events, frames
from partita.algorithms.base.ensemble import Ensemble
from partita.algorithms.base.estimator import MatrixEstimator
from partita.algorithms.consensus import defaults
from partita.algorithms.consensus.combiner import MAX_MEMBERS
from partita.algorithms.consensus.members import fit_member, member_from_json, recipes, voter
from partita.checks import seed_of, whole
from partita.engines.codebook import Codebook
from partita.engines.kmeans.search import CenterSearch
from partita.engines.predictor import Predictor
from partita.engines.recipe import Recipe
from partita.engines.voting.cuts import Cuts, check_clusters
from partita.errors import InputError
from partita.kernels import BlockPool, Extent, Rows
from partita.table import Dataset, Encoder, Layout, Table, as_table
from partita.table.roles import Roles

SWEPT_KS = 4  # at which each member is fitted while k is chosen


class Consensus(Ensemble, MatrixEstimator):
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
        How a table becomes numbers. Arrays and complete numeric frames are never rescaled.
    {shared}

    Attributes
    ----------
    partitions_ : array (members, rows)
        Each member's labels.
    labels_, n_clusters_, agreement_, confidence_, stability_
        As in ``Combiner``.
    """

    takes = "table"
    takes_vectors = True
    prefers_few_clusters = True
    _layout: Layout | None
    _encoder: Encoder | None

    def __init__(
        self,
        n_clusters: int | str = 8,
        members: Any = None,
        scale: str = "robust",
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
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
        """Cluster an array or a numeric frame as it is, or a table or a file of any columns."""
        data = self._fit_data(X)
        with BlockPool(self.n_threads) as pool:
            search = CenterSearch(pool, seed_of(self.random_state))
            Extent.of(Rows(data.matrix), pool)
            wanted = self._recipes(search)
            check_clusters(k := self._resolve_k(data))
            self._members, own = _ensemble(wanted, data, k, search)
            predicted = self._predicted(data)
            self.partitions_ = np.stack(own) if own else predicted
            self._combine(Cuts(self.partitions_, k, search.seed, pool), k, predicted)
        for member, agreement in zip(self._members, self.agreement_, strict=True):
            events.trace(f"{member.name}: agreement with the consensus {agreement:.2f}")
        return self

    def sweep(self, data: Any, ks: range) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k, all from one ensemble whose members have assorted sizes."""
        data = self._fit_data(data)
        with BlockPool(self.n_threads) as pool:
            search = CenterSearch(pool, seed_of(self.random_state))
            if wanted := self._recipes(search):
                partitions = _assorted(wanted, data, ks)
            else:
                fits = defaults.coarse_members(data.matrix, ks[0], ks[-1], search)
                partitions = defaults.partitions_of(data.matrix, fits, search)
            yield from Cuts(partitions, ks[-1], search.seed, pool).sweep(ks)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that the members' votes give each row; -1 where none of them votes."""
        data = self._new_data(X)
        with BlockPool(self.n_threads) as pool:
            return self._vote.labels(self._predicted(data), pool)

    def score(self, X: Any, y: object = None) -> float:
        """The distinctness of the clusters that ``predict`` gives these rows. Higher is better."""
        data = self._new_data(X)
        return self._distinctness(data.matrix, self.predict(data))

    def details(self) -> dict[str, Any]:
        return super().details() | {"members": [member.name for member in self._members]}

    def get_state(self) -> dict[str, Any]:
        self._check_fitted()
        return super().details() | {
            "width": self.n_features_in_,
            "layout": self._layout and self._layout.to_json(),
            "encoder": self._encoder and self._encoder.to_json(),
            "members": [{"name": member.name} | member.to_json() for member in self._members],
            "vote": self._vote.to_json(),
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

    def _recipes(self, search: CenterSearch) -> list[Recipe]:
        if self.members is None:
            return []
        return recipes(self.members, search.seed, n_threads=search.pool.size, scale=self.scale)

    def _fit_data(self, X: Any) -> Dataset:
        self._layout, self._encoder = None, None
        if not isinstance(X, Table | str | os.PathLike):
            if frames.column_names(X) is None:
                return Dataset.of_matrix(self._fit_input(X), self.n_threads)
            with suppress(InputError, TypeError):  # a frame with text, dates or gaps is a table
                if np.isfinite(matrix := self._fit_input(X)).all():
                    return Dataset.of_matrix(matrix, self.n_threads)
        if not (isinstance(X, Dataset) and X.bare):
            table = as_table(X)
            if table.vectors and not isinstance(X, Table):
                table = Roles().applied(table)
            X = Dataset.of(table, self.scale, n_threads=self.n_threads)
            self._layout, self._encoder = Layout.of(X), X.encoder
        self._fit_input(X.matrix)
        return X

    def _new_data(self, X: Any) -> Dataset:
        self._check_fitted()
        if self._encoder is None:
            matrix = self._predict_input(X.matrix if isinstance(X, Dataset) else X)
            return Dataset.of_matrix(matrix, self.n_threads)
        return Dataset.encoded(as_table(X, layout=self._layout), self._encoder, self.n_threads)

    def _predicted(self, data: Dataset) -> np.ndarray:
        partitions = np.empty((len(self._members), len(data)), np.int32)
        for at, member in enumerate(self._members):
            events.progress("polling members", at, len(self._members))
            with events.muted():
                partitions[at] = member.labels(data)
        return partitions


def _ensemble(
    wanted: list[Recipe], data: Dataset, k: int, search: CenterSearch
) -> tuple[list[Predictor], list[np.ndarray]]:
    """What votes for each member, and the own labels of those that the user named."""
    members, labels = [], list[np.ndarray]()
    for centers in () if wanted else defaults.default_members(data.matrix, k, search):
        codebook = Codebook(centers, np.arange(len(centers), dtype=np.int32))
        members.append(Predictor(f"kmeans, k = {len(centers)}", codebook=codebook))
    for recipe in wanted:
        events.progress("fitting members", len(labels), len(wanted))
        member, own = fit_member(recipe, data, k)
        members.append(voter(member, data, own, search))
        labels.append(own)
    return members, labels


def _assorted(wanted: list[Recipe], data: Dataset, ks: range) -> np.ndarray:
    sizes = sorted({round(k) for k in np.geomspace(ks[0], ks[-1], SWEPT_KS).tolist()})
    partitions = []
    for recipe in wanted:
        fixed = recipe.template is not None or "n_clusters" in recipe.parameters
        fits = [fit_member(recipe, data, k)[1] for k in ([2] if fixed else sizes)]
        partitions += fits * (len(sizes) // len(fits))  # every member has the same say
    return np.stack(partitions)
