"""How a table with a vector column is clustered, given the algorithm that was asked for."""

import numpy as np

from partita import events
from partita.contract import KChoice, TakesVectors
from partita.engines.recipe import Recipe
from partita.engines.structure import has_structure
from partita.errors import InputError
from partita.metrics import directions, silhouette
from partita.table import Dataset

# Vectors this long, with lengths that vary by this share of their mean, may be embeddings whose
# lengths are noise. Where lengths hardly vary, the cosine and the distance agree anyway.
_WIDE, _UNEVEN = 16, 0.1
_ROWS, _MOST_TRIED = 1000, 30
_WIDER = 100


def takes_vectors(recipe: Recipe) -> bool:
    algorithm = recipe.algorithm
    says = isinstance(algorithm.loaded, TakesVectors) and algorithm.loaded.takes_vectors
    return says or algorithm.takes == "matrix"


def kmeans_for(auto: Recipe, data: Dataset) -> Recipe:
    """k-means with the parameters of "auto", by the cosine where that parts the rows better."""
    kmeans = Recipe.of("kmeans")
    given = auto.build().get_params()
    known = kmeans.algorithm.parameters
    kmeans = kmeans.having(**{k: v for k, v in given.items() if k in known and v is not None})
    return kmeans.having(metric="cosine") if _lengths_mislead(kmeans, data) else kmeans


def widened(kmeans: Recipe, choice: KChoice | None) -> Recipe | None:
    """With more clusters to choose among, if the choice lay at the end of those that were tried."""
    if choice is None or not choice.structured:
        return None
    is_at_end = choice.k >= 0.9 * kmeans.parameters["max_clusters"]
    return kmeans.having(max_clusters=_WIDER) if is_at_end else None


def _lengths_mislead(kmeans: Recipe, data: Dataset) -> bool:
    """Whether, in a sample, the lengths show no groups and only blur those of the directions."""
    if len(data.used) > 1 or data.width < _WIDE:
        return False
    X = data.drawn(data.sample(_ROWS)).matrix.astype(np.float64)
    lengths = np.linalg.norm(X, axis=1)
    X, lengths = X[lengths > 0], lengths[lengths > 0]
    if len(X) < 20 or not _UNEVEN * lengths.mean() < lengths.std() < np.inf:
        return False
    logs = np.log(lengths)
    if any(has_structure(logs[:, None], k, 0) for k in (2, 3, 4)):
        return False
    trial, unit = kmeans.having(n_clusters="auto", max_clusters=_MOST_TRIED), directions(X)
    try:
        with events.muted():
            labels = (angular := trial.build().fit(unit)).labels_
            plain = trial.having(n_clusters=angular.n_clusters_).build().fit(X)
        is_better = silhouette(unit, labels) > silhouette(X, plain.labels_)
    except InputError:  # they all point one way
        return False
    within = logs - (np.bincount(labels, logs) / np.bincount(labels).clip(1))[labels]
    return is_better and angular.k_choice_.structured and within.var() > logs.var() / 2
