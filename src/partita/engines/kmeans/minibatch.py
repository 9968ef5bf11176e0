"""Centres for many rows of many columns, in little more than two passes.

Clusters grow in number by splitting. Each centre is a moving average of its rows, over a memory
that lengthens as the fit goes on, and those that help least move to split the clusters that gain
most. Last, rows move among their few nearest centres by Hartigan's rule, with exact sums.

The constants were chosen on token embeddings, sentence embeddings and image patches, with 36 to
3,000 rows a cluster. Halving or doubling any one of them moves the error by under 0.3 %.
"""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from partita import events
from partita.engines.kmeans.coreset import Sample
from partita.kernels import Grid, MiniBatch, Rows, Sums

PASSES = 2
# Rows read for each cluster at most; the noise that they leave in a mean costs 1 / that in error.
VISITS = 2000
SAMPLE_CELLS, SAMPLE_ROWS_PER_CLUSTER = 1 << 28, 256  # bound what Dask hands to the client
BATCH, LEAST_BATCH = 0.5, 64  # as a share of the first memory, and in rows
FULL_BATCH, FEWEST_BATCHES = 2000, 48  # a smaller batch would not keep the threads busy
COOLING = 60  # times the memory lengthens
GROWTH = 0.07  # the share of clusters that split after each batch, until there are k
SETTLING = 3  # batches before a new cluster's statistics count, and between relocations
# A split gains 2 / pi of the scatter along its axis, if the rows are normal. Less is counted on,
# since the clusters that seem to gain most are also those that are most overrated.
SPLIT_GAIN = 0.4
RELOCATING = 0.6  # the share of the fit in which centres relocate
CANDIDATES, SWEEPS, SWEEP_BATCHES = 4, 5, 6
UNDECIDED = 0.25  # the share of the rows, those nearest a border, that later sweeps return to
FAR = 10  # times the mean error: rows past this may deserve a centre of their own
FAR_ROWS = 1024


def training_size(k: int, d: int) -> int:
    return min(VISITS * k, max(SAMPLE_CELLS // d, SAMPLE_ROWS_PER_CLUSTER * k))


class Trained(NamedTuple):
    centers: np.ndarray
    costs: np.ndarray  # the error that removing each centre would add
    error: float


class Training:
    def __init__(self, sample: Sample, k: int, seed: int = 0) -> None:
        self.sample, self.k, source = sample, k, sample.source
        first = sample.rows(slice(512))
        self.state = MiniBatch(first, k, min(CANDIDATES, k), source.spherical, source.pool)
        self.masses, self.squares, _, self.costs, self.scatters, self.partners = (
            self.state.statistics
        )
        self.ages, self.active, self.read = np.zeros(k, int), 2, 0
        self.visits, self.weights = _visits(sample.weights, seed)
        self.positions = sample.positions[self.visits]
        start = first.X[self.visits[:2] % first.n]
        self.place(np.arange(2), 0.1 * start + 0.9 * self.state.origin)

    def fits_frame(self) -> bool:
        """Whether float32 holds every square. Only a wild outlier prevents that."""
        return self.sample.source.extent.largest * self.state.scale < 2.0**30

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
        candidates = np.empty((len(self.sample.weights), min(CANDIDATES, k)), np.int32)
        errors, begun, batches = np.zeros(len(candidates)), self.read, 0
        while (done := (self.read - begun) / total) < 1:
            last = self.sample.complete and self.read - begun + 4 * size > total - n
            longer = memory / (1 - done * done * (3 - 2 * done) * (1 - 1 / COOLING))
            read, nearest, errors[read] = self.learn(
                size, longer, candidates.shape[1] if last else 2
            )
            if last:
                candidates[read] = nearest
            batches += 1
            if batches % SETTLING == 0 and done < RELOCATING:
                self.relocate()
            events.progress("training", self.read - begun, total)
        weights = self.sample.weights
        costs = self.costs * (weights.sum() / self.masses.sum())
        errors /= self.state.scale**2
        trained = Trained(self.centers(), costs / self.state.scale**2, (errors * weights).sum())
        if not self.sample.complete:
            return trained
        far = _highest(errors, FAR_ROWS)
        far = far[errors[far] > FAR * trained.error / weights.sum()]
        if (errors[far] * weights[far]).sum() > trained.costs.min():
            adopted = adopt(trained, self.sample.rows(far), errors[far])
            far, adopted = far[adopted >= 0], adopted[adopted >= 0]
            self.place(adopted, trained.centers[adopted])
            candidates[far, -1], errors[far] = adopted, 0
        return self.exchange(candidates, errors * weights, grid, trained)

    def place(self, labels: np.ndarray, centers: np.ndarray) -> None:
        framed = (centers - self.state.origin) * self.state.scale
        self.state.means[labels, : centers.shape[1]] = framed

    def centers(self) -> np.ndarray:
        origin = self.state.origin
        return self.state.means[:, : len(origin)] / np.float64(self.state.scale) + origin

    def learn(self, size: int, memory: float, m: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Take in the next batch. Returns its rows, their m nearest centres and their errors."""
        n = len(self.weights)
        start = self.read % n
        part = slice(start, start + size if start + size + size // 2 < n else n)
        self.read += part.stop - start
        self.ages += 1
        share = (part.stop - start) / max(memory, 2 * LEAST_BATCH)
        decay = 1 / (1 + share + share * share / 2)  # exp, which rounds differently by platform
        batch = self.sample.source.at(self.positions[part])
        return self.visits[part], *self.state.learn(
            *batch, self.weights[part], self.active, m, decay
        )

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
        settled = (self.ages >= SETTLING).nonzero()[0]
        idle = settled[self.costs[settled].argsort(kind="stable")[: 1 + self.k // 8]]
        # Two centres that share a group are each cheap to lose, but not both.
        ranks = np.full(self.k, self.k)
        ranks[idle] = np.arange(len(idle))
        idle = idle[ranks[self.partners[idle].astype(int)] >= ranks[idle]]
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

    def exchange(
        self, candidates: np.ndarray, errors: np.ndarray, grid: Grid, trained: Trained
    ) -> Trained:
        """Label every row from its candidates, and then sweep them by Hartigan's rule."""
        sample, (n, d) = self.sample, (len(candidates), trained.centers.shape[1])
        sums, labels = Sums(grid, self.k, d), np.full(n, -1, np.int32)
        # A row's pull on its own centre, which the sweeps undo, matters in small clusters.
        sweeps = SWEEPS if n < 500 * self.k else 0
        rows, margins = np.arange(n), np.empty(n)
        self.state.place_all()
        for sweep in range(1 + sweeps):
            before, most = labels.copy(), 1 + (1 << 22) // d + 8 * self.k
            for part in np.array_split(rows, max(SWEEP_BATCHES, len(rows) // most)):
                batch, own = sample.source.at(sample.positions[part]), labels[part]
                margins[part] = self.state.exchange(
                    *batch, sample.weights[part], candidates.take(part, axis=0), own, sums
                )
                labels[part] = own
                if sweeps and (sweep or part[-1] == n - 1):
                    self.state.follow(sums)
            events.progress("exchanging", sweep + 1, 1 + sweeps)
            if len(empty := (sums.masses() <= 0).nonzero()[0]) and sweep < sweeps:
                worst = _highest(errors, len(empty))
                candidates[worst, -1], errors[worst], margins[worst] = empty, 0, 0
                self.place(empty, sample.source.dense(sample.positions[worst]))
                self.state.follow(sums)
                rows = np.union1d(rows, worst) if len(rows) < n else rows
            elif (labels == before).all():
                break
            if sweep == 1:
                rows = (margins <= np.partition(margins, at := int(UNDECIDED * n))[at]).nonzero()[0]
        means, masses = sums.means()
        means[masses <= 0] = trained.centers[masses <= 0]
        return trained._replace(centers=means)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest values, in falling order; the earlier on a tie."""
    found = (values >= np.partition(values, -count)[-count]).nonzero()[0]
    return found[(-values[found]).argsort(kind="stable")[:count]]


def _visits(weights: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The order in which rows are read, and their weights. A heavy row comes in several parts."""
    counts = np.ceil(weights / (2 * weights.mean())).astype(int)
    if counts.max() == 1 and not seed:
        return np.arange(len(weights)), weights / weights.mean()
    visits = np.random.default_rng(seed).permutation(np.arange(len(weights)).repeat(counts))
    return visits, (weights / weights.mean() / counts)[visits]


def adopt(trained: Trained, far: Rows, errors: np.ndarray) -> np.ndarray:
    """Move the centres that help least onto far rows, where that lowers the error.

    A moving average forgets a group of a few rows between two visits. ``far`` is in order of
    falling error. Returns the centre that each row gained, or -1.
    """
    assert far.weights is not None
    adopted, left = np.full(far.n, -1, np.int32), errors * far.weights > 0
    for label in trained.costs.argsort(kind="stable")[: len(trained.costs) - 1]:
        while (errors * far.weights)[left].sum() > trained.costs[label]:
            row = far.X[left.argmax()]
            gains = left * far.weights * np.maximum(errors - far.errors(row[None]), 0)
            left[left.argmax()] = False
            left &= gains == 0
            if gains.sum() > trained.costs[label]:
                trained.centers[label], adopted[gains > 0] = row, label
                trained.costs[label] = gains.sum()
                break
        else:
            break
    return adopted
