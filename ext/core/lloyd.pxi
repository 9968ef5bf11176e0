# Lloyd's iterations over any assignment of rows to centres.

@cython.final
cdef class Lloyd:
    """Moves a float64 copy of `centers` to the means of their rows.

    With `single`, centres are kept to float32 values, so that the labels are those of the centres
    as they are stored. With `spherical` they are kept to unit length.
    """

    cdef readonly Assignment assignment
    cdef readonly object centers
    cdef double *data
    cdef bint single, spherical

    def __init__(self, Assignment assignment not None, centers, bint single=False,
                 bint spherical=False):
        self.assignment, self.single, self.spherical = assignment, single, spherical
        self.centers = np.array(centers, np.float64, order="C")
        self.data = doubles_of(self.centers, self.centers.size)

    cpdef double step(self) except -1:
        """Assign, then move each centre that has rows. Returns the summed squared moves."""
        self.assignment.assign(self.centers)
        return self.assignment.move(self.centers, self.single, self.spherical)

    def run(self, Py_ssize_t max_iter, threshold, refill=None, observe=None):
        """Step until the centres move by at most `threshold`; return the number of steps.

        `threshold` may be a function, which is asked for it once the rows have been assigned.
        `refill(self)` may give empty clusters new centres, and returns whether it did.
        `observe(self, steps)` is called after each step. The rows end up assigned to the
        final centres.
        """
        cdef Py_ssize_t steps = 0
        cdef double shift = INFINITY, enough = 0
        while steps < max_iter and shift > enough:
            shift = self.step()
            if not steps:
                enough = threshold() if callable(threshold) else threshold
            steps += 1
            if self.assignment.n_empty and refill is not None and refill(self):
                shift = INFINITY
            if observe is not None:
                observe(self, steps)
        if shift > 0:
            self.assignment.assign(self.centers)
        return steps
