# The m nearest centres of each row, where each centre may add a bias to its squared distances.
#
# Bytes, or else float32 products, give a lower bound for every centre. The m or so lowest are
# measured, and then any others whose bound is within the m-th best.

cdef enum:
    RANKED_ROWS = 24  # bounded together; a multiple of every kernel's BYTE_ROWS


cdef struct Bench:  # one worker's scratch
    pt_query queries[RANKED_ROWS]
    pt_query *listed[RANKED_ROWS]
    float *framed
    uint8_t *quantised
    float *lower
    float *minima
    int32_t *found
    float least
    char padding[64]


cdef class Layout(Job):
    cdef Ranking ranking

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t group
        for group in range(start, stop):
            self.ranking.lay_out(group * PT_GROUP)


cdef class Ranking(Job):
    """A subclass fills `framed` and `biases`, calls `publish`, and says how to `measure`."""

    cdef Rows rows
    cdef const int64_t *index  # of the rows to rank; null for all
    cdef pt_rows view  # the rows, in the frame of the centres
    cdef Py_ssize_t k, d, m, padded, slots, pitch, width, n_benches
    cdef float *framed  # (slots, padded); zeros for a centre that is too far for the frame
    cdef float *norms  # their squared norms
    cdef double *biases  # in the frame
    cdef ByteCenters in_bytes
    cdef float *transposed  # without bytes: -2 times the centres, (d, pitch); then their offsets
    cdef Bench *benches
    cdef int32_t *nearest  # out: (rows, m), the lower index first on a tie
    cdef double *scores  # out: their squared distances plus biases
    cdef bint tied  # out: some row may be equally near its first two

    cdef furnish(self, Rows frame, Py_ssize_t k, Py_ssize_t m, pool, screen=None):
        """Make room for up to k centres, in the frame of these rows."""
        cdef Py_ssize_t r, worker, d = frame.d
        cdef Bench *bench
        if not 0 < m <= k < 1 << 30:
            raise ValueError("there must be at least as many centres as are to be ranked")
        frame.frame()
        self.allocations, self.view, self.pool = [frame], frame.view, pool
        self.k, self.d, self.m, self.width = k, d, m, round_up(2 * m, PT_GROUP)
        self.padded, self.slots = round_up(d, PT_PAD), round_up(k, PT_GROUP)
        self.pitch = self.slots + 16  # an odd number of cache lines
        self.framed = <float *>self.zeros(4 * self.slots * self.padded)
        self.norms = <float *>self.zeros(4 * self.slots)
        self.biases = <double *>self.zeros(8 * self.slots)
        if has_bytes(d) and (d >= 24 if screen is None else screen == "bytes"):
            self.in_bytes = ByteCenters(k, d, self.slots)
        else:
            self.transposed = <float *>self.zeros(4 * (d + 1) * self.pitch)
        self.n_benches = 1 if pool is None else pool.size
        self.benches = <Bench *>self.zeros(self.n_benches * sizeof(Bench))
        for worker in range(self.n_benches):
            bench = self.benches + worker
            bench.framed = <float *>self.zeros(4 * RANKED_ROWS * self.padded)
            bench.quantised = <uint8_t *>self.take(RANKED_ROWS * self.padded)
            bench.lower = <float *>self.take(4 * RANKED_ROWS * self.pitch)
            bench.minima = <float *>self.take(4 * self.width)
            bench.found = <int32_t *>self.take(4 * self.slots)
            for r in range(RANKED_ROWS):
                bench.listed[r] = bench.queries + r
                bench.queries[r].lower = bench.lower + r * self.pitch
                bench.queries[r].least = &bench.least

    cdef void lay_out(self, Py_ssize_t first) noexcept nogil:
        cdef Py_ssize_t label, j
        cdef const float *center
        cdef float offset
        for label in range(first, first + PT_GROUP):
            center, offset = self.framed + label * self.padded, INFINITY
            if label < self.k:
                offset = <float>(
                    self.norms[label] * deflation(self.d)
                    + self.biases[label] - fabs(self.biases[label]) * 2.0 ** -20
                )
            if self.in_bytes is not None:
                self.in_bytes.put(label, center, offset)
                continue
            for j in range(self.d):
                self.transposed[j * self.pitch + label] = -2 * center[j]
            self.transposed[self.d * self.pitch + label] = offset
        if self.in_bytes is not None:
            self.in_bytes.pack(first)

    cdef publish(self):
        cdef Layout job = Layout.__new__(Layout)
        job.ranking = self
        job.plan(parts(self.k, PT_GROUP), PT_GROUP * (100 + 2 * self.d), self.pool)
        job.run()
        if self.in_bytes is not None:
            self.in_bytes.settle(round_up(self.k, PT_GROUP))

    cdef Py_ssize_t point_at(self, Rows rows, index) except -1:
        """Take these rows, or those of them that `index` lists; returns how many."""
        if rows.d != self.d:
            raise ValueError(f"expected {self.d} columns, got {rows.d}")
        self.rows, self.index = rows, indices_of(index, rows.n)
        self.view.data, self.view.doubles = rows.view.data, rows.view.doubles
        return rows.n if index is None else len(index)

    cdef rank_all(self, Py_ssize_t count):
        cdef double each = (self.d + 32) / (96.0 if self.in_bytes is not None else 24.0)
        self.plan(count, 200 + 2 * self.d + self.m * (40 + self.d / 4.0) + self.k * each, self.pool)
        self.block_size = round_up(self.block_size, RANKED_ROWS)
        self.run()

    cdef inline Py_ssize_t row_at(self, Py_ssize_t at) noexcept nogil:
        return at if self.index == NULL else self.index[at]

    cdef inline void fetch(self, Py_ssize_t at) noexcept nogil:
        fetch(self.rows.row(self.row_at(min(at, self.size - 1))), self.rows.stride)

    cdef double measure(self, Py_ssize_t i, const float *framed, Py_ssize_t label) noexcept nogil:
        """Row i's squared distance plus the bias, in the frame."""
        return simd.rough(framed, self.framed + label * self.padded, self.padded) + self.biases[label]

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Bench *bench = self.benches + worker
        cdef Py_ssize_t first, r, count
        cdef float norms[RANKED_ROWS]
        for first from start <= first < stop by RANKED_ROWS:
            count = min(<Py_ssize_t>RANKED_ROWS, stop - first)
            for r in range(count):
                simd.frame_row(&self.view, self.row_at(first + r), bench.framed + r * self.padded)
            self.bound(bench, count, norms)
            for r in range(count):
                self.fetch(first + r + RANKED_ROWS)
                self.select(bench, r, first + r, norms[r] < FAR)

    cdef inline void bound(self, Bench *bench, Py_ssize_t count, float *norms) noexcept nogil:
        """Fill `lower` with bounds that lack the row's own term, which goes to its `base`."""
        cdef Py_ssize_t r, first, slots = round_up(self.k, PT_GROUP)
        cdef Py_ssize_t span = round_up(1 + 16384 // self.padded, PT_GROUP)  # stays in cache
        cdef float *framed
        cdef pt_rounding rounding
        for r in range(count):
            framed = bench.framed + r * self.padded
            if self.in_bytes is None:
                norms[r] = simd.dot(framed, framed, self.padded)
                bench.queries[r].base = norms[r] * deflation(self.d) - TINY
                memcpy(bench.queries[r].lower, self.transposed + self.d * self.pitch, 4 * slots)
            else:
                rounding = simd.quantise(framed, self.padded, 0, bench.quantised + r * self.padded)
                self.in_bytes.ask(bench.queries + r, bench.quantised + r * self.padded, &rounding)
                norms[r] = rounding.squared
        if self.in_bytes is None:
            simd.product(bench.framed, self.padded, 1, count, self.d, self.transposed, self.k,
                         self.pitch, bench.lower)
            return
        for first from 0 <= first < slots by span:
            self.in_bytes.bound(bench.listed, count, first, min(span, slots - first), 0)

    cdef inline void select(self, Bench *bench, Py_ssize_t r, Py_ssize_t at,
                            bint bounded) noexcept nogil:
        cdef Py_ssize_t place, count, label, m = self.m, i = self.row_at(at)
        cdef Py_ssize_t slots = round_up(self.k, PT_GROUP)
        cdef int32_t *nearest = self.nearest + at * m
        cdef double *scores = self.scores + at * m
        cdef const float *framed = bench.framed + r * self.padded
        cdef const float *lower = bench.queries[r].lower
        cdef double base = bench.queries[r].base if self.in_bytes is None else 0
        cdef float low, high
        for place in range(m):
            nearest[place], scores[place] = INT32_MAX, INFINITY
        if not bounded or 2 * m > self.k:
            for label in range(self.k):
                self.enter(nearest, scores, label, self.measure(i, framed, label))
            return
        low = simd.cutoff(lower, slots, m, bench.minima, self.width)
        count = simd.between(lower, slots, -INFINITY, low, bench.found)
        for place in range(count):
            label = bench.found[place]
            self.enter(nearest, scores, label, self.measure(i, framed, label))
        high = <float>min(scores[m - 1] - base, 2.0 ** 126)
        count = simd.between(lower, slots, low, high + fabsf(high) * <float>2.0 ** -21, bench.found)
        for place in range(count):
            label = bench.found[place]
            if lower[label] + base <= scores[m - 1]:
                self.enter(nearest, scores, label, self.measure(i, framed, label))

    cdef inline void enter(self, int32_t *labels, double *scores, Py_ssize_t label,
                           double score) noexcept nogil:
        if score == scores[0]:
            self.tied = True
        insert(labels, scores, self.m, label, score)


@cython.final
cdef class ExactRanking(Ranking):
    cdef const double *centers

    cdef double measure(self, Py_ssize_t i, const float *framed, Py_ssize_t label) noexcept nogil:
        cdef double squared = self.rows.squared(i, self.centers + label * self.d)
        return squared * self.view.scale * self.view.scale + self.biases[label]


def rank_centers(Rows rows not None, centers, Py_ssize_t m, biases=None, pool=None, screen=None):
    """Each row's m nearest centres in float64, and their squared distances plus `biases`.

    Ties go to the lower index; the third result is false if none affected a first place. A row
    that is not finite gets a score or an index that is out of range.
    """
    cdef ExactRanking job = ExactRanking.__new__(ExactRanking)
    cdef Py_ssize_t label, k = len(centers)
    nearest, scores = np.empty((rows.n, m), np.int32), np.empty((rows.n, m))
    job.furnish(rows, k, m, pool, screen)
    job.centers = doubles_of(centers, k * rows.d)
    job.nearest = <int32_t *>address(nearest, 4, b"il", rows.n * m)
    job.scores = doubles_of(scores, rows.n * m)
    cdef const double *bias = NULL if biases is None else doubles_of(biases, k)
    for label in range(k):
        job.norms[label] = rows.framed_point(
            job.centers + label * rows.d, job.framed + label * job.padded
        )
        if job.norms[label] == STAND_IN:
            job.norms[label] /= 2  # a row of the frame may lie on the way to it
        if bias != NULL:
            job.biases[label] = rows.in_frame(bias[label])
    job.publish()
    job.rank_all(job.point_at(rows, None))
    scores /= job.view.scale
    scores /= job.view.scale
    return nearest, scores, job.tied
