"""The end of a mini-batch fit: passes in which each row weighs only its few nearest centres.

Unlike the moving averages, these keep exact sums of all the rows. So centres become true means,
rows move by Hartigan's rule, and a centre relocates only where the error is sure to fall.
"""

from math import ceil

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import BLOCK_CELLS
from partita.engines.kmeans.coreset import Sample
from partita.engines.kmeans.far import FAR, NOTABLE, Trained, adopt, far_count
from partita.kernels import Grid, MiniBatch, Rows, Sums

BATCHES = 6  # of a sweep; the centres follow after each
SWEEPS, UNDECIDED = 4, 0.25  # further sweeps, of the share of the rows that is nearest a border
RELOCATIONS = 6  # rounds at most
SPLIT_GAIN = 0.3  # of the scatter along a cluster's axis: half of what normal rows would give


def has_small_clusters(n: int, k: int) -> bool:
    """Whether a row's pull on its own centre, which Hartigan's rule undoes, matters."""
    return n < 500 * k


class Exchange:
    def __init__(
        self, state: MiniBatch, sample: Sample, candidates: np.ndarray, grid: Grid
    ) -> None:
        self.state, self.sample, self.candidates = state, sample, candidates
        self.n, self.k, self.d = len(candidates), len(state.means), sample.source.d
        self.sums, self.labels = Sums(grid, self.k, self.d), np.full(self.n, -1, np.int32)
        # For each row, its cost where it is, what its next choice would add, and that choice.
        self.errors, self.margins = np.zeros((2, self.n))
        self.seconds = np.zeros(self.n, np.int32)
        errors, scatters = state.statistics[[2, 4]]
        self.along = np.minimum(scatters / np.maximum(errors, 1e-300), 1)  # the axis' share

    def run(self) -> Trained:
        small = has_small_clusters(self.n, self.k)
        self.state.place_all()
        self.sweep(following=False)
        self.state.follow(self.sums)
        if small:
            self.sweep()
        for _ in range(RELOCATIONS):
            before, means = (found := self.judged()).error, self.state.means.copy()
            if not self.relocate(found):
                break
            moved = (self.state.means - means).any(axis=1)
            near = moved[self.candidates].any(axis=1) | moved[self.labels]
            self.sweep(rows := near.nonzero()[0], following=False)
            self.state.follow(self.sums)
            self.sweep(rows)
            if before - (self.errors * self.sample.weights).sum() < 2 * NOTABLE * before:
                break
        if small:
            shares = self.margins / (self.errors + self.margins + 1e-300)
            undecided = (
                shares <= np.partition(shares, at := int(UNDECIDED * self.n))[at]
            ).nonzero()[0]
            for done in range(SWEEPS):
                events.progress("exchanging", done, SWEEPS)
                if not self.sweep(undecided):
                    break
        return self.judged()

    def sweep(self, rows: np.ndarray | None = None, following: bool = True) -> bool:
        """Offer these rows, or all, their candidates. Returns whether any moved."""
        count, moved, sample = self.n if rows is None else len(rows), False, self.sample
        step = min(
            ceil(count / BATCHES) if following else count, BLOCK_CELLS // self.d + 8 * self.k
        )
        for start in range(0, count, step):
            part = slice(start, start + step) if rows is None else rows[start : start + step]
            labels, batch = self.labels[part].copy(), sample.source.at(sample.positions[part])
            self.errors[part], self.margins[part], self.seconds[part] = self.state.exchange(
                *batch, sample.weights[part], self.candidates[part], labels, self.sums, following
            )
            moved |= bool((labels != self.labels[part]).any())
            self.labels[part] = labels
            if following:
                self.state.follow(self.sums)
        return moved

    def judged(self) -> Trained:
        """A centre saves what its rows would add elsewhere, or what a merger would, if less."""
        weights, (means, masses) = self.sample.weights, self.sums.means()
        means[masses <= 0] = centers_of(self.state)[masses <= 0]
        partners = np.arange(self.k)
        partners[self.labels] = np.where(masses[self.seconds] > 0, self.seconds, self.labels)
        apart = Rows(means).errors(means, partners.astype(np.int32))
        merging = apart * masses * masses[partners] / np.maximum(masses + masses[partners], 1e-300)
        merging[partners == np.arange(self.k)] = np.inf
        margins = np.where(masses[self.seconds] > 0, self.margins, np.inf)  # an empty one will go
        costs = np.minimum(np.bincount(self.labels, weights * margins, self.k), merging)
        return Trained(means, costs, partners, float((self.errors * weights).sum()))

    def relocate(self, found: Trained) -> bool:
        """Move idle centres to far rows, or else to split clusters. Returns whether any moved."""
        sample, errors, means = self.sample, self.errors, found.centers.copy()
        far = _highest(errors, min(far_count(self.k, self.d), self.n))
        far = far[errors[far] > FAR * np.median(errors[:: 1 + self.n // 4096])]
        adopted = np.empty(0, np.int32)
        if len(far):
            adopted = adopt(found, sample.rows(far), errors[far], sample.source.pool)
        totals = np.bincount(self.labels, errors * sample.weights, self.k)
        idle = found.idlest(1 + self.k // 8)
        gains = SPLIT_GAIN * self.along * totals * (found.costs < np.inf)
        gains[idle] = gains[found.partners[idle]] = 0
        sources = (-gains).argsort(kind="stable")[: len(idle)]
        pays = gains[sources] > found.costs[idle]
        sources, idle = sources[pays], idle[pays]
        deviations = np.sqrt(self.along[sources] * totals[sources] / self.sums.masses()[sources])
        offsets = self.state.axes[sources, : self.d] * deviations[:, None]
        found.take(idle, means[sources] + offsets)
        found.centers[sources] -= offsets
        self.along[sources] = self.along[idle] = self.along[adopted[adopted >= 0]] = 0
        if not len(moved := np.union1d(idle, adopted[adopted >= 0])):
            return False
        # A partner is where the merged cluster will be, and its rows' place is open to them.
        masses, partners = self.sums.masses(), found.partners[moved]
        shares = masses[moved] / np.maximum(masses[moved] + masses[partners], 1e-300)
        found.centers[partners] += (means[moved] - means[partners]) * shares[:, None]
        targets = np.full(self.k, -1)
        targets[moved], targets[sources] = partners, idle
        rows = (targets[self.labels] >= 0).nonzero()[0]
        self.offer(rows, targets[self.labels[rows]])
        self.offer(far[adopted >= 0], adopted[adopted >= 0])
        changed = np.unique(np.concatenate([moved, partners, sources]))
        place(self.state, changed, found.centers[changed])
        self.state.place_all()
        return True

    def offer(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Make each centre a candidate of its row, in place of the last."""
        new = (self.candidates[rows] != labels[:, None]).all(axis=1)
        self.candidates[rows[new], -1] = labels[new]


def centers_of(state: MiniBatch) -> np.ndarray:
    return state.means[:, : len(state.origin)] / np.float64(state.scale) + state.origin


def place(state: MiniBatch, labels: np.ndarray | slice, centers: np.ndarray) -> None:
    state.means[labels, : centers.shape[1]] = (centers - state.origin) * state.scale


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the highest values, in falling order; the earlier on a tie."""
    found = (values >= np.partition(values, -count)[-count]).nonzero()[0]
    return found[(-values[found]).argsort(kind="stable")[:count]]
