"""The members of an ensemble: how they are named, fitted, asked about new rows and saved."""

import copy
import json
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from partita import events, registry
from partita.algorithms.centers import Search, Summariser
from partita.algorithms.codebook import Codebook, mapping
from partita.algorithms.consensus.combiner import MAX_MEMBERS
from partita.errors import InputError
from partita.kernels import BlockPool, Rows, group_means

if TYPE_CHECKING:
    from partita.table import Table

PROTOTYPES, ROWS_PER_PROTOTYPE, STAND_IN_ROWS = 128, 5, 4096


@dataclass(frozen=True)
class Views:
    """The same rows for members that take the matrix and for those that take the table."""

    matrix: np.ndarray
    given_table: "Table | None" = None

    def seen_by(self, algorithm: registry.Algorithm) -> Any:
        return self.matrix if algorithm.takes == "matrix" else self._table

    @cached_property
    def _table(self) -> "Table":
        from partita.table import Column, Table

        if self.given_table is not None:
            return self.given_table
        columns = (Column(f"x{j + 1}", "number", values) for j, values in enumerate(self.matrix.T))
        return Table(tuple(columns), len(self.matrix))


@dataclass(frozen=True)
class ByPrototypes:
    name: str
    codebook: Codebook

    def predict(self, views: Views, pool: BlockPool) -> np.ndarray:
        return self.codebook.predict(views.matrix, pool)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name} | self.codebook.to_json()


@dataclass(frozen=True)
class ByEstimator:
    name: str
    parameters: dict[str, Any]
    estimator: Any

    def predict(self, views: Views, pool: BlockPool) -> np.ndarray:
        algorithm = registry.entry(self.name)
        with algorithm.blamed(), events.muted():
            labels = self.estimator.predict(views.seen_by(algorithm))
        return algorithm.checked_labels(labels, len(views.matrix))

    def to_json(self) -> dict[str, Any]:
        with registry.entry(self.name).blamed():
            state = _plain(self.estimator.get_state())
        return {"name": self.name, "parameters": self.parameters, "state": state}


Member = ByPrototypes | ByEstimator


def member_from_json(value: Any, width: int, n_threads: int | None) -> Member:
    name = mapping("a member", value).get("name")
    if not isinstance(name, str):
        raise InputError("a member must have a name")
    if "state" not in value:
        return ByPrototypes(name, Codebook.from_json(value, width, registry.MAX_LABEL))
    algorithm = registry.entry(name)
    parameters = mapping("a member's parameters", value.get("parameters"))
    estimator = algorithm.build(**parameters | {"n_threads": n_threads})
    if not registry.can_be_saved(estimator):
        raise algorithm.fault("has no predict, get_state and set_state to load a member with")
    with algorithm.blamed(), _Nesting():
        estimator.set_state(mapping("a member's state", value["state"]))
    return ByEstimator(name, parameters, estimator)


@dataclass(frozen=True)
class Recipe:
    """A member as the user gave it."""

    algorithm: registry.Algorithm
    parameters: dict[str, Any]
    #: Added to the seed, so that repeats of one member differ.
    repeat: int = 0
    #: An estimator to copy in place of building one, if its class is not registered.
    model: Any = None

    @property
    def takes_k(self) -> bool:
        free = self.model is None and "n_clusters" not in self.parameters
        return free and "n_clusters" in self.algorithm.parameters

    def labels(self, views: Views, k: int, search: Search) -> tuple[np.ndarray, Any]:
        """The member's labels, and its fitted estimator."""
        if self.model is None:
            settings = {"n_threads": search.pool.size} | self._settings(k, search)
            estimator = self.algorithm.build(**settings)
        else:
            estimator = copy.deepcopy(self.model)
        with events.muted(), _Nesting():
            return self.algorithm.fit(estimator, views.seen_by(self.algorithm)), estimator

    def fitted(self, views: Views, k: int, search: Search) -> tuple[np.ndarray, Member]:
        """The member's labels, and what will vote for it."""
        labels, estimator = self.labels(views, k, search)
        name = self.algorithm.name
        if self.model is None and registry.can_be_saved(estimator):
            parameters = _plain(self._settings(k, search))
            parameters.pop("n_threads", None)
            return labels, ByEstimator(name, parameters, estimator)
        return labels, ByPrototypes(name, _stand_in(views.matrix, labels, search))

    def _settings(self, k: int, search: Search) -> dict[str, Any]:
        seed = (search.seed + self.repeat) % 2**32
        return {"n_clusters": k, "random_state": seed} | self.parameters


def recipes(members: Any) -> list[Recipe]:
    if isinstance(members, str):
        members = [name.strip() for name in members.split(",")]
    if not isinstance(members, list | tuple) or not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(
            f"members must be a list of 1 to {MAX_MEMBERS:,} algorithms, such as 'kmeans,som,rules'"
        )
    found: list[Recipe] = []
    seen: dict[str, int] = {}
    for member in members:
        if callable(getattr(member, "fit", None)) and not isinstance(member, type):
            found.append(_recipe_of(member))
            continue
        if isinstance(member, list | tuple) and len(member) == 2 and isinstance(member[1], Mapping):
            member = {"algorithm": member[0], **member[1]}
        parameters = dict(member) if isinstance(member, Mapping) else {"algorithm": member}
        repeat = seen[repr(parameters)] = seen.get(repr(parameters), -1) + 1
        algorithm = registry.entry(parameters.pop("algorithm", None))
        algorithm.build(**{"n_clusters": 2} | parameters)  # a misspelt name fails before any fit
        found.append(Recipe(algorithm, parameters, repeat))
    return found


def _recipe_of(estimator: Any) -> Recipe:
    kind = type(estimator)
    for algorithm in registry.algorithms().values():
        if algorithm.source == registry.BUILT_IN and algorithm.loaded is kind:
            return Recipe(algorithm, estimator.get_params())
    return Recipe(registry.Algorithm(kind.__name__, kind, kind.__module__), {}, model=estimator)


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """As JSON holds them. What it cannot hold, such as a generator, has done its work by now."""

    def listed(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else None

    return json.loads(json.dumps(values, default=listed))


def _stand_in(X: np.ndarray, labels: np.ndarray, search: Search) -> Codebook:
    """Prototypes for a member that cannot predict or be saved: its means, or more if those fail."""
    names, codes = np.unique(labels, return_inverse=True)
    means = Codebook(group_means(X, codes, len(names), None, search.pool)[0], names)
    if np.array_equal(means.predict(X, search.pool), labels):
        return means
    parts, order = [], np.argsort(codes, kind="stable")
    for rows in np.split(order, np.bincount(codes).cumsum()[:-1]):
        summary = Summariser(Rows(X[rows]), search.seed, search.pool).draw(STAND_IN_ROWS)
        count = min(PROTOTYPES * len(rows) // len(X), len(rows) // ROWS_PER_PROTOTYPE)
        start = search.seeds(summary, min(max(count, 1), summary.n), search.seed)
        parts.append(search.converged(summary, start, 10)[0])
    return Codebook(np.concatenate(parts), names.repeat([len(part) for part in parts]))


class _Nesting:
    """Refuses ensembles within ensembles past a depth, as their cost multiplies."""

    MOST = 2
    _depth: ContextVar[int] = ContextVar("depth", default=0)

    def __enter__(self) -> None:
        if self._depth.get() >= self.MOST:
            raise InputError(f"ensembles may be nested at most {self.MOST} deep")
        self._token = self._depth.set(self._depth.get() + 1)

    def __exit__(self, *exception: object) -> None:
        self._depth.reset(self._token)
