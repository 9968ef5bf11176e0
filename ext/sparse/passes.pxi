# Exact passes, in float64: distances to all centres, and the means of clusters.

cdef class Panel(Job):
    """Lays out PT_PANEL centres by column."""

    cdef Dense centers
    cdef Py_ssize_t first, lanes
    cdef double *panel

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t j, lane
        for j in range(start, stop):
            for lane in range(self.lanes):
                self.panel[j * PT_PANEL + lane] = cell(
                    self.centers, (self.first + lane) * self.size + j
                )


cdef class Measuring(Job):
    cdef SparseRows rows
    cdef Panel panel
    cdef Py_ssize_t m
    cdef const double *norms
    cdef const double *biases
    cdef int32_t *nearest  # null to keep every score
    cdef double *scores
    cdef bint tied

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i, lane, label, m = self.m
        cdef double products[PT_PANEL]
        cdef double score
        for i in range(start, stop):
            self.rows.simd.sparse_doubles(
                self.rows.row(i), self.rows.values.doubles, self.rows.scales[i],
                self.rows.columns + self.rows.starts[i],
                self.rows.starts[i + 1] - self.rows.starts[i], self.panel.panel, products,
            )
            for lane in range(self.panel.lanes):
                label = self.panel.first + lane
                score = squared_distance(self.rows.squared[i], products[lane], self.norms[label])
                if self.biases != NULL:
                    score += self.biases[label]
                if self.nearest == NULL:
                    self.scores[i * m + label] = score
                elif score <= self.scores[i * m + m - 1]:
                    if score == self.scores[i * m]:
                        self.tied = True
                    insert(self.nearest + i * m, self.scores + i * m, m, label, score)


def rank_sparse(SparseRows rows not None, centers, Py_ssize_t m, biases=None, pool=None):
    """As for dense rows. With m = 0, no labels, and the scores of all centres in their order."""
    cdef Measuring job = Measuring.__new__(Measuring)
    cdef Panel panel = Panel.__new__(Panel)
    cdef Py_ssize_t first, k = len(centers)
    if not 0 <= m <= k:
        raise ValueError("there must be at least as many centres as are to be ranked")
    panel.centers, norms = dense_of(centers, k * rows.d), squared_norms(centers)
    nearest, scores = np.full((rows.n, m), INT32_MAX, np.int32), np.full((rows.n, m or k), np.inf)
    job.rows, job.panel, job.m, job.norms = rows, panel, m or k, doubles_of(norms, k)
    job.scores = doubles_of(scores, scores.size)
    if m:
        job.nearest = <int32_t *>address(nearest, 4, b"il", nearest.size)
    if biases is not None:
        job.biases = doubles_of(biases, k)
    panel.panel = <double *>panel.zeros(8 * PT_PANEL * rows.d)
    panel.plan(rows.d, 40, pool)
    job.plan(rows.n, 60 + 6 * rows.entries(), pool)
    for first in range(0, k, PT_PANEL):
        panel.first, panel.lanes = first, min(<Py_ssize_t>PT_PANEL, k - first)
        panel.run()
        job.run()
    return nearest, scores, job.tied


cdef class Means(Job):
    cdef SparseRows rows
    cdef Dense centers
    cdef bint single, spherical
    cdef Py_ssize_t *starts
    cdef Py_ssize_t *members
    cdef const int64_t *order
    cdef double *masses
    cdef double *shifts
    cdef double *scratch

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t label, slot, i, at, j, d = self.rows.d
        cdef double *total = self.scratch + worker * d
        cdef double weight, divisor, value, step, shift
        for label in range(start, stop):
            divisor = self.masses[label]
            for j in range(d):
                total[j] = divisor * cell(self.centers, label * d + j)
            for slot in range(self.starts[label], self.starts[label + 1]):
                i = self.order[self.members[slot]]
                weight = self.rows.weight(i)
                divisor += weight
                for at in range(self.rows.starts[i], self.rows.starts[i + 1]):
                    total[self.rows.columns[at]] += weight * self.rows.value(i, at)
            self.masses[label], shift = divisor, 0
            if self.spherical:
                divisor = 0
                for j in range(d):
                    divisor += total[j] * total[j]
                divisor = sqrt(divisor)
            for j in range(d if divisor > 0 else 0):
                value = <float>(total[j] / divisor) if self.single else total[j] / divisor
                step = value - cell(self.centers, label * d + j)
                shift += step * step
                if self.centers.doubles:
                    (<double *>self.centers.data)[label * d + j] = value
                else:
                    (<float *>self.centers.data)[label * d + j] = <float>value
            self.shifts[label] = shift


def move_centers(SparseRows rows not None, order, labels, centers, masses, bint single,
                 bint spherical, pool=None):
    """Move each centre that has rows to their mean, in place; returns the summed squared moves.

    `labels` are those of the rows that `order` lists, which are added in that order. A centre
    counts as a row of its weight in `masses`, to which its rows' weights are added.
    """
    cdef Means job = Means.__new__(Means)
    cdef Py_ssize_t count = len(order), k = len(centers)
    shifts = np.zeros(k)
    job.rows, job.single, job.spherical = rows, single, spherical
    job.centers, job.order = dense_of(centers, k * rows.d), indices_of(order, rows.n)
    job.masses, job.shifts = doubles_of(masses, k), doubles_of(shifts, k)
    job.starts = job.group(labels_of(labels, count, k), 1, count, k, &job.members)
    job.plan(k, 6 * rows.d + 6 * rows.entries() * count / k, pool)
    job.scratch = <double *>job.take(8 * job.workers * rows.d)
    job.run()
    return shifts.sum()
