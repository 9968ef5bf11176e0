# Cutting each cluster in two: across its principal axis, and then by 2-means.

cdef enum:
    POWER_STEPS = 6
    TWO_MEANS_STEPS = 3


cdef class _Bisector(Owner):
    """One cluster's centred rows at a time, and their transpose."""

    cdef Py_ssize_t n, d, width, height
    cdef float *rows     # (n, width)
    cdef float *columns  # (d, height)
    cdef float *axis     # (width)
    cdef float *places   # (height)

    def __init__(self, Py_ssize_t most, Py_ssize_t d):
        self.d, self.width, self.height = d, round_up(d, PT_LANES), round_up(most, PT_LANES)
        self.rows = <float *>self.zeros(most * self.width * sizeof(float))
        self.columns = <float *>self.zeros(d * self.height * sizeof(float))
        self.axis = <float *>self.take(self.width * sizeof(float))
        self.places = <float *>self.take(self.height * sizeof(float))

    cdef double along(self) noexcept nogil:
        """Sum the rows, weighted by `places`, and place them along that sum. Returns its length."""
        cdef Py_ssize_t j
        memset(self.axis, 0, self.width * sizeof(float))
        simd.product(self.places, 0, 1, 1, self.n, self.rows, self.d, self.width, self.axis)
        cdef double length = 0
        for j in range(self.d):
            length += <double>self.axis[j] * self.axis[j]
        length = sqrt(length) + 1e-20
        for j in range(self.d):
            self.axis[j] /= length
        memset(self.places, 0, round_up(self.n, PT_LANES) * sizeof(float))
        simd.product(self.axis, 0, 1, 1, self.d, self.columns, self.n, self.height, self.places)
        return length

    cdef double part_at(self, float border) noexcept nogil:
        cdef Py_ssize_t i, upper = 0
        for i in range(self.n):
            upper += self.places[i] > border
            self.places[i] = self.places[i] > border
        return upper

    cdef double cut(self) noexcept nogil:
        """From any `places`, to 1 or 0 for each row's side. Returns the squared error saved."""
        cdef Py_ssize_t step
        cdef double upper = 0, length = 0
        cdef float border = 0
        for step in range(POWER_STEPS):
            self.along()
        for step in range(TWO_MEANS_STEPS):
            upper = min(max(self.part_at(border), 0.5), self.n - 0.5)
            length = self.along()
            border = length * (1 / upper - 1 / (self.n - upper)) / 2
        self.part_at(border)
        return length * length * (1 / upper + 1 / (self.n - upper))


def bisect(const float[:, :] X, labels, Py_ssize_t k):
    """The squared error that each cut saves, each cluster's mean error, and each row's side."""
    cdef Py_ssize_t n = X.shape[0], d = X.shape[1], label, i, j, widest = 0
    cdef Py_ssize_t *members
    cdef float value, total
    labels = np.ascontiguousarray(labels, np.int32)
    cdef const int32_t *owners = labels_of(labels, n, k)
    cdef _Bisector own = _Bisector(np.bincount(labels + 1).max(initial=1), d)
    cdef Py_ssize_t *starts = own.group(owners, 1, n, k, &members)
    cdef double *mean = <double *>own.take(d * sizeof(double))
    cdef double *squares = <double *>own.zeros((d + 1) * sizeof(double))
    results = np.zeros(k), np.zeros(k), np.zeros(n, np.uint8)
    cdef double[::1] saved = results[0], errors = results[1]
    cdef uint8_t[::1] sides = results[2]
    with nogil:
        for label in range(k if d else 0):
            own.n = starts[label + 1] - starts[label]
            if not own.n:
                continue
            memset(mean, 0, d * sizeof(double))
            memset(squares, 0, d * sizeof(double))
            for i in range(own.n):
                for j in range(d):
                    own.rows[i * own.width + j] = value = X[members[starts[label] + i], j]
                    mean[j] += value
            for j in range(d):
                mean[j] /= own.n
            for i in range(own.n):
                total = 0
                for j in range(d):
                    value = own.rows[i * own.width + j] - <float>mean[j]
                    own.rows[i * own.width + j] = own.columns[j * own.height + i] = value
                    squares[j], total = squares[j] + value * value, total + value
                own.places[i] = 0.1 * total
            for j in range(d):
                errors[label] += squares[j] / own.n
                widest = j if squares[j] > squares[widest] else widest
            if errors[label] > 1e-9:
                for i in range(own.n):
                    own.places[i] += own.columns[widest * own.height + i]
                saved[label] = own.cut()
                for i in range(own.n):
                    sides[members[starts[label] + i]] = own.places[i] > 0
    return results[0], results[1], results[2].view(bool)
