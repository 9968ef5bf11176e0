# The data as the kernels see it, and the passes that only read it.

cdef enum:
    FRAME_SAMPLE = 512  # rows from which the frame is chosen

# Squared norms in the frame: rows past FAR are not screened, and a centre past STAND_IN is
# screened as if it were there, which is still farther than any row that is.
cdef float FAR = 2.0 ** 100, STAND_IN = 2.0 ** 110, TINY = 2.0 ** -99


@cython.final
cdef class Rows(Owner):
    """A C-contiguous float32 or float64 matrix, with optional float64 weights. Never written."""

    cdef readonly object X, weights
    cdef readonly Py_ssize_t n, d
    cdef Py_ssize_t stride
    cdef pt_rows view
    cdef const double *w

    def __init__(self, X, weights=None):
        self.X, self.weights = X, weights
        self.n, self.d = X.shape
        if self.d < 1:
            raise ValueError("the matrix has no columns")
        self.view.d = self.d
        self.view.doubles = X.itemsize == 8
        self.stride = self.d * X.itemsize
        self.view.data = <const char *>address(
            X, 8 if self.view.doubles else 4, b"fd", self.n * self.d
        )
        if weights is not None:
            self.w = doubles_of(weights, self.n)

    cdef inline const char *row(self, Py_ssize_t i) noexcept nogil:
        return self.view.data + i * self.stride

    cdef inline double value(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        if self.view.doubles:
            return (<const double *>self.row(i))[j]
        return (<const float *>self.row(i))[j]

    cdef inline double weight(self, Py_ssize_t i) noexcept nogil:
        return 1.0 if self.w == NULL else self.w[i]

    cdef inline double squared(self, Py_ssize_t i, const double *center) noexcept nogil:
        """The squared distance that decides."""
        return simd.exact(self.row(i), self.view.doubles, center, self.d)

    cdef inline double representable(self, double value) noexcept nogil:
        return value if self.view.doubles else <float>value

    cdef Rows subset(self, const Py_ssize_t *index, Py_ssize_t count):
        """A copy of some rows in the same frame. It must not outlive this object."""
        cdef Rows part = Rows.__new__(Rows)
        cdef char *data = <char *>part.take(count * self.stride)
        cdef double *weights = <double *>part.take(count * 8)
        cdef Py_ssize_t i
        self.frame()
        for i in range(count):
            memcpy(data + i * self.stride, self.row(index[i]), self.stride)
            weights[i] = self.weight(index[i])
        part.n, part.d, part.stride, part.view = count, self.d, self.stride, self.view
        part.view.data, part.w = data, weights
        return part

    cdef frame(self):
        """Choose the screens' origin and scale. They affect the time taken, never a label."""
        if self.view.origin != NULL:
            return
        cdef double *rough = <double *>self.zeros(8 * self.d)
        cdef double *origin = <double *>self.zeros(8 * self.d)
        cdef float *origin32 = <float *>self.take(4 * self.d)
        cdef Py_ssize_t j
        cdef int exponent = 0
        # The second mean leaves out the rows far from the first, so an outlier does not move it.
        cdef double spread = self.sample_mean(origin, INFINITY, rough)
        spread = self.sample_mean(rough, 1.001 * spread, origin)
        if 0 < spread < INFINITY:
            frexp(sqrt(spread), &exponent)
        if not self.view.doubles:
            exponent = max(-100, min(100, exponent))
        for j in range(self.d):
            origin[j] = self.representable(origin[j])
            origin32[j] = <float>origin[j]
        self.view.origin, self.view.origin32 = origin, origin32
        self.view.scale = ldexp(1, -exponent)

    cdef inline double in_frame(self, double squared) noexcept nogil:
        return squared * self.view.scale * self.view.scale

    cdef inline float framed_point(self, const double *point, float *out) noexcept nogil:
        """Write a point in the frame and return its squared norm; for a far one, STAND_IN."""
        cdef Py_ssize_t j
        cdef double scale = self.view.scale
        cdef const double *origin = self.view.origin
        cdef double squared = INFINITY
        if point != NULL:
            squared = self.in_frame(simd.exact(point, 1, origin, self.d))
        if not squared < STAND_IN:
            memset(out, 0, 4 * self.d)
            return STAND_IN
        for j in range(self.d):
            out[j] = <float>((point[j] - origin[j]) * scale)
        return <float>squared

    cdef double sample_mean(self, const double *around, double reach, double *mean) noexcept nogil:
        """Add to `mean` that of the sampled rows in reach; return their mean squared distance."""
        cdef Py_ssize_t j, i = 0, count = 0, step = parts(self.n + 1, FRAME_SAMPLE)
        cdef Py_ssize_t kept[FRAME_SAMPLE]
        cdef double spread = 0
        while i < self.n:
            if self.squared(i, around) <= reach:
                kept[count] = i
                count += 1
                for j in range(self.d):
                    mean[j] += self.value(i, j)
            i += step
        for j in range(self.d):
            mean[j] /= max(count, 1)
        for i in range(count):
            spread += self.squared(kept[i], mean)
        return spread / max(count, 1)

    def magnitudes(self, pool=None):
        """The largest magnitude, not finite if any value is not, and the least that is not 0."""
        cdef Magnitudes job = Magnitudes.__new__(Magnitudes)
        cdef Py_ssize_t worker
        job.rows = self
        job.plan(self.n, 1 + self.stride / 8.0, pool)
        job.bounds = <double *>job.zeros(16 * job.workers)
        for worker in range(job.workers):
            job.bounds[2 * worker + 1] = INFINITY
        job.run()
        cdef double largest = 0, smallest = INFINITY
        for worker in range(job.workers):
            if largest == largest and not job.bounds[2 * worker] <= largest:
                largest = job.bounds[2 * worker]
            smallest = min(smallest, job.bounds[2 * worker + 1])
        return largest, smallest

    def hashes(self, uint64_t seed, pool=None):
        """64 bits for each row from its values alone, the same for float32 and float64."""
        cdef Hashes job = Hashes.__new__(Hashes)
        result = np.empty(self.n, np.uint64)
        job.rows, job.seed = self, mix(seed + GOLDEN)
        job.out = <uint64_t *>address(result, 8, b"LQ", self.n)
        job.plan(self.n, 8 + self.d, pool)
        job.run()
        return result

    def dense(self, index):
        """A copy of these rows."""
        return self.X[index]

    def errors(self, centers, labels=None, pool=None):
        """Each row's squared distance from its centre (0 for label -1), or from centre 0."""
        cdef Errors job = Errors.__new__(Errors)
        result = np.empty(self.n)
        job.rows, job.out = self, doubles_of(result, self.n)
        centers = np.array(centers, np.float64, order="C")
        job.centers = doubles_of(centers, max(len(centers), 1) * self.d)
        if labels is not None:
            job.labels = labels_of(labels, self.n, len(centers))
        job.plan(self.n, 8 + self.d, pool)
        job.run()
        return result


cdef class Magnitudes(Job):
    cdef Rows rows
    cdef double *bounds

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        simd.magnitudes(self.rows.row(start), self.rows.view.doubles, (stop - start) * self.rows.d,
                        self.bounds + 2 * worker)


cdef class Hashes(Job):
    cdef Rows rows
    cdef uint64_t seed
    cdef uint64_t *out

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        simd.hashes(self.rows.row(start), self.rows.view.doubles, stop - start, self.rows.d,
                    self.seed, self.out + start)


cdef class Errors(Job):
    cdef Rows rows
    cdef const double *centers
    cdef const int32_t *labels
    cdef double *out

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i, label
        for i in range(start, stop):
            label = 0 if self.labels == NULL else self.labels[i]
            self.out[i] = 0
            if label >= 0:
                self.out[i] = self.rows.squared(i, self.centers + label * self.rows.d)
