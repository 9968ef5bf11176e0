# Mini-batch k-means: each centre is a moving average of the rows that chose it.
#
# All of it is in the frame and in float32, by kernels that round alike on every target. A cluster
# takes in its rows in the order of the batch, so threads change nothing.

cdef enum:
    MASS, SQUARES, ERROR, REMOVAL, SPREAD, PARTNER, STATISTICS

# A mean of n rows is noisy, and so seems farther from every row than it is, by 1 / n of its
# cluster's mean error. Small clusters then lose rows and get noisier yet, so more than that is
# taken off: NOISE / (n + FEW_ROWS), as measured on embeddings.
cdef double NOISE = 2.5, FEW_ROWS = 12


@cython.final
cdef class MiniBatch(Ranking):
    """Up to k centres, of which the first `active` take part. The caller may edit the arrays.

    `statistics` has moving sums for each cluster: its rows' weights, the squares of those, their
    error, how much more error they would have at their next centres, and their scatter along
    `axes`, which follow the clusters' first principal axes by Oja's rule. Last comes the next
    centre of its latest row.
    """

    cdef readonly object means, axes, statistics
    cdef float *mean
    cdef float *oja
    cdef double *statistic
    cdef float *pole  # if set, the centres are kept at unit distance from minus this
    cdef Py_ssize_t capacity, most
    cdef const double *weights
    cdef double decay
    cdef readonly double scale
    cdef readonly object origin

    def __init__(self, Rows frame not None, Py_ssize_t k, Py_ssize_t m, bint spherical, pool=None):
        cdef Py_ssize_t j
        self.allocate(frame, k, m, pool)
        self.capacity, self.most, self.scale = k, m, self.view.scale
        self.origin = np.array([self.view.origin[j] for j in range(self.d)])
        self.means, self.axes = np.zeros((2, k, self.padded), np.float32)
        self.statistics = np.zeros((STATISTICS, k))
        self.mean = <float *>address(self.means, 4, b"f", k * self.padded)
        self.oja = <float *>address(self.axes, 4, b"f", k * self.padded)
        self.statistic = doubles_of(self.statistics, STATISTICS * k)
        if spherical:
            self.pole = <float *>self.zeros(4 * self.padded)
            for j in range(self.d):
                self.pole[j] = <float>(self.view.origin[j] * self.scale)

    cdef inline double *of(self, Py_ssize_t kind, Py_ssize_t label) noexcept nogil:
        return self.statistic + kind * self.capacity + label

    cdef inline double place(self, Py_ssize_t label) noexcept nogil:
        """Set a centre from its mean. Returns the mean's length if that is divided out, or 1."""
        cdef float *center = self.framed + label * self.padded
        cdef double length = 0
        if self.pole != NULL:
            simd.blend(center, 1, self.mean + label * self.padded, 1, self.pole, self.padded)
            length = sqrt(simd.dot(center, center, self.padded)) / self.scale
        if length > 1e-6:
            simd.blend(center, <float>(1 / length), center, -1, self.pole, self.padded)
            return length
        memcpy(center, self.mean + label * self.padded, 4 * self.padded)
        return 1

    cdef void prepare(self, Py_ssize_t label) noexcept nogil:
        cdef const float *center = self.framed + label * self.padded
        cdef double length = self.place(label), mass = self.of(MASS, label)[0]
        self.norms[label], self.biases[label] = simd.dot(center, center, self.padded), 0
        if mass > 1e-100:
            self.biases[label] = -NOISE * self.of(ERROR, label)[0] / mass / length / (
                FEW_ROWS + mass * mass / self.of(SQUARES, label)[0]
            )

    def learn(self, Rows rows not None, index, weights, Py_ssize_t active, Py_ssize_t m,
              double decay):
        """Rank a batch, multiply the statistics by `decay`, and take the batch in.

        Returns each row's m nearest centres.
        """
        cdef Py_ssize_t count = self.point_at(rows, index)
        if not (2 <= m <= active <= self.capacity and m <= self.most):
            raise ValueError("m runs from 2 to the number of active centres")
        nearest, scores = np.empty((count, m), np.int32), np.empty((count, m))
        self.k, self.m, self.decay = active, m, decay
        self.weights = doubles_of(weights, count)
        self.nearest = <int32_t *>address(nearest, 4, b"il", count * m)
        self.scores = doubles_of(scores, count * m)
        self.publish(self.mean)
        self.rank_all(count)
        cdef Update job = Update.__new__(Update)
        job.owner = self
        job.starts = job.group(labels_of(nearest, count * m, active), m, count, active,
                               &job.members)
        job.plan(active, (1.0 + <double>count / active) * (60 + self.d), self.pool)
        job.scratch = <float *>job.zeros(12 * job.workers * self.padded)
        job.run()
        return nearest

    def exchange(self, Rows rows not None, index, weights, candidates, labels, Sums sums not None,
                 bint hartigan):
        """Give each row the cheapest of its `candidates`, and keep `labels` and `sums` up to date.

        Costs are squared distances, or else those of Hartigan's rule. The means stay. Returns each
        row's squared distance, by how much its next choice costs more, and that choice.
        """
        cdef Exchange job = Exchange.__new__(Exchange)
        cdef Py_ssize_t count = self.point_at(rows, index)
        if sums.k != self.capacity or sums.d != self.d:
            raise ValueError("the sums are not those of these centres")
        self.size, self.weights = count, doubles_of(weights, count)
        job.owner, job.sums, job.m = self, sums, candidates.shape[1]
        job.candidates = labels_of(candidates, count * job.m, self.capacity)
        job.labels = labels_of(labels, count, self.capacity)
        errors, margins, seconds = np.empty(count), np.empty(count), np.zeros(count, np.int32)
        job.errors, job.margins = doubles_of(errors, count), doubles_of(margins, count)
        job.seconds, job.hartigan = labels_of(seconds, count, 1), hartigan
        job.plan(count, 100 + 2 * self.d + job.m * (20 + self.d / 4.0), self.pool)
        sums.share(job, rows)
        job.scratch = <float *>job.zeros(4 * job.workers * self.padded)
        job.run()
        sums.gather()
        return errors, margins, seconds

    def place_all(self):
        """Set the centres from the means."""
        self.k = self.capacity
        self.publish(self.mean)

    def follow(self, Sums sums not None):
        """Move the centres to the means of `sums`, and take their masses."""
        cdef Following job = Following.__new__(Following)
        if sums.k != self.capacity or sums.d != self.d:
            raise ValueError("the sums are not those of these centres")
        job.owner, job.sums = self, sums
        job.plan(self.capacity, 20 + 3 * self.d, self.pool)
        job.run()


cdef class Update(Job):
    cdef MiniBatch owner
    cdef Py_ssize_t *starts  # of each cluster's members, and their end
    cdef Py_ssize_t *members
    cdef float *scratch

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t label
        for label in range(start, stop):
            self.update(label, self.scratch + 3 * worker * self.owner.padded)

    cdef inline void update(self, Py_ssize_t label, float *residual) noexcept nogil:
        cdef Py_ssize_t slot, at, kind, padded = self.owner.padded, m = self.owner.m
        cdef float *mean = self.owner.mean + label * padded
        cdef float *axis = self.owner.oja + label * padded
        cdef float *total = residual + padded
        cdef float *pull = total + padded
        cdef const double *scores
        cdef double sums[STATISTICS]
        cdef double weight, length, along, unit
        for kind in range(STATISTICS):
            sums[kind] = self.owner.of(kind, label)[0] * self.owner.decay
        sums[SQUARES] *= self.owner.decay
        sums[PARTNER] = self.owner.of(PARTNER, label)[0]
        if self.starts[label] < self.starts[label + 1]:
            memset(total, 0, 8 * padded)
            length = sqrt(simd.dot(axis, axis, padded))
            for slot in range(self.starts[label], self.starts[label + 1]):
                self.owner.fetch(self.members[min(slot + 3, self.owner.size - 1)])
                at = self.members[slot]
                weight, scores = self.owner.weights[at], self.owner.scores + at * m
                simd.frame_row(&self.owner.view, self.owner.row_at(at), residual)
                simd.blend(residual, 1, residual, -1, mean, padded)
                if not length > 1e-15:  # a new axis starts along the first row
                    memcpy(axis, residual, 4 * padded)
                    length = sqrt(simd.dot(axis, axis, padded))
                along = simd.dot(residual, axis, padded) / max(length, 1e-15)
                simd.blend(total, 1, total, <float>weight, residual, padded)
                simd.blend(pull, 1, pull, <float>(weight * along), residual, padded)
                sums[MASS] += weight
                sums[SQUARES] += weight * weight
                sums[ERROR] += weight * max(scores[0] - self.owner.biases[label], 0)
                sums[REMOVAL] += weight * (scores[1] - scores[0])
                sums[PARTNER] = self.owner.nearest[at * m + 1]
            simd.blend(mean, 1, mean, <float>(1 / max(sums[MASS], 1e-30)), total, padded)
            unit = max(sums[SPREAD] + sums[ERROR], 1e-20)  # keeps the square below within float32
            simd.blend(pull, <float>(sums[SPREAD] / max(length, 1e-15) / unit), axis,
                       <float>(1 / unit), pull, padded)
            length = min(1e15, sqrt(simd.dot(pull, pull, padded)))
            sums[SPREAD] = length * unit
            simd.blend(axis, <float>(1 / max(length, 1e-15)), pull, 0, pull, padded)
        for kind in range(STATISTICS):
            self.owner.of(kind, label)[0] = sums[kind]


cdef class Exchange(Job):
    cdef MiniBatch owner
    cdef Sums sums
    cdef Py_ssize_t m
    cdef const int32_t *candidates
    cdef int32_t *labels
    cdef bint hartigan
    cdef double *errors
    cdef double *margins
    cdef int32_t *seconds
    cdef float *scratch

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t at, place, label, own, best, i, padded = self.owner.padded
        cdef float *framed = self.scratch + worker * padded
        cdef double weight, squared, cost, lowest, second
        cdef double unit = 1 / self.owner.scale / self.owner.scale
        for at in range(start, stop):
            self.owner.fetch(at + 3)
            i, own, weight = self.owner.row_at(at), self.labels[at], self.owner.weights[at]
            simd.frame_row(&self.owner.view, i, framed)
            best, lowest, second = own, INFINITY, INFINITY
            for place in range(-1, self.m):
                label = own if place < 0 else self.candidates[at * self.m + place]
                if label < 0 or label == own and place >= 0:
                    continue
                squared = unit * simd.rough(framed, self.owner.framed + label * padded, padded)
                cost = squared
                if self.hartigan:
                    cost = exchange_cost(
                        cost, self.owner.of(MASS, label)[0], -weight if label == own else weight,
                        self.owner.pole != NULL,
                    )
                if cost < lowest:
                    second, self.seconds[at] = lowest, <int32_t>(best if best >= 0 else label)
                    best, lowest, self.errors[at] = label, cost, squared
                elif cost < second:
                    second, self.seconds[at] = cost, <int32_t>label
            self.margins[at] = second - lowest
            if best != own:
                self.labels[at] = <int32_t>best
                if own >= 0:
                    self.sums.add(self.owner.rows, i, own, -weight, worker)
                self.sums.add(self.owner.rows, i, best, weight, worker)


cdef class Following(Job):
    cdef MiniBatch owner
    cdef Sums sums

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t label, j, level, d = self.owner.d
        cdef const double *origin = self.owner.view.origin
        cdef const double *coarse
        cdef const double *fine
        cdef double mass, inverse, scale = self.owner.scale
        cdef float *mean
        for label in range(start, stop):
            mass, mean = self.sums.mass(label), self.owner.mean + label * self.owner.padded
            if mass > 0:
                coarse, inverse = self.sums.totals + label * self.sums.width, 1 / mass
                fine = coarse + d + 1  # further grids are below float32's last digit
                for j in range(d):
                    mean[j] = <float>(((coarse[j] + fine[j]) * inverse - origin[j]) * scale)
            self.owner.of(MASS, label)[0] = mass * self.owner.place(label)
