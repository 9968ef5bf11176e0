"""The operators of a genetic search whose chromosomes are k centres of d numbers.

Each takes a seed, and gives the same result for it on every platform.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t

import numpy as np

include "core/random.pxi"


cdef inline Py_ssize_t below(Py_ssize_t count, uint64_t *state) noexcept nogil:
    return <Py_ssize_t>(uniform(state) * count)


def select(const double[::1] errors, uint64_t seed):
    """Two parents, each the better of two drawn at random. They differ unless there is only one."""
    cdef Py_ssize_t n = errors.shape[0], first, second, rival
    cdef uint64_t state = mix(seed)
    if n < 1:
        raise ValueError("the population is empty")
    if n == 1:
        return 0, 0
    first, rival = below(n, &state), below(n, &state)
    if errors[rival] < errors[first]:
        first = rival
    second = (first + 1 + below(n - 1, &state)) % n
    rival = (first + 1 + below(n - 1, &state)) % n
    return first, rival if errors[rival] < errors[second] else second


def match(const double[:, ::1] costs):
    """The column for each row in the one-to-one match of least total cost.

    Rows join one at a time along a shortest augmenting path: O(k^3) at worst, and about O(k^2)
    for parents that are alike.
    """
    cdef Py_ssize_t k = costs.shape[0], row
    if costs.shape[1] != k or not np.isfinite(costs).all():
        raise ValueError("the costs must be square and finite")
    cdef Matching matching = Matching(costs)
    for row in range(k):
        with nogil:
            matching.add(row)
        PyErr_CheckSignals()
    return np.asarray(matching.column_of)


cdef class Matching:
    cdef const double[:, ::1] costs
    cdef double[::1] prices, lengths  # of each column
    cdef Py_ssize_t[::1] column_of, row_of, reached_from
    cdef uint8_t[::1] settled

    def __init__(self, const double[:, ::1] costs):
        k = costs.shape[0]
        self.costs, self.settled = costs, np.zeros(k, np.uint8)
        self.prices, self.lengths = np.min(costs, axis=0, initial=INFINITY), np.zeros(k)
        self.column_of, self.row_of, self.reached_from = np.full((3, k), -1, np.intp)

    cdef void add(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t j, k = self.costs.shape[0], row = start, end = -1
        cdef double length, base = 0
        for j in range(k):
            self.lengths[j], self.settled[j], self.reached_from[j] = INFINITY, False, start
        while row >= 0:
            end = -1
            for j in range(k):
                if not self.settled[j]:
                    length = base + self.costs[row, j] - self.prices[j]
                    if length < self.lengths[j]:
                        self.lengths[j], self.reached_from[j] = length, row
                    if end < 0 or self.lengths[j] < self.lengths[end]:
                        end = j
            self.settled[end], row = True, self.row_of[end]
            if row >= 0:
                base = self.lengths[end] - self.costs[row, end] + self.prices[end]
        for j in range(k):
            if self.settled[j]:
                self.prices[j] += self.lengths[j] - self.lengths[end]
        while end >= 0:
            row = self.row_of[end] = self.reached_from[end]
            end, self.column_of[row] = self.column_of[row], end


def crossover(const double[:, ::1] first, const double[:, ::1] second,
              const Py_ssize_t[::1] partners, uint64_t seed):
    """A child whose centre i is, by a fair coin, first[i] or second[partners[i]]."""
    cdef Py_ssize_t i, k = first.shape[0]
    cdef uint64_t state = mix(seed)
    if second.shape[0] != k or second.shape[1] != first.shape[1] or partners.shape[0] != k:
        raise ValueError("the parents and their match must have one shape")
    result = np.array(first)
    cdef double[:, ::1] child = result
    for i in range(k):
        if not 0 <= partners[i] < k:
            raise ValueError("a partner is out of range")
        if uniform(&state) < 0.5:
            child[i, :] = second[partners[i], :]
    return result


def mutate(const double[:, ::1] centers, const double[:, ::1] rows, const double[::1] errors,
           uint64_t seed):
    """A copy with one centre, drawn evenly, moved onto a row drawn in proportion to its error."""
    cdef uint64_t state = mix(seed)
    if not centers.shape[0] or not 0 < rows.shape[0] == errors.shape[0]:
        raise ValueError("there must be centres, and rows with one error each")
    if rows.shape[1] != centers.shape[1]:
        raise ValueError("the rows and the centres must have one width")
    result = np.array(centers)
    cdef double[:, ::1] mutant = result
    cdef Py_ssize_t moved = below(centers.shape[0], &state)
    cdef Py_ssize_t row = draw(&errors[0], errors.shape[0], &state)
    if row >= 0:
        mutant[moved, :] = rows[row, :]
    return result
