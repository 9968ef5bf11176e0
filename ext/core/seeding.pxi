# Greedy k-means++: draw a few rows in proportion to their squared distance from the seeds so far,
# and keep the one that lowers the total most.

cdef enum:
    SEED_SPAN = 256  # rows under one partial total; fixed, so threads do not change the totals


@cython.final
cdef class Seeding(Job):
    cdef Py_ssize_t n, d, padded, spans, n_points
    cdef float *tiles
    cdef float *weights
    cdef float *closest
    cdef float *points
    cdef float *nearer  # (n_points, padded): `closest` if each point became a seed
    cdef double *totals  # (spans, n_points)
    cdef double *span_errors

    cdef start(self, Rows rows, Py_ssize_t trials, pool):
        cdef Py_ssize_t i, j, d = rows.d
        cdef double heaviest = 0
        cdef float reach = sqrtf(FAR)
        rows.frame()
        self.n, self.d, self.n_points = rows.n, d, round_up(trials, 4)
        self.padded, self.spans = round_up(rows.n, PT_SEED_TILE), parts(rows.n, SEED_SPAN)
        self.tiles = <float *>self.zeros(4 * self.padded * d)
        self.weights = <float *>self.zeros(4 * self.padded)
        self.closest = <float *>self.take(4 * self.padded)
        self.points = <float *>self.zeros(4 * self.n_points * d)
        self.nearer = <float *>self.take(4 * self.n_points * self.padded)
        self.totals = <double *>self.take(8 * self.spans * self.n_points)
        self.span_errors = <double *>self.zeros(8 * self.spans)
        self.plan(self.spans, SEED_SPAN * self.n_points * (d + 2) / 5.0, pool)
        for i in range(rows.n):
            heaviest = max(heaviest, rows.weight(i))
        for i in range(self.padded):
            self.closest[i] = STAND_IN
        for i in range(rows.n):
            simd.frame_row(&rows.view, i, self.points)
            for j in range(d):
                self.cell(i, j)[0] = max(-reach, min(reach, self.points[j]))
            self.weights[i] = <float>(rows.weight(i) / heaviest)
            self.span_errors[i // SEED_SPAN] += self.weights[i]

    cdef inline float *cell(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.tiles + (i // PT_SEED_TILE * self.d + j) * PT_SEED_TILE + i % PT_SEED_TILE

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t span, first
        for span in range(start, stop):
            first = span * SEED_SPAN
            simd.potentials(
                self.tiles + first * self.d, min(SEED_SPAN, self.padded - first) // PT_SEED_TILE,
                self.d, self.points, self.n_points, self.closest + first, self.weights + first,
                self.nearer + first, self.padded, self.totals + span * self.n_points,
            )

    cdef Py_ssize_t candidate(self, uint64_t *state) noexcept nogil:
        cdef double errors[SEED_SPAN]
        cdef Py_ssize_t i, first = SEED_SPAN * draw(self.span_errors, self.spans, state)
        if first < 0:  # every row is on a seed, as far as float32 can tell
            return <Py_ssize_t>(uniform(state) * self.n)
        cdef Py_ssize_t count = min(SEED_SPAN, self.n - first)
        for i in range(count):
            errors[i] = <double>self.closest[first + i] * self.weights[first + i]
        return first + max(0, draw(errors, count, state))

    cdef Py_ssize_t add_seed(self, Py_ssize_t trials, uint64_t *state) except -1:
        cdef Py_ssize_t candidates[32]
        cdef Py_ssize_t trial, j, span, best = 0
        cdef double total, lowest = INFINITY
        for trial in range(trials):
            candidates[trial] = self.candidate(state)
            for j in range(self.d):
                self.points[trial * self.d + j] = self.cell(candidates[trial], j)[0]
        self.run()
        for trial in range(trials):
            total = 0
            for span in range(self.spans):
                total += self.totals[span * self.n_points + trial]
            if total < lowest:
                lowest, best = total, trial
        memcpy(self.closest, self.nearer + best * self.padded, 4 * self.padded)
        for span in range(self.spans):
            self.span_errors[span] = self.totals[span * self.n_points + best]
        return candidates[best]


def seed_rows(Rows rows not None, Py_ssize_t k, uint64_t seed, pool=None):
    """The indices of k rows to start from. Costs k passes over a float32 copy of the rows."""
    if rows.n < 1 or not 0 < k < 1 << 31:
        raise ValueError("seeding needs a row, and a k that is positive and fits in 32 bits")
    cdef Seeding seeding = Seeding.__new__(Seeding)
    # The usual 2 + ln k trials, rounded up since the kernel tries four at a time.
    cdef Py_ssize_t trials = round_up(2 + <Py_ssize_t>log(k), 4)
    cdef uint64_t state = mix(seed)
    seeding.start(rows, trials, pool)
    return [seeding.add_seed(trials if index else 1, &state) for index in range(k)]
