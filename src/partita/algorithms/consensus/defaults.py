"""The ensemble that a consensus uses when it is given no members: many quick k-means fits.

Members with a few clusters find round groups. Members with many small clusters can follow any
shape, but on data without gaps their consensus is poor, so they serve only where they find gaps.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from partita import events
from partita.engines.kmeans.search import CenterSearch
from partita.engines.voting.cuts import Cuts, member_rows
from partita.engines.voting.overlap import Overlap
from partita.kernels import nearest, sample_rows
from partita.metrics import adjusted_rand

MEMBERS, LLOYD_STEPS = 20, 25
# Seeding takes most of the time once members have many clusters. The start of a k-means++ seeding
# is one itself, so they then share a few.
MANY, SEEDINGS = 500, 5
COARSE = 1.0, 2.5  # a member's clusters, for each cluster of the consensus
FINE, ROWS_PER_FINE_CLUSTER, MOST_SHAPES = (16, 40), 6, 25
# Groups are parted by gaps if none loses over this share of its links, if one cut more would
# sever several times as many, and if none is a few stray rows (a share of the mean size).
MOST_SEVERED, GAP, SMALLEST_SHAPE = 0.02, 4.0, 0.1


def default_members(X: np.ndarray, k: int, search: CenterSearch) -> list[np.ndarray]:
    """The centres of each member, for a consensus of k clusters."""
    sample = X[sample_rows(X, member_rows(k), search.seed, search.pool)]
    coarse = coarse_members(sample, k, k, search)
    # Copies of one row would make a small cluster of their own, with a gap all around it.
    sample = search.distinct(sample).X
    most = min(FINE[1] * k, len(sample) // ROWS_PER_FINE_CLUSTER)
    if not 1 < k <= MOST_SHAPES or most < 4 * k:
        return coarse
    counts = np.linspace(most * FINE[0] / FINE[1], most, MEMBERS)
    fine = _fits(sample, counts, replace(search, greedy=False), "looking for gaps")
    with events.muted():
        shapes = _parted_by_gaps(partitions_of(sample, fine, search), k, search)
        if shapes is None:
            return coarse
        partitions = partitions_of(sample, coarse, search)
        rounds = (
            Cuts(partitions, k, search.seed, search.pool).overlap(k).vote(partitions, search.pool)
        )
    return coarse if adjusted_rand(shapes, rounds) == 1 else fine


def coarse_members(X: np.ndarray, least: int, most: int, search: CenterSearch) -> list[np.ndarray]:
    """Members that suit a consensus of ``least`` to ``most`` clusters."""
    counts = np.geomspace(least * COARSE[0], most * COARSE[1], MEMBERS)
    return _fits(X, counts, search, "fitting members")


def partitions_of(X: np.ndarray, members: Iterable[np.ndarray], search: CenterSearch) -> np.ndarray:
    return np.stack([nearest(X, centers, search.pool) for centers in members])


def _fits(X: np.ndarray, counts: np.ndarray, search: CenterSearch, stage: str) -> list[np.ndarray]:
    summary = search.distinct(X)
    seeds = np.random.default_rng(search.seed).integers(2**63, size=len(counts))
    sizes = [min(round(count), summary.n) for count in counts.tolist()]
    step = SEEDINGS if search.greedy and sizes[0] >= MANY else len(sizes)
    fits: dict[int, np.ndarray] = {}
    for first in range(step):
        sharing = range(first, len(sizes), step)
        start = search.seeds(summary, sizes[sharing[-1]], int(seeds[first]))
        for at in sharing:
            events.progress(stage, len(fits), len(sizes))
            fits[at] = search.converged(summary, start[: sizes[at]], LLOYD_STEPS)[0]
    return [fits[at] for at in range(len(sizes))]


def _parted_by_gaps(partitions: np.ndarray, k: int, search: CenterSearch) -> np.ndarray | None:
    """The labels of k groups with gaps between them and none within, if there are such."""
    cuts = Cuts(partitions, k + 1, search.seed, search.pool)
    overlap, finer = cuts.overlap(k), cuts.overlap(k + 1)
    if finer.k <= k or _severed(overlap) >= min(MOST_SEVERED, _severed(finer) / GAP):
        return None
    labels = overlap.vote(partitions, search.pool)
    smallest = np.bincount(labels, minlength=k).min()
    return labels if smallest >= SMALLEST_SHAPE * len(labels) / k else None


def _severed(overlap: Overlap) -> float:
    """The largest share of its links that any cluster loses."""
    return float(1 - overlap.association().min())
