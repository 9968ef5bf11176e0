# The screen for many rows of very few columns: the filtering algorithm of Kanungo and others.
# A k-d tree puts nearby rows in boxes. On the way down, each box drops the centres that cannot be
# nearest to any point in it. With one centre left its rows need no look; a leaf with several goes
# to the float32 kernel with just those. Each slab of rows has a tree of its own, for one thread.

cdef enum:
    SLAB_ROWS = 1 << 20
    LEAF_ROWS = 384
    TREE_DEPTH = 40
    SPLIT_SAMPLE = 16


cdef struct Point:
    float x[PT_DIRECT]  # in the frame, zero past the last column


cdef struct Box:
    Point low, high
    int32_t start, stop  # its rows' places in the slab
    int32_t left  # the first of two children, or 0
    int32_t owner  # the label that all its rows have, or -1


cdef struct Slab:
    Py_ssize_t first, worker
    Point *points
    int32_t *rows  # from `first`
    int32_t *labels
    Box *boxes
    int32_t n_boxes


@cython.final
cdef class TreeScreen(Screen):
    cdef Point *points
    cdef int32_t *order
    cdef int32_t *ordered_labels
    cdef Box *boxes
    cdef Py_ssize_t most_boxes
    cdef double *wide  # the centres in the frame, PT_DIRECT values each
    cdef Point *narrow  # the same for the kernel, and a stand-in after the last
    cdef float *norms
    cdef int32_t *candidates  # for each worker, a list at each depth
    cdef float *packed
    cdef ptrdiff_t sequence[FLOAT_BATCH]
    cdef float no_origin[PT_DIRECT]

    cdef start(self, Rows rows, Py_ssize_t k, int32_t *labels, Sums sums, pool):
        cdef Py_ssize_t i
        self.bind(rows, k, labels, sums, 60, pool)
        cdef Py_ssize_t slabs = round_up(parts(rows.n, SLAB_ROWS), self.workers)
        self.block_size = parts(rows.n, slabs)
        self.most_boxes = 8 * parts(self.block_size, LEAF_ROWS)
        self.boxes = <Box *>self.take(slabs * self.most_boxes * sizeof(Box))
        self.points = <Point *>self.take(rows.n * sizeof(Point))
        self.order = <int32_t *>self.take(4 * rows.n)
        self.ordered_labels = <int32_t *>self.take(4 * rows.n)
        self.wide = <double *>self.zeros(8 * k * PT_DIRECT)
        self.narrow = <Point *>self.zeros((k + 1) * sizeof(Point))
        self.norms = <float *>self.take(4 * (k + 1))
        self.candidates = <int32_t *>self.take(4 * self.workers * (TREE_DEPTH + 2) * k)
        self.packed = <float *>self.take(4 * self.workers * round_up(k, 16) * (PT_DIRECT + 2))
        for i in range(FLOAT_BATCH):
            self.sequence[i] = i

    cdef void prepare(self) noexcept nogil:
        cdef Py_ssize_t label, j
        for label in range(self.k + 1):
            self.norms[label] = self.framed_center(label, self.narrow[label].x)
        for label in range(self.k):
            for j in range(self.d):
                self.wide[label * PT_DIRECT + j] = self.rows.view.scale * (
                    self.centers[label * self.d + j] - self.rows.view.origin[j]
                )

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Slab slab
        cdef Py_ssize_t i, j
        cdef int32_t *candidates = self.candidates + worker * (TREE_DEPTH + 2) * self.k
        slab.first, slab.worker, slab.n_boxes = start, worker, 1
        slab.points, slab.rows = self.points + start, self.order + start
        slab.labels = self.ordered_labels + start
        slab.boxes = self.boxes + start // self.block_size * self.most_boxes
        if self.fresh:
            for i in range(stop - start):
                slab.rows[i], slab.labels[i] = <int32_t>i, -1
                for j in range(PT_DIRECT):
                    slab.points[i].x[j] = 0 if j >= self.d else <float>(
                        (self.rows.value(start + i, j) - self.rows.view.origin[j])
                        * self.rows.view.scale
                    )
            self.build(&slab, slab.boxes, 0, <int32_t>(stop - start), 0)
        for i in range(self.k):
            candidates[i] = <int32_t>i
        self.descend(&slab, slab.boxes, candidates, self.k)
        if self.fresh:  # summed in the rows' own order, which is far kinder to the cache
            for i in range(start, stop):
                self.sums.add(self.rows, i, self.labels[i], self.rows.weight(i), worker)

    cdef void build(self, Slab *slab, Box *box, int32_t start, int32_t stop,
                    int depth) noexcept nogil:
        cdef int32_t i, middle = start
        cdef Box *children = slab.boxes + slab.n_boxes
        box.start, box.stop, box.left, box.owner = start, stop, 0, -1
        if stop - start > LEAF_ROWS and depth < TREE_DEPTH and slab.n_boxes + 2 <= self.most_boxes:
            middle += halve(slab.points + start, slab.rows + start, stop - start)
        if start < middle < stop:
            box.left = slab.n_boxes
            slab.n_boxes += 2
            self.build(slab, children, start, middle, depth + 1)
            self.build(slab, children + 1, middle, stop, depth + 1)
            box.low, box.high = children[0].low, children[0].high
            widen(&box.low, &box.high, children[1].low, children[1].high)
        else:
            box.low, box.high = slab.points[start], slab.points[start]
            for i in range(start, stop):
                widen(&box.low, &box.high, slab.points[i], slab.points[i])

    cdef void descend(self, Slab *slab, Box *box, int32_t *candidates,
                      Py_ssize_t count) noexcept nogil:
        cdef int32_t *kept = candidates + count
        cdef int32_t i
        cdef Box *children = slab.boxes + box.left
        count = self.filter(box, candidates, count, kept)
        if count == 1 and box.owner == kept[0]:
            return
        box.owner = kept[0] if count == 1 else -1
        if box.left:
            self.descend(slab, children, kept, count)
            self.descend(slab, children + 1, kept, count)
        elif count == 1:
            for i in range(box.start, box.stop):
                self.record(slab, i, box.owner)
        else:
            self.screen_leaf(slab, box, kept, count)

    cdef inline Py_ssize_t filter(self, const Box *box, const int32_t *candidates, Py_ssize_t count,
                                  int32_t *kept) noexcept nogil:
        """Drop each centre that, all over the box, is farther than the one nearest its middle."""
        cdef double middle[PT_DIRECT]
        cdef double half[PT_DIRECT]
        cdef double squared, reach, lowest = INFINITY, size = 0
        cdef const double *center
        cdef const double *best = self.wide + candidates[0] * PT_DIRECT
        cdef Py_ssize_t at, j, n_kept = 0
        if count == 1:
            kept[0] = candidates[0]
            return 1
        for j in range(PT_DIRECT):
            middle[j] = (<double>box.low.x[j] + box.high.x[j]) / 2
            half[j] = box.high.x[j] - middle[j]
            half[j] += 1e-6 * (fabs(middle[j]) + half[j]) + 1e-30  # the frame's rounding
            size += middle[j] * middle[j] + half[j] * half[j]
        for at in range(count):
            center = self.wide + candidates[at] * PT_DIRECT
            squared = squared_apart(center, middle)
            best = center if squared < lowest else best
            lowest = min(lowest, squared)
        for at in range(count):
            center, reach = self.wide + candidates[at] * PT_DIRECT, 0
            squared = squared_apart(center, middle)
            for j in range(PT_DIRECT):
                reach += half[j] * fabs(center[j] - best[j])
            kept[n_kept] = candidates[at]
            n_kept += not squared - lowest - 2 * reach > 1e-13 * (squared + size)
        return n_kept

    cdef void screen_leaf(self, Slab *slab, const Box *box, const int32_t *candidates,
                          Py_ssize_t count) noexcept nogil:
        cdef float *packed = self.packed + slab.worker * round_up(self.k, 16) * (PT_DIRECT + 2)
        cdef float tile[PT_TILE * PT_DIRECT]
        cdef int32_t found[FLOAT_BATCH]
        cdef float gaps[FLOAT_BATCH]
        cdef int32_t changed[FLOAT_BATCH + 1]
        cdef Py_ssize_t at, label, first, size, n_changed
        cdef pt_rows view
        view.d, view.doubles, view.origin32, view.scale = PT_DIRECT, False, self.no_origin, 1
        for at in range(round_up(count, 4)):
            label = candidates[at] if at < count else self.k
            pack_center(packed, at, self.narrow[label].x, self.norms[label], PT_DIRECT)
        for first from box.start <= first < box.stop by FLOAT_BATCH:
            size, n_changed = min(<Py_ssize_t>FLOAT_BATCH, box.stop - first), 0
            view.data = <const char *>(slab.points + first)
            simd.screen_floats(&view, self.sequence, size, packed, NULL, count, tile, found, gaps)
            for at in range(size):
                if gaps[at] > 0:
                    found[at] = candidates[found[at]]
                else:
                    found[at] = self.decide(slab.first + slab.rows[first + at], candidates, count)
                changed[n_changed] = <int32_t>at
                n_changed += found[at] != slab.labels[first + at]
            if not self.fresh:
                for at in range(n_changed):
                    label = slab.first + slab.rows[first + changed[at]]
                    pt_prefetch(self.rows.row(label))
                    pt_prefetch(self.labels + label)
            for at in range(n_changed):
                self.record(slab, first + changed[at], found[changed[at]])

    cdef inline void record(self, Slab *slab, Py_ssize_t place, int32_t label) noexcept nogil:
        if self.fresh:
            slab.labels[place] = self.labels[slab.first + slab.rows[place]] = label
        elif slab.labels[place] != label:
            slab.labels[place] = label
            self.relabel(slab.first + slab.rows[place], label, slab.worker)


cdef inline double squared_apart(const double *a, const double *b) noexcept nogil:
    cdef double squares[PT_DIRECT]
    cdef Py_ssize_t j
    for j in range(PT_DIRECT):
        squares[j] = (a[j] - b[j]) * (a[j] - b[j])
    return (squares[0] + squares[2]) + (squares[1] + squares[3])


cdef inline void widen(Point *low, Point *high, Point least, Point most) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(PT_DIRECT):
        low.x[j], high.x[j] = min(low.x[j], least.x[j]), max(high.x[j], most.x[j])


cdef int32_t halve(Point *points, int32_t *rows, int32_t count) noexcept nogil:
    """Put first the points below a sample's mean on its widest axis; return how many they are."""
    cdef Point point, low = points[0], high = points[0]
    cdef int32_t i, row, axis = 0, below = 0, step = count // SPLIT_SAMPLE
    cdef float cut = 0
    for i in range(SPLIT_SAMPLE):
        widen(&low, &high, points[i * step], points[i * step])
    for i in range(PT_DIRECT):
        if high.x[i] - low.x[i] > high.x[axis] - low.x[axis]:
            axis = i
    for i in range(SPLIT_SAMPLE):
        cut += points[i * step].x[axis] / SPLIT_SAMPLE
    cdef bint goes
    for i in range(count):  # always swapping is quicker than guessing wrong half the time
        point, row, goes = points[i], rows[i], points[i].x[axis] < cut
        points[i], rows[i] = points[below], rows[below]
        points[below], rows[below] = point, row
        below += goes
    return below
