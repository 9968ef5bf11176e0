# Sums of rows that do not depend on the order of adding.
#
# Each term is split over a few fixed grids, coarse to fine, on each of which float64 adds without
# rounding. So threads, blocks, workers and shuffled rows all give the same bits, and taking a
# row out again leaves no trace of it.

cdef enum:
    MOST_LEVELS = 8


cdef inline int exponent_of(double value) noexcept nogil:
    cdef int exponent
    frexp(value, &exponent)
    return exponent


@cython.final
cdef class Grid:
    """The grids for `n` rows whose values and weights, where not 0, have these magnitudes."""

    cdef double magic[MOST_LEVELS]
    cdef double unit  # weights are summed as a further column of this value
    cdef readonly int levels

    def __init__(self, double n, double largest, double smallest, double heaviest, double lightest):
        self.unit = ldexp(1, exponent_of(largest))
        cdef int top = exponent_of(self.unit * heaviest), bits = 51 - exponent_of(n)
        cdef int finest = min(top - 56, exponent_of(min(smallest, self.unit) * lightest) - 24)
        self.levels = 0
        while top > finest and self.levels < MOST_LEVELS:
            top -= bits
            self.magic[self.levels] = ldexp(1.5, max(top + 52, -1022))
            self.levels += 1


@cython.final
cdef class Sums(Owner):
    """For each of k clusters, the weighted sum of its rows and their total weight."""

    cdef readonly Grid grid
    cdef readonly Py_ssize_t k, d
    cdef Py_ssize_t width, workers
    cdef double *totals  # worker 0 adds here
    cdef double *pending  # the other workers add here, until `gather`
    cdef uint8_t *touched

    def __init__(self, Grid grid not None, Py_ssize_t k, Py_ssize_t d):
        self.grid, self.k, self.d, self.workers = grid, k, d, 1
        self.width = grid.levels * (d + 1)
        self.totals = <double *>self.zeros(8 * k * self.width)

    cdef share(self, Job job, Rows rows):
        """Make room for the job's workers, taking some away if their sums would be too large."""
        cdef Py_ssize_t room = max(rows.n * rows.stride // 4, 1 << 25)
        job.workers = min(job.workers, 2 + room // (8 * self.k * self.width))
        if job.workers > self.workers:
            self.workers = job.workers
            self.pending = <double *>self.zeros(8 * (self.workers - 1) * self.spaced() * self.width)
            self.touched = <uint8_t *>self.zeros((self.workers - 1) * self.spaced())

    cdef inline Py_ssize_t spaced(self) noexcept nogil:
        return self.k + (64 if self.d < 64 else 1)  # keeps workers off each other's cache lines

    cdef inline void add(self, Rows rows, Py_ssize_t i, Py_ssize_t label, double weight,
                         Py_ssize_t worker) noexcept nogil:
        cdef double *sums = self.totals
        if worker:
            sums, label = self.pending, (worker - 1) * self.spaced() + label
            self.touched[label] = 1
        simd.accumulate(rows.row(i), rows.view.doubles, self.d, weight, self.grid.unit,
                        self.grid.magic, self.grid.levels, sums + label * self.width)

    cdef void gather(self) noexcept nogil:
        cdef Py_ssize_t slot, j
        cdef double *source
        cdef double *target
        for slot in range((self.workers - 1) * self.spaced()):
            if self.touched[slot]:
                self.touched[slot] = 0
                source = self.pending + slot * self.width
                target = self.totals + slot % self.spaced() * self.width
                for j in range(self.width):
                    target[j] += source[j]
                    source[j] = 0

    cdef inline double total(self, Py_ssize_t label, Py_ssize_t j) noexcept nogil:
        cdef const double *sums = self.totals + label * self.width + j
        cdef double total = 0
        cdef int level
        for level in range(self.grid.levels - 1, -1, -1):
            total += sums[level * (self.d + 1)]
        return total

    cdef inline double mass(self, Py_ssize_t label) noexcept nogil:
        return self.total(label, self.d) / self.grid.unit

    def add_rows(self, Rows rows not None, labels, double sign=1, pool=None):
        """Add each row to its cluster, or with sign -1 take it out. Label -1 is passed over."""
        cdef Summing job = Summing.__new__(Summing)
        if rows.d != self.d:
            raise ValueError(f"expected {self.d} columns, got {rows.d}")
        job.rows, job.sums, job.sign = rows, self, sign
        job.labels = labels_of(labels, rows.n, self.k)
        job.plan(rows.n, 15 + rows.d, pool)
        self.share(job, rows)
        job.run()
        self.gather()

    @property
    def parts(self):
        """A copy of the sums, grid by grid. Those of disjoint rows add up without rounding."""
        result = np.empty((self.k, self.width))
        memcpy(doubles_of(result, self.k * self.width), self.totals, 8 * self.k * self.width)
        return result

    @parts.setter
    def parts(self, values):
        values = np.array(values, np.float64, order="C")
        memcpy(self.totals, doubles_of(values, self.k * self.width), 8 * self.k * self.width)

    def clear(self):
        memset(self.totals, 0, 8 * self.k * self.width)

    def masses(self):
        """Each cluster's weight."""
        result = np.empty(self.k)
        cdef double *mass = doubles_of(result, self.k)
        cdef Py_ssize_t label
        for label in range(self.k):
            mass[label] = self.mass(label)
        return result

    def means(self):
        """Each cluster's mean, zero if it is empty, and its weight."""
        means, masses = np.zeros((self.k, self.d)), self.masses()
        cdef double *mean = doubles_of(means, self.k * self.d)
        cdef double *mass = doubles_of(masses, self.k)
        cdef Py_ssize_t label, j
        for label in range(self.k):
            if mass[label] > 0:
                for j in range(self.d):
                    mean[label * self.d + j] = self.total(label, j) / mass[label]
        return means, masses


cdef class Summing(Job):
    cdef Rows rows
    cdef Sums sums
    cdef const int32_t *labels
    cdef double sign

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, stop):
            if self.labels[i] >= 0:
                self.sums.add(self.rows, i, self.labels[i], self.sign * self.rows.weight(i), worker)
