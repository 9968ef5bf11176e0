# Rows in memory, labelled by their nearest centres.

cdef class Assignment(Owner):
    """Rows, wherever they are, as Lloyd's iterations need them."""

    cdef readonly Sums sums
    cdef public Py_ssize_t n_empty  # in the last move
    reach = np.inf  # the squared distance past which a row is in no cluster
    error = None  # of the last assignment, if it was added up on the way

    def __init__(self, Sums sums not None):
        self.sums = sums

    cpdef assign(self, centers):
        """Make `sums` those of the rows nearest to each of the float64 `centers`."""
        raise NotImplementedError

    def masses(self):
        """Each cluster's weight."""
        return self.sums.masses()

    def mean(self):
        """That of all rows, as a matrix of one row."""
        means, masses = self.sums.means()
        return (means * (masses / masses.sum())[:, None]).sum(axis=0, keepdims=True)

    cpdef double move(self, centers, bint single, bint spherical) except -1:
        """Move each centre that has rows to their mean. Returns the summed squared moves."""
        cdef Sums sums = self.sums
        cdef Py_ssize_t label, j
        cdef double divisor, value, shift = 0
        cdef double *center
        if sums is None:
            raise ValueError("the assignment keeps no sums")
        cdef double *data = doubles_of(centers, sums.k * sums.d)
        self.n_empty = 0
        for label in range(sums.k):
            divisor = sums.mass(label)
            if not divisor > 0:
                self.n_empty += 1
                continue
            if spherical:
                divisor *= mean_length(sums, label, divisor)
                if divisor == 0:  # the rows cancel out, and every direction is as good
                    continue
            center = data + label * sums.d
            for j in range(sums.d):
                value = sums.total(label, j) / divisor
                if single:
                    value = <float>value
                shift += (value - center[j]) * (value - center[j])
                center[j] = value
        return shift


cdef double mean_length(Sums sums, Py_ssize_t label, double mass) noexcept nogil:
    cdef double squared = 0
    cdef Py_ssize_t j
    for j in range(sums.d):
        squared += (sums.total(label, j) / mass) ** 2
    return sqrt(squared)


@cython.final
cdef class Partition(Assignment):
    """Labels that follow k centres as they move; each call costs less the less they moved.

    Without a grid it keeps no sums and no bounds, which suits labelling once. `screen` is
    "floats", "rows" (floats, not transposed), "bytes" or "tree" to overrule the choice by shape.
    """

    cdef Rows rows
    cdef Py_ssize_t k
    cdef object pool, preference, array
    cdef Screen screen
    cdef int32_t *current

    def __init__(self, Rows rows not None, Py_ssize_t k, Grid grid=None, pool=None, screen=None):
        if not 0 < k < 1 << 31:
            raise ValueError("k must be positive and fit in 32 bits")
        self.rows, self.k, self.pool, self.preference = rows, k, pool, screen
        self.array = np.empty(rows.n, np.int32)
        self.current = <int32_t *>address(self.array, 4, b"il", rows.n)
        if grid is not None:
            self.sums = Sums(grid, k, rows.d)
            memset(self.current, -1, 4 * rows.n)

    cpdef assign(self, centers):
        cdef const double *data = doubles_of(centers, self.k * self.rows.d)
        if self.screen is None:
            self.screen = self.choose_screen(data)
        self.screen.assign(data)
        if self.screen.overflowed:
            raise OverflowError("a row has no finite distance from any centre")

    def measure(self, centers, Sums totals=None):
        """Label once, and return each row's squared distance. The rows are added to `totals`."""
        if self.sums is not None or self.screen is not None:
            raise ValueError("only a new partition without sums can measure")
        if totals is not None and (totals.k, totals.d) != (self.k, self.rows.d):
            raise ValueError("the sums are not those of these centres")
        errors = np.empty(self.rows.n)
        self.screen = self.choose_screen(doubles_of(centers, self.k * self.rows.d))
        self.screen.errors, self.screen.totals = doubles_of(errors, self.rows.n), totals
        if totals is not None:
            totals.share(self.screen, self.rows)
        try:
            self.assign(centers)
        finally:
            self.screen.errors = NULL
        if totals is not None:
            totals.gather()
        return errors

    cdef Screen choose_screen(self, const double *centers):
        cdef Py_ssize_t n = self.rows.n, d = self.rows.d, k = self.k
        cdef ByteScreen in_bytes
        cdef TreeScreen in_tree
        if self.preference is None and n < 8 and self.sums is None:
            in_full = ExactScreen()
            (<ExactScreen>in_full).bind(self.rows, k, self.current, None, k * (8 + d), None)
            return in_full
        # Measured points at which bytes and floats cost the same. A single pass has less time to
        # repay the rounding of the rows.
        cdef bint repaid = n >= 256 and (
            k > 10 and (k - 10) * (d - 10) >= 4500 if self.sums is not None
            else k > 8 and (k - 8) * (d - 16) >= 9500
        )
        if has_bytes(d) and (repaid if self.preference is None else self.preference == "bytes"):
            in_bytes = ByteScreen.__new__(ByteScreen)
            in_bytes.start(self.rows, k, self.current, self.sums, self.pool)
            if self.preference is not None or in_bytes.is_sharp(centers):
                return in_bytes
        repaid = n >= 30000 and k >= 8
        if d <= PT_DIRECT and self.sums is not None and (
            repaid if self.preference is None else self.preference == "tree"
        ):
            in_tree = TreeScreen.__new__(TreeScreen)
            in_tree.start(self.rows, k, self.current, self.sums, self.pool)
            return in_tree
        cdef FloatScreen in_floats = FloatScreen.__new__(FloatScreen)
        repaid = d >= max(3 * k, 32 if k <= 4 else 48)
        if self.preference is not None:
            repaid = self.preference == "rows"
        in_floats.start(self.rows, k, self.current, self.sums, self.pool, repaid)
        return in_floats

    @property
    def tied(self):
        """False if no label depends on how the centres are numbered."""
        return self.screen is not None and self.screen.tied

    @property
    def labels(self):
        """A copy if the kernels go on reading them; else the array that `assign` fills."""
        return self.array if self.sums is None else self.array.copy()


cdef class ExactScreen(Screen):
    """No screen at all, for so few rows that laying out the centres would cost more."""

    cdef void label(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.relabel(i, self.decide(i, NULL, self.k), worker)
