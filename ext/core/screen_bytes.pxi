# The screen for many columns and centres. Rows and centres are rounded to bytes, and
#     |x.c - x'.c'| <= |x - x'| |c| + |x'| |c - c'|
# turns their product into a lower bound on the distance. Only centres whose bound is under the
# best distance so far are measured. Yinyang bounds, one a row for each group of centres, skip
# whole groups.

cdef struct Pending:
    pt_query query
    Py_ssize_t row
    double squared  # from the centre that the row has now
    float *bounds
    int32_t *groups  # those that the bounds could not rule out
    Py_ssize_t n_groups


cdef struct Workspace:
    Pending *pending
    const pt_query **queries  # for each group, the rows that need it
    Py_ssize_t *n_queries
    float *framed
    Py_ssize_t measured  # exact distances taken
    char padding[24]


@cython.final
cdef class ByteScreen(Screen):
    cdef Py_ssize_t padded, quads, center_bytes, n_groups, group_size, slots, batch
    cdef uint8_t *quantised_centers
    cdef uint8_t *packed
    cdef pt_rounding *center_roundings
    cdef float *terms
    cdef float *group_drift
    cdef float roughness  # a centre's typical |c - c'| / |c|
    cdef float deflation  # covers the float32 rounding in a bound
    cdef Workspace *workspaces
    # For each row or, if labels are wanted only once, for each place in a worker's batch:
    cdef uint8_t *quantised
    cdef pt_rounding *roundings
    cdef float *upper
    cdef float *bounds

    cdef start(self, Rows rows, Py_ssize_t k, int32_t *labels, Sums sums, pool):
        cdef Py_ssize_t d = rows.d, worker
        self.bind(rows, k, labels, sums, 150 + 2 * d + k * (d + 32) / 64.0, pool)
        self.padded, self.quads = round_up(d, PT_PAD), parts(d, 4)
        self.center_bytes = 4 * (self.quads + parts(d, PT_CHUNK))
        self.deflation = 1 - (d + 32) * 2.0 ** -23
        self.group_size = round_up(parts(k, d // 2), PT_GROUP)  # bounds: at most half the input
        self.n_groups = parts(k, self.group_size)
        self.slots = self.n_groups * self.group_size
        self.batch = max(24, min(96, 49152 // self.slots // 24 * 24))  # keeps `lower` in cache
        self.block_size = round_up(self.block_size, self.batch)
        self.quantised_centers = <uint8_t *>self.take(self.slots * self.padded)
        self.packed = <uint8_t *>self.take(self.slots * self.center_bytes)
        self.center_roundings = <pt_rounding *>self.take(self.slots * sizeof(pt_rounding))
        self.terms = <float *>self.take(12 * self.slots)
        self.group_drift = <float *>self.take(4 * self.n_groups)
        self.workspaces = <Workspace *>self.zeros(self.workers * sizeof(Workspace))
        for worker in range(self.workers):
            self.furnish(self.workspaces + worker)
        cdef Py_ssize_t kept = rows.n if sums is not None else self.workers * self.batch
        self.quantised = <uint8_t *>self.take(kept * self.padded)
        self.roundings = <pt_rounding *>self.take(kept * sizeof(pt_rounding))
        self.upper = <float *>self.take(4 * kept)
        self.bounds = <float *>self.take(4 * kept * self.n_groups)

    cdef furnish(self, Workspace *space):
        cdef Py_ssize_t r, groups = self.n_groups
        cdef Py_ssize_t pitch = self.slots + 16  # an odd number of cache lines
        cdef float *lower = <float *>self.take(4 * self.batch * pitch)
        cdef float *least = <float *>self.take(4 * self.batch * groups)
        cdef int32_t *lists = <int32_t *>self.take(4 * self.batch * groups)
        space.pending = <Pending *>self.take(self.batch * sizeof(Pending))
        space.queries = <const pt_query **>self.take(groups * (self.batch + 1) * sizeof(void *))
        space.n_queries = <Py_ssize_t *>self.zeros(groups * sizeof(Py_ssize_t))
        space.framed = <float *>self.zeros(4 * self.padded)
        for r in range(self.batch):
            space.pending[r].query.lower = lower + r * pitch
            space.pending[r].query.least = least + r * groups
            space.pending[r].groups = lists + r * groups

    cdef bint is_sharp(self, const double *centers) noexcept nogil:
        """Try a few rows. Where clusters are tight and far apart, bytes rule out too little."""
        cdef Py_ssize_t count = min(self.rows.n, self.batch)
        self.load(centers)
        self.block(0, count, 0)
        return self.workspaces.measured <= count * (2 + self.k / 12.0)

    cdef void prepare(self) noexcept nogil:
        cdef Py_ssize_t label, first
        cdef pt_rounding *rounding
        cdef bint moved
        cdef float squared
        cdef double roughness = 0
        memset(self.group_drift, 0, 4 * self.n_groups)
        for first from 0 <= first < self.slots by PT_GROUP:
            moved = False
            for label in range(first, first + PT_GROUP):
                rounding = self.center_roundings + label
                if self.fresh or label < self.k and self.drift[label]:
                    moved = True
                    squared = self.framed_center(label, self.workspaces.framed)
                    rounding[0] = simd.quantise(self.workspaces.framed, self.padded, 1,
                                                self.quantised_centers + label * self.padded)
                    self.terms[label] = squared * self.deflation
                    self.terms[self.slots + label] = rounding.step
                if label < self.k:
                    self.group_drift[first // self.group_size] = max(
                        self.group_drift[first // self.group_size], self.drift[label]
                    )
                if rounding.step:
                    roughness += rounding.residual / sqrtf(rounding.squared)
            if moved:
                simd.pack(self.quantised_centers + first * self.padded, self.padded, self.quads,
                          self.packed + first * self.center_bytes)
        # With this term as B, the error is at most (|x - x'| + roughness |x'|) B: one product.
        self.roughness = max(roughness / self.k, 1e-3)
        for label in range(self.slots):
            rounding = self.center_roundings + label
            self.terms[2 * self.slots + label] = max(
                sqrtf(rounding.squared), rounding.residual / self.roughness
            )

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Workspace *space = self.workspaces + worker
        cdef Py_ssize_t i, r, group, count = 0
        for i in range(start, stop):
            count += self.admit(i, space, count, worker)
            if count == self.batch or i == stop - 1:
                for group in range(self.n_groups):
                    simd.screen_bytes(
                        space.queries + group * (self.batch + 1), space.n_queries[group],
                        self.packed, self.quads, self.terms, self.slots, group * self.group_size,
                        self.group_size, group,
                    )
                    space.n_queries[group] = 0
                for r in range(count):
                    self.settle(space.pending + r, space, worker)
                count = 0

    cdef inline bint admit(self, Py_ssize_t i, Workspace *space, Py_ssize_t place,
                           Py_ssize_t worker) noexcept nogil:
        """Queue a row for the groups that may hold a nearer centre; false if there are none."""
        cdef Pending *pending = space.pending + place
        cdef Py_ssize_t kept = i if self.sums is not None else worker * self.batch + place
        cdef Py_ssize_t group, n_groups = self.n_groups, listed = 0
        cdef float *bounds = self.bounds + kept * n_groups
        cdef pt_rounding *rounding = self.roundings + kept
        cdef float upper = INFINITY, lowest = INFINITY, shrink = SHRINK
        cdef bint wanted
        if self.fresh:
            simd.frame_row(&self.rows.view, i, space.framed)
            rounding[0] = simd.quantise(space.framed, self.padded, 0,
                                        self.quantised + kept * self.padded)
            memset(bounds, 0, 4 * n_groups)
        if not rounding.squared < FAR:
            self.relabel(i, self.decide(i), worker)
            return False
        if not self.fresh:
            for group in range(n_groups):
                bounds[group] = (bounds[group] - self.group_drift[group]) * shrink
                lowest = min(lowest, bounds[group])
            upper = self.upper[i] = (self.upper[i] + self.drift[self.labels[i]]) * GROW
            if lowest > upper:
                return False
            self.prefetch(i + 2)
            pending.squared = self.rows.squared(i, self.centers + self.labels[i] * self.d)
            upper = self.upper[i] = self.above(pending.squared)
            if lowest > upper:
                return False
        for group in range(n_groups):
            wanted = not bounds[group] > upper
            space.queries[group * (self.batch + 1) + space.n_queries[group]] = &pending.query
            space.n_queries[group] += wanted
            pending.groups[listed] = <int32_t>group
            listed += wanted
        pending.row, pending.bounds, pending.n_groups = i, bounds, listed
        pending.query.bytes = self.quantised + kept * self.padded
        pending.query.base = rounding.squared * self.deflation - TINY
        pending.query.factor = -2 * rounding.step
        pending.query.slack = -2.01 * (
            rounding.residual + self.roughness * (sqrtf(rounding.squared) + rounding.residual)
        )
        return True

    cdef inline void prefetch(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t line
        if i < self.rows.n:
            for line in range(parts(min(self.rows.stride, 1024), 64)):
                pt_prefetch(self.rows.row(i) + 64 * line)
            for line in range(parts(min(self.padded, 1024), 64)):
                pt_prefetch(self.quantised + i * self.padded + 64 * line)

    cdef inline Py_ssize_t likeliest(self, const pt_query *query) noexcept nogil:
        """The centre with the lowest bound."""
        cdef Py_ssize_t group, best = 0, first
        cdef uint32_t bits
        cdef float lowest = INFINITY
        for group in range(self.n_groups):
            best = group if query.least[group] < lowest else best
            lowest = min(lowest, query.least[group])
        for first from best * self.group_size <= first < self.slots by PT_GROUP:
            bits = simd.within(query.lower + first, lowest)
            if bits:
                return min(first + pt_lowest_bit(bits), self.k - 1)
        return 0

    cdef inline float in_frame(self, double squared) noexcept nogil:
        return <float>(squared * self.rows.view.scale * self.rows.view.scale)

    cdef inline void settle(self, Pending *pending, Workspace *space, Py_ssize_t worker) noexcept nogil:
        """Measure the centres that the screen left, label the row and renew its bounds."""
        cdef Py_ssize_t i = pending.row, own = self.labels[i], size = self.group_size
        cdef Py_ssize_t nearest, label, listed, group, first
        cdef float *lower = pending.query.lower
        cdef float *least = pending.query.least
        cdef double squared, best
        cdef float limit, first_limit
        cdef uint32_t bits
        if self.fresh:
            own = self.likeliest(&pending.query)
            pending.squared = self.rows.squared(i, self.centers + own * self.d)
        nearest, best = own, pending.squared
        limit = first_limit = self.in_frame(best) * GROW + TINY
        for listed in range(pending.n_groups):
            group = pending.groups[listed]
            if least[group] > limit:
                continue
            for first from group * size <= first < (group + 1) * size by PT_GROUP:
                bits = simd.within(lower + first, limit)
                while bits:
                    label = first + pt_lowest_bit(bits)
                    bits &= bits - 1
                    if label == own or label >= self.k or lower[label] > limit:
                        continue
                    squared = self.rows.squared(i, self.centers + label * self.d)
                    space.measured += 1
                    lower[label] = min(self.in_frame(squared), STAND_IN) * SHRINK - TINY
                    if squared == best:
                        self.tied = True
                    if squared < best or squared == best and label < nearest:
                        nearest, best = label, squared
                        limit = self.in_frame(best) * GROW + TINY
        self.relabel(i, <int32_t>nearest, worker)
        if best == INFINITY:
            self.overflowed = True
        if self.sums is None:
            return
        lower[own] = min(self.in_frame(pending.squared), STAND_IN) * SHRINK - TINY
        self.upper[i] = self.above(best)
        if nearest != own:
            group = own // size
            pending.bounds[group] = min(pending.bounds[group], self.below(lower[own]))
        lower[nearest] = INFINITY
        for listed in range(pending.n_groups):
            group = pending.groups[listed]
            if least[group] <= first_limit:
                least[group] = simd.least(lower + group * size, size)
            pending.bounds[group] = self.below(least[group])

    cdef inline float below(self, float squared) noexcept nogil:
        return sqrtf(max(squared, <float>0)) * SHRINK
