"""The estimator: PAM on samples of the table, and the medoids as its whole state."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

import partita
from partita import InputError, Table
from partita_kmedoids.gower import Feature, cells, distances
from partita_kmedoids.pam import pam

_MOST_SAMPLED = 5_000
_JUDGING_ROWS = 20_000
_BLOCK_CELLS = 1 << 17


class KMedoids(partita.Estimator):
    """k-medoids with Gower distance: each cluster is gathered around one real row.

    A large table is fitted as in CLARA, by PAM on a few samples, so memory is linear in the rows.

    Parameters
    ----------
    n_clusters : int
        The number of medoids.
    sample_size : int
        The rows in each sample, at most 5,000. Time and memory grow with its square.
    n_samples : int
        How many samples to try, where the table has more rows than one holds.
    random_state : int
        The seed of the samples.
    """

    takes = "table"

    def __init__(
        self,
        n_clusters: int = 3,
        sample_size: int = 600,
        n_samples: int = 3,
        random_state: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.sample_size = sample_size
        self.n_samples = n_samples
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "KMedoids":
        table = self._start(X)
        rng = np.random.default_rng(self.random_state)
        judges = self._sample(table, _JUDGING_ROWS, rng)
        found = []
        for _ in range(self.n_samples if len(table) > self.sample_size else 1):
            rows, apart = self._candidates(table, self.n_clusters, rng)
            medoids = rows[pam(apart, self.n_clusters)]
            labels, gaps = self._nearest(judges, medoids)
            sizes = np.bincount(labels, minlength=len(medoids))
            found.append((gaps.sum(), medoids[np.argsort(-sizes, kind="stable")]))
        self.medoids_ = min(found, key=lambda each: each[0])[1]
        self.labels_, gaps = self._nearest(cells(self.features_, table), self.medoids_)
        self.scores_ = {"mean_gower": float(gaps.mean())}
        return self

    def predict(self, X: Any) -> np.ndarray:
        if not isinstance(X, Table):
            X = partita.as_table(X, {each.name: {"kind": each.kind} for each in self.features_})
        return self._nearest(cells(self.features_, X), self.medoids_)[0]

    def sweep(self, X: Any, ks: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Labels for each k, to choose k by: one sample and its distances serve them all."""
        table = self._start(X)
        rows, apart = self._candidates(table, max(ks), np.random.default_rng(self.random_state))
        everything = cells(self.features_, table)
        for k in ks:
            yield k, self._nearest(everything, rows[pam(apart, k)])[0]

    def _start(self, X: Any) -> Table:
        """Check the parameters and the table, and learn how each column counts."""
        for name in ("n_clusters", "sample_size", "n_samples"):
            if not isinstance(value := getattr(self, name), int | np.integer) or value < 1:
                raise InputError(f"{name} must be a whole number from 1, not {value!r}")
        if not self.n_clusters <= self.sample_size <= _MOST_SAMPLED:
            raise InputError(f"sample_size must lie between n_clusters and {_MOST_SAMPLED:,}")
        table = partita.as_table(X)
        if not table.used:
            raise InputError("the table has no column to cluster on")
        self.features_ = [Feature.of(column) for column in table.used]
        return table

    def _sample(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.sort(rng.choice(len(table), min(size, len(table)), replace=False))
        return cells(self.features_, table.take(rows))

    def _candidates(
        self, table: Table, k: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A sample's rows that may become medoids, and the distances between them."""
        rows = self._sample(table, self.sample_size, rng)
        # A row with few cells seems near to everything, so only the more complete half stands.
        gaps = np.isnan(rows).sum(axis=1)
        rows = rows[gaps <= np.sort(gaps)[min(max(len(rows) // 2, k), len(rows) - 1)]]
        return rows, distances(self.features_, rows, rows)

    def _nearest(self, rows: np.ndarray, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, gaps = np.empty(len(rows), np.int32), np.empty(len(rows))
        step = max(_BLOCK_CELLS // len(medoids), 1)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            apart = distances(self.features_, medoids, np.asfortranarray(rows[block]))
            labels[block], gaps[block] = apart.argmin(axis=0), apart.min(axis=0)
        return labels, gaps

    def get_state(self) -> dict[str, Any]:
        medoids = [[None if math.isnan(x) else x for x in row] for row in self.medoids_.tolist()]
        return {"features": [asdict(each) for each in self.features_], "medoids": medoids}

    def set_state(self, state: dict[str, Any]) -> None:
        try:
            features = [Feature(**each) for each in state["features"]]
            medoids = np.array(state["medoids"], float)
            sound = all(map(_is_sound, features)) and medoids.shape[1:] == (len(features),)
        except (KeyError, TypeError, ValueError, OverflowError):
            sound = False
        if not sound or not medoids.size or np.isinf(medoids).any():
            raise InputError("the state of kmedoids is damaged")
        self.features_, self.medoids_ = features, medoids


def _is_sound(feature: Feature) -> bool:
    texts = [feature.name, feature.kind, *feature.categories]
    amounts = [feature.weight, 1 if feature.span is None else feature.span]
    return all(isinstance(text, str) for text in texts) and all(
        0 < x <= sys.float_info.max for x in amounts
    )
