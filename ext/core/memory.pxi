# Memory whose lifetime is an object's, and checked pointers into NumPy arrays.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.string cimport strstr


cdef inline Py_ssize_t parts(Py_ssize_t size, Py_ssize_t part) noexcept nogil:
    return (size + part - 1) // part


cdef inline Py_ssize_t round_up(Py_ssize_t size, Py_ssize_t multiple) noexcept nogil:
    return parts(size, multiple) * multiple


cdef char NATIVE_ORDER = ord("<" if np.little_endian else ">")


cdef void *address(array, Py_ssize_t itemsize, const char *formats, Py_ssize_t count) except? NULL:
    """The data of an aligned, C-contiguous array of `count` items, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef bint fits = (
        view.itemsize == itemsize
        and view.len == itemsize * count
        and <uintptr_t>view.buf % itemsize == 0
        and strstr(formats, view.format + (view.format[0] == NATIVE_ORDER)) != NULL
    )
    cdef void *data = view.buf
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"expected {count} values of {itemsize} bytes, got {array.shape}")
    return data


cdef inline double *doubles_of(array, Py_ssize_t count) except? NULL:
    return <double *>address(array, 8, b"d", count)


cdef int32_t *labels_of(array, Py_ssize_t count, Py_ssize_t k) except? NULL:
    """The data of `count` labels, checked to run from -1 to k - 1."""
    cdef int32_t *labels = <int32_t *>address(array, 4, b"il", count)
    cdef int32_t low = 0, high = -1
    cdef Py_ssize_t i
    for i in range(count):
        low, high = min(low, labels[i]), max(high, labels[i])
    if low < -1 or high >= k:
        raise ValueError(f"labels must run from -1 to {k - 1}")
    return labels


cdef inline const int64_t *indices_of(index, Py_ssize_t n) except? NULL:
    """The data of some indices, checked to be those of n rows; null for None."""
    if index is None:
        return NULL
    cdef Py_ssize_t at, count = len(index)
    cdef const int64_t *indices = <const int64_t *>address(index, 8, b"lq", count)
    for at in range(count):
        if not 0 <= indices[at] < n:
            raise ValueError(f"indices must run from 0 to {n - 1}")
    return indices


cdef inline void fetch(const char *start, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(parts(size, 64) + 1):
        pt_prefetch(start + 64 * line)


cdef class Owner:
    cdef list allocations

    cdef void *take(self, Py_ssize_t size) except NULL:
        """Uninitialised bytes that start a cache line and last as long as this object."""
        cdef void *start
        size += PT_ALIGNMENT - 8  # both sources align to 8 bytes at least
        if size < 1 << 22:
            block = PyBytes_FromStringAndSize(NULL, size)
            start = PyBytes_AsString(block)
        else:  # NumPy asks for huge pages, which spares most of the page faults
            block = np.empty(size, np.uint8)
            start = address(block, 1, b"B", size)
        if self.allocations is None:
            self.allocations = []
        self.allocations.append(block)
        return <void *>((<uintptr_t>start + PT_ALIGNMENT - 1) & -<uintptr_t>PT_ALIGNMENT)

    cdef void *zeros(self, Py_ssize_t size) except NULL:
        return memset(self.take(size), 0, size)

    cdef Py_ssize_t *group(self, const int32_t *labels, Py_ssize_t step, Py_ssize_t count,
                           Py_ssize_t k, Py_ssize_t **members) except NULL:
        """List positions by their labels, which lie `step` apart, and leave out those of -1.

        Returns where each label's start in `members`, and where the last end.
        """
        cdef Py_ssize_t *starts = <Py_ssize_t *>self.zeros((k + 2) * sizeof(Py_ssize_t))
        cdef Py_ssize_t at, label
        members[0] = <Py_ssize_t *>self.take(count * sizeof(Py_ssize_t))
        for at in range(count):
            starts[labels[at * step] + 2] += 1
        for label in range(k):
            starts[label + 2] += starts[label + 1]
        for at in range(count):
            label = labels[at * step] + 1
            members[0][starts[label]] = at
            starts[label] += 1
        return starts
