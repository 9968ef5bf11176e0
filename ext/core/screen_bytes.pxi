# The screen for many columns and centres. Only centres whose bound, from bytes, is under the best
# distance so far are measured. Yinyang bounds, one a row for each group of centres, skip whole
# groups.

cdef struct Pending:
    pt_query query
    Py_ssize_t row
    Py_ssize_t own, nearest  # the centre that it starts from, and the nearest so far
    double own_squared, best  # their squared distances
    float limit  # `best` in the frame, rounded up


cdef struct Pair:
    int32_t place  # in the batch
    int32_t index  # of a group or a centre


cdef struct Workspace:
    Pending *pending
    pt_query **queries  # for each group, the rows that need it
    Py_ssize_t *n_queries
    float *framed
    Pair *hits
    Pair *survivors
    Py_ssize_t measured  # distances taken
    char padding[8]  # to a cache line


@cython.final
cdef class ByteScreen(Screen):
    cdef Py_ssize_t padded, n_groups, group_size, slots, batch
    cdef ByteCenters in_bytes
    cdef float *group_drift
    cdef float *singles  # the centres as float32
    cdef bint has_singles  # the rows are float32, and `singles` lose nothing
    cdef double tolerance
    cdef Workspace *workspaces
    # For each row or, if labels are wanted only once, for each place in a worker's batch:
    cdef uint8_t *quantised
    cdef pt_rounding *roundings
    cdef float *upper
    cdef float *bounds

    cdef start(self, Rows rows, Py_ssize_t k, int32_t *labels, Sums sums, pool):
        cdef Py_ssize_t d = rows.d, worker
        self.bind(rows, k, labels, sums, 150 + 2 * d + k * (d + 32) / 64.0, pool)
        self.padded = round_up(d, PT_PAD)
        self.tolerance = (d / 4.0 + 40) * 2.0 ** -24
        self.singles = <float *>self.take(4 * k * d)
        self.group_size = round_up(parts(k, d // 2), PT_GROUP)  # bounds: at most half the input
        self.n_groups = parts(k, self.group_size)
        self.slots = self.n_groups * self.group_size
        self.batch = max(24, min(96, 49152 // self.slots // 24 * 24))  # keeps `lower` in cache
        self.block_size = round_up(self.block_size, self.batch)
        self.in_bytes = ByteCenters(k, d, self.slots)
        self.group_drift = <float *>self.take(4 * self.n_groups)
        self.workspaces = <Workspace *>self.zeros(self.workers * sizeof(Workspace))
        for worker in range(self.workers):
            self.allocate(self.workspaces + worker)
        cdef Py_ssize_t kept = rows.n if sums is not None else self.workers * self.batch
        self.quantised = <uint8_t *>self.take(kept * self.padded)
        self.roundings = <pt_rounding *>self.take(kept * sizeof(pt_rounding))
        self.upper = <float *>self.take(4 * kept)
        self.bounds = <float *>self.take(4 * kept * self.n_groups)

    cdef allocate(self, Workspace *space):
        cdef Py_ssize_t r, groups = self.n_groups
        cdef Py_ssize_t pitch = self.slots + 16  # an odd number of cache lines
        cdef float *lower = <float *>self.take(4 * self.batch * pitch)
        cdef float *least = <float *>self.take(4 * self.batch * groups)
        space.hits = <Pair *>self.take((self.batch * groups + 1) * sizeof(Pair))
        space.survivors = <Pair *>self.take((self.batch * self.slots + 1) * sizeof(Pair))
        space.pending = <Pending *>self.take(self.batch * sizeof(Pending))
        space.queries = <pt_query **>self.take(groups * (self.batch + 1) * sizeof(void *))
        space.n_queries = <Py_ssize_t *>self.zeros(groups * sizeof(Py_ssize_t))
        space.framed = <float *>self.zeros(4 * self.padded)
        for r in range(self.batch * pitch):
            lower[r] = STAND_IN  # the kernel leaves most places past the last centre alone
        for r in range(self.batch):
            space.pending[r].query.lower = lower + r * pitch
            space.pending[r].query.least = least + r * groups

    cdef bint is_sharp(self, const double *centers) noexcept nogil:
        """Try a few rows. Where clusters are tight and far apart, bytes rule out too little."""
        cdef Py_ssize_t count = min(self.rows.n, self.batch)
        self.load(centers)
        self.label(0, count, 0)
        return self.workspaces.measured <= count * (2 + self.k / 12.0)

    cdef void prepare(self) noexcept nogil:
        cdef Py_ssize_t label, first
        cdef bint moved
        cdef float squared
        cdef bint lossless = not self.rows.view.doubles
        if lossless:
            for first in range(self.k * self.d):
                self.singles[first] = <float>self.centers[first]
                lossless &= self.singles[first] == self.centers[first]
        self.has_singles = lossless
        memset(self.group_drift, 0, 4 * self.n_groups)
        for first from 0 <= first < self.slots by PT_GROUP:
            moved = False
            for label in range(first, first + PT_GROUP):
                if self.fresh or label < self.k and self.drift[label]:
                    moved = True
                    squared = self.framed_center(label, self.workspaces.framed)
                    self.in_bytes.put(label, self.workspaces.framed, squared * deflation(self.d))
                if label < self.k:
                    self.group_drift[first // self.group_size] = max(
                        self.group_drift[first // self.group_size], self.drift[label]
                    )
            if moved:
                self.in_bytes.pack(first)
        self.in_bytes.settle(self.slots)

    cdef void label(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Workspace *space = self.workspaces + worker
        cdef Py_ssize_t i, group, first, count = 0, n_hits
        for i in range(start, stop):
            count += self.admit(i, space, count, worker)
            if count == self.batch or i == stop - 1:
                for group in range(self.n_groups):
                    first = group * self.group_size
                    self.in_bytes.bound(
                        space.queries + group * (self.batch + 1), space.n_queries[group], first,
                        min(self.group_size, self.k - first), group,
                    )
                    space.n_queries[group] = 0
                # Each step runs over the whole batch and lists work for the next without
                # branching, since which groups and centres pass cannot be predicted.
                n_hits = self.list_hits(space, count)
                self.measure_survivors(space, self.list_survivors(space, n_hits))
                self.conclude(space, count, n_hits, worker)
                count = 0

    cdef inline bint admit(self, Py_ssize_t i, Workspace *space, Py_ssize_t place,
                           Py_ssize_t worker) noexcept nogil:
        """Queue a row for the groups that may hold a nearer centre; false if there are none."""
        cdef Pending *pending = space.pending + place
        cdef Py_ssize_t kept = i if self.sums is not None else worker * self.batch + place
        cdef Py_ssize_t group, line, n_groups = self.n_groups, pitch = self.batch + 1
        cdef float *bounds = self.bounds + kept * n_groups
        cdef float *least = pending.query.least
        cdef const float *drift = self.group_drift
        cdef pt_query **queries = space.queries
        cdef Py_ssize_t *n_queries = space.n_queries
        cdef pt_rounding *rounding = self.roundings + kept
        cdef float bound, limit, lowest = INFINITY, shrink = SHRINK
        if self.fresh:
            simd.frame_row(&self.rows.view, i, space.framed)
            rounding[0] = simd.quantise(space.framed, self.padded, 0,
                                        self.quantised + kept * self.padded)
            memset(least, 0, 4 * n_groups)
            pending.limit = INFINITY
        if not rounding.squared < FAR:
            self.relabel(i, self.decide(i, NULL, self.k), worker)
            return False
        pending.row = i
        if not self.fresh:
            for group in range(n_groups):
                bound = bounds[group] = max((bounds[group] - drift[group]) * shrink, <float>0)
                least[group] = bound * bound * shrink
            for group in range(n_groups):
                lowest = min(lowest, bounds[group])
            self.upper[i] = (self.upper[i] + self.drift[self.labels[i]]) * GROW
            if lowest > self.upper[i]:
                return False
            self.begin(pending, self.labels[i])
            if lowest * lowest * shrink > pending.limit:
                self.upper[i] = sqrtf(pending.limit) * GROW
                return False
        limit = pending.limit
        for group in range(n_groups):
            queries[group * pitch + n_queries[group]] = &pending.query
            n_queries[group] += least[group] <= limit
        self.in_bytes.ask(&pending.query, self.quantised + kept * self.padded, rounding)
        i = min(i + self.batch, self.rows.n - 1)  # likely to be in the next batch
        pending.query.ahead, pending.query.ahead_end = self.rows.row(i), self.rows.row(i + 1)
        for line in range(parts(self.padded, 64)):
            pt_prefetch(pending.query.bytes + 64 * line)
        return True

    cdef inline double measure(self, Py_ssize_t i, Py_ssize_t label) noexcept nogil:
        """A squared distance, off by at most `tolerance` of itself."""
        cdef float squared
        if self.has_singles:
            squared = simd.rough(
                <const float *>self.rows.row(i), self.singles + label * self.d, self.d
            )
            if 1e-20 < squared < 1e30:
                return squared
        return self.rows.squared(i, self.centers + label * self.d)

    cdef inline float at_most(self, double squared) noexcept nogil:
        """A measured distance in the frame, rounded up; `at_least` rounds down."""
        return <float>(self.rows.in_frame(squared) * (1 + self.tolerance)) + TINY

    cdef inline float at_least(self, double squared) noexcept nogil:
        squared = self.rows.in_frame(squared) * (1 - self.tolerance)
        return <float>min(squared, <double>STAND_IN) - TINY

    cdef inline void begin(self, Pending *pending, Py_ssize_t label) noexcept nogil:
        pending.own = pending.nearest = label
        pending.own_squared = pending.best = self.measure(pending.row, label)
        pending.limit = self.at_most(pending.best)

    cdef inline void challenge(self, Pending *pending, Py_ssize_t label) noexcept nogil:
        cdef double squared = self.measure(pending.row, label), best = pending.best
        cdef bint nearer = squared < best
        pending.query.lower[label] = self.at_least(squared)
        if not fabs(squared - best) > 4 * self.tolerance * best:
            squared = self.rows.squared(pending.row, self.centers + label * self.d)
            best = self.rows.squared(pending.row, self.centers + pending.nearest * self.d)
            nearer = squared < best or squared == best and label < pending.nearest
            if squared == best:
                self.tied = True
        pending.nearest += (label - pending.nearest) * nearer
        pending.best = min(squared, best)
        pending.limit = self.at_most(pending.best)

    cdef inline Py_ssize_t likeliest(self, const pt_query *query) noexcept nogil:
        """The centre with the lowest bound, where every group has been screened."""
        cdef Py_ssize_t group, best = 0, first
        cdef uint32_t bits
        cdef float lowest = INFINITY
        for group in range(self.n_groups):
            best += (group - best) * (query.least[group] < lowest)
            lowest = min(lowest, query.least[group])
        for first from best * self.group_size <= first < self.slots by PT_GROUP:
            bits = simd.within(query.lower + first, lowest)
            if bits:
                return min(first + pt_lowest_bit(bits), self.k - 1)
        return 0

    cdef inline Py_ssize_t list_hits(self, Workspace *space, Py_ssize_t count) noexcept nogil:
        """List each row's groups in which some bound is within its best distance."""
        cdef Py_ssize_t place, group, n_hits = 0, n_groups = self.n_groups
        cdef Pending *pending
        cdef Pair *hits = space.hits
        for place in range(count):
            pending = space.pending + place
            if self.fresh:
                self.begin(pending, self.likeliest(&pending.query))
            for group in range(n_groups):
                hits[n_hits].place, hits[n_hits].index = <int32_t>place, <int32_t>group
                n_hits += pending.query.least[group] <= pending.limit
        return n_hits

    cdef inline Py_ssize_t list_survivors(self, Workspace *space, Py_ssize_t n_hits) noexcept nogil:
        """List the centres of those groups, other than the row's own, that are within it."""
        cdef Py_ssize_t hit, first, label, start, count = 0
        cdef Pending *pending
        cdef Pair *survivors = space.survivors
        cdef uint32_t bits
        for hit in range(n_hits):
            pending = space.pending + space.hits[hit].place
            start = space.hits[hit].index * self.group_size
            for first from start <= first < start + self.group_size by PT_GROUP:
                bits = simd.within(pending.query.lower + first, pending.limit)
                while bits:
                    label = first + pt_lowest_bit(bits)
                    bits &= bits - 1
                    survivors[count].place = space.hits[hit].place
                    survivors[count].index = <int32_t>label
                    count += (label != pending.own) & (label < self.k)
        return count

    cdef inline void measure_survivors(self, Workspace *space, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t at, label
        cdef Pending *pending
        for at in range(count):
            pending, label = space.pending + space.survivors[at].place, space.survivors[at].index
            if pending.query.lower[label] <= pending.limit:
                self.challenge(pending, label)
                space.measured += 1

    cdef inline void conclude(self, Workspace *space, Py_ssize_t count, Py_ssize_t n_hits,
                              Py_ssize_t worker) noexcept nogil:
        """Label the rows, and bound their distances to all centres but the nearest."""
        cdef Py_ssize_t place, hit, group, size = self.group_size, n_groups = self.n_groups
        cdef Pending *pending
        cdef float *least
        cdef float *bounds
        cdef float shrink = SHRINK
        for place in range(count):
            pending = space.pending + place
            self.relabel(pending.row, <int32_t>pending.nearest, worker)
            if pending.best == INFINITY:
                self.overflowed = True
            if pending.nearest != pending.own:  # the old centre's group may not have been screened
                least = pending.query.least + pending.own // size
                pending.query.lower[pending.own] = self.at_least(pending.own_squared)
                least[0] = min(least[0], pending.query.lower[pending.own])
            pending.query.lower[pending.nearest] = INFINITY
        if self.sums is None:
            return
        for hit in range(n_hits):
            pending, group = space.pending + space.hits[hit].place, space.hits[hit].index
            pending.query.least[group] = simd.least(pending.query.lower + group * size, size)
        for place in range(count):
            pending = space.pending + place
            least, bounds = pending.query.least, self.bounds + pending.row * n_groups
            self.upper[pending.row] = sqrtf(pending.limit) * GROW
            for group in range(n_groups):
                bounds[group] = sqrtf(max(least[group], <float>0)) * shrink
