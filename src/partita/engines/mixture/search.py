"""The most likely mixture for each k.

Going up, k starts from the best fit for k - 1 with a component split, and from k-means.
Going down, it starts from the best for k + 1 with two merged or one dropped.
Random restarts then challenge every k, and each gain spreads to its neighbours the same way.
"""

from functools import cached_property, partial

import numpy as np

from partita import events
from partita.engines.codebook import fills
from partita.engines.kmeans.search import CenterSearch
from partita.engines.mixture.model import Components
from partita.engines.mixture.points import Points, bimodal, means_of
from partita.kernels import EM, BlockPool, Rows, TrainingRows, bisect, nearest, product

_MOVES = 3  # splits that are tried in each view; one fewer merges and drops
# Fewer ranking steps, one finalist or no restarts each cost 0.01 of adjusted Rand on real tables.
_RANKING_STEPS, _FINALISTS, STEPS, _LLOYD_STEPS = 4, 2, 40, 20
_GAP_GAIN = 0.04  # in nats a row, for a cut along one column to be tried; a flat one gains 0
_PAST_PEAK = 2  # the search goes this far beyond the best BIC; a third level found nothing better
# Of BIC's penalty, which only bounds k from above. The whole of it costs 0.02 on real tables.
_PENALTY = 0.7


class Fit:
    def __init__(self, em: EM, rows: TrainingRows) -> None:
        self.em, self.rows, self.k = em, rows, em.k
        self.bic = em.likelihood - _PENALTY * em.n_parameters / 2 * np.log(rows.n)
        self.was_split = self.was_merged = False

    @classmethod
    def of_labels(cls, rows: TrainingRows, labels: np.ndarray) -> "Fit":
        """The components that describe these labels, in every column and without moving them."""
        return cls(EM(rows, labels.astype(np.int32), int(labels.max()) + 1, False).run(1), rows)

    @property
    def components(self) -> Components:
        return Components(*self.em.parameters)

    @cached_property
    def costs(self) -> np.ndarray:
        return self.em.costs_of(self.rows)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.costs.argmin(axis=1).astype(np.int32)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.k)

    def without_smaller(self, share: float) -> "Fit":
        """With the rows of each component below this share given to the others."""
        if (kept := self.sizes >= share * self.rows.n).all():
            return self
        return Fit.of_labels(self.rows, self.costs[:, kept].argmin(axis=1))

    @property
    def icl(self) -> float:
        """BIC of the labels, which also charges for the rows that are in doubt."""
        excess = self.costs - self.costs.min(axis=1, keepdims=True)
        return self.bic - float(np.log(np.exp(-excess).sum(axis=1)).sum())


class MixtureSearch:
    """``best`` has a fit for each k, unless every start left a component with too few rows."""

    def __init__(self, rows: TrainingRows, points: Points, seed: int, pool: BlockPool) -> None:
        self.rows, self.points, self.seed, self.pool = rows, points, seed, pool
        self.best = {1: Fit.of_labels(rows, np.zeros(rows.n, np.int32))}

    def run(self, least: int, most: int, first: int = 2) -> None:
        """Try at least ``least`` components, and up to ``most`` while BIC improves.

        Fits of fewer than ``first`` are only steps on the way, and are not challenged.
        """
        X, grown = self.points.scores, np.zeros(self.rows.n, np.int32)
        for top in range(2, most + 1):
            events.progress("finding groups", top - 1)
            grown = _grown(X, grown, top)
            self._attempt(top, [grown, *self._splits(top - 1)])
            if top >= max(peak_of(self.best) + _PAST_PEAK, least):
                break
        top = min(max(peak_of(self.best) + 1, least), most)
        self._spread(first, top)
        events.progress("challenging the groups", 0)
        sample = CenterSearch(self.pool, self.seed).distinct(X)
        with events.muted():
            restarts = self.pool.map(partial(self._restart, sample), range(first, top + 1))
        for k, fit in enumerate(restarts, first):
            self._offer(k, fit)
        self._spread(first, top)

    def _spread(self, first: int, top: int) -> None:
        for _ in range(2):
            for k in range(top, first - 1, -1):
                self._attempt(k, self._merges(k + 1))
            for k in range(first, top + 1):
                self._attempt(k, self._splits(k - 1))

    def _restart(self, sample: Rows, k: int) -> Fit | None:
        search = CenterSearch(BlockPool(1), self.seed)
        centers = search.converged(sample, search.best(sample, k), _LLOYD_STEPS)[0]
        labels = nearest(self.points.scores, centers, 1)
        return self._finished(self._begun(k, labels)) if fills(labels, k) else None

    def _attempt(self, k: int, starts: list[np.ndarray]) -> None:
        """A few steps rank the starts, and the best are finished."""
        unique = {start.tobytes(): start for start in starts if fills(start, k)}
        fits = self.pool.map(partial(self._begun, k), list(unique.values()))
        fits.sort(key=lambda fit: -fit.bic)
        for fit in self.pool.map(self._finished, fits[:_FINALISTS]):
            self._offer(k, fit)

    def _begun(self, k: int, labels: np.ndarray) -> Fit:
        return Fit(EM(self.rows, labels.astype(np.int32), k).run(_RANKING_STEPS), self.rows)

    def _finished(self, fit: Fit) -> Fit | None:
        """None if a component has so few rows that it may be a lone wild cell."""
        fit = Fit(fit.em.run(STEPS), self.rows)
        return fit if fit.sizes.min() >= (3 if self.rows.n >= 10 * fit.k else 1) else None

    def _offer(self, k: int, fit: Fit | None) -> None:
        if fit and (k not in self.best or fit.bic > self.best[k].bic + 0.5):
            self.best[k] = fit

    def _splits(self, k: int) -> list[np.ndarray]:
        """Cuts along the rows' own axes, and along those that the fit leaves unexplained."""
        if (fit := self.best.get(k)) is None or fit.was_split:
            return []
        fit.was_split, views, rows = True, [self.points.scores], self.rows
        if rows.d > 1:
            parts = fit.components
            residuals = rows.numbers - parts.means.T.astype(np.float32)[fit.labels]
            residuals[rows.missing] = 0
            residuals = product(residuals, parts.slopes.T) if parts.slopes.size else residuals
            residuals /= np.sqrt(parts.pooled)
            views.append(np.hstack([residuals, 2 * self.points.X[:, rows.d :]]))
        starts = []
        for saved, errors, sides in self.pool.map(lambda X: bisect(X, fit.labels, k), views):
            for cluster in np.argsort(-saved / (errors + 1e-9), kind="stable")[:_MOVES]:
                starts.append(np.where((fit.labels == cluster) & sides, k, fit.labels))
        if rows.d:  # among noise, no axis finds the one column that has a gap
            gains, sides = bimodal(rows.numbers, ~rows.missing, self.points.floors, fit.labels, k)
            for place in np.argsort(-gains, axis=None, kind="stable")[: _MOVES - 1]:
                cluster, j = divmod(int(place), rows.d)
                if gains[cluster, j] > _GAP_GAIN * fit.sizes[cluster]:
                    starts.append(np.where((fit.labels == cluster) & sides[:, j], k, fit.labels))
        return starts

    def _merges(self, k: int) -> list[np.ndarray]:
        """Without the components that are missed least, and with the closest pairs merged."""
        if (fit := self.best.get(k)) is None or fit.was_merged:
            return []
        fit.was_merged, labels = True, fit.labels
        excess = fit.costs - fit.costs.min(axis=1, keepdims=True)
        apart = means_of(excess, labels, k)
        excess[np.arange(len(labels)), labels] = np.inf
        second, losses = excess.argmin(axis=1), np.bincount(labels, excess.min(axis=1), k)
        moves = [(gone, second) for gone in losses.argsort(kind="stable")[: _MOVES - 1]]
        kept, gone = np.triu_indices(k, 1)
        losses = (apart + apart.T)[kept, gone] / (1 / fit.sizes[kept] + 1 / fit.sizes[gone])
        moves += [(gone[i], kept[i]) for i in losses.argsort(kind="stable")[: _MOVES - 1]]
        return [without(labels, *move) for move in moves]


def peak_of(fits: dict[int, Fit]) -> int:
    """The k with the best BIC."""
    return max(fits, key=lambda k: fits[k].bic)


def without(labels: np.ndarray, gone: int, takers: np.ndarray | int) -> np.ndarray:
    """The labels once one cluster's rows have gone to others."""
    labels = np.where(labels == gone, takers, labels)
    return (labels - (labels > gone)).astype(np.int32)


def _grown(X: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """k-means for k clusters, from that for one fewer."""
    saved, _, sides = bisect(X, labels, k - 1)
    centers = means_of(X, np.where((labels == saved.argmax()) & sides, k - 1, labels), k)
    return CenterSearch(BlockPool(1)).converged(Rows(X), centers, _LLOYD_STEPS)[1].copy()
