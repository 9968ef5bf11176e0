# The rows, with the same face as the dense `Rows`.

cdef struct Dense:  # a C-contiguous float32 or float64 matrix
    char *data
    bint doubles


cdef Dense dense_of(array, Py_ssize_t count) except *:
    cdef bint doubles = array.itemsize == 8
    return Dense(<char *>address(array, 8 if doubles else 4, b"fd", count), doubles)


cdef inline double cell(Dense matrix, Py_ssize_t at) noexcept nogil:
    return (<double *>matrix.data)[at] if matrix.doubles else (<float *>matrix.data)[at]


@cython.final
cdef class SparseRows(Owner):
    """A CSR matrix with int32 columns in rising order, and optional weights. Never written.

    With `normalise`, rows count as if at unit length; one of zeros then has no weight.
    """

    cdef readonly object X, weights, norms  # the last are the rows' squared lengths
    cdef readonly Py_ssize_t n, d
    cdef readonly double largest, smallest
    cdef const pt_kernels *simd
    cdef Dense values
    cdef const int32_t *columns
    cdef const int64_t *starts
    cdef const double *w
    cdef double *scales
    cdef double *squared

    def __init__(self, X, weights=None, bint normalise=False):
        cdef Py_ssize_t i, at, count = len(X.data)
        cdef double size, total, largest = 0, smallest = INFINITY
        cdef bint valid = True
        self.X, (self.n, self.d) = X, X.shape
        self.simd = <const pt_kernels *><uintptr_t>kernel_address()
        starts, self.norms, scales = X.indptr.astype(np.int64), np.empty(self.n), np.ones(self.n)
        self.allocations = [starts, scales, X.data, X.indices]
        self.values = dense_of(X.data, count)
        self.columns = <const int32_t *>address(X.indices, 4, b"il", count)
        self.starts = indices_of(starts, count + 1)
        self.squared, self.scales = doubles_of(self.norms, self.n), doubles_of(scales, self.n)
        if len(starts) != self.n + 1 or (np.diff(starts) < 0).any():
            raise ValueError("the rows' starts are out of order")
        with nogil:
            for i in range(self.n):
                total = 0
                for at in range(self.starts[i], self.starts[i + 1]):
                    size = fabs(cell(self.values, at))
                    total += size * size
                    largest = max(largest, size)
                    smallest = min(smallest, size if size else smallest)
                    valid &= 0 <= self.columns[at] < self.d
                if total != total:
                    largest = INFINITY
                self.squared[i] = total
                if normalise and total:
                    self.scales[i], self.squared[i] = 1 / sqrt(total), 1
        if not valid:
            raise ValueError("an entry lies outside the columns")
        self.largest, self.smallest = largest, smallest
        if normalise and not self.norms.all():
            weights = self.norms * (1.0 if weights is None else weights)
        self.weights = weights
        if weights is not None:
            self.w = doubles_of(weights, self.n)

    cdef inline double weight(self, Py_ssize_t i) noexcept nogil:
        return 1.0 if self.w == NULL else self.w[i]

    cdef inline double value(self, Py_ssize_t i, Py_ssize_t at) noexcept nogil:
        return cell(self.values, at) * self.scales[i]

    cdef inline const char *row(self, Py_ssize_t i) noexcept nogil:
        return self.values.data + self.starts[i] * (8 if self.values.doubles else 4)

    cdef inline double entries(self) noexcept nogil:
        """In the average row."""
        return 1 + <double>self.starts[self.n] / max(self.n, 1)

    def magnitudes(self, pool=None):
        """The largest magnitude as stored, not finite if any is not, and the least but 0."""
        return self.largest, self.smallest

    def hashes(self, uint64_t seed, pool=None):
        """64 bits for each row from its values alone. Stored zeros do not count."""
        cdef Hashes job = Hashes.__new__(Hashes)
        result = np.empty(self.n, np.uint64)
        job.rows, job.seed = self, mix(seed + GOLDEN)
        job.out = <uint64_t *>address(result, 8, b"LQ", self.n)
        job.plan(self.n, 5 * self.entries(), pool)
        job.run()
        return result

    def dense(self, index):
        """These rows, as a dense float64 matrix."""
        cdef const int64_t *listed = indices_of(index, self.n)
        cdef Py_ssize_t place, at, i
        result = np.zeros((len(index), self.d))
        cdef double *out = doubles_of(result, result.size)
        for place in range(len(index)):
            i = listed[place]
            for at in range(self.starts[i], self.starts[i + 1]):
                out[place * self.d + self.columns[at]] = self.value(i, at)
        return result

    def errors(self, centers, labels=None, pool=None):
        """Each row's squared distance from its centre (0 for label -1), or from centre 0."""
        cdef Errors job = Errors.__new__(Errors)
        result, norms = np.empty(self.n), squared_norms(centers)
        job.rows, job.out = self, doubles_of(result, self.n)
        job.norms = doubles_of(norms, len(norms))
        job.centers = dense_of(centers, max(len(centers), 1) * self.d)
        if labels is not None:
            job.labels = labels_of(labels, self.n, len(centers))
        job.plan(self.n, 20 * self.entries(), pool)
        job.run()
        return result


cdef squared_norms(centers):
    cdef Py_ssize_t label, j, k = len(centers), d = centers.shape[1]
    cdef Dense matrix = dense_of(centers, k * d)
    cdef double sums[4]
    result = np.empty(k)
    cdef double *out = doubles_of(result, k)
    with nogil:
        for label in range(k):
            memset(sums, 0, sizeof(sums))
            for j in range(d):
                sums[j & 3] += cell(matrix, label * d + j) * cell(matrix, label * d + j)
            out[label] = (sums[0] + sums[1]) + (sums[2] + sums[3])
    return result


cdef inline double squared_distance(double row, double product, double center) noexcept nogil:
    """The distance that decides, from two squared norms and the product."""
    return max((row - product) + (center - product), 0)


cdef class Hashes(Job):
    cdef SparseRows rows
    cdef uint64_t seed
    cdef uint64_t *out

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i, at
        cdef uint64_t total, bits
        cdef double value
        for i in range(start, stop):
            total = self.seed
            for at in range(self.rows.starts[i], self.rows.starts[i + 1]):
                value = self.rows.value(i, at)
                memcpy(&bits, &value, 8)
                if value:
                    total += mix(bits + self.seed + GOLDEN * <uint64_t>self.rows.columns[at])
            self.out[i] = total


cdef class Errors(Job):
    cdef SparseRows rows
    cdef Dense centers
    cdef const double *norms
    cdef const int32_t *labels
    cdef double *out

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i, at, label, first
        cdef double sums[2]  # as `sparse_doubles` adds
        for i in range(start, stop):
            label, first = 0 if self.labels == NULL else self.labels[i], self.rows.starts[i]
            self.out[i] = sums[0] = sums[1] = 0
            if label >= 0:
                for at in range(first, self.rows.starts[i + 1]):
                    sums[(at - first) & 1] += self.rows.value(i, at) * cell(
                        self.centers, label * self.rows.d + self.rows.columns[at]
                    )
                self.out[i] = squared_distance(
                    self.rows.squared[i], sums[0] + sums[1], self.norms[label]
                )
