# A pass over rows, in blocks that threads share. No result may depend on where blocks are cut.

# In CPU cycles: a smaller block does not repay waking a thread; a larger one delays Ctrl-C.
cdef double LEAST_BLOCK = 1e6, MOST_BLOCK = 3e7


cdef class Job(Owner):
    cdef object pool
    cdef Py_ssize_t size, block_size, workers

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        pass

    cdef plan(self, Py_ssize_t size, double cycles, pool):
        """Cut `size` items of about `cycles` each into blocks, and settle `workers`."""
        cdef double total = size * cycles, block = MOST_BLOCK
        self.pool, self.size, self.workers = pool, size, 1
        if pool is not None and total >= 2 * LEAST_BLOCK:
            self.workers = min(<Py_ssize_t>pool.size, <Py_ssize_t>(total / LEAST_BLOCK))
        if self.workers > 1:
            block = min(max(total / (10 * self.workers), LEAST_BLOCK), MOST_BLOCK)
        self.block_size = <Py_ssize_t>(block / cycles) + 1

    cdef run(self):
        cdef Py_ssize_t index, blocks = parts(self.size, self.block_size)
        if self.workers > 1:
            self.pool.spread(self._run_block, blocks, self.workers)
        else:
            for index in range(blocks):
                self._run_block(index, 0)

    cpdef _run_block(self, Py_ssize_t index, Py_ssize_t worker):
        cdef Py_ssize_t start = index * self.block_size
        with nogil:
            self.block(start, min(self.size, start + self.block_size), worker)
        PyErr_CheckSignals()
