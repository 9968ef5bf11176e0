"""Events and complexes as bitsets: coverage, refunion, disjointness and NID.

Variable v owns the bits offsets[v] to offsets[v + 1], one for each of its levels. An event has one
bit set in each variable and a complex at least one; bits past the last variable are clear. The
callers have checked that all bitsets have the same number of words and that they hold the offsets.
"""

from libc.math cimport INFINITY, log, log1p, exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np

ctypedef uint64_t word

cdef word ONES = <word>-1


cdef inline int popcount(word x) noexcept nogil:
    x -= (x >> 1) & (ONES // 3)
    x = (x & (ONES // 5)) + ((x >> 2) & (ONES // 5))
    return <int>((((x + (x >> 4)) & (ONES // 17)) * (ONES // 255)) >> 56)


# The bits of word w that lie in [start, stop), which must reach into that word.
cdef inline word window(Py_ssize_t w, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef word mask = ONES
    if start > 64 * w:
        mask <<= start - 64 * w
    if stop < 64 * w + 64:
        mask &= ONES >> (64 * w + 64 - stop)
    return mask


# How many levels in [start, stop) are in both a and b.
cdef inline int shared(const word* a, const word* b, Py_ssize_t start,
                       Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t w
    cdef int count = 0
    for w in range(start >> 6, ((stop - 1) >> 6) + 1):
        count += popcount(a[w] & b[w] & window(w, start, stop))
    return count


cdef inline bint within(const word* inner, const word* outer, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t w
    for w in range(n_words):
        if inner[w] & ~outer[w]:
            return False
    return True


cdef inline void unite(word* into, const word* other, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t w
    for w in range(n_words):
        into[w] |= other[w]


cdef inline bint has(const word* bits, Py_ssize_t level) noexcept nogil:
    return (bits[level >> 6] >> (level & 63)) & 1


cdef class Geometry:
    """The variables of an event space.

    `stops[v]` is where the values of v end: a level after them stands for a missing cell.
    `linear[v]` says that the values are ordered. Each row of `nodes` is a node of the tree of
    variable `node_variables[i]`; a variable's nodes are together, smallest first, the root last.
    """

    cdef const Py_ssize_t[::1] offsets, stops, node_variables
    cdef const uint8_t[::1] linear
    cdef const word[:, ::1] nodes
    cdef Py_ssize_t n_variables, n_words

    def __init__(self, offsets, stops, linear, nodes, node_variables):
        self.offsets, self.stops, self.linear = offsets, stops, linear
        self.nodes, self.node_variables = nodes, node_variables
        self.n_variables, self.n_words = len(stops), nodes.shape[1]

    # Close each interval, and climb each tree to the lowest node above all of several values.
    cdef void generalise(self, word* bits) noexcept nogil:
        cdef Py_ssize_t v, i, low, high, done = -1
        cdef int count
        for v in range(self.n_variables):
            if self.linear[v]:
                low, high = self.offsets[v], self.stops[v] - 1
                while low < high and not has(bits, low):
                    low += 1
                while low < high and not has(bits, high):
                    high -= 1
                for i in range(low + 1, high):
                    bits[i >> 6] |= (<word>1) << (i & 63)
        for i in range(self.nodes.shape[0]):
            v = self.node_variables[i]
            if v == done:
                continue
            low, high = self.offsets[v], self.stops[v]
            count = shared(bits, bits, low, high)
            if count > 1 and shared(bits, &self.nodes[i, 0], low, high) == count:
                unite(bits, &self.nodes[i, 0], self.n_words)
                done = v

    cdef bint meet(self, const word* a, const word* b) noexcept nogil:
        cdef Py_ssize_t v
        for v in range(self.n_variables):
            if not shared(a, b, self.offsets[v], self.offsets[v + 1]):
                return False
        return True

    # A logarithm, as the number of events in a complex overflows any machine type.
    cdef double log_volume(self, const word* bits) noexcept nogil:
        cdef Py_ssize_t v
        cdef double product = 1, total = 0
        for v in range(self.n_variables):
            product *= shared(bits, bits, self.offsets[v], self.offsets[v + 1])
            if product > 1e290:
                total, product = total + log(product), 1
        return total + log(product)

    def widths(self, const word[:, ::1] complexes):
        """How many levels of each variable each complex admits."""
        cdef Py_ssize_t i, v
        result = np.empty((complexes.shape[0], self.n_variables), np.int64)
        cdef int64_t[:, ::1] out = result
        with nogil:
            for i in range(complexes.shape[0]):
                for v in range(self.n_variables):
                    out[i, v] = shared(
                        &complexes[i, 0], &complexes[i, 0], self.offsets[v], self.offsets[v + 1]
                    )
        return result

    def separations(self, const word[:, ::1] complexes):
        """For each variable, the pairs of complexes that share none of its levels."""
        cdef Py_ssize_t a, b, v
        result = np.zeros(self.n_variables, np.int64)
        cdef int64_t[::1] out = result
        with nogil:
            for a in range(complexes.shape[0]):
                for b in range(a):
                    for v in range(self.n_variables):
                        out[v] += not shared(
                            &complexes[a, 0], &complexes[b, 0], self.offsets[v], self.offsets[v + 1]
                        )
        return result

    def reduce(self, const word[:, ::1] complexes, const word[:, ::1] events):
        """Shrink each complex to the events that it covers, then generalise it.

        Returns the new complexes and how many events each old one covers.
        """
        cdef Py_ssize_t i, e, n_words = self.n_words
        reduced = np.zeros((complexes.shape[0], n_words), np.uint64)
        counts = np.zeros(complexes.shape[0], np.int64)
        cdef word[:, ::1] out = reduced
        cdef int64_t[::1] covered = counts
        with nogil:
            for i in range(complexes.shape[0]):
                for e in range(events.shape[0]):
                    if within(&events[e, 0], &complexes[i, 0], n_words):
                        unite(&out[i, 0], &events[e, 0], n_words)
                        covered[i] += 1
                self.generalise(&out[i, 0])
        return reduced, counts

    def cores(self, const word[:, ::1] complexes, const word[:, ::1] events):
        """Shrink each complex to the events that no other covers, then generalise it."""
        cdef Py_ssize_t a, e
        result = np.zeros((complexes.shape[0], self.n_words), np.uint64)
        cdef word[:, ::1] out = result
        with nogil:
            for e in range(events.shape[0]):
                a = first_cover(&events[e, 0], complexes, 0)
                if a >= 0 and first_cover(&events[e, 0], complexes, a + 1) < 0:
                    unite(&out[a, 0], &events[e, 0], self.n_words)
            for a in range(complexes.shape[0]):
                self.generalise(&out[a, 0])
        return result

    def meetings(self, const word[:, ::1] complexes):
        """For each complex, how many of the others share an event with it."""
        cdef Py_ssize_t a, b
        result = np.zeros(complexes.shape[0], np.int64)
        cdef int64_t[::1] out = result
        with nogil:
            for a in range(complexes.shape[0]):
                for b in range(a):
                    if self.meet(&complexes[a, 0], &complexes[b, 0]):
                        out[a] += 1
                        out[b] += 1
        return result

    def absorb(self, word[:, ::1] cores, const word[:, ::1] events):
        """Grow disjoint cores, in place, to take in the events that none covers yet, in order.

        An event goes to the core that it enlarges least and that stays disjoint from the rest;
        ties go to the first. Returns each event's core, or -1 for one that fits none.
        """
        cdef Py_ssize_t a, b, e, best, k = cores.shape[0], n_words = self.n_words
        labels = np.empty(events.shape[0], np.int32)
        cdef int32_t[::1] out = labels
        cdef word[:, ::1] grown = np.empty((k, n_words), np.uint64)
        cdef double[::1] volume = np.empty(k), cost = np.empty(k)
        with nogil:
            for a in range(k):
                volume[a] = self.log_volume(&cores[a, 0])
            for e in range(events.shape[0]):
                out[e] = first_cover(&events[e, 0], cores, 0)
                if out[e] >= 0:
                    continue
                for a in range(k):
                    memcpy(&grown[a, 0], &cores[a, 0], 8 * n_words)
                    unite(&grown[a, 0], &events[e, 0], n_words)
                    self.generalise(&grown[a, 0])
                    cost[a] = self.log_volume(&grown[a, 0])
                    cost[a] += log1p(-exp(volume[a] - cost[a]))
                while out[e] < 0:
                    best = 0
                    for a in range(1, k):
                        if cost[a] < cost[best] - 1e-9:
                            best = a
                    if not cost[best] < INFINITY:
                        break
                    cost[best] = INFINITY
                    for b in range(k):
                        if b != best and self.meet(&grown[best, 0], &cores[b, 0]):
                            break
                    else:
                        memcpy(&cores[best, 0], &grown[best, 0], 8 * n_words)
                        volume[best], out[e] = self.log_volume(&cores[best, 0]), best
        return labels


cdef inline Py_ssize_t first_cover(
    const word* event, const word[:, ::1] complexes, Py_ssize_t start
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, complexes.shape[0]):
        if within(event, &complexes[i, 0], complexes.shape[1]):
            return i
    return -1


def first_covers(const word[:, ::1] complexes, const word[:, ::1] events):
    """For each event, the first complex that covers it, or -1."""
    cdef Py_ssize_t e
    result = np.empty(events.shape[0], np.int32)
    cdef int32_t[::1] out = result
    with nogil:
        for e in range(events.shape[0]):
            out[e] = first_cover(&events[e, 0], complexes, 0)
    return result


def maximal(const word[:, ::1] complexes):
    """True for each complex that lies within no other. Of equal ones the first stays."""
    cdef Py_ssize_t a, b, n_words = complexes.shape[1]
    result = np.ones(complexes.shape[0], np.uint8)
    cdef uint8_t[::1] out = result
    with nogil:
        for a in range(complexes.shape[0]):
            for b in range(complexes.shape[0]):
                if a != b and within(&complexes[a, 0], &complexes[b, 0], n_words):
                    if b < a or not within(&complexes[b, 0], &complexes[a, 0], n_words):
                        out[a] = False
                        break
    return result.view(bool)
