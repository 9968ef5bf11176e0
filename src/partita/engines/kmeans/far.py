"""Giving centres to small, far groups, which a sample or a moving average overlooks."""

from dataclasses import dataclass

import numpy as np

from partita.kernels import BlockPool, Rows, group_means, measured

FAR = 1.5  # times the typical error: rows past this may deserve a centre of their own
ROUNDS = 4
NOTABLE = 5e-4  # the share of the error that a round of moves must gain for another to follow


def far_count(k: int, d: int) -> int:
    """How many of the farthest rows to look at."""
    return max(1024, (1 << 18) // d, 4 * k)


@dataclass
class Trained:
    """Centres, and the error that each saves: that which losing it to its partner would add."""

    centers: np.ndarray
    costs: np.ndarray
    partners: np.ndarray
    error: float

    def idlest(self, count: int) -> np.ndarray:
        return idlest(self.costs, self.partners, count)

    def take(self, labels: np.ndarray, centers: np.ndarray) -> None:
        """Move these centres. What it costs to lose them, or any partner, is no longer known."""
        self.centers[labels] = centers
        self.costs[labels] = self.costs[self.partners[labels]] = np.inf
        self.costs[np.isin(self.partners, labels)] = np.inf


def idlest(costs: np.ndarray, partners: np.ndarray, count: int) -> np.ndarray:
    """At most ``count`` centres, cheapest first. Two that share a group are not both listed."""
    idle = costs.argsort(kind="stable")[:count]
    ranks = np.full(len(costs), len(costs))
    ranks[idle] = np.arange(len(idle))
    leaned_on = np.zeros(len(costs), bool)
    leaned_on[partners[idle][ranks[partners[idle]] > ranks[idle]]] = True
    return idle[(ranks[partners[idle]] >= ranks[idle]) & ~leaned_on[idle] & (costs[idle] < np.inf)]


def adopt(found: Trained, far: Rows, errors: np.ndarray, pool: BlockPool) -> np.ndarray:
    """Move the centres that help least onto far rows, where that lowers the error.

    ``far`` is in order of falling ``errors``. Returns the centre that each row gained, or -1.
    """
    assert far.weights is not None
    adopted, errors = np.full(far.n, -1, np.int32), errors.copy()
    labels, untried = measured(far, found.centers, pool)[0], np.ones(far.n, bool)
    for _ in range(ROUNDS):
        # Each cluster proposes its farthest row that no earlier proposal drew, and each
        # proposal moves to the mean of the rows that it draws.
        left = untried.nonzero()[0]
        if not (errors * far.weights)[left].sum() > found.costs.min():
            break
        firsts = np.sort(np.unique(labels[left], return_index=True)[1])
        proposals = far.X[left[firsts[: 32 + len(found.costs) // 16]]].astype(np.float64)
        nearest, apart, _ = measured(far, proposals, pool)
        means, masses = group_means(
            far.X, np.where(apart < errors, nearest, -1), len(proposals), far.weights, pool
        )
        proposals[masses > 0] = means[masses > 0]
        nearest, apart, _ = measured(far, proposals, pool)
        drawn = apart < errors
        gains = np.bincount(nearest, far.weights * (errors - apart) * drawn, len(proposals))
        idle = found.idlest(min(len(proposals), len(found.costs) - 1))
        best = (-gains).argsort(kind="stable")[: len(idle)]
        pays = gains[best] > found.costs[idle]
        gained = (gains[best] - found.costs[idle])[pays].sum()
        found.take(idle[pays], proposals[best[pays]])
        takers = np.full(len(proposals), -1)
        takers[best[pays]] = idle[pays]
        served = drawn & (takers[nearest] >= 0)
        adopted[served], errors[served] = takers[nearest[served]], apart[served]
        untried &= ~drawn
        if not gained > NOTABLE * found.error:
            break
    return adopted
