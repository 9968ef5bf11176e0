# Expectation-maximisation for the mixture of components.pxi. One fit runs on one thread.

cdef double SHRINKAGE = 0.01  # of the covariance toward its diagonal, even with rows to spare
cdef double SMOOTHING = 0.03  # of a component's chances toward those of the whole table
cdef double PRIOR_ROWS = 10   # that pull a component's variance toward the pooled one
cdef enum:
    FITTING_ROUNDS = 4  # of iterative proportional fitting


cdef class TrainingRows(MixedRows):
    """Rows, and the sums that every fit to them needs.

    Category j has `sizes[j]` values in each of `strata[j]` strata, and a level for each pair.
    `floors` (d) are added to the numbers' variances, and `emphasis` (d + c) weights the columns.
    """

    cdef bint correlated, has_gaps
    cdef list kept
    cdef double *floors
    cdef double *emphasis
    cdef double *squares  # (d) the sum of each number's squares
    cdef double *scatter  # (d, d) the sums of their products, if correlated
    cdef double *pairs    # (d, d) the rows that have both
    cdef double *totals   # (n_levels) the rows that have each level
    cdef Py_ssize_t *sizes
    cdef Py_ssize_t *strata

    def __init__(self, numbers, codes, sizes, strata, floors, emphasis, bint correlated):
        super().__init__(numbers, codes, sum([a * b for a, b in zip(sizes, strata, strict=True)]))
        cdef Py_ssize_t d = self.d, c = self.c, j
        self.correlated, self.has_gaps, self.kept = correlated and d > 1, self.missing.any(), []
        self.emphasis, self.floors = self.keep(emphasis, d + c), self.keep(floors, d)
        self.squares = self.keep(np.einsum("nd,nd->d", self.numbers, self.numbers, dtype="f8"), d)
        counts = np.bincount(self.codes.ravel(), minlength=self.n_levels + 1)
        self.totals = self.keep(counts + 1e-3, self.n_levels + 1)
        if self.correlated:
            present = (~self.missing).astype(np.float32)
            self.pairs = self.keep(product(present.T, present), d * d)
            self.scatter = self.keep(product(self.numbers.T, self.numbers), d * d)
        self.sizes = <Py_ssize_t *>self.take(2 * c * sizeof(Py_ssize_t))
        self.strata = self.sizes + c
        for j in range(c):
            self.sizes[j], self.strata[j] = sizes[j], strata[j]

    cdef double *keep(self, values, Py_ssize_t count) except? NULL:
        self.kept.append(np.ascontiguousarray(values, np.float64))
        return doubles_of(self.kept[len(self.kept) - 1], count)


cdef class EM(Scorer):
    """A fit that starts from labels, of which -1 is none. `run` improves it, and can go on.

    If `selecting`, a column differs between components only where that gains more than BIC
    charges for it (Marbac and Sedki's penalised EM).
    """

    #: The log-likelihood, up to a constant of the rows; and the parameters that grow with k.
    cdef readonly double likelihood, n_parameters
    cdef TrainingRows rows
    cdef double charge  # for one parameter
    cdef bint scored    # whether the sums come from posteriors, and not from labels
    # Sums of the rows' posteriors, each with rows of `stride` floats.
    cdef float *sizes        # (1)
    cdef float *sums         # (d) times each number
    cdef float *square_sums  # (d) times each squared distance
    cdef float *absent       # (d) where the number is missing
    cdef float *filled       # (d) times the posterior mean of a missing number
    cdef float *counts       # (n_levels + 1) where the row has the level
    cdef float *cross  # (d, width) what filling the gaps adds to the scatter, less its transpose
    cdef double *covariance
    cdef double *work
    cdef float *halfway  # a row, with half of each gap's fill
    cdef uint8_t *selected

    def __init__(self, TrainingRows rows not None, labels, Py_ssize_t k, bint selecting=True):
        cdef Py_ssize_t d = rows.d, side = d * rows.correlated, stride = stride_for(k)
        super().__init__((
            np.zeros(k), np.zeros((d, k)), np.ones((d, k)), np.zeros((rows.n_levels, k)),
            np.zeros((side, side)), np.ones(d), np.ones(d), np.zeros(d), rows.kept[0][:d],
        ))
        cdef const int32_t *start = labels_of(labels, rows.n, k)
        self.rows, self.packed.c = rows, rows.c
        self.charge = log(rows.n) / 2 if selecting else -INFINITY
        self.sizes = self.floats((4 * d + rows.n_levels + 2) * stride)
        self.sums = self.sizes + stride
        self.square_sums, self.absent = self.sums + d * stride, self.sums + 2 * d * stride
        self.filled, self.counts = self.sums + 3 * d * stride, self.sums + 4 * d * stride
        self.cross, self.covariance = self.floats(side * self.width), self.doubles(side * side)
        self.work = self.doubles((4 * k + 2) * (rows.n_levels + 1))
        self.halfway, self.selected = self.floats(self.width), <uint8_t *>self.take(d)
        with nogil:
            self.expect(start)
            if rows.has_gaps and self.correlated:  # now that there are means to fill them with
                self.fit_means()
                self.pack()
                self.expect(start)

    def run(self, Py_ssize_t steps, double tolerance=2e-4):
        """Stop early once a step changes the log-likelihood by under `tolerance` a row."""
        cdef double last
        cdef Py_ssize_t step, cells = self.rows.n * (self.d + self.rows.c) * self.packed.stride
        with nogil:
            for step in range(steps):
                last = self.likelihood
                self.maximise()
                self.expect(NULL)
                if fabs(self.likelihood - last) < tolerance * self.rows.n:
                    break
                if (step + 1) * cells >> 25 > step * cells >> 25:  # every 10 ms or so
                    with gil:
                        PyErr_CheckSignals()
        return self

    cdef void expect(self, const int32_t *labels) noexcept nogil:
        """Sum the rows by their labels if there are any, and else by their posteriors."""
        cdef Py_ssize_t k = self.k, d = self.d, stride = self.packed.stride, start = 0, count, i
        cdef float[BLOCK_ROWS] least, totals
        cdef float one = 1
        memset(self.sizes, 0, (4 * d + self.n_levels + 2) * stride * sizeof(float))
        memset(self.cross, 0, d * self.width * self.correlated * sizeof(float))
        self.scored, self.likelihood = labels == NULL, 0 if labels == NULL else -INFINITY
        while start < self.rows.n:
            count = min(self.block_rows, self.rows.n - start)
            if self.scored:
                self.score(self.rows, start, count)
                self.lanes.posteriors(self.costs, count, k, stride, least, totals)
                for i in range(count):  # most rows sit firmly in one component, and need no log
                    self.likelihood += totals[i] - 1 if totals[i] < 1.001 else logf(totals[i])
                    self.likelihood -= least[i]
            else:
                memset(self.costs, 0, count * stride * sizeof(float))
                for i in range(count):
                    if labels[start + i] >= 0:
                        self.costs[i * stride + labels[start + i]] = 1
            self.lanes.product(&one, 0, 0, 1, count, self.costs, k, stride, self.sizes)
            self.lanes.product(self.rows.values + start * d, 1, d, d, count, self.costs, k, stride,
                               self.sums)
            for i in range(count):
                self.lanes.tally(&self.packed, self.costs + i * stride,
                                 self.rows.indices + (start + i) * self.rows.c,
                                 self.squares + i * d * stride if self.scored else NULL,
                                 self.counts, self.square_sums)
                if self.rows.first_gaps[start + i + 1] > self.rows.first_gaps[start + i]:
                    self.add_gaps(start + i, self.costs + i * stride)
            start += count

    cdef void add_gaps(self, Py_ssize_t row, const float *posteriors) noexcept nogil:
        cdef Py_ssize_t k = self.k, d = self.d, stride = self.packed.stride, g, l, at
        cdef const int32_t *gaps = self.rows.gaps + self.rows.first_gaps[row]
        cdef Py_ssize_t count = self.rows.first_gaps[row + 1] - self.rows.first_gaps[row]
        cdef float fill
        cdef float *cross
        memcpy(self.halfway, self.rows.values + row * d, d * self.correlated * sizeof(float))
        for at in range(count):
            l, fill = gaps[at], 0
            for g in range(k):
                fill += posteriors[g] * self.packed_means[l * stride + g]
            for g in range(k):
                self.absent[l * stride + g] += posteriors[g]
                self.filled[l * stride + g] += posteriors[g] * fill
            self.halfway[l] = fill * <float>0.5
        for at in range(count * self.correlated):
            cross = self.cross + gaps[at] * self.width
            simd.blend(cross, 1, cross, 2 * self.halfway[gaps[at]], self.halfway, self.width)

    cdef void maximise(self) noexcept nogil:
        cdef Py_ssize_t g, j, first = 0
        self.n_parameters = self.k - 1
        for g in range(self.k):
            self.priors[g] = log((self.sizes[g] + 0.01) / (self.rows.n + 0.01 * self.k))
        self.fit_means()
        self.fit_variance_ratios()
        self.fit_covariance()
        for j in range(self.rows.c):
            self.fit_category(first, self.rows.sizes[j], self.rows.strata[j],
                              self.rows.emphasis[self.d + j])
            first += self.rows.sizes[j] * self.rows.strata[j]
        self.pack()

    cdef inline double present(self, Py_ssize_t j, Py_ssize_t g) noexcept nogil:
        return max(self.sizes[g] - self.absent[j * self.packed.stride + g], 0)

    cdef void fit_means(self) noexcept nogil:
        cdef Py_ssize_t k = self.k, stride = self.packed.stride, g, j
        cdef double n, mean, between, total, size, gain
        cdef double *means
        for j in range(self.d):
            n, mean, between, means = 1e-9, 0, 0, self.means + j * k
            for g in range(k):
                n, mean = n + self.present(j, g), mean + self.sums[j * stride + g]
            mean /= n
            for g in range(k):
                size = self.present(j, g)
                means[g] = (self.sums[j * stride + g] + 0.01 * mean) / (size + 0.01)
                between += size * (means[g] - mean) * (means[g] - mean) / n
            total = max(self.rows.squares[j] / n - mean * mean, between) + self.rows.floors[j]
            self.spreads[j] = total - between
            gain = self.emphasis[j] * n / 2 * log(total / self.spreads[j])
            self.selected[j] = k > 1 and gain > self.charge * (k - 1)
            if not self.selected[j]:
                self.spreads[j] = total
                for g in range(k):
                    means[g] = mean

    cdef void fit_variance_ratios(self) noexcept nogil:
        """Write to `variances` each component's as a multiple of the pooled one.

        A variance is the geometric mean of the component's own and the pooled one. That follows
        tight and wide groups, and leaves none a way to shrink onto a few rows.
        """
        cdef Py_ssize_t k = self.k, stride = self.packed.stride, g, j
        cdef double n, mean, total
        cdef double *own = self.work
        cdef double *ratios
        for j in range(self.d):
            n, mean, total, ratios = 1e-9, 0, 0, self.variances + j * k
            self.n_parameters += self.selected[j] * (k - 1) * 1.5
            for g in range(k):
                own[g] = self.square_sums[j * stride + g] + self.present(j, g) * self.rounding[j]
                n, mean, ratios[g] = n + self.present(j, g), mean + own[g], 1
            if not (self.scored and self.selected[j] and mean > 0):
                continue
            for g in range(k):
                ratios[g] = sqrt((own[g] * n / mean + PRIOR_ROWS)
                                 / (self.present(j, g) + PRIOR_ROWS))
                total += own[g] / ratios[g]
            for g in range(k):
                ratios[g] *= total / n / self.pooled[j]

    cdef void fit_covariance(self) noexcept nogil:
        cdef Py_ssize_t k = self.k, d = self.d, g, j, l
        cdef double kept = 1 - SHRINKAGE, slope
        # Pairs of columns with gaps can contradict each other, until they are shrunk enough.
        while self.correlated and not self.fit_slopes(kept) and kept:
            kept = 0.8 * kept if kept > 0.05 else 0
        for j in range(d):
            self.rounding[j] = self.rows.floors[j]
            for l in range(j * self.correlated):
                slope = self.slopes[j * d + l]
                self.rounding[j] += slope * slope * self.rows.floors[l]
            if not self.correlated:
                self.pooled[j] = self.spreads[j]
            for g in range(k):
                self.variances[j * k + g] *= self.pooled[j]

    cdef bint fit_slopes(self, double kept) noexcept nogil:
        """From the covariance within components, shrunk further where rows are few."""
        cdef Py_ssize_t k = self.k, d = self.d, stride = self.packed.stride, g, j, l
        cdef double within
        # With means m, sums s and sizes n, the scatter loses m (s - n m / 2)' and its transpose.
        cdef float *halves = self.scratch
        for j in range(d):
            for g in range(k):
                halves[j * stride + g] = (self.sums[j * stride + g] + self.filled[j * stride + g]
                                          - self.sizes[g] * self.means[j * k + g] / 2)
        for j in range(d):
            self.covariance[j * d + j] = self.spreads[j]
            for l in range(j + 1, d):
                within = (self.rows.scatter[j * d + l] + self.cross[j * self.width + l]
                          + self.cross[l * self.width + j])
                for g in range(k):
                    within -= (self.means[j * k + g] * halves[l * stride + g]
                               + self.means[l * k + g] * halves[j * stride + g])
                self.covariance[j * d + l] = kept * within / (self.rows.pairs[j * d + l] + d)
        return decorrelate(self.covariance, d, self.slopes, self.pooled)

    cdef void fit_category(self, Py_ssize_t first, Py_ssize_t size, Py_ssize_t strata,
                           double weight) noexcept nogil:
        """The chance of a value is proportional to its component's factor times its stratum's.

        The logs that are kept are relative to the value's share of the whole stratum.
        """
        cdef Py_ssize_t k = self.k, stride = self.packed.stride, g, s, v, level, rounds
        cdef const double *totals = self.rows.totals + first
        cdef const float *counts = self.counts + first * stride
        cdef double *logs = self.log_chances + first * k
        cdef double *by_value = self.work                    # (size, k) counts
        cdef double *by_stratum = by_value + size * k        # (strata, k) counts
        cdef double *factors = by_stratum + strata * k       # (size, k)
        cdef double *normalisers = factors + size * k        # (k)
        cdef double *effects = normalisers + k               # (strata, size)
        cdef double *overall = effects + strata * size       # (size)
        cdef double n = 0, gain = 0, free = -1, rows, expected
        memset(by_value, 0, (size + strata) * k * sizeof(double))
        for v in range(size):
            overall[v] = 0
            for s in range(strata):
                level = s * size + v
                overall[v], effects[level] = overall[v] + totals[level], 1
                for g in range(k):
                    by_value[v * k + g] += counts[level * stride + g]
                    by_stratum[s * k + g] += counts[level * stride + g]
            n, free = n + overall[v], free + min(1, overall[v] / k)
        for g in range(k):
            rows = 1e-9
            for s in range(strata):
                rows += by_stratum[s * k + g]
            for v in range(size):
                expected = (1 + SMOOTHING * rows) * overall[v] / n
                factors[v * k + g] = (by_value[v * k + g] + expected) / (1 + (1 + SMOOTHING) * rows)
                by_value[v * k + g] = factors[v * k + g] * rows
        for rounds in range(FITTING_ROUNDS if strata > 1 else 0):
            memset(logs, 0, size * k * sizeof(double))  # for now, each factor's multiplier
            for s in range(strata):
                normalise(factors, effects + s * size, size, k, normalisers)
                for v in range(size):
                    expected = 0
                    for g in range(k):
                        expected += by_stratum[s * k + g] * factors[v * k + g] / normalisers[g]
                    effects[s * size + v] = (totals[s * size + v] + 0.5) / (expected + 0.5)
                normalise(factors, effects + s * size, size, k, normalisers)
                for v in range(size):
                    for g in range(k):
                        logs[v * k + g] += (by_stratum[s * k + g] * effects[s * size + v]
                                            / normalisers[g])
            for level in range(size * k):
                factors[level] = (by_value[level] + 1e-12) / (logs[level] + 1e-12)
        for s in range(strata):
            normalise(factors, effects + s * size, size, k, normalisers)
            rows = 0
            for v in range(size):
                rows += totals[s * size + v]
            for v in range(size):
                level = s * size + v
                for g in range(k):
                    logs[level * k + g] = weight * logf(
                        factors[v * k + g] * effects[level] / normalisers[g] * rows / totals[level])
                    gain += counts[level * stride + g] * logs[level * k + g]
        free = max(free, 0.5) * (k - 1)
        if k > 1 and gain > self.charge * free:
            self.n_parameters += free
        else:
            memset(logs, 0, strata * size * k * sizeof(double))


cdef inline void normalise(const double *factors, const double *effects, Py_ssize_t size,
                           Py_ssize_t k, double *sums) noexcept nogil:
    cdef Py_ssize_t g, v
    memset(sums, 0, k * sizeof(double))
    for v in range(size):
        for g in range(k):
            sums[g] += factors[v * k + g] * effects[v]
