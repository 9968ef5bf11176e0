# Hartigan's moves in batches. The clusters' sums are float32, in panels of PT_GROUP. A batch
# chooses from the sums as they stand, and then each panel takes its moves in the batch's order,
# so threads change nothing.

@cython.final
cdef class SparseClusters(Job):
    """k clusters of the rows that `order` lists, which have these `weights` and start in none.

    `labels`, and for each row its squared distance `errors` and the `margins` by which its next
    choice costs more, are as of the row's last batch. Only clusters that are `open` take rows.
    """

    cdef readonly object labels, choices, errors, margins, runners_up, masses, open
    cdef SparseRows rows
    cdef Py_ssize_t k, first
    cdef bint spherical
    cdef double scale  # brings the values near 1
    cdef const int64_t *order
    cdef const double *weights
    cdef float *panels
    cdef int32_t *label
    cdef int32_t *choice
    cdef int32_t *runner_up
    cdef double *error
    cdef double *margin
    cdef double *mass
    cdef double *square  # of the length of each sum
    cdef double *divisor  # turns a sum into the centre
    cdef const uint8_t *is_open

    def __init__(self, SparseRows rows not None, order, weights, Py_ssize_t k, bint spherical,
                 pool=None):
        cdef Py_ssize_t n = len(order)
        self.rows, self.k, self.spherical, self.pool = rows, k, spherical, pool
        self.allocations = [order, weights]
        self.order, self.weights = indices_of(order, rows.n), doubles_of(weights, n)
        self.scale = 1 if spherical else 2.0 ** -np.frexp(rows.largest)[1].item()
        self.labels, self.choices, self.runners_up = np.full((3, n), -1, np.int32)
        self.errors, self.margins = np.zeros((2, n))
        self.masses, self.open = np.zeros(k), np.ones(k, bool)
        self.label, self.choice = labels_of(self.labels, n, k), labels_of(self.choices, n, k)
        self.runner_up = labels_of(self.runners_up, n, k)
        self.error, self.margin = doubles_of(self.errors, n), doubles_of(self.margins, n)
        self.mass = doubles_of(self.masses, k)
        self.is_open = <const uint8_t *>address(self.open, 1, b"?", k)
        self.square, self.divisor = <double *>self.zeros(8 * k), <double *>self.zeros(8 * k)
        self.panels = <float *>self.zeros(4 * round_up(k, PT_GROUP) * rows.d)

    cdef check(self, Py_ssize_t start, Py_ssize_t stop):
        if not 0 <= start <= stop <= len(self.labels):
            raise ValueError("the batch is not among the rows")
        labels_of(self.labels[start:stop], stop - start, self.k)
        labels_of(self.choices[start:stop], stop - start, self.k)

    cdef inline void products(self, Py_ssize_t i, Py_ssize_t first, float *out) noexcept nogil:
        self.rows.simd.sparse_floats(
            self.rows.row(i), self.rows.values.doubles, self.rows.scales[i] * self.scale,
            self.rows.columns + self.rows.starts[i], self.rows.starts[i + 1] - self.rows.starts[i],
            self.panels + first * self.rows.d, out,
        )

    def choose(self, Py_ssize_t start, Py_ssize_t stop):
        """Set the `choices` of these rows."""
        cdef Py_ssize_t label
        self.check(start, stop)
        for label in range(self.k):
            self.divisor[label] = self.mass[label]
            if self.spherical:
                self.divisor[label] = sqrt(max(self.square[label], 0))
        self.first = start
        self.plan(stop - start, self.k * (8 + self.rows.entries() / 4), self.pool)
        self.run()

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t at, first, lane, lanes, label, i
        cdef float products[PT_GROUP]
        cdef double factors[PT_GROUP]
        cdef double norms[PT_GROUP]
        cdef double lowest[256]
        cdef double weight, squared, cost, own, inverse
        if stop - start > 256:
            for at from start <= at < stop by 256:
                self.block(at, min(at + 256, stop), worker)
            return
        start, stop = start + self.first, stop + self.first
        for at in range(start, stop):
            lowest[at - start] = self.margin[at] = INFINITY  # the second lowest, for now
            self.choice[at] = self.runner_up[at] = -1
        for first from 0 <= first < self.k by PT_GROUP:
            lanes = min(<Py_ssize_t>PT_GROUP, self.k - first)
            for lane in range(lanes):
                inverse = 1 / self.divisor[first + lane] if self.divisor[first + lane] > 1e-9 else 0
                factors[lane], norms[lane] = inverse, self.square[first + lane] * inverse * inverse
            for at in range(start, stop):
                i, weight = self.order[at], self.weights[at]
                own = self.rows.squared[i] * self.scale * self.scale
                self.products(i, first, products)
                for lane in range(lanes):
                    label = first + lane
                    squared = squared_distance(own, products[lane] * factors[lane], norms[lane])
                    cost = exchange_cost(
                        squared, self.divisor[label],
                        -weight if label == self.label[at] else weight, self.spherical,
                    )
                    if not (cost < self.margin[at] and self.is_open[label]):
                        continue
                    if cost < lowest[at - start]:
                        self.margin[at], self.runner_up[at] = lowest[at - start], self.choice[at]
                        lowest[at - start], self.choice[at] = cost, <int32_t>label
                        self.error[at] = squared
                    else:
                        self.margin[at], self.runner_up[at] = cost, <int32_t>label
        for at in range(start, stop):
            self.margin[at] -= lowest[at - start]

    def move(self, Py_ssize_t start, Py_ssize_t stop):
        """Move these rows to their `choices`; -1 takes one out of its cluster."""
        cdef Moving job = Moving.__new__(Moving)
        self.check(start, stop)
        job.owner, job.start, job.stop = self, start, stop
        moved = np.count_nonzero(self.labels[start:stop] != self.choices[start:stop])
        cycles = 1 + 800.0 * moved * self.rows.entries() / self.k
        job.plan(parts(self.k, PT_GROUP), cycles, self.pool)
        job.run()
        memcpy(self.label + start, self.choice + start, 4 * (stop - start))

    def total_error(self):
        """The error of the rows that are in clusters, in a unit of its own."""
        cdef Py_ssize_t at, label
        cdef double total = 0
        for at in range(len(self.labels)):
            if self.label[at] >= 0:
                total += self.weights[at] * self.rows.squared[self.order[at]]
        total *= self.scale * self.scale * (2 if self.spherical else 1)
        for label in range(self.k):
            if self.spherical:
                total -= 2 * sqrt(max(self.square[label], 0))
            elif self.mass[label] > 1e-9:
                total -= self.square[label] / self.mass[label]
        return total

    def between(self, points, Py_ssize_t count):
        """Squared distances from the first `count` rows to up to PT_GROUP rows. No row may be in
        a cluster yet."""
        cdef const int64_t *listed = indices_of(points, len(self.labels))
        cdef Py_ssize_t at, lane, lanes = min(len(points), <Py_ssize_t>PT_GROUP)
        cdef float products[PT_GROUP]
        cdef double norms[PT_GROUP]
        cdef double unit = self.scale * self.scale
        self.check(0, count)
        result = np.empty((lanes, count))
        cdef double *out = doubles_of(result, lanes * count)
        with nogil:
            for lane in range(lanes):
                norms[lane] = self.add(self.order[listed[lane]], lane, 1)
            for at in range(count):
                self.products(self.order[at], 0, products)
                for lane in range(lanes):
                    out[lane * count + at] = squared_distance(
                        self.rows.squared[self.order[at]] * unit, products[lane], norms[lane]
                    )
            for lane in range(lanes):
                self.add(self.order[listed[lane]], lane, -1)
        return result

    cdef inline double add(self, Py_ssize_t i, Py_ssize_t label, double weight) noexcept nogil:
        """Add a row to a sum, and return by how much its squared length grew."""
        cdef Py_ssize_t lane = label % PT_GROUP
        cdef float *sums = self.panels + (label - lane) * self.rows.d + lane
        cdef float *total
        cdef Py_ssize_t at
        cdef double before, grown = 0
        for at in range(self.rows.starts[i], self.rows.starts[i + 1]):
            total = sums + <Py_ssize_t>self.rows.columns[at] * PT_GROUP
            before = total[0]
            total[0] += <float>(weight * self.scale * self.rows.value(i, at))
            grown += (total[0] - before) * (total[0] + before)
        return grown

    cdef void move_within(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first,
                          Py_ssize_t last) noexcept nogil:
        """Make the moves of some rows, as far as they touch some clusters."""
        cdef Py_ssize_t at, side, label
        cdef double weight
        for at in range(start, stop):
            for side in range(2 if self.label[at] != self.choice[at] else 0):
                label = self.choice[at] if side else self.label[at]
                if first <= label < last:
                    weight = self.weights[at] if side else -self.weights[at]
                    self.square[label] += self.add(self.order[at], label, weight)
                    self.mass[label] += weight


cdef class Moving(Job):
    cdef SparseClusters owner
    cdef Py_ssize_t start, stop

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        self.owner.move_within(self.start, self.stop, start * PT_GROUP, stop * PT_GROUP)
