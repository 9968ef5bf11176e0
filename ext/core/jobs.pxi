# A pass over rows, in blocks that threads share. No result may depend on where blocks are cut.

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_type_lock,
)

# In CPU cycles: the work that repays waking a thread, the least that repays claiming a block, and
# the most between two looks for Ctrl-C.
cdef double LEAST_SHARE = 2.5e5, LEAST_BLOCK = 3e4, MOST_STRETCH = 3e7


cdef class Job(Owner):
    cdef object pool
    cdef Py_ssize_t size, block_size, workers, stretch, claimed
    cdef PyThread_type_lock lock

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        pass

    cdef plan(self, Py_ssize_t size, double cycles, pool):
        """Cut `size` items of about `cycles` each into blocks, and settle `workers`."""
        cdef double total = size * cycles, block = MOST_STRETCH
        self.pool, self.size, self.workers = pool, size, 1
        if pool is not None and total >= 2 * LEAST_SHARE:
            self.workers = min(<Py_ssize_t>pool.size, <Py_ssize_t>(total / LEAST_SHARE))
        if self.workers > 1:
            block = min(max(total / (16 * self.workers), LEAST_BLOCK), MOST_STRETCH)
        self.block_size = <Py_ssize_t>(block / cycles) + 1
        self.stretch = <Py_ssize_t>(MOST_STRETCH / block)

    cdef run(self):
        cdef Py_ssize_t index, stretches = parts(parts(self.size, self.block_size), self.stretch)
        self.claimed = 0
        if self.workers == 1:
            for index in range(stretches):
                self._run_stretch(index, 0)
            return
        if self.lock == NULL:
            self.lock = PyThread_allocate_lock()
            if self.lock == NULL:
                raise MemoryError
        self.pool.spread(self._run_stretch, stretches + self.workers - 1, self.workers)

    cpdef _run_stretch(self, Py_ssize_t index, Py_ssize_t worker):
        """Claim and run up to `stretch` blocks, without the GIL."""
        cdef Py_ssize_t start, _
        with nogil:
            for _ in range(self.stretch):
                if self.lock != NULL:
                    PyThread_acquire_lock(self.lock, WAIT_LOCK)
                start = self.claimed
                self.claimed += self.block_size
                if self.lock != NULL:
                    PyThread_release_lock(self.lock)
                if start >= self.size:
                    break
                self.block(start, min(self.size, start + self.block_size), worker)
        PyErr_CheckSignals()
