# The screen for few columns or few centres: float32 distances to every centre, and Hamerly's
# bound to skip rows. One float a row holds that bound: how much farther the next centre is.

cdef enum:
    FLOAT_BATCH = 512  # a multiple of PT_TILE


cdef inline void pack_center(float *packed, Py_ssize_t position, const float *framed, float squared,
                             Py_ssize_t d) noexcept nogil:
    """Lay out what `Screen.framed_center` gave, for `screen_floats`."""
    cdef float *slot = packed + position // 4 * 4 * (d + 2) + position % 4
    cdef float factor = 1 if d <= PT_DIRECT else -2
    cdef int32_t index = position % PT_SEGMENT
    cdef Py_ssize_t j
    memcpy(slot, &index, 4)
    slot[4] = squared
    for j in range(d):
        slot[8 + 4 * j] = factor * framed[j]
    if squared == STAND_IN:
        slot[8] = factor * sqrtf(STAND_IN)


@cython.final
cdef class FloatScreen(Screen):
    cdef float *packed
    cdef float *framed
    cdef float *flat  # the centres as rows, where they are few and long
    cdef Py_ssize_t padded, tile_size
    cdef float *gaps
    cdef float *loss  # by how much the gap of each cluster's rows may have closed
    cdef float *tiles

    cdef start(self, Rows rows, Py_ssize_t k, int32_t *labels, Sums sums, pool, bint along):
        self.bind(rows, k, labels, sums, 8 + rows.d + k * (rows.d + 6) / 16.0, pool)
        self.packed = <float *>self.take(4 * round_up(k, 4) * (self.d + 2))
        self.framed = <float *>self.take(4 * self.d)
        self.padded, self.tile_size = round_up(self.d, PT_PAD), PT_TILE * self.d
        if along and self.d >= PT_PAD:
            self.flat = <float *>self.zeros(4 * round_up(k, 4) * self.padded)
            self.tile_size = (k + 4) * PT_TILE + 4 * self.padded
        self.tiles = <float *>self.zeros(4 * self.workers * self.tile_size)
        if sums is not None:
            self.gaps = <float *>self.take(4 * rows.n)
            self.loss = <float *>self.take(4 * k)

    cdef void prepare(self) noexcept nogil:
        cdef Py_ssize_t label, fastest = 0, rest = self.d % PT_PAD
        cdef float *flat
        cdef float runner_up = 0
        for label in range(round_up(self.k, 4)):
            if self.fresh or label < self.k and self.drift[label]:
                pack_center(self.packed, label, self.framed, self.framed_center(label, self.framed),
                            self.d)
                if self.flat != NULL:
                    flat = self.flat + label * self.padded
                    memcpy(flat, self.framed, 4 * (self.d - rest))
                    memcpy(flat + self.padded - rest, self.framed + self.d - rest, 4 * rest)
        if self.fresh:
            return
        for label in range(1, self.k):
            runner_up = max(runner_up, min(self.drift[label], self.drift[fastest]))
            if self.drift[label] > self.drift[fastest]:
                fastest = label
        for label in range(self.k):
            self.loss[label] = GROW * (
                self.drift[label] + (runner_up if label == fastest else self.drift[fastest])
            )

    cdef void label(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef ptrdiff_t index[2 * FLOAT_BATCH]
        cdef Py_ssize_t i, end, count = 0
        cdef float *gaps = self.gaps
        cdef const float *loss = self.loss
        cdef const int32_t *labels = self.labels
        cdef float gap, shrink = SHRINK
        while start < stop:
            end = min(stop, start + FLOAT_BATCH)
            if self.fresh:
                for i in range(start, end):
                    index[count] = i
                    count += 1
            else:
                for i in range(start, end):
                    gap = (gaps[i] - loss[labels[i]]) * shrink
                    gaps[i] = gap
                    index[count] = i
                    count += not gap > 0
            start = end
            if count >= FLOAT_BATCH or start == stop:
                self.settle(index, count, worker)
                count = 0

    cdef void settle(self, const ptrdiff_t *index, Py_ssize_t count,
                     Py_ssize_t worker) noexcept nogil:
        cdef int32_t labels[2 * FLOAT_BATCH]
        cdef float gaps[2 * FLOAT_BATCH]
        cdef Py_ssize_t changed[2 * FLOAT_BATCH]
        cdef Py_ssize_t r, n_changed = 0
        simd.screen_floats(&self.rows.view, index, count, self.packed, self.flat, self.k,
                           self.tiles + worker * self.tile_size, labels, gaps)
        for r in range(count):
            if not gaps[r] > 0:
                labels[r] = self.decide(index[r], NULL, self.k)
        if self.sums is None:  # so this is the only pass, and the rows are consecutive
            memcpy(self.labels + index[0], labels, 4 * count)
            return
        for r in range(count):
            self.gaps[index[r]] = gaps[r]
            changed[n_changed] = r  # listed first, as a branch here would often be mispredicted
            n_changed += labels[r] != self.labels[index[r]]
        for r in range(n_changed):
            self.relabel(index[changed[r]], labels[changed[r]], worker)
