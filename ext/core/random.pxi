# SplitMix64, as a generator and as a hash. It gives the same numbers on every platform.

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline double uniform(uint64_t *state) noexcept nogil:
    """The next number in [0, 1)."""
    state[0] += GOLDEN
    return (mix(state[0]) >> 11) * (1.0 / 9007199254740992.0)


cdef Py_ssize_t draw(const double *masses, Py_ssize_t count, uint64_t *state) noexcept nogil:
    """An index with probability in proportion to its mass, or -1 if all masses are zero."""
    cdef Py_ssize_t i, last = -1
    cdef double left = 0
    for i in range(count):
        left += masses[i]
    left *= uniform(state)
    for i in range(count):
        if masses[i] > 0:
            last = i
            left -= masses[i]
            if left < 0:
                break
    return last
