"""The passes of a consensus, over sparse tables of members' clusters against its own.

A table lists its cells cluster by cluster of the members: those of cluster c are
starts[c]:starts[c + 1], and `targets` names the consensus cluster of each. Scores are whole
numbers, so no result depends on the order of the members or on what they call their clusters.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t

import numpy as np


cdef check_table(const Py_ssize_t[::1] starts, const int32_t[::1] targets, Py_ssize_t k):
    cdef Py_ssize_t i, last = starts.shape[0] - 1
    cdef bint sound = k > 0 and last >= 0 and starts[0] == 0 and starts[last] == targets.shape[0]
    for i in range(last):
        sound &= starts[i] <= starts[i + 1]
    for i in range(targets.shape[0]):
        sound &= 0 <= targets[i] < k
    if not sound:
        raise ValueError("the table has an index out of range")


cdef inline void add(int64_t *total, const int64_t *terms, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        total[i] += terms[i]


cdef class Voter:
    """Labels rows by the members' clusters that they are in.

    Member m's cluster c is row firsts[m] + c of the table. A row scores, for consensus cluster j,
    the `gains` of its cells in column j less costs[m, j] for each member that votes on it.
    """

    cdef const Py_ssize_t[::1] firsts, starts
    cdef const int32_t[::1] targets
    cdef const int64_t[::1] gains, total_costs
    cdef const int64_t[:, ::1] costs
    cdef const int64_t[:, ::1] dense  # the gains with their zeros, where that is faster
    cdef bint is_dense
    cdef int32_t cheapest

    def __init__(self, firsts, starts, targets, gains, costs):
        self.firsts, self.starts, self.targets = firsts, starts, targets
        self.gains, self.costs = gains, costs
        check_table(self.starts, self.targets, self.costs.shape[1])
        if not (len(firsts) == len(costs) + 1 and len(gains) == len(targets) and firsts[0] == 0
                and firsts[len(costs)] == len(starts) - 1 and (np.diff(firsts) >= 0).all()):
            raise ValueError("the parts of the table do not fit together")
        if not (gains > 0).all():
            raise ValueError("gains must be positive")
        self.total_costs = total = costs.sum(axis=0)
        self.cheapest = total.argmin()
        self.is_dense = (len(starts) - 1) * len(total) <= 5 * len(gains)
        if self.is_dense:
            table = np.zeros((len(starts) - 1, len(total)), np.int64)
            table[np.arange(len(table)).repeat(np.diff(starts)), targets] = gains
            self.dense = table

    def vote(self, const int32_t[:, ::1] partitions, Py_ssize_t start, Py_ssize_t stop,
             int32_t[::1] labels):
        """Write labels[start:stop] from the (members, rows) `partitions`; -1 if no member votes.

        The best score wins among the clusters in which the row has a cell, the lower on a tie. A
        row with votes but no cell joins the cheapest cluster. A label out of range is no vote.
        """
        cdef Py_ssize_t i, m, c, cell, slot, other, n_met, n_silent
        cdef Py_ssize_t members = self.costs.shape[0], k = self.costs.shape[1]
        cdef int32_t j, winner
        cdef int64_t score, best
        if partitions.shape[0] != members or not 0 <= start <= stop <= partitions.shape[1]:
            raise ValueError("the partitions do not fit the table")
        if labels.shape[0] != partitions.shape[1]:
            raise ValueError("there must be one label for each row")
        cdef int64_t[::1] scores = np.zeros(k, np.int64)
        cdef int32_t[::1] met = np.empty(k + 1, np.int32)
        cdef Py_ssize_t[::1] silent = np.empty(members, np.intp)
        with nogil:
            for i in range(start, stop):
                n_met = n_silent = 0
                for m in range(members):
                    c = self.firsts[m] + partitions[m, i]
                    if not self.firsts[m] <= c < self.firsts[m + 1]:
                        silent[n_silent] = m
                        n_silent += 1
                    elif self.is_dense:
                        add(&scores[0], &self.dense[c, 0], k)
                    else:
                        for cell in range(self.starts[c], self.starts[c + 1]):
                            j = met[n_met] = self.targets[cell]
                            n_met += scores[j] == 0
                            scores[j] += self.gains[cell]
                for slot in range(k if self.is_dense else 0):
                    met[n_met] = <int32_t>slot
                    n_met += scores[slot] > 0
                best, winner = INT64_MIN, -1 if n_silent == members else self.cheapest
                for slot in range(n_met):
                    j = met[slot]
                    score, scores[j] = scores[j] - self.total_costs[j], 0
                    for other in range(n_silent):
                        score += self.costs[silent[other], j]
                    if score > best or (score == best and j < winner):
                        best, winner = score, j
                labels[i] = winner


def affinities(const Py_ssize_t[::1] starts, const int32_t[::1] targets, const double[::1] counts,
               Py_ssize_t k, double unit):
    """For groups a and b, the sum over clusters c of n(c, a) n(c, b) / n(c), in whole `unit`s."""
    cdef Py_ssize_t c, one, other
    cdef double size, share
    check_table(starts, targets, k)
    if counts.shape[0] != targets.shape[0]:
        raise ValueError("there must be one count for each cell")
    result = np.zeros((k, k))
    cdef double[:, ::1] out = result
    for c in range(starts.shape[0] - 1):
        with nogil:
            size = 0
            for one in range(starts[c], starts[c + 1]):
                size += counts[one]
            for one in range(starts[c], starts[c + 1]):
                share = 1 / (size * unit)
                for other in range(starts[c], starts[c + 1]):
                    out[targets[one], targets[other]] += <double><int64_t>(
                        counts[one] * counts[other] * share + 0.5
                    )
        PyErr_CheckSignals()
    return result


def agglomerate(const double[:, ::1] links, const double[::1] sizes, bint ward):
    """The k - 1 merges, as (kept, absorbed), that make k groups one. `sizes` add up to 1.

    Ward's method loses least, at each step, of the association: the sum of links[a, a] / sizes[a].
    Otherwise the groups with the highest mean link merge. About O(k^2).
    """
    cdef Py_ssize_t step, a, b, c, k = sizes.shape[0]
    if k < 1 or links.shape[0] != k or links.shape[1] != k:
        raise ValueError("the links must be square, with one size for each group")
    result = np.empty((k - 1, 2), np.intp)
    cdef Py_ssize_t[:, ::1] merges = result
    cdef Groups groups = Groups(np.array(links), np.array(sizes), ward)
    for step in range(k - 1):
        with nogil:
            a = groups.cheapest()
            a, b = min(a, groups.partners[a]), max(a, groups.partners[a])
            groups.merge(a, b)
            merges[step, 0], merges[step, 1] = a, b
        PyErr_CheckSignals()
    return result


cdef class Groups:
    """Merging never brings a group nearer to a third, so a stale loss is still a lower bound."""

    cdef double[:, ::1] links
    cdef double[::1] sizes, own, associations, losses
    cdef Py_ssize_t[::1] partners  # -1 where the loss is stale
    cdef uint8_t[::1] alive
    cdef bint ward

    def __init__(self, links, sizes, ward):
        k, self.ward = len(sizes), ward
        self.links, self.sizes, self.own = links, sizes, np.diagonal(links).copy()
        self.associations = np.diagonal(links) / sizes
        self.losses, self.partners = np.full(k, -np.inf), np.full(k, -1, np.intp)
        self.alive = np.ones(k, np.uint8)

    cdef Py_ssize_t cheapest(self) noexcept nogil:
        cdef Py_ssize_t a, best
        while True:
            best = -1
            for a in range(self.sizes.shape[0]):
                if self.alive[a] and (best < 0 or self.losses[a] < self.losses[best]):
                    best = a
            if self.partners[best] >= 0:
                return best
            self.find_partner(best)

    cdef void find_partner(self, Py_ssize_t a) noexcept nogil:
        cdef Py_ssize_t b
        cdef double loss
        for b in range(self.sizes.shape[0]):
            if self.alive[b] and b != a:
                loss = self.loss(a, b)
                if self.partners[a] < 0 or loss < self.losses[a]:
                    self.losses[a], self.partners[a] = loss, b

    cdef inline double loss(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        """Of groups with no link, which would tie, the smallest merge first."""
        cdef double both = self.sizes[a] + self.sizes[b], link = self.links[a, b]
        if not self.ward:
            return -link / (self.sizes[a] * self.sizes[b]) if link > 0 else both
        cdef double before = self.associations[a] + self.associations[b]
        return (before - (self.own[a] + self.own[b] + 2 * link) / both) * (1 + 1e-6 * both)

    cdef void merge(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef Py_ssize_t c
        self.own[a] += self.own[b] + 2 * self.links[a, b]
        self.sizes[a] += self.sizes[b]
        self.associations[a] = self.own[a] / self.sizes[a]
        self.alive[b], self.partners[a] = False, -1
        for c in range(self.sizes.shape[0]):
            if self.alive[c]:
                if self.links[b, c]:  # most are 0, and a write down a column misses the cache
                    self.links[a, c] += self.links[b, c]
                    self.links[c, a] = self.links[a, c]
                if self.partners[c] == a or self.partners[c] == b:
                    self.partners[c] = -1


def regroup(const double[:, ::1] links, const double[::1] sizes, int32_t[::1] labels,
            Py_ssize_t rounds):
    """Move single groups between clusters, in place, while that raises their association.

    Returns the association. No cluster is emptied. O(k^2) once, and then a round takes
    O(links that are not 0 + k * clusters).
    """
    cdef Py_ssize_t a, b, j, cell, k = sizes.shape[0], n_clusters = np.max(labels) + 1
    cdef int32_t source, target
    cdef double gain, best, leaving
    cdef bint moved = True
    if not links.shape[0] == links.shape[1] == labels.shape[0] == k or np.min(labels) < 0:
        raise ValueError("the links must be square, with one size and one label for each group")
    cdef double[::1] inside = np.zeros(n_clusters), reach = np.zeros(n_clusters)
    cdef double[::1] masses = np.bincount(labels, sizes)
    cdef Py_ssize_t[::1] counts = np.bincount(labels)
    # Group a has links with linked[starts[a]:starts[a + 1]]. Pages that stay unused cost nothing.
    cdef Py_ssize_t[::1] starts = np.zeros(k + 1, np.intp)
    cdef int32_t[::1] linked = np.empty(k * k, np.int32)
    cell = 0
    for a in range(k):
        for b in range(k):
            if links[a, b]:
                linked[cell] = <int32_t>b
                cell += 1
                if labels[a] == labels[b]:
                    inside[labels[a]] += links[a, b]
        starts[a + 1] = cell
    while moved and rounds > 0:
        moved, rounds = False, rounds - 1
        with nogil:
            for a in range(k):
                source = target = labels[a]
                if counts[source] == 1:
                    continue
                reach[:] = 0
                for cell in range(starts[a], starts[a + 1]):
                    b = linked[cell]
                    reach[labels[b]] += 2 * links[a, b]
                leaving = inside[source] - reach[source] + links[a, a]
                leaving = leaving / (masses[source] - sizes[a]) - inside[source] / masses[source]
                best = 1e-9 * inside[source] / masses[source]
                for j in range(n_clusters):
                    if j != source and reach[j] > 0:
                        gain = (inside[j] + reach[j] + links[a, a]) / (masses[j] + sizes[a])
                        gain += leaving - inside[j] / masses[j]
                        if gain > best:
                            best, target = gain, <int32_t>j
                if target != source:
                    inside[source] += links[a, a] - reach[source]
                    inside[target] += links[a, a] + reach[target]
                    masses[source] -= sizes[a]
                    masses[target] += sizes[a]
                    counts[source] -= 1
                    counts[target] += 1
                    labels[a], moved = target, True
        PyErr_CheckSignals()
    return float(np.divide(inside, masses).sum())
