# The components of a mixture over a mixed table, and the cost of a row in each.
#
# Within a component, each category has its own chances. Each number is regressed on the numbers
# before it, with slopes that all components share, and its residual is Gaussian with the
# component's own variance. A missing cell has no term; in the regressions it counts as the
# component's mean, and widens the residuals that depend on it. So every pattern of gaps has a
# proper density.

cdef enum:
    BLOCK_ROWS = 64


cdef inline Py_ssize_t stride_for(Py_ssize_t k) noexcept:
    return 8 if k <= 8 else round_up(k, PT_LANES)


cdef class MixedRows(Owner):
    """Numbers (n, d) with NaN for a gap, and categories (n, c) as indices into all their levels.

    The index `n_levels` is a missing category.
    """

    cdef readonly Py_ssize_t n, d, c, n_levels
    cdef readonly object numbers, missing, codes
    cdef const float *values  # zero where missing
    cdef const int32_t *indices
    cdef int32_t *gaps  # the columns that each row lacks, from its `first_gaps` to the next row's
    cdef Py_ssize_t *first_gaps

    def __init__(self, numbers, codes, Py_ssize_t n_levels):
        cdef Py_ssize_t i, j, count = 0
        (self.n, self.d), self.c, self.n_levels = numbers.shape, codes.shape[1], n_levels
        self.numbers = np.array(numbers, np.float32, order="C")
        self.missing = np.isnan(self.numbers)
        self.numbers[self.missing] = 0
        self.codes = np.ascontiguousarray(codes, np.int32)
        if self.codes.size and not 0 <= self.codes.min() <= self.codes.max() <= n_levels:
            raise ValueError("a category is out of range")
        self.values = <float *>address(self.numbers, 4, b"f", self.n * self.d)
        self.indices = <int32_t *>address(self.codes, 4, b"il", self.n * self.c)
        cdef const uint8_t *missing = <uint8_t *>address(self.missing, 1, b"?", self.n * self.d)
        self.gaps = <int32_t *>self.take((np.count_nonzero(self.missing) + 1) * sizeof(int32_t))
        self.first_gaps = <Py_ssize_t *>self.zeros((self.n + 1) * sizeof(Py_ssize_t))
        for i in range(self.n if self.missing.any() else 0):
            for j in range(self.d):
                self.gaps[count] = j
                count += missing[i * self.d + j]
            self.first_gaps[i + 1] = count


cdef class Scorer(Owner):
    """The parameters, and the same laid out for the vector kernels. For one thread at a time."""

    cdef readonly Py_ssize_t k, d, n_levels
    cdef readonly object parameters
    cdef Py_ssize_t width  # d, padded
    cdef bint correlated
    cdef double *priors       # (k) log shares
    cdef double *means        # (d, k)
    cdef double *variances    # (d, k) of the residuals
    cdef double *log_chances  # (n_levels, k), times the column's weight
    cdef double *slopes       # (d, d) from numbers to residuals, if correlated
    cdef double *pooled       # (d) the residuals' variances over all components
    cdef double *spreads      # (d) the numbers' variances within components
    cdef double *rounding     # (d) the part of `pooled` that stands for ties
    cdef double *emphasis     # (d) the columns' weights
    cdef pt_mixture packed, shifted
    cdef const pt_kernels *lanes  # for whatever has the components across the lanes
    cdef float *packed_slopes  # (d, width), transposed
    cdef float *packed_means
    cdef float *constants  # (d, stride) each number's part of the offsets
    cdef float *scratch    # (d, stride)
    cdef float *leverage   # (d, d) the slopes of one row's missing numbers, transposed
    cdef float *scales
    cdef float *residuals
    cdef float *squares
    cdef float *costs
    cdef const int32_t *shifted_for  # the `n_shifted` gaps that `shifted` allows for
    cdef Py_ssize_t n_shifted
    cdef Py_ssize_t block_rows

    def __init__(self, parameters):
        # The arrays of engines.mixture.model.Components, which are kept and not copied.
        (priors, means, variances, log_chances, slopes, pooled, spreads, rounding,
         emphasis) = parameters
        cdef Py_ssize_t k = len(priors), d = len(means), stride = stride_for(k)
        self.lanes = kernels_for(k)
        self.parameters, self.k, self.d, self.n_levels = parameters, k, d, len(log_chances)
        self.width, self.correlated = round_up(d, PT_LANES), slopes.size > 0
        self.priors, self.means = doubles_of(priors, k), doubles_of(means, d * k)
        self.variances = doubles_of(variances, d * k)
        self.log_chances = doubles_of(log_chances, self.n_levels * k)
        self.slopes = doubles_of(slopes, d * d * self.correlated)
        self.pooled, self.spreads = doubles_of(pooled, d), doubles_of(spreads, d)
        self.rounding, self.emphasis = doubles_of(rounding, d), doubles_of(emphasis, d)
        self.block_rows = min(BLOCK_ROWS, 8 + 16384 // max(d * stride, 1))  # `squares` stays cached
        self.packed.k, self.packed.stride, self.packed.d = k, stride, d
        self.packed.offsets, self.packed.centers = self.floats(stride), self.floats(d * stride)
        self.packed.weights = self.floats(d * stride)
        self.packed.levels = self.floats((self.n_levels + 1) * stride)
        self.shifted = self.packed
        self.shifted.offsets, self.shifted.centers = self.floats(stride), self.floats(d * stride)
        self.packed_slopes = self.floats(d * self.width * self.correlated)
        self.leverage = self.floats(d * d * self.correlated)
        self.packed_means, self.constants = self.floats(d * stride), self.floats(d * stride)
        self.scratch, self.scales = self.floats(d * stride), self.floats(d)
        self.residuals = self.floats(self.block_rows * self.width)
        self.squares = self.floats(self.block_rows * d * stride)
        self.costs = self.floats(self.block_rows * stride)

    cdef float *floats(self, Py_ssize_t count) except NULL:
        return <float *>self.zeros(count * sizeof(float))

    cdef double *doubles(self, Py_ssize_t count) except NULL:
        return <double *>self.zeros(count * sizeof(double))

    cdef void pack(self) noexcept nogil:
        cdef Py_ssize_t k = self.k, d = self.d, stride = self.packed.stride, g, j, l, at
        cdef double variance
        self.n_shifted = 0
        for g in range(stride):
            self.packed.offsets[g] = -self.priors[g] if g < k else 1e30
        for j in range(d):
            for g in range(k):
                at, variance = j * stride + g, self.variances[j * k + g]
                self.packed_means[at] = self.packed.centers[at] = self.means[j * k + g]
                self.packed.weights[at] = self.emphasis[j] / (2 * variance)
                self.constants[at] = self.emphasis[j] / 2 * (
                    logf(variance) + self.rounding[j] / variance)
                self.packed.offsets[g] += self.constants[at]
        for j in range(self.n_levels):
            for g in range(k):
                self.packed.levels[j * stride + g] = -self.log_chances[j * k + g]
        if self.correlated:
            for j in range(d):
                for l in range(j + 1):
                    self.packed_slopes[l * self.width + j] = self.slopes[j * d + l]
            memset(self.packed.centers, 0, d * stride * sizeof(float))
            self.lanes.product(self.packed_slopes, 1, self.width, d, d, self.packed_means, k,
                               stride, self.packed.centers)

    cdef void allow_for_gaps(self, const int32_t *gaps, Py_ssize_t count) noexcept nogil:
        """Fill `shifted` and `scales` for a row with these gaps."""
        cdef Py_ssize_t k = self.k, d = self.d, stride = self.packed.stride, g, j, l
        cdef Py_ssize_t at, first = gaps[0]
        cdef float *offsets = self.shifted.offsets
        cdef float *slopes
        cdef float spread
        cdef double widening = 1, widened = 0
        if count == self.n_shifted and not memcmp(self.shifted_for, gaps, count * sizeof(int32_t)):
            return
        self.shifted_for, self.n_shifted = gaps, count
        memcpy(offsets, self.packed.offsets, stride * sizeof(float))
        memcpy(self.shifted.centers, self.packed.centers, d * stride * sizeof(float))
        memset(self.scales, 0, d * sizeof(float))
        for at in range(count):
            l = gaps[at]
            for g in range(k):
                offsets[g] -= self.constants[l * stride + g]
            if self.correlated:
                spread = self.spreads[l]
                slopes = self.packed_slopes + l * self.width
                for j in range(first, d):
                    self.leverage[at * d + j] = -slopes[j]
                    self.scales[j] += slopes[j] * slopes[j] * spread
                memcpy(self.scratch + at * stride, self.packed_means + l * stride,
                       stride * sizeof(float))
        if self.correlated:
            self.lanes.product(self.leverage + first, 1, d, d - first, count, self.scratch, k,
                               stride, self.shifted.centers + first * stride)
        at = 0
        for j in range(d):
            if at < count and gaps[at] == j:
                self.scales[j], at = 0, at + 1
                continue
            spread = 1 + self.scales[j] / <float>self.pooled[j]
            self.scales[j], widening = 1 / spread, widening * spread
            if widening > 1e200:
                widening, widened = 1, widened + log(widening)
        spread = (widened + log(widening)) / 2
        for g in range(k):
            offsets[g] += spread

    cdef void score(self, MixedRows rows, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """Write `costs` and `squares` for at most `block_rows` rows."""
        cdef Py_ssize_t d = self.d, stride = self.packed.stride, step = d, i, row, n_gaps
        cdef const float *residuals = rows.values + start * d
        cdef const pt_mixture *mixture
        cdef const float *scales
        self.packed.c = self.shifted.c = rows.c
        if self.correlated:
            memset(self.residuals, 0, count * self.width * sizeof(float))
            for i in range(0, d, 32):  # the slopes are a triangle
                simd.product(residuals, d, 1, count, min(i + 32, d), self.packed_slopes + i,
                             min(32, d - i), self.width, self.residuals + i)
            residuals, step = self.residuals, self.width
        for i in range(count):
            row = start + i
            mixture, scales = &self.packed, NULL
            if n_gaps := rows.first_gaps[row + 1] - rows.first_gaps[row]:
                self.allow_for_gaps(rows.gaps + rows.first_gaps[row], n_gaps)
                mixture, scales = &self.shifted, self.scales
            self.lanes.costs(mixture, residuals + i * step, scales, rows.indices + row * rows.c,
                             self.squares + i * d * stride, self.costs + i * stride)

    def costs_of(self, MixedRows rows not None):
        """(n, k) float32: minus the log of each component's share times a row's density in it."""
        cdef Py_ssize_t start = 0, count, i
        if (rows.d, rows.n_levels) != (self.d, self.n_levels):
            raise ValueError("the rows do not fit the components")
        result = np.empty((rows.n, self.k), np.float32)
        cdef float *out = <float *>address(result, 4, b"f", rows.n * self.k)
        with nogil:
            self.pack()
            while start < rows.n:
                count = min(self.block_rows, rows.n - start)
                self.score(rows, start, count)
                for i in range(count):
                    memcpy(out + (start + i) * self.k, self.costs + i * self.packed.stride,
                           self.k * sizeof(float))
                start += count
        return result
