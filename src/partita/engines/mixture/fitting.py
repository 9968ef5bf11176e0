"""The groups that the rules aim at: a mixture of the model that the ``fit`` criterion scores."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from partita import events
from partita.engines.kmeans.blocks import InMemory
from partita.engines.kmeans.fitting import fit_by_search
from partita.engines.kmeans.search import CenterSearch
from partita.engines.mixture.features import Features
from partita.kernels import BlockPool, Rows, row_hashes
from partita.table import Dataset

_TRIAL_ROWS, _TRIAL_CELLS = 2_000, 1_000_000  # starts are compared on no more than this
_MAX_MERGED = 64  # more clusters than this start from k-means alone
_MERGE_WORK = 1_000_000  # as do those whose square, times the width of a row, is more than this
_MAX_MIXED = 256  # and more than this stay as k-means leaves them
_STEPS = 8
# Free to choose their sizes, the groups of a table with little structure become one large and
# several tiny ones. So uneven sizes must gain this many nats a row over even ones.
_UNEVEN_PENALTY = 0.1
# How much a number counts against a category in a start. Which groups k-means finds depends on
# it and no value is right for every table, so the likelihood picks among several.
_BALANCES = (0.7, 3.0, 0.25)


class Mixture:
    """Finds up to k groups in rows that are in no meaningful order.

    A scale other than "robust" fixes the distance, and the groups are then those of k-means.
    """

    def __init__(self, data: Dataset, k: int, seed: int) -> None:
        self.data, self.features, self.rng = data, Features(data, k), np.random.default_rng(seed)

    def partitions(self, k: int, identities: np.ndarray) -> list[np.ndarray]:
        """Partitions into k groups, from different starts; the most likely one first.

        ``identities`` rise from 0 with the rows, and only equal rows share one.
        """
        return [_exactly(k, labels, identities) for labels in self._optima(k)]

    def _optima(self, k: int) -> list[np.ndarray]:
        if k > _MAX_MIXED or not self.features.matrix.size or self.data.scale != "robust":
            return [self._kmeans(self.features, k, _BALANCES[0])]
        trial = self._trial(k)
        starts = [(self._kmeans(trial, k, balance), True) for balance in _BALANCES]
        for balance in _BALANCES[:2] if self._can_merge(k) else ():
            fine = self._kmeans(trial, 2 * k + 2, balance)
            starts += [(_merged(trial, fine, [k], even)[k], even) for even in (True, False)]
        best, *others = (fit.moved_to(self.features) for fit in _ranked(trial, starts, _STEPS))
        return [fit.labels() for fit in (best.improved(_STEPS // 2), *others)]

    def sweep(self, ks: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """A partition for each k, all merged from one fine partition."""
        if not self._can_merge(max(ks)):
            yield from ((k, self._kmeans(self.features, k, _BALANCES[0])) for k in ks)
            return
        trial = self._trial(max(ks))
        fine = self._kmeans(trial, 2 * max(ks) + 2, _BALANCES[0])
        merged = {even: _merged(trial, fine, ks, even) for even in (True, False)}
        for k in ks:
            starts = [(labels[k], even) for even, labels in merged.items()]
            yield k, _ranked(trial, starts, _STEPS // 2)[0].moved_to(self.features).labels()

    def _can_merge(self, k: int) -> bool:
        width = self.features.matrix.shape[1]
        return 0 < width * k**2 <= _MERGE_WORK and k <= _MAX_MERGED and self.data.scale == "robust"

    def _trial(self, k: int) -> Features:
        n, width = self.features.matrix.shape
        size = max(min(_TRIAL_ROWS, _TRIAL_CELLS // width), 25 * k, 200)
        return self.features if n <= size else self.features.take(np.arange(size) * n // size)

    def _kmeans(self, features: Features, k: int, balance: float) -> np.ndarray:
        if not features.matrix.size:
            return np.zeros(len(features), np.int32)
        weights = np.append(features.number_weights * balance**2, features.indicator_weights)
        points = (features.matrix * np.sqrt(weights / weights.max())).astype(np.float32)
        points = points if self.data.scale == "robust" else self.data.matrix
        k = min(k, len(np.unique(row_hashes(points, 0))))
        seed = int(self.rng.integers(2**31))
        with events.muted(), BlockPool(self.data.n_threads) as pool:
            search = CenterSearch(pool, seed, relocate=k > _MAX_MIXED)
            labels = fit_by_search(InMemory(Rows(points), False, pool), k, search, 1e-4, 0).labels
        assert labels is not None
        return labels


class _Estimate:
    """A mixture, from its clusters' sizes and sums. If ``even``, all are equally likely."""

    def __init__(self, features: Features, sizes: np.ndarray, sums: np.ndarray, even: bool) -> None:
        self.features, self.even, self.spread = features, even, features.spread(sizes, sums)
        means = sums[:, : features.n_numbers] / sizes[:, None]
        pulls = self.spread.solve(means)
        priors = 1 / len(sizes) if even else sizes / sizes.sum()
        self.slopes = np.hstack([pulls, features.log_shares(sizes, sums)])
        self.offsets = np.log(priors) - (pulls * means).sum(axis=1) / 2

    def _scores(self) -> np.ndarray:
        """The log-likelihood of each row in each cluster, less a term that is the row's alone."""
        return np.einsum("kw,nw->kn", self.slopes, self.features.matrix) + self.offsets[:, None]

    def moved_to(self, features: Features) -> "_Estimate":
        moved = copy(self)
        moved.features = features
        return moved

    def labels(self) -> np.ndarray:
        return self._scores().argmax(axis=0).astype(np.int32)

    def improved(self, steps: int) -> "_Estimate":
        """The fit after some steps of expectation-maximisation."""
        fit, matrix = self, self.features.matrix
        for _ in range(steps):
            shares = fit._scores()
            shares -= shares.max(axis=0)
            np.exp(np.maximum(shares, -50, out=shares), out=shares)
            shares /= shares.sum(axis=0)
            sums = np.einsum("kn,nw->kw", shares, matrix)
            fit = _Estimate(self.features, shares.sum(axis=1), sums, self.even)
        return fit

    def merit(self) -> float:
        """The log-likelihood a row. Splitting on a column that predicts no other adds nothing."""
        scores = self._scores()
        top = scores.max(axis=0)
        mixed = (top + np.log(np.exp(scores - top).sum(axis=0))).mean()
        own = self.features.mean_square(self.spread)
        return float(mixed - own / 2 - self.spread.log_volume - _UNEVEN_PENALTY * (not self.even))


def _ranked(
    features: Features, starts: Sequence[tuple[np.ndarray, bool]], steps: int
) -> list[_Estimate]:
    fits: list[_Estimate] = []
    for labels, even in starts:
        events.progress("finding groups", len(fits), len(starts))
        fits.append(_Estimate(features, *features.totals(labels), even).improved(steps))
    return sorted(fits, key=lambda fit: -round(fit.merit(), 9))


def _merged(
    features: Features, labels: np.ndarray, ks: Sequence[int], even: bool
) -> dict[int, np.ndarray]:
    """Merge the two groups whose union loses least likelihood, down to each k in turn."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, sums = features.totals(labels)
    own = features.category_likelihoods(sizes, sums)

    def category_losses(a: int) -> np.ndarray:
        return own[a] + own - features.category_likelihoods(sizes[a] + sizes, sums[a] + sums)

    losses = np.array([category_losses(a) for a in range(len(sizes))])
    found = {}
    for k in sorted(ks, reverse=True):
        while len(sizes) > k:
            means = sums[:, : features.n_numbers] / sizes[:, None]
            white = features.spread(sizes, sums).whiten(means)
            products = np.einsum("ad,bd->ab", white, white)
            distances = (products.diagonal()[:, None] + products.diagonal() - 2 * products).clip(0)
            # Merging adds a term of rank one to the covariance, and so this to its log-determinant.
            growth = np.log1p(distances / (1 / sizes[:, None] + 1 / sizes) / len(features))
            total = losses + len(features) / 2 * growth
            if not even:  # the rows no longer have to say which of the two they are in
                saved = sizes * np.log1p(sizes[:, None] / sizes)
                total -= saved + saved.T
            np.fill_diagonal(total, np.inf)
            a, b = sorted(divmod(int(total.round(6).argmin()), len(sizes)))
            sizes[a], sums[a] = sizes[a] + sizes[b], sums[a] + sums[b]
            labels = np.where(labels == b, a, labels - (labels > b))
            kept = np.arange(len(sizes)) != b
            sizes, sums, losses = sizes[kept], sums[kept], losses[kept][:, kept]
            own = features.category_likelihoods(sizes, sums)
            losses[a] = losses[:, a] = category_losses(a)
        found[k] = labels
    return found


def _exactly(k: int, labels: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """The labels as k groups that part no equal rows, halving the largest if there are too few."""
    counts = np.bincount(identities)
    groups = np.unique(labels[counts.cumsum() - 1], return_inverse=True)[1]
    for new in range(groups.max() + 1, k):
        divisible = np.bincount(groups) > 1
        members = np.flatnonzero(groups == (np.bincount(groups, counts) * divisible).argmax())
        groups[members[: len(members) // 2]] = new
    return groups[identities].astype(np.int32)
