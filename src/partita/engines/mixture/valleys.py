"""Whether the density of rows dips between two clusters.

The rows of both are projected on their linear discriminant, each as if it had been left out.
Ratings and categories are blurred by about their own step, since any two values of one have a gap
between them that says nothing.
"""

from typing import NamedTuple

import numpy as np

from partita.engines.mixture.points import Points, means_of
from partita.kernels import even_steps, product, whitener

_WIDEST = 300  # with more columns than this, their principal axes stand in
_MOST_ROWS = 2000  # of a pair
_NEIGHBOURS = 3
# Of more clusters than the first, the second share of the valleys must be beyond chance. Without
# that, the largest k with faint valleys is up to twice as high on real tables.
_FEW, _PLAIN = 8, 0.9
_BULK = 0.9  # of the rows; without this test, 4 % more tables of one cloud seem to have groups
_BANDWIDTH = 0.3  # of the kernel, in standard deviations within the two clusters
# As a share of its variance along the discriminant, each category adds the first to the blur and
# the strongest one the second. Numbers add the third times the variance that their ties hide.
# Without any one of these, up to 3 % more tables of one cloud seem to have groups.
_EACH_CATEGORY, _TOP_CATEGORY, _TIES = 0.2, 0.6, 1.5
#: Clusters are apart if the density falls below this share of the lower peak, with this evidence.
_DEPTH, _EVIDENCE, _LONE_EVIDENCE = 0.88, 0.3, 3.0
# In 96 tables of uniform noise, valleys had evidence up to 13. Anderson and Darling's
# statistic passes the second number in one uniform column of 10,000.
_FLAT_EVIDENCE, _UNIFORM, _FEWEST_FLAT = 20.0, 8.0, 100
_LONE = 0.8  # of the difference between two clusters


class Valley(NamedTuple):
    #: The lowest density, as a share of the lower of the peaks on either side.
    depth: float = 1.0
    #: The log-likelihood ratio of the density against the same with the valley filled in.
    evidence: float = 0.0
    #: Whether the two differ in one column alone. Any flat column has shallow valleys by chance.
    lone: bool = False

    @property
    def parts(self) -> bool:
        return self.depth < _DEPTH and self.evidence > (_LONE_EVIDENCE if self.lone else _EVIDENCE)


class Valleys:
    def __init__(self, points: Points, kept: np.ndarray | None = None) -> None:
        """``kept`` is true for each column of the mixture that counts."""
        at = slice(None) if kept is None else kept[points.owners]
        self.X, self.missing = np.ascontiguousarray(points.X[:, at]), points.missing[:, at]
        self.owners, self.independent = points.owners[at], points.independent
        self.floors = points.floors[self.owners[self.owners < points.d]]
        if self.X.shape[1] > _WIDEST:
            self.X, self.missing = points.scores, np.zeros(points.scores.shape, bool)
            self.floors, self.owners = np.zeros(self.X.shape[1]), np.arange(self.X.shape[1])
        self._known: dict[bytes, Valley] = {}

    def neighbours(self, labels: np.ndarray) -> list[tuple[int, int]]:
        """Each cluster with its nearest few, the closest pairs first."""
        means = means_of(self.X, labels, k := int(labels.max()) + 1)
        within = (self.X - means[labels]).var(axis=0) + self._ties(1, 0.1) + 0.01
        apart = ((means[:, None] - means) ** 2 / within).sum(axis=2)
        nearest = apart.argsort(axis=1, kind="stable")[:, : _NEIGHBOURS + 1].tolist()
        pairs = {(min(a, b), max(a, b)) for a in range(k) for b in nearest[a] if a != b}
        return sorted(pairs, key=lambda pair: (apart[pair], pair))

    def are_apart(self, labels: np.ndarray) -> bool:
        """Whether every two neighbours have a valley, and the bulk is cut beyond chance.

        The search can find a shallow valley in a small cloud, the more so among many columns.
        """
        found = []
        for a, b in self.neighbours(labels):
            if not (valley := self.between(labels == a, labels == b)).parts:
                return False
            found.append((valley.evidence, a, b))
        sides, chance = np.arange(labels.max() + 1), 2.2 + 0.2 * min(self.X.shape) ** 0.5
        for evidence, a, b in found:
            if evidence < chance:
                sides[sides == sides[b]] = sides[a]
        if len(sides) > _FEW and np.mean([e >= chance for e, _, _ in found]) < _PLAIN:
            return False
        shares = np.bincount(sides, np.bincount(labels)) / len(labels)
        return bool((shares[np.bincount(sides) > 1] < _BULK).all())

    def may_be_uniform(self, labels: np.ndarray, numbers: np.ndarray) -> bool:
        """Whether the ``numbers`` that part the clusters are all flat, and no valley is deep.

        Gaussian components fit a flat column better in pieces, and it has dips by chance.
        """
        if not numbers.size or not all(map(_is_flat, numbers[self.independent].T)):
            return False
        valleys = (self.between(labels == a, labels == b) for a, b in self.neighbours(labels))
        return all(valley.evidence < _FLAT_EVIDENCE for valley in valleys)

    def between(self, first: np.ndarray, second: np.ndarray) -> Valley:
        key = np.packbits([first, second]).tobytes()
        if key not in self._known:
            rows = np.flatnonzero((first | second) & self.independent)
            rows = rows[even_steps(len(rows), _MOST_ROWS)]
            enough = min(first[rows].sum(), second[rows].sum()) >= 2 + (len(self.X) >= 20)
            valley = _valley(*self._projected(rows, first[rows])) if enough else Valley()
            if valley.parts and valley.evidence <= _LONE_EVIDENCE:
                valley = valley._replace(lone=self._is_lone(rows, first[rows]))
            self._known[key] = valley
        return self._known[key]

    def _is_lone(self, rows: np.ndarray, first: np.ndarray) -> bool:
        X = self.X[rows] - self.X[rows].mean(axis=0)
        between = X[first].sum(axis=0) ** 2 / (first.sum() * (1 - first.mean()))
        total = (X * X + 1e-6).sum(axis=0)
        told = np.bincount(self.owners, between) / np.bincount(self.owners, total).clip(1e-9)
        beyond = (told - 4 / len(rows)).clip(0)
        return bool(beyond.max() > _LONE * beyond.sum())

    def _ties(self, of_numbers: float, of_values: float) -> np.ndarray:
        return np.append(
            self.floors * of_numbers, [of_values] * (self.X.shape[1] - len(self.floors))
        )

    def _projected(
        self, rows: np.ndarray, first: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Leave-one-out scores of a ridge regression on the side, and their blur's variance."""
        X, missing, d = self.X[rows], self.missing[rows], len(self.floors)
        if missing.any():
            means = [X[s].sum(axis=0) / (~missing[s]).sum(axis=0).clip(1) for s in (first, ~first)]
            X = np.where(missing, np.mean(means, axis=0, dtype=np.float32), X)
        X, y, (n, width) = X - X.mean(axis=0), (first - first.mean()).astype(np.float32), X.shape
        gram, pull = product(X.T, X).astype(float), product(y[None], X)[0].astype(float)
        within = (gram.diagonal() - pull**2 / np.sum(y * y)).clip(0)
        ridge = n * (self._ties(_TIES, 0.09) + 0.003) + within * (0.02 + width / n)
        root = whitener(gram + np.diag(ridge + 1e-4 * gram.diagonal()))
        white, slopes = product(X, root.T), np.einsum("ab,b->a", root, pull)
        leverage = np.einsum("nd,nd->n", white, white).clip(max=0.999)
        scores = (np.einsum("nd,d->n", white, slopes) - leverage * y) / (1 - leverage)
        slopes = np.einsum("a,ab->b", slopes, root)
        blur = _TIES * np.sum(slopes[:d] ** 2 * self.floors)
        if width > d:
            starts = np.flatnonzero(np.diff(self.owners[d:], prepend=-1))
            parts = np.add.reduceat(X[:, d:] * slopes[d:], starts, axis=1).var(axis=0)
            blur += _EACH_CATEGORY * parts.sum() + (_TOP_CATEGORY - _EACH_CATEGORY) * parts.max()
        return scores, first, float(blur)


def _is_flat(cells: np.ndarray) -> bool:
    """By the Anderson-Darling test against the uniform distribution between the extremes."""
    ordered = np.sort(cells[~np.isnan(cells)]).astype(float)
    if (n := len(ordered) - 2) < _FEWEST_FLAT or ordered[0] == ordered[-1]:
        return False
    places = ((ordered[1:-1] - ordered[0]) / (ordered[-1] - ordered[0])).clip(0.1 / n, 1 - 0.1 / n)
    terms = (2 * np.arange(n) + 1) * (np.log(places) + np.log1p(-places[::-1]))
    return bool(-n - terms.mean() < _UNIFORM)


def _valley(scores: np.ndarray, first: np.ndarray, blur: float) -> Valley:
    high, low = np.median(scores[first]), np.median(scores[~first])
    if not high > low + 1e-6:
        return Valley()
    within = np.where(first, scores[first].var(), scores[~first].var()).mean()
    low, high = low - 0.15 * (high - low), high + 0.15 * (high - low)
    width = max(np.sqrt(blur + _BANDWIDTH**2 * within), (high - low) / 200)
    grid, step = np.linspace(low, high, int(max(1.5 * (high - low) / width, 27)), retstep=True)
    density = np.exp(-0.5 * ((scores[:, None] - grid) / width).clip(-9, 9) ** 2).sum(axis=0) + 1e-9
    filled = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    unit, n = step / width / np.sqrt(2 * np.pi), len(scores)
    added, lost = (filled - density).sum() * unit, (density * np.log(filled / density)).sum() * unit
    return Valley(float((density / filled).min()), float(n * np.log1p(added / n) - lost))
