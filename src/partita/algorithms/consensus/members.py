"""The members of an ensemble: how they are named, and fitted so that they can vote later."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from partita import events
from partita.algorithms.consensus.combiner import MAX_MEMBERS
from partita.checks import parsed
from partita.contract import Saves
from partita.engines.codebook import Codebook
from partita.engines.kmeans.search import CenterSearch
from partita.engines.predictor import Predictor
from partita.engines.recipe import Recipe
from partita.errors import InputError
from partita.table import Dataset

PROTOTYPES, ROWS_PER_PROTOTYPE, STAND_IN_ROWS = 128, 5, 4096
MAX_DEPTH = 2  # of ensembles within ensembles, whose cost multiplies
_depth: ContextVar[int] = ContextVar("depth", default=0)


def recipes(members: Any, seed: int, **shared: Any) -> list[Recipe]:
    """Each repeat of a member gets the next seed."""
    if isinstance(members, str):
        members = [name.strip() for name in members.split(",")]
    if not isinstance(members, list | tuple) or not 1 <= len(members) <= MAX_MEMBERS:
        raise InputError(
            f"members must be a list of 1 to {MAX_MEMBERS:,} algorithms, such as 'kmeans,som,rules'"
        )
    found, seen = [], Counter[str]()
    for recipe in map(Recipe.of, members):
        recipe.defaulting(n_clusters=2).build()  # a misspelt name fails before any fit
        key = f"{recipe.algorithm.name} {recipe.parameters}"
        found.append(recipe.defaulting(random_state=(seed + seen[key]) % 2**32, **shared))
        seen[key] += 1
    return found


def fit_member(recipe: Recipe, data: Dataset, k: int) -> tuple[Predictor, np.ndarray]:
    with events.muted(), _nested():
        return Predictor.fit(recipe.defaulting(n_clusters=k), data)


def voter(member: Predictor, data: Dataset, labels: np.ndarray, search: CenterSearch) -> Predictor:
    """The member, or if it cannot be saved its cluster means, or more prototypes if those fail."""
    if member.recipe and not member.recipe.unnamed and isinstance(member.estimator, Saves):
        return member
    codebook = Codebook.of_means(X := data.matrix, labels)
    if not np.array_equal(codebook.predict(X, search.pool), labels):
        parts = []
        for label in codebook.labels:
            rows = search.distinct(own := X[labels == label], STAND_IN_ROWS)
            count = min(PROTOTYPES * len(own) // len(X), len(own) // ROWS_PER_PROTOTYPE)
            start = search.seeds(rows, min(max(count, 1), rows.n), search.seed)
            parts.append(search.converged(rows, start, 10)[0])
        codebook = Codebook(np.concatenate(parts), codebook.labels.repeat(list(map(len, parts))))
    return Predictor(member.name, codebook=codebook)


def member_from_json(value: Any, width: int, n_threads: int | None) -> Predictor:
    value = parsed("a member", value, dict[str, Any])
    name = parsed("a member's name", value.get("name"), str)
    with _nested():
        return Predictor.from_json(name, value, width, n_threads)


@contextmanager
def _nested() -> Iterator[None]:
    if _depth.get() >= MAX_DEPTH:
        raise InputError(f"ensembles may be nested at most {MAX_DEPTH} deep")
    token = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(token)
