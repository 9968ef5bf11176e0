"""The estimator of the ``cluster2`` algorithm."""

from typing import Any, Self

import numpy as np

from partita import events
from partita.algorithms.base.rules import RuleEstimator
from partita.algorithms.cluster2.covers import Cover, best_cover, best_of
from partita.algorithms.cluster2.notation import brackets
from partita.algorithms.cluster2.seeds import Distances
from partita.algorithms.cluster2.stars import reduced_star, star
from partita.checks import seed_of, whole
from partita.concepts import LEF
from partita.concepts.candidates import Covers
from partita.concepts.evidence import Evidence
from partita.engines.mixture import Groups, Sample
from partita.errors import InputError
from partita.kernels import BlockPool, bitsets
from partita.table import Dataset, Table

MAX_CLUSTERS = 50
MAX_LEVELS = 2_000
MAX_STAR = 100
MAX_ITERATIONS = 100
_ROWS, _QUICK_ROWS = 10_000, 1000
_BLOCK = 1 << 14


class Cluster2(RuleEstimator):
    """CLUSTER/2: each cluster is one conjunction, and no two overlap.

    Michalski and Stepp's method (1983), for small tables of clean categories. It grows a star
    of descriptions around each of k seed rows, picks one from each, makes them disjoint, and
    starts again from new seeds. A row that fits no cluster is an exception, labelled -1.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters, at most 50.
    lef : str or list
        The criteria that rank clusterings, in order, each as name or name:tolerance.
    base : int
        The iterations that always run.
    probe : int
        After those, stop when this many in a row bring no improvement.
    max_star : int
        The most complexes that a star keeps.
    seeds : list of int or None
        The rows of the first seeds, from 0. None takes the central rows of a quick clustering.
    schema : dict, path or None
        The kind, order or tree of any column.
    {shared}

    Attributes
    ----------
    rules_ : RuleSet
        One rule for each cluster.
    labels_ : ndarray
        The cluster of each row, numbered by falling size.
    scores_ : dict
        The value of each criterion of the LEF.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        lef: Any = "sparseness,complexity",
        base: int = 2,
        probe: int = 2,
        max_star: int = 5,
        seeds: Any = None,
        schema: Any = None,
        *,
        max_clusters: int = 10,
        k_criterion: Any = "distinctness",
        random_state: int | None = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.lef = lef
        self.base = base
        self.probe = probe
        self.max_star = max_star
        self.seeds = seeds
        self.schema = schema
        self.max_clusters = max_clusters
        self.k_criterion = k_criterion
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the rules of a Table, file, data frame or array."""
        lef, table = LEF(self.lef), self._read(X)
        whole("base", self.base, 1, MAX_ITERATIONS)
        whole("probe", self.probe, 0, MAX_ITERATIONS)
        whole("max_star", self.max_star, 1, MAX_STAR)
        given = self._given_seeds(table)
        rows = table.sample(_ROWS, distinct=MAX_CLUSTERS)
        if given:  # ties then go to the earlier row, as in the paper
            rows = np.union1d(rows, given)
        evidence = Evidence(table.take(rows), table)
        if (n_levels := evidence.space.starts[-1]) > MAX_LEVELS:
            raise InputError(
                f"cluster2 takes at most {MAX_LEVELS:,} values over all columns and this table has "
                f"{n_levels:,}; ignore some columns, or use the algorithm 'rules'"
            )
        distances = Distances(evidence)
        if given:
            seeds, self.k_choice_ = rows.searchsorted(given).tolist(), None
            if len(np.unique(evidence.events[seeds], axis=0)) < len(seeds):
                raise InputError("seeds must be rows that differ from each other")
        else:
            seeds = distances.seeds(self._quick_labels(evidence, self._resolve_k(table)), True)
        complexes = self._iterate(evidence, distances, lef, seeds, rows).complexes
        labels = _take_in(evidence, complexes, table)
        result = Covers(evidence, complexes[None])
        self.scores_ = lef.scores(result)
        return self._finish(table, result[0], labels)

    def _given_seeds(self, table: Table) -> list[int]:
        if self.seeds is None:
            return []
        seeds = self.seeds.tolist() if isinstance(self.seeds, np.ndarray) else self.seeds
        if not isinstance(seeds, list | tuple):
            raise InputError("seeds must be a list of row numbers, such as [0, 1]")
        whole("the number of seeds", len(seeds), 1, MAX_CLUSTERS)
        if self.n_clusters not in ("auto", len(seeds)):
            raise InputError(f"there are {len(seeds)} seeds for {self.n_clusters} clusters")
        return [whole("a seed", seed, 0, len(table) - 1) for seed in seeds]

    def _quick_labels(self, evidence: Evidence, k: int) -> np.ndarray:
        """A label for each distinct event."""
        n_events = len(evidence.distinct_rows)
        if whole("n_clusters of cluster2", k, 1, MAX_CLUSTERS) > n_events:
            raise InputError(f"cannot make {k} clusters of {n_events} distinct events")
        distinct = Dataset.of(evidence.table.take(evidence.distinct_rows), "robust")
        with BlockPool(self.n_threads) as pool, events.muted():
            sample = Sample(distinct, k, rows=_QUICK_ROWS)
            return Groups.of(sample, k, seed_of(self.random_state), pool).labels_of(distinct, k)

    def _iterate(
        self, evidence: Evidence, distances: Distances, lef: LEF, seeds: list[int], rows: np.ndarray
    ) -> Cover:
        best: Cover | None = None
        idle = 0
        for iteration in range(1, 2 * MAX_ITERATIONS + 1):
            stars: list[Covers] = []
            for seed in seeds:
                events.progress(f"iteration {iteration}: stars", len(stars), len(seeds))
                others = [other for other in seeds if other != seed]
                stars.append(
                    reduced_star(evidence, star(evidence, seed, others, lef, self.max_star))
                )
            cover = best_cover(evidence, stars, seeds, lef)
            improved = best is None or best_of([best, cover], evidence, lef) == 1
            if best is None or improved:
                best = cover
            if events.tracing():
                _trace(
                    iteration, [f"e{rows[seed] + 1}" for seed in seeds], stars, cover, lef, improved
                )
            idle = 0 if improved or iteration <= self.base else idle + 1
            if iteration >= self.base and idle >= self.probe:
                break
            seeds = distances.seeds(
                bitsets.first_covers(cover.complexes, evidence.distinct_events), improved
            )
        assert best is not None
        return best


def _take_in(evidence: Evidence, complexes: np.ndarray, table: Table) -> np.ndarray:
    """Label every row, growing the complexes to cover those outside the sample where they can."""
    labels, space = np.empty(len(table), np.int32), evidence.space
    for start in range(0, len(table), _BLOCK):
        events.progress("labelling rows", start, len(table))
        block = table.take(np.arange(start, min(start + _BLOCK, len(table))))
        words = space.events(space.levels(block.used, len(block)))
        labels[start : start + _BLOCK] = evidence.geometry.absorb(complexes, words)
    return labels


def _trace(
    iteration: int, seeds: list[str], stars: list[Covers], cover: Cover, lef: LEF, improved: bool
) -> None:
    evidence = stars[0].evidence
    events.trace(f"iteration {iteration}: seeds {', '.join(seeds)}")
    for seed, batch in zip(seeds, stars, strict=True):
        events.trace(f"  star of {seed}: {{{', '.join(brackets(rules[0]) for rules in batch)}}}")
    parts = Covers(evidence, cover.complexes[:, None])
    events.trace(f"  best cover: {'; '.join(brackets(rules[0]) for rules in parts)}")
    for index, rules in enumerate(parts):
        events.trace(f"    {brackets(rules[0])}: {lef.summary(parts, index)}")
    exceptions = f", exceptions {cover.exceptions}" if cover.exceptions else ""
    verdict = "the best so far" if improved else "no improvement"
    events.trace(f"  {lef.summary(Covers(evidence, cover.complexes[None]))}{exceptions}: {verdict}")
