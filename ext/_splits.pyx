"""The best test on each column for telling classes of rows apart."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

import numpy as np

cdef enum:
    _MAX_LISTED = 64

#: The most categories that one side of a test lists.
MAX_LISTED = _MAX_LISTED


# Rows on the two sides of a test. The entropy of the classes, summed over the rows of a side, is
# f(size) - sum of f(count) with f(x) = x ln x; `mixed` holds that sum for both sides together.
cdef struct Sides:
    const double* f
    const int32_t* total
    int32_t* left
    Py_ssize_t n_classes, n_rows, n_left
    double mixed


cdef inline void clear(Sides* s) noexcept nogil:
    cdef Py_ssize_t c
    s.n_left, s.mixed = 0, 0
    for c in range(s.n_classes):
        s.left[c] = 0
        s.mixed += s.f[s.total[c]]


cdef inline void move_left(Sides* s, Py_ssize_t c, int32_t count) noexcept nogil:
    cdef int32_t left = s.left[c], right = s.total[c] - left
    s.mixed += (s.f[left + count] - s.f[left]) + (s.f[right - count] - s.f[right])
    s.left[c] = left + count
    s.n_left += count


cdef inline double entropy(const Sides* s) noexcept nogil:
    return s.f[s.n_left] + s.f[s.n_rows - s.n_left] - s.mixed


# Stable counting sort of `keys` into `out` by one byte.
cdef void sort_byte(const uint32_t* keys, uint32_t* out, Py_ssize_t n, int shift) noexcept nogil:
    cdef uint32_t start[257]
    cdef Py_ssize_t i
    cdef uint32_t byte
    memset(start, 0, sizeof(start))
    for i in range(n):
        start[((keys[i] >> shift) & 255) + 1] += 1
    for i in range(255):
        start[i + 1] += start[i]
    for i in range(n):
        byte = (keys[i] >> shift) & 255
        out[start[byte]] = keys[i]
        start[byte] += 1


# The cheapest threshold, with missing cells (rank 0) on either side. Writes to `test` the last
# rank on the left and whether missing cells go left. Naming one of m thresholds costs ln m.
cdef double best_cut(Sides* s, const uint32_t* keys, int32_t* test) noexcept nogil:
    cdef Py_ssize_t i, n = s.n_rows, n_missing = 0, n_cuts = 0
    cdef int missing_left
    cdef double best = INFINITY
    while n_missing < n and keys[n_missing] >> 16 == 0:
        n_missing += 1
    for missing_left in range(0 if n_missing else 1, 2):
        clear(s)
        for i in range(0 if missing_left else n_missing, n - 1):
            move_left(s, keys[i] & 0xFFFF, 1)
            if keys[i] >> 16 != keys[i + 1] >> 16:
                n_cuts += 1
                if entropy(s) < best - 1e-7:
                    best, test[0], test[1] = entropy(s), keys[i] >> 16, missing_left
    return best + log(<double>n_cuts) if n_cuts else INFINITY


# The cheapest set of categories, grown one at a time. Writes their number and then their ranks
# to `test`. Each category on the shorter side costs the log of the choices left for it.
# `pairs` (class, count), `starts` and `rank` are scratch space of n + 1 entries.
cdef double best_subset(
    Sides* s, const uint32_t* keys, int32_t* test, uint32_t* pairs, int32_t* starts, int32_t* rank,
    Py_ssize_t most_listed,
) noexcept nogil:
    cdef Py_ssize_t i = 0, first, p, c, group, chosen, step, n_pairs = 0, n_groups = 0
    cdef double best = INFINITY, least, mixed, naming = 0
    clear(s)
    while i < s.n_rows:
        first, starts[n_groups], rank[n_groups] = i, n_pairs, keys[i] >> 16
        while i < s.n_rows and keys[i] >> 16 == keys[first] >> 16:
            s.left[keys[i] & 0xFFFF] += 1
            i += 1
        for p in range(first, i):
            c = keys[p] & 0xFFFF
            if s.left[c]:
                pairs[n_pairs] = (<uint32_t>s.left[c] << 16) | <uint32_t>c
                n_pairs += 1
                s.left[c] = 0
        n_groups += 1
    starts[n_groups] = n_pairs
    for step in range(min(n_groups - 1, most_listed, <Py_ssize_t>_MAX_LISTED)):
        least, chosen, mixed = INFINITY, 0, s.mixed
        for group in range(n_groups):
            if rank[group] < 0:
                continue
            for p in range(starts[group], starts[group + 1]):
                move_left(s, pairs[p] & 0xFFFF, pairs[p] >> 16)
            if entropy(s) < least - 1e-7:
                least, chosen = entropy(s), group
            for p in range(starts[group], starts[group + 1]):
                s.left[pairs[p] & 0xFFFF] -= pairs[p] >> 16
                s.n_left -= pairs[p] >> 16
            s.mixed = mixed
        for p in range(starts[chosen], starts[chosen + 1]):
            move_left(s, pairs[p] & 0xFFFF, pairs[p] >> 16)
        test[step + 1], rank[chosen] = rank[chosen], -1
        naming += log((n_groups - step) / (step + 1.0))
        if least + naming < best - 1e-7:
            best, test[0] = least + naming, step + 1
    return best - log(2.0)  # a set and its complement are one test


def best_splits(
    const uint16_t[:, ::1] ranks,
    const uint8_t[::1] nominal,
    const Py_ssize_t[::1] columns,
    const Py_ssize_t[::1] rows,
    const int32_t[::1] classes,
    const int32_t[::1] total,
    const double[::1] xlogx,
    Py_ssize_t most_listed,
):
    """For each of `columns`, the test that says most about the classes of `rows`.

    `ranks` (columns, rows) holds each cell's rank in its column, 0 if missing. `classes` has one
    entry for each of `rows`, `total` counts them, and xlogx[i] is i ln i. Returns the nats that
    each test saves, less the cost of naming it (-inf if the column is constant here), and the
    tests: (last rank on the left, missing goes left), or (count, ranks on the left...) if nominal.
    Ties go to the lower cut or category. O(rows) a column, and that again for each category
    listed. The caller has checked every index, and that there are 1 to 65,535 rows and classes.
    """
    cdef Py_ssize_t i, j, n = rows.shape[0]
    gains_array = np.empty(columns.shape[0])
    tests_array = np.zeros((columns.shape[0], _MAX_LISTED + 1), np.int32)
    cdef double[::1] gains = gains_array
    cdef int32_t[:, ::1] tests = tests_array
    cdef uint32_t[:, ::1] scratch = np.empty((4, n + 1), np.uint32)
    cdef int32_t[::1] left = np.empty(total.shape[0], np.int32)
    cdef uint32_t *keys = &scratch[0, 0]
    cdef uint32_t *spare = &scratch[1, 0]
    cdef uint32_t seen
    cdef const uint16_t* column
    cdef double before
    cdef Sides s
    s.f, s.total, s.left, s.n_classes, s.n_rows = &xlogx[0], &total[0], &left[0], total.shape[0], n
    with nogil:
        clear(&s)
        before = entropy(&s)
        for j in range(columns.shape[0]):
            column, seen = &ranks[columns[j], 0], 0
            for i in range(n):
                spare[i] = (<uint32_t>column[rows[i]] << 16) | <uint32_t>classes[i]
                seen |= spare[i]
            sort_byte(spare, keys, n, 16)
            if seen >> 24:
                sort_byte(keys, spare, n, 24)
                keys, spare = spare, keys
            if nominal[columns[j]]:
                gains[j] = before - best_subset(
                    &s, keys, &tests[j, 0], spare, <int32_t*>&scratch[2, 0],
                    <int32_t*>&scratch[3, 0], most_listed,
                )
            else:
                gains[j] = before - best_cut(&s, keys, &tests[j, 0])
    return gains_array, tests_array


def descend(
    const uint16_t[:, ::1] ranks,
    const int32_t[:, ::1] nodes,
    int32_t start,
    const Py_ssize_t[::1] rows,
):
    """The leaf that each of `rows` reaches from node `start`.

    A row of `nodes` is: column (-1 for a leaf), left child, right child, a number of runs, and
    then for each run of ranks that goes left its first rank and its length.
    The caller has checked that the nodes form a tree.
    """
    cdef Py_ssize_t i, run
    cdef int32_t at, rank
    cdef const int32_t* node
    cdef bint left
    leaves = np.empty(rows.shape[0], np.int32)
    cdef int32_t[::1] out = leaves
    with nogil:
        for i in range(rows.shape[0]):
            at, node = start, &nodes[start, 0]
            while node[0] >= 0:
                rank, left = ranks[node[0], rows[i]], False
                for run in range(node[3]):
                    left |= <uint32_t>(rank - node[4 + 2 * run]) < <uint32_t>node[5 + 2 * run]
                at = node[2 - left]
                node = &nodes[at, 0]
            out[i] = at
    return leaves
