"""Centres for many rows of many columns, in little more than two passes.

Clusters grow in number by splitting. Each centre is a moving average of its rows, over a memory
that lengthens as the fit goes on, and those that help least move to split the clusters that gain
most. `exchange` finishes with exact sums.

The constants were chosen on token embeddings, sentence embeddings and image patches, with 36 to
3,000 rows a cluster.
"""

from math import ceil, sqrt

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import Blocks
from partita.engines.kmeans.coreset import Sample
from partita.engines.kmeans.exchange import Exchange, has_small_clusters, place
from partita.engines.kmeans.far import Trained, idlest
from partita.kernels import Grid, MiniBatch

PASSES = 2
# Rows read for each cluster, if two passes hold as many;
# the noise that they leave in a mean adds about 1 / that to the error.
VISITS = 2000
SAMPLE_CELLS, SAMPLE_ROWS_PER_CLUSTER = 1 << 28, 256  # bound what Dask hands to the client
BATCH, LEAST_BATCH = 0.5, 64  # as a share of the first memory, and in rows
FULL_BATCH, FEWEST_BATCHES = 1200, 48  # a smaller batch would not keep the threads busy
COOLING = 60  # times the memory lengthens
GROWTH = 0.07  # the share of clusters that split after each batch, until there are k
SETTLING = 3  # batches before a new cluster's statistics count, and between relocations
# A split gains 2 / pi of the scatter along its axis, if the rows are normal. Less is counted on,
# since the clusters that seem to gain most are also those that are most overrated.
SPLIT_GAIN = 0.35
RELOCATING = 0.6  # the share of the fit in which centres relocate
FLAT = 0.45  # of the error along the clusters' first axes; real vectors have under 0.25
CANDIDATES = 4  # centres that a row keeps for the last passes, where clusters are small


def training_size(k: int, blocks: Blocks) -> int:
    """More than VISITS for each cluster if that costs little beside the passes over all rows."""
    wanted = min(max(VISITS * k, blocks.extent.n // 3), 4 * VISITS * k)
    return min(wanted, max(SAMPLE_CELLS // blocks.d, SAMPLE_ROWS_PER_CLUSTER * k))


class Training:
    def __init__(self, sample: Sample, k: int, seed: int = 0) -> None:
        self.sample, self.k, source = sample, k, sample.source
        first = sample.rows(slice(512))
        columns = np.sort(first.X[:, :: 1 + first.d // 64], axis=0)
        self.discrete = np.median(np.count_nonzero(np.diff(columns, axis=0), axis=0)) < 8
        self.state = MiniBatch(first, k, min(CANDIDATES, k), source.spherical, source.pool)
        self.masses, self.squares, self.errors, self.costs, self.scatters, self.partners = (
            self.state.statistics
        )
        self.ages, self.active, self.read = np.zeros(k, int), 2, 0
        self.visits, self.weights = _visits(sample.weights, seed)
        start = first.X[np.arange(2 * seed, 2 * seed + 2) % first.n]
        place(self.state, slice(2), 0.1 * start + 0.9 * self.state.origin)

    def can_start(self) -> bool:
        """Whether float32 holds every square, and the weight is spread over enough rows.

        Columns of flags and categories have deep local optima, which cost mini-batches up to 6 %
        where clusters are few.
        """
        if self.discrete and self.k <= 256:
            return False
        weights = self.sample.weights
        if self.visits is not None:  # a few heavy rows do no harm: they become centres
            weights = np.sort(weights)[: -1 - self.k // 4]
            if weights.sum() ** 2 < len(weights) / 8 * (weights * weights).sum():
                return False
        return self.sample.source.extent.largest * self.state.scale < 2.0**30

    def suited(self, trained: Trained) -> bool:
        """Not if the clusters are too tight for float32, or span only two or three directions."""
        spread = np.median(((trained.centers - self.state.origin) ** 2).sum(axis=1))
        flat = self.k > 4 and self.scatters.sum() > FLAT * self.errors.sum()
        return trained.error > 1e-9 * self.sample.weights.sum() * spread and not flat

    def run(self, grid: Grid) -> Trained:
        n, k = len(self.weights), self.k
        total = min(PASSES * n, max(n, VISITS * k))
        memory = sqrt(k * total / 2) + 3 * k
        size = int(max(BATCH * memory, min(FULL_BATCH, total / FEWEST_BATCHES), LEAST_BATCH))
        while self.active < k:
            share = self.active / k
            self.learn(max(int(BATCH * memory * share), LEAST_BATCH), memory * share, 2)
            self.grow()
            events.progress("splitting", self.active, k)
        m = min(CANDIDATES if has_small_clusters(n, k) else 2, k)
        candidates, begun, batches = np.empty((len(self.sample.weights), m), np.int32), self.read, 0
        while (done := (self.read - begun) / total) < 1:
            last = self.read - begun + 4 * size > total - n
            longer = memory / (1 - done * done * (3 - 2 * done) * (1 - 1 / COOLING))
            read, nearest = self.learn(size, longer, m if last else 2)
            if last:
                candidates[read] = nearest
            batches += 1
            if batches % SETTLING == 0 and done < RELOCATING:
                self.relocate()
            events.progress("training", self.read - begun, total)
        return Exchange(self.state, self.sample, candidates, grid).run()

    def learn(self, size: int, memory: float, m: int) -> tuple[np.ndarray | slice, np.ndarray]:
        """Take in the next batch. Returns its rows, and their m nearest centres."""
        n = len(self.weights)
        start = self.read % n
        part = slice(start, start + size if start + size + size // 2 < n else n)
        self.read += part.stop - start
        self.ages += 1
        share = (part.stop - start) / max(memory, 2 * LEAST_BATCH)
        decay = 1 / (1 + share + share * share / 2)  # exp, which rounds differently by platform
        read = part if self.visits is None else self.visits[part]
        batch = self.sample.source.at(self.sample.positions[read])
        return read, self.state.learn(*batch, self.weights[part], self.active, m, decay)

    def neediest(self, count: int, spared: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The clusters that would gain most from a split, and those gains."""
        settled = (self.ages >= SETTLING) & (self.masses**2 > 2 * self.squares)
        gains = SPLIT_GAIN * self.scatters * settled
        gains[spared] = -1
        order = (-gains).argsort(kind="stable")[:count]
        return order, gains[order]

    def grow(self) -> None:
        count = min(self.k - self.active, ceil(self.active * GROWTH))
        sources = self.neediest(count, slice(self.active, None))[0]
        sources = sources[self.ages[sources] >= SETTLING]
        self.split(sources, self.active + np.arange(len(sources)))
        self.active += len(sources)

    def relocate(self) -> None:
        costs = np.where(self.ages >= SETTLING, self.costs, np.inf)
        idle = idlest(costs, self.partners.astype(int), 1 + self.k // 8)
        sources, gains = self.neediest(len(idle), idle)
        pays = gains > self.costs[idle]
        self.split(sources[pays], idle[pays])

    def split(self, sources: np.ndarray, targets: np.ndarray) -> None:
        """Put two centres a standard deviation to either side of each source, along its axis."""
        state, both = self.state, np.append(sources, targets)
        deviations = np.sqrt(self.scatters[sources] / np.maximum(self.masses[sources], 1e-300))
        offsets = state.axes[sources] * deviations[:, None].astype(np.float32)
        state.means[targets] = state.means[sources] + offsets
        state.means[sources] -= offsets
        state.statistics[:, both] = np.tile(state.statistics[:, sources] / 2, 2)
        state.axes[both] = self.ages[both] = self.scatters[both] = 0
        self.partners[both] = np.append(targets, sources)


def _visits(weights: np.ndarray, seed: int) -> tuple[np.ndarray | None, np.ndarray]:
    """The order in which rows are read, unless it is theirs, and their weights, around 1.

    A heavy row comes in several parts, so that the moving averages do not forget it.
    """
    counts = np.ceil(weights / (2 * weights.mean())).astype(int)
    if counts.max() == 1 and not seed:
        return None, weights if weights.mean() == 1 else weights / weights.mean()
    visits = np.random.default_rng(seed).permutation(np.arange(len(weights)).repeat(counts))
    return visits, (weights / weights.mean() / counts)[visits]
