# The m nearest centres of each row, where each centre may add a bias to its squared distances.
#
# Bytes, or else float32 products, give a lower bound for every centre. The m or so lowest are
# measured, and then any others whose bound is within the m-th best.
#
# Where the centres spread mostly along one axis, as those of image patches do, only the rest is
# rounded to bytes, which sharpens the bounds. The centres are also laid out in order along it,
# and a row skips each span of them that is too far along the axis alone.

cdef enum:
    RANKED_ROWS = 24  # bounded together; a multiple of every kernel's BYTE_ROWS


cdef struct Scratch:  # one worker's
    pt_query queries[RANKED_ROWS]
    pt_query *listed[RANKED_ROWS]
    float *framed
    uint8_t *quantised
    float *lower
    float *minima
    int32_t *found
    float *least  # for each row, the least bound in each span
    int32_t *spans
    float *rest  # of a vector, without its part along the axis
    float norms[RANKED_ROWS]
    float places[RANKED_ROWS]
    char padding[64]


cdef float first_axis(const float *points, Py_ssize_t count, Py_ssize_t padded,
                      float *axis) noexcept nogil:
    """Find it by power iteration on some of the points, around the origin, and return its share
    of their squares. `axis` has room for two vectors."""
    cdef Py_ssize_t _, i, step = 1 + count // 128
    cdef float *pull = axis + padded
    cdef const float *point
    cdef float length = 0, total = 0
    memcpy(axis, points, 4 * padded)
    for _ in range(5):
        memset(pull, 0, 4 * padded)
        total = 0
        for i from 0 <= i < count by step:
            point = points + i * padded
            total += simd.dot(point, point, padded)
            simd.blend(pull, 1, pull, simd.dot(point, axis, padded), point, padded)
        length = sqrtf(simd.dot(pull, pull, padded))
        if not 1e-15 < length < 1e15:
            return 0
        simd.blend(axis, 1 / length, pull, 0, pull, padded)
    return length / total


cdef class Layout(Job):
    cdef Ranking ranking

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t group
        for group in range(start, stop):
            self.ranking.lay_out(group * PT_GROUP, self.ranking.scratches + worker)


cdef class Ranking(Job):
    """A subclass fills `framed` and `biases`, calls `publish`, and says how to `measure`."""

    cdef Rows rows
    cdef const int64_t *index  # of the rows to rank; null for all
    cdef pt_rows view  # the rows, in the frame of the centres
    cdef Py_ssize_t k, d, m, padded, slots, pitch, width, span, most_spans
    cdef float *framed  # (slots, padded); zeros for a centre that is too far for the frame
    cdef float *norms  # their squared norms
    cdef double *biases  # in the frame
    cdef ByteCenters in_bytes
    cdef float *transposed  # without bytes: -2 times the centres, (d, pitch); then their offsets
    cdef int32_t *order  # the centre in each slot
    cdef float *axis  # of unit length
    cdef float *edges  # for each span, its lowest and highest place on the axis, and least bias
    cdef float share  # of the centres' spread that lies along it
    cdef Py_ssize_t judged  # how many centres there were then
    cdef bint ordered
    cdef Scratch *scratches
    cdef int32_t *nearest  # out: (rows, m), the lower index first on a tie
    cdef double *scores  # out: their squared distances plus biases
    cdef bint tied  # out: some row may be equally near its first two

    cdef allocate(self, Rows frame, Py_ssize_t k, Py_ssize_t m, pool, screen=None):
        """Make room for up to k centres, in the frame of these rows."""
        cdef Py_ssize_t r, worker, d = frame.d, workers = 1 if pool is None else pool.size
        cdef Scratch *scratch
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
        self.span = round_up(1 + 12288 // self.padded, PT_GROUP)  # stays in cache
        self.span = max(min(self.span, 128), PT_GROUP)
        self.most_spans = round_up(parts(self.slots, self.span), PT_GROUP)
        self.order = <int32_t *>self.take(4 * self.slots)
        self.edges = <float *>self.take(12 * self.most_spans)
        self.scratches = <Scratch *>self.zeros(workers * sizeof(Scratch))
        for worker in range(workers):
            scratch = self.scratches + worker
            scratch.framed = <float *>self.zeros(4 * RANKED_ROWS * self.padded)
            scratch.quantised = <uint8_t *>self.take(RANKED_ROWS * self.padded)
            scratch.lower = <float *>self.take(4 * RANKED_ROWS * self.pitch)
            scratch.minima = <float *>self.take(4 * self.width)
            scratch.found = <int32_t *>self.take(4 * self.slots)
            scratch.rest = <float *>self.take(4 * self.padded)
            scratch.spans = <int32_t *>self.take(4 * self.most_spans)
            scratch.least = <float *>self.take(4 * RANKED_ROWS * self.most_spans)
            for r in range(RANKED_ROWS):
                scratch.queries[r].lower = scratch.lower + r * self.pitch
                scratch.queries[r].least = scratch.least + r * self.most_spans

    cdef void lay_out(self, Py_ssize_t first, Scratch *scratch) noexcept nogil:
        cdef Py_ssize_t slot, label, j
        cdef const float *center
        cdef float offset, along
        for slot in range(first, first + PT_GROUP):
            label, offset = self.order[slot], INFINITY
            center = self.framed + label * self.padded
            if label < self.k:
                self.prepare(label)
                offset = <float>(
                    self.norms[label] * deflation(self.d)
                    + self.biases[label] - fabs(self.biases[label]) * 2.0 ** -20
                )
            if self.in_bytes is not None:
                center = self.projected(center, scratch.rest, &along)
                self.in_bytes.put(slot, center, offset, along)
                continue
            for j in range(self.d):
                self.transposed[j * self.pitch + slot] = -2 * center[j]
            self.transposed[self.d * self.pitch + slot] = offset
        if self.in_bytes is not None:
            self.in_bytes.pack(first)

    cdef inline const float *projected(self, const float *vector, float *rest,
                                       float *along) noexcept nogil:
        along[0] = 0
        if not self.ordered:
            return vector
        along[0] = simd.dot(vector, self.axis, self.padded)
        simd.blend(rest, 1, vector, -along[0], self.axis, self.padded)
        return rest

    cdef void prepare(self, Py_ssize_t label) noexcept nogil:
        """Bring a centre's `framed`, `norms` and `biases` up to date."""

    cdef publish(self, const float *roughly):
        """`roughly` holds the centres near enough to put them in order."""
        cdef Layout job = Layout.__new__(Layout)
        cdef Py_ssize_t slot
        for slot in range(self.slots):
            self.order[slot] = <int32_t>slot
        self.ordered = self.in_bytes is not None and self.k >= PT_GROUP and self.sort(roughly)
        job.ranking = self
        job.plan(parts(self.k, PT_GROUP), PT_GROUP * (100 + 2 * self.d), self.pool)
        job.run()
        if self.in_bytes is not None:
            self.in_bytes.settle(round_up(self.k, PT_GROUP))
        if self.ordered:
            self.find_edges()

    cdef bint sort(self, const float *centers) except -1:
        """Put the centres in order along their first axis, if that holds much of their spread."""
        cdef Py_ssize_t label, padded = self.padded
        if self.axis == NULL:
            self.axis = <float *>self.zeros(8 * padded)
        if self.k >= 2 * self.judged:
            self.judged = self.k
            self.share = first_axis(centers, self.k, padded, self.axis)
        if not self.share > 0.4:
            return False
        places = np.empty(self.k)
        cdef double *place = doubles_of(places, self.k)
        for label in range(self.k):
            place[label] = simd.dot(centers + label * padded, self.axis, padded)
        order = places.argsort().astype(np.int32)
        memcpy(self.order, labels_of(order, self.k, self.k), 4 * self.k)
        return True

    cdef void find_edges(self) noexcept nogil:
        cdef Py_ssize_t slot, label
        cdef float *edges
        cdef float place, doubt
        for slot in range(self.k):
            label, edges = self.order[slot], self.edges + 3 * (slot // self.span)
            if slot % self.span == 0:
                edges[0], edges[1], edges[2] = INFINITY, -INFINITY, INFINITY
            place = self.in_bytes.terms[3 * self.slots + slot]
            doubt = sqrtf(self.norms[label]) * (1 - deflation(self.d))
            edges[0], edges[1] = min(edges[0], place - doubt), max(edges[1], place + doubt)
            edges[2] = min(edges[2], <float>(self.biases[label] - fabs(self.biases[label]) * 1e-6))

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
        cdef const float *center = self.framed + label * self.padded
        return simd.rough(framed, center, self.padded) + self.biases[label]

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Scratch *scratch = self.scratches + worker
        cdef Py_ssize_t first, r, count
        for first from start <= first < stop by RANKED_ROWS:
            count = min(<Py_ssize_t>RANKED_ROWS, stop - first)
            for r in range(count):
                simd.frame_row(&self.view, self.row_at(first + r), scratch.framed + r * self.padded)
            self.bound(scratch, count)
            for r in range(count):
                self.fetch(first + r + RANKED_ROWS)
                self.select(scratch, r, first + r)

    cdef inline void bound(self, Scratch *scratch, Py_ssize_t count) noexcept nogil:
        """Fill `lower`, and for bytes `least`. Bounds from floats lack the row's `base`."""
        cdef Py_ssize_t r, span, slots = round_up(self.k, PT_GROUP)
        cdef Py_ssize_t spans = parts(slots, self.span)
        cdef float *framed
        cdef pt_rounding rounding
        for r in range(count):
            framed = scratch.framed + r * self.padded
            if self.in_bytes is None:
                scratch.norms[r] = simd.dot(framed, framed, self.padded)
                scratch.queries[r].base = scratch.norms[r] * deflation(self.d) - TINY
                memcpy(scratch.queries[r].lower, self.transposed + self.d * self.pitch, 4 * slots)
                continue
            rounding = simd.quantise(self.projected(framed, scratch.rest, scratch.places + r),
                                     self.padded, 0, scratch.quantised + r * self.padded)
            self.in_bytes.ask(scratch.queries + r, scratch.quantised + r * self.padded, &rounding,
                              scratch.places[r])
            scratch.norms[r] = rounding.squared + scratch.places[r] * scratch.places[r]
            scratch.listed[r] = scratch.queries + r
            if spans >= 2 * self.m:
                for span in range(round_up(spans, PT_GROUP)):
                    scratch.queries[r].least[span] = INFINITY
        if self.in_bytes is None:
            simd.product(scratch.framed, self.padded, 1, count, self.d, self.transposed, self.k,
                         self.pitch, scratch.lower)
        elif self.ordered and spans >= max(6, 2 * self.m) and 2 * self.m <= PT_GROUP:
            self.bound_near(scratch, count, spans)
        else:
            for span in range(spans):
                self.bound_span(scratch, count, span)

    cdef inline void bound_span(self, Scratch *scratch, Py_ssize_t count,
                                Py_ssize_t span) noexcept nogil:
        cdef Py_ssize_t first = span * self.span
        self.in_bytes.bound(scratch.listed, count, first,
                            min(self.span, round_up(self.k, PT_GROUP) - first), span)

    cdef void bound_near(self, Scratch *scratch, Py_ssize_t count, Py_ssize_t spans) noexcept nogil:
        """Bound the span at each row's place, and then only those in reach of its m best."""
        cdef Py_ssize_t r, span, listed, place, start, slot, label
        cdef Py_ssize_t own[RANKED_ROWS]
        cdef float lows[RANKED_ROWS]
        cdef float highs[RANKED_ROWS]
        cdef float limits[RANKED_ROWS]
        cdef float along, doubt, gap, low, shrink = deflation(self.d)
        cdef const float *lower
        cdef double limit, size
        for r in range(count):
            span, along = 0, scratch.places[r]
            doubt = sqrtf(scratch.norms[r]) * (1 - shrink) + <float>1e-15
            lows[r], highs[r], limits[r], own[r] = along - doubt, along + doubt, INFINITY, -1
            if not scratch.norms[r] < FAR:
                continue
            for place in range(self.k // self.span - 1):  # only whole spans
                span += self.edges[3 * place + 1] < along
            own[r], scratch.listed[0], start = span, scratch.queries + r, span * self.span
            self.bound_span(scratch, 1, span)
            lower = scratch.queries[r].lower + start
            low = simd.cutoff(lower, self.span, self.m, scratch.minima, PT_GROUP)
            simd.between(lower, self.span, -INFINITY, low, scratch.found)
            limit = -INFINITY
            for place in range(self.m):
                slot = start + scratch.found[place]
                label = self.order[slot]
                size = scratch.norms[r] + self.norms[label] + fabs(self.biases[label])
                limit = max(
                    limit, self.in_bytes.upper(scratch.queries + r, slot) + 3 * (1 - shrink) * size
                )
            limits[r] = <float>(limit + fabs(limit) * 1e-6)
        for span in range(spans):
            listed = 0
            for r in range(count):
                gap = max(self.edges[3 * span] - highs[r], lows[r] - self.edges[3 * span + 1], 0)
                scratch.listed[listed] = scratch.queries + r
                low = gap * gap * shrink + self.edges[3 * span + 2]
                listed += (low <= limits[r]) & (span != own[r])
            self.bound_span(scratch, listed, span)

    cdef inline void select(self, Scratch *scratch, Py_ssize_t r, Py_ssize_t at) noexcept nogil:
        cdef Py_ssize_t place, slot, label, m = self.m, i = self.row_at(at)
        cdef Py_ssize_t slots = round_up(self.k, PT_GROUP), spans = parts(slots, self.span)
        cdef int32_t *nearest = self.nearest + at * m
        cdef double *scores = self.scores + at * m
        cdef const float *framed = scratch.framed + r * self.padded
        cdef const pt_query *query = scratch.queries + r
        cdef double base = query.base if self.in_bytes is None else 0
        cdef float low = INFINITY, high
        for place in range(m):
            nearest[place], scores[place] = INT32_MAX, INFINITY
        if not scratch.norms[r] < FAR or 2 * m > self.k:
            for label in range(self.k):
                self.enter(nearest, scores, label, self.measure(i, framed, label))
            return
        if self.in_bytes is None or spans < 2 * m:
            spans, low = 0, simd.cutoff(query.lower, slots, m, scratch.minima, self.width)
        elif self.ordered and 1 < m <= PT_GROUP // 2:  # neighbours share a span
            simd.between(query.least, round_up(spans, PT_GROUP), -INFINITY,
                         simd.least(query.least, round_up(spans, PT_GROUP)), scratch.spans)
            slot = scratch.spans[0] * self.span
            low = simd.cutoff(query.lower + slot, min(self.span, slots - slot), m, scratch.minima,
                              PT_GROUP)
        if spans:
            low = min(low, simd.cutoff(query.least, round_up(spans, PT_GROUP), m, scratch.minima,
                                       self.width), <float>2.0 ** 126)
        for place in range(self.listed(scratch, query, spans, -INFINITY, low)):
            label = self.order[scratch.found[place]]
            self.enter(nearest, scores, label, self.measure(i, framed, label))
        high = <float>min(scores[m - 1] - base, 2.0 ** 126)
        high += fabsf(high) * <float>1e-6
        for place in range(self.listed(scratch, query, spans, low, high)):
            slot = scratch.found[place]
            if query.lower[slot] + base <= scores[m - 1]:
                label = self.order[slot]
                self.enter(nearest, scores, label, self.measure(i, framed, label))

    cdef inline Py_ssize_t listed(self, Scratch *scratch, const pt_query *query, Py_ssize_t spans,
                                  float low, float high) noexcept nogil:
        """Put the slots with low < bound <= high in `found`; by way of `spans`, if any."""
        cdef Py_ssize_t place, at, first, added, count = 0, slots = round_up(self.k, PT_GROUP)
        if not spans:
            return simd.between(query.lower, slots, low, high, scratch.found)
        for place in range(
            simd.between(query.least, round_up(spans, PT_GROUP), -INFINITY, high, scratch.spans)
        ):
            first = scratch.spans[place] * self.span
            added = simd.between(query.lower + first, min(self.span, slots - first), low, high,
                                 scratch.found + count)
            for at in range(count, count + added):
                scratch.found[at] += <int32_t>first
            count += added
        return count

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
    job.allocate(rows, k, m, pool, screen)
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
            job.judged = 1 << 30  # and its place along any axis is unknown
        if bias != NULL:
            job.biases[label] = rows.in_frame(bias[label])
    job.publish(job.framed)
    job.rank_all(job.point_at(rows, None))
    scores /= job.view.scale
    scores /= job.view.scale
    return nearest, scores, job.tied
