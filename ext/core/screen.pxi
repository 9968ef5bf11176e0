# What the screens share. A screen labels each row with the centre that `Rows.squared` puts
# nearest, the lower index on a tie, and exists only to make most of those calls needless.

# Factors that outweigh the rounding of a few float32 operations.
cdef float GROW = 1 + 2.0 ** -21, SHRINK = 1 - 2.0 ** -21


cdef class Screen(Job):
    cdef Rows rows
    cdef Sums sums  # kept up to date with the labels; None if they are wanted only once
    cdef Py_ssize_t k, d
    cdef int32_t *labels
    cdef double *centers
    cdef float *drift  # how far each centre last moved, in the frame and rounded up
    cdef bint fresh  # there are no bounds yet
    cdef bint tied  # in the last pass, some row may have been equally near two centres
    cdef bint overflowed  # some row has no finite distance
    cdef double *errors  # if labels are wanted only once, each row's may be measured too
    cdef Sums totals  # and the row added to these

    cdef bind(self, Rows rows, Py_ssize_t k, int32_t *labels, Sums sums, double cycles, pool):
        rows.frame()
        self.rows, self.k, self.d, self.labels, self.sums = rows, k, rows.d, labels, sums
        self.centers = <double *>self.take(8 * k * rows.d)
        self.drift = <float *>self.zeros(4 * k)
        self.fresh = True
        # Bounds skip most rows after the first pass, so threads need more work to repay them.
        self.plan(rows.n, cycles, pool if sums is None or rows.n * cycles > 2e6 else None)
        if sums is not None:
            sums.share(self, rows)

    cdef void label(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        pass

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i, first, step = round_up(1 + (1 << 17) // self.rows.stride, 192)
        if self.errors == NULL:
            self.label(start, stop, worker)
            return
        for first from start <= first < stop by step:  # while the rows are in cache
            self.label(first, min(first + step, stop), worker)
            for i in range(first, min(first + step, stop)):
                self.errors[i] = self.rows.squared(i, self.centers + self.labels[i] * self.d)
                if self.totals is not None:
                    self.totals.add(self.rows, i, self.labels[i], self.rows.weight(i), worker)

    cdef void prepare(self) noexcept nogil:
        """Lay out `centers` for the kernel. Unless `fresh`, only those with drift have changed."""

    cdef void load(self, const double *centers) noexcept nogil:
        cdef Py_ssize_t j, d = self.d
        self.tied = False
        if not self.fresh:
            for j in range(self.k):
                self.drift[j] = 0
                if memcmp(self.centers + j * d, centers + j * d, 8 * d):
                    self.drift[j] = self.above(
                        simd.exact(centers + j * d, 1, self.centers + j * d, d)
                    )
        memcpy(self.centers, centers, 8 * self.k * d)
        self.prepare()

    cdef assign(self, const double *centers):
        self.load(centers)
        self.run()
        if self.sums is not None:
            self.sums.gather()
            self.fresh = False

    cdef inline float above(self, double squared) noexcept nogil:
        """A length in the frame that is no less than the root of this."""
        return <float>(sqrt(squared) * self.rows.view.scale) * GROW + <float>1e-15

    cdef inline float framed_center(self, Py_ssize_t label, float *out) noexcept nogil:
        cdef const double *center = self.centers + label * self.d if label < self.k else NULL
        return self.rows.framed_point(center, out)

    cdef inline int32_t decide(self, Py_ssize_t i, const int32_t *among,
                               Py_ssize_t count) noexcept nogil:
        """The nearest of `count` centres: those listed, in rising order, or else the first."""
        cdef Py_ssize_t at, j, nearest = 0
        cdef double squared, best = INFINITY
        cdef bint tied = False
        for at in range(count):
            j = at if among == NULL else among[at]
            squared = self.rows.squared(i, self.centers + j * self.d)
            if squared <= best:
                tied = squared == best
                if not tied:
                    best, nearest = squared, j
        if tied:
            self.tied = True
        if best == INFINITY:
            self.overflowed = True
        return <int32_t>nearest

    cdef inline void relabel(self, Py_ssize_t i, int32_t label, Py_ssize_t worker) noexcept nogil:
        cdef int32_t old = self.labels[i]
        if label != old:
            self.labels[i] = label
            if self.sums is not None:
                if old >= 0:
                    self.sums.add(self.rows, i, old, -self.rows.weight(i), worker)
                self.sums.add(self.rows, i, label, self.rows.weight(i), worker)
