# Rows of the types that embeddings are stored in, as floats and perhaps at unit length.

cdef inline float from_half(uint32_t half) noexcept nogil:
    """Without branches or subnormal operands, so that a loop of these vectorises."""
    cdef uint32_t size = (half & 0x7FFF) << 13, small = size < 0x800000, bits
    cdef float value
    bits = size + (112 << 23) + (-<uint32_t>(size >= 0xF800000) & 112 << 23) + (small << 23)
    memcpy(&value, &bits, 4)
    value -= <float>(<int32_t>small) * <float>2.0 ** -14
    memcpy(&bits, &value, 4)
    bits |= (half & 0x8000) << 16
    memcpy(&value, &bits, 4)
    return value


cdef class Conversion(Job):
    cdef const char *data
    cdef const int64_t *index
    cdef char kind
    cdef Py_ssize_t d, stride
    cdef char *out
    cdef const double *origin
    cdef double *lengths

    cdef void block(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t at, j, d = self.d
        cdef bint doubles = self.kind == b"d"
        cdef const char *row
        cdef float *out
        cdef double factor
        for at in range(start, stop):
            row = self.data + (at if self.index == NULL else self.index[at]) * self.stride
            if self.index != NULL:
                fetch(self.data + self.index[min(at + 3, self.size - 1)] * self.stride, self.stride)
            out = <float *>(self.out + at * d * (8 if doubles else 4))
            if self.kind == b"e":
                for j in range(d):
                    out[j] = from_half((<const uint16_t *>row)[j])
            elif self.kind == b"b":
                for j in range(d):
                    out[j] = (<const signed char *>row)[j]
            elif self.kind == b"B":
                for j in range(d):
                    out[j] = (<const uint8_t *>row)[j]
            else:
                memcpy(out, row, self.stride)
            if self.lengths == NULL:
                continue
            self.lengths[at] = sqrt(simd.exact(out, doubles, self.origin, d))
            factor = 1 / self.lengths[at] if self.lengths[at] else 0
            if doubles:
                for j in range(d):
                    (<double *>out)[j] *= factor
            else:
                for j in range(d):
                    out[j] = <float>(out[j] * factor)


def convert_rows(X, index, bint normalise, pool=None):
    """A copy of the rows, or of those that `index` lists: float64 if they are, else float32.

    With `normalise` they have unit length, and their former lengths come too.
    """
    cdef Conversion job = Conversion.__new__(Conversion)
    cdef Py_ssize_t n = len(X), count = n if index is None else len(index)
    job.d, job.stride, job.kind = X.shape[1], X.shape[1] * X.itemsize, ord(X.dtype.char)
    job.data = <const char *>address(X, X.itemsize, b"ebBfd", n * job.d)
    job.index = indices_of(index, n)
    result = np.empty((count, job.d), np.float64 if X.itemsize == 8 else np.float32)
    job.out = <char *>address(result, result.itemsize, b"fd", count * job.d)
    lengths = np.empty(count) if normalise else None
    if normalise:
        job.lengths, job.origin = doubles_of(lengths, count), <double *>job.zeros(8 * job.d)
    job.plan(count, 20 + job.d, pool)
    job.run()
    return result, lengths
