# Euclidean distances between every row and every one of some float64 points, in linear memory.

cdef enum:
    CACHED_DOUBLES = 16384  # points are taken in runs of this size, each against many panels


cdef inline void fill_panel(double *panel, Rows rows, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t lane, j
    for lane in range(PT_PANEL):
        for j in range(rows.d):
            panel[j * PT_PANEL + lane] = rows.value(min(first + lane, rows.n - 1), j)


cdef class Distances(Job):
    cdef Rows rows
    cdef const double *points
    cdef Py_ssize_t k
    cdef double *panels
    cdef double *found
    cdef char *out

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t index, lane, j, first, d = self.rows.d, k = self.k
        cdef double *panel = self.panels + worker * PT_PANEL * d
        cdef double *found = self.found + worker * PT_PANEL * k
        for index in range(start, stop):
            first = index * PT_PANEL
            fill_panel(panel, self.rows, first)
            simd.distances(panel, d, self.points, k, found, PT_PANEL)
            for lane in range(min(<Py_ssize_t>PT_PANEL, self.rows.n - first)):
                for j in range(k):
                    if self.rows.view.doubles:
                        (<double *>self.out)[(first + lane) * k + j] = found[j * PT_PANEL + lane]
                    else:
                        (<float *>self.out)[(first + lane) * k + j] = found[j * PT_PANEL + lane]


def pair_distances(Rows rows not None, points, pool=None):
    """The (n, k) distances, computed in float64 and stored in the rows' own type."""
    cdef Distances job = Distances.__new__(Distances)
    cdef Py_ssize_t k = len(points)
    result = np.empty((rows.n, k), rows.X.dtype)
    job.rows, job.k, job.points = rows, k, doubles_of(points, k * rows.d)
    job.out = <char *>address(result, result.itemsize, b"fd", rows.n * k)
    job.plan(parts(rows.n, PT_PANEL), PT_PANEL * (rows.d + k * (rows.d + 24) / 8.0), pool)
    job.panels = <double *>job.take(8 * job.workers * PT_PANEL * rows.d)
    job.found = <double *>job.take(8 * job.workers * PT_PANEL * k)
    job.run()
    return result


cdef enum:
    PANELS = 8  # against each run of points
    PANEL_ROWS = PANELS * PT_PANEL


cdef class ClusterDistances(Job):
    cdef Rows rows
    cdef const int32_t *labels
    cdef Py_ssize_t *starts  # of each cluster's rows, and their end
    cdef Py_ssize_t k
    cdef double *panels
    cdef double *own
    cdef double *other

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t d = self.rows.d, index, first, count, panel, label, i, size
        cdef double *panels = self.panels + worker * PANEL_ROWS * d
        cdef double sums[PANEL_ROWS]
        for index in range(start, stop):
            first = index * PANEL_ROWS
            count = min(<Py_ssize_t>PANEL_ROWS, self.rows.n - first)
            for panel in range(parts(count, PT_PANEL)):
                fill_panel(panels + panel * PT_PANEL * d, self.rows, first + panel * PT_PANEL)
            for label in range(self.k):
                size = self.starts[label + 1] - self.starts[label]
                self.sum_cluster(panels, parts(count, PT_PANEL), label, sums)
                for i in range(count):
                    if self.labels[first + i] == label:
                        self.own[first + i] = sums[i] / max(size - 1, 1)
                    elif size:
                        self.other[first + i] = min(self.other[first + i], sums[i] / size)

    cdef void sum_cluster(self, const double *panels, Py_ssize_t n_panels, Py_ssize_t label,
                          double *sums) noexcept nogil:
        cdef Py_ssize_t panel, d = self.rows.d, run = round_up(parts(CACHED_DOUBLES, d), 4)
        cdef Py_ssize_t at = self.starts[label], end = self.starts[label + 1]
        memset(sums, 0, 8 * PANEL_ROWS)
        while at < end:
            for panel in range(n_panels):
                simd.distance_sums(panels + panel * PT_PANEL * d, d,
                                   <const double *>self.rows.row(at), min(run, end - at),
                                   sums + panel * PT_PANEL)
            at += run


def cluster_distances(Rows rows not None, labels, Py_ssize_t k, pool=None):
    """Each row's mean distance to the rest of its cluster, and to the nearest other cluster.

    The rows are float64 and sorted by label. O(n^2 d) time.
    """
    cdef ClusterDistances job = ClusterDistances.__new__(ClusterDistances)
    cdef Py_ssize_t i
    doubles_of(rows.X, rows.n * rows.d)
    own, other = np.zeros(rows.n), np.full(rows.n, np.inf)
    job.rows, job.k, job.labels = rows, k, labels_of(labels, rows.n, k)
    job.own, job.other = doubles_of(own, rows.n), doubles_of(other, rows.n)
    job.starts = <Py_ssize_t *>job.zeros((k + 1) * sizeof(Py_ssize_t))
    for i in range(rows.n):
        job.starts[job.labels[i] + 1] += 1
    for i in range(k):
        job.starts[i + 1] += job.starts[i]
    job.plan(parts(rows.n, PANEL_ROWS), PANEL_ROWS * (1 + rows.n * (rows.d + 8) / 8.0), pool)
    job.panels = <double *>job.take(8 * job.workers * PANEL_ROWS * rows.d)
    job.run()
    return own, other
